"""Sensors on Linux. None starts a process."""

from __future__ import annotations

import os
import re
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path

from ...schema import ata, nvme, scsi
from ...schema.events import DriveTraffic
from ...schema.nvme import Reading
from ...system.kernel_files import read
from . import nvme_ioctl, nvme_placement, pcie, scsi_ioctl
from .sysfs import Disk, pci_function

_TEMPERATURE_PAGE = 0x0D
_UNKNOWN = 0xFF
_SMART_READ_DATA, _SMART_READ_LOG, _SCT_STATUS = 0xD0, 0xD5, 0xE0
_SCT_UNKNOWN = -128
# Most makers use the attribute 194. Samsung has only 190, which some others fill with 100 less the temperature
# in its normalized value; the raw value is degrees in both.
_ATTRIBUTES = (194, 190)

# After a power cycle, a drive may have several events to tell of before it answers.
_MOST_TRIES = 4

_UUID_LIST = 0x17
_OCP_UUID = bytes.fromhex("c194d55be0944794a21d29998f56be6f")
# A driver that sets its queues up again has reset the controller, whatever else it says.
_RESETS = {
    "nvme": r"nvme {0}: .*(reset|default/read/poll queues)",
    "ata": r"{0}(\.\d+)?: (hard|soft) resetting link",
    "scsi": r"sd {0}: .*reset",
}


class ScsiThermometer:
    """Finds the way in which a drive tells its temperature, and then keeps to it, since refusals are logged."""

    def __init__(self, descriptor: int, *, is_ata: bool) -> None:
        self._descriptor = descriptor
        self._ways: list[Callable[[], int | None]] = (
            [self._sct_status, self._smart_attribute, self._log_page] if is_ata else [self._log_page]
        )
        self._has_chosen = False

    def read(self) -> int | None:
        for way in self._ways:
            with suppress(OSError):
                if (degrees := way()) is not None:
                    self._ways, self._has_chosen = [way], True
                    return degrees
        self._ways = self._ways if self._has_chosen else []
        return None

    def _log_page(self) -> int | None:
        page = scsi_ioctl.log_sense(self._descriptor, _TEMPERATURE_PAGE, 16)
        is_temperature = len(page) >= 10 and page[0] & 0x3F == _TEMPERATURE_PAGE and page[4:6] == b"\0\0"
        return page[9] if is_temperature and page[9] not in (0, _UNKNOWN) else None

    def _sct_status(self) -> int | None:
        log = scsi_ioctl.smart(self._descriptor, _SMART_READ_LOG, _SCT_STATUS)
        version, degrees = struct.unpack_from("<H198xb", log)
        return degrees if version in (2, 3) and degrees not in (0, _SCT_UNKNOWN) else None

    def _smart_attribute(self) -> int | None:
        data = scsi_ioctl.smart(self._descriptor, _SMART_READ_DATA, 0)
        raw = {data[start]: data[start + 5] for start in range(2, 362, 12)}
        return next((raw[number] for number in _ATTRIBUTES if 0 < raw.get(number, 0) < 128), None)


