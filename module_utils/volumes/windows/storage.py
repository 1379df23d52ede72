"""Stripes and file systems on Windows: a simple space on a pool of its own, and NTFS."""

from __future__ import annotations

from ...disks import block
from ...platform.windows import disks, powershell
from ...platform.windows.storage import Disk
from ...schema.devices import Caller, Device
from ...schema.errors import LabError
from ...schema.volumes import STRIPE, Design
from ..record import VolumeParts


def programs(design: Design) -> list[str]:
    return []


def make_stripe(made: VolumeParts, members: list[Device]) -> None:
    identities = [block.resolve(member).unique_id for member in made.members]
    shape = {"Interleave": made.design.chunk, "Sector": max(member.sector_size for member in members)}
    _change("make the stripe", "make_stripe", Name=made.public_name, Members=identities, **shape)


def find_stripe(made: VolumeParts) -> Disk:
    """Find the stripe by the name of its pool, which is the volume's own."""
    identity = powershell.ask("find the stripe", "find_stripe", powershell.arguments(Name=made.public_name))
    for disk in (disk for disk in disks.disks() if identity and disk.unique_id == identity):
        return disk
    raise LabError(f"the stripe of {made.name} is not there")


def claim_stripe(made: VolumeParts) -> tuple[Device, int]:
    disk = find_stripe(made)
    if disk.partitions:
        raise LabError(f"{disk.device.path}, the stripe of {made.name}, has been given partitions")
    return disk.device, disks.open_exclusively(disk, write=True)


def make_filesystem(made: VolumeParts, index: int, disk: str) -> None:
    found = find_stripe(made) if made.design.layout == STRIPE else block.resolve(made.members[index])
    place = {"Disk": found.unique_id, "Guid": _guids(made)[index], "Path": str(made.mount_point(index))}
    _change("make the file system", "make_filesystem", **place, Size=made.design.disk_bytes)


def take_down(made: VolumeParts, caller: Caller) -> None:
    if made.striped or made.filesystems:
        _change("take it down", "take_down", Name=made.public_name, Guids=_guids(made), Folder=str(made.folder))


def _guids(made: VolumeParts) -> list[str]:
    """A disk's partition table has one of these as proof that ssdlab made it."""
    return [f"{{{identity}}}" for identity in made.filesystems]


def _change(purpose: str, script: str, **values: object) -> None:
    try:
        powershell.ask(purpose, script, powershell.arguments(**values))
    finally:
        disks.look_again()
