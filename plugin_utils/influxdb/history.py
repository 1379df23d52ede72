"""The measurements for history across runs. The run is a field here, so a further run adds no series."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..jobs.workloads import TOTAL
from ..runs.manifest import Manifest
from ..runs.test_record import TestRecord
from ..tables.columns import FIGURES, Row
from ..tables.load import Load, Position
from ..tables.result import read_position
from .schema import Measurement

RESULTS, GATES = "ssdlab_result", "ssdlab_gate"
RESULT_TAGS = ("campaign", "model", "firmware", "format", "os", "host", "device", "workload", "load", "repeat")
_RESULT_FIELDS: dict[str, type] = {
    **dict.fromkeys(("run", "serial", "kernel", "driver_version", "cautions"), str),
    **dict.fromkeys(("shortened", "steady", "saturated"), bool),
    **dict.fromkeys(("threads", "queue_depth", "block_size", "read_pct", "capacity_bytes"), int),
    **dict.fromkeys(("overprovisioning_of_raw_pct", "overprovisioning_of_usable_pct", *FIGURES), float),
}
_GATE_TAGS = ("campaign", "gate", "number")
_GATE_FIELDS: dict[str, type] = {"run": str, "status": str, "passed": bool, "checked": int, "failures": int}


def _measurement(name: str, tags: Iterable[str], fields: dict[str, type], manifest: Manifest) -> Measurement:
    every = (*tags, *manifest.tags)
    return Measurement(name, {**fields, **dict.fromkeys(every, str)}, every)


def result_lines(manifest: Manifest, tests: list[TestRecord], averages: Iterable[Row]) -> Iterator[str]:
    """Yield a line for each result of the tests that succeeded. Those are never run again, so no line changes."""
    measurement = _measurement(RESULTS, RESULT_TAGS, _RESULT_FIELDS, manifest)
    succeeded = {(test.id, test.attempt): test for test in tests if test.status == "ok"}
    tags = {test.id: _describe_test(manifest, test) for test in succeeded.values()}
    for row in averages:
        test = succeeded.get((str(row["test"]), int(str(row["attempt"]))))
        if test and row["status"] == "ok" and row["generator"] in (None, TOTAL):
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
        limits = tuple(limit for limit in limits if not limit.startswith("thinktime"))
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
        counts = {"checked": gate.checked, "failures": len(gate.failures)}
        yield measurement.line(
            {**labels, **counts, "status": gate.status, "passed": passed, "time": time, **manifest.tags}
        )
