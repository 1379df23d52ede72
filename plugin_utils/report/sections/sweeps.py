"""StorageReview's methods: figures over the preconditioning time, and over threads and depths."""

from __future__ import annotations

from functools import partial

from ...analysis import words
from ...tables.metrics import BANDWIDTH, DEVIATION, IOPS, MAXIMUM, MEAN, P99, Metric
from ...tables.result import Result
from ..charts import Axis, Chart
from .group import Block, Group, figures

_LOADS = Axis("Threads / queue depth", "names")


def enterprise(group: Group) -> list[Block]:
    before = group.intervals("precondition")
    pairs = (
        group.over_time(metric, before, "preconditioning") + over_loads(group, metric)
        for metric in (IOPS, MEAN, MAXIMUM, DEVIATION)
    )
    return [group.description(), figures(*pairs, group.over_capacities(before, "preconditioning"))]


def burst(group: Group) -> list[Block]:
    metrics = (IOPS, BANDWIDTH, MEAN, MAXIMUM)
    return [
        f"{group.description()} The drive was not preconditioned, so writes can be far faster than they would stay.",
        figures(*(over_loads(group, metric) for metric in metrics)),
        group.results_table("Results", metrics),
    ]


def imported(group: Group) -> list[Block]:
    metrics = (IOPS, BANDWIDTH, MEAN, MAXIMUM)
    return [
        figures(*(over_loads(group, metric) for metric in metrics)),
        figures(*(group.over_time(metric, group.intervals("measure"), "from the logs") for metric in metrics)),
        group.results_table("Results", (*metrics, P99)),
    ]


def over_loads(group: Group, metric: Metric) -> list[Chart]:
    """Return one chart, or one for each read share where each has a sweep."""
    loads = {one.key_in_test: one for one in group.measured}.values()
    shares = {one.load.read_pct: words.direction(one) for one in loads}
    if len(loads) == len(shares):
        return group.compared(metric, _LOADS, words.step, "measured steps")
    drawn = (
        group.compared(metric, _LOADS, words.depth, f"measured {word or 'step'}s", partial(_has_read_share, share))
        for share, word in shares.items()
    )
    return [chart for some in drawn for chart in some]


def _has_read_share(read_pct: int | None, result: Result) -> bool:
    return result.load.read_pct == read_pct
