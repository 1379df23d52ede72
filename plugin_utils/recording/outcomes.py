"""What a test's journal says of the test as a whole."""

from __future__ import annotations

from ...module_utils.schema.events import End, Event, Interval, Point, Sample, Step, Verdict
from ...module_utils.schema.verdicts import SteadyStateResult
from ...module_utils.steady_state import SATURATED
from ..runs import journals
from ..runs.folder import RunFolder
from ..runs.test_record import TestRecord


def read(run: RunFolder, test: TestRecord) -> None:
    """Put a test's status, verdicts and writes in its record, however far its journal got."""
    last, has_measured_writes, written = None, False, 0.0
    measured: dict[int, bool] = {}
    ramps_s: dict[int, float] = {}
    for last in journals.read(run.raw(test)):
        if isinstance(last, Verdict):
            test.phase_results[last.phase] = last.result
        elif isinstance(last, Interval):
            written += (last.figures["write_bytes_per_s"] or 0) * (last.duration_s + ramps_s.pop(last.step, 0))
        elif isinstance(last, Sample) and last.throttled:
            test.throttled = True
        elif isinstance(last, Step):
            ramps_s[last.step], measured[last.step] = last.ramp_s or 0, last.labels.measured
        elif isinstance(last, Point) and measured.get(last.step) and last.figures and last.figures["write_iops"]:
            has_measured_writes = True
    test.written_bytes = round(written)
    _set_verdicts(test, has_measured_writes=has_measured_writes)
    _set_status(test, last)


def _set_verdicts(test: TestRecord, *, has_measured_writes: bool) -> None:
    results = [result for phase, result in test.phase_results.items() if not test.stop_rules[phase].of_one_load]
    test.verdict = _headline([verdict for one in results for verdict in reversed(one.variables.values())])
    unjudged = SteadyStateResult(False, SATURATED) if has_measured_writes else None
    if test.reused and test.steady:
        unjudged = test.reused.saturation
    test.saturation = _headline([one.saturation for one in results if one.saturation]) or unjudged


def _headline(verdicts: list[SteadyStateResult]) -> SteadyStateResult | None:
    """Return the first verdict that failed, or else the last."""
    return next((verdict for verdict in verdicts if not verdict.steady), verdicts[-1]) if verdicts else None


def _set_status(test: TestRecord, last: Event | None) -> None:
    if isinstance(last, End) and test.rebooted and last.status != "ok":
        test.status = "interrupted"
    elif isinstance(last, End):
        test.status, test.reason, test.limit = last.status, last.reason, last.limit
    elif last or not test.is_over:
        test.status, test.reason = "interrupted", test.reason or "the runner ended without finishing the test"
    if last:
        test.ended = journals.moment(last)
