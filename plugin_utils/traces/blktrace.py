"""blktrace's binary records, laid out as `struct blk_io_trace` in the kernel's blktrace_api.h."""

from __future__ import annotations

import heapq
import struct
from collections.abc import Iterator
from typing import IO, NamedTuple

from .event import Event, event

_MAGIC = 0x65617407
_FIELDS = "IIQQIIIIIHH"
_ACTIONS = {"Q": 1, "D": 7, "C": 8}
_WRITE, _FLUSH, _PASSTHROUGH, _NOTE, _DISCARD = (1 << (16 + bit) for bit in (1, 2, 9, 10, 13))


class Record(NamedTuple):
    time_ns: int
    sector: int
    size: int
    flags: int
    device: int
    raw: bytes

    def event(self, action: str) -> Event | None:
        """Return the record as an event, if it is of this action."""
        if self.flags & 0xFF != _ACTIONS[action] or self.flags & (_NOTE | _PASSTHROUGH):
            return None
        return event(self.time_ns, _kind(self.flags, self.size), self.sector * 512, self.size, b"%d" % self.device)


def byte_order(start: bytes) -> str | None:
    """Return the byte order of a trace, or None unless the bytes begin a record."""
    return next((order for order in "<>" if start[:4] == struct.pack(order + "I", _MAGIC)), None)


def records(stream: IO[bytes], order: str) -> Iterator[Record]:
    layout = struct.Struct(order + _FIELDS)
    while head := stream.read(layout.size):
        if len(head) < layout.size:
            raise ValueError("it is cut short")
        magic, _, time_ns, sector, size, flags, _, device, _, _, extra = layout.unpack(head)
        if magic != _MAGIC:
            raise ValueError("it does not start with blktrace's mark")
        if len(payload := stream.read(extra)) < extra:
            raise ValueError("it is cut short")
        yield Record(time_ns, sector, size, flags, device, head + payload)


def merged(cpus: list[Iterator[Record]]) -> Iterator[Record]:
    """Yield the records of several CPUs in the order of their times."""
    return heapq.merge(*cpus, key=lambda record: record.time_ns)


def _kind(flags: int, size: int) -> str:
    if flags & _DISCARD:
        return "trim"
    if flags & _FLUSH and not size:
        return "flush"
    return "write" if flags & _WRITE else "read"
