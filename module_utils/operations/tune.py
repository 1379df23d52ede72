"""Setting a host up for measuring, and recording the conditions of each device."""

from __future__ import annotations

from ..tuning.native import tuning
from ..tuning.settings import Settings as Options
from .call import Call, Result, changed, recorded


@recorded
def run(call: Call) -> Result:
    changes = tuning.tune(call.entries, call.caller, call.read(Options), dry_run=call.dry_run)
    return changed(changes, conditions={entry.name: tuning.conditions(entry, call.caller) for entry in call.entries})
