"""From the output of list_disks.ps1 to disks, and to the reasons for which one may not be used."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ...schema.devices import Device, Link

Item = dict[str, Any]
Listing = dict[str, Any]

# The Storage cmdlets give these as words or as numbers, by version.
_BUSES = {"1": "SCSI", "3": "ATA", "10": "SAS", "11": "SATA", "16": "Spaces", "17": "NVMe"}
_PROTOCOLS = {"NVMe": "nvme", "ATA": "ata", "SATA": "ata", "SCSI": "scsi", "SAS": "scsi"}
_STATES = {
    "IsBoot": "is the boot disk: it holds Windows",
    "IsSystem": "is a system disk: it holds the system partition",
    "BootFromDisk": "is a system disk: the firmware starts from it",
    "IsClustered": "is in use: it belongs to a failover cluster",
}
_SHARED_PARTITIONS = {
    "{e75caf8f-f680-4cee-afa3-b001e56efc2d}": "a storage pool",
    "231": "a storage pool",
    "{af9b60a0-1431-4f62-bc68-3311714a69ad}": "a group of dynamic disks",
    "66": "a group of dynamic disks",
}
_LINK_SPEEDS = {1: "2.5", 2: "5.0", 3: "8.0", 4: "16.0", 5: "32.0", 6: "64.0"}
_EUI_AS_SERIAL = re.compile(r"(?:[0-9A-F]{4}_){3,7}[0-9A-F]{4}\.?", re.IGNORECASE)


@dataclass(frozen=True)
class Disk:
    """A disk as Windows lists it.

    `drive` is the same for the namespaces of one NVMe drive. `card` is its adapter's PCI address.
    """

    device: Device
    number: int
    drive: str
    unique_id: str
    refusal: str | None
    partitions: int = 0
    card: str | None = None
    link: Link | None = field(default=None, compare=False)
    holds: tuple[str, ...] = field(default=(), compare=False)

    @property
    def paths(self) -> tuple[Disk, ...]:
        """Windows' own multipath driver shows a drive as one disk."""
        return (self,)


def disks(listing: Listing) -> list[Disk]:
    """Get-Disk leaves out pooled and dynamic disks, and Get-PhysicalDisk some virtual ones."""
    found = []
    spare = [item for item in listing["physical"] if str(item["DeviceId"]).isdigit()]
    for item in (item for item in listing["disks"] if item["Number"] is not None):
        twin: Item = next((other for other in spare if _is_twin(item, other)), {})
        spare = [other for other in spare if other is not twin]
        found.append(_disk({**twin, **{key: value for key, value in item.items() if value not in (None, "")}}, listing))
    found += [_disk(item, listing) for item in spare]
    return sorted(found, key=lambda disk: disk.number)


def _is_twin(disk: Item, physical: Item) -> bool:
    """A number alone proves nothing: it can change between the two queries."""
    is_alike = any(disk[key] and disk[key] == physical[key] for key in ("UniqueId", "SerialNumber"))
    return int(physical["DeviceId"]) == disk["Number"] and is_alike


def _disk(item: Item, listing: Listing) -> Disk:
    number = item["Number"] if "Number" in item else int(item["DeviceId"])
    bus = _BUSES.get(str(item.get("BusType")), str(item.get("BusType")))
    drive: Item = next((drive for drive in listing["drives"] if drive["Index"] == number), {})
    adapter = listing["adapters"].get(drive.get("PNPDeviceID"), {})
    partitions = [part for part in listing["partitions"] if part["DiskNumber"] == number]
    unit = drive.get("SCSILogicalUnit")
    device = Device(
        kind="block",
        path=rf"\\.\PhysicalDrive{number}",
        capacity=item.get("Size") or 0,
        sector_size=item.get("LogicalSectorSize") or 512,
        protocol=_PROTOCOLS.get(bus),
        model=_text(item, "Model"),
        serial=_serial(item, bus),
        namespace=unit + 1 if bus == "NVMe" and unit is not None else None,
        wwn=_wwn(item),
        firmware=_text(item, "FirmwareVersion"),
        driver=adapter.get("DEVPKEY_Device_Service"),
        driver_version=adapter.get("DEVPKEY_Device_DriverVersion"),
        numa_node=adapter.get("DEVPKEY_Device_Numa_Node"),
    )
    return Disk(
        device,
        number,
        drive=_drive_of(drive) if device.namespace else str(number),
        unique_id=item.get("UniqueId") or "",
        refusal=next(_refusals(item, bus, partitions, listing), None),
        partitions=len(partitions),
        card=_card(adapter),
        link=_link(adapter),
        holds=tuple(_describe(part, listing) for part in partitions),
    )


def _describe(partition: Item, listing: Listing) -> str:
    paths = _strings(partition["AccessPaths"])
    volume: Item = next((volume for volume in listing["volumes"] if volume["Path"] in paths), {})
    if volume.get("FileSystem") in (None, "", "RAW"):
        return "a partition with nothing known"
    label = f' labelled "{volume["FileSystemLabel"]}"' if volume.get("FileSystemLabel") else ""
    return f"a partition with a file system of type {volume['FileSystem']}{label}"


