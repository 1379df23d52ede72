"""Giving devices their drivers, and saying which files that needs from the controller."""

from __future__ import annotations

import sys
from dataclasses import dataclass

from ..drivers.model import staged_path
from ..drivers.native import drivers
from ..schema.devices import WantedDriver
from .call import Call, Reply, changed


@dataclass(frozen=True)
class DriverOptions:
    """The driver that is wanted, and whether the host may reboot for it.

    `trial` is a campaign's driver.
    """

    trial: WantedDriver | None = None
    may_reboot: bool = False
    rebooted: bool = False


def switch(call: Call) -> Reply:
    options = call.read(DriverOptions)
    trial = options.trial
    outcome = drivers.switch(
        call.entries, trial, call.caller, may_reboot=options.may_reboot, rebooted=options.rebooted, dry_run=call.dry_run
    )
    fetch = [(source, str(staged_path(source))) for source in outcome.fetch]
    return changed(
        outcome.changes,
        reboot=outcome.reboot,
        trial=_title(trial) if trial else None,
        files=[{"src": source.file, "dest": dest} for source, dest in fetch if source.file],
        urls=[{"url": source.url, "dest": dest, "checksum": source.checksum} for source, dest in fetch if source.url],
    )


def _title(trial: WantedDriver) -> str | None:
    return trial.name or (trial.windows.service if trial.windows and sys.platform == "win32" else trial.module)
