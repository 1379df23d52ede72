"""Opening a trace, telling its format by its content, and naming the place of a mistake."""

from __future__ import annotations

import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from ...module_utils.schema.errors import LabError
from . import blktrace, presets, text
from .event import Event
from .table import Table, TableLayout

BLKTRACE = "blktrace"
BLKPARSE = "blkparse text"
OWN_TABLE = "a table of the campaign's layout"

_LONGEST_LINE = 8192
_SAMPLED_LINES = 100
_BOM = b"\xef\xbb\xbf"
_OF_A_CPU = re.compile(r"(.+\.blktrace\.)\d+(\.gz)?")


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
    whole_lines = start.removeprefix(_BOM).splitlines()[: -1 if len(start) == _LONGEST_LINE else None]
    lines = [line.strip() for line in whole_lines if line.strip()][:_SAMPLED_LINES]
    line = lines[0] if lines else start.strip()
    if given:
        return presets.named(given, lines).title
    if blktrace.byte_order(start):
        return BLKTRACE
    if line in (b"fio version 2 iolog", b"fio version 3 iolog"):
        return f"fio iolog v{line.split()[2].decode()}"
    if text.BLKPARSE_EVENT.match(line) or text.BLKPARSE_SUMMARY.match(line):
        return BLKPARSE
    return _table_format(path, line, presets.fitting(lines))


def _table_format(path: Path, line: bytes, fitting: list[presets.Preset]) -> str:
    if len(fitting) == 1:
        return fitting[0].title
    if fitting:
        names = " or ".join(preset.name for preset in fitting)
        raise LabError(f"{path} could be {names}; name it, as in {{file: {path.name}, format: {fitting[0].name}}}")
    if not line:
        raise LabError(f"{path}: it is empty")
    raise LabError(
        f"{path}: line 1 ({_shown(line)}) begins none of the formats that are recognised: fio's iolog, blktrace, "
        f"blkparse's text, and the tables {', '.join(presets.NAMES)}. For a table in UTF-8, give the name or the "
        f"columns of its format, as in {{file: {path.name}, format: msr}}"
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
    with _opened(path) as stream:
        yield from _from_lines(path, stream, _parser(trace_format, action, layout))


def _parser(trace_format: str, action: str, layout: TableLayout | None) -> Callable[[bytes], Event | None]:
    if layout:
        return Table(layout)
    if trace_format in presets.BY_TITLE:
        return presets.BY_TITLE[trace_format].parser()
    return text.Blkparse(action) if trace_format == BLKPARSE else text.Iolog(int(trace_format[-1]))


def _records(parts: list[Path]) -> Iterator[blktrace.Record]:
    with ExitStack() as stack:
        yield from blktrace.merged([_records_of(part, stack.enter_context(_opened(part))) for part in parts])


def _records_of(path: Path, stream: io.BufferedReader) -> Iterator[blktrace.Record]:
    done = 0
    try:
        for record in blktrace.records(stream, blktrace.byte_order(stream.peek(4)) or "<"):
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


def _from_lines(path: Path, stream: IO[bytes], parse: Callable[[bytes], Event | None]) -> Iterator[tuple[int, Event]]:
    for number, raw in enumerate(iter(partial(stream.readline, _LONGEST_LINE), b""), 1):
        line = raw.removeprefix(_BOM).strip()
        try:
            if len(raw) == _LONGEST_LINE:
                raise ValueError("it is too long")
            if b"\r" in line:
                raise ValueError("it holds a carriage return; save the file with line feeds")
            found = parse(line) if line else None
        except ValueError as error:
            raise LabError(f"{path}: line {number} is malformed: {error}: {_shown(line)}") from None
        if found:
            yield number, found


@contextmanager
def _opened(path: Path) -> Iterator[io.BufferedReader]:
    try:
        with path.open("rb") as plain:
            yield io.BufferedReader(gzip.GzipFile(fileobj=plain)) if plain.peek(2)[:2] == b"\x1f\x8b" else plain
    except (OSError, EOFError, zlib.error) as error:
        raise LabError(f"{path} cannot be read: {error}") from None


def _shown(line: bytes) -> str:
    return repr(line[:80].decode(errors="replace"))
