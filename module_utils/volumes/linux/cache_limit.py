"""Keeping a file server from answering out of the page cache, by a control group that limits its memory.

A page is charged to the group of the process that first touches it, and only the server touches the test files.
"""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from ...schema.errors import LabError
from ...system.kernel_files import read

_ROOT = Path("/sys/fs/cgroup")


def check() -> None:
    if _hierarchy() is None:
        raise LabError(
            "lab_share: Samba would answer from this host's page cache, because its memory cannot be limited; "
            f"that takes root, and the memory controller of control groups in {_ROOT}"
        )


def create(name: str, limit_bytes: int) -> Path:
    """Make the group, and return the file to which a process writes 0 to join it."""
    check()
    parent, limit_file = _hierarchy() or (_ROOT, "")
    try:
        if parent == _ROOT and "memory" not in (read(parent / "cgroup.subtree_control") or "").split():
            (parent / "cgroup.subtree_control").write_text("+memory", encoding="ascii")
        (parent / name).mkdir(exist_ok=True)
        (parent / name / limit_file).write_text(str(limit_bytes), encoding="ascii")
    except OSError as error:
        raise LabError(f"Samba's memory cannot be limited by a control group in {parent}: {error.strerror}") from None
    return parent / name / "cgroup.procs"


def members(name: str) -> list[int]:
    """Return the ids of the group's processes."""
    hierarchy = _hierarchy()
    return [int(pid) for pid in (read(hierarchy[0] / name / "cgroup.procs") or "").split()] if hierarchy else []


def remove(name: str) -> bool:
    """Remove the control group, and tell whether it is gone. It stays for as long as a process is still ending."""
    hierarchy = _hierarchy()
    if hierarchy is None:
        return True
    with suppress(OSError):
        (hierarchy[0] / name).rmdir()
    return not (hierarchy[0] / name).exists()


def _hierarchy() -> tuple[Path, str] | None:
    """Return the folder of the memory controller, in version 2 or 1, and the name of a group's limit."""
    if "memory" in (read(_ROOT / "cgroup.controllers") or "").split():
        found = _ROOT, "memory.max"
    else:
        found = _ROOT / "memory", "memory.limit_in_bytes"
    return found if os.access(found[0] / "cgroup.procs", os.W_OK) else None
