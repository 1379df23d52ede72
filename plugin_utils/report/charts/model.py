"""What a chart is made of."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ...runs.cautions import Note

# A part of a Vega-Lite specification, or one row of its data.
Spec = dict[str, Any]
Point = tuple[float | str, float | None]

# The look of what is no tested device.
GREY = -1


@dataclass(frozen=True)
class Curve:
    """Curves with one `label` share an entry in the legend.

    `look` numbers a tested device, or with `is_level` one of some ordered levels, such as read shares. A guide is no
    measurement. `notes` are those of its points, and a point that has one is drawn hollow.
    """

    label: str
    look: int
    points: list[Point]
    notes: list[Note | None] = field(default_factory=list)
    is_guide: bool = False
    is_level: bool = False


@dataclass(frozen=True)
class Axis:
    """The title and the scale of an axis.

    `kind` is `linear` (from 0), `close` (round the data), `log`, `whole` (counting) or `names`.
    """

    title: str
    kind: str = "linear"


@dataclass(frozen=True)
class Title:
    text: str
    subtitle: str
    remarks: tuple[str, ...] = ()


@dataclass(frozen=True)
class Chart:
    """A Vega-Lite specification with its data.

    `rows` have a `series`, and lists of its `x`, `y` and `note`. `headings` name those four in a table.
    """

    title: Title
    kind: str
    headings: tuple[str, str, str, str]
    spec: Spec
    rows: list[Spec]

    @property
    def name(self) -> str:
        """Return a name that tells the chart from the others of its report."""
        return f"{self.title.subtitle}: {self.title.text}, {self.headings[1]}"

    def whole_spec(self) -> Spec:
        return {**self.spec, "data": {"values": self.rows}}
