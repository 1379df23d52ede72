"""Leaving a host as it was found."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..disks import block, guard
from ..drivers.native import drivers
from ..preparation import reserving, restoring
from ..schema.devices import Caller, Entry
from ..schema.errors import LabError
from ..system.background import Tell, silent
from ..tuning.native import tuning
from ..volumes import building
from .call import Call, Result, changed, recorded


@dataclass(frozen=True)
class Options:
    """How much is to be put back.

    Without `layouts`, drives stay in their last format. `take_over` frees the drives that other runs hold.
    """

    layouts: bool = True
    take_over: bool = False


@recorded
def run(call: Call) -> Result:
    options = call.read(Options)
    changes = end(
        call.entries,
        call.caller,
        layouts=options.layouts,
        take_over=options.take_over,
        dry_run=call.dry_run,
        tell=call.tell,
    )
    return changed(changes, driver_on_trial=bool(drivers.on_trial(call.caller)))


def end(
    entries: list[Entry], caller: Caller, *, layouts: bool, take_over: bool, dry_run: bool, tell: Tell = silent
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
                if layouts:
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
