"""A host's drives, and what could be done with each. Nothing is changed."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ..disks import block, guard
from ..disks.block import Disk
from ..preparation import surveying, toolset
from ..protocols import vendor
from ..protocols.access import Access
from ..schema.devices import Caller, Entry
from ..schema.errors import LabError
from ..system import state
from .call import Call, Result, changed


@dataclass(frozen=True)
class Options:
    install: bool = False
    profiles: list[dict[str, Any]] = field(default_factory=list)


def run(call: Call) -> Result:
    options = call.read(Options)
    missing = toolset.missing(toolset.protocols_of(None))
    changes = toolset.install(missing, dry_run=call.dry_run) if options.install else []
    return changed(changes, drives=discover(options.profiles, call.caller))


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
            found["survey"] = asdict(surveying.survey(Access(candidate, caller)))
            break
        except (LabError, OSError) as error:
            found["problem"] = found["problem"] or str(error)
    return found
