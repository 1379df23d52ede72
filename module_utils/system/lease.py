"""The file that says which playbook works on a host's part of a run, so that two controllers never do at once.

Its holder touches it whenever it reaches the host. Only a controller can tell whether a holder is gone.
"""

from __future__ import annotations

import contextlib
import os
import time
from pathlib import Path

from ..schema.errors import LabError

NAME = "playbook"


def read(path: Path) -> str | None:
    with contextlib.suppress(FileNotFoundError):
        return path.read_text(encoding="utf-8")
    return None


def touch(path: Path) -> None:
    with contextlib.suppress(OSError):
        os.utime(path)


def look(path: Path) -> tuple[str, float, float] | None:
    """Return the holder, the time of its last sign of life, and the seconds since."""
    with contextlib.suppress(FileNotFoundError):
        touched, holder = path.stat().st_mtime, read(path)
        return None if holder is None else (holder, touched, time.time() - touched)
    return None


def keep(path: Path, process: str) -> None:
    """Take a lease that is free, and refuse one that another playbook has. A full disk must not stop a restore."""
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as stream:
            stream.write(process)
    if (holder := read(path)) and holder != process:
        raise LabError("another playbook has taken over this host", taken_by=holder)
    touch(path)


def release(path: Path, holder: str) -> None:
    """Remove the lease if it is that playbook's. The host's and the run's folders go too, unless a test is in them."""
    if read(path) in (holder, ""):
        path.unlink(missing_ok=True)
    with contextlib.suppress(OSError):
        path.parent.rmdir()
        path.parent.parent.rmdir()
