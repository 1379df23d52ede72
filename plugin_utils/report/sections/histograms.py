"""Latency histograms."""

from __future__ import annotations

from ...analysis import words
from .. import charts
from ..charts import Axis, Chart, Curve
from .group import Group


def chart(group: Group, phase: str, what: str) -> list[Chart]:
    curves = []
    for member in group.members:
        rows = [row for row in group.results.histograms[member.test.id] if row["phase"] == phase]
        counts = {float(str(row["latency_us"])) / 1000: int(str(row["ios"])) for row in rows}
        if total := sum(counts.values()):
            points: list[charts.Point] = [(latency, 100 * count / total) for latency, count in counts.items()]
            curves.append(Curve(f"{member.label}, {words.depth(rows[0])}", member.look, points))
    title = group.title(
        "Latency histogram", what, [row for member in group.members for row in group.points(member, phase=phase)]
    )
    return charts.lines(title, Axis("Latency (ms)", "log"), Axis("% of I/Os", "log"), curves, markers=False)
