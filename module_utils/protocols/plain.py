"""A Linux block device without commands of its own, and the base of those that have some."""

from __future__ import annotations

import fcntl
import struct
from dataclasses import replace

from ..schema.survey import EraseMethod, Sectors, Shape, Survey
from ..system import command_log
from .base import DriveControl

_BLKDISCARD = 0x1277


class PlainDrive(DriveControl):
    def survey(self) -> Survey:
        disk = self.access.disk()
        discards = int(disk.attribute("queue/discard_max_bytes") or 0) > 0
        shape = Shape(disk.device.capacity, Sectors(disk.device.sector_size))
        survey = Survey.fixed(shape, [EraseMethod("discard")] if discards else [])
        return replace(survey, no_cache="ssdlab cannot switch the cache of this kind of device")

    def erased_span(self, method: str) -> int:
        """Return the number of bytes that the method erases.

        A discard leaves a tail that is shorter than the drive's unit.
        """
        disk = self.access.disk()
        unit = int(disk.attribute("queue/discard_granularity") or 0) if method == "discard" else 0
        return disk.device.capacity - disk.device.capacity % (unit or 1)

    def erase(self, method: str) -> None:
        with self.access.claimed() as claim, command_log.system_call("ioctl", claim.device.path, "BLKDISCARD"):
            fcntl.ioctl(claim.descriptor, _BLKDISCARD, struct.pack("QQ", 0, claim.device.capacity))
