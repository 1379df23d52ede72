"""A host's drives, and what could be done with each. Nothing is changed."""

from __future__ import annotations

import os
from dataclasses import asdict, replace
from typing import Any

from ..devices import block, guard, pci, sysfs
from ..devices.model import Caller, Entry
from ..devices.sysfs import Disk
from ..drives import vendor
from ..drives.access import Access
from ..lab_error import LabError
from . import examine, toolset


def discover(profiles: list[dict[str, Any]], caller: Caller) -> list[dict[str, Any]]:
    return [_describe(disk, profiles, caller) for disk in sysfs.disks() if _is_drive(disk, profiles)]


def _is_drive(disk: Disk, profiles: list[dict[str, Any]]) -> bool:
    """Not what is built on other disks or on memory, nor an unused loop device or an optical drive."""
    name = disk.folder.name
    if name.startswith("loop"):
        return disk.device.capacity > 0
    is_real = (disk.folder / "device").exists() and not name.startswith(("sr", "fd"))
    return is_real or any(vendor.detects(profile, disk) for profile in profiles)


def _describe(disk: Disk, profiles: list[dict[str, Any]], caller: Caller) -> dict[str, Any]:
    identity: dict[str, Any] = block.identity(disk)
    profile = next((profile for profile in profiles if vendor.detects(profile, disk)), None)
    entry = Entry(disk.folder.name, **identity, destroy_data=True)
    link = pci.link(disk.hardware)
    found: dict[str, Any] = {
        "device": asdict(disk.device),
        "identity": identity,
        "vendor": profile and profile["name"],
        "link": link and asdict(link),
        "partitions": len(list(disk.folder.glob("*/partition"))),
        "off_limits": None,
        "survey": None,
        "problem": None,
    }
    try:
        # Not the whole guard: its exclusive open could get in the way of a disk that was not given to ssdlab.
        guard.check_idle(block.resolve(entry), caller)
    except (LabError, OSError) as error:
        found["off_limits"] = str(error)
    if os.geteuid() != 0:
        return {**found, "problem": "what it can do, which only root may ask; set `ansible_become: true`"}
    for candidate in [replace(entry, vendor=profile)] * bool(profile) + [entry]:
        try:
            toolset.require(disk.device.protocol)
            found["survey"] = asdict(examine.survey(Access(candidate, caller)))
            break
        except (LabError, OSError) as error:
            found["problem"] = found["problem"] or str(error)
    return found
