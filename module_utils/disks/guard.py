"""The one way to a device. Everything that writes goes through `claimed`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from ..schema.devices import Caller, Device, Entry, Fingerprint
from ..schema.errors import LabError
from ..system import command_log
from . import block, files, reservation, unfinished
from .block import Disk

# A new driver, or a vendor's tool, may change these while the drive stays the same.
DRIVER_DEPENDENT = ("model", "WWN", "capacity", "place", "attachment")


@dataclass(frozen=True)
class Claim:
    """A device that nothing else may use while `descriptor` is open."""

    device: Device
    descriptor: int


def check(entry: Entry, caller: Caller) -> Device:
    """Apply every rule of `claimed`, and change nothing."""
    with _opened(entry, caller, write=False) as (device, _):
        return device


def check_all(entries: list[Entry], caller: Caller) -> list[Device]:
    """Check each entry, and that no two lead to the same device."""
    devices = []
    seen: dict[object, str] = {}
    for entry in entries:
        with blaming(entry):
            device = check(entry, caller)
        node = os.stat(device.path) if device.kind == "file" and os.path.exists(device.path) else None
        identity = (node.st_dev, node.st_ino) if node else device.path
        if identity in seen:
            raise LabError(f"devices {seen[identity]!r} and {entry.name!r} are both {device.path}")
        seen[identity] = entry.name
        devices.append(device)
    return devices


@contextmanager
def claimed(entry: Entry, caller: Caller) -> Iterator[Claim]:
    """Resolve the entry afresh, and hold its device open and locked. A missing file is created."""
    refuse_if_read_only(entry)
    with _opened(entry, caller, write=True) as (device, existing), ExitStack() as stack:
        if device.kind == "block" and (earlier := unfinished.find(device)):
            raise earlier.refusal("it was not seen to end, and the next erase looks again")
        descriptor = stack.enter_context(_locked_file(files.create(device), device)) if existing is None else existing
        if device.kind == "file":
            stack.enter_context(_sized_file(descriptor, device))
        yield Claim(device, descriptor)


@contextmanager
def claimed_for_reading(entry: Entry, caller: Caller) -> Iterator[Claim]:
    """Hold a `read_only` device locked, by a descriptor that cannot write."""
    with _opened(entry, caller, write=False) as (device, descriptor):
        if descriptor is None:
            raise LabError(f"{device.path} does not exist")
        yield Claim(device, descriptor)


def refuse_if_read_only(entry: Entry) -> None:
    if entry.read_only:
        raise LabError("it has `read_only: true`, so nothing may change it")


def check_idle(disk: Disk, caller: Caller) -> None:
    """Apply the rules that do not depend on how the inventory names a disk."""
    if not disk.device.capacity:
        raise LabError(f"{disk.device.path} has no capacity: nothing is attached to it, or its format is unusable")
    reservation.check(disk.device, caller)
    if reason := block.native.refusal(disk):
        raise LabError(f"{disk.device.path} {reason}")


@contextmanager
def blaming(entry: Entry) -> Iterator[None]:
    """Name the entry in the errors of this block, and in the record of the commands that it sends."""
    try:
        with command_log.about(entry.name):
            yield
    except (LabError, OSError) as error:
        raise LabError(f"device {entry.name!r}: {error}", **getattr(error, "details", {})) from None


@contextmanager
def _opened(entry: Entry, caller: Caller, *, write: bool) -> Iterator[tuple[Device, int | None]]:
    """Resolve the entry, apply every rule, and hold its device open.

    The descriptor is None for a file that does not exist yet.
    """
    if entry.file:
        device = files.resolve(entry)
        descriptor = files.open_existing(entry, device, write=write)
        with nullcontext() if descriptor is None else _locked_file(descriptor, device):
            check_file_fingerprint(entry, device.path, caller)
            yield device, descriptor
        return
    disk = block.resolve(entry)
    check_idle(disk, caller)
    if not entry.destroy_data and not entry.read_only:
        raise LabError(
            f"testing destroys all data on {disk.device.path}; to allow that, set `destroy_data: true` on it"
        )
    with block.held(entry, disk, write=write) as descriptor:
        check_disk_fingerprint(entry, disk, caller)
        yield disk.device, descriptor


@contextmanager
def _locked_file(descriptor: int, device: Device) -> Iterator[int]:
    """Lock the open file, and close it at the end."""
    try:
        reservation.lock_or_refuse(descriptor, f"{device.path} is locked: it is under test in another run")
        files.check_idle(device, descriptor)
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def _sized_file(descriptor: int, device: Device) -> Iterator[None]:
    path = Path(device.path)
    # A file that `destroy_data` lent us does not become ours.
    ours = files.is_ours(device.path, os.fstat(descriptor))
    try:
        files.resize(descriptor, device)
        with files.noting_writes(path, os.fstat(descriptor)) if ours else nullcontext():
            yield
    finally:
        if ours:
            files.native.fix_modification_time(descriptor)
            files._write_note(path, os.fstat(descriptor), writing=False)


# What tells a device from one that takes its name later. A run notes it when planned, and each claim checks it.


def fingerprint_disk(entry: Entry, disk: Disk) -> Fingerprint:
    device = disk.device
    if device.serial or device.wwn:
        # An NVMe drive may give a namespace a new WWN when it is formatted or created.
        marks = {"serial": device.serial, "model": device.model, "WWN": None if device.namespace else device.wwn}
    else:
        marks = dict(block.native.marks(disk))
    changeable = DRIVER_DEPENDENT if entry.vendor or entry.driver else ()
    return {name: value for name, value in marks.items() if value and name not in changeable}


def fingerprint_file(path: str) -> Fingerprint:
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


def check_disk_fingerprint(entry: Entry, disk: Disk, caller: Caller) -> None:
    if planned := caller.planned.get(entry.key):
        now = fingerprint_disk(entry, disk)
        if now.get("boot") != planned.get("boot"):
            now.pop("attachment", None)
        now.pop("boot", None)
        _compare(disk.device.path, planned, now)


def check_file_fingerprint(entry: Entry, path: str, caller: Caller) -> None:
    if planned := caller.planned.get(entry.key):
        now = fingerprint_file(path)
        _compare(path, planned, {name: value for name, value in now.items() if (name, value) != ("file", "none")})


def _compare(path: str, planned: Fingerprint, now: Fingerprint) -> None:
    for name, value in now.items():
        if planned.get(name, value) != value:
            raise LabError(
                f"{path} is not the device that this run was planned for: its {name} was {planned[name]}, "
                f"and is now {value}; put the planned device back and resume, or start a new run"
            )
