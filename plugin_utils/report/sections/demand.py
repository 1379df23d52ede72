"""SNIA's composite block size and demand intensity tests."""

from __future__ import annotations

from collections.abc import Callable

from ....module_utils.schema import display
from ...analysis import words
from ...tables.columns import Row
from ...tables.metrics import BANDWIDTH, IOPS, MAXIMUM, MEAN, P99, P99999
from .. import charts
from ..charts import Axis, Chart, Curve
from ..series import Series
from . import histograms, steady
from .group import Block, Group, figures

Figure = Callable[[Row], float | None]

_OUTSTANDING = Axis("Outstanding I/Os (threads x depth)", "log")


def section(group: Group) -> list[Block]:
    drawn = []
    for member in group.members:
        drawn += [
            _by_threads(group, member, "Demand variation", (_OUTSTANDING, words.outstanding), (Axis("IOPS"), IOPS.of)),
            _by_threads(
                group,
                member,
                "Demand intensity",
                (Axis("IOPS"), IOPS.of),
                (Axis("Average latency (ms)", "log"), MEAN.of),
            ),
            _by_threads(
                group, member, "CPU used by fio", (_OUTSTANDING, words.outstanding), (Axis("% of one core"), _cpu)
            ),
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


def _cpu(row: Row) -> float | None:
    return each * int(str(row["threads"])) if isinstance(each := row["cpu_pct"], float) else None


def _by_threads(group: Group, member: Series, what: str, x: tuple[Axis, Figure], y: tuple[Axis, Figure]) -> list[Chart]:
    lines: dict[int, list[Row]] = {}
    for row in sorted(group.averages(member, phase="measure"), key=words.outstanding):
        lines.setdefault(int(str(row["threads"])), []).append(row)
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
