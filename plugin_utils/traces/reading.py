"""A campaign's trace: opening it, telling its format by its content, and finding what it holds in one checked pass."""

from __future__ import annotations

import gzip
import hashlib
import io
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, SerializerFunctionWrapHandler, model_serializer, model_validator

from ...module_utils.schema import display
from ...module_utils.schema.errors import LabError
from .. import collection
from ..validation.models import Schema, Text, unknown
from . import formats, table
from .formats import Event
from .table import TableLayout, TableParser

ACTIONS = {"queued": "Q", "issued": "D", "completed": "C"}

BLKTRACE = "blktrace"
BLKPARSE = "blkparse text"
OWN_TABLE = "a table of the campaign's layout"

_LONGEST_LINE = 8192
_BOM = "\ufeff"
_NOT_TEXT = "it is not text in UTF-8; if it is in UTF-16, as Windows may save it, save it again in UTF-8"
_OF_A_CPU = re.compile(r"(.+\.blktrace\.)\d+(\.gz)?")

_SECTOR_SIZES = [2**power for power in range(9, 17)]
_MOST_SOURCES = 1000
_LONGEST_ORDINARY_PAUSE_NS = 3600 * 10**9
_WILD_TIMES_THE_REST = 1000


def _format(value: object) -> object:
    """Check a name or a mapping by itself, so that a mistake is reported once and not for both."""
    if isinstance(value, dict):
        return TableLayout.model_validate(value)
    if isinstance(value, TableLayout) or value is None:
        return value
    if str(value).lower() not in table.PRESET_NAMES:
        raise ValueError(unknown("format", value, table.PRESET_NAMES))
    return str(value).lower()


class TraceFile(Schema):
    """A trace, and how it is read. One with neither a `format` nor `requests` is written as its path alone."""

    file: Text
    format: Annotated[str | TableLayout | None, BeforeValidator(_format)] = None
    requests: Literal["queued", "issued", "completed"] | None = None

    @model_validator(mode="before")
    @classmethod
    def _path_alone(cls, data: Any) -> Any:
        return data if isinstance(data, dict | cls) else {"file": data}

    @model_serializer(mode="wrap")
    def _stored(self, whole: SerializerFunctionWrapHandler) -> Any:
        return whole(self) if self.format or self.requests else self.file

    @property
    def name(self) -> str:
        endings = r"(?i)(?<=.)(\.(csv|tsv|spc|iolog|log|txt|bin|trace|blktrace))?(\.gz)?$"
        return re.sub(endings, "", Path(self.file).name, count=1)

    def at(self, path: str) -> TraceFile:
        return self.model_copy(update={"file": path})


def parts_of(path: Path) -> list[Path]:
    """Return the files of a trace. blktrace writes one for each CPU, and any of them stands for all."""
    if not (own := _OF_A_CPU.fullmatch(path.name)):
        return [path]
    named = ((other, _OF_A_CPU.fullmatch(other.name)) for other in sorted(path.parent.iterdir()))
    return [other for other, found in named if found and found.groups() == own.groups() and other.stat().st_size] or [
        path
    ]


def content(path: Path) -> Iterator[bytes]:
    """Yield the bytes of a trace as one file."""
    if len(parts := parts_of(path)) > 1:
        yield from (record.raw for record in _records(parts))
        return
    with parts[0].open("rb") as stream:
        yield from iter(partial(stream.read, 2**20), b"")


def format_of(path: Path, given: str | TableLayout | None = None) -> str:
    if isinstance(given, TableLayout):
        return OWN_TABLE
    with _opened(parts_of(path)[0]) as stream:
        start = stream.read(_LONGEST_LINE)
    if not given and formats.byte_order(start):
        return BLKTRACE
    whole_lines = list(_as_text(io.BytesIO(start)))[: -1 if len(start) == _LONGEST_LINE else None]
    lines = [line.rstrip("\n") for line in whole_lines if line.strip()][: table.SAMPLED_LINES]
    line = lines[0].strip() if lines else start.decode("utf-8-sig", "replace").strip()
    if given:
        return table.find_preset(given, lines).title
    if line in ("fio version 2 iolog", "fio version 3 iolog"):
        return f"fio iolog v{line.split()[2]}"
    if formats.BLKPARSE_EVENT.match(line) or formats.BLKPARSE_SUMMARY.match(line):
        return BLKPARSE
    return _table_format(path, line, table.fitting_presets(lines))


