"""Drives that Linux lists once for each path to them, such as a SAS drive with both ports cabled."""

from __future__ import annotations

import mmap
import os
import re
from dataclasses import replace

from ...system.kernel_files import read
from .sysfs import Disk

# A disk on one of these has a single path, whatever serial its maker gave it.
_SINGLE_PORT = re.compile(r"(usb|ata)\d+")
_SAMPLE_BYTES = 2**16


def fold(disks: list[Disk]) -> list[Disk]:
    """Return one disk for each drive or namespace, which is its first working path and carries the others."""
    by_drive: dict[object, list[Disk]] = {}
    for disk in disks:
        by_drive.setdefault(_drive(disk), []).append(disk)
    ordered = (sorted(paths, key=lambda path: (not _works(path), str(path.hardware))) for paths in by_drive.values())
    return [replace(first, other_paths=tuple(others)) for first, *others in ordered]


def hold_different_data(disk: Disk) -> bool:
    """Tell whether the supposed paths are two drives after all. A path that cannot be read proves nothing."""
    if not disk.other_paths:
        return False
    return len({sample for path in disk.paths if (sample := _sample(path, disk.device.capacity))}) > 1


def _drive(disk: Disk) -> object:
    device = disk.device
    if device.namespace:
        return disk.drive, device.namespace
    has_one_port = any(map(_SINGLE_PORT.fullmatch, disk.hardware.parts))
    return (device.serial, device.wwn) if device.serial and device.wwn and not has_one_port else disk.folder


def _works(path: Disk) -> bool:
    return read(path.hardware / "state") in (None, "running", "live")


def _sample(path: Disk, capacity: int) -> bytes | None:
    """Read the first and the last blocks past the page cache, which each path has for itself."""
    try:
        descriptor = os.open(path.device.path, os.O_RDONLY | os.O_DIRECT)
        with open(descriptor, "rb", buffering=0), mmap.mmap(-1, 2 * _SAMPLE_BYTES) as data, memoryview(data) as view:
            for start, offset in ((0, 0), (_SAMPLE_BYTES, max(0, capacity - _SAMPLE_BYTES))):
                with view[start : start + _SAMPLE_BYTES] as part:
                    os.preadv(descriptor, [part], offset)
            return bytes(view)
    except OSError:
        return None
