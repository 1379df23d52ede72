"""Bar charts, and the chart that says which series was fastest in each workload."""

from __future__ import annotations

import itertools
import statistics
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from ...analysis import words
from ...cautions import Note
from . import frame, model
from .frame import LISTS, about_bands, framed, noted, row_of, starred
from .model import Axis, Chart, Curve, Spec, Title

BAR = 19
# It parts the group in a bar's name from what is shown. No name of a user's has it.
APART = "\n"
FILL = {"color": {"field": "colour", "type": "nominal", "scale": None}}

# More lines than these would not fit the first screen as bars.
_MOST_LINES = 26
# The letters in a line of a leader's name, and the pixels that such a line takes.
_NAME_WIDTH, _LINE = 38, 12
# Dots that are nearer than this share of the axis would cover each other, so they take lanes, at these heights.
_NEAR, _LANES = 0.04, (0, -9, 9, -18, 18)
_NAMES, _FIGURES = Axis("Workload", "names"), Axis("IOPS or MB/s")


def each_bar(curves: list[Curve]) -> Iterator[Curve]:
    """Yield a curve of one point for each place and label. Curves with one label give their mean, with their range.

    That range takes the place of their errors.
    """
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
            loads, errors = first.loads[at : at + 1], [] if ranges else first.errors[at : at + 1]
            yield replace(first, points=[point], notes=notes[:1], ranges=ranges, loads=loads, errors=errors)


def _far_end(bar: Curve) -> float:
    """Return where a bar ends together with its range or its error."""
    return bar.ranges[0][1] if bar.ranges else _value(bar) * (1 + (bar.errors[0] or 0 if bar.errors else 0))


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
    each = list(each_bar(frame.merge_into_bands(curves, theme)))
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
        drawn = {"name": name, "colour": model.colour(bar, theme), "end": _far_end(bar)}
        rows.append({**row_of(bar, x, y, theme), **drawn, "text": text})
    amount = {"type": "quantitative", "title": y.title, "axis": {"tickCount": 3, "grid": False}}
    faint = {"opacity": {"condition": {"test": "datum.guide", "value": 0.35}, "value": 1}}
    whisker = {"mark": {"type": "rule"}, "encoding": {"x": {"field": "low", **amount}, "x2": {"field": "high"}}}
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
            *frame.error_bars(rows, "x", {"field": "y", **amount}),
            {
                "mark": {"type": "text", "align": "left", "dx": 4, "fontSize": 11},
                "encoding": {"x": {"field": "end", **amount}, "text": {"field": "text"}},
            },
        ],
    }
    shared = (*_in_common(places, labels, x), *about_bands(each, title, "with a line for their range"))
    shared += frame.about_errors(rows)
    brief, full = noted("*", each)
    headings, key = ("Series", x.title or "Figure", y.title, "Note"), model.look_key(each, theme, "bar")
    return [Chart(title, "bars", headings, framed(spec, title, (*shared, *full)), rows, (*shared, *brief), key)]


def _in_common(places: list[float | str], labels: list[str], x: Axis) -> tuple[str, ...]:
    if len(places) == 1 and x.title:
        return (f"At {places[0]}.",)
    return (f"Of {labels[0]}.",) if len(places) > 1 and len(labels) == 1 else ()


# The chart that says which series was fastest in each workload. Each workload has its own scale.


@dataclass(frozen=True)
class Ranking:
    """The `unit` of one workload's figures, and whether its leader is ahead by less than the variation.

    One with a `doubt`, which is the words of a caution, has no leader, since the order might be another without it.
    """

    unit: str
    is_close: bool
    doubt: str = ""


def leaders(title: Title, curves: list[Curve], rankings: Mapping[str, Ranking]) -> list[Chart]:
    """Return bars where they fit, and otherwise a line of dots for each workload."""
    theme = title.theme
    each = list(each_bar(frame.merge_into_bands(curves, theme)))
    if not each:
        return []
    by_place: dict[str, list[Curve]] = {}
    for bar in each:
        by_place.setdefault(str(bar.points[0][0]), []).append(bar)
    is_alone = len({bar.label for bar in each}) == 1
    as_bars = is_alone or len(each) + len(by_place) <= _MOST_LINES
    if is_alone:
        by_place = dict(sorted(by_place.items(), key=lambda item: rankings[item[0]].unit))
    rows: list[Spec] = []
    order: dict[str, None] = {}
    for place, own in by_place.items():
        ranking, best = rankings[place], max(own, key=_value)
        # A lone series is drawn against its own highest figure of the same unit.
        on_one_scale = (
            [bar for bar in each if rankings[str(bar.points[0][0])].unit == ranking.unit] if is_alone else own
        )
        scale = max(map(_value, on_one_scale)) or 1
        for bar in own:
            is_best = bar is best and len(own) > 1
            name = f"{place}{APART}{bar.label if as_bars and not is_alone else place}"
            order |= dict.fromkeys([place, name] if as_bars and not is_alone else [name])
            low, high = bar.ranges[0] if bar.ranges else (_value(bar), _value(bar))
            drawn = {
                "name": name,
                "colour": model.colour(bar, theme),
                "shape": model.shape(bar, theme),
                "leads": is_best and not ranking.doubt,
            }
            shares = {
                "share": _value(bar) / scale,
                "from": low / scale,
                "to": high / scale,
                "end": _far_end(bar) / scale,
            }
            text = _text(bar, ranking, as_bars=as_bars, is_best=is_best) if as_bars or bar is best else ""
            rows.append({**row_of(bar, _NAMES, _FIGURES, theme), **drawn, **shares, "text": text, "unit": ranking.unit})
    layers = _bars() if as_bars else _dots(list({bar.label: bar for bar in each}.values()), title)
    layers[1:1] = frame.error_bars(rows, "x", {**layers[0]["encoding"]["x"], "field": "share"})
    step = (BAR if len(order) > 12 else BAR * 1.6) if as_bars else _spread_over_lanes(rows, layers)
    spec = {
        "height": len(order) * step,
        "transform": [{"flatten": LISTS}],
        "padding": {"left": 8, "top": 4, "right": 8, "bottom": 4},
        "encoding": {"y": names_axis(list(order))},
        "layer": layers,
    }
    remarks = (*about_bands(each, title, "with a line for their range"), *frame.about_errors(rows))
    if is_alone and len({ranking.unit for ranking in rankings.values()}) > 1:
        remarks += ("IOPS and MB/s each have a scale of their own.",)
    brief, full = noted("*", each)
    headings, key = (
        ("Series", _NAMES.title, _FIGURES.title, "Note"),
        model.look_key(each, theme, "bar" if as_bars else "point"),
    )
    return [Chart(title, "leaders", headings, framed(spec, title, (*remarks, *full)), rows, (*remarks, *brief), key)]


