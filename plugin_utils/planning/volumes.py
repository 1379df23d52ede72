"""What a test's `volume` comes to on one host."""

from __future__ import annotations

import math
from collections.abc import Mapping

from ...module_utils.schema import display
from ...module_utils.schema.devices import Device, Entry
from ...module_utils.schema.errors import LabError
from ...module_utils.schema.survey import Sectors, Shape, Survey
from ...module_utils.schema.volumes import STRIPE, Design
from ..methods.base import Method
from ..methods.shared import LOCAL, REMOTE
from ..methods.volumes import VolumeItem
from ..runs.manifest import DeviceRecord, HostRecord
from ..runs.volumes import Generator, Member, VolumeRecord

_FILESYSTEMS = {"linux": ("ext4", "xfs"), "windows": ("ntfs",)}
_LOCAL_GENERATORS = 2
_MOST_FILLED = 0.97


def member_names(test: Method, own: list[str]) -> list[str]:
    """Return the names of the volume's members. A host that has none of the selected devices gets an empty list."""
    present = [name for name in test.devices or own if name in own]
    if present and len(present) < len(test.devices or own):
        raise LabError(f"the volume needs {', '.join(test.devices or [])}, and the host has only {', '.join(present)}")
    return present


def generators(
    test: Method, origin: str | None, host: str, rigs: Mapping[str, HostRecord], clients: list[str]
) -> list[Generator]:
    if REMOTE in test.driven_from() and not clients:
        raise LabError("it has no lab_share to name its clients; without clients, use `origins: [local]`")
    if origin == LOCAL:
        count = getattr(test, "generators", None) or len(clients) or _LOCAL_GENERATORS
        places = {f"{LOCAL}-{number + 1}": host for number in range(count)}
    else:
        places = {client: client for client in clients if origin}
    return [Generator(name=name, host=on, engine=rigs[on].fio.engines[test.engine]) for name, on in places.items()]


def record(
    item: VolumeItem, members: list[Member], devices: list[DeviceRecord], system: str, teams: list[int]
) -> VolumeRecord:
    """`teams` are the numbers of generators that are compared on it."""
    if item.layout == STRIPE and len(members) < 2:
        raise LabError("a stripe needs two devices or more")
    for device in devices:
        if device.found.kind == "file" and (item.layout == STRIPE or item.filesystem):
            raise LabError(f"{device.name} is a file, so it can only be in a `jbod` without a file system")
    filesystem = filesystem_on(system, item)
    bare = Design(item.layout, len(members), 0, item.chunk)
    fewest = math.lcm(bare.disks, *teams)
    files = (item.files or fewest) if filesystem else 0
    if (files or bare.disks) % fewest:
        what = f"`files` must be a multiple of {fewest}" if filesystem else "give it a `file_size`"
        raise LabError(f"its disks and its generators cannot each have an equal part; {what}")
    size = (item.file_size or 0) // 4096 * 4096
    volume = VolumeRecord(
        design=Design(item.layout, len(members), 0, item.chunk, filesystem, files, size), members=members
    )
    volume.fit_to_members()
    if size * files > (room := volume.design.member_bytes * len(members)) * _MOST_FILLED:
        raise LabError(f"{files} files of {display.size(size)} do not fit in {display.size(room)}; lower `file_size`")
    if not volume.design.member_bytes:
        raise LabError("its members are smaller than one chunk")
    return volume


def filesystem_on(system: str, item: VolumeItem) -> str | None:
    if item.filesystem not in (None, "auto", *_FILESYSTEMS[system]):
        raise LabError(f"{system.capitalize()} cannot make {item.filesystem}; `filesystem: auto` suits both systems")
    return _FILESYSTEMS[system][0] if item.filesystem == "auto" else item.filesystem


def as_device(name: str, volume: VolumeRecord, members: list[DeviceRecord]) -> DeviceRecord:
    """Return a record of the volume as if it were one device. The runner puts the real targets in place of its path."""

    def joined(key: str) -> str | None:
        return "+".join(dict.fromkeys(filter(None, (getattr(one.found, key) for one in members)))) or None

    layout, places = volume.layout(), {member.found.cpus for member in members}
    on_files = volume.design.filesystem or any(member.found.kind == "file" for member in members)
    found = Device(
        kind="file" if on_files else "block",
        path="volume",
        capacity=layout.capacity,
        sector_size=layout.sector_size,
        model=volume.describe(),
        serial=joined("serial"),
        firmware=joined("firmware"),
        cpus=places.pop() if len(places) == 1 else None,
    )
    survey = Survey.fixed(Shape(layout.capacity, Sectors(layout.sector_size)), [])
    names = [member.name for member in members]
    return DeviceRecord(host=members[0].host, name=name, entry=Entry(name), found=found, survey=survey, members=names)
