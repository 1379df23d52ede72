"""The lines of fio's logs, and the ways in which they can be read.

A line has a time, a value, a direction and a size. With a size of 0 it stands for a window of time. With a size it is
one I/O, except in the rate logs of fio before 2.10, which gave their windows a size too. Nothing in a log says whether
a latency is a mean or a maximum, what its unit is, or where its time begins.
"""

from __future__ import annotations

import itertools
import json
import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ...module_utils.fio.metrics import DIRECTIONS
from ...module_utils.schema.errors import LabError

_SAMPLED_LINES = 200
_MOST_SERIES = 10_000
# Single I/Os are summed over this time as they are read, so that a long log needs little memory.
_SLICE_MS = 10
# Completions on several threads of one job can reach its log a little out of order.
_DISORDER_MS = 5


class Line(NamedTuple):
    """`longest` is the column that `log_window_value=both` adds. `has_priority` says that the last may be one."""

    time_ms: int
    value: int
    direction: int
    size: int
    longest: int | None
    has_priority: bool


@dataclass
class Span:
    """What a log says of one direction over some time. `amounts` are I/Os, bytes, or nanoseconds of latency."""

    start_ms: int
    end_ms: int
    direction: int
    amounts: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    longest_ns: float = 0


class Reading(NamedTuple):
    """One way to read a log. Without `window_ms`, each line is an I/O.

    fio writes no line for a window without I/O. With `covers_gaps`, a line stands for all the time since the last.
    """

    window_ms: int | None
    covers_gaps: bool = False
    is_max: bool = False
    unit_ns: int = 1


