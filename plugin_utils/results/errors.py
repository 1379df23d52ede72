"""The column `iops_error_pct`: how far the IOPS of a step, or of a window, may be from their lasting mean."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence

from ...module_utils import precision
from ...module_utils.precision import StepSeries
from ...module_utils.schema.events import Interval, Point, StepStart, Swings
from ...module_utils.swings import find_largest
from ..run.test_record import TestRecord
from .columns import ERROR, Row, number


class StepErrors:
    """The errors of a test's steps. Give it the journal's steps and intervals in their order.

    A step that prepares the drive has no lasting mean. Nor has a replay, whose speed follows its trace.
    """

    def __init__(self, test: TestRecord) -> None:
        self._test, self._swings = test, test.inherited_swings
        self._steps: dict[int, tuple[StepSeries, Swings | None]] = {}

    def begin(self, step: StepStart) -> None:
        labels = step.labels
        if (labels.measured or (labels.cell and labels.cell.alone)) and labels.access != "trace":
            self._steps[step.step] = StepSeries(step.jobs or {None: labels}), self._swings
        if result := self._test.phase_results.get(step.phase):
            self._swings = find_largest([self._swings, result.swings])

    def add(self, interval: Interval) -> None:
        if interval.step in self._steps:
            self._steps[interval.step][0].add(interval)

    def find(self, total: Point, job: str | None) -> float | None:
        """Return the error of a step, or of one of its jobs. One that ended by itself has the error that ended it."""
        if total.ending:
            return _as_percent(total.ending.errors.get(job or ""))
        if total.step not in self._steps:
            return None
        series, swings = self._steps[total.step]
        return _as_percent(series.estimate(job, swings).error)


def combine_rounds(rows: Sequence[Row]) -> float | None:
    """Return the error of the mean of a load's rounds: by their own errors, or by their scatter if that is more."""
    known = [number(row, ERROR) for row in rows if row.get(ERROR) is not None]
    found = [math.hypot(*known) / len(rows) / 100] if len(known) == len(rows) > 0 else []
    values = [number(row, "iops") for row in rows]
    if len(values) > 1 and (mean := statistics.fmean(values)):
        found.append(precision.student_t(len(values) - 1) * statistics.stdev(values) / math.sqrt(len(values)) / mean)
    return _as_percent(max(found, default=None))


def _as_percent(error: float | None) -> float | None:
    return None if error is None else round(100 * error, 4)
