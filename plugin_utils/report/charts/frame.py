"""What all kinds of chart share. Users' text is only ever data or a literal, and never part of an expression."""

from __future__ import annotations

import math
import textwrap

from ...analysis import words
from ...runs import cautions
from ...runs.cautions import Note
from .model import GREY, Axis, Curve, Spec, Title

HEIGHT = 250

_WIDTH = 560
_LINE_LETTERS = 100
_CONFIG = {
    "font": "Liberation Sans, Arial, Helvetica, sans-serif",
    "view": {"stroke": None},
    "mark": {"aria": False},
    "axis": {
        "gridColor": "#e6e6e6",
        "labelFontSize": 11,
        "titleFontWeight": "normal",
        "titleFontSize": 12,
        "titlePadding": 8,
    },
    "legend": {"orient": "bottom", "labelFontSize": 11, "labelLimit": 440, "symbolLimit": 0, "symbolOpacity": 1},
    "title": {
        "anchor": "start",
        "fontSize": 14,
        "subtitleFontSize": 11,
        "subtitleColor": "#555",
        "offset": 10,
        "limit": 540,
    },
}


def row_of(curve: Curve, x: Axis, y: Axis) -> Spec:
    """A logarithmic scale has no place for 0."""
    noted = zip(curve.points, curve.notes or [None] * len(curve.points), strict=True)
    kept = [
        (across, up if up or y.kind != "log" else None, note)
        for (across, up), note in noted
        if across or x.kind != "log"
    ]
    return {
        "series": curve.label,
        "device": None if curve.is_level or curve.look == GREY else curve.look,
        "guide": curve.is_guide,
        "x": [_short(across) for across, _, _ in kept],
        "y": [_short(up) for _, up, _ in kept],
        "note": [note.text if note else None for _, _, note in kept] if curve.notes else [],
    }


def _short(value: float | str | None) -> float | str | None:
    """Round a value, to be rid of the noise that a change of unit adds."""
    return float(f"{value:.11g}") if isinstance(value, float) else value


def channel(field: str, axis: Axis, rows: list[Spec]) -> Spec:
    if axis.kind == "names":
        names = list(dict.fromkeys(name for row in rows for name in row[field]))
        marks = {"labelAngle": -45 if len(names) * max(map(len, names)) > 72 else 0}
        return {"field": field, "type": "nominal", "title": axis.title, "scale": {"domain": names}, "axis": marks}
    scale: Spec = (
        {"type": "log", "nice": False, "padding": 10} if axis.kind == "log" else {"zero": axis.kind == "linear"}
    )
    ticks: Spec = {"tickCount": 6, **({"tickMinStep": 1} if axis.kind == "whole" else {})}
    if axis.kind == "log":
        ticks |= _log_ticks([value for row in rows for value in row[field] if value])
    return {"field": field, "type": "quantitative", "title": axis.title, "scale": scale, "axis": ticks}


def _log_ticks(values: list[float]) -> Spec:
    """Round ones, where the range has room for three."""
    low, high = min(values), max(values)
    if all(value >= 1 and math.log2(value).is_integer() for value in values):
        return {"values": sorted(set(values)), "format": ",", "tickCount": 100}
    steps = (1,) if high > low * 500 else (1, 2, 5) if high > low * 8 else (1, 1.5, 2, 3, 4, 5, 7)
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    ticks = [tick for decade in decades for step in steps if low <= (tick := float(f"{step}e{decade}")) <= high]
    return {"values": ticks, "format": ",", "tickCount": 100} if len(ticks) >= 3 else {}


def framed(spec: Spec, title: Title, remarks: tuple[str, ...]) -> Spec:
    below = [line for text in (title.subtitle, *title.remarks, *remarks) for line in textwrap.wrap(text, _LINE_LETTERS)]
    size = {
        "width": _WIDTH,
        "autosize": {"type": "fit-x", "contains": "padding"},
        "padding": {"left": 8, "top": 8, "right": 20, "bottom": 8},
    }
    return {"title": {"text": title.text, "subtitle": below}, **size, **spec, "config": _CONFIG}


def starred(value: float | None, note: Note | None) -> str:
    """Return a number as text, with a star if it has a note."""
    return f"{words.number(value)} *" if note else words.number(value)


def noted(curves: list[Curve]) -> str:
    """Say what the notes on a chart's points are about."""
    return ", ".join(cautions.words(code for curve in curves for note in curve.notes if note for code in note.codes))