def _table_format(path: Path, line: str, fitting: list[table.Preset]) -> str:
    if len(fitting) == 1:
        return fitting[0].title
    if fitting:
        names = " or ".join(preset.name for preset in fitting)
        raise LabError(f"{path} could be {names}; name it, as in {{file: {path.name}, format: {fitting[0].name}}}")
    if not line:
        raise LabError(f"{path}: it is empty")
    if cause := _NOT_TEXT if "\0" in line else table.why_none_fits(line):
        raise LabError(f"{path}: line 1 ({_shown(line)}) begins none of the formats that are recognised: {cause}")
    raise LabError(
        f"{path}: line 1 ({_shown(line)}) begins none of the formats that are recognised: fio's iolog, blktrace, "
        f"blkparse's text, and the tables {', '.join(table.PRESET_NAMES)}. Delete any title or other text above "
        f"the trace, or give the name or the columns of a table's format, as in {{file: {path.name}, format: msr}}"
    )


def events(path: Path, trace_format: str, action: str, layout: TableLayout | None = None) -> Iterator[Event]:
    return (found for _, found in numbered_events(path, trace_format, action, layout))


def numbered_events(
    path: Path, trace_format: str, action: str, layout: TableLayout | None = None
) -> Iterator[tuple[int, Event]]:
    """Yield each event with the number of its line or record.

    `action` is the stage of a request that is taken from blktrace: Q for queued, D for issued or C for completed.
    """
    if trace_format == BLKTRACE:
        yield from _from_records(path, action)
        return
    with _opened(path) as stream, _as_text(stream) as text:
        yield from _from_lines(path, text, _parser(trace_format, action, layout))


def _parser(trace_format: str, action: str, layout: TableLayout | None) -> Callable[[str], Event | None]:
    if layout:
        return TableParser(layout)
    if trace_format in table.PRESETS_BY_TITLE:
        return table.PRESETS_BY_TITLE[trace_format].parser()
    return formats.Blkparse(action) if trace_format == BLKPARSE else formats.Iolog(int(trace_format[-1]))


def _records(parts: list[Path]) -> Iterator[formats.BlktraceRecord]:
    with ExitStack() as stack:
        yield from formats.merge_records([_records_of(part, stack.enter_context(_opened(part))) for part in parts])


def _records_of(path: Path, stream: io.BufferedReader) -> Iterator[formats.BlktraceRecord]:
    done = 0
    try:
        for record in formats.blktrace_records(stream, formats.byte_order(stream.peek(4)) or "<"):
            done += 1
            yield record
    except ValueError as error:
        raise LabError(f"{path}: record {done + 1} is malformed: {error}") from None


def _from_records(path: Path, action: str) -> Iterator[tuple[int, Event]]:
    for number, record in enumerate(_records(parts_of(path)), 1):
        try:
            found = record.event(action)
        except ValueError as error:
            raise LabError(f"{path}: record {number} is malformed: {error}") from None
        if found:
            yield number, found


def _from_lines(path: Path, stream: IO[str], parse: Callable[[str], Event | None]) -> Iterator[tuple[int, Event]]:
    for number, raw in enumerate(iter(partial(stream.readline, _LONGEST_LINE), ""), 1):
        # Files that were joined have a byte-order mark at the start of each.
        line = raw.removeprefix(_BOM).rstrip("\n")
        try:
            if "\0" in line:
                raise ValueError(_NOT_TEXT)
            if len(raw) == _LONGEST_LINE:
                raise ValueError("it is too long")
            found = parse(line) if line.strip() else None
        except ValueError as error:
            raise LabError(f"{path}: line {number} is malformed: {error}: {_shown(line)}") from None
        if found:
            yield number, found


def _as_text(stream: IO[bytes]) -> IO[str]:
    """Decode a trace. Names are never used, so one in another encoding does no harm."""
    return io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")


@contextmanager
def _opened(path: Path) -> Iterator[io.BufferedReader]:
    try:
        with path.open("rb") as plain:
            yield io.BufferedReader(gzip.GzipFile(fileobj=plain)) if plain.peek(2)[:2] == b"\x1f\x8b" else plain
    except (OSError, EOFError, zlib.error) as error:
        raise LabError(f"{path} cannot be read: {error}") from None


def _shown(line: str) -> str:
    return repr(line.strip()[:80])


