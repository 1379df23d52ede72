"""The formats of traces that are not tables: blktrace's records, blkparse's text and fio's logs, read into events."""

from __future__ import annotations

import heapq
import re
import struct
from collections.abc import Iterator
from typing import IO, NamedTuple

# fio keeps a buffer of the largest size for each I/O in flight.
LARGEST_IO = 64 * 2**20

_MAGIC = 0x65617407
_FIELDS = "IIQQIIIIIHH"
_ACTIONS = {"Q": 1, "D": 7, "C": 8}
_WRITE, _FLUSH, _PASSTHROUGH, _NOTE, _DISCARD = (1 << (16 + bit) for bit in (1, 2, 9, 10, 13))

_IOLOG_KINDS = {"read": "read", "write": "write", "trim": "trim", "sync": "flush", "datasync": "flush"}
# What blkparse prints before and after the events.
BLKPARSE_SUMMARY = re.compile(
    r"Input file |CPU\d+ \(|Total \(|(Reads?|Writes?) \w+:|PC (Reads|Read|Writes) |IO unplugs:|Throughput \(|"
    r"Events \(|Skips: "
)
BLKPARSE_EVENT = re.compile(
    r"(\d+,\d+)\s+\d+\s+\d+\s+(\d+)\.(\d{1,9})\s+\d+\s+([A-Za-z]{1,2})\s+([A-Z]+)(.*)", re.ASCII
)
_BLKPARSE_RANGE = re.compile(r"\s+(\d+) \+ (\d+)(?:\s|$)")
_BLKPARSE_NO_RANGE = re.compile(r"\s+(?:\d+ )?[\[(]")


class Event(NamedTuple):
    """One I/O of a trace.

    `kind` is `read`, `write`, or a kind that is counted and not replayed. `source` is the file or disk named.
    """

    time_ns: int
    kind: str
    offset: int
    size: int
    source: str


def event(time_ns: int, kind: str, offset: int, size: int, source: str) -> Event:
    if kind in ("read", "write") and size > LARGEST_IO:
        raise ValueError(f"an I/O of {size:,} bytes is over the limit of 64 MiB")
    return Event(time_ns, kind if size or kind not in ("read", "write") else "empty", offset, size, source)


def whole(text: str, what: str) -> int:
    if not text.isdecimal() or len(text) > 20:
        raise ValueError(f"the {what} is not a whole number")
    return int(text)


class BlktraceRecord(NamedTuple):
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
        return event(self.time_ns, _kind(self.flags, self.size), self.sector * 512, self.size, str(self.device))


def byte_order(start: bytes) -> str | None:
    """Return the byte order of a trace, or None unless the bytes begin a record."""
    return next((order for order in "<>" if start[:4] == struct.pack(order + "I", _MAGIC)), None)


def blktrace_records(stream: IO[bytes], order: str) -> Iterator[BlktraceRecord]:
    layout = struct.Struct(order + _FIELDS)
    while head := stream.read(layout.size):
        if len(head) < layout.size:
            raise ValueError("it is cut short")
        magic, _, time_ns, sector, size, flags, _, device, _, _, extra = layout.unpack(head)
        if magic != _MAGIC:
            raise ValueError("it does not start with blktrace's mark")
        if len(payload := stream.read(extra)) < extra:
            raise ValueError("it is cut short")
        yield BlktraceRecord(time_ns, sector, size, flags, device, head + payload)


def merge_records(cpus: list[Iterator[BlktraceRecord]]) -> Iterator[BlktraceRecord]:
    """Yield the records of several CPUs in the order of their times."""
    return heapq.merge(*cpus, key=lambda record: record.time_ns)


def _kind(flags: int, size: int) -> str:
    if flags & _DISCARD:
        return "trim"
    if flags & _FLUSH and not size:
        return "flush"
    return "write" if flags & _WRITE else "read"


# fio's logs and blkparse's text. A parser returns None for a line without one, or raises ValueError.


class Iolog:
    """fio's own log. In version 2 only `wait` lines tell the time.

    fio's manual calls them pauses in microseconds, but fio waits until so many milliseconds after its start.
    """

    def __init__(self, version: int) -> None:
        self._is_stamped = version == 3
        self._time_ns = 0

    def __call__(self, line: str) -> Event | None:
        line = line.strip()
        if line.startswith("fio version "):
            return self._header(line)
        if self._is_stamped:
            stamp, *rest = line.split(None, 1)
            self._time_ns, line = whole(stamp, "timestamp") * 1000, "".join(rest)
        # A file's name can hold spaces, so the line is read from its end.
        words = line.rsplit(None, 3)
        if len(words) > 1 and words[-1] in ("add", "open", "close"):
            return None
        if len(words) < 4:
            raise ValueError("it needs a file, an action, an offset and a length")
        source, action, offset, size = words[0], words[1], whole(words[2], "offset"), whole(words[3], "length")
        if action == "wait" and not self._is_stamped:
            self._time_ns = max(self._time_ns, offset * 10**6)
            return None
        if action not in _IOLOG_KINDS:
            raise ValueError("the action is not read, write, trim, sync or datasync")
        return event(self._time_ns, _IOLOG_KINDS[action], offset, size, source)

    def _header(self, line: str) -> Event | None:
        """fio appends to an existing log, header and all."""
        if line != f"fio version {2 + self._is_stamped} iolog":
            raise ValueError("it is the header of another version")
        return None


class Blkparse:
    """A request is listed at each stage that it passes, so only one `action` is taken."""

    def __init__(self, action: str) -> None:
        self._action = action

    def __call__(self, line: str) -> Event | None:
        line = line.strip()
        found = BLKPARSE_EVENT.match(line)
        if not found:
            if BLKPARSE_SUMMARY.match(line):
                return None
            raise ValueError("it is not in blkparse's default format")
        source, seconds, fraction, action, flags, rest = found.groups()
        if action != self._action:
            return None
        time_ns = int(seconds) * 10**9 + int(fraction.ljust(9, "0"))
        if span := _BLKPARSE_RANGE.match(rest):
            kind = "trim" if "D" in flags else "write" if "W" in flags else "read" if "R" in flags else "empty"
            return event(time_ns, kind, whole(span[1], "sector") * 512, whole(span[2], "length") * 512, source)
        if not _BLKPARSE_NO_RANGE.match(rest):
            raise ValueError("its range is not `sector + blocks`")
        return event(time_ns, "flush" if flags.startswith("F") else "empty", 0, 0, source)
