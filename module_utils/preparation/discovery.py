"""A host's drives, and what could be done with each. Nothing is changed."""

from __future__ import annotations

from dataclasses import asdict, replace
from typing import Any

from ..devices import block, guard
from ..devices.block import Disk
from ..devices.model import Caller, Entry
from ..drives import vendor
from ..drives.access import Access
from ..host import state
from ..lab_error import LabError
from . import examine, toolset


def discover(profiles: list[dict[str, Any]], caller: Caller) -> list[dict[str, Any]]:
    return [
        _describe(disk, profiles, caller)
        for disk in block.native.disks()
        if block.native.is_drive(disk) or any(vendor.detects(profile, disk) for profile in profiles)
    ]


def _describe(disk: Disk, profiles: list[dict[str, Any]], caller: Caller) -> dict[str, Any]:
    identity: dict[str, Any] = block.identity(disk)
    profile = next((profile for profile in profiles if vendor.detects(profile, disk)), None)
    entry = Entry(disk.device.path, **identity, destroy_data=True)
    link = block.native.link(disk)
    found: dict[str, Any] = {
        "device": asdict(disk.device),
        "identity": identity,
        "vendor": profile and profile["name"],
        "link": link and asdict(link),
        "partitions": block.native.partitions(disk),
        "holds": block.native.holds(disk),
        "other_paths": [path.device.path for path in disk.paths[1:]],
        "off_limits": None,
        "survey": None,
        "problem": None,
    }
    try:
        # Not the whole guard: its exclusive open could get in the way of a disk that was not given to ssdlab.
        guard.check_idle(block.resolve(entry), caller)
    except (LabError, OSError) as error:
        found["off_limits"] = str(error)
    if not state.is_privileged():
        return {**found, "problem": "what it can do, which only root may ask; set `ansible_become: true`"}
    for candidate in [replace(entry, vendor=profile)] * bool(profile) + [entry]:
        try:
            toolset.require(disk.device.protocol)
            found["survey"] = asdict(examine.survey(Access(candidate, caller)))
            break
        except (LabError, OSError) as error:
            found["problem"] = found["problem"] or str(error)
    return found
