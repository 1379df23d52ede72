"""How far the mean of a load's intervals may lie from the lasting mean, and when a step has made that small enough.

Neighbouring intervals are seldom independent, and a short series cannot show how far that goes. So the error is
averaged over models of the noise, each weighted by how well it explains the series' slowest cosine waves. The models
are white noise, and white noise with a drift that forgets its past (AR(1)) after 2, 4, 8 or more intervals.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any, NamedTuple

from .schema.events import Interval, Swings
from .schema.labels import Labels, least_unit_wear, offered_together
from .schema.spec import Precision, StopRule
from .series import Series
from .swings import find_regular

FEWEST_INTERVALS = 8
# A load keeps to its rate if it achieves this share of it.
KEPT_RATE = 0.97
# Settling is judged without this share of its time at the start.
ADAPTING_SHARE = 1 / 3
_MOST_BINS, _MOST_WAVES = 64, 32
# The variance of each model's drift, in variances of its white noise.
_STRENGTHS = (1, 30, 1000)
# Memories up to this many intervals are as likely as none. Longer ones are less so, by the root of their length.
_LIKELY_MEMORY = 16
# A series is a slope, and may end anywhere, if its slowest wave has this share of the variance and this amplitude.
_SHARE_OF_A_SLOPE, _LEAST_SLOPE = 0.8, 0.003
_PARTS_OF_A_SLOPE = 4

# Swings that preconditioning has shown are recognised after fewer periods, if they are not much shorter than there.
_FEWEST_EXPECTED_SWINGS, _SHORTEST_SHARE = 1.6, 0.7
_MOST_FOLDED_SWINGS = 11
# From this share of the drive's speed on, a rate meets queues in a trough, so its latency needs the data of a swing.
_LEAST_SHARE_THAT_QUEUES = 0.25
# A step is at the end of a swing within half an interval and this share of the period.
_END_OF_A_SWING = 0.02
# Each look at the error is a chance to end on a lucky one, so a step is looked at only when it has grown by this much.
_GROWTH_BETWEEN_LOOKS = 1.1


@dataclass(frozen=True)
class ExpectedSwings:
    """What the swings that a drive has shown mean for a load.

    Its own are `shortest_s` long if the collector goes by time, and `longest_s` if it goes by the data written.
    They go from `low` to `high`, as shares of their mean.
    """

    shortest_s: float
    longest_s: float
    low: float = 1.0
    high: float = 1.0

    @classmethod
    def for_load(
        cls, swings: Swings | None, jobs: Collection[Labels], iops: float, write_bytes_per_s: float
    ) -> ExpectedSwings | None:
        """Return the swings that a load must expect, or None if it writes nothing or the drive has shown none.

        A load that writes less has longer and smaller swings.
        One that keeps to a rate below their mean makes up for each trough, and has them only in its latency.
        """
        if swings is None or not write_bytes_per_s:
            return None
        rewritten = write_bytes_per_s * least_unit_wear(jobs) * swings.period_s
        share = min(1.0, rewritten / swings.rewritten_bytes) if swings.rewritten_bytes else 1.0
        offered = offered_together(list(jobs))
        if offered and iops >= offered * KEPT_RATE and share < 1:
            period_s = swings.period_s / share if share >= _LEAST_SHARE_THAT_QUEUES else swings.period_s
            return cls(period_s, period_s)
        # The load may have been seen in a trough, and write more than it seems to.
        weight = min(1.0, share * swings.mean / swings.low) if swings.low else 1.0
        low, high = (1 + (level / swings.mean - 1) * weight for level in (swings.low, swings.high))
        return cls(swings.period_s, swings.period_s / share, low, high)

    @property
    def error(self) -> float:
        """Return the share by which the mean of a part of one can be off."""
        return max(1 / self.low - 1, 1 - 1 / self.high) if self.low > 0 else math.inf


class MeanEstimate(NamedTuple):
    """`error` is half the width of the 95% interval as a share of the mean, or None if the intervals cannot tell it.

    `swing_left_s` is the time until they hold whole swings. `swings` are those that they have shown themselves.
    """

    error: float | None
    swing_left_s: float = 0.0
    swings: Swings | None = None

    def meets(self, precision: Precision) -> bool:
        return self.error is not None and self.error <= precision.error and not self.swing_left_s


def estimate_mean(series: Series, expected: ExpectedSwings | None = None, start: float = 0.0) -> MeanEstimate:
    """Estimate the error of the series' mean since `start`."""
    count, seconds = series.count_since(start), series.seconds - start
    if count < FEWEST_INTERVALS or series.mean(start, series.seconds) <= 0:
        return MeanEstimate(None)
    search, own = functools.partial(find_regular, series, start, earliest=start), None
    if expected:
        own = search(fewest=_FEWEST_EXPECTED_SWINGS, shortest_s=expected.shortest_s * _SHORTEST_SHARE)
    if own:
        expected = None
    own = own or search()
    if own:
        error, left_s = _error_under_swings(series, start, own.period_s), _find_swing_left_s(series, start, own)
    else:
        error, left_s = _error_of_noise(series.resample(start, series.seconds, min(count, _MOST_BINS)), count), 0.0
    if expected and seconds < expected.longest_s:
        left_s = max(left_s, expected.shortest_s - seconds - series.interval_s / 2)
        unseen = expected.error * min(1.0, expected.longest_s / seconds - 1)
        if error is not None:
            error = max(error, unseen)
        elif _fits_within(expected, series.resample(start, series.seconds, _PARTS_OF_A_SLOPE)):
            error = expected.error
    return MeanEstimate(error if error is not None and math.isfinite(error) else None, left_s, own)


