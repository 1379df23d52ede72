"""A device's colour, dashes and marker. No two have the same colour and marker, nor the same colour and dashes."""

from __future__ import annotations

from .model import GREY, Curve, Spec, Theme

# Okabe and Ito's palette for colour-blind readers, without its yellow, which is faint on white.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ([1, 0], [6, 3], [1.5, 2.5], [9, 3, 2, 3])
_SHAPES = ("circle", "square", "triangle-up", "diamond", "triangle-down")
_DASH_SHAPE = "M-1.2,-.2h.9v.4h-.9Z M.3,-.2h.9v.4h-.9Z"
# Viridis, without its lightest end.
_LEVELS = ("#440154", "#46327e", "#365c8d", "#277f8e", "#1fa187", "#4ac16d", "#a0da39")


def _number(curve: Curve, theme: Theme) -> int:
    """An outlier has a look that no device has."""
    if curve.is_level or curve.look == GREY:
        return curve.look
    if curve.outlier is None:
        return theme.style(curve.look).number
    return max((style.number for style in theme.styles.values()), default=0) + 1 + curve.outlier


def colour(curve: Curve, theme: Theme, levels: int = 1) -> str:
    if curve.is_level:
        return _LEVELS[round(curve.look * (len(_LEVELS) - 1) / max(1, levels - 1))]
    if curve.look == GREY:
        return "#808080"
    chosen = theme.style(curve.look).colour if curve.outlier is None else None
    return chosen or _COLOURS[_number(curve, theme) % len(_COLOURS)]


def dashes(curve: Curve, theme: Theme) -> list[float]:
    own = 0 if curve.is_level else max(0, _number(curve, theme)) // len(_COLOURS) % len(_DASHES)
    return list(_DASHES[1 if curve.is_guide else own])


def shape(curve: Curve, theme: Theme) -> str:
    return _DASH_SHAPE if curve.is_guide else _SHAPES[_number(curve, theme) % len(_SHAPES)]


def device(curve: Curve, theme: Theme) -> int | None:
    """Return the number by which the page shows or hides the curve's device in all charts, if it is one's."""
    return None if curve.is_level or curve.look == GREY else theme.style(curve.look).number


def key(curves: list[Curve], theme: Theme, mark: str, levels: int = 1) -> list[Spec]:
    """Return the entries of a legend. `mark` is `line`, `marked line`, `point` or `bar`."""
    return [
        {
            "series": label,
            "device": device(curve, theme),
            "isWholeDevice": device(curve, theme) is not None and curve.outlier is None and not curve.is_guide,
            "colour": colour(curve, theme, levels),
            "dashes": dashes(curve, theme) if mark.endswith("line") else None,
            "shape": "square" if mark == "bar" else None if mark == "line" or curve.is_guide else shape(curve, theme),
        }
        for label, curve in {curve.label: curve for curve in curves}.items()
    ]
