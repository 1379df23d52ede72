"""Turning fio's cumulative status dumps into intervals. Times are seconds since the step's ramp ended.

fio cannot print its status while a job thread waits for the device. A late dump therefore makes one long
interval, unless the threads are known to have stood still: then the time in between is rows of 0 IOPS.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..fio import groups, metrics
from ..fio.metrics import DIRECTIONS, Figures, Traffic
from ..fio.output import Document
from ..fio.tally import Tally
from ..schema.spec import Step

# fio takes a dump's byte count when asked and its latencies when it prints. Later than this share of an
# interval, the two no longer describe the same span.
_LATE_SHARE = 0.1


@dataclass(frozen=True)
class Stall:
    """A span in which no job thread ran."""

    start: float
    end: float


@dataclass(frozen=True)
class Work:
    """The I/O that one direction completed, or the syncs."""

    tally: Tally = field(default_factory=Tally)
    size: float = 0.0

    def __add__(self, other: Work) -> Work:
        return Work(self.tally + other.tally, self.size + other.size)

    def split(self, stall: Stall) -> tuple[Work, Work]:
        """Return what completed before the stall, and what sat through it."""
        # A bin's midpoint can lie a little below the latencies in it.
        before, after = self.tally.split((stall.end - stall.start) * 0.99e9)
        share = before.count / self.tally.count if self.tally.count else 0
        return Work(before, self.size * share), Work(after, self.size * (1 - share))


@dataclass(frozen=True)
class Interval:
    start: float
    end: float
    figures: Figures
    traffic: tuple[Traffic, Traffic, Traffic]


def probe_period(interval_s: float) -> float:
    """Return how often the threads are looked at while a dump is overdue."""
    return min(0.05, interval_s / 5)


class Intervals:
    def __init__(self, step: Step) -> None:
        self._step = step
        self._start = 0.0
        self._open = [Work(), Work(), Work()]
        self.totals = [Work(), Work(), Work()]
        self.due = step.interval_s
        self.sampled_at = 0.0

    def add(self, document: Document, time: float, stall: Stall | None, *, final: bool = False) -> Iterator[Interval]:
        """Take in the dump printed at `time`, and yield the intervals that it closes."""
        length = self._step.interval_s
        fresh = self._since_last(document, late=not final and time - self.due > length * _LATE_SHARE)
        self.sampled_at = time
        first = last = 0
        if stall:
            # The probe sees a stall that began before the boundary only a few periods after it.
            first = math.ceil(max(self.due, stall.start - 3 * probe_period(length)) / length - 1e-6)
            last = math.floor(min(stall.end, time) / length)
        if stall and last > first:
            before, after = zip(*(work.split(stall) for work in fresh))
            self._extend(before)
            for boundary in range(first, last + 1):
                yield self._close(boundary * length)
            self._extend(after)
        else:
            self._extend(fresh)
        if time - self._start >= length / 2 or (final and any(work.tally.count for work in self._open)):
            # fio's run time is in whole milliseconds.
            yield self._close(max(time, self._start + 0.001))
        self.due = math.ceil(self._start / length + 0.5) * length

    def _since_last(self, document: Document, *, late: bool) -> list[Work]:
        fresh = []
        for index, direction in enumerate(DIRECTIONS):
            side, known = document["jobs"][0][direction], self.totals[index]
            total = groups.tally(side)
            tally = total.since(known.tally)
            size = side["io_bytes"] - known.size
            if self._step.fixed_block_size or late or size <= 0 or not tally.count:
                size = tally.count * self._step.mean_block_size
            self.totals[index] = Work(total, known.size + size)
            fresh.append(Work(tally, size))
        syncs, known = groups.sync_tally(document["jobs"][0], from_bins=True), self.totals[-1]
        self.totals[-1] = Work(syncs)
        return [*fresh, Work(syncs.since(known.tally))]

    def _extend(self, work: tuple[Work, ...] | list[Work]) -> None:
        self._open = [held + more for held, more in zip(self._open, work)]

    def _close(self, end: float) -> Interval:
        seconds = end - self._start
        read, write, sync = (Traffic(one.tally.count / seconds, one.size / seconds, one.tally) for one in self._open)
        interval = Interval(self._start, end, metrics.of_all(read, write, sync), (read, write, sync))
        self._start, self._open = end, [Work(), Work(), Work()]
        return interval
