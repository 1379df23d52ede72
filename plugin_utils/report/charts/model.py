"""What a chart is made of."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ...cautions import Note

# A part of a Vega-Lite specification, or one row of its data.
Spec = dict[str, Any]
Point = tuple[float | str, float | None]

# The look of what is no tested device.
GREY = -1
_OPTIONAL_COLUMNS = {"load": "Load", "low": "Lowest", "high": "Highest", "error": "Error (%)"}

# Okabe and Ito's palette for colour-blind readers, without its yellow, which is faint on white.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ([1, 0], [6, 3], [1.5, 2.5], [9, 3, 2, 3])
# One more than the colours, so that no two of the first devices share either, and later ones never share both.
_SHAPES = ("circle", "square", "triangle-up", "diamond", "triangle-down", "cross", "triangle-right", "triangle-left")
_DASH_SHAPE = "M-1.2,-.2h.9v.4h-.9Z M.3,-.2h.9v.4h-.9Z"
# Viridis, without its lightest end.
_LEVELS = ("#440154", "#46327e", "#365c8d", "#277f8e", "#1fa187", "#4ac16d", "#a0da39")


@dataclass(frozen=True)
class Curve:
    """Curves with one `label` share an entry in the legend.

    `look` numbers a tested device, or with `is_level` one of some ordered levels, such as read shares. A guide is no
    measurement. An `outlier` has its rank among those that stray from a band. A device's line can have several
    pieces, and only those with one number make a band. A band of a large run counts its `undrawn_outliers`.

    The other lists are empty or have an item for each point. A point that has a note is drawn hollow, `loads` name the
    points, and `ranges` are the lowest and the highest of the values that each stands for. `errors` are half the
    widths of their 95% intervals, as shares.
    """

    label: str
    look: int
    points: list[Point]
    notes: list[Note | None] = field(default_factory=list)
    is_guide: bool = False
    is_level: bool = False
    loads: list[str] = field(default_factory=list)
    ranges: list[tuple[float, float]] = field(default_factory=list)
    outlier: int | None = None
    piece: int = 0
    errors: list[float | None] = field(default_factory=list)
    undrawn_outliers: int = 0


@dataclass(frozen=True)
class Axis:
    """The title and the scale of an axis.

    `kind` is `linear` (from 0), `close` (round the data), `log`, `whole` (counting), `names` or `time`.
    """

    title: str
    kind: str = "linear"


@dataclass(frozen=True)
class Style:
    """How a device is drawn. `number` picks its colour, dashes and marker. The drives of a `band` share theirs."""

    number: int
    colour: str | None = None
    band: str | None = None


@dataclass(frozen=True)
class Theme:
    """What all charts of a page share. `styles` are by look, and the size is that of a chart in a file.

    One that `is_crowded` is of a large run, and draws fewer outliers, each in the colour of its band.
    """

    styles: Mapping[int, Style] = field(default_factory=dict)
    width: int = 640
    height: int = 260
    is_crowded: bool = False

    def style(self, look: int) -> Style:
        return self.styles.get(look) or Style(look)


@dataclass(frozen=True)
class Title:
    """A page explains its `cautions` once, so a chart shows them only when it is saved alone.

    `table` is the one of the run that has the chart's figures. `codes` are of the cautions on the figures that the
    chart shows, whose letters a page sets beside its title.
    """

    text: str
    subtitle: str
    remarks: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()
    theme: Theme = field(default_factory=Theme)
    table: str = "averages"
    codes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Chart:
    """A Vega-Lite specification with its data, as it is saved alone.

    `rows` have a `series`, and lists of its `x`, `y` and `note`. `headings` name those four in a table. A page sets the
    title, the `remarks` and the legend itself, the last from the `key`.
    """

    title: Title
    kind: str
    headings: tuple[str, str, str, str]
    spec: Spec
    rows: list[Spec]
    remarks: tuple[str, ...] = ()
    key: list[Spec] = field(default_factory=list)

    @property
    def whole_title(self) -> str:
        """Return the text by which a style chooses it."""
        return f"{self.title.text}, {self.title.subtitle}"

    @property
    def name(self) -> str:
        """Return a name that tells the chart from the others of its report."""
        return f"{self.title.text} ({self.title.subtitle}), {self.headings[1]}"

    @property
    def columns(self) -> dict[str, str]:
        """Return the headings of the chart's CSV file, by the lists of the rows that they stand for."""
        optional = {name: title for name, title in _OPTIONAL_COLUMNS.items() if any(row[name] for row in self.rows)}
        return {**dict(zip(("series", "x", "y", "note"), self.headings, strict=True)), **optional}

    def whole_spec(self) -> Spec:
        return {**self.spec, "data": {"values": self.rows}}


# A device's colour, dashes and marker. No two have the same colour and marker, nor the same colour and dashes.


def _number(curve: Curve, theme: Theme) -> int:
    """An outlier has a look that no device has, or in a large run one that its band has not."""
    if curve.is_level or curve.look == GREY:
        return curve.look
    if curve.outlier is None:
        return theme.style(curve.look).number
    if theme.is_crowded:
        return theme.style(curve.look).number + 1 + curve.outlier
    return max((style.number for style in theme.styles.values()), default=0) + 1 + curve.outlier


def colour(curve: Curve, theme: Theme, levels: int = 1) -> str:
    if curve.is_level:
        return _LEVELS[round(curve.look * (len(_LEVELS) - 1) / max(1, levels - 1))]
    if curve.look == GREY:
        return "#808080"
    if theme.is_crowded:
        # Among many bands, an outlier has the colour of its own.
        curve = replace(curve, outlier=None)
    chosen = theme.style(curve.look).colour if curve.outlier is None else None
    return chosen or _COLOURS[_number(curve, theme) % len(_COLOURS)]


def dashes(curve: Curve, theme: Theme) -> list[float]:
    if theme.is_crowded and curve.outlier is not None:
        return list(_DASHES[1 + curve.outlier])
    own = 0 if curve.is_level else max(0, _number(curve, theme)) // len(_COLOURS) % len(_DASHES)
    return list(_DASHES[1 if curve.is_guide else own])


def shape(curve: Curve, theme: Theme) -> str:
    return _DASH_SHAPE if curve.is_guide else _SHAPES[_number(curve, theme) % len(_SHAPES)]


def device_look(curve: Curve, theme: Theme) -> int | None:
    """Return the number by which the page shows or hides the curve's device in all charts, if it is one's.

    An outlier has none, so that it stays when its band is hidden.
    """
    is_apart = curve.is_level or curve.look == GREY or curve.outlier is not None
    return None if is_apart else theme.style(curve.look).number


def look_key(curves: list[Curve], theme: Theme, mark: str, levels: int = 1) -> list[Spec]:
    """Return the entries of a legend. `mark` is `line`, `marked line`, `point` or `bar`."""
    return [
        {
            "series": label,
            "device": device_look(curve, theme),
            "colour": colour(curve, theme, levels),
            "dashes": dashes(curve, theme) if mark.endswith("line") else None,
            "shape": "square" if mark == "bar" else None if mark == "line" or curve.is_guide else shape(curve, theme),
        }
        for label, curve in {curve.label: curve for curve in curves}.items()
    ]
