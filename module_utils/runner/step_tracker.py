"""Judging a step that ends by itself: whether its mean is precise, and whether it has the I/Os that gates need."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator

from ..precision import PrecisionWatch, StepSeries
from ..schema import display
from ..schema.events import Ending, Interval, Swings
from ..schema.spec import Precision, Step
from ..swings import find_largest

# A drift can look like small swings by chance, so only larger ones are held against other steps.
_LEAST_SIZE_TO_PASS_ON = 0.1


class StepTracker:
    """Take a step's intervals until `is_over`. `earlier_swings` returns those that the drive has shown before it.

    The total and each job must be precise, unless pauses set their pace. `swings` are those that this step has shown.
    """

    def __init__(self, step: Step, precision: Precision, earlier_swings: Callable[[], Swings | None]) -> None:
        self.is_over = False
        self.swings: Swings | None = None
        self._precision, self._earlier_swings = precision, earlier_swings
        self._series = StepSeries({job.name: job.labels for job in step.jobs})
        self._watches = {name: PrecisionWatch(precision) for name in self._series.by_job}
        pausing = [job.name for job in step.jobs if job.labels.has_pauses]
        self._judged = [name for name in self._watches if not pausing or name not in (None, *pausing)]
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
        own = self._series.blame_on_writes(self._watches[None].estimate.swings)
        self.swings = own if own and own.size >= _LEAST_SIZE_TO_PASS_ON else None
        errors = {name or "": watch.estimate.error for name, watch in self._watches.items()}
        lacked = "; ".join(dict.fromkeys([*self._lack_of_precision(), *self._lack_of_ios()]))
        return Ending(errors, lacked or None, find_largest([self._earlier_swings(), self.swings]))

    def _look(self) -> bool:
        swings, seconds = self._earlier_swings(), self._series.by_job[None].seconds
        met = {name: one.take(self._series.estimate(name, swings), seconds) for name, one in self._watches.items()}
        return all(met[name] for name in self._judged)

    def _lack_of_precision(self) -> Iterator[str]:
        """The error of a step that has shown its own swings has the part of one in it, so that is no further lack."""
        for name in self._judged:
            estimate, whose = self._watches[name].estimate, f"the mean of the job {name}" if name else "the step's mean"
            if estimate.error is None:
                yield f"the error of {whose} could not be told, since it was still changing or had too few intervals"
            elif estimate.error > self._precision.error:
                yield f"{whose} was known to ±{estimate.error * 100:.3g}%, and not to ±{self._precision.error * 100:g}%"
            elif estimate.swing_left_s and not estimate.swings:
                yield f"it was {display.duration(estimate.swing_left_s)} shorter than one of the drive's swings"

    def _lack_of_ios(self) -> Iterator[str]:
        for name, needs in self._precision.fewest_ios.items():
            for column, fewest in needs.items():
                if (count := self._ios[name, column]) < fewest:
                    whose, kind = f"the job {name}" if name else "it", column.removesuffix("iops").rstrip("_") or "I/O"
                    yield f"{whose} had {count:,} of the {fewest:,} {kind}s that a gate's percentile takes"
