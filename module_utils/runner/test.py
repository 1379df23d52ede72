"""One test from taking its device to the last event of its journal."""

from __future__ import annotations

import math
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..disks import files, guard
from ..platform.processes import native
from ..preparation import history
from ..schema.erasure import SaturatingTest
from ..schema.errors import LabError
from ..schema.events import End, Event, Limit, Point, Sample, Start, Status, StepStart, Verdict
from ..schema.spec import Spec, Watch
from ..system import locks
from ..telemetry import monitoring
from ..unwritten import share_after
from ..volumes.targets import Targets, open_targets
from . import starting, temperature_guard, workdir
from .barrier import Barrier
from .journal import Journal
from .limits import Budget
from .sequence import Sequence

_STOP_POLL_S = 0.25
# Of another generator. Its beat does not depend on the device under test.
_LONGEST_SILENCE_S = 120.0


def run(folder: Path) -> None:
    """Run the test in `folder`. It is complete only if the journal's last event is `end`."""
    spec = Spec.from_json((folder / workdir.SPEC).read_text(encoding="utf-8"))
    if spec.volume and spec.watch and not spec.phases:
        temperature_guard.run(spec.volume, spec.watch, folder)
        return
    with (folder / workdir.LOCK).open("ab") as alive:
        locks.acquire(alive.fileno(), math.inf)
        native.prepare()
        journal = Journal(folder)
        record: list[Event] = []
        if spec.reusable_as:
            journal.listeners.append(partial(_keep_outcome, record))
        try:
            journal.set_space_aside()
            with guard.blaming(spec.entry), _reached(spec, folder) as targets:
                end = _run_on(targets, spec, folder, journal)
                starting.sync(folder)
                with suppress(LabError):  # Windows can change it in the course of a session.
                    end = replace(end, transport=targets.transport())
        except (LabError, OSError) as error:
            end = End(journal.now(), "failed", str(error))
        if end.status == "ok" and spec.reusable_as:
            with suppress(LabError, OSError):  # Then the next test erases it.
                _note_if_saturated(spec, spec.reusable_as, record)
        journal.write(replace(end, time=journal.now()))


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


@contextmanager
def _reached(spec: Spec, folder: Path) -> Iterator[Targets]:
    caller = spec.caller
    if spec.volume:
        with open_targets(spec.volume, caller, starting.take_password(folder), folder) as targets:
            yield targets
    else:
        claiming = guard.claimed_for_reading if spec.entry.read_only else guard.claimed
        with claiming(spec.entry, caller) as claim:
            spec.check_format(claim.device)
            yield Targets([files.native.name_for_fio(claim.device.path)], [claim.descriptor])


def _run_on(targets: Targets, spec: Spec, folder: Path, journal: Journal) -> End:
    use, barrier = spec.volume, None
    if use and use.generators and targets.barrier:
        barrier = Barrier(targets.barrier, use.generators, use.seat, min(spec.watchdog_s, _LONGEST_SILENCE_S))
    status: Status = "failed"
    try:
        spec.check_jobs(targets.paths)
        sequence = Sequence(spec, folder, journal, targets, barrier)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: sequence.stop())
        budget, spent = sequence.budget, list[Limit]()
        journal.listeners.append(budget.take)
        threading.Thread(target=_stop_when_told, args=(sequence, folder, budget, spent), daemon=True).start()
        journal.write(Start(journal.now(), os.getpid(), ", ".join(targets.paths), targets.transport()))
        status, reason = _monitored(sequence, spec.watch, journal) if spec.watch else sequence.run()
        limit = spent[0] if spent and status == "interrupted" else None
        if limit:
            reason = f"stopped, because {limit} was reached"
        if barrier and barrier.reason and status != "ok":
            reason = barrier.reason
        return End(journal.now(), status, reason, limit)
    finally:
        if barrier:
            barrier.leave(status)


def _monitored(sequence: Sequence, watch: Watch, journal: Journal) -> tuple[Status, str | None]:
    def write(sample: Sample) -> None:
        try:
            journal.write(replace(sample, time=journal.now()))
        except OSError as error:
            failures.append(f"the runner could not record a sample: {error}")
            sequence.stop()

    failures: list[str] = []
    with monitoring(watch, write, sequence.stop) as monitor:
        status, reason = sequence.run()
    if failures:
        return "failed", failures[0]
    if alarm := monitor.alarm:
        return ("failed", f"{alarm.reason}; {reason}") if status == "failed" else alarm
    return status, reason


def _stop_when_told(sequence: Sequence, folder: Path, budget: Budget, spent: list[Limit]) -> None:
    """Stop the test at its limits, or when the stop file appears.

    Windows has no signal for a process on another console.
    """
    while not spent and not (folder / workdir.STOP).exists():
        time.sleep(_STOP_POLL_S)
        spent += filter(None, [budget.spent()])
    sequence.stop()
