"""The columns `consistency_pct` and `longest_stall_s`: how evenly a step went, by its intervals."""

from __future__ import annotations

import heapq
import math
import statistics
from array import array
from collections.abc import Callable, Iterable, Sequence

from ...module_utils.schema.events import Figures, Interval, Point, StepStart
from ...module_utils.schema.labels import Labels
from .columns import CONSISTENCY, STALL, Row

# Each figure is the worst moment of a step, so that of several steps is the worst of theirs.
WORST_OF: dict[str, Callable[[Iterable[float]], float]] = {CONSISTENCY: min, STALL: max}

_SLOWEST_SHARE = 0.001
# A first or last interval that has less than this share of the usual length does not count.
_WHOLE = 0.9
# A load has no consistency if its own arrivals can make an interval slower by more than this share.
_MOST_CHANCE = 0.05
# The slowest thousandth of a normal distribution lies about so many deviations below its mean.
_DEVIATIONS = 3


class _Course:
    """The speeds of one job or of a total, in 16 bytes for each interval. One that is not known is NaN."""

    def __init__(self, labels: Labels, step: StepStart, *, is_alone: bool) -> None:
        self.labels = labels
        self._is_after_a_ramp = bool(step.ramp_s) and "startdelay=" not in (labels.load_options or "")
        self.speeds, self.durations = array("d"), array("d")
        self.counts_ios = False
        self._held_s: float | None = None
        # A job among several may begin later, so its time without I/O counts only from its first completion.
        self._has_begun = is_alone
        self._silent_s = 0.0
        self._longest_silence = (0.0, 0, 0)
        self._silent_since = 0

    def add(self, figures: Figures, seconds: float, stall_s: float | None) -> None:
        speed = figures.get("iops" if figures.get("iops") is not None else "bytes_per_s")
        self.counts_ios |= figures.get("iops") is not None
        self.speeds.append(math.nan if speed is None else speed)
        self.durations.append(seconds)
        if speed == 0 and not figures.get("sync_iops"):
            self._silent_s += seconds
            return
        if self._has_begun:
            self._longest_silence = max(self._longest_silence, (self._silent_s, self._silent_since, len(self.speeds)))
        if stall_s is not None:
            # The I/Os of a stall that began in the ramp have that part in their latency too.
            if self._is_after_a_ramp and self._silent_s and not self._silent_since:
                stall_s = min(stall_s, self._silent_s + self.durations[0])
            # A queue that starves some I/Os also gives long latencies, but no stall outlasts the intervals around it.
            before_s = self.durations[self._silent_since - 1] if self._silent_since else 0.0
            stall_s = min(stall_s, before_s + self._silent_s + seconds)
            self._held_s = max(self._held_s or 0.0, stall_s)
        self._has_begun |= speed is not None
        self._silent_s, self._silent_since = 0.0, len(self.speeds)

    def find_longest_stall(self) -> float | None:
        """Intervals without I/O show a stall only of a load that is always busy."""
        silent_s, first, end = self._longest_silence if self.labels.is_always_busy else (0.0, 0, 0)
        if self._held_s is not None:
            return max(self._held_s, silent_s)
        if not silent_s:
            return None
        # Without latencies, the stall's two ends follow from what the intervals beside it lack.
        usual = statistics.median(speed for speed in self.speeds if speed > 0) if any(self.speeds) else math.inf
        edges = (at for at in (first - 1, end - 1) if at >= 0)
        return silent_s + sum(self.durations[at] * max(0.0, 1 - self.speeds[at] / usual) for at in edges)

    def find_active(self) -> range:
        """Return the intervals from its first completion to its last."""
        places = range(len(self.speeds))
        first, last = (next((at for at in order if self.speeds[at] > 0), None) for order in (places, reversed(places)))
        return range(0) if first is None or last is None else range(first, last + 1)

    def mean(self, span: range) -> float:
        return sum(self.speeds[at] * self.durations[at] for at in span) / sum(self.durations[at] for at in span)

    def mean_of_slowest(self, span: range) -> float:
        """A long row stands for several intervals, so the share is one of time."""
        wanted_s = sum(self.durations[at] for at in span) * _SLOWEST_SHARE
        seconds = amount = 0.0
        for at in heapq.nsmallest(math.ceil(2 * len(span) * _SLOWEST_SHARE), span, key=self.speeds.__getitem__):
            if seconds and seconds + self.durations[at] / 2 > wanted_s:
                break
            seconds, amount = seconds + self.durations[at], amount + self.speeds[at] * self.durations[at]
        return amount / seconds


