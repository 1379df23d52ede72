"""Block devices: from an inventory entry to exactly one whole disk, opened exclusively."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from ..platform.disks import Disk, native
from ..schema.devices import AbsentError, Device, Entry
from ..schema.errors import LabError

__all__ = ["AbsentError", "Disk", "native"]


_DOUBLES = "nothing tells these drives apart, so unplug all but the one to be tested"


def resolve(entry: Entry) -> Disk:
    if entry.path is not None:
        return _by_path(entry.path)
    wanted = f"serial {entry.serial}" if entry.serial else f"WWN {entry.wwn}"
    same_drive = native.disks(lambda device: names(entry, device, any_namespace=True))
    if len({disk.drive for disk in same_drive}) > 1:
        remedy = "name the drive by `wwn`" if entry.serial else "name the drive by `serial`"
        if len({(disk.device.serial, disk.device.wwn) for disk in same_drive}) == 1:
            remedy = _DOUBLES
        raise LabError(f"{wanted} is ambiguous: it matches {_paths(same_drive)}; {remedy}")
    matches = [disk for disk in same_drive if names(entry, disk.device)]
    if not matches:
        wanted += f" and namespace {entry.namespace}" if entry.namespace else ""
        raise AbsentError(f"no drive has {wanted}; the playbook ssd.lab.discover lists the drives")
    if len(matches) > 1:
        raise LabError(f"{wanted} is ambiguous: it matches {_paths(matches)}; add `namespace`")
    return matches[0]


def names(entry: Entry, device: Device, *, any_namespace: bool = False) -> bool:
    if entry.serial is not None:
        is_namespace = any_namespace or entry.namespace in (None, device.namespace)
        return is_namespace and (device.serial or "").lower() == entry.serial.lower()
    if entry.wwn is not None:
        return device.wwn is not None and _plain_wwn(device.wwn) == _plain_wwn(entry.wwn)
    return entry.path is not None and native.is_path_of(entry.path, device)


def same_serial(disk: Disk) -> list[Disk]:
    """Return the disks that have this one's serial, including itself."""
    return native.disks(lambda other: other.serial == disk.device.serial) if disk.device.serial else [disk]


def siblings(disk: Disk) -> list[Disk]:
    """Return the other namespaces of its drive."""
    return [other for other in same_serial(disk) if other.drive == disk.drive and other.number != disk.number]


def identity(disk: Disk) -> dict[str, str | int]:
    """Return the keys of an entry that name this disk alone, as far as any do."""
    device = disk.device
    alike = same_serial(disk)
    if device.serial and (not device.wwn or all(other.drive == disk.drive for other in alike)):
        has_siblings = device.namespace and len(alike) > 1
        return {"serial": device.serial, **({"namespace": device.namespace or 0} if has_siblings else {})}
    return {"wwn": device.wwn} if device.wwn else {"path": device.path}


def flow_text(keys: dict[str, str | int]) -> str:
    """Write keys as they stand in an inventory. JSON's quoting is valid YAML."""
    return ", ".join(f"{key}: {json.dumps(value)}" for key, value in keys.items())


@contextmanager
def held(entry: Entry, disk: Disk, *, write: bool) -> Iterator[int]:
    """Hold every path to the disk open and locked, and give the descriptor of the one that is tested."""
    with ExitStack() as stack:
        descriptors = []
        for path in disk.paths:
            descriptors.append(native.open_exclusively(path, write=write and path is disk))
            stack.callback(os.close, descriptors[-1])
            # A name can pass to another drive between the look-up and the open.
            if not native.confirm(path, descriptors[-1], write=write) or resolve(entry) != disk:
                raise LabError(f"{path.device.path} is no longer the drive that the inventory names")
            native.lock(descriptors[-1], path.device)
        if native.has_a_double(disk):
            raise LabError(f"{_paths(list(disk.paths))} have one serial and one WWN, but different data; {_DOUBLES}")
        yield descriptors[0]


def _by_path(path: str) -> Disk:
    disk = native.by_path(path)
    if disk.device.serial or disk.device.wwn:
        keys = flow_text(identity(disk))
        raise LabError(f"{path} may be another drive after a reset; name this one with `{keys}` instead")
    return disk


def _plain_wwn(text: str) -> str:
    """Tools write one WWN as `naa.5000C5`, `0x5000c5` or `50:00:c5`."""
    return re.sub(r"^(wwn-)?(naa\.|eui\.|0x)|[:-]", "", text.strip().lower())


def _paths(disks: list[Disk]) -> str:
    return ", ".join(disk.device.path for disk in disks)
