"""Sensors on Linux. None starts a process."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from functools import cached_property

from ...schema import nvme_logs
from ...schema.nvme_identity import Identity
from ...schema.nvme_logs import Reading
from ...system.kernel_files import read
from . import nvme_ioctl
from .scsi_thermometer import Thermometer
from .sysfs import Disk

_CONTROLLER, _UUID_LIST = 0x01, 0x17
_OCP_UUID = bytes.fromhex("c194d55be0944794a21d29998f56be6f")
# A driver that sets its queues up again has reset the controller, whatever else it says.
_RESETS = {
    "nvme": r"nvme {0}: .*(reset|default/read/poll queues)",
    "ata": r"{0}(\.\d+)?: (hard|soft) resetting link",
    "scsi": r"sd {0}: .*reset",
}


class DriveSensor:
    """The open device keeps its name from passing to another drive.

    A SATA drive empties its queue to tell its temperature, which shows in its latencies. So unless the kernel's
    `drivetemp` is loaded, it is asked only if a test `needs_temperature`.
    """

    def __init__(self, disk: Disk, *, needs_temperature: bool = False) -> None:
        self._disk = disk
        self._descriptor = os.open(disk.device.path, os.O_RDONLY)
        self._logs = nvme_logs.Logs(self._page) if disk.device.protocol == "nvme" else None
        self._resets = _Resets(disk)
        is_ata = disk.device.protocol == "ata"
        may_ask = disk.device.protocol == "scsi" or (is_ata and needs_temperature)
        self._thermometer = Thermometer(self._descriptor, is_ata=is_ata) if may_ask else None

    def read(self) -> Reading:
        found = self._resets.read()
        if self._logs:
            with suppress(OSError):
                found.update(self._logs.read())
            return found
        if counters := (self._disk.attribute("stat") or "").split():
            found["host_bytes"] = int(counters[6]) * 512
        for sensor in self._disk.folder.glob("device/hwmon/*/temp1_input"):
            if millidegrees := read(sensor):
                found["temperature_c"] = int(millidegrees) / 1000
        if "temperature_c" not in found and self._thermometer and (degrees := self._thermometer.read()) is not None:
            found["temperature_c"] = degrees
        return found

    def close(self) -> None:
        os.close(self._descriptor)

    def _page(self, number: int) -> bytes:
        which = number | (nvme_logs.PAGE_BYTES // 4 - 1) << 16
        index = self._ocp_index if number == nvme_logs.OCP else 0
        asked = {"namespace": nvme_ioctl.ALL_NAMESPACES, "cdw10": which, "cdw14": index}
        return nvme_ioctl.ask(self._descriptor, nvme_ioctl.GET_LOG_PAGE, **asked, length=nvme_logs.PAGE_BYTES)[1]

    @cached_property
    def _ocp_index(self) -> int:
        """Return the place of OCP's UUID in the drive's list, or 0.

        A drive whose maker has a log of its own under OCP's number gives OCP's only by its place in this list.
        """
        with suppress(OSError):
            if Identity.parse(self._identify(_CONTROLLER)).lists_uuids:
                listed = self._identify(_UUID_LIST)
                return next((index for index in range(1, 128) if listed[index * 32 + 16 :][:16] == _OCP_UUID), 0)
        return 0

    def _identify(self, structure: int) -> bytes:
        return nvme_ioctl.ask(self._descriptor, nvme_ioctl.IDENTIFY, cdw10=structure, length=4096)[1]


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


def open_sensor(disk: Disk, *, needs_temperature: bool = False) -> DriveSensor:
    return DriveSensor(disk, needs_temperature=needs_temperature)


def cpu_times() -> tuple[float, float]:
    """Return the idle time and the whole time of all CPUs. Waiting for I/O is idle."""
    ticks = [int(field) for field in (read("/proc/stat") or "").split()[1:9]]
    return sum(ticks[3:5]), sum(ticks)


def memory_pct() -> float | None:
    sizes = dict(re.findall(r"^Mem(Total|Available):\s*(\d+)", read("/proc/meminfo") or "", re.MULTILINE))
    return round(100 - 100 * int(sizes["Available"]) / int(sizes["Total"]), 1) if len(sizes) == 2 else None
