"""fio's logs and blkparse's text. A parser returns None for a line without one, or raises ValueError."""

from __future__ import annotations

import re

from .event import Event, event, whole

_IOLOG_KINDS = {b"read": "read", b"write": "write", b"trim": "trim", b"sync": "flush", b"datasync": "flush"}
# What blkparse prints before and after the events.
BLKPARSE_SUMMARY = re.compile(
    rb"Input file |CPU\d+ \(|Total \(|(Reads?|Writes?) \w+:|PC (Reads|Read|Writes) |IO unplugs:|Throughput \(|"
    rb"Events \(|Skips: "
)
BLKPARSE_EVENT = re.compile(rb"(\d+,\d+)\s+\d+\s+\d+\s+(\d+)\.(\d{1,9})\s+\d+\s+([A-Za-z]{1,2})\s+([A-Z]+)(.*)")
_BLKPARSE_RANGE = re.compile(rb"\s+(\d+) \+ (\d+)(?:\s|$)")
_BLKPARSE_NO_RANGE = re.compile(rb"\s+(?:\d+ )?[\[(]")


class Iolog:
    """fio's own log. In version 2 only `wait` lines tell the time.

    fio's manual calls them pauses in microseconds, but fio waits until so many milliseconds after its start.
    """

    def __init__(self, version: int) -> None:
        self._is_stamped = version == 3
        self._time_ns = 0

    def __call__(self, line: bytes) -> Event | None:
        if line.startswith(b"fio version "):
            return self._header(line)
        if self._is_stamped:
            stamp, *rest = line.split(None, 1)
            self._time_ns, line = whole(stamp, "timestamp") * 1000, b"".join(rest)
        # A file's name can hold spaces, so the line is read from its end.
        words = line.rsplit(None, 3)
        if len(words) > 1 and words[-1] in (b"add", b"open", b"close"):
            return None
        if len(words) < 4:
            raise ValueError("it needs a file, an action, an offset and a length")
        source, action, offset, size = words[0], words[1], whole(words[2], "offset"), whole(words[3], "length")
        if action == b"wait" and not self._is_stamped:
            self._time_ns = max(self._time_ns, offset * 10**6)
            return None
        if action not in _IOLOG_KINDS:
            raise ValueError("the action is not read, write, trim, sync or datasync")
        return event(self._time_ns, _IOLOG_KINDS[action], offset, size, source)

    def _header(self, line: bytes) -> Event | None:
        """fio appends to an existing log, header and all."""
        if line != b"fio version %d iolog" % (2 + self._is_stamped):
            raise ValueError("it is the header of another version")
        return None


class Blkparse:
    """A request is listed at each stage that it passes, so only one `action` is taken."""

    def __init__(self, action: str) -> None:
        self._action = action.encode()

    def __call__(self, line: bytes) -> Event | None:
        found = BLKPARSE_EVENT.match(line)
        if not found:
            if BLKPARSE_SUMMARY.match(line):
                return None
            raise ValueError("it is not in blkparse's default format")
        source, seconds, fraction, action, flags, rest = found.groups()
        if action != self._action:
            return None
        time_ns = int(seconds) * 10**9 + int(fraction.ljust(9, b"0"))
        if span := _BLKPARSE_RANGE.match(rest):
            kind = "trim" if b"D" in flags else "write" if b"W" in flags else "read" if b"R" in flags else "empty"
            return event(time_ns, kind, whole(span[1], "sector") * 512, whole(span[2], "length") * 512, source)
        if not _BLKPARSE_NO_RANGE.match(rest):
            raise ValueError("its range is not `sector + blocks`")
        return event(time_ns, "flush" if flags.startswith(b"F") else "empty", 0, 0, source)
