"""Finding the swings of a drive's speed, such as the sawtooth of a collector that works in rounds.

Regular swings are found by autocorrelation: the series resembles itself one period later, and not in between. Swings of
changing length are found where the series rises through its mean.
"""

from __future__ import annotations

import cmath
import math
import operator
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from .schema.events import Swings
from .series import Series

FEWEST_SWINGS, _FEWEST_UNEVEN_SWINGS = 3, 12
# Smaller swings than these, from their lowest to their highest as a share of the mean, are left to count as noise.
_LEAST_REGULAR_SIZE, _LEAST_UNEVEN_SIZE = 0.03, 0.25

# Periods are tried an octave at a time, each in bins of which a period has from half of this many to all.
_LONGEST_LAG = 24
_SHORTEST_LAG = 3
_MOST_BINS = 192
_LEAST_CORRELATION = 0.7
# White noise has a correlation of about one standard error, which is 1 over the root of the number of pairs.
_STANDARD_ERRORS = 4
_MOST_CORRELATION_BETWEEN = 0.1

_BINS_FOR_CROSSINGS, _FEWEST_BINS_FOR_CROSSINGS = 96, 32
_LEAST_CORRELATION_OF_NEIGHBOURS = 0.5
_MOST_UNEVEN = 3.0
# A swing has begun only once the series is this many standard deviations from its mean, so that noise makes none.
_HYSTERESIS = 0.5
_BINS_FOR_THE_SIZE = 48
_MOST_SWINGS_FOR_THE_SIZE = 8
_MOST_SPANS = 16
_FEWEST_INTERVALS_OF_A_SPAN = 8
_GROWTH_BETWEEN_SEARCHES = 1.03


class Span(NamedTuple):
    start: float
    end: float
    mean: float


class SwingWatch:
    """The swings at the end of a growing `series`. Searching takes milliseconds, so it is not done for each value."""

    def __init__(self) -> None:
        self.series = Series()
        self._searched_s = 0.0
        self._swings: Swings | None = None

    @property
    def swings(self) -> Swings | None:
        series = self.series
        if series.seconds > self._searched_s * _GROWTH_BETWEEN_SEARCHES:
            self._searched_s = series.seconds
            # The start of the series is apt to hold a plateau and a cliff.
            self._swings = find_regular(series, series.seconds * 2 / 3) or _find_uneven(series)
        return self._swings

    def average_out(self, least_s: float) -> list[Span]:
        """Return spans over which the swings cancel, and that cover the last `least_s` or more, if there are enough."""
        series, swings = self.series, self.swings
        if swings is None:
            return []
        if swings.is_regular:
            # A cut within an interval is a guess, which must weigh little.
            shortest_s = max(least_s / _MOST_SPANS, _FEWEST_INTERVALS_OF_A_SPAN * series.interval_s)
            each_s = math.ceil(shortest_s / swings.period_s) * swings.period_s
            count = max(FEWEST_SWINGS, math.ceil(least_s / each_s))
            starts = [series.seconds - each_s * index for index in range(count, 0, -1)]
            stretch_s = each_s
        else:
            # Uneven swings have no length over which they cancel, so the spans overlap and fade out at their ends.
            each_s = max(least_s, _FEWEST_UNEVEN_SWINGS * swings.period_s) / 2
            starts, stretch_s = [series.seconds - each_s * halves for halves in (2, 1.5, 1)], each_s / 2
        if starts[0] < 0:
            return []
        return [Span(at, at + each_s, series.mean_of_stretches(at, at + each_s, stretch_s)) for at in starts]


def find_largest(found: Iterable[Swings | None]) -> Swings | None:
    """Return the swings that later steps must allow for, of those that several phases have shown."""
    return max(filter(None, found), key=lambda swings: swings.size, default=None)


def find_regular(
    series: Series, start: float, *, earliest: float = 0.0, fewest: float = FEWEST_SWINGS, shortest_s: float = 0.0
) -> Swings | None:
    """Return the regular swings since `start`, if there are any with a period of `shortest_s` or more.

    Where it takes that to see the `fewest` periods, the search reaches further back, as far as `earliest`.
    """
    for period_s in _list_periods(series, start, earliest, fewest, shortest_s):
        count = min(_MOST_SWINGS_FOR_THE_SIZE, int(max(fewest, (series.seconds - start) / period_s)))
        cuts = [series.seconds - period_s * index for index in range(count, -1, -1)]
        swings = _describe(series, cuts, is_regular=True)
        if swings.size >= _LEAST_REGULAR_SIZE:
            return swings
    return None


