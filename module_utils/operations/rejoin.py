"""Coming back to a host whose run was interrupted."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass

from ..disks import block, guard, reservation, saved
from ..schema.devices import Caller, Entry
from ..system.background import Tell
from ..volumes import building
from .call import Call, Result, changed


@dataclass(frozen=True)
class Options:
    """While a test `is_testing` on the host, its volume stays."""

    run_id: str
    is_testing: bool


def run(call: Call) -> Result:
    options = call.read(Options)
    return changed(rejoin(call.entries, call.caller, options.run_id, is_testing=options.is_testing, tell=call.tell))


def rejoin(entries: list[Entry], caller: Caller, run_id: str, *, is_testing: bool, tell: Tell) -> list[str]:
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
