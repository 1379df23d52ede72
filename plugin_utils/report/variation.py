"""How much a result varies when nothing is changed, and whether two results differ by more than that."""

from __future__ import annotations

import polars as pl

from ..analysis import noise
from ..analysis.noise import Level
from ..analysis.results import Results
from ..results.metrics import IOPS
from ..results.result import Result

LEAST_DIFFERENCE = 0.03
_FEWEST_VALUES = 3


def are_apart(one: Level, other: Level) -> bool:
    """Tell whether two levels are more than 3% and more than their noise apart."""
    lower, higher = sorted((one, other), key=lambda level: level.mean)
    return noise.is_beyond_noise(lower, higher, LEAST_DIFFERENCE)


def are_shown_to_differ(one: Level, other: Level) -> bool:
    """Nothing shows that where a variation could not be measured."""
    return all(level.mean and level.variation is not None for level in (one, other)) and are_apart(one, other)


def measure_level(results: Results, repeats: list[Result]) -> Level:
    """Return the speed of a result, with the larger of its variations between repeats and within them.

    Without repeats, its error stands for both, if that is known.
    """
    if len(repeats) == 1 and (error := repeats[0].error(repeats[0].load.speed)) is not None:
        return Level.from_error(repeats[0].speed or 0, error)
    between = Level.from_values([one.speed or 0 for one in repeats])
    known = [between.variation, *(_within(results, one) for one in repeats)]
    return Level(between.mean, max((one for one in known if one is not None), default=None))


def _within(results: Results, result: Result) -> float | None:
    """Return the variation of a result's rounds, or else of its intervals, or else of the end of its preconditioning.

    It is the deviation of single values and not of their mean, since neighbours in time are far from independent.
    """
    has_rounds = result.window[0] != result.window[1]
    if has_rounds:
        rounds = (one for one in results.points[result.test.id] if one.in_result and one.key == result.key)
        if (found := _variation([one.figure(IOPS) or 0 for one in rounds])) is not None:
            return found
    if (intervals := results.intervals.get(result.test.id)) is None:
        return None
    own = _whole(intervals, intervals["step"] == result.step)
    if not has_rounds and (found := _variation(own)) is not None:
        return found
    before = own if has_rounds else _whole(intervals, intervals["phase"] == "precondition")
    return _variation(before[-max(_FEWEST_VALUES, len(before) // 5) :])


def _whole(intervals: pl.DataFrame, chosen: pl.Series) -> list[float]:
    """Return the IOPS of the chosen intervals, without the sliver that can end a step."""
    durations, rates = (intervals[name].filter(chosen) for name in ("duration_s", "iops"))
    if not isinstance(usual := durations.median(), float):
        return []
    return [rate for rate in rates.filter(durations >= usual / 2).to_list() if rate is not None]


def _variation(values: list[float]) -> float | None:
    return Level.from_values(values, _FEWEST_VALUES).variation if values else None
