"""Turning fio's cumulative status dumps into intervals. Times are seconds since the step's ramp ended.

fio cannot print its status while a job thread waits for the device. A late dump therefore makes one long
interval, unless the threads are known to have stood still: then the time in between is rows of 0 IOPS.
"""

from __future__ import annotations

import math
import queue
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from ..fio import groups, metrics
from ..fio.metrics import DIRECTIONS, Sides, Tally, Traffic
from ..fio.output import Document
from ..schema.events import Figures
from ..schema.spec import Job, Step
from .limits import OVERDUE_S
from .process import Dump, FioProcess

# fio takes a dump's byte count when asked and its latencies when it prints. Later than this share of an
# interval, the two no longer describe the same span.
_LATE_SHARE = 0.1
_SIDES = len(Sides._fields)

_FIRST_RATE_S = 0.25
# Swings of a minute would not show in intervals of a minute, so a judged step is also looked at in between.
_SHORTEST_GLANCE_S, _MOST_GLANCES = 1.0, 30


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
class IntervalTraffic:
    """The I/O between two moments of a step.

    `jobs` has the traffic of each job.
    """

    start: float
    end: float
    jobs: list[Sides]

    @cached_property
    def traffic(self) -> Sides:
        return metrics.summed(self.jobs)

    @cached_property
    def figures(self) -> Figures:
        return metrics.compute_figures(*self.traffic)


def probe_period(interval_s: float) -> float:
    """Return how often the threads are looked at while a dump is overdue."""
    return min(0.05, interval_s / 5)


class Intervals:
    """Subtract a step's status dumps from each other.

    Its lists of work have the reads, writes, trims and syncs of the first job, and then those of the next.
    """

    def __init__(self, step: Step) -> None:
        self._step = step
        self._start = 0.0
        self._open = [Work()] * (_SIDES * len(step.jobs))
        self.totals = list(self._open)
        self.due = step.interval_s
        self.sampled_at = 0.0

    def add(
        self, document: Document, time: float, stall: Stall | None, *, final: bool = False
    ) -> Iterator[IntervalTraffic]:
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
        fresh: list[Work] = []
        for index, (job, dumped) in enumerate(zip(self._step.jobs, document["jobs"])):
            fresh += self._measure_job(job, dumped, index * _SIDES, late=late)
        return fresh

    def _measure_job(self, job: Job, dumped: groups.Job, first: int, *, late: bool) -> Iterator[Work]:
        for index, direction in enumerate(DIRECTIONS, first):
            side, known = dumped[direction], self.totals[index]
            total = groups.tally(side)
            tally = total.since(known.tally)
            size = side["io_bytes"] - known.size
            if job.fixed_block_size or late or size <= 0 or not tally.count:
                size = tally.count * job.mean_sizes.get(direction, job.mean_block_size)
            self.totals[index] = Work(total, known.size + size)
            yield Work(tally, size)
        index = first + len(DIRECTIONS)
        syncs, known = groups.sync_tally(dumped, from_bins=True), self.totals[index]
        self.totals[index] = Work(syncs)
        yield Work(syncs.since(known.tally))

    def _extend(self, work: tuple[Work, ...] | list[Work]) -> None:
        self._open = [held + more for held, more in zip(self._open, work)]

    def _close(self, end: float) -> IntervalTraffic:
        seconds = end - self._start
        each = [Traffic(one.tally.count / seconds, one.size / seconds, one.tally) for one in self._open]
        jobs = [Sides(*each[first : first + _SIDES]) for first in range(0, len(each), _SIDES)]
        interval = IntervalTraffic(self._start, end, jobs)
        self._start, self._open = end, [Work()] * len(each)
        return interval


