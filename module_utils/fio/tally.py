"""Latency statistics that can be pooled and subtracted.

fio's status dumps are cumulative, so an interval is the difference of two. Counts, sums and sums of
squares subtract exactly. Percentiles come from fio's histogram, whose bins are within 0.8%.
"""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field, replace

# The midpoint of fio's last bin, in ns. That bin also takes every longer latency.
LAST_BIN = 17_112_760_320


@dataclass(frozen=True)
class Tally:
    """A set of completed I/Os. Latencies are in nanoseconds."""

    count: int = 0
    total: float = 0.0
    squares: float = 0.0
    longest: float = 0.0
    bins: Counter[int] = field(default_factory=Counter)

    @classmethod
    def from_moments(cls, count: int, mean: float, stddev: float, longest: float, bins: Counter[int]) -> Tally:
        if count == 0:
            return cls()
        return cls(count, count * mean, (count - 1) * stddev**2 + count * mean**2, longest, bins)

    @classmethod
    def from_bins(cls, bins: Counter[int], at_most: float) -> Tally:
        """Return the I/Os of a histogram, none of which took longer than `at_most`."""
        if not bins:
            return cls()
        total, squares = (sum(value**power * n for value, n in bins.items()) for power in (1, 2))
        longest = at_most if max(bins) == LAST_BIN or at_most < max(bins) * 1.01 else max(bins)
        return cls(sum(bins.values()), total, squares, longest, bins)

    def __add__(self, other: Tally) -> Tally:
        return Tally(
            self.count + other.count,
            self.total + other.total,
            self.squares + other.squares,
            max(self.longest, other.longest),
            self.bins + other.bins,
        )

    def since(self, earlier: Tally) -> Tally:
        """Return the I/Os that completed after an earlier cumulative tally of the same job."""
        if self.count <= earlier.count:
            return Tally()
        delta = Tally(
            self.count - earlier.count,
            self.total - earlier.total,
            self.squares - earlier.squares,
            self.longest,
            self.bins - earlier.bins,
        )
        if self.longest > earlier.longest:
            return delta
        # A maximum cannot be subtracted: unless it is a new record, the highest changed bin stands in.
        return replace(delta, longest=delta._value(max(delta.bins)) if delta.bins else delta.mean)

    def split(self, threshold: float) -> tuple[Tally, Tally]:
        """Divide into the I/Os that were quicker than `threshold` and the rest, at bin precision."""
        bins = Counter({value: n for value, n in self.bins.items() if value < min(threshold, LAST_BIN)})
        binned = sum(bins.values())
        slow_bins = self.bins - bins
        # fio reads its histogram a moment after its count, so the two can differ by a few quick I/Os.
        count = self.count - sum(slow_bins.values())
        if not slow_bins:
            return self, Tally()
        if count <= 0 or not binned:
            return Tally(), self
        total, squares = (sum(value**power * n for value, n in bins.items()) * count / binned for power in (1, 2))
        quick = Tally(count, total, squares, max(bins), bins)
        return quick, Tally(self.count - count, self.total - total, self.squares - squares, self.longest, slow_bins)

    @property
    def mean(self) -> float:
        return self.total / self.count

    @property
    def stddev(self) -> float | None:
        """Return the sample deviation, as fio computes it. One I/O has none."""
        if self.count < 2:
            return None
        return math.sqrt(max(0.0, self.squares - self.total * self.mean) / (self.count - 1))

    def percentiles(self, percents: list[float]) -> list[float]:
        """Nearest-rank percentiles, for ascending `percents`."""
        binned = sum(self.bins.values())
        ranks = [max(1, math.ceil(round(binned * percent / 100, 6))) for percent in percents]
        found: list[float] = []
        seen = 0
        for value in sorted(self.bins):
            seen += self.bins[value]
            while len(found) < len(ranks) and seen >= ranks[len(found)]:
                is_longest = value == LAST_BIN and ranks[len(found)] == binned
                found.append(self.longest if is_longest else self._value(value))
        return found

    def _value(self, midpoint: int) -> float:
        """Return the latency that a bin stands for."""
        if midpoint < LAST_BIN:
            return min(midpoint, self.longest)
        # Latencies past the histogram's end dwarf all others in the sum of squares, which gives them away.
        others = sum(value**2 * n for value, n in self.bins.items() if value < LAST_BIN)
        estimate = math.sqrt(max(0.0, self.squares - others) / self.bins[midpoint])
        return min(max(estimate, LAST_BIN), self.longest)
