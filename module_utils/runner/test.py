"""One test from taking its device to the last event of its journal."""

from __future__ import annotations

import math
import os
import signal
import threading
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..disks import guard
from ..platform import cpus
from ..platform.processes import native
from ..preparation import history
from ..schema.erasure import SaturatingTest
from ..schema.errors import LabError
from ..schema.events import DriveState, End, Event, Limit, Point, Sample, Start, Status, StepStart, Verdict
from ..schema.spec import Spec
from ..system import locks
from ..telemetry import Alarm, Sampling
from ..unwritten import share_after
from . import health, starting, temperature_guard, workdir
from .barrier import Barrier
from .hold import Hold
from .integrity import IntegrityRun
from .journal import Journal
from .limits import Budget, Halt
from .pinning import Pinning, pinning_threads
from .sequence import Sequence
from .witness import Checkpoint

_STOP_POLL_S = 0.25
# Of another generator. Its beat does not depend on the device under test.
_LONGEST_SILENCE_S = 120.0
_READING_STATE_S = 10.0


def read_spec(folder: Path) -> Spec:
    return Spec.from_json((folder / workdir.SPEC).read_text(encoding="utf-8"))


def run(folder: Path) -> None:
    """Run the test in `folder`. It is complete only if the journal's last event is `end`."""
    spec = read_spec(folder)
    if spec.volume and spec.watch and not spec.fio:
        temperature_guard.run(spec.volume, spec.watch, folder)
        return
    with (folder / workdir.LOCK).open("ab") as alive:
        locks.acquire(alive.fileno(), math.inf)
        native.prepare()
        journal, hold, checkpoint = Journal(folder), Hold(spec, folder), Checkpoint.load(folder)
        journal.keeps_points = spec.may_be_continued
        record: list[Event] = []
        if spec.reusable_as:
            journal.listeners.append(partial(_keep_outcome, record))
        try:
            journal.set_space_aside()
            with guard.blaming(spec.entry), ExitStack() as stack:
                stack.callback(hold.release)
                if checkpoint is None:  # After a cut of the host, the drive has yet to come back.
                    hold.take()
                pinning = stack.enter_context(pinning_threads(spec, stack.enter_context(cpus.native.keeping_awake())))
                end = _run_on(hold, spec, folder, journal, checkpoint, pinning)
                starting.sync(folder)
                with suppress(LabError):  # Windows can change it in the course of a session.
                    end = replace(end, transport=hold.targets.transport())
        except (LabError, OSError) as error:
            end = End(journal.now(), "failed", str(error))
        if end.status == "ok" and spec.reusable_as:
            with suppress(LabError, OSError):  # Then the next test erases it.
                _note_if_saturated(spec, spec.reusable_as, record)
        journal.write(replace(end, final_state=read_drive_state(spec), time=journal.now()))


def read_drive_state(spec: Spec) -> DriveState | None:
    """Return the state from which another attempt could go on. A drive that hangs has none, and is not waited for."""
    found: list[DriveState] = []

    def read() -> None:
        with suppress(LabError, OSError):
            found.append(history.read_state(spec.entry, spec.caller, spec.layout))

    if spec.may_be_continued and not (spec.volume or spec.integrity or spec.entry.read_only):
        reader = threading.Thread(target=read, daemon=True)
        reader.start()
        reader.join(_READING_STATE_S)
    return found[0] if found else None


def _keep_outcome(record: list[Event], event: Event) -> None:
    if isinstance(event, (StepStart, Point, Verdict)):
        record.append(event)


def _note_if_saturated(spec: Spec, test: SaturatingTest, record: list[Event]) -> None:
    """Note the drive as reusable if the test saturated it, or if it was saturated before and proved steady."""
    result = next((event.result for event in record if isinstance(event, Verdict)), None)
    if result is None:
        return
    is_steady = all(variable.steady for variable in result.variables.values())
    saturation = result.saturation or (test.saturation if is_steady else None)
    if saturation and saturation.steady:
        unwritten = share_after(record, spec.layout.capacity, test.unwritten_share)
        noted = replace(test, saturation=saturation, unwritten_share=unwritten)
        history.note_saturated(spec.entry, spec.caller, spec.layout, noted)


def _run_on(
    hold: Hold, spec: Spec, folder: Path, journal: Journal, checkpoint: Checkpoint | None, pinning: Pinning
) -> End:
    targets, use, barrier = hold.targets, spec.volume, None
    if use and use.generators and targets.barrier:
        barrier = Barrier(targets.barrier, use.generators, use.seat, min(spec.watchdog_s, _LONGEST_SILENCE_S))
    status: Status = "failed"
    try:
        spec.check_jobs(targets.paths)
        seconds = checkpoint.deadline - time.time() if checkpoint and checkpoint.deadline else spec.most_seconds
        halt, spent = Halt(Budget(seconds, spec.most_bytes)), list[Limit]()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: halt.set())
        journal.listeners.append(halt.budget.take)
        threading.Thread(target=_stop_when_told, args=(halt, folder, spent), daemon=True).start()
        journal.write(Start(journal.now(), os.getpid(), ", ".join(targets.paths), targets.transport(), pinning.setup))
        for drive in [] if checkpoint else spec.drives:
            health.record(drive, journal)
        status, reason = _work(spec, folder, journal, hold, halt, barrier, checkpoint, pinning)
        for drive in spec.drives:
            health.record(drive, journal)
        limit = spent[0] if spent and status == "interrupted" else None
        if limit:
            reason = f"stopped, because {limit} was reached"
        if barrier and barrier.reason and status != "ok":
            reason = barrier.reason
        return End(journal.now(), status, reason, limit)
    finally:
        if barrier:
            barrier.leave(status)


def _work(
    spec: Spec,
    folder: Path,
    journal: Journal,
    hold: Hold,
    halt: Halt,
    barrier: Barrier | None,
    checkpoint: Checkpoint | None,
    pinning: Pinning,
) -> tuple[Status, str | None]:
    """Run the phases and then the integrity test, while the drives are sampled."""

    def write(sample: Sample) -> None:
        try:
            journal.write(replace(sample, time=journal.now()))
        except OSError as error:
            failures.append(f"the runner could not record a sample: {error}")
            halt.set()

    def on_alarm(alarm: Alarm) -> None:
        halt.set(stops_checks=alarm.status != "failed")

    failures: list[str] = []
    status: Status = "ok"
    reason = None
    with closing(Sampling(spec.watch, write, on_alarm, checkpoint.first_readings if checkpoint else [])) as sampling:
        if checkpoint is None:
            sampling.start()
        if spec.phases:
            with pinning.keeping_runner_aside():
                status, reason = Sequence(spec, folder, journal, hold.targets, barrier, halt, pinning).run()
        if spec.integrity and status == "ok":
            status, reason = IntegrityRun(spec, spec.integrity, folder, journal, hold, halt, sampling).run(checkpoint)
    if failures:
        return "failed", failures[0]
    if alarm := sampling.alarm:
        return ("failed", f"{alarm.reason}; {reason}") if status == "failed" else alarm
    return status, reason


def _stop_when_told(halt: Halt, folder: Path, spent: list[Limit]) -> None:
    """Stop the test at its limits, or when the stop file appears.

    Windows has no signal for a process on another console.
    """
    while not spent and not (folder / workdir.STOP).exists():
        time.sleep(_STOP_POLL_S)
        spent += filter(None, [halt.budget.spent()])
    halt.set()
