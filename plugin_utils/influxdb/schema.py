"""Rows as lines of InfluxDB's protocol. docs/influxdb.md describes the schema."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from math import isfinite
from typing import Any

from influxdb_client.client.write.point import Point

from ..jobs.workloads import TOTAL
from ..runs.manifest import Manifest
from ..runs.test_record import TestRecord
from ..tables.columns import COLUMNS, IDENTITY, TABLES, Row, Value
from . import manifests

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
    "saturation_rule": str,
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
    return [_MANIFEST.line(row) for row in manifests.rows(manifest)]


def verdict_line(manifest: Manifest, test: TestRecord, *, can_change: bool) -> str:
    """`superseded` is left out of a line that could not be changed later."""
    row: Row = {
        **manifest.identity_of(test),
        **(vars(test.verdict) if test.verdict else {}),
        "time": test.started or manifest.created,
        "status": test.status,
        "superseded": test.superseded if can_change else None,
        "reason": test.reason,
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
_MANIFEST = Measurement(manifests.MEASUREMENT, {"run": str, "edition": str, "part": int, "parts": int, "text": str})
_VERDICTS = Measurement(VERDICTS, {**IDENTITY, **VERDICT_FIELDS})
