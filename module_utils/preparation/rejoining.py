"""Coming back to a host whose run was interrupted."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from ..devices import block, guard, reservation, saved
from ..devices.model import Caller, Entry
from ..host.background import Tell
from ..volumes import building


def identify(entries: list[Entry]) -> dict[str, Any]:
    """What each drive is now, whoever uses it. One that is not there is left out."""
    found = {}
    for entry in (entry for entry in entries if not entry.file):
        with guard.blaming(entry), suppress(block.AbsentError):
            device = block.resolve(entry).device
            found[entry.name] = {"found": asdict(device), "key": reservation.key(device)}
    return found


def rejoin(entries: list[Entry], caller: Caller, run: str, *, is_testing: bool, tell: Tell) -> list[str]:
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
                    reservation.take(device, caller, run)
    return [] if is_testing else building.take_down(entries, caller, dry_run=False)
