"""blktrace's binary records, laid out as `struct blk_io_trace` in the kernel's blktrace_api.h."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import IO

from .event import Event, event

_MAGIC = 0x65617407
_FIELDS = "IIQQIIIIIHH"
_ACTIONS = {"Q": 1, "D": 7}
_WRITE, _FLUSH, _PASSTHROUGH, _NOTE, _DISCARD = (1 << (16 + bit) for bit in (1, 2, 9, 10, 13))


def byte_order(start: bytes) -> str | None:
    """Return the byte order of a trace, or None unless the bytes begin a record."""
    return next((order for order in "<>" if start[:4] == struct.pack(order + "I", _MAGIC)), None)


def records(stream: IO[bytes], order: str, action: str) -> Iterator[Event | None]:
    """Yield one item for each record. Only that of the given action is an event."""
    layout = struct.Struct(order + _FIELDS)
    while head := stream.read(layout.size):
        if len(head) < layout.size:
            raise ValueError("it is cut short")
        magic, _, time_ns, sector, size, flags, _, device, _, _, extra = layout.unpack(head)
        if magic != _MAGIC:
            raise ValueError("it does not start with blktrace's mark")
        if len(stream.read(extra)) < extra:
            raise ValueError("it is cut short")
        is_wanted = flags & 0xFF == _ACTIONS[action] and not flags & (_NOTE | _PASSTHROUGH)
        yield event(time_ns, _kind(flags, size), sector * 512, size, b"%d" % device) if is_wanted else None


def _kind(flags: int, size: int) -> str:
    if flags & _DISCARD:
        return "trim"
    if flags & _FLUSH and not size:
        return "flush"
    return "write" if flags & _WRITE else "read"
