"""Listing, opening and locking whole disks on Linux."""

from __future__ import annotations

import errno
import fcntl
import os
import random
import stat
import struct
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ...schema.devices import AbsentError, Device, Link, zoned_refusal
from ...schema.errors import LabError
from ...system import boot, locks, tools
from ...system.kernel_files import read
from . import contents, extents, multipath, pci, sysfs, usage
from .sysfs import Disk

_BLKRRPART = 0x125F
_FS_IOC_GETVERSION = 0x80087601
_UDEV_PATIENCE_S = 10.0
_CHECK_PATIENCE_S = 2.0
_BLOCK_BYTES = 4096


def disks(keep: Callable[[Device], bool] = lambda _: True) -> list[Disk]:
    return multipath.fold(sysfs.disks(lambda device, _: keep(device)))


def by_path(path: str) -> Disk:
    try:
        node = os.stat(path)
    except OSError as error:
        raise AbsentError(f"{path} was not found: {error.strerror}") from None
    if not stat.S_ISBLK(node.st_mode):
        raise LabError(f"{path} is not a block device; for a file, use `file` and `size`")
    for disk in sysfs.disks(lambda _, number: number == sysfs.node_number(node)):
        return disk
    raise LabError(f"{path} is not a whole disk; partitions cannot be tested")


def is_path_of(path: str, device: Device) -> bool:
    return os.path.realpath(path) == device.path


def refusal(disk: Disk) -> str | None:
    """Say why the disk may not be tested, in words that follow its path, or return None."""
    if reason := _zoned(disk) or usage.reason(disk):
        return reason
    for other in disk.other_paths:
        if reason := usage.reason(other):
            return f"is also reached as {other.device.path}, which {reason}"
    return "is read-only" if disk.attribute("ro") == "1" else None


def _zoned(disk: Disk) -> str | None:
    """Newer kernels give a host-aware drive an ordinary queue, and only the SCSI disk's own attribute names it."""
    attributes = (disk.folder / "queue/zoned", *disk.hardware.glob("scsi_disk/*/zoned_cap"))
    return next(filter(None, (zoned_refusal(read(attribute)) for attribute in attributes)), None)


def is_readable(disk: Disk) -> bool:
    """Tell whether a random block can be read, which no adapter is likely to have in its cache.

    Another process reads it, since a read from a busy drive may not return until the drive's work has ended.
    """
    blocks = disk.device.capacity // _BLOCK_BYTES
    if not blocks:
        return False
    place = (f"if={disk.device.path}", "iflag=direct", f"bs={_BLOCK_BYTES}", f"skip={random.randrange(blocks)}")
    try:
        tools.run(["dd", *place, "count=1", f"of={os.devnull}"])
    except LabError:
        return False
    return True


def has_a_double(disk: Disk) -> bool:
    """Tell whether one of its other paths is really another drive, which its maker gave the same serial and WWN."""
    return multipath.hold_different_data(disk)


def holds(disk: Disk) -> list[str]:
    return contents.describe(disk.device.path, map(sysfs.node_path, sysfs.partitions(disk.folder)))


def marks(disk: Disk) -> dict[str, str | None]:
    """Return what tells a disk without a serial from another one under the same name."""
    behind = extents.backing(disk.folder)
    if behind:
        path = behind.path.removesuffix(" (deleted)")
        inode = None if behind.number else file_mark(behind.path, behind.inode)
        return {"image": path, "image file": inode, "offset": disk.attribute("loop/offset")}
    # The kernel numbers each disk that is attached, and begins again at each boot.
    attachment = {"boot": boot.boot_id(), "attachment": disk.attribute("diskseq")}
    place = disk.attribute("dm/uuid") or disk.attribute("dm/name") or str(disk.hardware)
    return {"place": place, "capacity": None if disk.device.protocol else str(disk.device.capacity), **attachment}


def file_mark(path: str, inode: int) -> str:
    """ext4 and XFS give a deleted file's inode to the next new file, but with another generation."""
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        if os.fstat(file.fileno()).st_ino == inode:
            (generation,) = struct.unpack_from("=I", fcntl.ioctl(file, _FS_IOC_GETVERSION, bytes(8)))
            return f"inode {inode} of generation {generation}"
    return f"inode {inode}"


def backing_file(device: Device) -> str:
    return read(sysfs.SYSFS / "block" / Path(device.path).name / "loop/backing_file") or ""


def open_exclusively(disk: Disk, *, write: bool) -> int:
    """Open the disk with O_EXCL.

    The kernel refuses this while the disk or any partition is mounted, swap, or held by another driver.
    """
    path = disk.device.path
    try:
        return _open_when_free(path, (os.O_RDWR if write else os.O_RDONLY) | os.O_EXCL)
    except OSError as error:
        if error.errno == errno.EBUSY:
            raise LabError(
                f"{path} is in use: a program or the kernel holds it, for instance for a mount that is no longer listed"
            ) from None
        remedy = "; connect as root or set `ansible_become: true`" if isinstance(error, PermissionError) else ""
        raise LabError(f"{path} cannot be opened: {error.strerror}{remedy}") from None


def _open_when_free(path: str, flags: int) -> int:
    """Another playbook's check of the disk holds it for a moment, which is no reason to refuse it."""
    deadline = time.monotonic() + _CHECK_PATIENCE_S
    while True:
        try:
            return os.open(path, flags)
        except OSError as error:
            if error.errno != errno.EBUSY or time.monotonic() > deadline:
                raise
        time.sleep(0.02)


def confirm(disk: Disk, descriptor: int, *, write: bool) -> bool:
    """Tell whether the open node is that disk's: one in /dev can be stale."""
    if not os.access(disk.device.path, os.W_OK):
        raise LabError(f"{disk.device.path} cannot be written; connect as root or set `ansible_become: true`")
    opened = os.fstat(descriptor)
    return stat.S_ISBLK(opened.st_mode) and sysfs.node_number(opened) == disk.number


def lock(descriptor: int, device: Device) -> None:
    """Lock the device itself, so that all users meet the same lock, and udev does not probe between steps."""
    if not locks.acquire(descriptor, _UDEV_PATIENCE_S):
        raise LabError(f"{device.path} is locked: it is under test in another run")


def forget_partitions(descriptor: int) -> None:
    with suppress(OSError):
        fcntl.ioctl(descriptor, _BLKRRPART)


def look_again() -> None:
    """Do nothing, since sysfs is read for every question."""


def has_settled(disk: Disk) -> bool:
    """Tell whether the disk's node is in place, after waiting for udev.

    The kernel and udev take a while to follow a drive.
    """
    if disk.number != sysfs.number_of(disk.device.path):
        return False
    if tools.find("udevadm"):
        tools.run(["udevadm", "settle", "--timeout=30"], check=False)
    return True


def rescan(disk: Disk) -> None:
    for trigger in (disk.hardware / "rescan_controller", disk.hardware / "rescan"):
        if trigger.exists() and not pci.is_function(disk.hardware):
            trigger.write_text("1")


def is_drive(disk: Disk) -> bool:
    """Tell whether it is a drive, unlike what is built on other disks or on memory, an unused loop device or an optical
    drive.
    """
    name = disk.folder.name
    if name.startswith("loop"):
        return disk.device.capacity > 0
    return (disk.folder / "device").exists() and not name.startswith(("sr", "fd"))


def card(disk: Disk) -> str | None:
    """Return the address of its PCI function."""
    function = pci.function(disk.hardware)
    return function.name if function else None


def link(disk: Disk) -> Link | None:
    return pci.link(disk.hardware)


def partitions(disk: Disk) -> int:
    return len(sysfs.partitions(disk.folder))
