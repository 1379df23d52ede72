"""The handover: each step's fio starts while the last one runs, and is released the moment that one is done."""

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

# A sequential step must know where the last one ends, so its fio starts only this long before that.
_SEQUENTIAL_LEAD_S = 1.5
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
        # The step that is running, and the one before it until its fio has printed its totals.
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
        while self._pending and self._start_next():
            self._pending.popleft()
        if self._active and not self._fault:
            self._finish(self._active[-1])
        self._reap(keep=0)
        for phase_name, step in self._pending:
            self._journal.skip(phase_name, step, "the test ended before this step")
        if self._fault and self._fault.status == "failed":
            return "failed", f"step {self._fault.step.name}: {self._fault.reason}"
        if self._fault or self._pending:
            return "interrupted", "the runner was told to stop"
        return "ok", None

    def _start_next(self) -> bool:
        phase, step = self._pending[0]
        current = self._active[-1] if self._active else None
        if current and current.step.region_bytes:
            self._follow_cursor(current)
        upcoming = self._prepare(phase, step)
        self._reap(keep=1)
        self._wait(upcoming.fio.ready, until=time.monotonic() + _READY_PATIENCE_S)
        if current and not self._fault:
            self._finish(current)
            if not current.looks_sound():
                self._reap(keep=0)
        if self._fault or self.stopping:
            upcoming.fio.cancel()
            (self._folder / f"{step.name}.fio").unlink()
            return False
        upcoming.release(self._phase_began.get(phase), current.fio.io_ended_at if current else None)
        self._phase_began.setdefault(phase, upcoming.released_at)
        self._active.append(upcoming)
        return True

    def _prepare(self, phase: str, step: Step) -> StepRun:
        job_file = self._folder / f"{step.name}.fio"
        job_file.write_text(step.job + self._cursor.place(step), encoding="utf-8")
        fio = FioProcess(self._spec.fio, job_file, step.threads, self._hold)
        return StepRun(phase, step, fio, job_file, self._journal)

    def _follow_cursor(self, current: StepRun) -> None:
        self._reap(keep=1)
        seconds = current.step.ramp_s + (current.step.runtime_s or 0)
        if self._wait(current.settled, until=current.released_at + seconds - _SEQUENTIAL_LEAD_S):
            seconds = time.monotonic() - current.released_at
        self._cursor.advance(current.step, seconds, current.bytes_per_s())

    def _finish(self, current: StepRun) -> None:
        """Return when the step's I/O is over."""
        self._reap(keep=1)
        if current.step.until_steady and self._wait(current.settled):
            current.stop("ok")
        if not self._wait(current.fio.io_ended):
            current.stop("interrupted")
            current.fio.io_ended.wait()

    def _reap(self, keep: int) -> None:
        """Take the outcome of all but the newest `keep` steps. After a fault, whatever still runs is stopped."""
        while len(self._active) > keep:
            run = self._active.popleft()
            run.join()
            if run.status != "ok" and not self._fault:
                self._fault = run
                for later in self._active:
                    later.stop("interrupted")

    def _wait(self, event: threading.Event, until: float = float("inf")) -> bool:
        while not self.stopping and not self._fault and (left := until - time.monotonic()) > 0:
            if event.wait(min(_STOP_CHECK_S, left)):
                return True
        return False
