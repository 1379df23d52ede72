"""What all kinds of chart share. Users' text is only ever data or a literal, and never part of an expression."""

from __future__ import annotations

import math
import re
import statistics
import textwrap
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import cast

from ....module_utils.schema import display
from ... import cautions
from ...analysis import noise, words
from ...cautions import Note
from . import model
from .model import Axis, Curve, Point, Spec, Theme, Title

LISTS = ["x", "y", "note", "load", "low", "high", "error"]
# What a message sets in backticks, such as a setting. A backtick inside a word is no such thing.
CODE = re.compile(r"(?<![\w`])`([^`\n]+)`(?![\w`])")

# The pixels that a letter takes, on the wide side.
_TITLE_LETTER, _LETTER = 9, 5.6
# A date, and below it the time of day unless that is midnight. Vega's own labels can be as little as ":20".
_DATE_AND_TIME = (
    "split(utcFormat(datum.value, '%Y-%m-%d' + "
    "(time(datum.value) % 60000 ? ' %H:%M:%S' : time(datum.value) % 86400000 ? ' %H:%M' : '')), ' ')"
)
_CONFIG = {
    # An exported chart is laid out for the first of these. The others have the same widths, so its words fit in each.
    "font": "Liberation Sans, Arial, Helvetica, Arimo, Nimbus Sans, FreeSans, sans-serif",
    "view": {"stroke": None},
    "mark": {"aria": False},
    "axis": {
        "gridColor": "#e6e6e6",
        "labelFontSize": 11,
        "titleFontWeight": "normal",
        "titleFontSize": 12,
        "titlePadding": 8,
    },
    "axisX": {"labelSeparation": 8},
    "legend": {"orient": "bottom", "labelFontSize": 11, "labelLimit": 440, "symbolLimit": 0, "symbolOpacity": 1},
    "title": {
        "anchor": "start",
        "fontSize": 14,
        "subtitleFontSize": 11,
        "subtitleColor": "#555",
        "offset": 10,
        "frame": "bounds",
    },
}

_MOST_PLACES = 120
_MOST_OUTLIERS = 4
# In a large run, a band has from one to three outliers drawn, as far as the chart has room.
_MOST_OUTLIERS_OF_A_CROWD, _MOST_OUTLIERS_OF_ALL_BANDS = 3, 6
# The share of a band's drives that may be left out of its range.
_MOST_LEFT_OUT = 0.1
_LEAST_STRAY = 0.05

_Measured = tuple[float | str, float]
# A curve's points by where they lie among those of the others.
Aligned = dict[object, _Measured]


def row_of(curve: Curve, x: Axis, y: Axis, theme: Theme) -> Spec:
    """A logarithmic scale has no place for 0."""
    kept = [at for at, (across, _) in enumerate(curve.points) if across or x.kind != "log"]
    values = (curve.points[at][1] for at in kept)
    errors = [curve.errors[at] for at in kept] if curve.errors else []
    return {
        "series": curve.label,
        "device": model.device_look(curve, theme),
        "guide": curve.is_guide,
        "x": [_short(curve.points[at][0]) for at in kept],
        "y": [_short(up if up or y.kind != "log" else None) for up in values],
        "note": [note.text if (note := curve.notes[at]) else None for at in kept] if any(curve.notes) else [],
        "load": [curve.loads[at] for at in kept] if curve.loads else [],
        "low": [_short(curve.ranges[at][0]) for at in kept] if curve.ranges else [],
        "high": [_short(curve.ranges[at][1]) for at in kept] if curve.ranges else [],
        "error": [_short(share and share * 100) for share in errors] if any(errors) else [],
    }


