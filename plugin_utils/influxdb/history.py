"""The measurements for history across runs. The run is a field here, so a further run adds no series."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..analysis import words
from ..jobs.workloads import TOTAL
from ..runs.manifest import Manifest
from ..runs.test_record import TestRecord
from ..tables.columns import FIGURES, Row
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
    shared = {(test.id, test.attempt): _of_test(manifest, test) for test in tests if test.status == "ok"}
    for row in averages:
        own = shared.get((str(row["test"]), int(str(row["attempt"]))))
        if own and row["status"] == "ok" and row["generator"] in (None, TOTAL):
            yield measurement.line({**row, **own, "load": words.result(row), **manifest.tags})


def _of_test(manifest: Manifest, test: TestRecord) -> Row:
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
