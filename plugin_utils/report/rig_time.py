"""Where the time of each test went."""

from __future__ import annotations

import itertools
from collections import defaultdict

from ...module_utils.schema import display
from ..analysis.results import Results, Table
from ..methods import matrix, precondition
from ..methods.base import IMPORTED
from ..run import migrations
from ..run.test_record import TestRecord

_WORK = ("Erasing", "Filling", "Preconditioning", "Settling", "Measuring", "Other")
_PREPARING = (precondition.GRADED_PHASE, precondition.PHASE, "fixed", "prewrite")


def table(results: Results) -> Table:
    """Return a row for each test that has ended, and for several their sum."""
    tests = [test for test in results.manifest.tests if test.method != IMPORTED and test.started and test.ended]
    times = [_divide(results, test) for test in tests]
    rows: list[tuple[object, ...]] = [
        (test.host, test.device, test.setup, test.case + test.which_repeat, *_cells(own))
        for test, own in zip(tests, times, strict=True)
    ]
    if len(rows) > 1:
        rows.append(("All tests", "", "", "", *_cells({work: sum(own[work] for own in times) for work in _WORK})))
    numeric = (*_WORK, "In all")
    found = Table(("Host", "Device", "Format", "Workload", *numeric), rows, numeric, "Where the time went")
    return found.without_empty_columns()


def _divide(results: Results, test: TestRecord) -> dict[str, float]:
    """Return the seconds of each kind of work. The rest of a test, such as a check of its data, is other work."""
    found: dict[str, float] = defaultdict(float)
    for phase, steps in itertools.groupby(results.points[test.id], key=lambda one: one.phase):
        # It counts from the start of the phase, and so has the ramps and the pauses too.
        found[_work_of(phase)] += max(one.figures.get("elapsed_s", 0) for one in steps)
    if test.started and test.ended:
        found["Other"] += max(0.0, (test.ended - test.started).total_seconds() - sum(found.values()))
    found["Erasing"] = sum(one.erase.duration_s or 0 for one in test.prepared if one.erase and not one.erase.reused)
    return found


def _work_of(phase: str) -> str:
    if phase in migrations.VERIFY_PHASES:
        return "Other"
    if phase in ("fill", "wipc"):
        return "Filling"
    if phase.startswith(_PREPARING):
        return "Preconditioning"
    return "Settling" if phase.startswith(matrix.SETTLE) else "Measuring"


def _cells(times: dict[str, float]) -> list[str]:
    whole = sum(times.values())
    parts = (f"{display.duration(own)} ({own / whole:.0%})" if (own := times[work]) else "" for work in _WORK)
    return [*parts, display.duration(whole)]
