"""What a report says about the host."""

from __future__ import annotations

import os
import platform
import sys
from typing import Protocol

from ..system import windows_code


class Facts(Protocol):
    def gather(self) -> dict[str, str | int | None]:
        """Return the distribution, kernel, architecture, CPU, memory and board."""


if sys.platform == "win32":
    native: Facts = windows_code.load("platform.windows.facts")
else:
    from .linux import facts as linux

    native: Facts = linux


def gather() -> dict[str, str | int | None]:
    return {
        "os": "windows" if sys.platform == "win32" else sys.platform,
        "cpu_threads": os.cpu_count(),
        "python": platform.python_version(),
        **native.gather(),
    }
