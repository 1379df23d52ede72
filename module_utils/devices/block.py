"""Block devices: from an inventory entry to exactly one whole disk, opened exclusively."""

from __future__ import annotations

import errno
import fcntl
import os
import stat
import struct

from ..lab_error import LabError
from . import sysfs
from .model import Device, Entry
from .sysfs import Disk

_BLKDISCARD = 0x1277


def resolve(entry: Entry, disks: list[Disk]) -> Device:
    if entry.path is not None:
        return _by_path(entry.path, disks)
    if entry.serial is not None:
        wanted = f"serial {entry.serial}"
        matches = [disk for disk in disks if (disk.device.serial or "").lower() == entry.serial.lower()]
    else:
        wanted = f"WWN {entry.wwn}"
        matches = [disk for disk in disks if disk.wwn and sysfs.plain_wwn(disk.wwn) == sysfs.plain_wwn(entry.wwn or "")]
    if entry.namespace is not None:
        wanted += f" and namespace {entry.namespace}"
        matches = [disk for disk in matches if disk.namespace == entry.namespace]
    if not matches:
        raise LabError(f"no drive has {wanted}; `lsblk -d -o NAME,SERIAL,WWN` lists the drives")
    if len(matches) > 1:
        paths = ", ".join(disk.device.path for disk in matches)
        raise LabError(f"{wanted} matches {paths}; add `namespace`, or name the drive by `wwn`")
    return matches[0].device


def open_exclusively(entry: Entry, device: Device, *, write: bool) -> int:
    """The kernel refuses this while the disk or any partition is mounted, swap, or held by LVM or md."""
    if not entry.destroy_data:
        raise LabError(f"testing destroys all data on {device.path}; to allow that, set `destroy_data: true` on it")
    if not device.capacity:
        raise LabError(f"{device.path} has no capacity: nothing is attached to it")
    try:
        descriptor = os.open(device.path, (os.O_RDWR if write else os.O_RDONLY) | os.O_EXCL)
    except OSError as error:
        if error.errno == errno.EBUSY:
            raise LabError(
                f"{device.path} is in use: it is mounted, swap, part of a volume, or under test in another run"
            ) from None
        remedy = "; connect as root or set `ansible_become: true`" if isinstance(error, PermissionError) else ""
        raise LabError(f"{device.path} cannot be opened: {error.strerror}{remedy}") from None
    try:
        _confirm(entry, device, descriptor)
    except BaseException:
        os.close(descriptor)
        raise
    return descriptor


def discard(descriptor: int, device: Device) -> None:
    fcntl.ioctl(descriptor, _BLKDISCARD, struct.pack("QQ", 0, device.capacity))


def _confirm(entry: Entry, device: Device, descriptor: int) -> None:
    """A name can pass to another drive between the look-up and the open, and a /dev node can be stale."""
    opened = os.fstat(descriptor)
    disks = sysfs.disks()
    behind = [disk.device for disk in disks if stat.S_ISBLK(opened.st_mode) and disk.number == _number(opened)]
    if behind != [resolve(entry, disks)] or behind != [device]:
        raise LabError(f"{device.path} is no longer the drive that the inventory names")
    if sysfs.is_read_only(device):
        raise LabError(f"{device.path} is read-only")
    if not os.access(device.path, os.W_OK):
        raise LabError(f"{device.path} cannot be written; connect as root or set `ansible_become: true`")


def _by_path(path: str, disks: list[Disk]) -> Device:
    try:
        node = os.stat(path)
    except OSError as error:
        raise LabError(f"{path} was not found: {error.strerror}") from None
    if not stat.S_ISBLK(node.st_mode):
        raise LabError(f"{path} is not a block device; for a file, use `file` and `size`")
    disk = next((disk for disk in disks if disk.number == _number(node)), None)
    if disk is None:
        raise LabError(f"{path} is not a whole disk; partitions cannot be tested")
    if disk.device.serial or disk.wwn:
        identity = f'serial: "{disk.device.serial}"' if disk.device.serial else f'wwn: "{disk.wwn}"'
        raise LabError(f"{path} may be another drive after a reset; name this one with `{identity}` instead")
    return disk.device


def _number(node: os.stat_result) -> str:
    return f"{os.major(node.st_rdev)}:{os.minor(node.st_rdev)}"
