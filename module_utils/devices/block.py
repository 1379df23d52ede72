"""Block devices: from an inventory entry to exactly one whole disk, opened exclusively."""

from __future__ import annotations

import errno
import json
import os
import stat

from ..lab_error import LabError
from . import sysfs
from .model import Device, Entry
from .sysfs import Disk


class AbsentError(LabError):
    """No disk answers to the entry."""


def resolve(entry: Entry) -> Disk:
    if entry.path is not None:
        return _by_path(entry.path)
    wanted = f"serial {entry.serial}" if entry.serial else f"WWN {entry.wwn}"
    same_drive = sysfs.disks(lambda device, _: names(entry, device, any_namespace=True))
    if len({disk.drive for disk in same_drive}) > 1:
        remedy = "name the drive by `wwn`" if entry.serial else "they may be two paths to one drive"
        raise LabError(f"{wanted} is ambiguous: it matches {_paths(same_drive)}; {remedy}")
    matches = [disk for disk in same_drive if names(entry, disk.device)]
    if not matches:
        wanted += f" and namespace {entry.namespace}" if entry.namespace else ""
        raise AbsentError(f"no drive has {wanted}; the playbook ssd.lab.discover lists the drives")
    if len(matches) > 1:
        remedy = "they are two paths to one namespace" if entry.namespace else "add `namespace`"
        raise LabError(f"{wanted} is ambiguous: it matches {_paths(matches)}; {remedy}")
    return matches[0]


def names(entry: Entry, device: Device, *, any_namespace: bool = False) -> bool:
    if entry.serial is not None:
        is_namespace = any_namespace or entry.namespace in (None, device.namespace)
        return is_namespace and (device.serial or "").lower() == entry.serial.lower()
    if entry.wwn is not None:
        return device.wwn is not None and sysfs.plain_wwn(device.wwn) == sysfs.plain_wwn(entry.wwn)
    return entry.path is not None and os.path.realpath(entry.path) == device.path


def same_serial(disk: Disk) -> list[Disk]:
    """Itself among them."""
    return sysfs.disks(lambda other, _: other.serial == disk.device.serial) if disk.device.serial else [disk]


def identity(disk: Disk) -> dict[str, str | int]:
    """The keys of an entry that name this disk alone, as far as any do."""
    device = disk.device
    alike = same_serial(disk)
    if device.serial and (not device.wwn or all(other.drive == disk.drive for other in alike)):
        has_siblings = device.namespace and len(alike) > 1
        return {"serial": device.serial, **({"namespace": device.namespace or 0} if has_siblings else {})}
    return {"wwn": device.wwn} if device.wwn else {"path": device.path}


def flow_text(keys: dict[str, str | int]) -> str:
    """Keys as they stand in an inventory. JSON's quoting is valid YAML."""
    return ", ".join(f"{key}: {json.dumps(value)}" for key, value in keys.items())


def open_exclusively(entry: Entry, disk: Disk, *, write: bool) -> int:
    """The kernel refuses this while the disk or any partition is mounted, swap, or held by another driver."""
    path = disk.device.path
    try:
        descriptor = os.open(path, (os.O_RDWR if write else os.O_RDONLY) | os.O_EXCL)
    except OSError as error:
        if error.errno == errno.EBUSY:
            raise LabError(
                f"{path} is in use: a program or the kernel holds it, for instance for a mount that is no longer listed"
            ) from None
        remedy = "; connect as root or set `ansible_become: true`" if isinstance(error, PermissionError) else ""
        raise LabError(f"{path} cannot be opened: {error.strerror}{remedy}") from None
    try:
        _confirm(entry, disk, descriptor)
    except BaseException:
        os.close(descriptor)
        raise
    return descriptor


def _confirm(entry: Entry, disk: Disk, descriptor: int) -> None:
    """A name can pass to another drive between the look-up and the open, and a /dev node can be stale."""
    path = disk.device.path
    opened = os.fstat(descriptor)
    if not stat.S_ISBLK(opened.st_mode) or sysfs.node_number(opened) != disk.number or resolve(entry) != disk:
        raise LabError(f"{path} is no longer the drive that the inventory names")
    if not os.access(path, os.W_OK):
        raise LabError(f"{path} cannot be written; connect as root or set `ansible_become: true`")


def _by_path(path: str) -> Disk:
    try:
        node = os.stat(path)
    except OSError as error:
        raise AbsentError(f"{path} was not found: {error.strerror}") from None
    if not stat.S_ISBLK(node.st_mode):
        raise LabError(f"{path} is not a block device; for a file, use `file` and `size`")
    disk = next(iter(sysfs.disks(lambda _, number: number == sysfs.node_number(node))), None)
    if disk is None:
        raise LabError(f"{path} is not a whole disk; partitions cannot be tested")
    if disk.device.serial or disk.device.wwn:
        keys = flow_text(identity(disk))
        raise LabError(f"{path} may be another drive after a reset; name this one with `{keys}` instead")
    return disk


def _paths(disks: list[Disk]) -> str:
    return ", ".join(disk.device.path for disk in disks)
