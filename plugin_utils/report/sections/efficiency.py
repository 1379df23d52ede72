"""Speed for each watt, where the drives measure their power."""

from __future__ import annotations

from ...analysis import trust, words
from ...analysis.results import Table
from ...tables.metrics import BANDWIDTH, IOPS
from .. import charts
from ..charts import Axis, Curve
from . import readings
from .group import Block, Charts, Group

_FIGURES = ("Power (W)", "IOPS for each watt", "MB/s for each watt")


def section(group: Group) -> list[Block]:
    powered = [
        (member, [(row, watts) for row in group.averages(member) if (watts := readings.watts(group, member, row))])
        for member in group.members
        if member.test.id in group.results.telemetry and group.results.telemetry[member.test.id]["power_w"].count()
    ]
    rows: list[tuple[object, ...]] = [
        (
            member.name,
            words.name(row),
            words.number(watts),
            *(words.number((row.figure(metric) or 0) / watts) for metric in (IOPS, BANDWIDTH)),
            trust.marks_on(row),
        )
        for member, results in powered
        for row, watts in results
    ]
    if not rows:
        return []
    drawn = []
    for metric in (IOPS, BANDWIDTH):
        curves = []
        for member, results in powered:
            if own := [(row, watts) for row, watts in results if row.load.speed is metric]:
                points: list[charts.Point] = [
                    (words.name(row), (row.figure(metric) or 0) / watts) for row, watts in own
                ]
                curves.append(Curve(member.label, member.look, points, words.notes([row for row, _ in own])))
        title = group.title(f"{metric.title} for each watt")
        drawn += charts.bars(title, Axis("", "names"), Axis(f"{metric.unit} for each watt"), curves)
    return [Charts(drawn, "Efficiency"), Table(("Series", "Load", *_FIGURES, "Warnings"), rows, _FIGURES, "Efficiency")]
