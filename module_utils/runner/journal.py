"""Writing the append-only record of a test: one event a line, as JSON. docs/results.md lists the kinds."""

from __future__ import annotations

import json
import os
import threading
import time
from collections.abc import Callable
from pathlib import Path

from ..schema import events
from ..schema.events import Event
from ..schema.spec import Step
from .workdir import JOURNAL, RESERVED_SPACE

# Syncing every interval would disturb a scratch file on the same disk.
_SYNC_EVERY_S = 60.0
_RESERVED_BYTES = 2**20


def line_of(event: Event) -> str:
    """Return an event as a line of a journal, without those of its own fields that are None."""
    known = {name: value for name, value in vars(event).items() if value is not None}
    fields = {"kind": events.KINDS[type(event)], **known}
    return json.dumps(fields, default=vars, allow_nan=False, separators=(",", ":")) + "\n"


class Journal:
    """An open journal, to which any thread may write. The `listeners` are called with each event.

    If it `keeps_points`, the end of each step is written durably.

    Its times follow the wall clock as it was at the start, so that setting the clock cannot reorder a test.
    """

    def __init__(self, folder: Path) -> None:
        self._wall_offset = time.time() - time.monotonic()
        self._stream = (folder / JOURNAL).open("ab", buffering=0)
        self._reserved = folder / RESERVED_SPACE
        self._lock = threading.Lock()
        self._synced = time.monotonic()
        self.keeps_points = False
        self.listeners: list[Callable[[Event], None]] = []

    def now(self) -> float:
        return self._wall_offset + time.monotonic()

    def set_space_aside(self) -> None:
        """Take space that is given up when the disk fills, so that the journal can still say so."""
        self._reserved.write_bytes(os.urandom(_RESERVED_BYTES))

    def write(self, event: Event, *, durably: bool = False) -> None:
        """Add an event. Any other than one that is written `durably` may be lost in a crash for a minute."""
        line, is_last = line_of(event), isinstance(event, events.End)
        with self._lock:
            if is_last:
                self._reserved.unlink(missing_ok=True)
            self._append(line.encode())
            if is_last:
                os.fsync(self._stream.fileno())
                self._stream.close()
        for listener in self.listeners:
            listener(event)
        durably = durably or (self.keeps_points and isinstance(event, events.Point) and event.status == "ok")
        if not is_last and (durably or time.monotonic() - self._synced > _SYNC_EVERY_S):
            self._synced = time.monotonic()
            os.fsync(self._stream.fileno())

    def skip(self, phase: str, step: Step, reason: str) -> None:
        place = (step.number, phase, step.round, step.slot)
        self.write(events.StepStart(self.now(), *place, step.labels, skipped=True, jobs=step.labels_by_job))
        self.write(events.Point(self.now(), step.number, "skipped", notes=[reason]))

    def _append(self, data: bytes) -> None:
        """Write a line to the file. On a full disk the line is still written whole, and then the error is raised."""
        refusal = None
        while data:
            try:
                data = data[self._stream.write(data) :]
            except OSError as error:
                if not self._reserved.exists():
                    raise
                self._reserved.unlink()
                refusal = error
        if refusal:
            raise refusal
