"""StorageReview's methods: figures over the preconditioning time, and over threads and depths."""

from __future__ import annotations

from ...analysis import words
from ...tables.metrics import BANDWIDTH, DEVIATION, IOPS, MAXIMUM, MEAN, P99, Metric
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
    rows = {words.load(row): row for member in group.members for row in group.averages(member)}.values()
    shares = {row["read_pct"]: words.direction(row) for row in rows}
    if len(rows) == len(shares):
        return group.compared(metric, _LOADS, words.load, "measured steps")
    details = {share: f"measured {word or 'step'}s" for share, word in shares.items()}
    drawn = (group.compared(metric, _LOADS, words.depth, detail, read_pct=share) for share, detail in details.items())
    return [chart for some in drawn for chart in some]
