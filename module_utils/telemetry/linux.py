"""Sensors on Linux. None starts a process, or sends a drive a command that waits for its queue to empty."""

from __future__ import annotations

import ctypes
import errno
import fcntl
import os
import re
import struct
from contextlib import suppress

from ..devices.sysfs import Disk
from ..platform_facts import read
from . import nvme_logs
from .nvme_logs import Reading

_ADMIN_COMMAND = 0xC0484E41
_GET_LOG_PAGE, _ALL_NAMESPACES = 2, 0xFFFFFFFF
# A driver that sets its queues up again has reset the controller, whatever else it says.
_RESETS = {
    "nvme": r"nvme {0}: .*(reset|default/read/poll queues)",
    "ata": r"{0}(\.\d+)?: (hard|soft) resetting link",
    "scsi": r"sd {0}: .*reset",
}


class DriveSensor:
    """The open device keeps its name from passing to another drive."""

    def __init__(self, disk: Disk) -> None:
        self._disk = disk
        self._descriptor = os.open(disk.device.path, os.O_RDONLY)
        self._logs = nvme_logs.Logs(self._page) if disk.device.protocol == "nvme" else None
        self._resets = _Resets(disk)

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
        return found

    def close(self) -> None:
        os.close(self._descriptor)

    def _page(self, number: int) -> bytes:
        page = ctypes.create_string_buffer(nvme_logs.PAGE_BYTES)
        which = number | (len(page) // 4 - 1) << 16
        # struct nvme_passthru_cmd: opcode, nsid, addr, data_len and cdw10.
        fields = (_GET_LOG_PAGE, _ALL_NAMESPACES, ctypes.addressof(page), len(page), which)
        if fcntl.ioctl(self._descriptor, _ADMIN_COMMAND, bytearray(struct.pack("<B3xI16xQ4x2I28x", *fields))):
            raise OSError(errno.EIO, "the drive refused the command")
        return page.raw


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


def cpu_times() -> tuple[float, float]:
    """Idle and in all, over all CPUs. Waiting for I/O is idle."""
    ticks = [int(field) for field in (read("/proc/stat") or "").split()[1:9]]
    return sum(ticks[3:5]), sum(ticks)


def memory_pct() -> float | None:
    sizes = dict(re.findall(r"^Mem(Total|Available):\s*(\d+)", read("/proc/meminfo") or "", re.MULTILINE))
    return round(100 - 100 * int(sizes["Available"]) / int(sizes["Total"]), 1) if len(sizes) == 2 else None
