"""The one way to a device. Everything that writes goes through `claimed`."""

from __future__ import annotations

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..lab_error import LabError
from . import block, files, ownership, sysfs
from .model import Device, Entry

# udev takes a shared lock for a moment after a disk was written.
_LOCK_PATIENCE_S = 2.0


@dataclass(frozen=True)
class Claim:
    """A device that nothing else may use while `descriptor` is open."""

    device: Device
    descriptor: int


def check(entry: Entry) -> Device:
    """Apply every rule of `claimed`, and change nothing."""
    with _blaming(entry):
        device = _resolve(entry)
        descriptor = _open(entry, device, write=False)
        if descriptor is not None:
            try:
                _lock(descriptor, device)
            finally:
                os.close(descriptor)
    return device


@contextmanager
def claimed(entry: Entry) -> Iterator[Claim]:
    """Resolve the entry afresh, and hold its device open and locked. A missing file is created."""
    with _blaming(entry):
        device = _resolve(entry)
        descriptor = _open(entry, device, write=True)
        if descriptor is None:
            descriptor = files.create(device)
        try:
            _lock(descriptor, device)
            if device.kind == "file":
                with _sized_file(descriptor, device) as claim:
                    yield claim
            else:
                yield Claim(device, descriptor)
        finally:
            os.close(descriptor)


def check_distinct(entries: list[Entry], devices: list[Device]) -> None:
    seen: dict[object, str] = {}
    for entry, device in zip(entries, devices):
        node = os.stat(device.path) if os.path.exists(device.path) else None
        identity = (node.st_dev, node.st_ino) if node else device.path
        if identity in seen:
            raise LabError(f"devices {seen[identity]!r} and {entry.name!r} are both {device.path}")
        seen[identity] = entry.name


def _resolve(entry: Entry) -> Device:
    return files.resolve(entry) if entry.file else block.resolve(entry, sysfs.disks())


def _open(entry: Entry, device: Device, *, write: bool) -> int | None:
    if device.kind == "file":
        return files.open_existing(entry, device, write=write)
    return block.open_exclusively(entry, device, write=write)


def _lock(descriptor: int, device: Device) -> None:
    """Lock the device itself, so that all users meet the same lock, and udev does not probe between steps."""
    deadline = time.monotonic() + _LOCK_PATIENCE_S
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() > deadline:
                raise LabError(f"{device.path} is locked: it is under test in another run") from None
            time.sleep(0.05)
        else:
            return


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
            ownership.claim(path, os.fstat(descriptor), writing=False)


@contextmanager
def _blaming(entry: Entry) -> Iterator[None]:
    try:
        yield
    except (LabError, OSError) as error:
        raise LabError(f"device {entry.name!r}: {error}") from None
