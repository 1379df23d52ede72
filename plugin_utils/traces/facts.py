"""What a trace holds, found in one pass that also checks all of it."""

from __future__ import annotations

import hashlib
from collections import Counter
from pathlib import Path

from pydantic import BaseModel

from ...module_utils.schema import display
from ...module_utils.schema.errors import LabError
from .. import collection
from . import reading
from .table import TableLayout
from .trace_file import ACTIONS, TraceFile

_SECTOR_SIZES = [2**power for power in range(9, 17)]
_MOST_SOURCES = 1000
_LONGEST_ORDINARY_PAUSE_NS = 3600 * 10**9
_WILD_TIMES_THE_REST = 1000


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
    for chunk in reading.content(path):
        found.update(chunk)
    return found.hexdigest()


def scan(trace: TraceFile) -> TraceFacts:
    path = Path(trace.file)
    trace_format = reading.format_of(path, trace.format)
    has_stages = trace_format in (reading.BLKTRACE, reading.BLKPARSE)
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
    sources: set[bytes] = set()
    times, extent = _Times(), 0
    for number, (time_ns, kind, offset, size, source) in reading.numbered_events(path, trace_format, action, layout):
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
    wild_time = times.wild("record" if trace_format == reading.BLKTRACE else "line")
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
