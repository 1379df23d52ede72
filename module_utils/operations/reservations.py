"""The operations with which a run takes a host's drives, and gives them back."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..disks import block, guard, reservation, saved
from ..drivers.native import drivers
from ..preparation import reserving, restoring
from ..schema.devices import Caller, Entry
from ..schema.errors import LabError
from ..system import lease
from ..system.background import Tell, silent
from ..tuning.native import tuning
from ..volumes import building
from .call import Call, Reply, changed, recorded


@dataclass(frozen=True)
class ReserveOptions:
    run_id: str


def reserve(call: Call) -> Reply:
    """Keep other runs off a host's drives."""
    return {
        "changed": reserving.take_all(call.entries, call.caller, call.read(ReserveOptions).run_id, dry_run=call.dry_run)
    }


@dataclass(frozen=True)
class RejoinOptions:
    """While a test `is_testing` on the host, its volume stays."""

    run_id: str
    is_testing: bool


def rejoin(call: Call) -> Reply:
    """Come back to a host whose run was interrupted."""
    options = call.read(RejoinOptions)
    return changed(_take_back(call.entries, call.caller, options.run_id, is_testing=options.is_testing, tell=call.tell))


def _take_back(entries: list[Entry], caller: Caller, run_id: str, *, is_testing: bool, tell: Tell) -> list[str]:
    """Wait for an erase that went on alone, and reserve the drives anew. Return the changes."""
    for entry in (entry for entry in entries if not entry.file):
        tell(f"{entry.name}: waiting for the erase or format that is under way")
        with guard.blaming(entry):
            if record := saved.find(entry):
                reservation.check_holder(record.device, caller)
                with reservation.busy(record.device, math.inf):  # It may have no device until then.
                    pass
            with suppress(block.AbsentError):
                device = block.resolve(entry).device
                reservation.check_holder(device, caller)
                with reservation.busy(device, math.inf):
                    reservation.take(device, caller, run_id)
    return [] if is_testing else building.take_down(entries, caller, dry_run=False)


@dataclass(frozen=True)
class RestoreOptions:
    """How much is to be put back.

    Without `layouts`, drives stay in their last format. `take_over` frees the drives that other runs hold.
    The drives named in `faulty` keep their format, since a change of it would erase what was found on them.
    """

    layouts: bool = True
    take_over: bool = False
    faulty: list[str] = field(default_factory=list)


@recorded
def restore(call: Call) -> Reply:
    """Leave a host as it was found."""
    options = call.read(RestoreOptions)
    changes = _put_back(
        call.entries,
        call.caller,
        to_restore=[entry for entry in call.entries if options.layouts and entry.name not in options.faulty],
        take_over=options.take_over,
        dry_run=call.dry_run,
        tell=call.tell,
    )
    if call.caller.lease and call.caller.process and not call.dry_run:
        lease.release(Path(call.caller.lease), call.caller.process)
    kept = [entry.name for entry in call.entries if entry.name in options.faulty and saved.find(entry)]
    return changed(changes, kept=kept, driver_on_trial=bool(drivers.on_trial(call.caller)))


def _put_back(
    entries: list[Entry],
    caller: Caller,
    *,
    to_restore: list[Entry],
    take_over: bool,
    dry_run: bool,
    tell: Tell = silent,
) -> list[str]:
    """Return the changes. One drive's failure does not keep the others from their turn."""
    if take_over:
        caller = replace(caller, ended=[*caller.ended, *reserving.holders(entries)])
    changes: list[str] = []
    failures: list[LabError] = []
    try:
        changes += building.take_down(entries, caller, dry_run=dry_run)
    except LabError as error:
        failures.append(error)
    if changes and dry_run:
        return changes  # The members cannot be looked at while they are in use.
    free = []
    for entry in entries:
        try:
            with guard.blaming(entry):
                _refuse_if_under_test(entry, caller)
                free.append(entry)
                if entry in to_restore:
                    changes += restoring.restore(entry, caller, dry_run=dry_run, take_over=take_over, tell=tell)
        except LabError as error:
            failures.append(error)
    changes += [f"release the drives of the run {run}" for run in reserving.release_all(free, caller, dry_run=dry_run)]
    if free == entries:
        changes += tuning.put_back(entries, caller, dry_run=dry_run)
    if failures:
        raise LabError("\n".join(map(str, failures)), **failures[0].details)
    return changes


def _refuse_if_under_test(entry: Entry, caller: Caller) -> None:
    if reserving.holders([entry]):
        try:
            guard.check(entry, caller)
        except block.AbsentError:
            return
