"""Whether figures differ by more than they vary: between two results, along a series, and among drives."""

from __future__ import annotations

import itertools
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

_DEVIATIONS = 2
# The standard deviation of normal noise, in median absolute deviations.
_DEVIATION_IN_MADS = 1.4826
# Iglewicz and Hoaglin's limit on the modified z-score.
_OUTLIER_DEVIATIONS = 3.5


@dataclass(frozen=True)
class Level:
    """The mean of some values. Their `variation` is a standard deviation as a share of it, if that was measured."""

    mean: float
    variation: float | None = None

    @classmethod
    def from_values(cls, values: Sequence[float], fewest: int = 2) -> Level:
        """It takes the `fewest` values to tell their variation."""
        mean = statistics.fmean(values)
        if len(values) < fewest or not mean:
            return cls(mean)
        return cls(mean, math.sqrt(math.fsum((value - mean) ** 2 for value in values) / (len(values) - 1)) / mean)

    @classmethod
    def from_error(cls, mean: float, error: float) -> Level:
        return cls(mean, error / _DEVIATIONS)

    @property
    def spread(self) -> float | None:
        """Return the share by which a value may be off by chance."""
        return None if self.variation is None else _DEVIATIONS * self.variation


def is_beyond_noise(base: Level, other: Level, tolerance: float) -> bool:
    """Tell whether two levels are further apart than both their spreads together and a share of the `base`.

    A spread that was not measured counts for nothing.
    """
    noise = math.hypot(*((one.spread or 0) * one.mean for one in (base, other)))
    margin = max(noise, tolerance * base.mean)
    apart = abs(other.mean - base.mean)
    return apart > margin and not math.isclose(apart, margin)


def is_within_error(value: float, error: float | None, mark: float) -> bool:
    """Tell whether a mark lies within the error of a value, which is a share of that value."""
    return abs(value - mark) < (error or 0) * value


def typical_step(series: Sequence[float]) -> float:
    """Return the median difference between neighbours, which measures the noise of a series without its drift."""
    return statistics.median(abs(after - before) for before, after in itertools.pairwise(series))


def scatter(strays: Sequence[float]) -> float:
    """Return the standard deviation of some distances from a median, on which a few outliers have no bearing."""
    return _DEVIATION_IN_MADS * statistics.median(map(abs, strays))


def find_outliers(losses: Sequence[float], tolerance: float) -> list[int]:
    """Return the places of the outliers. Each loss is the share by which a drive is worse than the median of all.

    An outlier loses more than the tolerance, and more than the scatter of all explains. Scatter excuses at most twice
    the tolerance, or several slow drives would hide each other.
    """
    limit = max(tolerance, min(_OUTLIER_DEVIATIONS * scatter(losses), 2 * tolerance))
    return [place for place, loss in enumerate(losses) if loss > limit]
