"""Figures from datasheets beside those that were measured under the conditions that datasheets use."""

from __future__ import annotations

from collections.abc import Iterator

from ... import cautions
from ...analysis import trust, words
from ...analysis.results import Results, Table
from ...analysis.trust import Marks
from ...campaign.datasheet import Datasheet
from ...results.datasheet_figures import DatasheetFigure, rated_by
from .. import charts
from ..charts import GREY, Axis, Chart, Curve, Theme, Title
from ..series import Series
from .group import Block, Charts

_NUMERIC = ("Claimed", "Measured", "Error", "Share of the claim")
_ONLY = "datasheet only"
_ONLY_A_BURST = "only a burst, which does not count: a datasheet gives the rate of a saturated drive"


def section(results: Results, members: list[Series], theme: Theme) -> list[Block]:
    rows: list[tuple[object, ...]] = []
    by_unit: dict[str, list[tuple[DatasheetFigure, list[Curve], Marks]]] = {}
    for key, figure in _list_figures(results):
        entries = list(_entries(results, members, key, figure, theme))
        curves = [curve for _, own, _ in entries for curve in own]
        if any(curve.is_guide for curve in curves):
            rows += [(f"{figure.title} ({figure.metric.unit})", *cells) for cells, _, _ in entries]
            if not all(curve.is_guide for curve in curves):
                marks = Marks.joined(marks for _, _, marks in entries)
                by_unit.setdefault(figure.metric.unit, []).append((figure, curves, marks))
    if not rows:
        return []
    return [
        "A measured figure is the best load of a test. Of several tests the best counts, but for random writes the "
        "lowest, since a drive slows down until it is saturated.",
        Table(("Figure", "Series", *_NUMERIC, "Measured by", "Warnings"), rows, _NUMERIC),
        Charts([chart for own in by_unit.values() for chart in _chart(own, theme)]),
    ]


def _chart(measured: list[tuple[DatasheetFigure, list[Curve], Marks]], theme: Theme) -> list[Chart]:
    """Return one chart of some figures that have the same unit."""
    first, codes = measured[0][0], Marks.joined(marks for _, _, marks in measured).codes
    text = f"{first.metric.title if measured[1:] else first.title}: claimed against measured"
    note, explained = "Pale bars are a datasheet's, and were not measured.", tuple(map(cautions.explain, codes))
    title = Title(text, note, (), explained, theme, codes=codes)
    curves = [curve for _, own, _ in measured for curve in own]
    return charts.bars(title, Axis("", "names"), Axis(first.metric.unit), curves)


def _list_figures(results: Results) -> list[tuple[str, DatasheetFigure]]:
    """Return each figure once for every size at which a datasheet gives it."""
    manifest = results.manifest
    sheets = [
        *(one for own in manifest.claims.values() for one in own.values()),
        *(one.claimed for one in manifest.rivals),
    ]
    rated = list(map(rated_by, sheets))
    return list({(key, own[key].size): (key, own[key]) for key in rated_by(None) for own in rated}.values())


def _entries(
    results: Results, members: list[Series], key: str, figure: DatasheetFigure, theme: Theme
) -> Iterator[tuple[tuple[object, ...], list[Curve], Marks]]:
    """Yield each row's cells, its bars and its warnings."""

    def claim(datasheet: Datasheet | None) -> float | None:
        is_at_this_size = rated_by(datasheet)[key].size == figure.size
        return value / figure.metric.divisor if is_at_this_size and (value := getattr(datasheet, key, None)) else None

    by_look: dict[int, list[Series]] = {}
    for member in members:
        by_look.setdefault(member.look, []).append(member)
    for look, own in by_look.items():
        context = own[-1].context
        claimed = claim(results.manifest.claims.get(own[0].test.host, {}).get(own[0].test.device))
        # In a large run, the drives of a band share the bar of their claim.
        claimant = (theme.is_crowded and theme.style(look).band) or context
        bars = [Curve(f"{claimant}, claimed", look, [(figure.title, claimed)], is_guide=True)] if claimed else []
        measured = [one for member in own for one in results.measured(member.test)]
        if (result := figure.choose(measured)) is None:
            if claimed:
                has_a_burst = any(figure.is_loaded_alike(one.position, one.load) for one in measured)
                why = _ONLY_A_BURST if has_a_burst else "no test measures it"
                yield (context, words.number(claimed), "", "", "", why, Marks()), bars, Marks()
            continue
        value, marks = result.figure(figure.metric) or 0, trust.marks_on(result)
        error, share = words.error(result.error(figure.metric)), f"{value / claimed:.0%}" if claimed else ""
        numbers = (words.number(claimed), words.number(value), error, share)
        cells = (context, *numbers, f"{result.test.case}, {words.depth(result)}", marks)
        bar = Curve(context, look, [(figure.title, value)], [result.note], errors=[result.error(figure.metric)])
        yield cells, [bar, *bars], marks
    for rival in results.manifest.rivals:
        if claimed := claim(rival.claimed):
            bar = Curve(f"{rival.name} ({_ONLY})", GREY, [(figure.title, claimed)], is_guide=True)
            yield (bar.label, words.number(claimed), "", "", "", _ONLY, Marks()), [bar], Marks()
