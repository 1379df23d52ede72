"""The words inside a line chart, placed so that they do not print over each other.

`export` has no browser that could measure them, so their places are estimated from the data, with room to spare.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from .model import Axis, Spec

# The names of more curves' points would cover each other.
_MOST_NAMED_CURVES = 2
# The widths of a plot on a phone, in half a page and in a whole one. Each has the names of the last, and more.
_WIDTHS = (160, 240, 480, 900)
# In pixels: a letter and a line of a label, and the gap between a label and its point.
_LETTER, _LINE, _GAP = 6, 12, 6
# An axis is lengthened to a round number, so the data may have only this share of it.
_FILLED = 0.8
# A name stands to the left of its point, unless the point is within this share of the plot's left edge.
_NEAR_THE_AXIS = 0.2
_WORDS = {"color": {"value": "#555"}}


@dataclass(frozen=True)
class _Label:
    """`across` and `ups` are its point's place as shares of the axes, with a height for each scale that y can have."""

    row: Spec
    at: int
    across: float
    ups: tuple[float, ...]

    @property
    def side(self) -> int:
        return 1 if self.across < _NEAR_THE_AXIS else -1

    def span(self, width: float) -> list[float]:
        start = self.across * width * _FILLED + self.side * _GAP
        return sorted([start, start + self.side * _LETTER * len(self.row["load"][self.at])])

    def touches(self, other: _Label, width: float, height: float) -> bool:
        """Tell whether the two touch at this width or any greater one."""
        first, second = sorted([self, other], key=lambda label: label.across)
        apart = min(abs(up - others) for up, others in zip(self.ups, other.ups, strict=True)) * height * _FILLED
        return apart < _LINE and first.span(width)[1] + _LETTER > second.span(width)[0]


def _shares(values: list[Any], kind: str) -> Callable[[Any], float]:
    """Return what gives a value's place on an axis of that kind, from 0 to 1."""
    names = list(dict.fromkeys(values))
    scales: dict[str, Callable[[Any], float]] = {
        "names": names.index,
        "time": lambda value: datetime.fromisoformat(value).timestamp(),
        "log": lambda value: math.log(value if value > 0 else min((one for one in names if one > 0), default=1)),
    }
    scale = scales.get(kind, float)
    places = [*map(scale, names), *([0.0] if kind == "linear" else [])]
    # Each name has a stretch of the axis, and stands in its middle.
    margin = 0.5 if kind == "names" else 0
    low, high = min(places) - margin, max(places) + margin
    return lambda value: (scale(value) - low) / (high - low) if high > low else 0.5


def name_points(rows: list[Spec], x: Axis, y: Axis, height: int) -> list[Spec]:
    """Return the layer that names the points of a few curves. Of many, the furthest has the names for all.

    Each row gets the lists `room`, with the width of plot from which each name is shown, and `side`.
    """
    named = [row for row in rows if row["load"]]
    if not named:
        return []
    if len(named) > _MOST_NAMED_CURVES:
        named = [max(named, key=lambda row: max(row["x"]))]
    across = _shares([value for row in rows for value in row["x"]], x.kind)
    heights = [value for row in rows for name in ("y", "low", "high") for value in row[name] if value is not None]
    ups = [_shares(heights, kind) for kind in ("linear" if y.kind == "log" else y.kind, "log")]
    waiting = [
        _Label(row, at, across(row["x"][at]), tuple(up(value) for up in ups))
        for row in named
        for at, value in enumerate(row["y"])
        if value is not None
    ]
    # The ends of a curve say most about it.
    waiting.sort(key=lambda label: (label.at != len(label.row["y"]) - 1, label.at != 0, -label.at))
    for row in rows:
        row["room"], row["side"] = [None] * len(row["load"]), [None] * len(row["load"])
    placed: list[_Label] = []
    for width in _WIDTHS:
        for label in (one for one in waiting if one.row["room"][one.at] is None):
            if not any(label.touches(other, width, height) for other in placed):
                label.row["room"][label.at], label.row["side"][label.at] = width, label.side
                placed.append(label)
    beside = {"align": {"expr": "datum.side > 0 ? 'left' : 'right'"}, "dx": {"expr": f"datum.side * {_GAP}"}}
    return [
        {
            "transform": [{"filter": f"isValid(datum.y) && datum.room && datum.room <= max(width, {_WIDTHS[0]})"}],
            "mark": {"type": "text", **beside, "dy": -7, "fontSize": 10},
            "encoding": {"text": {"field": "load"}, **_WORDS},
        }
    ]


def mark_events(events: Mapping[str, str], rows: list[Spec], x: Axis) -> list[Spec]:
    """Return the layers with a rule for each event and its words. Those of close events stand together, at the last."""
    if not events:
        return []
    across = _shares([*(value for row in rows for value in row["x"]), *events], x.kind)
    texts: list[Spec] = []
    for place in sorted(events, key=across):
        is_close = texts and (across(place) - across(texts[-1]["x"])) * _WIDTHS[1] < _LINE
        texts.append(
            {"x": place, "text": f"{texts.pop()['text']}, then {events[place]}" if is_close else events[place]}
        )
    upright = {"angle": 270, "align": "right", "baseline": "top", "dy": 3}
    top = {"y": {"value": 0}}
    return [
        {
            "data": {"values": [{"x": place} for place in events]},
            "mark": {"type": "rule", "strokeDash": [2, 2]},
            "encoding": {**top, "y2": {"value": "height"}, "color": {"value": "#808080"}},
        },
        {
            "data": {"values": texts},
            "mark": {"type": "text", **upright, "fontSize": 10, "limit": {"expr": "height"}},
            "encoding": {**top, "text": {"field": "text"}, **_WORDS},
        },
    ]