def _refusals(item: Item, bus: str, partitions: list[Item], listing: Listing) -> Iterator[str]:
    yield from (words for state, words in _STATES.items() if item.get(state))
    for pool in listing["pools"]:
        if any(member["UniqueId"] == item.get("UniqueId") for member in pool["members"]):
            yield f"is in use: it is part of the storage pool {pool['name']}"
    if bus == "Spaces":
        yield "is in use: it is a virtual disk of a storage pool"
    if not all(isinstance(item.get(state), bool) for state in ("IsBoot", "IsSystem", "IsClustered")):
        yield "may be in use: Get-Disk does not describe it, as with a dynamic disk or one of another cluster node"
    yield from _contents(partitions, listing)
    if item.get("IsOffline"):
        yield f"is offline; unless a virtual machine or another host uses it, run {_setting(item, 'IsOffline')}"
    if item.get("IsReadOnly"):
        yield f"is read-only; to change that, run {_setting(item, 'IsReadOnly')}"


def _contents(partitions: list[Item], listing: Listing) -> Iterator[str]:
    paths = [path for part in partitions for path in _strings(part["AccessPaths"])]
    for name in (page_file["Name"] for page_file in listing["page_files"]):
        if name[:3].upper() in map(str.upper, paths):
            yield f"is a system disk: it holds the page file {name}"
    for kind in (str(part[key]).lower() for part in partitions for key in ("GptType", "MbrType")):
        if kind in _SHARED_PARTITIONS:
            yield f"is in use: it is part of {_SHARED_PARTITIONS[kind]}"
    # Windows mounts a file system without a letter too, and then refuses writes to its sectors.
    formatted = {volume["Path"] for volume in listing["volumes"] if volume["FileSystem"] not in (None, "", "RAW")}
    for path in sorted(paths, key=len):
        if path in formatted or not path.startswith("\\\\?\\"):
            yield f"is in use: it is mounted on {path}; to give up its data, remove its partitions with Clear-Disk"


def _setting(item: Item, state: str) -> str:
    return f"`Set-Disk -Number {item['Number']} -{state} $false`"


def _strings(value: Any) -> list[str]:
    """PowerShell 5.1 can write an array as an object with a `value`."""
    value = value["value"] if isinstance(value, dict) else value
    return [value] if isinstance(value, str) else [text for text in value or [] if text]


def _text(item: Item, key: str) -> str | None:
    return str(item.get(key) or "").strip(" \0") or None


def _serial(item: Item, bus: str) -> str | None:
    """Return the serial on the drive's label, if Windows knows it.

    For NVMe, the adapter has it, padded to 20 and numbered; the disk only if it has no EUI. For any other bus the
    adapter's serial is that of the HBA. An NVMe drive behind a RAID driver has that bus, and still shows its EUI.
    """
    if bus == "NVMe" and (adapter := _text(item, "AdapterSerialNumber")):
        return re.sub(r"^(.{20}|.*\s)_\w{4}$", r"\1", adapter).strip()
    own = _text(item, "SerialNumber") or ""
    return None if _EUI_AS_SERIAL.fullmatch(own) else re.sub(r"\s*_[0-9A-F]{8}\.$", "", own) or None


def _wwn(item: Item) -> str | None:
    unique, serial = _text(item, "UniqueId") or "", _text(item, "SerialNumber") or ""
    if re.fullmatch(r"(eui\.|naa\.)?([0-9a-f]{16}){1,2}", unique, re.IGNORECASE):
        return unique.lower()
    return f"eui.{re.sub(r'[_.]', '', serial).lower()}" if _EUI_AS_SERIAL.fullmatch(serial) else None


def _drive_of(drive: Item) -> str:
    """A disk's instance ends in its adapter's own prefix, and then its bus, target and unit."""
    return str(drive["PNPDeviceID"]).rpartition("&")[0]


def _card(adapter: Item) -> str | None:
    bus, address = (adapter.get(f"DEVPKEY_Device_{key}") for key in ("BusNumber", "Address"))
    if adapter.get("DEVPKEY_Device_EnumeratorName") != "PCI" or bus is None or address is None:
        return None
    return f"{bus >> 8:04x}:{bus & 0xFF:02x}:{address >> 16:02x}.{address & 0xFFFF:x}"


def _link(adapter: Item) -> Link | None:
    ends = []
    for which in ("Current", "Max"):
        speed, width = (adapter.get(f"DEVPKEY_PciDevice_{which}Link{part}") for part in ("Speed", "Width"))
        ends += [f"{_LINK_SPEEDS[speed]} GT/s x{width}"] if speed in _LINK_SPEEDS and width else []
    return Link(*ends) if len(ends) == 2 else None
