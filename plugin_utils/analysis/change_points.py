"""Finding the runs at which a series moves to another level.

This is binary segmentation of the series' logarithms: split where that explains the most, and go on in both parts.
Splits are made freely, and those that the remaining noise could explain are then taken back one by one.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from .noise import typical_step

FEWEST_VALUES = 5
# One run alone is an accident, and not a level.
_SHORTEST_LEVEL = 2
# A run is at a level if it has come this share of the way from the other.
_CLEAR_SHARE = 0.7
_LEAST_CHANGE = 0.02
_LEAST_NOISE = 1e-4
# A short dip hardly shows in the mean of a long series, so each stretch of this length is also searched by itself.
_WINDOW = 24
_SPIKE_DEVIATIONS, _CANDIDATE_DEVIATIONS = 5, 3.2
# Of normal noise, half of the differences between neighbours are below this many deviations.
_MEDIAN_DIFFERENCE = 0.954


class ChangePoint(NamedTuple):
    """`index_after` is that of the first value at the new level. The levels are geometric means."""

    index_after: int
    before: float
    after: float

    @property
    def size(self) -> float:
        return self.after / self.before - 1


def find(values: Sequence[float]) -> list[ChangePoint]:
    """Return the changes in a series of positive values, in their order."""
    if len(values) < FEWEST_VALUES:
        return []
    logs = [math.log(value) for value in values]
    noise = max(_LEAST_NOISE, typical_step(logs) / _MEDIAN_DIFFERENCE)
    series = _Series(_without_spikes(logs, noise))
    ends = series.pruned([0, *series.splits(0, len(logs), (_CANDIDATE_DEVIATIONS * noise) ** 2), len(logs)])
    levels = [math.exp(series.mean(start, end)) for start, end in itertools.pairwise(ends)]
    return [ChangePoint(index, *pair) for index, pair in zip(ends[1:], itertools.pairwise(levels), strict=False)]


def _without_spikes(logs: list[float], noise: float) -> list[float]:
    """Replace each value that lies far beyond both of its neighbours. At an end, the next two stand for those.

    Between neighbours at one level it becomes their mean, since a copy of one would count that run twice.
    """
    padded, far = [logs[2], *logs, logs[-3]], _SPIKE_DEVIATIONS * noise
    found = []
    for before, one, after in zip(padded, logs, padded[2:], strict=False):
        low, high = (before, after) if before < after else (after, before)
        if low - far <= one <= high + far:
            found.append(one)
        else:
            found.append((low + high) / 2 if high - low <= far else low if one < low else high)
    return found


@lru_cache(maxsize=256)
def _weights(count: int) -> list[tuple[int, float]]:
    """Return each length that the left part of a split can have, with the weight of its squared excess."""
    return [(left, count / (left * (count - left))) for left in range(_SHORTEST_LEVEL, count - _SHORTEST_LEVEL + 1)]


class _Series:
    def __init__(self, values: list[float]) -> None:
        self._values = values
        self._sums = [0.0, *itertools.accumulate(values)]
        self._squares = math.fsum(value * value for value in values)

    def mean(self, start: int, end: int) -> float:
        return (self._sums[end] - self._sums[start]) / (end - start)

    def _gain(self, start: int, at: int, end: int) -> float:
        """Return by how much a split lowers the sum of the squared residuals."""
        return (self.mean(start, at) - self.mean(at, end)) ** 2 * (at - start) * (end - at) / (end - start)

    def _best(self, start: int, end: int) -> tuple[float, int]:
        """Return the highest `_gain` and its place. This loop takes most of the time, so it calls nothing."""
        sums, first, mean = self._sums[start + _SHORTEST_LEVEL : end], self._sums[start], self.mean(start, end)
        gains = [
            (excess := total - first - left * mean) * excess * weight
            for total, (left, weight) in zip(sums, _weights(end - start), strict=False)
        ]
        if not gains:
            return 0.0, start
        highest = max(gains)
        return highest, end - _SHORTEST_LEVEL - gains[::-1].index(highest)

    def splits(self, start: int, end: int, least_gain: float) -> list[int]:
        gain, at = self._best(start, end)
        if gain <= least_gain:
            windows = (
                self._best(first, min(end, first + _WINDOW)) for first in range(start, end - _WINDOW // 2, _WINDOW // 2)
            )
            gain, at = max(windows, default=(0.0, start))
        if gain <= least_gain:
            return []
        return [*self.splits(start, at, least_gain), at, *self.splits(at, end, least_gain)]

    def _parts_two_levels(self, start: int, at: int, end: int) -> bool:
        """Tell whether the means are far enough apart, and each has enough values that are clearly on its side.

        One bad run moves the mean of a short stretch, although its neighbours are at the old level.
        """
        before, after = self.mean(start, at), self.mean(at, end)
        if abs(math.expm1(after - before)) < _LEAST_CHANGE:
            return False
        shares = [(value - before) / (after - before) for value in self._values[start:end]]
        earlier = sum(share < 1 - _CLEAR_SHARE for share in shares[: at - start])
        later = sum(share > _CLEAR_SHARE for share in shares[at - start :])
        return min(earlier, later) >= _SHORTEST_LEVEL

    def pruned(self, ends: list[int]) -> list[int]:
        """Take back the weakest split until all that remain are significant and large enough."""
        count = ends[-1]
        while len(ends) > 2:
            for place in range(1, len(ends) - 1):
                ends[place] = self._best(ends[place - 1], ends[place + 1])[1]
            explained = sum(self.mean(start, end) ** 2 * (end - start) for start, end in itertools.pairwise(ends))
            residual = max(self._squares - explained, count * _LEAST_NOISE**2)
            # This is a likelihood ratio test, whose penalty grows with the number of places that were tried.
            needed = residual * math.expm1((10 + 2 * math.log(count)) / (count - len(ends) + 3))
            weak = [
                (self._gain(start, at, end), at)
                for start, at, end in zip(ends, ends[1:], ends[2:], strict=False)
                if self._gain(start, at, end) < needed or not self._parts_two_levels(start, at, end)
            ]
            if not weak:
                break
            ends.remove(min(weak)[1])
        return ends
