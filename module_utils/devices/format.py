"""Putting devices in a format."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from . import guard, layout
from .layout import Format, Layout
from .model import Device, Entry


@dataclass(frozen=True)
class Formatting:
    name: str
    path: str
    layout: Layout
    changed: bool


def format_all(entries: list[Entry], wanted: Format, *, dry_run: bool) -> list[Formatting]:
    """Format every device, or none if one is refused.

    A restricted range changes nothing on the device: the workload keeps within the capacity returned.
    """
    devices = [guard.check(entry) for entry in entries]
    guard.check_distinct(entries, devices)
    planned = [
        Formatting(entry.name, device.path, layout.resolve(wanted, entry, device), _needs_sizing(device))
        for entry, device in zip(entries, devices)
    ]
    if not dry_run:
        for entry, formatting in zip(entries, planned):
            if formatting.changed:
                with guard.claimed(entry):
                    pass  # Claiming a file creates it at its size.
    return planned


def _needs_sizing(device: Device) -> bool:
    path = Path(device.path)
    return device.kind == "file" and not (path.exists() and path.stat().st_size == device.capacity)
