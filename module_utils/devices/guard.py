"""The one way to a device. Everything that writes goes through `claimed`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..lab_error import LabError
from . import block, files, ownership, reservation
from .block import Disk
from .model import Caller, Device, Entry


@dataclass(frozen=True)
class Claim:
    """A device that nothing else may use while `descriptor` is open."""

    device: Device
    descriptor: int


def check(entry: Entry, caller: Caller) -> Device:
    """Apply every rule of `claimed`, and change nothing."""
    device, descriptor = _open(entry, caller, write=False)
    if descriptor is not None:
        os.close(descriptor)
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
    device, descriptor = _open(entry, caller, write=True)
    if descriptor is None:
        descriptor = _locked(files.create(device), device)
    try:
        if device.kind == "file":
            with _sized_file(descriptor, device) as claim:
                yield claim
        else:
            yield Claim(device, descriptor)
    finally:
        os.close(descriptor)


def check_idle(disk: Disk, caller: Caller) -> None:
    """The rules that do not depend on how the inventory names a disk."""
    if not disk.device.capacity:
        raise LabError(f"{disk.device.path} has no capacity: nothing is attached to it, or its format is unusable")
    reservation.check(disk.device, caller)
    if reason := block.native.refusal(disk):
        raise LabError(f"{disk.device.path} {reason}")


@contextmanager
def blaming(entry: Entry) -> Iterator[None]:
    try:
        yield
    except (LabError, OSError) as error:
        raise LabError(f"device {entry.name!r}: {error}", **getattr(error, "details", {})) from None


def _open(entry: Entry, caller: Caller, *, write: bool) -> tuple[Device, int | None]:
    if entry.file:
        device = files.resolve(entry)
        descriptor = files.open_existing(entry, device, write=write)
        return device, None if descriptor is None else _locked(descriptor, device)
    disk = block.resolve(entry)
    check_idle(disk, caller)
    if not entry.destroy_data:
        raise LabError(
            f"testing destroys all data on {disk.device.path}; to allow that, set `destroy_data: true` on it"
        )
    return disk.device, block.open_exclusively(entry, disk, write=write)


def _locked(descriptor: int, device: Device) -> int:
    try:
        reservation.lock_patiently(descriptor, f"{device.path} is locked: it is under test in another run")
    except BaseException:
        os.close(descriptor)
        raise
    return descriptor


@contextmanager
def _sized_file(descriptor: int, device: Device) -> Iterator[Claim]:
    path = Path(device.path)
    # A file that `destroy_data` lent us does not become ours.
    ours = ownership.is_ours(path, os.fstat(descriptor))
    try:
        files.resize(descriptor, device)
        if ours:
            ownership.claim(path, os.fstat(descriptor), writing=True)
        yield Claim(device, descriptor)
    finally:
        if ours:
            files.native.fix_modification_time(descriptor)
            ownership.claim(path, os.fstat(descriptor), writing=False)
