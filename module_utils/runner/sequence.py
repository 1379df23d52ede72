"""The handover: each step's fio starts ahead of time, and is released the moment that the last one is done."""

from __future__ import annotations

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

from ..platform.processes import native
from ..schema.events import Status
from ..schema.spec import Spec
from ..volumes.targets import Targets
from . import barrier, counters, delays, page_cache, response
from .barrier import Barrier
from .host_watch import PcieWatch
from .journal import Journal
from .limits import Halt, TargetSizes
from .pinning import Pinning
from .process import FioProcess
from .schedule import Cursor, Schedule, ScheduledStep
from .step import StepRun

# fio takes about 0.4 s to start. It gets this much, so behind short steps several are held at once.
_LEAD_S = 1.5
_MOST_HELD = 8
_CHECK_S = 0.05
# The time in which jobs that are awake end by themselves.
_GRACE_S = 0.1
# If one job fails to start, the others wait at the hold. Releasing them lets fio end and say why.
_READY_TIMEOUT_S = 30.0


class Sequence:
    """Run all steps of a test. It must stay in one thread, because fio dies with the thread that started it.

    A round's verdict comes when fio has printed its totals, and by then the next round has begun. If that one is
    surplus, it keeps the device loaded until the next phase is ready, and is no part of the results.
    """

    def __init__(
        self,
        spec: Spec,
        folder: Path,
        journal: Journal,
        targets: Targets,
        barrier: Barrier | None,
        halt: Halt,
        pinning: Pinning,
    ) -> None:
        self._barrier = barrier
        self._halt = halt
        self._pinning = pinning
        self._pcie = PcieWatch(spec.drives)
        self._spec = spec
        self._folder = folder
        self._journal = journal
        self._targets = targets
        # A share that is lost would hold up the question for minutes.
        local = [] if spec.volume and spec.volume.share else targets.descriptors
        self._sizes = TargetSizes(local)
        # The drives below a volume have the traffic of all its generators.
        is_on_files = spec.volume.design.filesystem and not spec.volume.generators if spec.volume else spec.entry.file
        self._file_descriptors = local if is_on_files else []
        self._cursor = Cursor()
        self._schedule = Schedule(spec, journal)
        self._phase_began = 0.0
        self._held: deque[StepRun] = deque()
        # The step that is running, and those before it until their fio has printed its totals.
        self._active: deque[StepRun] = deque()
        self._fault: StepRun | None = None
        has_rates = any(response.find_rated_jobs(step) for phase in spec.phases for step in phase.steps)
        self._counters = counters.find_offsets(spec.fio, folder) if has_rates else None

    def run(self) -> tuple[Status, str | None]:
        """Return the test's status and the reason for it."""
        current = None
        page_cache.make_own_files(self._spec, self._targets.paths)
        # A timed replay cannot wait once its fio has started.
        if (first := self._schedule.peek()) and first.step.lead_s:
            self._wait_for_peers()
        while upcoming := self._hand_over(current):
            current = upcoming
        if current:
            self._finish(current)
        self._reap(wait=True)
        for run in self._held:
            run.cancel()
        left = [*(run.scheduled for run in self._held), *self._schedule.abandon()]
        not_run = [scheduled for scheduled in left if not scheduled.is_surplus]
        for scheduled in not_run:
            self._journal.skip(scheduled.phase, scheduled.step, "the test ended before this step")
        if self._fault and self._fault.breach:
            return "failed", f"{self._fault.breach}; that ended step {self._fault.step.name}"
        if self._fault and self._fault.status == "failed":
            return "failed", f"step {self._fault.step.name}: {self._fault.reason}"
        if (self._fault or not_run) and self._barrier and self._barrier.problem:
            return "failed", self._barrier.problem
        if self._fault or not_run:
            return "interrupted", "the runner was told to stop"
        return "ok", None

    @property
    def _is_ending(self) -> bool:
        is_alone = self._barrier is not None and (self._barrier.is_stopped or self._barrier.problem is not None)
        return self._halt.is_set or self._fault is not None or is_alone

    def _hand_over(self, current: StepRun | None) -> StepRun | None:
        """Release the next step when the current one is done, unless the test is over."""
        if current and current.step.region_bytes:
            self._follow_cursor(current)
        while upcoming := self._next_ready(current):
            if current:
                self._finish(current, unless=lambda: self._held[0].scheduled.is_surplus)
            if not upcoming.scheduled.is_surplus and current and not current.looks_sound():
                self._reap(wait=True)
            if not upcoming.scheduled.is_surplus:
                return self._release(upcoming, current)
        return None

    def _next_ready(self, current: StepRun | None) -> StepRun | None:
        """Return the next step, once its fio waits at the hold."""
        while not self._is_ending:
            while self._held and self._held[0].scheduled.is_surplus:
                self._held.popleft().cancel()
            self._start_ahead(current)
            if self._held:
                # Before the first step nothing is lost by waiting for all.
                for run in [self._held[0]] if current else self._held:
                    self._wait(run.fio.ready, until=time.monotonic() + _READY_TIMEOUT_S)
                if self._held[0].fio.was_held:
                    self._held[0].pin()
                return self._held[0]
            if self._schedule.is_finished:
                break
            if current and current.settled.is_set():
                self._finish(current)
            self._wait(threading.Event(), until=time.monotonic() + _CHECK_S)
        return None

    def _release(self, upcoming: StepRun, current: StepRun | None) -> StepRun | None:
        due = None
        if upcoming.clock_started_at is not None:
            due = upcoming.clock_started_at + upcoming.step.lead_s
        elif current:
            due = current.fio.io_ended_at + current.step.idle_after_s
        else:
            self._wait_for_peers()
        page_cache.drop_before(upcoming.step, self._targets.paths)
        self._wait(threading.Event(), until=due or 0)
        if self._barrier and not self._is_ending:
            self._barrier.arrive(upcoming.step.number)
            self._wait(self._barrier.all_here)
        if self._is_ending:
            return None
        goes_on = current is not None and current.scheduled.phase == upcoming.scheduled.phase
        self._held.popleft().release(self._phase_began if goes_on else None, due, self._barrier)
        if self._counters:
            upcoming.measure_responses(self._counters)
        if not goes_on:
            self._phase_began = upcoming.released_at
        self._active.append(upcoming)
        return upcoming

    def _wait_for_peers(self) -> None:
        barrier.wait_for_batch(self._folder, self._spec.peers, lambda: self._is_ending)

    def _start_ahead(self, current: StepRun | None) -> None:
        while (scheduled := self._schedule.peek()) and self._may_start(scheduled, current):
            self._schedule.advance()
            job_file = self._folder / f"{scheduled.step.name}.fio"
            marked = delays.with_timers(response.with_marks(scheduled.step))
            text = marked.job_text(self._targets.paths) + self._cursor.place(scheduled.step)
            job_file.write_bytes(text.encode(native.JOB_ENCODING, "replace"))
            program = [self._spec.fio, "--readonly"] if self._spec.entry.read_only else [self._spec.fio]
            threads, cpus = delays.count_threads(scheduled.step), self._pinning.for_step(scheduled.step)
            fio = FioProcess(program, job_file, threads, self._targets.descriptors, self._spec.watchdog_s, cpus)
            watches = (self._pcie, page_cache.TrafficWatch(self._file_descriptors))
            run = StepRun(scheduled, fio, job_file, self._journal, self._sizes, self._halt.budget, *watches)
            self._held.append(run)

    def _may_start(self, scheduled: ScheduledStep, current: StepRun | None) -> bool:
        held = [run.step for run in self._held]
        if scheduled.step.lead_s:
            return not held and (current is None or current.fio.io_ended.is_set())
        # Behind a sequential step, the next must wait to learn where that one ends.
        if len(held) >= _MOST_HELD or (held and held[-1].region_bytes):
            return False
        return sum(step.least_s + step.idle_after_s for step in held) < _LEAD_S

    def _follow_cursor(self, current: StepRun) -> None:
        seconds = current.step.timed_s
        if self._wait(
            current.settled, current.released_at + seconds - _LEAD_S, unless=lambda: current.scheduled.is_surplus
        ):
            # A step that has ended by itself goes on until the next one is ready.
            seconds = time.monotonic() - current.released_at + (_LEAD_S if current.step.precision else 0)
        if not current.scheduled.is_surplus:
            self._cursor.advance(current.step, seconds, current.bytes_per_s())

    def _finish(self, current: StepRun, unless: Callable[[], bool] = lambda: False) -> None:
        """Return when the step's I/O is over, or earlier if `unless` comes true."""

        def has_news() -> bool:
            return current.scheduled.is_surplus or unless()

        rests = current.step.rests and current.step.runtime_s
        ends_at = current.released_at + current.step.timed_s + _GRACE_S if rests else math.inf
        if current.is_open_ended and (self._wait(current.settled, ends_at, current.is_due) or current.is_due()):
            current.stop("ok")
        if rests and not self._wait(current.fio.io_ended, ends_at, unless=has_news) and time.monotonic() >= ends_at:
            current.stop("ok")
        if not self._wait(current.fio.io_ended, unless=has_news) and (self._is_ending or not unless()):
            current.stop("ok" if current.scheduled.is_surplus else "interrupted")
            current.fio.io_ended.wait()

    def _reap(self, *, wait: bool) -> None:
        """Take the outcomes that are known, in order."""
        while self._active and self._active[0].join(None if wait else 0):
            run = self._active.popleft()
            if run.scheduled.is_surplus:
                run.discard()
            elif run.status != "ok":
                self._fault = self._fault or run
            elif not self._fault:
                self._cursor.note_rate(run.step, run.bytes_per_s())
                self._schedule.take(run.scheduled, run.figures, run.seconds, run.figures_of_jobs)

    def _wait(
        self, event: threading.Event, until: float = float("inf"), unless: Callable[[], bool] = lambda: False
    ) -> bool:
        """Give up at `until`, when `unless` comes true, after a fault, or when told to stop."""
        while not self._is_ending and not unless() and (left := until - time.monotonic()) > 0:
            if event.wait(min(_CHECK_S, left)):
                return True
            self._reap(wait=False)
        return False
