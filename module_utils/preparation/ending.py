"""Leaving a host as it was found."""

from __future__ import annotations

from dataclasses import replace

from ..devices import block, guard
from ..devices.model import Caller, Entry
from ..host.background import Tell, silent
from ..lab_error import LabError
from ..volumes import building
from . import reserving, restore
from .native import tuning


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
                changes += restore.restore(entry, caller, dry_run=dry_run, tell=tell) if layouts else []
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
