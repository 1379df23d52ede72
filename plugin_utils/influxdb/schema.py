"""Rows as lines of InfluxDB's protocol. docs/influxdb.md describes the schema."""

from __future__ import annotations

import base64
import binascii
import hashlib
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from math import isfinite
from typing import Any

from influxdb_client.client.write.point import Point

from ...module_utils.schema.errors import LabError
from ..fio.workloads import TOTAL
from ..results.columns import COLUMNS, CONSISTENCY, ERROR, FIGURES, IDENTITY, STALL, TABLES, Row, Value
from ..results.load import Load, Position
from ..results.result import read_position
from ..run import folder
from ..run.manifest import Manifest
from ..run.test_record import TestRecord

MANIFESTS = "ssdlab_manifest"

_PART = 4000
# What publishing itself changes, and what is true only of the folder.
_LEFT_OUT = {
    **dict.fromkeys(("influxdb", "published_as", "table_bytes", "tests_are_copies", "playbooks"), True),
    **{key: {"__all__": {"published", "rows"}} for key in ("tests", "earlier_attempts")},
}

MEASUREMENTS = {
    "points": "ssdlab_point",
    "intervals": "ssdlab_interval",
    "averages": "ssdlab_average",
    "telemetry": "ssdlab_telemetry",
    "histograms": "ssdlab_histogram",
}
LIVE = "ssdlab_live"
VERDICTS = "ssdlab_verdict"
VERDICT_FIELDS: dict[str, type] = {
    **dict.fromkeys(("status", "reason", "warnings", "cautions", "departures", "rule", "erase_method"), str),
    **dict.fromkeys(("saturation_rule", "fault"), str),
    **dict.fromkeys(("shortened", "steady", "saturated", "purge", "superseded"), bool),
    **dict.fromkeys(("window_start", "window_end", "capacity_bytes", "format_version"), int),
    **dict.fromkeys(("average", "range_excursion", "slope_excursion", "drive_writes"), float),
}
_EPOCH, _MICROSECOND = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)
_OF_THE_STEP = {"step_in_result": bool}
# On InfluxDB 3, every condition on a tag that no row has yet is false. So a query cannot ask for an empty `job`.
_IS_TOTAL = {"is_total": bool}
_TAGS = {"part", "edition", *(name for name, column in COLUMNS.items() if column.place == "tag")}
_ALWAYS_WRITTEN = {"reason", "warnings", *(name for name, column in COLUMNS.items() if column.place == "text")}

RESULTS, GATES = "ssdlab_result", "ssdlab_gate"
RESULT_TAGS = ("campaign", "model", "firmware", "format", "os", "host", "device", "workload", "load", "repeat")
_RESULT_FIELDS: dict[str, type] = {
    **dict.fromkeys(("run", "serial", "kernel", "driver_version", "cautions", "timing"), str),
    **dict.fromkeys(("shortened", "steady", "saturated"), bool),
    **dict.fromkeys(("threads", "queue_depth", "block_size", "read_pct", "capacity_bytes"), int),
    **dict.fromkeys(("overprovisioning_of_raw_pct", "overprovisioning_of_usable_pct"), float),
    **dict.fromkeys((ERROR, CONSISTENCY, STALL, *FIGURES), float),
}
_GATE_TAGS = ("campaign", "gate", "number")
_GATE_FIELDS: dict[str, type] = {
    **dict.fromkeys(("run", "status", "run_verdict"), str),
    "passed": bool,
    "checked": int,
    "failures": int,
}


def _packed(manifest: Manifest) -> bytes:
    return manifest.model_dump_json(exclude=_LEFT_OUT).encode()  # type: ignore[arg-type]


def manifest_rows(manifest: Manifest) -> list[Row]:
    """Return the manifest as rows.

    No row is ever replaced. Each state of the run is an `edition`, whose name sorts by how far the run has come.
    """
    packed = _packed(manifest)
    progress = (manifest.playbook, sum(test.is_final for test in manifest.attempts), len(manifest.gates))
    # The letter sorts after all digits, so the latest verdict or acceptance comes first, whoever has recorded it.
    decided = sorted(f"t{one.time:%Y%m%d%H%M%S%f}" for one in (manifest.judged, manifest.accepted) if one)[-1:]
    edition = "-".join([*decided, *(f"{count:06}" for count in progress), hashlib.sha256(packed).hexdigest()[:8]])
    text = base64.b64encode(zlib.compress(packed)).decode()
    parts = [text[start : start + _PART] for start in range(0, len(text), _PART)]
    whole: Row = {"run": manifest.run_id, "edition": edition, "time": manifest.created, "parts": len(parts)}
    return [{**whole, "part": number, "text": part} for number, part in enumerate(parts)]


