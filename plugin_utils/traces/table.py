"""Traces that are tables, with a line for each I/O. A layout says what their columns mean."""

from __future__ import annotations

import csv
import re
from dataclasses import dataclass
from operator import itemgetter
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from ..validation.models import Many, Name, Schema, Some, Whole, refuse_repeats
from ..validation.units import Size
from .formats import Event, event
from .numerals import Numerals, UnclearNumberError, is_number

_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 1000, "100ns": 100, "ns": 1}
# A spreadsheet's error in the place of a number also starts with #.
_COMMENT = re.compile(r'"?sep=|"?#(?!N/A|[A-Z/0]+[!?]|#+[,;\t]\w)')
_QUOTED = re.compile(r'"[^"]*"')
_SPLIT_THOUSANDS = re.compile(r"(?<![^,])[1-9]\d{0,2}(,\d{3})*,0\d\d(,\d{3})*(?![^,.\s])")
_NOT_BYTES = re.compile(r"([kmg]i?b|sectors?|blocks|lba)$")
SAMPLED_LINES = 100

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


class _Splitter:
    """Split lines into cells with one CSV reader.

    The reader is given one line at a time, so that a stray quote cannot swallow the I/Os on the lines after it.
    """

    def __init__(self, first_line: str) -> None:
        unquoted = _QUOTED.sub('""', first_line).strip()
        self.separator = next((mark for mark in "\t;," if mark in unquoted), " ")
        self._waiting: list[str] = []
        self._reader = csv.reader(
            iter(self._waiting.pop, None), delimiter=self.separator, skipinitialspace=True, strict=True
        )

    def split(self, line: str) -> list[str]:
        self._waiting.append(line.replace("\t", " ").strip() if self.separator == " " else line)
        try:
            return next(self._reader)
        except IndexError:
            raise ValueError("a quote is not closed on this line") from None
        except csv.Error as error:
            raise ValueError(f"its quotes are not those of CSV ({error})") from None


class TableParser:
    """Parse the lines of one table. Its first line shows the separator, and may be a header.

    With a `preset`, a header that has the usual names of its columns may have them in any order.
    """

    def __init__(self, layout: TableLayout, preset: Preset | None = None) -> None:
        self._layout, self._preset = layout, preset
        self._comment = ""
        self.rows: _Rows | None = None

    def __call__(self, line: str) -> Event | None:
        if self.rows:
            return self.rows.read(line)
        if _COMMENT.match(line.lstrip()):
            self._comment = line
            return None
        if _is_blank(line):
            return None
        self.rows = _Rows(self._layout, self._preset, line, self._comment)
        return self.rows.read(line)


