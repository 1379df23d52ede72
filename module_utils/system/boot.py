"""Telling one boot of a host from the next."""

from __future__ import annotations

import time

from .kernel_files import read

_CLOCK_SLACK_S = 60


def boot_id() -> str | None:
    return read("/proc/sys/kernel/random/boot_id")


def boot_mark() -> str:
    """Windows has no id for a boot, so there it is the time at which the monotonic clock began."""
    return boot_id() or str(time.time() - time.monotonic())


def has_rebooted(mark: str) -> bool:
    return mark != boot_id() if boot_id() else abs(float(boot_mark()) - float(mark)) > _CLOCK_SLACK_S
