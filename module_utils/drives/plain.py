"""A device without commands of its own, and the base of those that have some."""

from __future__ import annotations

import fcntl
import os
import struct
from dataclasses import replace
from typing import Any

from ..devices import files
from ..devices.survey import EraseMethod, Sectors, Shape, Survey
from ..lab_error import LabError
from .access import Access

_BLKDISCARD = 0x1277

Facts = dict[str, Any]


class PlainDrive:
    """Methods that change something claim the device for each command. The caller checks their effect."""

    def __init__(self, access: Access) -> None:
        self.access = access

    def survey(self) -> Survey:
        disk = self.access.disk()
        discards = int(disk.attribute("queue/discard_max_bytes") or 0) > 0
        shape = Shape(disk.device.capacity, Sectors(disk.device.sector_size))
        survey = Survey.fixed(shape, [EraseMethod("discard")] if discards else [])
        return replace(survey, no_cache="ssdlab cannot switch the cache of this kind of device")

    def erased_span(self, method: str) -> int:
        """A discard leaves a tail that is shorter than the drive's unit."""
        disk = self.access.disk()
        unit = int(disk.attribute("queue/discard_granularity") or 0) if method == "discard" else 0
        return disk.device.capacity - disk.device.capacity % (unit or 1)

    def erase(self, method: str) -> None:
        with self.access.claimed() as claim:
            fcntl.ioctl(claim.descriptor, _BLKDISCARD, struct.pack("QQ", 0, claim.device.capacity))

    def find_factory_capacity(self) -> int | None:
        """For a drive that shows it only by growing to it."""
        return None

    def resize(self, capacity: int) -> None:
        raise LabError("it cannot be resized")

    def set_preset(self, preset: str) -> None:
        raise LabError("it has no presets")

    def set_sectors(self, sectors: Sectors) -> None:
        raise LabError("its sector format cannot be changed")

    def set_write_cache(self, on: bool) -> None:
        raise LabError("it has no write cache to switch")

    def power(self) -> Facts:
        return {}


class FileDrive(PlainDrive):
    def survey(self) -> Survey:
        device = files.resolve(self.access.entry)
        return Survey.fixed(Shape(device.capacity, Sectors(device.sector_size)), [EraseMethod("truncate")])

    def erased_span(self, method: str) -> int:
        return self.access.entry.size or 0

    def erase(self, method: str) -> None:
        with self.access.claimed() as claim:
            os.ftruncate(claim.descriptor, 0)
            files.resize(claim.descriptor, claim.device)
