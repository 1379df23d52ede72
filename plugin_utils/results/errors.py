"""The column `iops_error_pct`: how far the IOPS of a step, or of a window, may be from their lasting mean."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence

from ...module_utils import precision
from ...module_utils.precision import StepSeries
from ...module_utils.schema.events import Interval, Point, StepStart
from ..run.test_record import TestRecord
from .columns import ERROR, Row, number

# The same swings come out at somewhat different sizes in different steps.
_MUCH_LARGER = 1.5


class StepErrors:
    """The errors of a test's steps. Swings that the drive showed at any time count for all of its lasting writes.

    A step that prepares the drive has no lasting mean. Nor has a replay, whose speed follows its trace.
    """

    def __init__(self, test: TestRecord) -> None:
        self._swings = test.swings
        self._series: dict[int, StepSeries] = {}

    def begin(self, step: StepStart) -> None:
        labels = step.labels
        if (labels.measured or (labels.cell and labels.cell.alone)) and labels.access != "trace":
            self._series[step.step] = StepSeries(step.jobs or {None: labels})

    def add(self, interval: Interval) -> None:
        if interval.step in self._series:
            self._series[interval.step].add(interval)

    def find(self, step: StepStart, total: Point, job: str | None) -> float | None:
        """Return the error of a step, or of one of its jobs. One that ended by itself has the error that ended it."""
        if total.ending and not self.has_missed_swings(step, total):
            return _as_percent(total.ending.errors.get(job or ""))
        if step.step not in self._series:
            return None
        swings = None if step.labels.precedes_preconditioning else self._swings
        return _as_percent(self._series[step.step].estimate(job, swings).error)

    def has_missed_swings(self, step: StepStart, total: Point) -> bool:
        """Tell whether a step that writes ended by itself too soon for the swings that a later one has shown."""
        if not (total.ending and self._swings and (total.figures or {}).get("write_iops")):
            return False
        known = total.ending.swings.size if total.ending.swings else 0
        is_short = (total.duration_s or 0) < self._swings.period_s
        return is_short and self._swings.size > known * _MUCH_LARGER and not step.labels.precedes_preconditioning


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
