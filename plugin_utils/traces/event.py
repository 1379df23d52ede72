"""What every trace format is read into."""

from __future__ import annotations

from typing import NamedTuple

# fio keeps a buffer of the largest size for each I/O in flight.
LARGEST_IO = 64 * 2**20


class Event(NamedTuple):
    """One I/O of a trace.

    `kind` is `read`, `write`, or a kind that is counted and not replayed. `source` is the file or disk named.
    """

    time_ns: int
    kind: str
    offset: int
    size: int
    source: bytes


def event(time_ns: int, kind: str, offset: int, size: int, source: bytes) -> Event:
    if kind in ("read", "write") and size > LARGEST_IO:
        raise ValueError(f"an I/O of {size:,} bytes is over the limit of 64 MiB")
    return Event(time_ns, kind if size or kind not in ("read", "write") else "empty", offset, size, source)


def whole(text: bytes, what: str) -> int:
    if not text.isdigit() or len(text) > 20:
        raise ValueError(f"the {what} is not a whole number")
    return int(text)
