"""StorageReview's methods: figures over the preconditioning time, over threads and depths, and of shared storage."""

from __future__ import annotations

from functools import partial

from ...analysis import summary, words
from ...analysis.results import Table
from ...results.metrics import BANDWIDTH, DEVIATION, IOPS, MAXIMUM, MEAN, P99, Metric
from ...results.result import Result
from ..charts import Axis, Chart
from . import readers
from .group import Block, Charts, Group, figures

_LOADS = Axis("Threads / queue depth", "names")

_PUBLISHED = (IOPS, MEAN, MAXIMUM, DEVIATION)
_SPREAD = "Starts within (ms)"


def enterprise(group: Group) -> list[Block]:
    before = (group.over_time(metric, *group.settling()) for metric in _PUBLISHED)
    return [
        group.description(),
        figures("Preconditioning", *before, group.over_capacities(group.intervals("precondition"), "preconditioning")),
        *_measured_steps(group),
    ]


def _measured_steps(group: Group) -> list[Block]:
    """A single result has a table in the place of its charts."""
    if len(group.measured) == 1:
        return [group.results_table("Measured steps", _PUBLISHED)]
    return [figures("Measured steps", *(over_loads(group, metric) for metric in _PUBLISHED))]


def burst(group: Group) -> list[Block]:
    metrics = (IOPS, BANDWIDTH, MEAN, MAXIMUM)
    return [
        f"{group.description()} The drive was not preconditioned, so writes can be far faster than they would stay.",
        figures("Measured steps", *(over_loads(group, metric) for metric in metrics)),
        group.results_table("Results", metrics),
    ]


def imported(group: Group) -> list[Block]:
    metrics = (IOPS, BANDWIDTH, MEAN, MAXIMUM)
    return [
        Charts(readers.chart_tails(group), readers.CAPTION),
        figures("Measured steps", *(over_loads(group, metric) for metric in metrics)),
        figures(
            "From the logs",
            *(group.over_time(metric, group.intervals("measure"), "from the logs") for metric in metrics),
        ),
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


def shared(group: Group) -> list[Block]:
    fixed = group.intervals("fixed")
    return [
        f"{group.description()} Threads and depths are those of all generators together, and so are the figures. "
        "Percentiles come from the generators' merged histograms.",
        figures(
            "Fixed load",
            *(group.over_time(metric, fixed, "fixed load") for metric in _PUBLISHED),
            group.over_capacities(fixed, "fixed load"),
        ),
        *_measured_steps(group),
        _parts(group),
    ]


def _parts(group: Group) -> Table:
    rows: list[tuple[object, ...]] = []
    for member in group.members:
        spreads = [row.figures.get("start_spread_ms") for row in group.results.points[member.test.id]]
        widest = max((spread for spread in spreads if spread is not None), default=None)
        for total in summary.headlines(group.results, member.test):
            own = (row for row in group.results.generators[member.test.id] if row.step == total.step)
            rows += [(member.name, *_cells(row), "") for row in own]
            rows.append((member.name, *_cells(total), words.number(widest)))
    headings = ("Series", "Generator", "Transport", "Load", *words.NUMERIC, _SPREAD)
    return Table(headings, rows, (*words.NUMERIC, _SPREAD), "Each generator at the heaviest load")


def _cells(row: Result) -> tuple[object, ...]:
    return (row.generator, row.transport, words.step(row), *words.figures(row))
