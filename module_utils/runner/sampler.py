"""Asking a running fio for its status at each interval's end, and noticing a stall or a hang."""

from __future__ import annotations

import math
import queue
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from ..fio.metrics import DIRECTIONS
from ..schema.spec import Step
from .bounds import OVERDUE_S
from .intervals import Interval, Intervals, Stall, probe_period
from .process import Dump, FioProcess

_GLANCE_S = 0.25


class Sampler:
    """Ask one step's fio for its status at each interval's end.

    `origin` is the monotonic time at which the step's ramp ends. `inspect` is called with each dump as it comes.
    """

    def __init__(self, step: Step, fio: FioProcess, origin: float, inspect: Callable[[Dump], None]) -> None:
        self._step = step
        self._fio = fio
        self._origin = origin
        self._inspect = inspect
        self._overdue_at = (step.runtime_s or math.inf) + OVERDUE_S
        self._stall: Stall | None = None
        self._output_ended = False
        self._last: Dump | None = None
        self._moved_at = origin
        self._moved = 0
        self.intervals = Intervals(step)

    def first_write_rate(self) -> float | None:
        """Return the bytes a second that a step writes at its start, or None if its first interval is as early."""
        step = self._step
        if step.ramp_s + step.interval_s < 4 * _GLANCE_S:
            return None
        # fio counts anew when a ramp ends, so a short one is waited for.
        counted_from = 0.0 if step.ramp_s < 2 * _GLANCE_S else -step.ramp_s
        if self._fio.io_ended.wait(max(0.0, counted_from + _GLANCE_S - self._now())):
            return None
        self._fio.request_status()
        if (dump := self._await_dump()) is None:
            return None
        written: int = sum(job["write"]["io_bytes"] for job in dump.document["jobs"])
        return written / max(_GLANCE_S, dump.time - self._origin - counted_from)

    def while_running(self) -> Iterator[Interval]:
        step = self._step
        while True:
            due = self.intervals.due
            # fio's final output closes the last interval, unless a stall makes the step overrun.
            is_last = step.runtime_s is not None and due > step.runtime_s - step.interval_s / 2
            if self._fio.io_ended.wait(max(0.0, due - self._now())):
                return
            if not is_last:
                self._fio.request_status()
            dump = self._await_dump()
            if dump is None or self._fio.io_ended.is_set():
                return
            if is_last:
                continue
            stall, self._stall = self._stall, None
            yield from self.intervals.add(dump.document, dump.time - self._origin, stall)

    def final_dump(self) -> Dump | None:
        """Wait for fio's last document."""
        while not self._output_ended:
            with suppress(queue.Empty):
                self._take(1.0)
        return self._last

    def rest(self, final: Dump, runtime_s: float) -> Iterator[Interval]:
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
        if silent_s > self._fio.patience_s and not self._fio.is_hung:
            self._fio.abandon()

    def _now(self) -> float:
        return time.monotonic() - self._origin
