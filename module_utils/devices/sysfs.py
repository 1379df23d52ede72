"""The kernel's list of whole disks."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from ..platform_facts import read
from .model import Device

SYSFS = Path("/sys")


@dataclass(frozen=True)
class Disk:
    device: Device
    number: str | None
    namespace: int | None
    wwn: str | None


def disks(sysfs: Path = SYSFS) -> list[Disk]:
    # Hidden entries are the single paths of a multipath NVMe namespace; they have no device node.
    return [_disk(folder) for folder in sorted((sysfs / "block").iterdir()) if read(folder / "hidden") != "1"]


def loop_backed_by(path: str, sysfs: Path = SYSFS) -> str | None:
    for backing in (sysfs / "block").glob("loop*/loop/backing_file"):
        if read(backing) == path:
            return f"/dev/{backing.parent.parent.name}"
    return None


def is_read_only(device: Device) -> bool:
    return read(SYSFS / "block" / device.path.removeprefix("/dev/").replace("/", "!") / "ro") == "1"


def plain_wwn(text: str) -> str:
    """Tools write one WWN as `naa.5000C5`, `0x5000c5` or `50:00:c5`."""
    return re.sub(r"^(wwn-)?(naa\.|eui\.|0x)|[:-]", "", text.strip().lower())


def _disk(folder: Path) -> Disk:
    driver = _driver(folder)
    device = Device(
        kind="block",
        path="/dev/" + folder.name.replace("!", "/"),
        capacity=int(read(folder / "size") or 0) * 512,
        sector_size=int(read(folder / "queue/logical_block_size") or 512),
        erase_method="discard" if int(read(folder / "queue/discard_max_bytes") or 0) else None,
        model=read(folder / "device/model"),
        serial=read(folder / "device/serial") or read(folder / "serial") or _scsi_serial(folder),
        firmware=read(folder / "device/firmware_rev") or read(folder / "device/rev"),
        driver=driver.resolve().name if driver else None,
        driver_version=read(driver / "module/version") if driver else None,
    )
    namespace = read(folder / "nsid")
    wwn = read(folder / "wwid") or read(folder / "device/wwid")
    return Disk(device, read(folder / "dev"), int(namespace) if namespace else None, wwn)


def _driver(folder: Path) -> Path | None:
    links = (folder / "device/driver", folder / "device/device/driver", *folder.glob("device/nvme*/device/driver"))
    return next((link for link in links if link.exists()), None)


def _scsi_serial(folder: Path) -> str | None:
    try:
        page = (folder / "device/vpd_pg80").read_bytes()
    except OSError:
        return None
    return page[4:].decode("ascii", "replace").strip(" \0") or None