class Sampler:
    """Ask one step's fio for its status at each interval's end.

    `origin` is the monotonic time at which the step's ramp ends. `inspect` is called with each dump as it comes,
    and `on_overdue` from time to time while fio goes on past the step's end, whether or not it still prints.
    If `on_glance` is set and the intervals are long, it gets the IOPS and the length of each part of them.
    """

    def __init__(
        self,
        step: Step,
        fio: FioProcess,
        origin: float,
        inspect: Callable[[Dump], None],
        on_overdue: Callable[[], None],
    ) -> None:
        self._step = step
        self._fio = fio
        self._origin = origin
        self._inspect = inspect
        self._on_overdue = on_overdue
        self._overdue_at = (step.runtime_s or math.inf) + OVERDUE_S
        self._stall: Stall | None = None
        self._output_ended = False
        self._last: Dump | None = None
        self._moved_at = origin
        self._moved = 0
        self.intervals = Intervals(step)
        self.on_glance: Callable[[float, float], None] | None = None
        self._glance_s = step.interval_s / max(1, min(_MOST_GLANCES, int(step.interval_s / _SHORTEST_GLANCE_S)))
        self._glanced_at, self._glanced_ios = 0.0, 0

    def first_write_rate(self) -> float | None:
        """Return the bytes a second that a step writes at its start, or None if its first interval is as early."""
        step = self._step
        if step.ramp_s + step.interval_s < 4 * _FIRST_RATE_S:
            return None
        # fio counts anew when a ramp ends, so a short one is waited for.
        counted_from = 0.0 if step.ramp_s < 2 * _FIRST_RATE_S else -step.ramp_s
        if self._fio.io_ended.wait(max(0.0, counted_from + _FIRST_RATE_S - self._now())):
            return None
        self._fio.request_status()
        if (dump := self._await_dump()) is None:
            return None
        written: int = sum(job["write"]["io_bytes"] for job in dump.document["jobs"])
        return written / max(_FIRST_RATE_S, dump.time - self._origin - counted_from)

    def while_running(self) -> Iterator[IntervalTraffic]:
        step = self._step
        while True:
            due = self.intervals.due
            # fio's final output closes the last interval, unless a stall makes the step overrun.
            is_last = step.runtime_s is not None and due > step.runtime_s - step.interval_s / 2
            glance_at = self._glanced_at + self._glance_s if self.on_glance else math.inf
            is_glance = glance_at < due - self._glance_s / 2
            if self._fio.io_ended.wait(max(0.0, (glance_at if is_glance else due) - self._now())):
                return
            if is_glance or not is_last:
                self._fio.request_status()
            dump = self._await_dump()
            if dump is None or self._fio.io_ended.is_set():
                return
            self._glance(dump)
            if is_glance and dump.time - self._origin < due:
                self._stall = None
            elif not is_last:
                stall, self._stall = self._stall, None
                yield from self.intervals.add(dump.document, dump.time - self._origin, stall)

    def _glance(self, dump: Dump) -> None:
        at = dump.time - self._origin
        if self.on_glance and self._glance_s < self._step.interval_s and at > self._glanced_at:
            ios = sum(groups.ios(job[side]) for job in dump.document["jobs"] for side in DIRECTIONS)
            self.on_glance((ios - self._glanced_ios) / (at - self._glanced_at), at - self._glanced_at)
            self._glanced_ios = ios
        self._glanced_at = at

    def final_dump(self) -> Dump | None:
        """Wait for fio's last document."""
        while not self._output_ended:
            with suppress(queue.Empty):
                self._take(1.0)
        return self._last

    def rest(self, final: Dump, runtime_s: float) -> Iterator[IntervalTraffic]:
        return self.intervals.add(final.document, runtime_s, self._stall, final=True)

    def _await_dump(self) -> Dump | None:
        """Wait for a dump or the end of I/O, and keep the longest span in which the jobs stood still."""
        seen, since = None, 0.0
        while not self._fio.io_ended.is_set() and not self._output_ended:
            try:
                return self._take(probe_period(self._step.interval_s))
            except queue.Empty:
                now = self._now()
                if now > self._overdue_at:
                    self._overdue_at = now + OVERDUE_S
                    self._fio.request_status()
                    self._on_overdue()
                activity = self._fio.activity()
                if activity is None or activity != seen:
                    seen, since = activity, now
                elif self._stall is None or now - since > self._stall.end - self._stall.start:
                    self._stall = Stall(since, now)
        return None

    def _take(self, timeout: float) -> Dump | None:
        self._watch()
        dump = self._fio.dumps.get(timeout=timeout)
        self._output_ended = dump is None
        moved = sum(job[side]["io_bytes"] for job in dump.document["jobs"] for side in DIRECTIONS) if dump else 0
        # A timed replay rests for as long as its trace does.
        if moved != self._moved or self._step.lead_s:
            self._moved, self._moved_at = moved, max(self._origin, time.monotonic())
        self._last = dump or self._last
        if dump:
            self._inspect(dump)
        return dump

    def _watch(self) -> None:
        """End a fio that has been silent for too long.

        The last interval of a step can be half as long again as the others.
        """
        silent_s = time.monotonic() - self._moved_at - 1.5 * self._step.interval_s
        if silent_s > self._fio.timeout_s and not self._fio.is_hung:
            self._fio.abandon()

    def _now(self) -> float:
        return time.monotonic() - self._origin
