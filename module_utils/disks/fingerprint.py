"""What tells a device from one that takes its name later. A run notes it when planned, and each claim checks it."""

from __future__ import annotations

import os

from ..schema.devices import Caller, Entry, Fingerprint
from ..schema.errors import LabError
from . import block, files
from .block import Disk

# A new driver, or a vendor's tool, may change these while the drive stays the same.
DRIVER_DEPENDENT = ("model", "WWN", "capacity", "place", "attachment")


def of_disk(entry: Entry, disk: Disk) -> Fingerprint:
    device = disk.device
    if device.serial or device.wwn:
        # An NVMe drive may give a namespace a new WWN when it is formatted or created.
        marks = {"serial": device.serial, "model": device.model, "WWN": None if device.namespace else device.wwn}
    else:
        marks = dict(block.native.marks(disk))
    changeable = DRIVER_DEPENDENT if entry.vendor or entry.driver else ()
    return {name: value for name, value in marks.items() if value and name not in changeable}


def of_file(path: str) -> Fingerprint:
    """Return the fingerprint of a scratch file.

    A file that ssdlab made needs no inode here: its note vouches for it, and it may be made again.
    """
    try:
        file = os.stat(path)
    except FileNotFoundError:
        return {"path": path, "file": "none"}
    if files.is_ours(path, file):
        return {"path": path, "file": "none"}
    return {"path": path, "file": block.native.file_mark(path, file.st_ino)}


def check_disk(entry: Entry, disk: Disk, caller: Caller) -> None:
    if planned := caller.planned.get(entry.key):
        now = of_disk(entry, disk)
        if now.get("boot") != planned.get("boot"):
            now.pop("attachment", None)
        now.pop("boot", None)
        _compare(disk.device.path, planned, now)


def check_file(entry: Entry, path: str, caller: Caller) -> None:
    if planned := caller.planned.get(entry.key):
        now = of_file(path)
        _compare(path, planned, {name: value for name, value in now.items() if (name, value) != ("file", "none")})


def _compare(path: str, planned: Fingerprint, now: Fingerprint) -> None:
    for name, value in now.items():
        if planned.get(name, value) != value:
            raise LabError(
                f"{path} is not the device that this run was planned for: its {name} was {planned[name]}, "
                f"and is now {value}; put the planned device back and resume, or start a new run"
            )