def _list_periods(series: Series, start: float, earliest: float, fewest: float, shortest_s: float) -> Iterator[float]:
    """Yield the periods after which the series repeats itself, the shortest first."""
    if not series.count:
        return
    end, width, first_lag = series.seconds, series.interval_s, _SHORTEST_LAG
    while (count := min(_MOST_BINS, int((end - earliest) / width + 1e-6))) >= fewest * first_lag:
        if width * _LONGEST_LAG >= shortest_s:
            values = _scaled(series.resample(end - count * width, end, count))
            lags = range(max(first_lag, int(shortest_s / width)), min(_LONGEST_LAG, int(count / fewest)) + 1)
            for lag in lags:
                window = values[-max(round(fewest * lag), round((end - start) / width)) :]
                if period := _find_peak(window, lag):
                    yield width * period / (1 if shortest_s else _count_swings_in(period, window))
        width, first_lag = width * 2, _LONGEST_LAG // 2


def _find_peak(values: list[float], lag: int) -> float | None:
    """Return the exact lag, if the autocorrelation has a clear peak within half a bin of this one."""
    variance, pairs = _variance(values), len(values) - lag
    if not variance or pairs < 2:
        return None

    def correlation(at: int) -> float:
        return _correlation(values, at, variance)

    if (peak := correlation(lag)) < max(_LEAST_CORRELATION, min(0.98, _STANDARD_ERRORS / math.sqrt(pairs))):
        return None
    before, after = correlation(lag - 1), correlation(lag + 1)
    if peak <= before or peak < after or min(map(correlation, range(1, lag))) > _MOST_CORRELATION_BETWEEN:
        return None
    return lag + (after - before) / (2 * (2 * peak - before - after))


def _scaled(values: list[float]) -> list[float]:
    """Return shares of the highest value, whose squares stay in range whatever the unit."""
    highest = max(values) or 1.0
    return [value / highest for value in values]


def _variance(values: Sequence[float]) -> float:
    """Return 0 for values that differ only by rounding."""
    mean = fmean(values)
    strays = [value - mean for value in values]
    variance = sum(map(operator.mul, strays, strays)) / len(values)
    return float(variance) if variance > (mean * 1e-6) ** 2 else 0.0


def _correlation(values: list[float], lag: int, variance: float) -> float:
    differences = list(map(operator.sub, values[lag:], values))
    return 1 - float(sum(map(operator.mul, differences, differences))) / len(differences) / (2 * variance)


def _count_swings_in(period: float, values: list[float]) -> int:
    """Return the strongest harmonic. Swings of 4.5 intervals repeat exactly only after two of them."""
    mean = fmean(values)

    def strength(harmonic: int) -> float:
        turn = 2j * math.pi * harmonic / period
        return abs(sum((value - mean) * cmath.exp(turn * index) for index, value in enumerate(values)))

    # The harmonics of a short dip are all about as strong as the first.
    strengths = [strength(harmonic) for harmonic in range(1, max(1, int(period / 2)) + 1)]
    return next(harmonic for harmonic, one in enumerate(strengths, 1) if one >= max(strengths) / 2)


def _find_uneven(series: Series) -> Swings | None:
    """Return large swings of changing length, if they go on until about now."""
    end, length = series.seconds, series.seconds * 2 / 3
    while (count := min(_BINS_FOR_CROSSINGS, series.count_since(end - length))) >= _FEWEST_BINS_FOR_CROSSINGS:
        values = _scaled(series.resample(end - length, end, count))
        variance = _variance(values)
        if variance and _correlation(values, 1, variance) >= _LEAST_CORRELATION_OF_NEIGHBOURS:
            cuts = [end - length + place * length / count for place in _list_rises(values, math.sqrt(variance))]
            lengths = list(map(operator.sub, cuts[1:], cuts))
            if len(lengths) >= FEWEST_SWINGS and max(*lengths, end - cuts[-1]) <= _MOST_UNEVEN * min(lengths):
                swings = _describe(series, cuts, is_regular=False)
                if swings.size >= _LEAST_UNEVEN_SIZE:
                    return swings
        length /= 2
    return None


def _list_rises(values: list[float], deviation: float) -> Iterator[float]:
    """Yield the places, in bins, at which the values rise through their mean on the way from low to high."""
    mean, was_low, place = fmean(values), False, 0.0
    for index, (before, value) in enumerate(zip(values, values[1:])):
        was_low = was_low or before < mean - _HYSTERESIS * deviation
        if before < mean <= value:
            place = index + 0.5 + (mean - before) / (value - before)
        if was_low and value > mean + _HYSTERESIS * deviation:
            was_low = False
            yield place


def _describe(series: Series, cuts: list[float], *, is_regular: bool) -> Swings:
    """Return the mean length, and the mean lowest and highest speed, of the swings between these times."""
    period_s = (cuts[-1] - cuts[0]) / (len(cuts) - 1)
    each = [series.resample(start, end, _BINS_FOR_THE_SIZE) for start, end in zip(cuts, cuts[1:])]
    return Swings(period_s, fmean(map(min, each)), series.mean(cuts[0], cuts[-1]), fmean(map(max, each)), is_regular)
