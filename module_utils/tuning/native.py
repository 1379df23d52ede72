"""What each system does in its own way to set a host up for measuring."""

from __future__ import annotations

import sys
from typing import Protocol

from ..schema.devices import Caller, Entry, Facts
from ..system import windows_code
from .settings import HostSettings


class Tuning(Protocol):
    def tune(self, entries: list[Entry], caller: Caller, settings: HostSettings, *, dry_run: bool) -> list[str]:
        """Apply the settings, keep the earlier values, and return the changes."""

    def put_back(self, entries: list[Entry], caller: Caller, *, dry_run: bool) -> list[str]:
        """Restore the earlier values that no other run needs changed, and return the changes."""

    def conditions(self, entry: Entry, caller: Caller) -> Facts:
        """Return the conditions under which a test on this device would run now."""


if sys.platform == "win32":
    tuning: Tuning = windows_code.load("tuning.windows")
else:
    from . import linux as linux_tuning

    tuning: Tuning = linux_tuning
