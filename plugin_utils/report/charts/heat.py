"""Heat maps."""

from __future__ import annotations

from .frame import LISTS, channel, framed, noted, row_of, starred
from .model import Axis, Chart, Curve, Title


def heat_map(title: Title, x: Axis, y: Axis, unit: str, curves: list[Curve]) -> list[Chart]:
    """Return a heat map in which each curve is a row of cells."""
    rows = [
        {
            **row_of(one, x, y, title.theme),
            "text": [starred(value, note) for (_, value), note in zip(one.points, one.notes, strict=True)],
        }
        for one in curves
        if one.points
    ]
    if not rows:
        return []
    shade = {"field": "y", "type": "quantitative", "legend": None}
    spec = {
        "height": min(title.theme.height, 50 * len(rows)),
        "transform": [{"flatten": [*LISTS, "text"]}],
        "encoding": {
            "x": channel("x", x, rows),
            "y": {"field": "series", "type": "nominal", "sort": None, "title": y.title},
        },
        "layer": [
            {
                "mark": {"type": "rect", "stroke": "white"},
                "encoding": {"color": {**shade, "scale": {"range": ["#f3f8fc", "#56B4E9"], "interpolate": "rgb"}}},
            },
            {"mark": {"type": "text", "fontSize": 11, "color": "#111111"}, "encoding": {"text": {"field": "text"}}},
        ],
    }
    brief, full = noted("*", curves)
    return [Chart(title, "heat map", (y.title, x.title, unit, "Note"), framed(spec, title, full), rows, brief)]
