"""A rate over time, in little memory however long it runs."""

from __future__ import annotations

import bisect

# A point is kept if it lies at least this share of its age after the one before.
_RESOLUTION = 0.001
_FEWEST_BEFORE_THINNING = 4096
_STRETCHES = 64


class Series:
    """The running total of a rate, from which its mean between any two moments follows.

    Times are seconds from its start, and `count` is the number of intervals that it has taken. Older intervals are
    pooled, so the further back a moment lies, the less is known of its surroundings.
    """

    def __init__(self) -> None:
        self.count = 0
        self._times, self._totals = [0.0], [0.0]
        self._most_points = _FEWEST_BEFORE_THINNING

    def add(self, rate: float, seconds: float) -> None:
        if seconds <= 0:
            return
        self.count += 1
        self._times.append(self._times[-1] + seconds)
        self._totals.append(self._totals[-1] + rate * seconds)
        if len(self._times) > self._most_points:
            self._thin()

    @property
    def seconds(self) -> float:
        return self._times[-1]

    @property
    def total(self) -> float:
        return self._totals[-1]

    @property
    def interval_s(self) -> float:
        return self.seconds / self.count

    def count_since(self, start: float) -> int:
        return round((self.seconds - start) / self.interval_s) if self.count else 0

    def mean(self, start: float, end: float) -> float:
        return (self._total_at(end) - self._total_at(start)) / (end - start)

    def mean_of_stretches(self, start: float, end: float, length_s: float) -> float:
        """Return the mean of all stretches of a length between two moments, in which the ends count for less."""
        starts = (start + (end - start - length_s) * (index + 0.5) / _STRETCHES for index in range(_STRETCHES))
        return sum(self.mean(one, one + length_s) for one in starts) / _STRETCHES

    def resample(self, start: float, end: float, count: int) -> list[float]:
        """Return the means of so many equal parts of the time from `start` to `end`."""
        width = (end - start) / count
        totals = [self._total_at(start + width * index) for index in range(count + 1)]
        return [(after - before) / width for before, after in zip(totals, totals[1:])]

    def _total_at(self, time: float) -> float:
        times, totals = self._times, self._totals
        after = bisect.bisect(times, time, 1, len(times) - 1)
        share = (time - times[after - 1]) / (times[after] - times[after - 1])
        return totals[after - 1] + (totals[after] - totals[after - 1]) * share

    def _thin(self) -> None:
        now, kept = self.seconds, [0]
        for index, time in enumerate(self._times[1:], 1):
            if time - self._times[kept[-1]] >= (now - time) * _RESOLUTION:
                kept.append(index)
        self._times, self._totals = ([values[index] for index in kept] for values in (self._times, self._totals))
        self._most_points = max(_FEWEST_BEFORE_THINNING, 2 * len(kept))