class TraceFacts(BaseModel):
    """What one pass over a trace has counted.

    - `sizes` counts the I/Os up to each power of two, and `left_out` those of the kinds that are not replayed.
    - `layout` is that of a table which the campaign describes itself.
    - `span_s` is None if the trace has no times, or one that `wild_time` names. `extent` ends its farthest I/O.
    - `bytes_by_sector` is what it moves once each size is rounded up to a sector size.
    """

    name: str
    sha256: str
    format: str
    action: str
    layout: TableLayout | None = None
    synthetic: bool
    reads: int
    writes: int
    read_bytes: int
    write_bytes: int
    sizes: dict[int, int]
    largest: int
    span_s: float | None
    wild_time: str | None = None
    extent: int
    sources: int
    left_out: dict[str, int]
    bytes_by_sector: dict[int, int]

    @property
    def ios(self) -> int:
        return self.reads + self.writes


def digest(path: Path) -> str:
    found = hashlib.sha256()
    for chunk in content(path):
        found.update(chunk)
    return found.hexdigest()


def scan(trace: TraceFile) -> TraceFacts:
    path = Path(trace.file)
    trace_format = format_of(path, trace.format)
    has_stages = trace_format in (BLKTRACE, BLKPARSE)
    if trace.requests and not has_stages:
        raise LabError(f"{path}: `requests` is for blktrace and blkparse, and this is {trace_format}")
    # blktrace can be told to record only some stages.
    for action in [ACTIONS[trace.requests]] if trace.requests else ACTIONS.values() if has_stages else "Q":
        if found := _scan(trace, trace_format, action):
            return found
    raise LabError(
        f"{path} holds no reads or writes" + (f" that are listed as {trace.requests}" if trace.requests else "")
    )


class _Times:
    """Follow the times of a trace, to find its span and any one jump that dwarfs all else in it."""

    def __init__(self) -> None:
        self._first = self._last = self._previous = -1
        self._ordinary_ns = self._longest_ns = self._longest_at = 0

    def take(self, number: int, time_ns: int) -> None:
        if self._first < 0:
            self._first = self._previous = time_ns
        jump_ns, self._previous, self._last = abs(time_ns - self._previous), time_ns, max(self._last, time_ns)
        if jump_ns <= _LONGEST_ORDINARY_PAUSE_NS:
            self._ordinary_ns += jump_ns
        elif jump_ns > self._longest_ns:
            self._longest_ns, self._longest_at = jump_ns, number

    def span_s(self) -> float | None:
        return (self._last - self._first) / 1e9 or None

    def wild(self, unit: str) -> str | None:
        if self._longest_ns <= _WILD_TIMES_THE_REST * self._ordinary_ns:
            return None
        jump, rest = (display.duration(ns / 1e9) for ns in (self._longest_ns, self._ordinary_ns))
        return f"the time jumps by {jump} at {unit} {self._longest_at}, and the rest of the trace spans {rest}"


def _scan(trace: TraceFile, trace_format: str, action: str) -> TraceFacts | None:
    path, layout = Path(trace.file), trace.format if isinstance(trace.format, TableLayout) else None
    kinds: Counter[str] = Counter()
    moved: Counter[str] = Counter()
    sectors: Counter[int] = Counter()
    sources: set[str] = set()
    times, extent = _Times(), 0
    for number, (time_ns, kind, offset, size, source) in numbered_events(path, trace_format, action, layout):
        kinds[kind] += 1
        if kind in ("read", "write"):
            moved[kind] += size
            sectors[-(-size // 512)] += 1
            times.take(number, time_ns)
            extent = max(extent, offset + size)
            if len(sources) < _MOST_SOURCES:
                sources.add(source)
    if not sectors:
        return None
    sizes: Counter[int] = Counter()
    for length, count in sorted(sectors.items()):
        sizes[512 << (length - 1).bit_length()] += count
    wild_time = times.wild("record" if trace_format == BLKTRACE else "line")
    return TraceFacts(
        name=trace.name,
        sha256=digest(path),
        format=trace_format,
        action=action,
        layout=layout,
        synthetic=path.resolve().parent == collection.TRACES.resolve(),
        reads=kinds.pop("read", 0),
        writes=kinds.pop("write", 0),
        read_bytes=moved["read"],
        write_bytes=moved["write"],
        sizes=sizes,
        largest=max(sectors) * 512,
        span_s=None if wild_time else times.span_s(),
        wild_time=wild_time,
        extent=extent,
        sources=len(sources),
        left_out=kinds,
        bytes_by_sector={
            size: sum(-(-length * 512 // size) * size * count for length, count in sectors.items())
            for size in _SECTOR_SIZES
        },
    )
