"""Line charts."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from . import frame, labels, model
from .frame import LISTS, about_bands, channel, framed, noted, row_of
from .model import Axis, Chart, Curve, Spec, Title

_MOST_MARKED_POINTS = 40


def lines(
    title: Title,
    x: Axis,
    y: Axis,
    curves: list[Curve],
    *,
    markers: bool = True,
    events: Mapping[str, str] | None = None,
) -> list[Chart]:
    """Return a line chart, or nothing if there is nothing to draw. `events` are marked at their places on the axis."""
    theme = title.theme
    every = ((curve, row_of(curve, x, y, theme)) for curve in frame.merge_into_bands(curves, theme))
    drawn = [(curve, row) for curve, row in every if any(value is not None for value in row["y"])]
    if not drawn:
        return []
    shown, rows = [curve for curve, _ in drawn], [{**row, "line": number} for number, (_, row) in enumerate(drawn)]
    by_label = {curve.label: curve for curve in shown}
    levels = max((curve.look for curve in curves if curve.is_level), default=0) + 1
    is_marked = markers and all(len(row["x"]) <= _MOST_MARKED_POINTS for row in rows)
    columns = max(1, min(5, theme.width // (6 * max(map(len, by_label)) + 50)))
    legend: Spec = {"columns": columns, "title": None}
    legend |= (
        {"symbolStrokeWidth": 0} if is_marked else {"symbolType": "stroke", "symbolSize": 500, "symbolStrokeWidth": 2}
    )

    def by_series(values: list[Any]) -> Spec:
        return {
            "field": "series",
            "type": "nominal",
            "scale": {"domain": list(by_label), "range": values},
            "legend": legend,
        }

    order = {"detail": {"field": "line"}, "order": {"field": "order"}}
    line = {
        "mark": {
            "type": "line",
            "strokeWidth": 1.8 if is_marked else 1.4,
            "invalid": "break-paths-show-domains",
            "strokeJoin": "round",
        },
        "encoding": {**order, "strokeDash": by_series([model.dashes(curve, theme) for curve in by_label.values()])},
    }
    shapes = by_series([model.shape(curve, theme) for curve in by_label.values()])
    names = labels.name_points(rows, x, y, theme.height)
    lists = [*LISTS, *(["room", "side"] if names else [])]
    spec = {
        "height": theme.height,
        "transform": [{"flatten": lists}, *_as_dates(x), {"window": [{"op": "row_number", "as": "order"}]}],
        "encoding": {
            "x": channel("x", x, rows),
            "y": channel("y", y, rows),
            "color": by_series([model.colour(curve, theme, levels) for curve in by_label.values()]),
        },
        "layer": [
            *_ranges(rows),
            line,
            *frame.error_bars(rows, "y", {"field": "y"}),
            *(_markers(rows, shapes) if is_marked else _lone_points(rows)),
            *names,
            *labels.mark_events(events or {}, rows, x),
        ],
    }
    brief, full = noted("Hollow points:", shown if is_marked else [])
    remarks = (*about_bands(shown, title, "with their range shaded"), *frame.about_errors(rows))
    key = model.look_key(shown, theme, "marked line" if is_marked else "line", levels)
    headings = ("Series", x.title, y.title, "Note")
    return [Chart(title, "lines", headings, framed(spec, title, (*remarks, *full)), rows, (*remarks, *brief), key)]


def _as_dates(x: Axis) -> list[Spec]:
    """Vega-Lite parses the dates of a field that is in its data, but not those that come out of a `flatten`."""
    return [{"calculate": "toDate(datum.x)", "as": "x"}] if x.kind == "time" else []


def _ranges(rows: list[Spec]) -> list[Spec]:
    """Shade each curve's range. A shade at one place would have no width, so that is a line."""
    area = {
        "transform": [{"filter": "isValid(datum.low)"}],
        "mark": {"type": "area", "opacity": 0.22, "orient": "vertical"},
        "encoding": {"y": {"field": "low"}, "y2": {"field": "high"}, "detail": {"field": "line"}},
    }
    single = [row["line"] for row in rows if len(row["low"]) == 1]
    rule = {
        "transform": [{"filter": {"field": "line", "oneOf": single}}],
        "mark": {"type": "rule", "opacity": 0.4, "strokeWidth": 3},
        "encoding": {"y": {"field": "low"}, "y2": {"field": "high"}},
    }
    return [*([area] if any(row["low"] for row in rows) else []), *([rule] if single else [])]


def _lone_points(rows: list[Spec]) -> list[Spec]:
    """Mark the points that no line joins to a neighbour. A 0 becomes a gap if the reader chooses the log scale."""
    if all(len(row["y"]) > 1 and all(row["y"]) for row in rows):
        return []
    neighbours = [{"op": "lag", "field": "y", "as": "before"}, {"op": "lead", "field": "y", "as": "after"}]
    is_alone = "isValid(datum.y) && !isValid(datum.before) && !isValid(datum.after)"
    return [
        {
            "transform": [{"window": neighbours, "groupby": ["line"]}, {"filter": is_alone}],
            "mark": {"type": "point", "opacity": 1, "filled": True, "size": 20},
        }
    ]


def _markers(rows: list[Spec], shapes: Spec) -> list[Spec]:
    def layer(which: str, size: int, **more: Spec) -> Spec:
        mark = {"type": "point", "opacity": 1, "filled": True, "size": size}
        return {"transform": [{"filter": which}], "mark": mark, "encoding": {"shape": shapes, **more}}

    hollow = [layer("datum.note", 12, color={"value": "white"})] if any(row["note"] for row in rows) else []
    return [layer("!datum.guide", 48), *hollow]
