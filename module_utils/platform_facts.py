"""What a report says about the host."""

from __future__ import annotations

import os
import platform
import re
import sys
from pathlib import Path


def read(path: Path | str) -> str | None:
    """The trimmed text of a kernel or system file, or None where it is absent or empty."""
    try:
        with open(path, "rb", buffering=0) as stream:
            return stream.readall().decode(errors="replace").strip() or None
    except OSError:
        return None


if sys.platform == "win32":
    from .windows.facts import gather as _own_facts
else:

    def _own_facts() -> dict[str, str | int | None]:
        board = (read(Path("/sys/class/dmi/id", name)) for name in ("board_vendor", "board_name"))
        return {
            "distribution": _field("/etc/os-release", r'PRETTY_NAME="?([^"\n]+)'),
            "kernel": platform.release(),
            "architecture": platform.machine(),
            "cpu": _field("/proc/cpuinfo", r"model name\s*: (.+)"),
            "memory_bytes": os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
            "board": " ".join(filter(None, board)) or None,
        }


def gather() -> dict[str, str | int | None]:
    return {
        "os": "windows" if sys.platform == "win32" else sys.platform,
        "cpu_threads": os.cpu_count(),
        "python": platform.python_version(),
        **_own_facts(),
    }


def _field(path: str, pattern: str) -> str | None:
    found = re.search(f"^{pattern}", read(Path(path)) or "", re.MULTILINE)
    return found[1] if found else None
