"""A run's hold on its drives, from its plan to its restore."""

from __future__ import annotations

from contextlib import suppress

from ..disks import block, guard, reservation, saved
from ..schema.devices import Caller, Device, Entry
from ..schema.errors import LabError


def take_all(entries: list[Entry], caller: Caller, run: str, *, dry_run: bool) -> bool:
    """Return whether anything changed. Files have only the lock of the test that uses them."""
    drives = [entry for entry in entries if not entry.file]
    changed = False
    for entry, device in zip(drives, guard.check_all(drives, caller)):
        with guard.blaming(entry):
            changed |= not reservation.holder(device) if dry_run else reservation.take(device, caller, run)
    return changed


def holders(entries: list[Entry]) -> list[str]:
    """Return the playbooks that have reserved any of these drives."""
    return [holder["process"] for device in _devices(entries) if (holder := reservation.holder(device))]


def release_all(entries: list[Entry], caller: Caller, *, dry_run: bool) -> list[str]:
    """Release what the caller holds, or knows to be abandoned. Return the names of other runs among them."""
    runs = []
    for device in _devices(entries):
        holder = reservation.holder(device)
        if holder and holder["process"] in (caller.process, *caller.ended):
            if holder["process"] != caller.process:
                runs.append(holder["run"])
            if not dry_run:
                reservation.release(device)
    return list(dict.fromkeys(runs))


def _devices(entries: list[Entry]) -> list[Device]:
    found = []
    for entry in (entry for entry in entries if not entry.file):
        try:
            found.append(block.resolve(entry).device)
        except LabError:
            with suppress(LabError):
                record = saved.find(entry)
                found.append(record.device if record else Device("block", entry.path or "", 0, 0, serial=entry.serial))
    return found
