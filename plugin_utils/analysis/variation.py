"""How much a result varies when nothing is changed, and whether two results differ by more than that."""

from __future__ import annotations

import math
import statistics
from dataclasses import dataclass

import polars as pl

from ..runs.test_record import TestRecord
from ..tables.columns import Row
from ..tables.metrics import IOPS, speed
from .results import Results

_FEWEST_VALUES = 3
_DEVIATIONS = 2
_LEAST_DIFFERENCE = 0.03

Evidence = list[tuple[TestRecord, Row]]


@dataclass(frozen=True)
class Level:
    """The mean speed of a result's repeats. `variation` is a standard deviation as a share of it, if measured."""

    mean: float
    variation: float | None

    def differs_from(self, other: Level) -> bool:
        if self.variation is None or other.variation is None or not self.mean or not other.mean:
            return False
        margin = _DEVIATIONS * math.hypot(self.variation * self.mean, other.variation * other.mean)
        return abs(self.mean - other.mean) > max(margin, _LEAST_DIFFERENCE * min(self.mean, other.mean))


def level(results: Results, repeats: Evidence) -> Level:
    """Return the level of a result, with the larger of its variations between repeats and within them."""
    values = [speed(row).of(row) or 0 for _, row in repeats]
    known = [_share(values, fewest=2), *(_within(results, test, row) for test, row in repeats)]
    return Level(statistics.fmean(values), max((one for one in known if one is not None), default=None))


def _within(results: Results, test: TestRecord, row: Row) -> float | None:
    """Return the variation of a result's rounds, or else of its intervals, or else of the end of its preconditioning.

    It is the deviation of single values and not of their mean, since neighbours in time are far from independent.
    """
    if row["window_start"] != row["window_end"]:
        keys = ("phase", "threads", "queue_depth", "block_size", "read_pct")
        rounds = (
            one for one in results.points[test.id] if one["in_result"] and all(one[key] == row[key] for key in keys)
        )
        if (found := _share([IOPS.of(one) or 0 for one in rounds])) is not None:
            return found
    if (intervals := results.intervals.get(test.id)) is None:
        return None
    own = _whole(intervals.filter(step=row["step"]))
    if row["window_start"] == row["window_end"] and (found := _share(own)) is not None:
        return found
    before = own if row["window_start"] != row["window_end"] else _whole(intervals.filter(phase="precondition"))
    return _share(before[-max(_FEWEST_VALUES, len(before) // 5) :])


def _whole(intervals: pl.DataFrame) -> list[float]:
    """Return the IOPS of the intervals, without the sliver that can end a step."""
    return intervals.filter(pl.col("duration_s") >= pl.col("duration_s").median() / 2)["iops"].drop_nulls().to_list()


def _share(values: list[float], fewest: int = _FEWEST_VALUES) -> float | None:
    if len(values) < fewest or not (mean := statistics.fmean(values)):
        return None
    return math.sqrt(sum((value - mean) ** 2 for value in values) / (len(values) - 1)) / mean