def are_manifests_alike(one: Manifest, other: Manifest) -> bool:
    return _packed(one) == _packed(other)


def parse_manifest(stored: list[Row], source: str) -> Manifest:
    """Put the last edition of a manifest together from its rows. Of runs that share an id, it is the newest."""

    def edition(row: Row) -> tuple[str, str]:
        return str(row["time"]), str(row.get("edition") or "")

    newest = max(map(edition, stored))
    parts = {int(str(row["part"])): row for row in stored if edition(row) == newest}
    try:
        text = "".join(str(parts[number]["text"]) for number in range(int(str(parts[0]["parts"]))))
        return folder.parse(zlib.decompress(base64.b64decode(text)), source)
    except (KeyError, binascii.Error, zlib.error):
        raise LabError(f"{source}: its manifest is incomplete; publish the run again") from None


def as_if_replaced(row: Row) -> Row:
    """Return a row of a test that did not succeed, for a server on which it could not be taken back after a retry."""
    if row.get("status") != "ok":
        return row
    return {**row, "status": "interrupted", "in_result": False, "step_in_result": bool(row.get("in_result"))}


def as_measured(stored: Row) -> Row:
    """Undo `as_if_replaced`."""
    if stored.get("step_in_result") is None:
        return stored
    return {**stored, "status": "ok", "in_result": stored["step_in_result"]}


def row_line(table: str, row: Row) -> str:
    return _TABLES[table].line(_with_is_total(row))


def live_line(row: Row) -> str:
    return _LIVE.line(_with_is_total(row))


def _with_is_total(row: Row) -> Row:
    """Return the row with a field that tells a whole step from the part that one job or generator has in it."""
    return {**row, "is_total": row.get("generator") in (None, TOTAL) and row.get("job") in (None, TOTAL)}


def manifest_lines(manifest: Manifest) -> list[str]:
    return [_MANIFEST.line(row) for row in manifest_rows(manifest)]


def verdict_line(manifest: Manifest, test: TestRecord, *, can_change: bool) -> str:
    """`superseded` is left out of a line that could not be changed later."""
    row: Row = {
        **manifest.identity_of(test),
        **(vars(test.verdict) if test.verdict else {}),
        "time": test.started or manifest.created,
        "status": test.status,
        "superseded": test.superseded if can_change else None,
        "reason": test.reason,
        "fault": test.outcome if test.faults else None,
        "warnings": " ".join(test.warnings),
        "cautions": " ".join(test.cautions),
        "departures": " ".join(test.departures) or None,
        "saturated": test.saturated,
        "saturation_rule": test.saturation.rule if test.saturation else None,
        "drive_writes": test.saturation.drive_writes if test.saturation else None,
        "shortened": test.shortened,
        "erase_method": test.erase.method if test.erase else None,
        "purge": test.erase.purge if test.erase else None,
        "capacity_bytes": test.layout.capacity,
        "format_version": manifest.format_version,
    }
    return _VERDICTS.line(row)


class Measurement:
    """The client escapes what rows have in common. It is slow, and their figures need no escaping."""

    def __init__(self, name: str, types: dict[str, type], tags: Collection[str] = _TAGS) -> None:
        self._name, self._tags = name, tags
        self._figures = [column for column, kind in types.items() if kind is float]
        self._others = {column: kind for column, kind in types.items() if kind not in (float, datetime)}
        self._beginning = lru_cache(maxsize=256)(lambda values: self._point(values).to_line_protocol())

    def line(self, row: Mapping[str, Any]) -> str:
        others = tuple(map(row.get, self._others))
        figures = {name: value for name in self._figures if (value := row.get(name)) is not None and isfinite(value)}
        if beginning := self._beginning(others):
            text = ",".join([beginning, *(f"{column}={value}" for column, value in figures.items())])
        else:
            # The client writes nothing for a point that has only tags.
            point = self._point(others)
            for column, value in figures.items():
                point.field(column, float(value))
            text = point.to_line_protocol()
        return f"{text} {(row['time'] - _EPOCH) // _MICROSECOND}000"

    def _point(self, values: tuple[Value, ...]) -> Point:
        """Return a point with the tags, and with the fields that are no figures."""
        point = Point(self._name)
        for (column, kind), value in zip(self._others.items(), values, strict=True):
            if column in _ALWAYS_WRITTEN and column not in self._tags:
                point.field(column, " ".join(str(value or "").splitlines()))
            elif value is not None and column in self._tags:
                point.tag(column, value)
            elif value is not None:
                # The first value written fixes a field's type for good.
                point.field(column, kind(value))
        return point


