"""The speed of the fill, which shows a drive's SLC cache."""

from __future__ import annotations

import statistics
from typing import NamedTuple

import polars as pl

from ...analysis import trust, words
from ...analysis.results import Table
from ...results.metrics import BANDWIDTH
from ..charts import Axis
from .group import Block, Charts, Group

_SMOOTHED = 5
_DROP = 0.7
_FIGURES = ("Written before the drop (GB)", "Before (MB/s)", "After (MB/s)", "Whole fill (MB/s)")


class Drop(NamedTuple):
    """The bytes written before a fill slowed down, and its bytes a second before, after and as a whole."""

    size: float
    before: float
    after: float
    whole: float


def first_drop(rates: list[float], seconds: list[float]) -> Drop | None:
    """Find the first interval from which the speed stays under 70% of that at the start."""
    sizes = [rate * length for rate, length in zip(rates, seconds, strict=True)]
    limit = _DROP * statistics.median(rates[:_SMOOTHED])
    for at in range(1, len(rates) - _SMOOTHED + 1):
        if rates[at] < limit and statistics.median(rates[at : at + _SMOOTHED]) < limit:
            after = sum(sizes[at:]) / sum(seconds[at:])
            if after < limit:
                return Drop(sum(sizes[:at]), sum(sizes[:at]) / sum(seconds[:at]), after, sum(sizes) / sum(seconds))
    return None


def section(group: Group) -> list[Block]:
    written = (pl.col("bytes_per_s") * pl.col("duration_s")).cum_sum() / 1e9
    fills = [
        (member, frame.drop_nulls("bytes_per_s").with_columns(x=written))
        for member, frame in group.intervals("fill", whole=True)
        if frame["bytes_per_s"].count() >= 2 * _SMOOTHED
    ]
    rows: list[tuple[object, ...]] = [
        (
            member.name,
            words.number(drop.size / 1e9),
            *(words.number(rate / 1e6) for rate in drop[1:]),
            trust.marks(member.test, []),
        )
        for member, frame in fills
        if (drop := first_drop(frame["bytes_per_s"].to_list(), frame["duration_s"].to_list()))
    ]
    blocks: list[Block] = [
        Charts(group.over_x(BANDWIDTH, fills, Axis("Written (GB)"), "the fill", "data written"), "The fill")
    ]
    if rows:
        caption = "The first drop in the fill's speed: the end of an SLC cache, unless the drive throttled"
        blocks.append(Table(("Series", *_FIGURES, "Warnings"), rows, _FIGURES, caption))
    return blocks
