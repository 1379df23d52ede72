"""The page of `ssdlab compare`."""

from __future__ import annotations

from collections import Counter
from typing import get_args

from .. import cautions
from ..analysis import repeats, trust, words
from ..analysis.comparison import ComparedDrive, Comparison, DriveWord
from ..analysis.repeats import METRICS, Repeats
from ..results.result import Result
from . import charts, decision, page
from .charts import Axis, Chart, Curve, Theme, Title
from .contents import Contents, Section
from .decision import Card, Decision, Line
from .sections.group import Block, Charts

_MOST_CHARTED_PAIRS = 12


def render(comparison: Comparison) -> str:
    names = comparison.sides
    by_drive: dict[str, list[tuple[Repeats, Repeats]]] = {}
    for before, now in comparison.pairs:
        if now.is_main:
            by_drive.setdefault(now.who if now.who == before.who else f"{now.who} against {before.who}", []).append(
                (before, now)
            )
    sections = [Section("Changes", "changes", [comparison.changes, comparison.fleets])]
    blocks: list[Block] = [
        Charts(_charts(who, own, None if comparison.is_one_run else names))
        for who, own in list(by_drive.items())[:_MOST_CHARTED_PAIRS]
    ]
    if blocks:
        sections.insert(0, Section("Main results", "results", blocks))
    by_test: dict[int, list[Result]] = {}
    for one in (one for pair in comparison.pairs for one in pair):
        by_test.setdefault(id(one.first.test), []).extend(one.measured)
    marked = trust.marks_on(*(one for results in by_test.values() for one in results)).codes
    doubts = trust.explain([(results[0].test, results) for results in by_test.values()])
    doubts = [one for one in doubts if one.code in marked]
    contents = Contents(Theme(), dict(enumerate(names)), sections=sections)
    return page.render(
        "plain.html.j2",
        f"{names[1]} against {names[0]}",
        contents,
        doubts,
        lead=f"{comparison.heading}. {_describe_times(comparison)}",
        decision=_decide(comparison),
        remarks=comparison.remarks,
    )


def _describe_times(comparison: Comparison) -> str:
    before, now = (f"{time:%Y-%m-%d at %H:%M UTC}" for time in comparison.times)
    return (
        f"The run began on {now}." if comparison.is_one_run else f"The run began on {now}, and the other on {before}."
    )


def _decide(comparison: Comparison) -> Decision:
    order = get_args(DriveWord)
    drives = sorted(comparison.drives, key=lambda one: order.index(one.verdict))
    if not comparison.pairs:
        return Decision.fitting("inconclusive", "Nothing could be compared", [], [comparison.conclusion], "changes")
    counts = ", ".join(f"{count:,} {word}" for word, count in Counter(one.verdict for one in drives).items())
    headline = f"Of {len(drives):,} drives, {counts}" if drives[1:] else f"{drives[0].drive.title} is {drives[0].words}"
    return Decision.fitting(
        drives[0].verdict, headline, list(map(_make_card, drives)), [comparison.conclusion], "changes"
    )


def _make_card(compared: ComparedDrive) -> Card:
    rivals = " and ".join(one.title for one in compared.rivals)
    reference = rivals or "the earlier run"
    lines = [Line(one.now.what, f"{one.change.words}: {one.describe(reference)}") for one in compared.deciding]
    return Card(
        verdict=compared.verdict,
        title=compared.drive.title,
        details=list(filter(None, [decision.describe_drive(compared.drive), rivals and f"Against {rivals}"])),
        lines=lines or [Line("Not compared", "Some results were not measured, or not alike on both sides.")],
        notes_title="What else differs" if rivals else "What else changed",
        notes=decision.as_notes(compared.also_changed),
    )


def _charts(who: str, pairs: list[tuple[Repeats, Repeats]], runs: tuple[str, str] | None) -> list[Chart]:
    """`runs` names the two sides, unless they are of one run."""
    codes = trust.Marks.joined(trust.marks(one.first.test, one.measured) for pair in pairs for one in pair).codes
    drawn = []
    for metric in ("iops", "bandwidth", "p99"):
        figure = METRICS[metric]
        curves = [
            Curve(
                f"{one.first.drive.name}, run {runs[look]}" if runs else one.who,
                look,
                [(one.what, row.figure(figure))],
                words.notes([row]),
                errors=[row.error(figure)],
            )
            for pair in pairs
            if metric in ("p99", repeats.speed_metric(pair[1].first.load))
            for look, one in enumerate(pair)
            for row in one.measured
        ]
        title = Title(f"{who}: {figure.title.lower()}", "", (), tuple(map(cautions.explain, codes)))
        drawn += charts.bars(title, Axis("Result", "names"), Axis(figure.unit), curves)
    return drawn
