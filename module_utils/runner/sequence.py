"""The handover: each step's fio starts ahead of time, and is released the moment that the last one is done."""

from __future__ import annotations

import threading
import time
from collections import deque
from pathlib import Path

from .cursor import Cursor
from .journal import Journal
from .process import FioProcess
from .spec import Spec, Step
from .step import StepRun

# fio takes about 0.4 s to start. It gets this much, so behind short steps several are held at once.
_LEAD_S = 1.5
_MOST_HELD = 8
_STOP_CHECK_S = 0.2
# If one job fails to start, the others wait at the hold. Releasing them lets fio end and say why.
_READY_PATIENCE_S = 30.0


class Sequence:
    """Runs all steps of a test. It must stay in one thread, because fio dies with the thread that started it."""

    def __init__(self, spec: Spec, folder: Path, journal: Journal, hold: int) -> None:
        self.stopping = False
        self._spec = spec
        self._folder = folder
        self._journal = journal
        self._hold = hold
        self._cursor = Cursor()
        self._phase_began: dict[str, float] = {}
        self._pending: deque[tuple[str, Step]] = deque()
        self._held: deque[StepRun] = deque()
        # The step that is running, and those before it until their fio has printed its totals.
        self._active: deque[StepRun] = deque()
        self._fault: StepRun | None = None

    def run(self) -> tuple[str, str | None]:
        """Return the test's status and the reason for it."""
        for phase in self._spec.phases:
            for step in phase.steps:
                if step.skip:
                    self._journal.skip(phase.name, step, step.skip)
                else:
                    self._pending.append((phase.name, step))
        current = None
        while (self._pending or self._held) and (upcoming := self._hand_over(current)):
            current = upcoming
        if current:
            self._finish(current)
        self._reap(wait=True)
        for run in self._held:
            run.cancel()
        not_run = [*((run.phase, run.step) for run in self._held), *self._pending]
        for phase_name, step in not_run:
            self._journal.skip(phase_name, step, "the test ended before this step")
        if self._fault and self._fault.status == "failed":
            return "failed", f"step {self._fault.step.name}: {self._fault.reason}"
        if self._fault or not_run:
            return "interrupted", "the runner was told to stop"
        return "ok", None

    def _hand_over(self, current: StepRun | None) -> StepRun | None:
        """Release the next step when the current one is done, unless the test is over."""
        if current and current.step.region_bytes:
            self._follow_cursor(current)
        self._start_ahead()
        # Before the first step nothing is lost by waiting for all.
        for run in [self._held[0]] if current else self._held:
            self._wait(run.fio.ready, until=time.monotonic() + _READY_PATIENCE_S)
        if current:
            self._finish(current)
            if not current.looks_sound():
                self._reap(wait=True)
        if self._fault or self.stopping:
            return None
        upcoming = self._held.popleft()
        upcoming.release(self._phase_began.get(upcoming.phase), current.fio.io_ended_at if current else None)
        self._phase_began.setdefault(upcoming.phase, upcoming.released_at)
        self._active.append(upcoming)
        return upcoming

    def _start_ahead(self) -> None:
        while self._pending and len(self._held) < _MOST_HELD:
            # Behind a sequential step, the next must wait to learn where that one ends.
            must_wait = bool(self._held and self._held[-1].step.region_bytes)
            if must_wait or sum(run.step.shortest_s for run in self._held) >= _LEAD_S:
                return
            phase, step = self._pending.popleft()
            job_file = self._folder / f"{step.name}.fio"
            job_file.write_text(step.job + self._cursor.place(step), encoding="utf-8")
            fio = FioProcess(self._spec.fio, job_file, step.threads, self._hold)
            self._held.append(StepRun(phase, step, fio, job_file, self._journal))

    def _follow_cursor(self, current: StepRun) -> None:
        seconds = current.step.ramp_s + (current.step.runtime_s or 0)
        if self._wait(current.settled, until=current.released_at + seconds - _LEAD_S):
            seconds = time.monotonic() - current.released_at
        self._cursor.advance(current.step, seconds, current.bytes_per_s())

    def _finish(self, current: StepRun) -> None:
        """Return when the step's I/O is over."""
        if current.step.until_steady and self._wait(current.settled):
            current.stop("ok")
        if not self._wait(current.fio.io_ended):
            current.stop("interrupted")
            current.fio.io_ended.wait()

    def _reap(self, *, wait: bool) -> None:
        """Take the outcomes that are known, in order."""
        while self._active and self._active[0].join(None if wait else 0):
            run = self._active.popleft()
            if run.status != "ok" and not self._fault:
                self._fault = run

    def _wait(self, event: threading.Event, until: float = float("inf")) -> bool:
        """Give up at `until`, after a fault, or when told to stop."""
        while not self.stopping and not self._fault and (left := until - time.monotonic()) > 0:
            if event.wait(min(_STOP_CHECK_S, left)):
                return True
            self._reap(wait=False)
        return False
