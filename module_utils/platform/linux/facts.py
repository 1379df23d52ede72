"""What a report says about a Linux host."""

from __future__ import annotations

import os
import platform
import re
from pathlib import Path

from ...system.kernel_files import read


def gather() -> dict[str, str | int | None]:
    board = (read(Path("/sys/class/dmi/id", name)) for name in ("board_vendor", "board_name"))
    return {
        "distribution": _field("/etc/os-release", r'PRETTY_NAME="?([^"\n]+)'),
        "kernel": platform.release(),
        "architecture": platform.machine(),
        "cpu": _field("/proc/cpuinfo", r"model name\s*: (.+)"),
        "memory_bytes": os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
        "board": " ".join(filter(None, board)) or None,
    }


def _field(path: str, pattern: str) -> str | None:
    found = re.search(f"^{pattern}", read(Path(path)) or "", re.MULTILINE)
    return found[1] if found else None
