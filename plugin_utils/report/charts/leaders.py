"""The chart that says which series was fastest in each workload. Each workload has its own scale."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ...analysis import words
from . import bands, looks
from .bar import APART, BAR, FILL, each_bar, names_axis
from .frame import LISTS, about_bands, framed, row_of
from .model import Axis, Chart, Curve, Spec, Title

# More lines than these would not fit the first screen as bars.
_MOST_LINES = 26
_LONGEST_NAME = 26
_NAMES, _FIGURES = Axis("Workload", "names"), Axis("IOPS or MB/s")


@dataclass(frozen=True)
class Race:
    """The `unit` of one workload's figures, and whether its leader is ahead by less than the variation."""

    unit: str
    is_close: bool


def leaders(title: Title, curves: list[Curve], races: Mapping[str, Race]) -> list[Chart]:
    """Return bars where they fit, and otherwise a line of dots for each workload."""
    theme = title.theme
    each = list(each_bar(bands.merged(curves, theme)))
    if not each:
        return []
    by_place: dict[str, list[Curve]] = {}
    for bar in each:
        by_place.setdefault(str(bar.points[0][0]), []).append(bar)
    is_alone = len({bar.label for bar in each}) == 1
    as_bars = is_alone or len(each) + len(by_place) <= _MOST_LINES
    if is_alone:
        by_place = dict(sorted(by_place.items(), key=lambda item: races[item[0]].unit))
    rows: list[Spec] = []
    order: dict[str, None] = {}
    for place, own in by_place.items():
        race, best = races[place], max(own, key=_value)
        # A lone series is drawn against its own highest figure of the same unit.
        rivals = [bar for bar in each if races[str(bar.points[0][0])].unit == race.unit] if is_alone else own
        for bar in own:
            is_leader = bar is best and len(own) > 1
            name = f"{place}{APART}{bar.label if as_bars and not is_alone else place}"
            order |= dict.fromkeys([place, name] if as_bars and not is_alone else [name])
            scale = max(map(_value, rivals)) or 1
            low, high = bar.ranges[0] if bar.ranges else (_value(bar), _value(bar))
            drawn = {
                "name": name,
                "colour": looks.colour(bar, theme),
                "shape": looks.shape(bar, theme),
                "leads": is_leader,
            }
            shares = {"share": _value(bar) / scale, "from": low / scale, "to": high / scale}
            text = _text(bar, race, as_bars=as_bars, is_leader=is_leader) if as_bars or bar is best else ""
            rows.append({**row_of(bar, _NAMES, _FIGURES, theme), **drawn, **shares, "text": text, "unit": race.unit})
    spec = {
        "height": len(order) * (BAR if as_bars and len(order) > 12 else BAR * 1.6),
        "transform": [{"flatten": LISTS}],
        "padding": {"left": 8, "top": 4, "right": 8, "bottom": 4},
        "encoding": {"y": names_axis(list(order))},
        "layer": _bars() if as_bars else _dots(list({bar.label: bar for bar in each}.values()), title),
    }
    remarks = about_bands(each, theme, "with a line for their range")
    if is_alone and len({race.unit for race in races.values()}) > 1:
        remarks += ("IOPS and MB/s each have a scale of their own.",)
    headings, key = (
        ("Series", _NAMES.title, _FIGURES.title, "Note"),
        looks.key(each, theme, "bar" if as_bars else "point"),
    )
    return [Chart(title, "leaders", headings, framed(spec, title, remarks), rows, remarks, key)]


def _value(bar: Curve) -> float:
    return bar.points[0][1] or 0


def _text(bar: Curve, race: Race, *, as_bars: bool, is_leader: bool) -> str | list[str]:
    figure = f"{words.number(_value(bar))} {race.unit}"
    place = "ahead within the noise" if race.is_close else "fastest"
    if as_bars or not is_leader:
        return f"{figure}, {place}" if is_leader else figure
    name = bar.label if len(bar.label) <= _LONGEST_NAME else f"{bar.label[: _LONGEST_NAME - 1]}…"
    return [name, f"{figure}, {place}"]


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
    return {"transform": [{"filter": "datum.from < datum.to"}], "mark": "rule", "encoding": encoding}


def _bars() -> list[Spec]:
    share = {"field": "share", "type": "quantitative", "axis": None, "scale": {"nice": False}}
    bar = {"mark": {"type": "bar", "height": {"band": 0.8}}, "encoding": {"x": share, **FILL}}
    return [bar, _range(share), *_words({**share, "field": "to"}, dx=5)]


def _dots(series: list[Curve], title: Title) -> list[Spec]:
    axis = {"format": "%", "tickCount": 4, "title": "Share of the fastest"}
    share = {"field": "share", "type": "quantitative", "axis": axis, "scale": {"nice": False}}
    legend = {"columns": 2, "title": None}

    def by_series(values: list[str]) -> Spec:
        scale = {"domain": [one.label for one in series], "range": values}
        return {"field": "series", "type": "nominal", "scale": scale, "legend": legend}

    colour = by_series([looks.colour(one, title.theme) for one in series])
    shape = by_series([looks.shape(one, title.theme) for one in series])
    dots = {
        "mark": {"type": "point", "filled": True, "size": 80, "opacity": 0.9},
        "encoding": {"x": share, "color": colour, "shape": shape},
    }
    return [_range(share, color=colour), dots, *_words({"value": "width"}, dx=12, dy=-5, lineHeight=12)]
