"""The kinds of chart, as SVG."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import altair as alt
import vl_convert

from . import words

# Okabe and Ito's palette for colour-blind readers, without its yellow, which is faint on white.
_DISTINCT = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
# Further colours are harder to tell apart, so their lines are dashed too.
_COLOURS = (*_DISTINCT, "#882255", "#999933", "#4B3AA8", "#999999", "#7A4B1E")
_DASHES = ([1, 0], [7, 3], [2, 2], [9, 3, 2, 3])
_FONT = "Liberation Sans, Arial, Helvetica, sans-serif"
_MOST_MARKED_POINTS = 40
_LONGEST_SHORT_LABEL = 16

Point = tuple[float | str, float | None]


@dataclass(frozen=True)
class Curve:
    """Curves with one `label` share an entry in the legend, and `look` picks the colour. A guide is dashed."""

    label: str
    look: int
    points: list[Point]
    is_guide: bool = False


@dataclass(frozen=True)
class Axis:
    """`kind` is `linear` (from 0), `close` (round the data), `log`, `whole` (counting) or `names`."""

    title: str
    kind: str = "linear"


@dataclass(frozen=True)
class Title:
    text: str
    subtitle: str
    remark: str = ""


def lines(title: Title, x: Axis, y: Axis, curves: list[Curve]) -> list[str]:
    """The chart, or nothing if there is nothing to draw."""
    values = _values(curves, x, y)
    if not any(value["y"] is not None for value in values):
        return []
    marked = all(len(curve.points) <= _MOST_MARKED_POINTS for curve in curves)
    base = _base(curves, x, y, values).encode(detail="line:N", order="order:Q")
    looks = {curve.label: curve for curve in curves}
    dashes = [_DASHES[1 if curve.is_guide else curve.look // len(_DISTINCT) % len(_DASHES)] for curve in looks.values()]
    drawn = base.mark_line(strokeWidth=1.8, invalid="break-paths-show-domains", aria=False)
    if any(dash != _DASHES[0] for dash in dashes):
        scale = alt.Scale(domain=list(looks), range=dashes)
        drawn = drawn.encode(strokeDash=alt.StrokeDash("series:N", scale=scale, legend=None))
    dots = base.transform_filter("!datum.guide").mark_circle(size=26, opacity=1, aria=False)
    return _svg(alt.layer(drawn, dots) if marked else drawn, title, values)


def bars(title: Title, x: Axis, y: Axis, curves: list[Curve]) -> list[str]:
    """Curves with one label make one bar of their mean, with a line over their range."""
    grouped: dict[tuple[str, object], list[float]] = {}
    for value in _values(curves, x, y):
        if value["y"] is not None:
            grouped.setdefault((value["series"], value["x"]), []).append(value["y"])
    values = [
        {"series": label, "x": place, "y": (mean := sum(found) / len(found)), "text": words.number(mean)}
        | {"low": min(found), "high": max(found)}
        for (label, place), found in grouped.items()
    ]
    if not values:
        return []
    labels = list(dict.fromkeys(curve.label for curve in curves))
    base = _base(curves, x, y, values).encode(xOffset=alt.XOffset("series:N", sort=labels))
    upright = {"angle": 270, "align": "left", "dx": 4} if len(values) > 8 else {"dy": -7}
    top = base.encode(y=alt.Y("high:Q", title=y.title), color=alt.value("#222"))
    layers = (
        base.mark_bar(),
        top.mark_rule().encode(y2="low:Q"),
        top.mark_text(fontSize=10, **upright).encode(text="text:N"),
    )
    return _svg(alt.layer(*layers), title, values)


def heat_map(title: Title, x: Axis, y: Axis, cells: list[tuple[str, str, float]]) -> list[str]:
    values = [{"x": column, "y": row, "value": value, "text": words.number(value)} for column, row, value in cells]
    if not values:
        return []
    columns, rows = (list(dict.fromkeys(str(cell[index]) for cell in cells)) for index in (0, 1))
    base = alt.Chart(alt.NamedData("rows")).encode(
        x=alt.X("x:N", title=x.title, sort=columns, axis=alt.Axis(labelAngle=0)),
        y=alt.Y("y:N", title=y.title, sort=rows),
    )
    shade = alt.Color("value:Q", scale=alt.Scale(range=["#f3f8fc", "#56B4E9"], interpolate="rgb"), legend=None)
    return _svg(base.mark_rect().encode(color=shade) + base.mark_text(fontSize=10).encode(text="text:N"), title, values)


def _values(curves: list[Curve], x: Axis, y: Axis) -> list[dict[str, Any]]:
    return [
        {"series": curve.label, "line": line, "order": order, "guide": curve.is_guide, "x": across, "y": up}
        for line, curve in enumerate(curves)
        for order, (across, up) in enumerate(curve.points)
        # A logarithmic scale has no place for 0.
        if (across or x.kind != "log") and (up or y.kind != "log")
    ]


def _base(curves: list[Curve], x: Axis, y: Axis, values: list[dict[str, Any]]) -> Any:
    colours = {curve.label: _COLOURS[curve.look % len(_COLOURS)] for curve in curves}
    is_compact = len(colours) > 2 and max(map(len, colours)) <= _LONGEST_SHORT_LABEL
    legend = alt.Legend(direction="horizontal", columns=4) if is_compact else alt.Legend(direction="vertical")
    scale = alt.Scale(domain=list(colours), range=list(colours.values()))
    return alt.Chart(alt.NamedData("rows")).encode(
        x=alt.X(**_channel("x", x, values)),
        y=alt.Y(**_channel("y", y, values)),
        color=alt.Color("series:N", scale=scale, title=None, legend=legend),
    )


def _channel(field: str, axis: Axis, values: list[dict[str, Any]]) -> dict[str, Any]:
    if axis.kind == "names":
        names = list(dict.fromkeys(str(value[field]) for value in values))
        marks = alt.Axis(labelAngle=-45 if sum(map(len, names)) > 60 else 0)
        return {"shorthand": f"{field}:N", "title": axis.title, "sort": names, "axis": marks}
    scale = (
        alt.Scale(type="log", nice=False, padding=10) if axis.kind == "log" else alt.Scale(zero=axis.kind == "linear")
    )
    marks = alt.Axis(tickCount=6, tickMinStep=1) if axis.kind == "whole" else alt.Axis(tickCount=6)
    return {"shorthand": f"{field}:Q", "title": axis.title, "scale": scale, "axis": marks}


def _svg(chart: Any, title: Title, values: list[dict[str, Any]]) -> list[str]:
    below = [*filter(None, (title.subtitle, title.remark))]
    heading = alt.TitleParams(title.text, subtitle=below, anchor="start", subtitleColor="#555", offset=10, limit=520)
    styled = (
        chart.properties(width=460, height=250, title=heading)
        .configure(font=_FONT)
        .configure_view(stroke=None)
        .configure_axis(
            gridColor="#e6e6e6", labelFontSize=11, titleFontWeight="normal", titleFontSize=12, titlePadding=10
        )
        .configure_legend(orient="bottom", labelFontSize=11, labelLimit=440, symbolLimit=0, symbolDash=[1, 0])
    )
    # The rows are added afterwards, because validating each one is what makes Altair slow.
    return [vl_convert.vegalite_to_svg({**styled.to_dict(validate=False), "datasets": {"rows": values}})]
