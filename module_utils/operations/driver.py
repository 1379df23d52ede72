"""Giving devices their drivers, and saying which files that needs from the controller."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..drivers.native import drivers
from .call import Call, Result, changed


@dataclass(frozen=True)
class Options:
    """`trial` is a campaign's driver, whose keys differ between the systems."""

    trial: dict[str, Any] | None = None
    may_reboot: bool = False
    rebooted: bool = False


def run(call: Call) -> Result:
    options = call.read(Options)
    trial = options.trial
    outcome = drivers.switch(
        call.entries, trial, call.caller, may_reboot=options.may_reboot, rebooted=options.rebooted, dry_run=call.dry_run
    )
    fetch = [(source, str(source.path)) for source in outcome.fetch]
    return changed(
        outcome.changes,
        reboot=outcome.reboot,
        trial=trial and (trial["name"] or trial.get("module") or trial["service"]),
        files=[{"src": source.file, "dest": dest} for source, dest in fetch if source.file],
        urls=[{"url": source.url, "dest": dest, "checksum": source.checksum} for source, dest in fetch if source.url],
    )
