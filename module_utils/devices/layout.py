"""What a format means on a given device."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction

from .. import display
from ..lab_error import LabError
from .model import Device, Entry

SMALLEST_CAPACITY = 2**20
_GRAIN = 4096


@dataclass(frozen=True)
class Format:
    """A format from the campaign. At most one of the three capacity fields is set."""

    name: str
    capacity_bytes: int | None = None
    capacity_pct: float | None = None
    overprovisioning_pct: float | None = None
    sector_size: int | None = None


@dataclass(frozen=True)
class Layout:
    """`mechanism` is `none`, or `restricted range`: the rest of the erased device stays unwritten."""

    name: str
    capacity: int
    sector_size: int
    mechanism: str
    overprovisioning_of_raw_pct: float | None
    overprovisioning_of_usable_pct: float | None


def resolve(wanted: Format, entry: Entry, device: Device) -> Layout:
    subject = f"format {wanted.name!r} on device {entry.name!r}"
    raw = entry.raw_capacity or (device.capacity if device.kind == "file" else None)
    if raw is not None and raw < device.capacity:
        raise LabError(
            f"device {entry.name!r}: its raw_capacity, {display.size(raw)}, "
            f"is less than the {display.size(device.capacity)} that it holds"
        )
    capacity = _capacity(wanted, device, raw, subject)
    if capacity > device.capacity:
        raise LabError(
            f"{subject} needs {display.size(capacity)}, but the device holds {display.size(device.capacity)}"
        )
    if capacity < SMALLEST_CAPACITY:
        raise LabError(f"{subject} leaves {display.size(capacity)}; at least 1 MiB is needed")
    sector_size = wanted.sector_size or device.sector_size
    # A file takes a larger sector size simply by getting no smaller I/O.
    if sector_size != device.sector_size and (device.kind != "file" or sector_size < device.sector_size):
        raise LabError(
            f"{subject} needs {sector_size}-byte sectors, but the device has {device.sector_size}-byte sectors, "
            "and ssdlab cannot change them"
        )
    return Layout(
        name=wanted.name,
        capacity=capacity,
        sector_size=sector_size,
        mechanism="none" if capacity == device.capacity else "restricted range",
        overprovisioning_of_raw_pct=round(100 * (raw - capacity) / raw, 2) if raw else None,
        overprovisioning_of_usable_pct=round(100 * (raw - capacity) / capacity, 2) if raw else None,
    )


def _capacity(wanted: Format, device: Device, raw: int | None, subject: str) -> int:
    if wanted.capacity_bytes is not None:
        exact = wanted.capacity_bytes
    elif wanted.capacity_pct is not None:
        exact = math.floor(device.capacity * Fraction(str(wanted.capacity_pct)) / 100)
    elif wanted.overprovisioning_pct is not None:
        if raw is None:
            raise LabError(f"{subject} sets `overprovisioning`, so the device needs `raw_capacity` in the inventory")
        exact = math.floor(raw * (100 - Fraction(str(wanted.overprovisioning_pct))) / 100)
    else:
        exact = device.capacity
    return exact if exact >= device.capacity else exact - exact % _GRAIN
