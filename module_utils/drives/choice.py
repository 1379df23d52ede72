"""From an entry to its kind of drive."""

from __future__ import annotations

from typing import Any

from . import ata_rescan, nvme_namespaces, vendor
from .access import Access
from .ata import AtaDrive
from .nvme import NvmeDrive
from .plain import FileDrive, PlainDrive
from .scsi import ScsiDrive

_KINDS: dict[str | None, type[PlainDrive]] = {"nvme": NvmeDrive, "ata": AtaDrive, "scsi": ScsiDrive, None: PlainDrive}


def drive(access: Access) -> PlainDrive:
    if access.entry.file:
        return FileDrive(access)
    native = _KINDS[access.disk().device.protocol](access)
    return vendor.VendorDrive(access, native) if access.entry.vendor else native


def bring_back(access: Access, way_back: dict[str, Any]) -> None:
    """For a device that a change took away, and that was not seen to return."""
    if "namespace" in way_back:
        nvme_namespaces.bring_back(access, **way_back)
    elif "scan" in way_back:
        ata_rescan.bring_back(access, **way_back)
    else:
        vendor.bring_back(access, way_back["attach"])
