"""Latency histograms."""

from __future__ import annotations

from ...analysis import words
from .. import charts
from ..charts import Axis, Chart, Curve
from .group import Group


def chart(group: Group, phase: str, what: str) -> list[Chart]:
    curves = []
    for member in group.members:
        bins = group.results.histograms.get(member.test.id)
        if bins is None or not (total := (bins := bins.filter(phase=phase))["ios"].sum()):
            continue
        points: list[charts.Point] = [
            (latency_us / 1000, 100 * count / total) for latency_us, count in bins.select("latency_us", "ios").rows()
        ]
        depth = words.threads_and_depth(bins["threads"][0], bins["queue_depth"][0])
        curves.append(Curve(f"{member.label}, {depth}", member.look, points))
    title = group.title(
        "Latency histogram", what, [row for member in group.members for row in group.points(member, phase=phase)]
    )
    return charts.lines(title, Axis("Latency (ms)", "log"), Axis("% of I/Os", "log"), curves, markers=False)
