"""SNIA's IOPS, throughput and latency tests."""

from __future__ import annotations

from ...analysis import trust, words
from ...analysis.results import Table
from ...tables.metrics import BANDWIDTH, IOPS, MAXIMUM, MEAN, P99, P9999, P99999, Metric
from ...tables.result import Result
from .. import charts
from ..charts import Axis, Chart, Curve
from ..series import Series
from . import histograms, steady
from .group import Block, Group, figures

_AVERAGED = (
    "Figures are averages over the measurement window, and maxima its highest. A mix is reads/writes in percent."
)
_SIZES = Axis("Block size", "names")
_MIXES = Axis("Reads/writes (%)", "names")


def iops(group: Group) -> list[Block]:
    drawn = []
    for member in group.members:
        drawn.append(_by_mix(group, member, IOPS, "log"))
        drawn.append(
            charts.heat_map(
                group.title("IOPS by size and mix", member.name), _SIZES, _MIXES, IOPS.unit, _mixes(group, member, IOPS)
            )
        )
    tables = (_grid(group, member, IOPS) for member in group.members)
    return [
        f"Random I/O. {_AVERAGED}",
        figures(*_overlaid(group, IOPS)),
        *tables,
        figures(*drawn),
        *steady.blocks(group),
    ]


def throughput(group: Group) -> list[Block]:
    reads = [
        Curve(member.label, member.look, [(row.round or 0, row.figure(BANDWIDTH)) for row in rows])
        for member in group.members
        if (rows := [one for one in group.points(member, "measure") if one.load.only_reads])
    ]
    return [
        f"{group.description()} Figures are averages over the measurement window.",
        group.results_table("Results", (BANDWIDTH, IOPS, MEAN, MAXIMUM)),
        figures(
            group.compared(BANDWIDTH, Axis("Direction", "names"), words.direction, "measurement window"),
            charts.lines(
                group.title("Read throughput by round", "convergence"), Axis("Round", "whole"), Axis("MB/s"), reads
            ),
        ),
        *steady.blocks(group),
    ]


def latency(group: Group) -> list[Block]:
    return [
        f"Random I/O. {_AVERAGED}",
        group.results_table("Results", (MEAN, P99, P9999, P99999, MAXIMUM, IOPS)),
        figures(*_overlaid(group, MEAN)),
        figures(
            *(_by_mix(group, member, metric, "linear") for member in group.members for metric in (MEAN, MAXIMUM)),
            histograms.chart(group, "histogram", "4 KiB writes"),
        ),
        *steady.blocks(group),
    ]


def _grid(group: Group, member: Series, metric: Metric) -> Table:
    cells: dict[str, dict[str, str]] = {}
    for row in group.results.averages[member.test.id]:
        text = words.number(row.figure(metric)) if row.is_ok else row.status
        if row.is_ok and row.note:
            text = f"* {text}"
        cells.setdefault(words.block(row), {})[words.mix(row)] = text
    mixes = tuple(dict.fromkeys(mix for line in cells.values() for mix in line))
    rows: list[tuple[object, ...]] = [(size, *(line.get(mix, "") for mix in mixes)) for size, line in cells.items()]
    tags = trust.marks(member.test, group.averages(member))
    return Table(("Block size", *mixes), rows, mixes, f"{metric.unit}: {member.name}", tags)


def _overlaid(group: Group, metric: Metric) -> list[list[Chart]]:
    """Return the charts that compare the devices, since each grid shows only one."""
    if len(group.members) == 1:
        return []
    return [
        group.compared(metric, _MIXES, words.mix, "4 KiB by reads/writes", _is_of_small_blocks),
        group.compared(metric, _SIZES, words.block, "writes by size", _is_of_writes),
    ]


def _is_of_small_blocks(result: Result) -> bool:
    return result.phase == "measure" and result.load.block_size == 4096


def _is_of_writes(result: Result) -> bool:
    return result.phase == "measure" and result.load.read_pct == 0


def _mixes(group: Group, member: Series, metric: Metric) -> list[Curve]:
    lines: dict[str, list[Result]] = {}
    for row in sorted(group.averages(member, phase="measure"), key=lambda row: row.load.block_size or 0):
        lines.setdefault(words.mix(row), []).append(row)
    return [
        Curve(mix, level, [(words.block(row), row.figure(metric)) for row in rows], words.notes(rows), is_level=True)
        for level, (mix, rows) in enumerate(lines.items())
    ]


def _by_mix(group: Group, member: Series, metric: Metric, scale: str) -> list[Chart]:
    curves = _mixes(group, member, metric)
    return charts.lines(group.title(f"{metric.title} by mix", member.name), _SIZES, Axis(metric.unit, scale), curves)