def _value(bar: Curve) -> float:
    return bar.points[0][1] or 0


def _text(bar: Curve, ranking: Ranking, *, as_bars: bool, is_best: bool) -> str | list[str]:
    figure = f"{words.number(_value(bar))} {ranking.unit}{' *' * any(bar.notes)}"
    if is_best and ranking.doubt:
        text = f"{figure}; no leader: {ranking.doubt}"
        return text if as_bars else textwrap.wrap(text, _NAME_WIDTH)
    place = "ahead within the noise" if ranking.is_close else "fastest"
    if as_bars or not is_best:
        return f"{figure}, {place}" if is_best else figure
    return [*textwrap.wrap(bar.label, _NAME_WIDTH), f"{figure}, {place}"]


def _spread_over_lanes(rows: list[Spec], layers: list[Spec]) -> float:
    """Give each dot the first `lane` in which it covers no other. Return the height that a workload then needs."""
    for _, own in itertools.groupby(rows, lambda row: row["name"]):
        last = dict.fromkeys(_LANES, 2.0)
        for row in sorted(own, key=lambda row: -row["share"]):
            free = (lane for lane, share in last.items() if share - row["share"] >= _NEAR)
            row["lane"] = next(free, max(last, key=last.__getitem__))
            last[row["lane"]] = row["share"]
    for layer in layers:
        if layer["mark"]["type"] != "text":
            layer["mark"]["yOffset"] = {"expr": "datum.lane"}
    return max(BAR * 1.6, *(max(2 * abs(row["lane"]) + 18, len(row["text"]) * _LINE + 8) for row in rows))


def _words(x: Spec, **mark: object) -> list[Spec]:
    return [
        {
            "transform": [{"filter": which}],
            "mark": {"type": "text", "align": "left", "fontSize": 11, "fontWeight": weight, **mark},
            "encoding": {"x": x, "text": {"field": "text"}},
        }
        for which, weight in (("datum.leads", "bold"), ("!datum.leads", "normal"))
    ]


def _range(share: Spec, **more: Spec) -> Spec:
    encoding = {"x": {**share, "field": "from"}, "x2": {"field": "to"}, **more}
    return {"transform": [{"filter": "datum.from < datum.to"}], "mark": {"type": "rule"}, "encoding": encoding}


def _bars() -> list[Spec]:
    share = {"field": "share", "type": "quantitative", "axis": None, "scale": {"nice": False}}
    bar = {"mark": {"type": "bar", "height": {"band": 0.8}}, "encoding": {"x": share, **FILL}}
    return [bar, _range(share), *_words({**share, "field": "end"}, dx=5)]


def _dots(series: list[Curve], title: Title) -> list[Spec]:
    axis = {"format": "%", "tickCount": 4, "title": "Share of the fastest"}
    share = {"field": "share", "type": "quantitative", "axis": axis, "scale": {"nice": False}}
    legend = {"columns": 2, "title": None}

    def by_series(values: list[str]) -> Spec:
        scale = {"domain": [one.label for one in series], "range": values}
        return {"field": "series", "type": "nominal", "scale": scale, "legend": legend}

    colour = by_series([model.colour(one, title.theme) for one in series])
    shape = by_series([model.shape(one, title.theme) for one in series])
    dots = {
        "mark": {"type": "point", "filled": True, "size": 80, "opacity": 0.9},
        "encoding": {"x": share, "color": colour, "shape": shape},
    }
    centred = {"expr": f"(1 - length(datum.text)) * {_LINE / 2}"}
    return [_range(share, color=colour), dots, *_words({"value": "width"}, dx=12, dy=centred, lineHeight=_LINE)]