class StepEvenness:
    """Take the intervals of one step, or those of its measurement window."""

    def __init__(self, step: StepStart) -> None:
        self._step = step
        self._total = _Course(step.labels, step, is_alone=True)
        self._jobs = {name: _Course(labels, step, is_alone=False) for name, labels in (step.jobs or {}).items()}
        self._has_jobs = False

    def add(self, interval: Interval) -> None:
        self._has_jobs |= bool(interval.jobs)
        self._total.add(interval.figures, interval.duration_s, self._find_stall(interval, interval.figures, None))
        for name, course in self._jobs.items():
            figures = interval.jobs[name].figures if interval.jobs and name in interval.jobs else {}
            course.add(figures, interval.duration_s, self._find_stall(interval, figures, name))

    def _find_stall(self, interval: Interval, figures: Figures, job: str | None) -> float | None:
        """Return the runner's figure. Other journals have only the longest latency, which no stall can exceed."""
        if interval.stalls_s is not None:
            found = interval.stalls_s.get(job or "")
        else:
            longest = [value for name in ("lat_max_us", "sync_lat_max_us") if (value := figures.get(name))]
            found = max(longest) / 1e6 if longest else None
        return None if found is None else min(found, interval.time - self._step.time - (self._step.ramp_s or 0))

    def find_stalls(self, job: str | None) -> list[float | None]:
        """Return the longest stall of a job, or of each job."""
        if job is None and not self._has_jobs:
            return [self._total.find_longest_stall()]
        return [course.find_longest_stall() for name, course in self._jobs.items() if job in (None, name)]

    def find_consistency(self, point: Point, job: str | None) -> float | None:
        own = self._jobs[job] if job else self._total
        parts = {job: own} if job or not self._has_jobs else dict[str | None, _Course](self._jobs)
        if any(_sets_its_own_pace(one.labels) for one in parts.values()):
            return None
        span = self._find_whole_intervals()
        for name in (name for name in parts if name and self._is_partial(point, name)):
            active = self._jobs[name].find_active()
            span = range(max(span.start, active.start + 1), min(span.stop, active.stop - 1))
        if len(span) < 2 or not (mean := own.mean(span)) > 0:
            return None
        if own.counts_ios and self._estimate_chance(parts.values(), span) > mean * _MOST_CHANCE:
            return None
        return round(100 * min(1.0, own.mean_of_slowest(span) / mean), 2)

    def _find_whole_intervals(self) -> range:
        if not (durations := self._total.durations):
            return range(0)
        least_s = statistics.median_high(durations) * _WHOLE
        return range(int(durations[0] < least_s), len(durations) - (durations[-1] < least_s))

    def _is_partial(self, point: Point, job: str) -> bool:
        """Tell whether a job began after others, or ended before them."""
        course, own = self._jobs[job], (point.jobs or {}).get(job)
        is_shorter = bool(own and own.duration_s and own.duration_s < 0.99 * (point.duration_s or 0))
        return is_shorter or "startdelay=" in (course.labels.load_options or "") or any(map(math.isnan, course.speeds))

    def _estimate_chance(self, parts: Iterable[_Course], span: range) -> float:
        """Return the IOPS that the slowest intervals can lack through the arrivals alone.

        Even arrivals are off by one I/O for each thread, and the variance of a Poisson count is its mean.
        """
        seconds = statistics.median(self._total.durations)
        rated = [one for one in parts if one.labels.has_rate]
        variance = sum(one.mean(span) * seconds for one in rated if one.labels.is_poisson)
        return (_DEVIATIONS * math.sqrt(variance) + sum(one.labels.threads for one in rated)) / seconds


def _sets_its_own_pace(labels: Labels) -> bool:
    """Tell whether the speed of a load goes by its pauses, its trace or the page cache, rather than by the drive."""
    return labels.has_pauses or labels.access == "trace" or labels.writes_to_the_cache


def combine_stalls(stalls: Iterable[float | None]) -> float | None:
    """Return the longest stall of any job or generator, since a drive can freeze its writes and go on reading."""
    return max((round(stall, 6) for stall in stalls if stall is not None), default=None)


def combine_rounds(rows: Sequence[Row]) -> Row:
    """Return the worst figures of a load's rounds. One that a round lacks is empty, since that may have been worse."""
    combined: Row = {}
    for column, worst in WORST_OF.items():
        values = [value for row in rows if isinstance(value := row.get(column), int | float)]
        combined[column] = worst(values) if values and len(values) == len(rows) else None
    return combined
