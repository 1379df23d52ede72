"""The page of `ssdlab compare`."""

from __future__ import annotations

from ..analysis import samples, trust, words
from ..analysis.comparison import Comparison
from ..analysis.samples import METRICS, Sample
from ..runs import cautions
from . import charts, page
from .charts import Axis, Chart, Curve, Theme, Title
from .contents import Contents, Section
from .sections.group import Block, Charts

_MOST_CHARTED_PAIRS = 12


def render(comparison: Comparison, names: tuple[str, str]) -> str:
    """`names` are those of the two runs."""
    by_drive: dict[str, list[tuple[Sample, Sample]]] = {}
    for before, now in comparison.pairs:
        if now.is_main:
            by_drive.setdefault(now.who if now.who == before.who else f"{now.who} against {before.who}", []).append(
                (before, now)
            )
    sections = [Section("Changes", "changes", [comparison.changes, comparison.fleets])]
    blocks: list[Block] = [
        Charts(_charts(who, own, names)) for who, own in list(by_drive.items())[:_MOST_CHARTED_PAIRS]
    ]
    if blocks:
        sections.insert(0, Section("Main results", "results", blocks))
    tests = {id(one.test): one.test for pair in comparison.pairs for one in pair}
    doubts = trust.entries(
        [
            (test, [row for pair in comparison.pairs for one in pair if one.test is test for row in one.rows])
            for test in tests.values()
        ]
    )
    contents = Contents(Theme(), dict(enumerate(names)), sections=sections)
    return page.render(
        "plain.html.j2",
        f"{names[1]} against {names[0]}",
        contents,
        doubts,
        lead=f"{comparison.heading}. {comparison.conclusion}",
        remarks=comparison.remarks,
    )


def _charts(who: str, pairs: list[tuple[Sample, Sample]], names: tuple[str, str]) -> list[Chart]:
    codes = trust.Marks.joined(trust.marks(one.test, one.rows) for pair in pairs for one in pair).codes
    drawn = []
    for metric in ("iops", "bandwidth", "p99"):
        figure = METRICS[metric]
        curves = [
            Curve(f"{one.drive.name}, run {names[look]}", look, [(one.what, figure.of(row))], words.notes([row]))
            for pair in pairs
            if metric in ("p99", samples.speed_of(pair[1].first))
            for look, one in enumerate(pair)
            for row in one.rows
        ]
        title = Title(f"{who}: {figure.title.lower()}", "", (), tuple(map(cautions.explained, codes)))
        drawn += charts.bars(title, Axis("Result", "names"), Axis(figure.unit), curves)
    return drawn
