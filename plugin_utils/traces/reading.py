"""Opening a trace, telling its format by its content, and naming the place of a mistake."""

from __future__ import annotations

import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from ...module_utils.schema.errors import LabError
from . import blktrace, text
from .event import Event

BLKTRACE = "blktrace"
BLKPARSE = "blkparse text"
_LONGEST_LINE = 8192
_BOM = b"\xef\xbb\xbf"
_PARSERS: dict[str, Callable[[str], Callable[[bytes], Event | None]]] = {
    "fio iolog v2": lambda _: text.Iolog(2),
    "fio iolog v3": lambda _: text.Iolog(3),
    "MSR Cambridge CSV": lambda _: text.msr,
    BLKPARSE: text.Blkparse,
}


def format_of(path: Path) -> str:
    with _opened(path) as stream:
        start = stream.read(_LONGEST_LINE)
    line = start.removeprefix(_BOM).strip().split(b"\n")[0].strip()
    if blktrace.byte_order(start):
        return BLKTRACE
    if line in (b"fio version 2 iolog", b"fio version 3 iolog"):
        return f"fio iolog v{line.split()[2].decode()}"
    if text.BLKPARSE_EVENT.match(line) or text.BLKPARSE_SUMMARY.match(line):
        return BLKPARSE
    if line.count(b",") == 6:
        return "MSR Cambridge CSV"
    problem = f"line 1 ({_shown(line)}) begins none of the formats" if line else "it is empty; the formats are"
    raise LabError(f"{path}: {problem}: fio iolog v2 or v3, blktrace, blkparse text, MSR Cambridge CSV")


def events(path: Path, trace_format: str, action: str) -> Iterator[Event]:
    """`action` is the stage of a request that is taken from blktrace: Q for queued, or D for issued."""
    with _opened(path) as stream:
        if trace_format == BLKTRACE:
            yield from _from_records(path, stream, action)
        else:
            yield from _from_lines(path, stream, _PARSERS[trace_format](action))


def _from_records(path: Path, stream: io.BufferedReader, action: str) -> Iterator[Event]:
    done = 0
    try:
        for found in blktrace.records(stream, blktrace.byte_order(stream.peek(4)) or "<", action):
            done += 1
            if found:
                yield found
    except ValueError as error:
        raise LabError(f"{path}: record {done + 1} is malformed: {error}") from None


def _from_lines(path: Path, stream: IO[bytes], parse: Callable[[bytes], Event | None]) -> Iterator[Event]:
    for number, raw in enumerate(iter(partial(stream.readline, _LONGEST_LINE), b""), 1):
        line = raw.removeprefix(_BOM).strip()
        try:
            if len(raw) == _LONGEST_LINE:
                raise ValueError("it is too long")
            found = parse(line) if line else None
        except ValueError as error:
            raise LabError(f"{path}: line {number} is malformed: {error}: {_shown(line)}") from None
        if found:
            yield found


@contextmanager
def _opened(path: Path) -> Iterator[io.BufferedReader]:
    try:
        with path.open("rb") as plain:
            yield io.BufferedReader(gzip.GzipFile(fileobj=plain)) if plain.peek(2)[:2] == b"\x1f\x8b" else plain
    except (OSError, EOFError, zlib.error) as error:
        raise LabError(f"{path} cannot be read: {error}") from None


def _shown(line: bytes) -> str:
    return repr(line[:80].decode(errors="replace"))
