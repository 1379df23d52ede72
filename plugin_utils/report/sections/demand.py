"""SNIA's composite block size and demand intensity tests."""

from __future__ import annotations

from collections.abc import Callable

from ....module_utils.schema import display
from ...analysis import summary, words
from ...tables.metrics import BANDWIDTH, IOPS, MAXIMUM, MEAN, P99, P99999
from ...tables.result import Result
from .. import charts
from ..charts import Axis, Chart, Curve
from ..series import Series
from . import histograms, steady
from .group import Block, Group, figures

Figure = Callable[[Result], float | None]

_OUTSTANDING = Axis("Outstanding I/Os (threads x depth)", "log")


def section(group: Group) -> list[Block]:
    drawn = []
    for member in group.members:
        drawn += [
            _by_threads(group, member, "Demand variation", (_OUTSTANDING, _outstanding), (Axis("IOPS"), _iops)),
            _by_threads(
                group,
                member,
                "Demand intensity",
                (Axis("IOPS"), _iops),
                (Axis("Average latency (ms)", "log"), lambda one: one.figure(MEAN)),
            ),
            _by_threads(group, member, "CPU used by fio", (_OUTSTANDING, _outstanding), (Axis("% of one core"), _cpu)),
        ]
    drawn += [
        histograms.chart(group, f"histogram-{point}", f"{point.title()} point") for point in ("min", "mid", "max")
    ]
    return [
        f"{group.description()} Max is the load with the most IOPS under the latency limit, Min the lightest, and Mid "
        "the one nearest halfway between their IOPS.",
        group.results_table("The three points", (IOPS, BANDWIDTH, MEAN, P99, P99999, MAXIMUM), "histogram"),
        figures(*drawn),
        *steady.blocks(group),
    ]


def _outstanding(result: Result) -> int:
    return result.load.outstanding


def _iops(result: Result) -> float | None:
    return result.figure(IOPS)


def _cpu(result: Result) -> float | None:
    each = result.figures.get("cpu_pct")
    return None if each is None else each * (result.load.threads or 0)


def _by_threads(group: Group, member: Series, what: str, x: tuple[Axis, Figure], y: tuple[Axis, Figure]) -> list[Chart]:
    lines: dict[int, list[Result]] = {}
    for row in summary.by_outstanding(group.averages(member, "measure")):
        lines.setdefault(row.load.threads or 0, []).append(row)
    curves = [
        Curve(
            display.count(count, "thread"),
            look,
            [(x[1](row) or 0, y[1](row)) for row in rows],
            words.notes(rows),
            is_level=True,
        )
        for look, (count, rows) in enumerate(sorted(lines.items()))
    ]
    return charts.lines(group.title(what, member.name), x[0], y[0], curves)
