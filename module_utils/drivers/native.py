"""What each system does in its own way to change a device's driver."""

from __future__ import annotations

import sys
from typing import Protocol

from ..schema.devices import Caller, Entry, WantedDriver
from ..system import windows_code
from .model import DriverChange


class Drivers(Protocol):
    def switch(
        self,
        entries: list[Entry],
        trial: WantedDriver | None,
        caller: Caller,
        *,
        may_reboot: bool,
        rebooted: bool,
        dry_run: bool,
    ) -> DriverChange:
        """Give the devices the campaign's driver `trial`, or without one the drivers that their entries name."""

    def on_trial(self, caller: Caller) -> list[str]:
        """Return the names of campaigns' drivers that are still in place, and that no other run uses."""


if sys.platform == "win32":
    drivers: Drivers = windows_code.load("drivers.windows")
else:
    from .linux import switch as linux_drivers

    drivers: Drivers = linux_drivers
