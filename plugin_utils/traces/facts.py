"""What a trace holds, found in one pass that also checks all of it."""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from pathlib import Path

from pydantic import BaseModel

from ...module_utils.schema.errors import LabError
from .. import collection
from . import reading

_SECTOR_SIZES = [2**power for power in range(9, 17)]
_MOST_SOURCES = 1000


class TraceFacts(BaseModel):
    """What one pass over a trace has counted.

    - `sizes` counts the I/Os up to each power of two, and `left_out` those of the kinds that are not replayed.
    - `span_s` is None if the trace has no times. `extent` is the end of its farthest I/O.
    - `bytes_by_sector` is what it moves once each size is rounded up to a sector size.
    """

    name: str
    sha256: str
    format: str
    action: str
    synthetic: bool
    reads: int
    writes: int
    read_bytes: int
    write_bytes: int
    sizes: dict[int, int]
    largest: int
    span_s: float | None
    extent: int
    sources: int
    left_out: dict[str, int]
    bytes_by_sector: dict[int, int]

    @property
    def ios(self) -> int:
        return self.reads + self.writes


def name_of(path: str) -> str:
    return re.sub(r"(?i)(?<=.)(\.(csv|iolog|log|txt|bin|trace|blktrace))?(\.gz)?$", "", Path(path).name, count=1)


def digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def scan(path: Path) -> TraceFacts:
    trace_format = reading.format_of(path)
    # blktrace can be told to record only the requests that were issued.
    for action in "QD" if trace_format in (reading.BLKTRACE, reading.BLKPARSE) else "Q":
        if found := _scan(path, trace_format, action):
            return found
    raise LabError(f"{path} holds no reads or writes")


def _scan(path: Path, trace_format: str, action: str) -> TraceFacts | None:
    kinds: Counter[str] = Counter()
    moved: Counter[str] = Counter()
    sectors: Counter[int] = Counter()
    sources: set[bytes] = set()
    first = last = -1
    extent = 0
    for time_ns, kind, offset, size, source in reading.events(path, trace_format, action):
        kinds[kind] += 1
        if kind in ("read", "write"):
            moved[kind] += size
            sectors[-(-size // 512)] += 1
            first, last, extent = time_ns if first < 0 else first, max(last, time_ns), max(extent, offset + size)
            if len(sources) < _MOST_SOURCES:
                sources.add(source)
    if not sectors:
        return None
    sizes: Counter[int] = Counter()
    for length, count in sorted(sectors.items()):
        sizes[512 << (length - 1).bit_length()] += count
    return TraceFacts(
        name=name_of(str(path)),
        sha256=digest(path),
        format=trace_format,
        action=action,
        synthetic=path.resolve().parent == collection.TRACES.resolve(),
        reads=kinds.pop("read", 0),
        writes=kinds.pop("write", 0),
        read_bytes=moved["read"],
        write_bytes=moved["write"],
        sizes=sizes,
        largest=max(sectors) * 512,
        span_s=(last - first) / 1e9 or None,
        extent=extent,
        sources=len(sources),
        left_out=kinds,
        bytes_by_sector={
            size: sum(-(-length * 512 // size) * size * count for length, count in sectors.items())
            for size in _SECTOR_SIZES
        },
    )
