"""The small text files in which the kernel and the system describe themselves, and tell one boot from the next."""

from __future__ import annotations

import time
from pathlib import Path

_CLOCK_SLACK_S = 60


def read(path: Path | str) -> str | None:
    """Return the trimmed text of a file, or None if it is absent or empty."""
    try:
        with open(path, "rb", buffering=0) as stream:
            return stream.readall().decode(errors="replace").strip() or None
    except OSError:
        return None


def boot_id() -> str | None:
    return read("/proc/sys/kernel/random/boot_id")


def boot_mark() -> str:
    """Windows has no id for a boot, so there it is the time at which the monotonic clock began."""
    return boot_id() or str(time.time() - time.monotonic())


def has_rebooted(mark: str) -> bool:
    return mark != boot_id() if boot_id() else abs(float(boot_mark()) - float(mark)) > _CLOCK_SLACK_S
