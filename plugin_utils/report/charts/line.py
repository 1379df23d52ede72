"""Line charts."""

from __future__ import annotations

from typing import Any

from . import looks
from .frame import HEIGHT, channel, framed, noted, row_of
from .model import Axis, Chart, Curve, Spec, Title

_MOST_MARKED_POINTS = 40


def lines(title: Title, x: Axis, y: Axis, curves: list[Curve], *, markers: bool = True) -> list[Chart]:
    """Return a line chart, or nothing if there is nothing to draw."""
    every = ((curve, row_of(curve, x, y)) for curve in curves)
    drawn = [(curve, row) for curve, row in every if any(value is not None for value in row["y"])]
    if not drawn:
        return []
    rows = [{**row, "line": number} for number, (_, row) in enumerate(drawn)]
    by_label = {curve.label: curve for curve, _ in drawn}
    levels = max((curve.look for curve in curves if curve.is_level), default=0) + 1
    is_marked = markers and all(len(row["x"]) <= _MOST_MARKED_POINTS for row in rows)
    is_hollow = is_marked and any(any(row["note"]) for row in rows)
    longest = max(map(len, by_label))
    legend: Spec = {"columns": 5 if longest <= 12 else 3 if longest <= 22 else 2 if longest <= 40 else 1, "title": None}
    legend |= (
        {"symbolStrokeWidth": 0} if is_marked else {"symbolType": "stroke", "symbolSize": 500, "symbolStrokeWidth": 2}
    )

    def by_series(values: list[Any]) -> Spec:
        scale = {"domain": list(by_label), "range": values}
        return {"field": "series", "type": "nominal", "scale": scale, "legend": legend}

    line = {
        "mark": {
            "type": "line",
            "strokeWidth": 1.8 if is_marked else 1.4,
            "invalid": "break-paths-show-domains",
            "strokeJoin": "round",
        },
        "encoding": {
            "detail": {"field": "line"},
            "order": {"field": "order"},
            "strokeDash": by_series(list(map(looks.dashes, by_label.values()))),
        },
    }
    shape = by_series(list(map(looks.shape, by_label.values())))
    dots = [
        {
            "transform": [{"filter": which}],
            "mark": {"type": "point", "opacity": 1, **mark},
            "encoding": {"shape": shape, **more},
        }
        for which, mark, more in (
            ("!datum.guide", {"filled": True, "size": 48}, {}),
            ("datum.note", {"filled": True, "size": 12}, {"color": {"value": "white"}}),
        )
    ]
    spec = {
        "height": HEIGHT,
        "transform": [{"flatten": ["x", "y", "note"]}, {"window": [{"op": "row_number", "as": "order"}]}],
        "encoding": {
            "x": channel("x", x, rows),
            "y": channel("y", y, rows),
            "color": by_series([looks.colour(curve, levels) for curve in by_label.values()]),
        },
        "layer": [line, *dots[: is_marked + is_hollow]],
    }
    hollow = (f"Hollow points: {noted([curve for curve, _ in drawn])}.",) if is_hollow else ()
    return [Chart(title, "lines", ("Series", x.title, y.title, "Note"), framed(spec, title, hollow), rows)]
