"""Ending a test when its run's time is over, or its drive has been written as much as it may."""

from __future__ import annotations

import time

from .journal import Record


class Budget:
    """It hears the journal. Between two intervals, the drive is taken to write as fast as in the last."""

    def __init__(self, seconds: float | None, written_bytes: float | None) -> None:
        self._ends_at = None if seconds is None else time.monotonic() + seconds
        self._allowed = written_bytes
        self._written = self._rate = 0.0
        self._counted_to = time.monotonic()

    def take(self, record: Record) -> None:
        if record["kind"] == "interval":
            now, rate = time.monotonic(), record["figures"]["write_bytes_per_s"] or 0.0
            # A ramp writes too, and has no intervals.
            self._written += rate * max(record["duration_s"], now - self._counted_to)
            self._rate, self._counted_to = rate, now

    def spent(self) -> str | None:
        """The name of the limit that has been reached."""
        now = time.monotonic()
        if self._ends_at is not None and now >= self._ends_at:
            return "max_time"
        is_used = self._allowed is not None and self._written + self._rate * (now - self._counted_to) >= self._allowed
        return "max_written" if is_used else None
