"""Ending a test when its run's time is over, or its drive has been written as much as it may."""

from __future__ import annotations

import threading
import time
from dataclasses import dataclass

from ..schema import events
from ..schema.events import Event, Limit


@dataclass
class _Running:
    """A step whose writes are known up to `counted_to`, and which ends at `ends_at` at the latest."""

    load: tuple[object, ...]
    counted_to: float
    ends_at: float
    uncounted_ramp_s: float
    bytes_left: float


class Budget:
    """Track the time and bytes that a test has used, from its journal's events.

    Between two intervals, a step is taken to write as fast as its kind of load last did. A pause writes nothing.
    """

    def __init__(self, seconds: float | None, written_bytes: float | None) -> None:
        self._ends_at = None if seconds is None else time.monotonic() + seconds
        self._allowed = written_bytes
        self._written = 0.0
        self._rates: dict[tuple[object, ...], float] = {}
        self._running: dict[int, _Running] = {}
        self._lock = threading.Lock()

    def take(self, event: Event) -> None:
        with self._lock:
            if isinstance(event, events.Step) and not event.skipped:
                self._begin(event)
            elif isinstance(event, events.Interval):
                self._count(self._running[event.step], event)
            elif isinstance(event, events.Point):
                self._running.pop(event.step, None)

    @property
    def limits_writes(self) -> bool:
        return self._allowed is not None

    def note_first_rate(self, step: int, bytes_per_s: float) -> None:
        """Take the speed at which a step begins to write, since its first interval can be minutes away."""
        with self._lock:
            self._rates[self._running[step].load] = bytes_per_s

    def spent(self) -> Limit | None:
        """Return the name of the limit that has been reached."""
        now = time.monotonic()
        if self._ends_at is not None and now >= self._ends_at:
            return "max_time"
        with self._lock:
            written = self._written + sum(self._estimate(step, now) for step in self._running.values())
        return "max_written" if self._allowed is not None and written >= self._allowed else None

    def _begin(self, step: events.Step) -> None:
        now, labels, ramp_s = time.monotonic(), step.labels, step.ramp_s or 0.0
        for earlier in self._running.values():
            earlier.ends_at = min(earlier.ends_at, now)
        self._running[step.step] = _Running(
            load=(labels.access, labels.block_size, labels.size_mix, labels.read_pct),
            counted_to=now,
            ends_at=now + ramp_s + (step.runtime_s or float("inf")),
            uncounted_ramp_s=ramp_s,
            bytes_left=step.least_bytes or float("inf"),
        )

    def _count(self, step: _Running, interval: events.Interval) -> None:
        """Add an interval's writes to the total.

        A ramp writes too, and has no intervals. It is taken to be as fast as the first.
        """
        rate = self._rates[step.load] = interval.figures["write_bytes_per_s"] or 0.0
        seconds = interval.duration_s + step.uncounted_ramp_s
        self._written += rate * seconds
        step.bytes_left -= rate * seconds
        step.counted_to += seconds
        step.uncounted_ramp_s = 0.0

    def _estimate(self, step: _Running, now: float) -> float:
        seconds = min(now, step.ends_at) - step.counted_to
        return max(0.0, min(step.bytes_left, self._rates.get(step.load, 0.0) * seconds))
