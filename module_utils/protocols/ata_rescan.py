"""Having the kernel take up a SATA drive's new size.

libata keeps the size that it first saw, so the disk is dropped and found again. It must be dropped before the claim
ends: after the first failed read, libata would notice the new size, slow the link and drop the disk at its own time.
"""

from __future__ import annotations

from pathlib import Path

from ..disks.saved import WayBack
from ..system import command_log
from .access import Access


def drop(access: Access) -> WayBack:
    """Have the kernel forget the disk, and return the way back."""
    hardware = access.disk().hardware
    host, *address = hardware.name.split(":")
    way_back = WayBack(scan=f"/sys/class/scsi_host/host{host}/scan", address=" ".join(address))
    access.note_absence(way_back)
    command_log.write_attribute(hardware / "delete", "1")
    return way_back


def bring_back(access: Access, way_back: WayBack) -> None:
    command_log.write_attribute(Path(way_back.scan), way_back.address)
    access.wait_for_return()
