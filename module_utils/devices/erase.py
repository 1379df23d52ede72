"""Erasing a device's whole capacity."""

from __future__ import annotations

import os
import time
from dataclasses import dataclass

from ..lab_error import LabError
from . import block, files, guard
from .model import Device, Entry


@dataclass(frozen=True)
class Erasure:
    """`purge` says whether the flash is known to be back in its never-written state."""

    name: str
    path: str
    method: str
    purge: bool
    time: float | None


def method_for(entry: Entry, device: Device) -> str:
    if device.erase_method is None:
        raise LabError(f"device {entry.name!r}: {device.path} does not support discard, so it cannot be erased")
    return device.erase_method


def erase_all(entries: list[Entry], *, dry_run: bool) -> list[Erasure]:
    """Erase every device, or none if one is refused."""
    devices = [guard.check(entry) for entry in entries]
    guard.check_distinct(entries, devices)
    planned = [
        Erasure(entry.name, device.path, method_for(entry, device), purge=False, time=None)
        for entry, device in zip(entries, devices)
    ]
    return planned if dry_run else [_erase(entry) for entry in entries]


def _erase(entry: Entry) -> Erasure:
    with guard.claimed(entry) as claim:
        method = method_for(entry, claim.device)
        if claim.device.kind == "file":
            os.ftruncate(claim.descriptor, 0)
            files.resize(claim.descriptor, claim.device)
        else:
            block.discard(claim.descriptor, claim.device)
    return Erasure(entry.name, claim.device.path, method, purge=False, time=time.time())