_TABLES = {
    table: Measurement(name, {**TABLES[table], **_OF_THE_STEP, **(_IS_TOTAL if "job" in TABLES[table] else {})})
    for table, name in MEASUREMENTS.items()
}
_LIVE = Measurement(LIVE, {**TABLES["intervals"], **_IS_TOTAL, "temperature_c": float})
_MANIFEST = Measurement(MANIFESTS, {"run": str, "edition": str, "part": int, "parts": int, "text": str})
_VERDICTS = Measurement(VERDICTS, {**IDENTITY, **VERDICT_FIELDS})


# The measurements for history across runs. The run is a field here, so a further run adds no series.


def _measurement(name: str, tags: Iterable[str], fields: dict[str, type], manifest: Manifest) -> Measurement:
    every = (*tags, *manifest.tags)
    return Measurement(name, {**fields, **dict.fromkeys(every, str)}, every)


def result_lines(manifest: Manifest, tests: list[TestRecord], averages: Iterable[Row]) -> Iterator[str]:
    """Yield a line for each result that is never measured again, so that no line changes.

    Those are the results of the tests that succeeded, and the finished loads that other attempts have kept.
    """
    measurement = _measurement(RESULTS, RESULT_TAGS, _RESULT_FIELDS, manifest)
    succeeded = {(test.id, test.attempt): test for test in tests if test.status == "ok" or test.kept}
    tags = {test.id: _describe_test(manifest, test) for test in succeeded.values()}
    for row in averages:
        test = succeeded.get((str(row["test"]), int(str(row["attempt"]))))
        is_lasting = test and (test.status == "ok" or row["step"] in test.kept)
        if test and is_lasting and row["status"] == "ok" and row["generator"] in (None, TOTAL):
            name = _series_name(read_position(test, row), Load.from_labels(row))
            yield measurement.line({**row, **tags[test.id], "load": name, **manifest.tags})


def _series_name(position: Position, load: Load) -> str:
    """Return the tag `load`. It joins a result to those of earlier runs, so its spelling never changes.

    That is why it shares nothing with the words in which pages and tables show a load.
    """
    direction = {0: "write", 100: "read", None: ""}.get(load.read_pct if load.access != "trace" else None, "")
    parts, limits = [] if position.phase == "measure" else [position.phase], load.limits
    if cell := position.cell:
        parts += [
            cell.pattern,
            "{}T/{}Q".format(*cell.sweep) if cell.sweep else "",
            f"at {load.rate}" if load.rate else "",
        ]
        limits = [limit for limit in limits if not limit.startswith("thinktime")]
    elif position.method in ("snia-iops", "snia-latency"):
        mix = f"{load.read_pct}/{100 - (load.read_pct or 0)}"
        parts.append(f"{(load.block_size or 0) / 1024:g} KiB {direction or mix}")
    else:
        parts.append(f"{load.threads or '?'}T/{load.queue_depth or '?'}Q {direction}".strip())
    name = ", ".join(filter(None, [*parts, position.job if position.is_one_of_several_jobs else ""]))
    return f"{name} at {' and '.join(limits)}" if limits else name


def _describe_test(manifest: Manifest, test: TestRecord) -> Row:
    device = manifest.device_of(test).found
    return {
        **manifest.identity_of(test),
        "campaign": manifest.campaign.name,
        "model": device.model or test.device,
        "format": test.setup,
        "workload": test.case,
        "kernel": manifest.hosts[test.host].platform.get("kernel"),
        "driver_version": test.conditions.get("driver_version") or device.driver_version,
    }


def gate_lines(manifest: Manifest) -> Iterator[str]:
    """Yield a line for each gate. A run that is judged again with another outcome has further lines, at that time."""
    measurement = _measurement(GATES, _GATE_TAGS, _GATE_FIELDS, manifest)
    time = manifest.judged.time if manifest.judged else manifest.created
    for number, gate in enumerate(manifest.gates, 1):
        labels = {"campaign": manifest.campaign.name, "gate": gate.title, "number": number, "run": manifest.run_id}
        passed = None if gate.status == "skipped" else gate.status == "passed"
        counts = {"checked": gate.checked, "failures": len(gate.failures), "run_verdict": manifest.verdict}
        yield measurement.line(
            {**labels, **counts, "status": gate.status, "passed": passed, "time": time, **manifest.tags}
        )