def _fits_within(expected: ExpectedSwings, levels: list[float]) -> bool:
    """Tell whether a slope may be a part of a swing."""
    return max(levels) * expected.low <= min(levels) * expected.high


def _find_swing_left_s(series: Series, start: float, swings: Swings) -> float:
    past_s = (series.seconds - start) % swings.period_s
    is_at_an_end = min(past_s, swings.period_s - past_s) <= series.interval_s / 2 + swings.period_s * _END_OF_A_SWING
    return 0.0 if is_at_an_end else swings.period_s - past_s


def _error_under_swings(series: Series, start: float, period_s: float) -> float | None:
    """Return the error from the noise that is left without the swings, plus that from a part of a swing."""
    end = series.seconds
    mean, count = series.mean(start, end), series.count_since(start)
    # Every stretch of one period has the true mean, wherever it begins.
    offset = abs(series.mean_of_stretches(start, end, period_s) / mean - 1)
    swings = max(2, int((end - start) / period_s + 2 * _END_OF_A_SWING))
    first = end - swings * period_s
    if first < start - 2 * _END_OF_A_SWING * period_s - series.interval_s:
        # There is not enough for two swings, so the parts that overlap stand for them.
        bins = max(FEWEST_INTERVALS, min(_MOST_BINS, series.count_since(start + period_s)))
        pairs = zip(series.resample(start, end - period_s, bins), series.resample(start + period_s, end, bins))
        rest = [mean + (later - earlier) / math.sqrt(2) for earlier, later in pairs]
    elif swings > _MOST_FOLDED_SWINGS:
        each = math.ceil(swings / _MOST_BINS)
        rest = series.resample(end - swings // each * each * period_s, end, swings // each)
    else:
        bins = min(_MOST_BINS, count) // swings
        rest = _without_pattern(series.resample(max(start, first), end, bins * swings), bins)
    noise = _error_of_noise(rest, count) if fmean(rest) > 0 else None
    return None if noise is None else noise + offset


def _without_pattern(values: list[float], period: int) -> list[float]:
    """Take the mean swing out of the values. It holds a part of their noise, which the rest is scaled up for."""
    pattern, swings = [fmean(values[phase::period]) for phase in range(period)], len(values) // period
    mean, scale = fmean(pattern), math.sqrt(swings / (swings - 1))
    return [mean + (value - pattern[index % period]) * scale for index, value in enumerate(values)]


class _NoiseModel(NamedTuple):
    """The variances that it gives to the cosine waves, as their reciprocals, and to the mean, on a common scale."""

    wave_weights: list[float]
    variance_of_the_mean: float
    prior: float


def _error_of_noise(values: list[float], intervals: int) -> float | None:
    """Return the error of the mean of equal parts of so many intervals, or None if they are mainly a slope."""
    mean, waves = fmean(values), min(len(values) - 1, _MOST_WAVES)
    shares = [value / mean - 1 for value in values]
    powers = [sum(map(operator.mul, wave, shares)) ** 2 for wave in _cosine_waves(len(values), waves)]
    if not any(powers):
        return 0.0
    if powers[0] > _SHARE_OF_A_SLOPE * sum(powers) and math.sqrt(2 * powers[0]) > _LEAST_SLOPE:
        return None
    models = _noise_models(waves, intervals)
    scales = [sum(map(operator.mul, model.wave_weights, powers)) / waves for model in models]
    best = min(scales)
    weights = [model.prior * (best / scale) ** (waves / 2) for model, scale in zip(models, scales)]
    variances = (scale * model.variance_of_the_mean for model, scale in zip(models, scales))
    return student_t(waves) * math.sqrt(sum(map(operator.mul, weights, variances)) / sum(weights))


@functools.cache
def _cosine_waves(count: int, waves: int) -> list[list[float]]:
    """For white noise, each gives a sum that varies as much as the mean does."""
    return [
        [math.sqrt(2) * math.cos(math.pi * wave * (index + 0.5) / count) / count for index in range(count)]
        for wave in range(1, waves + 1)
    ]


@functools.lru_cache(maxsize=128)
def _noise_models(waves: int, intervals: int) -> list[_NoiseModel]:
    models, memory = [_NoiseModel([1.0] * waves, 1.0, 1.0)], 2
    while memory <= 2 * max(_LIKELY_MEMORY, intervals):
        share, prior = memory / intervals, min(1.0, math.sqrt(_LIKELY_MEMORY / memory)) / len(_STRENGTHS)
        for strength in _STRENGTHS:
            drift = 2 * memory * strength
            spectrum = [1 + drift / (1 + (math.pi * wave * share) ** 2) for wave in range(1, waves + 1)]
            # With the same geometric mean in each model, their likelihoods differ only by how well they fit.
            scale = math.exp(fmean(map(math.log, spectrum)))
            of_the_mean = 1 + drift * (1 - share * (1 - math.exp(-1 / share)))
            models.append(_NoiseModel([scale / one for one in spectrum], of_the_mean / scale, prior))
        memory *= 2
    return models


def student_t(degrees: int) -> float:
    """Return the 97.5th percentile of Student's t, by a series that is within 1% from 2 degrees of freedom on."""
    return 12.71 if degrees == 1 else 1.96 + 2.372 / degrees + 2.823 / degrees**2 + 3.6 / degrees**3


class StepSeries:
    """The IOPS of one step `by_job`, where the total is under None. The only job of a step has no name either."""

    def __init__(self, jobs: Mapping[Any, Labels]) -> None:
        self.by_job: dict[str | None, Series] = {name: Series() for name in (None, *jobs)}
        self._jobs, self._written_bytes = dict(jobs), 0.0

    def add(self, interval: Interval) -> None:
        """Take in an interval. An imported one may lack a figure or a job."""
        self._written_bytes += (interval.figures.get("write_bytes_per_s") or 0.0) * interval.duration_s
        jobs = ((name, job.figures) for name, job in (interval.jobs or {}).items())
        for name, figures in [(None, interval.figures), *jobs]:
            if (iops := figures.get("iops")) is not None:
                self.by_job[name].add(iops, interval.duration_s)

    def estimate(self, job: str | None, earlier: Swings | None) -> MeanEstimate:
        """Estimate the error of a job or of the total, on a drive that has shown the `earlier` swings."""
        series, total = self.by_job[job], self.by_job[None]
        if not series.count or not total.count:
            return MeanEstimate(None)
        rates = total.mean(0, total.seconds), self._written_bytes / total.seconds
        expected = ExpectedSwings.for_load(earlier, self._jobs.values(), *rates)
        found = estimate_mean(series, expected)
        if found.error is None or (expected and expected.error):
            return found
        jobs = [self._jobs[job]] if job else list(self._jobs.values())
        return found._replace(error=min(found.error, _error_at_an_even_rate(series, jobs)))

    def blame_on_writes(self, swings: Swings | None) -> Swings | None:
        """Return the swings of the total as later steps must expect them, if they may come from the drive's writes."""
        return blame_on_writes(swings, self._jobs.values(), self.by_job[None].total, self._written_bytes)


def blame_on_writes(swings: Swings | None, jobs: Collection[Labels], ios: float, written_bytes: float) -> Swings | None:
    """Add to the swings of a load the data that each took. Return None if it wrote nothing, or paused by itself."""
    if not (swings and written_bytes) or any(job.has_pauses for job in jobs):
        return None
    rewritten_by_an_io = written_bytes / ios * least_unit_wear(jobs)
    return replace(swings, rewritten_bytes=rewritten_by_an_io * swings.mean * swings.period_s)


def _error_at_an_even_rate(series: Series, jobs: list[Labels]) -> float:
    """Return how far jobs are from the even rate that they keep, or infinity if they keep none.

    Their intervals differ by a whole I/O for each thread, which would pass for noise.
    """
    offered, iops = offered_together(jobs), series.mean(0, series.seconds)
    if not offered or any(job.is_poisson for job in jobs) or iops < offered * KEPT_RATE:
        return math.inf
    return (abs(iops - offered) + sum(job.threads for job in jobs) / series.seconds) / iops


def least_phase_s(stop_rule: StopRule) -> float:
    """Return the time before which a phase cannot end, whatever its values."""
    return max(stop_rule.after_s, stop_rule.precision.least_s / (1 - ADAPTING_SHARE) if stop_rule.precision else 0)


class PrecisionWatch:
    """Say when to look at a growing series, and whether its mean is precise then. `estimate` is the latest."""

    def __init__(self, precision: Precision) -> None:
        self.estimate = MeanEstimate(None)
        self._precision = precision
        self._next_look_s = precision.least_s

    def is_due(self, series: Series, start: float = 0.0) -> bool:
        return bool(series.count) and series.seconds - start + series.interval_s / 2 >= self._next_look_s

    def take(self, estimate: MeanEstimate, seconds: float) -> bool:
        """Take in the estimate of a mean over so many seconds, and tell whether that is precise, over whole swings."""
        self.estimate = estimate
        later_s = seconds * (_GROWTH_BETWEEN_LOOKS - 1)
        self._next_look_s = seconds + min(later_s, self.estimate.swing_left_s or later_s)
        return self.estimate.meets(self._precision)
