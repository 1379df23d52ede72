"""Bar charts."""

from __future__ import annotations

import statistics
from collections.abc import Iterator
from dataclasses import replace

from ...runs.cautions import Note
from . import bands, looks
from .frame import LISTS, about_bands, framed, noted, row_of, starred
from .model import Axis, Chart, Curve, Spec, Title

BAR = 19
# It parts the group in a bar's name from what is shown. No name of a user's has it.
APART = "\n"
FILL = {"color": {"field": "colour", "type": "nominal", "scale": None}}


def each_bar(curves: list[Curve]) -> Iterator[Curve]:
    """Yield a curve of one point for each place and label. Curves with one label give their mean, with their range."""
    found: dict[float | str, dict[str, list[tuple[Curve, int, float]]]] = {}
    for curve in curves:
        for at, (place, value) in enumerate(curve.points):
            if value is not None:
                found.setdefault(place, {}).setdefault(curve.label, []).append((curve, at, value))
    for place, series in found.items():
        for own in series.values():
            ends = [end for curve, at, value in own for end in (curve.ranges[at] if curve.ranges else [value])]
            notes: list[Note | None] = [curve.notes[at] for curve, at, _ in own if curve.notes and curve.notes[at]]
            first, at, _ = own[0]
            point = (place, statistics.fmean(value for _, _, value in own))
            ranges = [(min(ends), max(ends))] if len(ends) > 1 else []
            yield replace(first, points=[point], notes=notes[:1], ranges=ranges, loads=first.loads[at : at + 1])


def names_axis(order: list[str]) -> Spec:
    """Return the axis of the bars' names. A name without a group is a heading."""
    labels = {
        "labelLimit": 320,
        "ticks": False,
        "labelPadding": 6,
        "labelExpr": "peek(split(datum.value, '\\n'))",
        "labelFontWeight": {"expr": "indexof(datum.value, '\\n') < 0 ? 'bold' : 'normal'"},
    }
    return {"field": "name", "type": "nominal", "scale": {"domain": order}, "title": None, "axis": labels}


def bars(title: Title, x: Axis, y: Axis, curves: list[Curve]) -> list[Chart]:
    """Return a chart of horizontal bars, each with its name beside it."""
    theme = title.theme
    each = list(each_bar(bands.merged(curves, theme)))
    if not each:
        return []
    places, labels = (
        list(dict.fromkeys(bar.points[0][0] for bar in each)),
        list(dict.fromkeys(bar.label for bar in each)),
    )
    rows: list[Spec] = []
    order: dict[str, None] = {}
    for bar in each:
        ((place, value),) = bar.points
        name = f"{place}{APART}{place if len(labels) == 1 and len(places) > 1 else bar.label}"
        order |= dict.fromkeys([str(place), name] if len(places) > 1 and len(labels) > 1 else [name])
        text = starred(value, bar.notes[0] if bar.notes else None)
        drawn = {"name": name, "colour": looks.colour(bar, theme), "end": bar.ranges[0][1] if bar.ranges else value}
        rows.append({**row_of(bar, x, y, theme), **drawn, "text": text})
    amount = {"type": "quantitative", "title": y.title, "axis": {"tickCount": 3, "grid": False}}
    faint = {"opacity": {"condition": {"test": "datum.guide", "value": 0.35}, "value": 1}}
    whisker = {"mark": "rule", "encoding": {"x": {"field": "low", **amount}, "x2": {"field": "high"}}}
    spec = {
        "height": len(order) * (BAR if len(order) > 8 else BAR * 1.5),
        "transform": [{"flatten": LISTS}],
        "padding": {"left": 8, "top": 8, "right": 60, "bottom": 8},
        "encoding": {"y": names_axis(list(order))},
        "layer": [
            {
                "mark": {"type": "bar", "height": {"band": 0.8}},
                "encoding": {"x": {"field": "y", **amount}, **FILL, **faint},
            },
            *([whisker] if any(bar.ranges for bar in each) else []),
            {
                "mark": {"type": "text", "align": "left", "dx": 4, "fontSize": 11},
                "encoding": {"x": {"field": "end", **amount}, "text": {"field": "text"}},
            },
        ],
    }
    shared = (*_in_common(places, labels, x), *about_bands(each, theme, "with a line for their range"))
    brief, full = noted("*", each)
    headings, key = ("Series", x.title or "Figure", y.title, "Note"), looks.key(each, theme, "bar")
    return [Chart(title, "bars", headings, framed(spec, title, (*shared, *full)), rows, (*shared, *brief), key)]


def _in_common(places: list[float | str], labels: list[str], x: Axis) -> tuple[str, ...]:
    if len(places) == 1 and x.title:
        return (f"At {places[0]}.",)
    return (f"Of {labels[0]}.",) if len(places) > 1 and len(labels) == 1 else ()
