"""Shared storage: the total of local generators against that of clients, and each generator's part in it."""

from __future__ import annotations

from ...analysis import summary, words
from ...analysis.results import Table
from ...tables.metrics import DEVIATION, IOPS, MAXIMUM, MEAN
from ...tables.result import Result
from .group import Block, Group, figures
from .sweeps import over_loads

_SPREAD = "Starts within (ms)"


def section(group: Group) -> list[Block]:
    fixed = group.intervals("fixed")
    metrics = (IOPS, MEAN, MAXIMUM, DEVIATION)
    return [
        f"{group.description()} Threads and depths are those of all generators together, and so are the figures. "
        "Percentiles come from the generators' merged histograms.",
        figures(
            *(group.over_time(metric, fixed, "fixed load") + over_loads(group, metric) for metric in metrics),
            group.over_capacities(fixed, "fixed load"),
        ),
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
