"""What all kinds of chart share. Users' text is only ever data or a literal, and never part of an expression."""

from __future__ import annotations

import math
import statistics
import textwrap
from collections import defaultdict
from dataclasses import dataclass, replace

from ....module_utils.schema import display
from ... import cautions
from ...analysis import noise, words
from ...cautions import Note
from . import model
from .model import Axis, Curve, Point, Spec, Theme, Title

LISTS = ["x", "y", "note", "load", "low", "high", "error"]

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
_MOST_OUTLIERS_OF_ALL_BANDS = 6
_LEAST_STRAY = 0.05

# A curve's points by where they lie among those of the others.
Aligned = dict[object, tuple[float | str, float]]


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
            "axis": {"tickCount": 6, "labelExpr": _DATE_AND_TIME, "labelSeparation": 8},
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
    texts = (title.subtitle, *title.remarks, *remarks, *doubts)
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


def about_bands(curves: list[Curve], theme: Theme, how: str) -> tuple[str, ...]:
    if not any(curve.ranges and theme.style(curve.look).band for curve in curves):
        return ()
    apart = ", and outliers apart" if any(curve.outlier is not None for curve in curves) else ""
    undrawn = sum({curve.label: curve.undrawn_outliers for curve in curves}.values())
    more = [f"The ranges take in {display.count(undrawn, 'further outlier')}."] if undrawn else []
    return (f"Drives of one model: the median, {how}{apart}.", *more)


def merge_into_bands(curves: list[Curve], theme: Theme) -> list[Curve]:
    """Return the curves, with a band's median and outliers in the place of its drives."""
    groups: dict[tuple[object, int], list[Curve]] = defaultdict(list)
    for curve in curves:
        band = None if curve.is_level or curve.is_guide else theme.style(curve.look).band
        groups[band or id(curve), curve.piece].append(curve)
    bands = {key: _Band.of(own) for key, own in groups.items() if len({one.look for one in own}) > 2}
    apart = {key: band.strayed[:_MOST_OUTLIERS] for key, band in bands.items()}
    looks = {key: {at: rank for rank, at in enumerate(sorted(own))} for key, own in apart.items()}
    if theme.is_crowded:
        # The furthest of all bands are drawn, and each has a look of its own.
        every = [(key, at) for key, own in apart.items() for at in own]
        every.sort(key=lambda one: -bands[one[0]].strays[one[1]])
        looks = {key: {} for key in bands}
        for rank, (key, at) in enumerate(every[:_MOST_OUTLIERS_OF_ALL_BANDS]):
            looks[key][at] = rank
    return [
        curve
        for key, own in groups.items()
        for curve in (bands[key].draw(str(key[0]), looks[key], theme) if key in bands else own)
    ]


def _aligned(curves: list[Curve]) -> list[Aligned]:
    """Match points by their load or their name, or else by which stretch of the axis they lie in."""
    measured = [[(at, x, y) for at, (x, y) in enumerate(curve.points) if y is not None] for curve in curves]
    if all(curve.loads for curve in curves):
        return [{curve.loads[at]: (x, y) for at, x, y in own} for curve, own in zip(curves, measured, strict=True)]
    places = {x for own in measured for _, x, _ in own}
    if len(places) <= max(map(len, measured)) or any(isinstance(x, str) for x in places):
        return [{x: (x, y) for _, x, y in own} for own in measured]
    first, last = min(map(float, places)), max(map(float, places))
    width = (last - first) / min(_MOST_PLACES, max(1, max(map(len, measured)) - 1))
    found: list[Aligned] = []
    for own in measured:
        stretches = defaultdict(list)
        for _, x, y in own:
            stretches[round((float(x) - first) / width)].append(y)
        found.append({at: (first + at * width, statistics.fmean(values)) for at, values in stretches.items()})
    return found


@dataclass(frozen=True)
class _Band:
    """The curves of one band. `strays` are their distances from the median, and `strayed` the outliers, worst first."""

    curves: list[Curve]
    each: list[Aligned]
    places: list[object]
    strays: list[float]
    strayed: list[int]

    @classmethod
    def of(cls, curves: list[Curve]) -> _Band:
        each = _aligned(curves)
        places = list(dict.fromkeys(place for own in each for place in own))
        if not curves[0].loads and not any(isinstance(place, str) and not place[:4].isdigit() for place in places):
            places.sort(key=lambda place: (place,))
        medians = {place: statistics.median(own[place][1] for own in each if place in own) for place in places}
        # A chart does not know which way is worse, so it shows those that stray either way.
        strays = [
            abs(statistics.fmean([y / medians[place] - 1 for place, (_, y) in own.items() if medians[place]] or [0]))
            for own in each
        ]
        strayed = sorted(noise.find_outliers(strays, _LEAST_STRAY), key=lambda at: -strays[at])
        return cls(curves, each, places, strays, strayed)

    def draw(self, label: str, outliers: dict[int, int], theme: Theme) -> list[Curve]:
        """Return the band, and then the curves at the places of `outliers`, each with the rank that it has there."""
        curves, usual = self.curves, [own for at, own in enumerate(self.each) if at not in outliers]
        columns = {place: found for place in self.places if (found := [own[place] for own in usual if place in own])}
        points: list[Point] = [
            (
                own[0][0] if isinstance(own[0][0], str) else statistics.median([float(x) for x, _ in own]),
                statistics.median([y for _, y in own]),
            )
            for own in columns.values()
        ]
        notes: dict[object, Note] = {
            curve.loads[at] if curve.loads else curve.points[at][0]: note
            for curve in curves
            for at, note in enumerate(curve.notes)
            if note
        }
        heights = ([y for _, y in own] for own in columns.values())
        band = Curve(
            label,
            curves[0].look,
            points,
            [notes.get(place) for place in columns] if notes else [],
            loads=list(map(str, columns)) if curves[0].loads else [],
            ranges=[(min(own), max(own)) for own in heights],
            undrawn_outliers=len(self.strayed) - len(outliers) if theme.is_crowded else 0,
        )
        return [band, *(replace(curves[at], outlier=rank) for at, rank in outliers.items())]
