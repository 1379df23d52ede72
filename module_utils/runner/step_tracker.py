"""Judging a step that ends by itself: whether its mean is precise, and whether it has the I/Os that gates need."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator

from ..precision import PrecisionWatch, StepSeries
from ..schema import display
from ..schema.events import Ending, Interval, Swings
from ..schema.spec import Precision, Step


class StepTracker:
    """Take a step's intervals until `is_over`. The total and each of its jobs, by name, must all be precise.

    `earlier_swings` returns those that the phases before it have shown.
    """

    def __init__(self, step: Step, precision: Precision, earlier_swings: Callable[[], Swings | None]) -> None:
        self.is_over = False
        self._precision, self._earlier_swings = precision, earlier_swings
        self._series = StepSeries({job.name: job.labels for job in step.jobs})
        self._watches = {name: PrecisionWatch(precision) for name in self._series.by_job}
        self._ios: Counter[tuple[str, str]] = Counter()

    def take(self, interval: Interval) -> None:
        self._series.add(interval)
        for name, needs in self._precision.fewest_ios.items():
            figures = interval.jobs[name].figures if name and interval.jobs else interval.figures
            for column in needs:
                self._ios[name, column] += round((figures[column] or 0.0) * interval.duration_s)
        is_due = any(watch.is_due(self._series.by_job[name]) for name, watch in self._watches.items())
        self.is_over = is_due and not any(self._lack_of_ios()) and self._look()

    def conclude(self) -> Ending:
        if not self.is_over:
            self._look()
        errors = {name or "": watch.estimate.error for name, watch in self._watches.items()}
        return Ending(errors, " and ".join([*self._lack_of_precision(), *self._lack_of_ios()]) or None)

    def _look(self) -> bool:
        swings, seconds = self._earlier_swings(), self._series.by_job[None].seconds
        are_precise = [one.take(self._series.estimate(name, swings), seconds) for name, one in self._watches.items()]
        return all(are_precise)

    def _lack_of_precision(self) -> Iterator[str]:
        asked = f"±{self._precision.error * 100:g}%"
        for name, watch in self._watches.items():
            error, whose = watch.estimate.error, f"the mean of the job {name}" if name else "its mean"
            if error is None:
                yield f"the error of {whose} could not be told, since it was still changing or had too few intervals"
            elif error > self._precision.error:
                yield f"{whose} was known to ±{error * 100:.3g}%, and not to {asked}"
            elif left_s := watch.estimate.swing_left_s:
                yield f"it was {display.duration(left_s)} short of a whole number of the drive's swings"

    def _lack_of_ios(self) -> Iterator[str]:
        for name, needs in self._precision.fewest_ios.items():
            for column, fewest in needs.items():
                if (count := self._ios[name, column]) < fewest:
                    whose, kind = f"the job {name}" if name else "it", column.removesuffix("iops").rstrip("_") or "I/O"
                    yield f"{whose} had {count:,} of the {fewest:,} {kind}s that a gate's percentile takes"
