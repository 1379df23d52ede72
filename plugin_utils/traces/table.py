"""Traces that are tables, with a line for each I/O. A layout says what their columns mean."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from ..validation.models import Many, Name, Schema, Some, Whole, refuse_repeats
from ..validation.units import Size
from .formats import Event, event, whole

_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 1000, "100ns": 100, "ns": 1}
_TIME = re.compile(rb"(\d{1,20})(?:[.,](\d{1,20}))?")

# A column's number, counted from 1, or its name in the header.
Column = Annotated[Whole, Field(ge=1)] | Name
Word = Annotated[Name, BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)]

_SECTOR = 512
_YEAR_2001_NS = 10**18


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


class TableParser:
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


@dataclass(frozen=True)
class Preset:
    """`name` is for campaigns and `title` for reports. `header` has the usual name of each column.

    The plain numbers of a layout that `has_dates` could be anything, so it is recognised only by such times.
    """

    name: str
    title: str
    header: str
    layout: TableLayout
    has_dates: bool = False
    blank_kind: str | None = None

    def parser(self) -> TableParser:
        return TableParser(self.layout, tuple(self.header.split()), self.blank_kind)

    def fits(self, lines: list[bytes], *, is_named: bool) -> bool:
        parse = self.parser()
        try:
            times = [found.time_ns for found in map(parse, lines) if found]
        except ValueError:
            return False
        if is_named or parse.has_usual_header:
            return True
        if not times or (self.has_dates and min(times) < _YEAR_2001_NS):
            return False
        # Only MSR's words for reads and writes tell it from others without the names of its columns.
        return self.name == "msr" or not parse.has_unknown_header


def _layout(**columns: object) -> TableLayout:
    return TableLayout.model_validate(columns)


_IN_SECTORS = {"offset_unit": _SECTOR, "size_unit": _SECTOR}
_DISKSIM = {"time": 1, "disk": 2, "offset": 3, "size": 4, "kind": 5, "read": 1, "write": 0, **_IN_SECTORS}
PRESETS = (
    Preset(
        "msr",
        "MSR Cambridge CSV",
        "Timestamp Hostname DiskNumber Type Offset Size ResponseTime",
        _layout(time=1, time_unit="100ns", disk=[2, 3], kind=4, offset=5, size=6, read="read", write="write"),
    ),
    Preset(
        "alibaba",
        "Alibaba",
        "device_id opcode offset length timestamp",
        _layout(disk=1, kind=2, offset=3, size=4, time=5, time_unit="us", read="r", write="w"),
        has_dates=True,
    ),
    Preset(
        "tencent",
        "Tencent CBS",
        "Timestamp Offset Size IOType VolumeID",
        _layout(time=1, time_unit="s", offset=2, size=3, kind=4, disk=5, read=0, write=1, **_IN_SECTORS),
        has_dates=True,
    ),
    Preset(
        "spc",
        "SPC",
        "ASU LBA Size Opcode Timestamp",
        _layout(disk=1, offset=2, offset_unit=_SECTOR, size=3, kind=4, time=5, time_unit="s", read="r", write="w"),
    ),
    Preset(
        "systor",
        "SYSTOR",
        "Timestamp Response IOType LUN Offset Size",
        _layout(time=1, time_unit="s", kind=3, disk=4, offset=5, size=6, read="r", write="w"),
        has_dates=True,
        blank_kind="unanswered",
    ),
    # DiskSim counts milliseconds with a fraction. The SSD simulators that took its layout count whole nanoseconds.
    Preset("disksim", "DiskSim, in nanoseconds", "time device block size flags", _layout(time_unit="ns", **_DISKSIM)),
    Preset("disksim", "DiskSim, in milliseconds", "time device block size flags", _layout(time_unit="ms", **_DISKSIM)),
    Preset(
        "fiu",
        "FIU",
        "time pid process lba size operation major minor md5",
        _layout(time=1, time_unit="ns", offset=4, size=5, kind=6, disk=[7, 8], read="r", write="w", **_IN_SECTORS),
    ),
    Preset(
        "cloudphysics",
        "CloudPhysics",
        "version time op size lbn",
        # The kinds are SCSI's operation codes, in hexadecimal.
        _layout(
            time=2,
            time_unit="s",
            kind=3,
            size=4,
            offset=5,
            offset_unit=_SECTOR,
            read=["28", "88", "a8", "08"],
            write=["2a", "8a", "aa", "0a"],
        ),
    ),
)
PRESET_NAMES = tuple(dict.fromkeys(preset.name for preset in PRESETS))
PRESETS_BY_TITLE = {preset.title: preset for preset in PRESETS}


def find_preset(name: str, lines: list[bytes]) -> Preset:
    own = [preset for preset in PRESETS if preset.name == name]
    return next((preset for preset in own if preset.fits(lines, is_named=True)), own[0])


def fitting_presets(lines: list[bytes]) -> list[Preset]:
    """Return the layouts that fit the most of these lines, so that a later mistake is reported as one."""
    for count in (len(lines), 2, 1):
        found = {one.name: one for one in reversed(PRESETS) if one.fits(lines[:count], is_named=False)}
        if found:
            return list(reversed(found.values()))
    return []
