"""Bar charts."""

from __future__ import annotations

import statistics

from ...runs.cautions import Note
from . import looks
from .frame import framed, noted, row_of, starred
from .model import Axis, Chart, Curve, Spec, Title

_BAR = 20
# It parts the group in a bar's name from what is shown. No name of a user's has it.
_APART = "\n"


def bars(title: Title, x: Axis, y: Axis, curves: list[Curve]) -> list[Chart]:
    """Return a chart of horizontal bars, each with its name beside it.

    Curves with one label make one bar of their mean, with their range.
    """
    found: dict[float | str, dict[str, list[tuple[float, Note | None]]]] = {}
    for curve in curves:
        for (place, value), note in zip(curve.points, curve.notes or [None] * len(curve.points), strict=True):
            if value is not None:
                found.setdefault(place, {}).setdefault(curve.label, []).append((value, note))
    by_label = {curve.label: curve for curve in curves}
    rows: list[Spec] = []
    order: list[str] = []
    for place, series in found.items():
        if len(found) > 1 and len(by_label) > 1:
            order.append(str(place))
        for label, results in series.items():
            values, curve = [value for value, _ in results], by_label[label]
            mean, note = statistics.fmean(values), next((note for _, note in results if note), None)
            name = f"{place}{_APART}{place if len(by_label) == 1 and len(found) > 1 else label}"
            order.append(name)
            rows.append(
                row_of(Curve(label, curve.look, [(place, mean)], [note], curve.is_guide), x, y)
                | {"name": name, "colour": looks.colour(curve), "low": min(values), "high": max(values)}
                | {"text": starred(mean, note)}
            )
    if not rows:
        return []
    amount = {"type": "quantitative", "title": y.title, "axis": {"tickCount": 3, "grid": False}}
    names = {
        "field": "name",
        "type": "nominal",
        "scale": {"domain": order},
        "title": None,
        "axis": {
            "labelLimit": 320,
            "ticks": False,
            "labelPadding": 6,
            "labelExpr": "peek(split(datum.value, '\\n'))",
            "labelFontWeight": {"expr": "indexof(datum.value, '\\n') < 0 ? 'bold' : 'normal'"},
        },
    }
    fill = {"color": {"field": "colour", "type": "nominal", "scale": None}}
    faint = {"opacity": {"condition": {"test": "datum.guide", "value": 0.35}, "value": 1}}
    spec = {
        "height": len(order) * (_BAR if len(order) > 8 else _BAR * 1.5),
        "transform": [{"flatten": ["x", "y", "note"]}],
        "padding": {"left": 8, "top": 8, "right": 60, "bottom": 8},
        "encoding": {"y": names},
        "layer": [
            {
                "mark": {"type": "bar", "height": {"band": 0.8}},
                "encoding": {"x": {"field": "y", **amount}, **fill, **faint},
            },
            {"mark": "rule", "encoding": {"x": {"field": "low", **amount}, "x2": {"field": "high"}}},
            {
                "mark": {"type": "text", "align": "left", "dx": 4, "fontSize": 11},
                "encoding": {"x": {"field": "high", **amount}, "text": {"field": "text"}},
            },
        ],
    }
    remark = _remark(list(found), list(by_label), x, noted(curves) if any(row["note"][0] for row in rows) else None)
    return [Chart(title, "bars", ("Series", x.title or "Figure", y.title, "Note"), framed(spec, title, remark), rows)]


def _remark(places: list[float | str], labels: list[str], x: Axis, notes: str | None) -> tuple[str, ...]:
    """Say what all bars have in common, and what a star means."""
    sentences = []
    if len(places) == 1 and x.title:
        sentences.append(f"At {places[0]}.")
    if len(places) > 1 and len(labels) == 1:
        sentences.append(f"Of {labels[0]}.")
    if notes:
        sentences.append(f"* {notes}.")
    return (" ".join(sentences),) if sentences else ()