@dataclass(eq=False)
class Series:
    """The lines of one thread. With `per_job_logs=0`, fio appends those of all threads and runs to one file.

    It keeps its `windows` for as long as the lines can be such, and the sums of its `ios` likewise.
    """

    path: Path
    kind: str
    thread: int | None
    server: str | None
    first: Line
    last_ms: int = 0
    has_priorities: bool = True
    windows: list[Line] | None = field(default_factory=list)
    ios: dict[tuple[int, int], list[int]] | None = field(default_factory=dict)
    _last_of: dict[int, int] = field(default_factory=dict)

    def add(self, line: Line) -> None:
        self.has_priorities &= line.has_priority
        if self.first.size and (self.kind == "lat" or line.time_ms - self._last_of.get(line.direction, -2) <= 1):
            self.windows = None
        if not self.first.size or (self.kind == "iops" and line.value != 1):
            self.ios = None
        if self.windows is not None:
            self.windows.append(line)
        if self.ios is not None:
            sums = self.ios.setdefault((max(0, line.time_ms - 1) // _SLICE_MS, line.direction), [0, 0, 0, 0])
            sums[:] = sums[0] + 1, sums[1] + line.size, sums[2] + line.value, max(sums[3], line.value)
        self._last_of[line.direction] = line.time_ms
        self.last_ms = max(self.last_ms, line.time_ms)

    @property
    def directions(self) -> set[int]:
        return set(self._last_of)

    @cached_property
    def window_ms(self) -> int:
        """Return the length of a window, as the times show it.

        They stray by a few milliseconds, which cancel out in the mean of the gaps that are near the median. Slow I/O
        leaves windows out, and then only the first time shows the length.
        """
        lines = (self.windows or [])[:_SAMPLED_LINES]
        times = [line.time_ms for line in lines if line.direction == self.first.direction]
        gaps = [after - before for before, after in itertools.pairwise(times) if after > before] or times or [1]
        median = statistics.median_low(gaps)
        usual = statistics.fmean(gap for gap in gaps if abs(gap - median) <= median / 50)
        if not self.first.size and 0 < self.first.time_ms < usual * 0.6:
            usual /= round(usual / self.first.time_ms)
        return max(1, int(round(usual, -1) if usual >= 50 else round(usual)))

    def begin_ms(self, reading: Reading) -> int:
        """Return the latest time at which the thread can have begun."""
        return self.first.time_ms - reading.window_ms if reading.window_ms else self.first.time_ms // 10 * 10

    def spans(self, reading: Reading, origin_ms: int) -> Iterator[Span]:
        """Yield what the lines say, with times that count from `origin_ms`."""
        if reading.window_ms:
            yield from self._spans_of_windows(reading, reading.window_ms, origin_ms)
            return
        for (place, direction), (count, moved, total, longest) in (self.ios or {}).items():
            start_ms = max(0, place * _SLICE_MS - origin_ms)
            span = Span(start_ms, start_ms + _SLICE_MS, direction, {"iops": count, "bw": moved})
            if self.kind == "lat":
                span.amounts |= {"lat": total * reading.unit_ns, "lat weight": count}
                span.longest_ns = longest * reading.unit_ns
            yield span

    def _spans_of_windows(self, reading: Reading, window_ms: int, origin_ms: int) -> Iterator[Span]:
        last: dict[int, int] = {}
        for line in self.windows or ():
            end_ms, last_ms = line.time_ms - origin_ms, last.get(line.direction, 0)
            if abs((nearest_ms := round(end_ms / window_ms) * window_ms) - end_ms) <= window_ms / 50:
                end_ms = nearest_ms
            is_next = reading.covers_gaps or end_ms - last_ms <= 1.5 * window_ms
            span = Span(last_ms if is_next else end_ms - window_ms, end_ms, line.direction)
            last[line.direction] = max(last_ms, end_ms)
            # The last latencies of a job can come in the same millisecond as the window before.
            span.start_ms = min(span.start_ms, end_ms - 1)
            seconds = (span.end_ms - span.start_ms) / 1000
            if self.kind != "lat":
                span.amounts[self.kind] = line.value * (1024 if self.kind == "bw" else 1) * seconds
            elif reading.is_max:
                span.longest_ns = line.value * reading.unit_ns
            else:
                span.amounts |= {"lat": line.value * reading.unit_ns * seconds, "lat weight": seconds}
                span.longest_ns = (line.longest or 0) * reading.unit_ns
            yield span


def read(path: Path, kind: str, thread: int | None, server: str | None) -> list[Series]:
    """Return a file's series. A new one begins where the time goes back."""
    found: list[Series] = []
    for line in _lines(path):
        if not found or line.time_ms < found[-1].last_ms - _DISORDER_MS:
            found.append(Series(path, kind, thread, server, line))
            if len(found) > (1 if thread else _MOST_SERIES):
                raise LabError(
                    f"its times go back at {line.time_ms}, so its lines are not in the order of one thread's"
                )
        found[-1].add(line)
    if not found:
        raise LabError("it is empty")
    if any(one.windows is None and one.ios is None for one in found):
        raise LabError("its lines are too close for windows, and their values are not those of single I/Os")
    return found


def _lines(path: Path) -> Iterator[Line]:
    with path.open("rb") as raw:
        encoding = json.detect_encoding(raw.read(4))
    with path.open(encoding=encoding, errors="replace") as stream:
        rows = ((number, text.split(",")) for number, text in enumerate(stream, 1) if text.strip(", \t\n"))
        head = list(itertools.islice(rows, _SAMPLED_LINES))
        has_longest = any(_has_longest([cell.strip() for cell in cells]) for _, cells in head)
        width = len(head[0][1]) if head else 0
        for number, cells in itertools.chain(head, rows):
            if len(cells) != width:
                raise LabError(f"line {number} has {len(cells)} columns, and the first has {width}")
            try:
                longest = int(cells.pop(2)) if has_longest else None
                time_ms, value, direction, size = map(int, cells[:4])
            except ValueError:
                raise LabError(
                    f"line {number} is not whole numbers between commas: time, value, direction, size"
                ) from None
            if not 0 <= direction < len(DIRECTIONS):
                raise LabError(f"line {number} has no direction in its third column")
            if not 0 <= min(time_ms, value, size, longest or 0) <= max(time_ms, value, size, longest or 0) < 2**64:
                raise LabError(f"line {number} has a figure that is out of range")
            # fio 3.18 added the priority. Until then a fifth column was the offset.
            fifth = cells[4].strip() if len(cells) > 4 else ""
            has_priority = len(cells) > 5 or fifth in ("0", "1") or fifth.startswith("0x")
            yield Line(time_ms, value, direction, size, longest, has_priority)


def _has_longest(cells: list[str]) -> bool:
    """Tell whether the direction is in the fourth column, where it cannot be a size."""
    if len(cells) < 6 or cells[3] not in ("0", "1", "2"):
        return False
    return cells[2] not in ("0", "1", "2") or cells[3] != "0" or cells[4] != "0"