class _Columns:
    """Where a table has the columns of its layout, and how many cells its rows may have."""

    def __init__(self, layout: TableLayout, preset: Preset | None, first: list[str], comment: list[str]) -> None:
        usual = preset.header.split() if preset else []
        wanted = [usual[int(column) - 1] for column in layout.columns] if usual else layout.columns
        names = {_plain(one) for one in wanted if isinstance(one, str)}
        if _is_header(first, layout):
            self.header = first
        else:
            is_commented_out = names and len(comment) == len(first) and names <= {*map(_plain, comment)}
            self.header = comment if is_commented_out else []
        titles = [_plain(title) for title in _without_padding(self.header)]
        self.is_by_name = bool(names) and names <= {*titles}
        self.places = [_place(one, titles) for one in (wanted if self.is_by_name else layout.columns)]
        self._is_open_ended = bool(preset and preset.has_optional_columns and not titles)
        self.is_width_stated = bool(titles or usual)
        self._standard = "its header" if titles else f"the layout {preset.name}" if preset else "the first row"
        self._least = max(max(self.places) + 1, len(titles or usual or _without_padding(first)))
        self.width = max(self._least, len(titles or usual or first))
        if titles and len(titles) < self._least:
            raise ValueError(
                f"it is no header of {self._least} columns; if it is a title, delete it or put # before it"
            )
        if preset and titles and not self.is_by_name:
            self._check_other_names(preset, titles)

    def _check_other_names(self, preset: Preset, titles: list[str]) -> None:
        """Refuse a header with names of its own that contradicts the published layout, which is read by position."""
        usual, layout = [*map(_plain, preset.header.split())], preset.layout
        is_moved = any(title in usual and usual.index(title) != place for place, title in enumerate(titles))
        has_other_unit = any(
            unit == 1 and _NOT_BYTES.search(titles[place])
            for place, unit in zip(self.places[1:3], (layout.offset_unit, layout.size_unit), strict=True)
        )
        has_other_width = len(titles) != len(usual) and not preset.has_optional_columns
        if is_moved or has_other_unit or has_other_width:
            raise ValueError(
                f"the layout {preset.name} has the columns {', '.join(preset.header.split())}, and this header has "
                "others; if it is a title, delete it, and otherwise give `format` as a mapping of the columns"
            )

    def check_width(self, cells: list[str], separator: str) -> None:
        if len(cells) < self._least:
            raise ValueError(f"it has {len(_without_padding(cells))} columns, where {self._least} are needed")
        surplus = _without_padding(cells[self.width :])
        # A number in the first optional column could be the rest of the number before it.
        if surplus and (not self._is_open_ended or is_number(surplus[0])):
            cause = {
                ",": "a thousands separator or a decimal comma in a number, or a comma in a name,",
                " ": "a space in a number or a name",
            }.get(separator, "a separator inside a cell")
            remedy = "name every column in a header" if self.header else "add a header that names every column"
            raise ValueError(
                f"it has {self.width + len(surplus)} columns, where {self._standard} has {self.width}. The likely "
                f"cause is {cause} that is not in quotes. If the columns are real, {remedy}"
            )


class _Rows:
    """Read the rows of a table into events, from its first line on."""

    def __init__(self, layout: TableLayout, preset: Preset | None, first: str, comment: str) -> None:
        splitter = _Splitter(first)
        self._split, self._separator = splitter.split, splitter.separator
        commented = next(csv.reader([comment.strip("# ")], delimiter=self._separator, skipinitialspace=True))
        self.columns = columns = _Columns(layout, preset, self._split(first), commented)
        self._titles = _without_padding(columns.header)
        self._pick = itemgetter(*columns.places[:3])
        self._time_place = columns.places[3] if layout.time else None
        self._disk_places = columns.places[4 if layout.time else 3 :]
        words = {"skipped": layout.skip, "read": layout.read, "write": layout.write}
        self._kinds = {word: kind for kind, own in words.items() for word in own}
        if preset and preset.blank_kind:
            self._kinds[""] = preset.blank_kind
        self._layout, self._unit_ns = layout, _NANOSECONDS[layout.time_unit or "s"]
        numerals = Numerals(self._separator)
        self._whole = numerals.whole
        self._time = numerals.ticks if self._unit_ns < _NANOSECONDS["us"] else numerals.time
        # Where nothing states the width, numbers that fell apart in every row show only by their look.
        self._rows_to_inspect = 0 if columns.is_width_stated else SAMPLED_LINES

    def read(self, line: str) -> Event | None:
        cells = self._split(line)
        if len(cells) != self.columns.width or self._rows_to_inspect:
            if self._holds_no_io(line, cells):
                return None
            self.columns.check_width(cells, self._separator)
            self._inspect(cells)
        word, offset, size = self._pick(cells)
        layout = self._layout
        if not (kind := self._kinds.get(word.strip().lower())) or not size:
            if self._holds_no_io(line, cells):
                return None
            if not kind:
                raise ValueError(f"its kind is neither {' nor '.join([*layout.read, *layout.write, *layout.skip])}")
        start, length = self._whole(offset, "offset") * layout.offset_unit, self._whole(size, "size") * layout.size_unit
        time_ns = 0 if self._time_place is None else self._time(cells[self._time_place], self._unit_ns)
        return event(time_ns, kind, start, length, "/".join([cells[place].strip() for place in self._disk_places]))

    def _holds_no_io(self, line: str, cells: list[str]) -> bool:
        """Tell whether a row is empty or is the header, which comes again where files were joined."""
        return _is_blank(line) or _without_padding(cells) == self._titles

    def _inspect(self, cells: list[str]) -> None:
        self._rows_to_inspect = max(0, self._rows_to_inspect - 1)
        if self._separator != ",":
            return
        # Only a number that starts in or before the columns that are read can change what they hold.
        bare = ",".join(["" if "," in cell else cell for cell in cells[: max(self.columns.places) + 2]])
        if ",0" in bare and (cause := _split_thousands(bare)):
            raise ValueError(cause)


