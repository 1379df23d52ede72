"""Stripes and file systems on Linux.

A stripe is an md array without superblocks. Its members stay as they were erased, and no boot assembles it again.
"""

from __future__ import annotations

import os
import uuid
from contextlib import suppress
from pathlib import Path

from ...disks import block, guard, markers
from ...platform.linux import sysfs
from ...platform.linux.sysfs import Disk
from ...schema.devices import Caller, Device
from ...schema.errors import LabError
from ...schema.volumes import STRIPE, Design
from ...system import tools
from ...system.kernel_files import read
from ..record import VolumeParts

_TIMEOUT_S = 3600
_BUILT = "/run/mdadm/map"
_PROGRAMS = {"ext4": "mkfs.ext4", "xfs": "mkfs.xfs"}
_EAGER = "nodiscard,lazy_itable_init=0,lazy_journal_init=0"
_INODES = 4096


def programs(design: Design) -> list[str]:
    needed = ["mdadm"] if design.layout == STRIPE else []
    if design.filesystem:
        needed.append(_PROGRAMS[design.filesystem])
    return needed


def make_stripe(made: VolumeParts, members: list[Device]) -> None:
    shape = ["--level=0", f"--raid-devices={len(members)}", f"--chunk={(made.design.chunk or 0) // 1024}"]
    tools.run(["modprobe", "raid0"], check=False)
    tools.run(["mdadm", "--build", _link(made), *shape, *(member.path for member in members)])
    block.native.has_settled(find_stripe(made))


def find_stripe(made: VolumeParts) -> Disk:
    path = _array(made)
    found = sysfs.disks(lambda device, _: device.path == path)
    given = {Path(block.resolve(member).device.path).name for member in made.members}
    if not found or {slave.name for slave in found[0].folder.glob("slaves/*")} != given:
        raise LabError(f"the stripe of {made.name} is not there, or not of its members")
    return found[0]


def claim_stripe(made: VolumeParts) -> tuple[Device, int]:
    disk = find_stripe(made)
    if reason := block.native.refusal(disk):
        raise LabError(f"{disk.device.path} {reason}")
    descriptor = block.native.open_exclusively(disk, write=True)
    if not block.native.confirm(disk, descriptor, write=True):
        raise LabError(f"{disk.device.path} is not the stripe of {made.name}")
    block.native.lock(descriptor, disk.device)
    return disk.device, descriptor


def make_filesystem(made: VolumeParts, index: int, disk: str) -> None:
    """Make one of the volume's file systems, and mount it.

    Nothing is left to initialise in the background, where it would disturb the test.
    """
    design, identity = made.design, made.filesystems[index]
    tools.run((_mkfs_xfs if design.filesystem == "xfs" else _mkfs_ext4)(design, identity, disk), timeout_s=_TIMEOUT_S)
    has_times = {"relatime", "strictatime"} & set(design.mount)
    options = ",".join([*([] if has_times else ["noatime"]), *design.mount, "nodev", "nosuid"])
    tools.run(["mount", "-t", design.filesystem, "-o", options, disk, made.mount_point(index)])


def _mkfs_xfs(design: Design, identity: str, disk: str) -> list[str]:
    given = [word for pair in design.mkfs for word in pair]
    return ["mkfs.xfs", "-q", "-K", "-m", f"uuid={identity}", "-d", f"size={design.disk_bytes}", *given, disk]


def _mkfs_ext4(design: Design, identity: str, disk: str) -> list[str]:
    """Of a flag that comes twice, mke2fs takes the last, so the user's extended options are joined to ours."""
    extended = [*(value for flag, value in design.mkfs if flag == "-E"), _EAGER]
    has_inodes = any(flag in ("-i", "-T") for flag, _ in design.mkfs)
    usual = ["-b", "4096", "-m", "0", *([] if has_inodes else ["-N", str(_INODES + design.other_files)])]
    given = [word for pair in design.mkfs if pair[0] != "-E" for word in pair]
    own = ["-U", identity, "-E", ",".join(extended)]
    return ["mkfs.ext4", "-q", *usual, *given, *own, disk, f"{design.disk_bytes // 1024}k"]


def take_down(made: VolumeParts, caller: Caller) -> None:
    for point in map(made.mount_point, range(len(made.filesystems))):
        if _is_mounted(point):
            tools.run(["umount", point], timeout_s=_TIMEOUT_S)
        # A container or a service that has started meanwhile has a copy of the mount, which goes only with the folder.
        with suppress(OSError):
            point.rmdir()
    if made.striped and (array := _array(made)):
        tools.run(["udevadm", "settle", "--timeout=30"], check=False)
        tools.run(["mdadm", "--stop", array])
    # A superblock would make the member look like a damaged file system to whoever has it next.
    for member, identity in zip(made.members, made.filesystems):
        with guard.blaming(member), suppress(block.AbsentError), guard.claimed(member, caller) as claim:
            _wipe_superblock(claim, identity)


def _wipe_superblock(claim: guard.Claim, identity: str) -> None:
    with suppress(OSError):  # A drive that has failed.
        if uuid.UUID(identity).bytes in markers.read_first_block(claim):
            markers.write_first_block(claim, b"")


def _link(made: VolumeParts) -> str:
    return f"/dev/md/{made.public_name}"


def _array(made: VolumeParts) -> str | None:
    """mdadm lists, until the next boot, which of the kernel's arrays it built under the volume's own name."""
    for name, *_, link in (line.split() for line in (read(_BUILT) or "").splitlines()):
        if link == _link(made) and read(sysfs.SYSFS / "block" / name / "md/metadata_version") == "none":
            return f"/dev/{name}"
    return None


def _is_mounted(point: Path) -> bool:
    """Tell whether a file system is mounted at that point.

    A file system whose drive has failed cannot even be looked at.
    """
    try:
        return point.stat().st_dev != os.stat(point.parent).st_dev
    except OSError as error:
        return not isinstance(error, FileNotFoundError)
