"""Who uses a disk.

The exclusive open is what refuses most users, in every mount namespace. This names them, and finds those that do
not claim the disk: /etc/fstab, a loop device, a volume group without active volumes, ZFS in user space, and a
process such as a virtual machine.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from ..host import tools
from ..platform_facts import read
from . import sysfs
from .sysfs import Disk

_PROC = Path("/proc")
_SYSTEM_MOUNTS = ("/", "/boot", "/boot/efi", "/efi", "/usr", "/var")
_TAGS = {"UUID": "by-uuid", "LABEL": "by-label", "PARTUUID": "by-partuuid", "PARTLABEL": "by-partlabel", "ID": "by-id"}


def reason(disk: Disk) -> str | None:
    """Words that follow the disk's path, or None if it is idle."""
    parts = _parts(disk.folder)
    above = {number: folder for number, folder in _stack(disk.folder).items() if number not in parts}
    checks = (_system, _mounts, _swap, _holders, _pools, _loops, _fstab, _writers)
    return next((found for check in checks for found in check(parts, above)), None)


# Device numbers, such as `259:1`, and their folders in sysfs.
Nodes = dict[str, Path]


def _parts(folder: Path) -> Nodes:
    """A disk and its partitions."""
    folders = [folder, *(marker.parent for marker in folder.glob(f"{folder.name}*/partition"))]
    return {read(part / "dev") or "": part for part in folders}


def _stack(folder: Path) -> Nodes:
    """Those, and everything that is built on them."""
    found = _parts(folder)
    for part in list(found.values()):
        for holder in part.glob("holders/*"):
            found.update(_stack(holder.resolve()))
    return found


def _system(parts: Nodes, above: Nodes) -> Iterator[str]:
    for process in (_PROC / "1", _PROC / "self"):
        for point in _mounted(process, {**parts, **above}):
            if point in _SYSTEM_MOUNTS:
                yield f"is a system disk: it holds {point}"


def _mounts(parts: Nodes, _: Nodes) -> Iterator[str]:
    for point in _mounted(_PROC / "self", parts):
        yield f"is in use: it is mounted on {point}"
    seen = {_link("/proc/self/ns/mnt"), ""}
    for pid in filter(str.isdigit, os.listdir(_PROC)):
        if (namespace := _link(f"/proc/{pid}/ns/mnt")) not in seen:
            seen.add(namespace)
            for point in _mounted(_PROC / pid, parts):
                yield f"is in use: it is mounted on {point} in the mount namespace of {_name(pid)}"


def _swap(parts: Nodes, above: Nodes) -> Iterator[str]:
    for fields in _table(_PROC / "swaps"):
        if sysfs.number_of(fields[0]) in {**parts, **above}:
            yield "is in use as swap"


def _holders(_: Nodes, above: Nodes) -> Iterator[str]:
    for folder in above.values():
        if name := read(folder / "dm/name"):
            is_lvm = (read(folder / "dm/uuid") or "").startswith("LVM-")
            yield f"is in use: it is held by {'the LVM volume' if is_lvm else 'the device-mapper device'} {name}"
        else:
            yield f"is in use: it is held by {'the md array ' if (folder / 'md').exists() else ''}/dev/{folder.name}"


def _pools(parts: Nodes, _: Nodes) -> Iterator[str]:
    """Erasing a member would break a volume group or pool that has other disks."""
    paths = ["/dev/" + folder.name.replace("!", "/") for folder in parts.values()]
    probed = tools.run(["blkid", "--probe", "--output", "export", *paths], check=False) if tools.find("blkid") else ""
    if "TYPE=LVM2_member" in probed and tools.find("pvs"):
        listed = tools.run(["pvs", "--readonly", "--noheadings", "--options", "pv_name,vg_name"], check=False)
        for path, group in re.findall(r"^ *(\S+) +(\S+)", listed, re.MULTILINE):
            if sysfs.number_of(path) in parts:
                yield f"is in use: it is part of the LVM volume group {group}"
    if "TYPE=zfs_member" in probed and tools.find("zpool"):
        imported = tools.run(["zpool", "list", "-H", "-o", "name"], check=False).splitlines()
        for label in re.findall(r"^LABEL=(.*)", probed, re.MULTILINE):
            if label.replace("\\", "") in imported:
                yield f"is in use: it is held by the ZFS pool {label}"


def _loops(parts: Nodes, _: Nodes) -> Iterator[str]:
    for loop, behind in sysfs.loops().items():
        if sysfs.number_of(behind) in parts:
            yield f"is in use as {loop}"


def _fstab(parts: Nodes, _: Nodes) -> Iterator[str]:
    for source, point, *_options in _table(Path("/etc/fstab")):
        tag, _equals, value = source.partition("=")
        escaped = value.strip("\"'").replace(" ", "\\x20").replace("/", "\\x2f")
        if sysfs.number_of(f"/dev/disk/{_TAGS[tag]}/{escaped}" if tag in _TAGS else source) in parts:
            yield f"is a system disk: /etc/fstab lists it for {'swap' if point == 'none' else point}"


def _writers(parts: Nodes, _: Nodes) -> Iterator[str]:
    """Paths are plain text here, since a server can have a million descriptors."""
    for pid in set(filter(str.isdigit, os.listdir(_PROC))) - {str(os.getpid())}:
        for descriptor in _listing(f"/proc/{pid}/fd"):
            if sysfs.number_of(_link(f"/proc/{pid}/fd/{descriptor}")) in parts and _is_for_writing(pid, descriptor):
                yield f"is in use: {_name(pid)} has it open for writing"


def _mounted(process: Path, nodes: Nodes) -> Iterator[str]:
    for fields in _table(process / "mountinfo"):
        # Btrfs gives a made-up device number, and the real device as its source.
        if fields[2] in nodes or (fields[2].startswith("0:") and sysfs.number_of(fields[-2]) in nodes):
            yield fields[4]


def _table(path: Path) -> Iterator[list[str]]:
    for line in (read(path) or "").splitlines():
        fields = line.split()
        if "\\" in line:
            fields = [re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), field) for field in fields]
        if len(fields) > 1 and not fields[0].startswith("#"):
            yield fields


def _is_for_writing(pid: str, descriptor: str) -> bool:
    flags = re.search(r"^flags:\s*(\d+)", read(_PROC / pid / "fdinfo" / descriptor) or "", re.M)
    return flags is not None and int(flags[1], 8) & os.O_ACCMODE != os.O_RDONLY


def _name(pid: str) -> str:
    return f"process {pid} ({read(_PROC / pid / 'comm')})"


def _link(path: str) -> str:
    try:
        return os.readlink(path)
    except OSError:
        return ""


def _listing(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []
