"""Where the blocks of a Linux block device lie, so that two ways to the same blocks can be recognized."""

from __future__ import annotations

import fcntl
import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ...system.kernel_files import read
from . import sysfs

_LOOP_GET_STATUS64 = 0x4C05
_LOOP_INFO64_SIZE = 232


@dataclass(frozen=True)
class Backing:
    """What a loop device is attached to. `number` is set if that is a block device, and not a file."""

    path: str
    file_system: int
    inode: int
    number: str | None


@dataclass(frozen=True)
class Extent:
    """A range of bytes. `base` is a whole disk's folder in sysfs, or a file's file system and inode."""

    base: Path | tuple[int, int]
    start: int
    length: int

    def overlaps(self, other: Extent) -> bool:
        end = min(self.start + self.length, other.start + other.length)
        return self.base == other.base and max(self.start, other.start) < end


def backing(folder: Path) -> Backing | None:
    """Ask the kernel, since the path in sysfs may be deleted or belong to another mount namespace."""
    path = read(folder / "loop/backing_file")
    if path is None:
        return None
    try:
        with open(sysfs.node_path(folder), "rb", buffering=0) as loop:
            status = fcntl.ioctl(loop, _LOOP_GET_STATUS64, bytes(_LOOP_INFO64_SIZE))
        file_system, inode, node = struct.unpack_from("=QQQ", status)
    except OSError:
        # Only root may open a loop device, and a container may lack its node.
        file_system = inode = node = 0
        with suppress(OSError):
            file = os.stat(path)
            file_system, inode, node = file.st_dev, file.st_ino, file.st_rdev
    return Backing(path, file_system, inode, f"{os.major(node)}:{os.minor(node)}" if node else None)


def loops() -> list[Path]:
    """Return the folders of the loop devices that are attached."""
    return sorted(file.parent.parent for file in (sysfs.SYSFS / "block").glob("loop*/loop/backing_file"))


def layers(folder: Path, *, into_members: bool = False) -> list[Extent]:
    """Return the bytes that a disk or a partition covers in its whole disk, and in each layer beneath that.

    sysfs does not say where on its members an md or device-mapper device lies, so `into_members` takes them whole.
    """
    return list(_descend(folder, 0, int(read(folder / "size") or 0) * 512, into_members))


def _descend(folder: Path, start: int, length: int, into_members: bool) -> Iterator[Extent]:
    folder = folder.resolve()
    if (folder / "partition").exists():
        start, folder = start + int(read(folder / "start") or 0) * 512, folder.parent
    own = Extent(folder, start, length)
    yield own
    if behind := backing(folder):
        start += int(read(folder / "loop/offset") or 0)
        if behind.number:
            yield from _descend(sysfs.SYSFS / "dev/block" / behind.number, start, length, into_members)
        elif behind.inode:
            yield replace(own, base=(behind.file_system, behind.inode), start=start)
    if into_members:
        for member in folder.glob("slaves/*"):
            yield from layers(member, into_members=True)
