"""A device's colour, dashes and marker. No two have the same colour and marker, nor the same colour and dashes."""

from __future__ import annotations

from .model import GREY, Curve

# Okabe and Ito's palette for colour-blind readers, without its yellow, which is faint on white.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ([1, 0], [6, 3], [1.5, 2.5], [9, 3, 2, 3])
_SHAPES = ("circle", "square", "triangle-up", "diamond", "triangle-down")
_DASH_SHAPE = "M-1.2,-.2h.9v.4h-.9Z M.3,-.2h.9v.4h-.9Z"
# Viridis, without its lightest end.
_LEVELS = ("#440154", "#46327e", "#365c8d", "#277f8e", "#1fa187", "#4ac16d", "#a0da39")


def colour(curve: Curve, levels: int = 1) -> str:
    if curve.is_level:
        return _LEVELS[round(curve.look * (len(_LEVELS) - 1) / max(1, levels - 1))]
    return "#808080" if curve.look == GREY else _COLOURS[curve.look % len(_COLOURS)]


def dashes(curve: Curve) -> list[float]:
    return list(
        _DASHES[1 if curve.is_guide else 0 if curve.is_level else max(0, curve.look) // len(_COLOURS) % len(_DASHES)]
    )


def shape(curve: Curve) -> str:
    return _DASH_SHAPE if curve.is_guide else _SHAPES[curve.look % len(_SHAPES)]