class DriveSensor:
    """The open device keeps its name from passing to another drive.

    A SATA drive empties its queue to tell its temperature, which shows in its latencies. So unless the kernel's
    `drivetemp` is loaded, it is asked only if a test `needs_temperature`.
    """

    def __init__(self, disk: Disk, *, needs_temperature: bool = False) -> None:
        self._disk = disk
        self._descriptor = os.open(disk.device.path, os.O_RDONLY)
        self._logs = nvme.Logs(self._page) if disk.device.protocol == "nvme" else None
        self._resets = _Resets(disk)
        is_ata = disk.device.protocol == "ata"
        may_ask = disk.device.protocol == "scsi" or (is_ata and needs_temperature)
        self._thermometer = ScsiThermometer(self._descriptor, is_ata=is_ata) if may_ask else None

    def read(self) -> Reading:
        found = self._resets.read()
        if self._logs:
            with suppress(OSError):
                found.update(self._logs.read())
            return found if self._fdp_group is None else self._with_fdp_statistics(found, self._fdp_group)
        if counters := (self._disk.attribute("stat") or "").split():
            found["host_bytes"] = int(counters[6]) * 512
        for sensor in self._disk.folder.glob("device/hwmon/*/temp1_input"):
            if millidegrees := read(sensor):
                found["temperature_c"] = int(millidegrees) / 1000
        if "temperature_c" not in found and self._thermometer and (degrees := self._thermometer.read()) is not None:
            found["temperature_c"] = degrees
        return found

    def health(self) -> Iterator[Reading]:
        if self._logs:
            yield _aer_errors(self._disk)
            yield self.read()
        elif self._disk.device.protocol == "ata":
            yield from ata.health(partial(_page_or_nothing, scsi_ioctl.read_log_ext, self._descriptor))
        elif self._disk.device.protocol == "scsi":
            log_sense = partial(scsi_ioctl.log_sense, length=scsi.LOG_BYTES)
            yield from scsi.health(partial(_page_or_nothing, log_sense, self._descriptor))

    def close(self) -> None:
        self._resets.close()
        os.close(self._descriptor)

    def _with_fdp_statistics(self, found: Reading, group: int) -> Reading:
        """Take the bytes written from FDP's log alone, since a change of source could look like growth."""
        others = {name: value for name, value in found.items() if name not in ("host_bytes", "flash_bytes")}
        with suppress(OSError):
            others.update(nvme_placement.read_statistics(self._descriptor, group))
        return others

    @cached_property
    def _fdp_group(self) -> int | None:
        """Return the namespace's endurance group, if FDP is on in it."""
        with suppress(OSError):
            if nvme_ioctl.identify_controller(self._descriptor).places_data:
                group = nvme_ioctl.identify_namespace(
                    self._descriptor, self._disk.device.namespace or 0
                ).endurance_group
                return group if nvme_placement.is_enabled(self._descriptor, group) else None
        return None

    def _page(self, number: int) -> bytes:
        which = number | (nvme.LOG_BYTES // 4 - 1) << 16
        index = self._ocp_index if number == nvme.OCP else 0
        asked = {"namespace": nvme_ioctl.ALL_NAMESPACES, "cdw10": which, "cdw14": index}
        return nvme_ioctl.ask(self._descriptor, nvme_ioctl.GET_LOG_PAGE, **asked, length=nvme.LOG_BYTES)[1]

    @cached_property
    def _ocp_index(self) -> int:
        """Return the place of OCP's UUID in the drive's list, or 0.

        A drive whose maker has a log of its own under OCP's number gives OCP's only by its place in this list.
        """
        with suppress(OSError):
            if nvme_ioctl.identify_controller(self._descriptor).lists_uuids:
                listed = nvme_ioctl.identify(self._descriptor, _UUID_LIST)
                return next((index for index in range(1, 128) if listed[index * 32 + 16 :][:16] == _OCP_UUID), 0)
        return 0


def _page_or_nothing(ask: Callable[..., bytes], *arguments: int) -> bytes:
    with suppress(OSError):
        for _ in range(_MOST_TRIES):
            with suppress(scsi_ioctl.UnitAttentionError):
                return ask(*arguments)
    return b""


def _aer_errors(disk: Disk) -> Reading:
    counts = pcie.count_errors(folder) if (folder := pci_function(disk.hardware)) else {}
    return {"link_errors": sum(counts.values())} if counts else {}


class _Resets:
    """Counts the kernel's messages about a reset of the drive's controller, from now on."""

    def __init__(self, disk: Disk) -> None:
        protocol = disk.device.protocol or ""
        port = re.search(r"/(ata\d+)/", str(disk.hardware))
        kind, name = ("ata", port[1]) if port else ("nvme" if protocol == "nvme" else "scsi", disk.hardware.name)
        self._pattern = re.compile(";" + _RESETS[kind].format(re.escape(name)))
        self._count = 0
        self._log = None
        with suppress(OSError):
            if protocol:
                self._log = open("/dev/kmsg", "rb", buffering=0)  # noqa: SIM115
                os.set_blocking(self._log.fileno(), False)
                self._log.seek(0, os.SEEK_END)

    def read(self) -> Reading:
        while self._log:
            with suppress(BrokenPipeError):  # Messages were overwritten.
                message = self._log.read(8192)
                if not message:
                    return {"resets": self._count}
                self._count += bool(self._pattern.search(message.decode(errors="replace")))
        return {}

    def close(self) -> None:
        if self._log:
            self._log.close()


def open_sensor(disk: Disk, *, needs_temperature: bool = False) -> DriveSensor:
    return DriveSensor(disk, needs_temperature=needs_temperature)


def traffic_below(descriptors: list[int]) -> DriveTraffic | None:
    """A file system in memory, on a server or on several disks has no disk of its own in sysfs."""
    sectors_read = sectors_written = 0
    for number in {os.fstat(descriptor).st_dev for descriptor in descriptors}:
        for folder in _counting_folders(Path(f"/sys/dev/block/{os.major(number)}:{os.minor(number)}").resolve()):
            counters = (read(folder / "stat") or "").split()
            if not counters or "0" in (read(folder / "queue/iostats"), read(folder.parent / "queue/iostats")):
                return None
            sectors_read, sectors_written = sectors_read + int(counters[2]), sectors_written + int(counters[6])
    return DriveTraffic(sectors_read * 512, sectors_written * 512)


def _counting_folders(disk: Path) -> list[Path]:
    """Linux 6.1 counts the I/O of an NVMe namespace that may have several paths only on each of those."""
    name = re.fullmatch(r"(nvme\d+)(n\d+)", disk.name)
    return (name and list(Path("/sys/block").glob(f"{name[1]}c*{name[2]}"))) or [disk]


def cpu_times() -> tuple[float, float]:
    """Return the idle time and the whole time of all CPUs. Waiting for I/O is idle."""
    ticks = [int(field) for field in (read("/proc/stat") or "").split()[1:9]]
    return sum(ticks[3:5]), sum(ticks)


def memory_pct() -> float | None:
    sizes = dict(re.findall(r"^Mem(Total|Available):\s*(\d+)", read("/proc/meminfo") or "", re.MULTILINE))
    return round(100 - 100 * int(sizes["Available"]) / int(sizes["Total"]), 1) if len(sizes) == 2 else None