def error_bars(rows: list[Spec], along: str, values: Spec) -> list[Spec]:
    """Return the layer that draws each known error as a line `along` the axis x or y, whose channel is `values`."""
    field = values["field"]
    if not any(row["error"] for row in rows):
        return []
    return [
        {
            "transform": [
                {"filter": f"datum.error > 0 && datum.{field} > 0"},
                # A logarithmic scale has no place for 0.
                {"calculate": f"datum.{field} * max(0.01, 1 - datum.error / 100)", "as": "below"},
                {"calculate": f"datum.{field} * (1 + datum.error / 100)", "as": "above"},
            ],
            "mark": {"type": "rule", "strokeWidth": 1.5},
            "encoding": {along: {**values, "field": "below"}, f"{along}2": {"field": "above"}},
        }
    ]


def about_errors(rows: list[Spec]) -> tuple[str, ...]:
    return ("Error bars are 95% intervals.",) if any(row["error"] for row in rows) else ()


def _short(value: float | str | None) -> float | str | None:
    """Round a value, to be rid of the noise that a change of unit adds."""
    return float(f"{value:.11g}") if isinstance(value, float) else value


def channel(field: str, axis: Axis, rows: list[Spec]) -> Spec:
    if axis.kind == "names":
        names = list(dict.fromkeys(name for row in rows for name in row[field]))
        marks = {"labelAngle": -45 if len(names) * max(map(len, names)) > 72 else 0}
        return {"field": field, "type": "nominal", "title": axis.title, "scale": {"domain": names}, "axis": marks}
    if axis.kind == "time":
        return {
            "field": field,
            "type": "temporal",
            "title": axis.title,
            "scale": {"type": "utc"},
            "axis": {"tickCount": 6, "labelExpr": _DATE_AND_TIME},
        }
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
    """Give a chart its size, and all the words that it needs when it is published alone."""
    width = title.theme.width
    doubts = (f"Caution: {'; '.join(title.cautions)}.",) if title.cautions else ()
    texts = (CODE.sub(r"“\1”", text) for text in (title.subtitle, *title.remarks, *remarks, *doubts))
    heading = {
        "text": textwrap.wrap(title.text, width // _TITLE_LETTER),
        "subtitle": [line for text in texts for line in textwrap.wrap(text, int(width / _LETTER))],
    }
    size = {
        "width": width,
        "autosize": {"type": "fit-x", "contains": "padding"},
        "padding": {"left": 8, "top": 8, "right": 20, "bottom": 8},
    }
    return {"title": heading, **size, **spec, "config": _CONFIG}


def starred(value: float | None, note: Note | None) -> str:
    """Return a number as text, with a star if it has a note."""
    return f"{words.number(value)} *" if note else words.number(value)


def noted(lead: str, curves: list[Curve]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Say what the notes on a chart's points are about: briefly for a page, which explains them, and in full."""
    codes = list(dict.fromkeys(code for curve in curves for note in curve.notes if note for code in note.codes))
    if not codes:
        return (), ()
    return (f"{lead} {', '.join(cautions.words(codes))}.",), (f"{lead} {'; '.join(map(cautions.explain, codes))}.",)


def about_bands(curves: list[Curve], title: Title, how: str) -> tuple[str, ...]:
    if not any(curve.ranges and title.theme.style(curve.look).band for curve in curves):
        return ()
    apart = ", and outliers apart" if any(curve.outlier is not None for curve in curves) else ""
    undrawn = sum({curve.label: curve.undrawn_outliers for curve in curves}.values())
    more = [f"Not drawn: {display.count(undrawn, 'lesser outlier')}, in {title.table}.csv."] if undrawn else []
    return (f"Drives of one model: the median, {how}{apart}.", *more)


def merge_into_bands(curves: list[Curve], theme: Theme) -> list[Curve]:
    """Return the curves, with a band's median and outliers in the place of its drives."""
    groups: dict[tuple[object, int], list[Curve]] = defaultdict(list)
    for curve in curves:
        band = None if curve.is_level or curve.is_guide else theme.style(curve.look).band
        groups[band or id(curve), curve.piece].append(curve)
    bands = {key for key, own in groups.items() if len({one.look for one in own}) > 2}
    most = _MOST_OUTLIERS
    if theme.is_crowded and bands:
        most = max(1, min(_MOST_OUTLIERS_OF_A_CROWD, _MOST_OUTLIERS_OF_ALL_BANDS // len(bands)))
    return [
        curve
        for key, own in groups.items()
        for curve in (_band(str(key[0]), own, most, is_crowded=theme.is_crowded) if key in bands else own)
    ]


def _aligned(curves: list[Curve]) -> list[Aligned]:
    """Match points by their load or their name, or else by which stretch of the axis they lie in."""
    if all(curve.loads for curve in curves):
        named = (zip(curve.loads, curve.points, strict=True) for curve in curves)
        return [{load: (x, y) for load, (x, y) in own if y is not None} for own in named]
    measured = cast(list[list[_Measured]], [[one for one in curve.points if one[1] is not None] for curve in curves])
    places = {x for own in measured for x, _ in own}
    if len(places) <= max(map(len, measured)) or any(isinstance(x, str) for x in places):
        return [{point[0]: point for point in own} for own in measured]
    first, last = min(map(float, places)), max(map(float, places))
    width = (last - first) / min(_MOST_PLACES, max(1, max(map(len, measured)) - 1))
    found: list[Aligned] = []
    for own in measured:
        stretches = defaultdict(list)
        for x, y in own:
            stretches[round((float(x) - first) / width)].append(y)
        found.append({at: (first + at * width, math.fsum(values) / len(values)) for at, values in stretches.items()})
    return found


def _by_place(each: Iterable[Aligned]) -> dict[object, list[_Measured]]:
    columns = defaultdict(list)
    for own in each:
        for place, point in own.items():
            columns[place].append(point)
    return columns


def _band(label: str, curves: list[Curve], most: int, *, is_crowded: bool) -> list[Curve]:
    """Return a band, and the `most` outliers that are drawn apart from it.

    Its range takes in any further ones. In a large run it does so only if they are many, since a few would blur it.
    """
    each = _aligned(curves)
    whole = _by_place(each)
    places = list(whole)
    if not curves[0].loads and not any(isinstance(place, str) and not place[:4].isdigit() for place in places):
        places.sort(key=lambda place: (place,))
    medians = {place: median for place, own in whole.items() if (median := statistics.median([y for _, y in own]))}
    # A chart does not know which way is worse, so it shows those that stray either way.
    strays = [
        abs(statistics.fmean([y / medians[place] - 1 for place, (_, y) in own.items() if place in medians] or [0]))
        for own in each
    ]
    strayed = sorted(noise.find_outliers(strays, _LEAST_STRAY), key=lambda at: -strays[at])
    drawn = strayed[:most]
    apart = set(strayed if is_crowded and len(strayed) <= _MOST_LEFT_OUT * len(curves) else drawn)
    usual = _by_place(own for at, own in enumerate(each) if at not in apart) if apart else whole
    columns = {place: usual[place] for place in places if place in usual}
    points: list[Point] = []
    ranges = []
    for own in columns.values():
        across, heights = [x for x, _ in own], sorted([y for _, y in own])
        x = across[0] if isinstance(across[0], str) else statistics.median(map(float, across))
        points.append((x, statistics.median(heights)))
        ranges.append((heights[0], heights[-1]))
    notes: dict[object, Note] = {
        curve.loads[at] if curve.loads else curve.points[at][0]: note
        for curve in curves
        for at, note in enumerate(curve.notes)
        if note
    }
    band = Curve(
        label,
        curves[0].look,
        points,
        [notes.get(place) for place in columns] if notes else [],
        loads=list(map(str, columns)) if curves[0].loads else [],
        ranges=ranges,
        undrawn_outliers=len(apart) - len(drawn),
    )
    return [band, *(replace(curves[at], outlier=rank) for rank, at in enumerate(sorted(drawn)))]
