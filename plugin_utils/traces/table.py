"""Traces that are tables, with a line for each I/O. A layout says what their columns mean."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from ..validation.models import Many, Name, Schema, Some, Whole, refuse_repeats
from ..validation.units import Size
from .event import Event, event, whole

_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 1000, "100ns": 100, "ns": 1}
_TIME = re.compile(rb"(\d{1,20})(?:[.,](\d{1,20}))?")

# A column's number, counted from 1, or its name in the header.
Column = Annotated[Whole, Field(ge=1)] | Name
Word = Annotated[Name, BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)]


class TableLayout(Schema):
    """`offset_unit` and `size_unit` are the bytes that those columns count in.

    `read` and `write` are the words in the column `kind`. Lines with a word of `skip` are counted and not replayed.
    """

    kind: Column
    offset: Column
    size: Column
    time: Column | None = None
    time_unit: Literal["s", "ms", "us", "100ns", "ns"] | None = None
    offset_unit: Annotated[Size, Field(ge=1)] = 1
    size_unit: Annotated[Size, Field(ge=1)] = 1
    disk: Many[Column] = Field(default_factory=list)
    read: Some[Word] = Field(default_factory=lambda: ["r", "read"])
    write: Some[Word] = Field(default_factory=lambda: ["w", "write"])
    skip: Many[Word] = Field(default_factory=list)

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if (self.time is None) != (self.time_unit is None):
            raise ValueError("give `time` and `time_unit` together")
        refuse_repeats([*self.read, *self.write, *self.skip], "the word")
        refuse_repeats(self.columns, "the column")
        return self

    @property
    def columns(self) -> list[int | str]:
        return [self.kind, self.offset, self.size, *([self.time] if self.time else []), *self.disk]


class Table:
    """Parse the lines of one table. Its first line shows the separator, and may be a header.

    `header` has the usual names of all its columns, if it has a published layout. A header with those names may have
    them in any order. With `blank_kind`, a line without a kind is counted under that word.
    """

    def __init__(self, layout: TableLayout, header: tuple[str, ...] = (), blank_kind: str | None = None) -> None:
        self.has_unknown_header = self.has_usual_header = False
        self._layout, self._header = layout, header
        self._separator: bytes | None = None
        self._places: list[int] = []
        self._titles: list[bytes] = []
        self._width = 0
        words = {"skipped": layout.skip, "read": layout.read, "write": layout.write}
        self._kinds = {word.encode(): kind for kind, own in words.items() for word in own}
        if blank_kind:
            self._kinds[b""] = blank_kind
        self._time: Callable[[bytes], int] | None = self._nanoseconds if layout.time else None

    def __call__(self, line: bytes) -> Event | None:
        # Further down, a line that starts with # can be a spreadsheet's error in the place of a number.
        if (not self._places and line.startswith((b"#", b"sep="))) or not line.strip(b',;" \t'):
            return None
        if not self._places:
            self._separator = next((mark for mark in (b"\t", b";", b",") if mark in line), None)
        cells = [cell.strip(b' \t"') for cell in line.rstrip(b",;").split(self._separator)]
        if not self._places:
            self._begin(cells)
        return None if cells == self._titles else self._event(cells)

    def _begin(self, cells: list[bytes]) -> None:
        """Find the place of each column."""
        columns, names = self._layout.columns, [_plain(cell.decode(errors="replace")) for cell in cells]
        if not any(_TIME.fullmatch(cell) for cell in cells):
            self._titles = cells
            usual = [self._header[int(column) - 1] for column in columns] if self._header else []
            self.has_unknown_header = not usual or not {*map(_plain, usual)} <= {*names}
            self.has_usual_header = not self.has_unknown_header
            columns = columns if self.has_unknown_header else [*usual]
        if missing := [name for name in columns if isinstance(name, str) and _plain(name) not in names]:
            raise ValueError(f"it is no header with a column {missing[0]!r}")
        self._places = [names.index(_plain(one)) if isinstance(one, str) else one - 1 for one in columns]
        is_by_place = not self._titles or self.has_unknown_header
        self._width = max(max(self._places) + 1, len(self._header) if is_by_place else 0)

    def _event(self, cells: list[bytes]) -> Event:
        if len(cells) < self._width:
            raise ValueError(f"it has {len(cells)} columns, where {self._width} are needed")
        word, offset, size, *rest = [cells[place] for place in self._places]
        layout = self._layout
        if (kind := self._kinds.get(word.lower())) is None:
            raise ValueError(f"its kind is neither {' nor '.join([*layout.read, *layout.write, *layout.skip])}")
        time_ns = self._time(rest.pop(0)) if self._time else 0
        place, length = whole(offset, "offset") * layout.offset_unit, whole(size, "size") * layout.size_unit
        return event(time_ns, kind, place, length, b"/".join(rest))

    def _nanoseconds(self, text: bytes) -> int:
        unit = _NANOSECONDS[self._layout.time_unit or "s"]
        if text.isdigit():
            return whole(text, "timestamp") * unit
        # A comma is a decimal mark only between semicolons. Elsewhere it could part thousands.
        found = _TIME.fullmatch(text) if self._separator == b";" or b"," not in text else None
        if not found or unit < _NANOSECONDS["us"]:
            raise ValueError(f"the timestamp is not a {'whole ' if unit < _NANOSECONDS['us'] else ''}number")
        return int(found[1]) * unit + int(int(found[2]) * unit // 10 ** len(found[2]))


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).lower()