def _split_thousands(line: str) -> str | None:
    """Describe a number that its thousands separators have split into cells. A group such as 096 gives it away."""
    if found := _SPLIT_THOUSANDS.search(_QUOTED.sub("", line)):
        return f"{found[0]} looks like one number whose thousands separators are not in quotes"
    return None


def _is_header(cells: list[str], layout: TableLayout) -> bool:
    kind = cells[layout.kind - 1 : layout.kind] if isinstance(layout.kind, int) else []
    is_io = any(word.strip().lower() in (*layout.read, *layout.write, *layout.skip) for word in kind)
    return not is_io and not any(is_number(cell.strip()) for cell in cells)


def _place(column: int | str, titles: list[str]) -> int:
    if isinstance(column, int):
        return column - 1
    if (count := titles.count(_plain(column))) > 1:
        raise ValueError(f"it has {count} columns named {column!r}")
    if not count:
        raise ValueError(f"it is no header with a column {column!r}")
    return titles.index(_plain(column))


def _is_blank(line: str) -> bool:
    return not line.strip(',;" \t')


def _without_padding(cells: list[str]) -> list[str]:
    """Return cells without the spaces round them, and without the empty ones that spreadsheets add to a row."""
    bare = [cell.strip() for cell in cells]
    while bare and not bare[-1]:
        bare.pop()
    return bare


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).lower()


@dataclass(frozen=True)
class Preset:
    """`name` is for campaigns and `title` for reports. `header` has the usual name of each column.

    The plain numbers of a layout that `has_dates` could be anything, so it is recognised only by such times.
    With `blank_kind`, a line without a kind is counted under that word.
    """

    name: str
    title: str
    header: str
    layout: TableLayout
    has_dates: bool = False
    blank_kind: str | None = None
    has_optional_columns: bool = False

    def parser(self) -> TableParser:
        return TableParser(self.layout, self)

    def fits(self, lines: list[str], *, is_named: bool) -> bool:
        parse = self.parser()
        try:
            times = [found.time_ns for found in map(parse, lines) if found]
        except ValueError:
            return False
        if is_named or (parse.rows and parse.rows.columns.is_by_name):
            return True
        if not parse.rows or not times or (self.has_dates and min(times) < _YEAR_2001_NS):
            return False
        # Only MSR's words for reads and writes tell it from others without the names of its columns.
        return self.name == "msr" or not parse.rows.columns.header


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
        has_optional_columns=True,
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


def find_preset(name: str, lines: list[str]) -> Preset:
    own = [preset for preset in PRESETS if preset.name == name]
    return next((preset for preset in own if preset.fits(lines, is_named=True)), own[0])


def why_none_fits(line: str) -> str | None:
    """Return what is wrong with the numbers of a first line that fits no layout, if that can be told."""
    for preset in PRESETS:
        try:
            preset.parser()(line)
        except UnclearNumberError as error:
            return str(error)
        except ValueError:
            continue
    return _split_thousands(line)


def fitting_presets(lines: list[str]) -> list[Preset]:
    """Return the layouts that fit the most of these lines, so that a later mistake is reported as one."""
    start = next((place for place, line in enumerate(lines) if not _COMMENT.match(line)), 0)
    for count in (len(lines), start + 2, start + 1):
        found = {one.name: one for one in reversed(PRESETS) if one.fits(lines[:count], is_named=False)}
        if found:
            return list(reversed(found.values()))
    return []
