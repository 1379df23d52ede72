"""A host's drives, and what could be done with each. Nothing is changed."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, replace

from ..disks import block, guard
from ..disks.block import Disk
from ..preparation import surveying, toolset
from ..protocols import vendor
from ..protocols.access import Access
from ..schema.codec import decode
from ..schema.devices import Caller, Entry
from ..schema.errors import LabError
from ..schema.inspection import Discovered
from ..schema.vendors import Profile
from ..system import state
from .call import Call, Result, lacking


@dataclass(frozen=True)
class Options:
    install: bool = False
    profiles: list[Profile] = field(default_factory=list)


def run(call: Call) -> Result:
    options = call.read(Options)
    missing = toolset.missing(toolset.protocols_of(None))
    packages = toolset.installable(missing) if options.install else []
    return {**lacking(packages), "drives": list(map(asdict, discover(options.profiles, call.caller)))}


def discover(profiles: list[Profile], caller: Caller) -> list[Discovered]:
    return [
        _describe(disk, profiles, caller)
        for disk in block.native.disks()
        if block.native.is_drive(disk) or any(vendor.detects(profile, disk) for profile in profiles)
    ]


def _describe(disk: Disk, profiles: list[Profile], caller: Caller) -> Discovered:
    identity = block.identity(disk)
    profile = next((profile for profile in profiles if vendor.detects(profile, disk)), None)
    entry = decode(Entry, {"name": disk.device.path, **identity, "destroy_data": True})
    found = Discovered(
        device=disk.device,
        identity=identity,
        vendor=profile.name if profile else None,
        link=block.native.link(disk),
        partitions=block.native.partitions(disk),
        holds=block.native.holds(disk),
        other_paths=[path.device.path for path in disk.paths[1:]],
    )
    try:
        # Not the whole guard: its exclusive open could get in the way of a disk that was not given to ssdlab.
        guard.check_idle(block.resolve(entry), caller)
    except (LabError, OSError) as error:
        found = replace(found, off_limits=str(error))
    if not state.is_privileged():
        return replace(found, problem="what it can do, which only root may ask; set `ansible_become: true`")
    for candidate in [replace(entry, vendor=profile), entry] if profile else [entry]:
        try:
            toolset.require(disk.device.protocol)
            return replace(found, survey=surveying.survey(Access(candidate, caller)))
        except (LabError, OSError) as error:
            found = replace(found, problem=found.problem or str(error))
    return found
