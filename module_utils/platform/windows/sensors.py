"""Sensors on Windows."""

from __future__ import annotations

import ctypes
import os
import struct
from collections.abc import Iterator
from contextlib import suppress

from ...schema import nvme
from ...schema.events import DriveTraffic
from ...schema.nvme import Reading
from ...system import win32
from . import ioctl
from .storage import Disk


class DriveSensor:
    """A drive's sensors under Windows.

    Its handle can neither read nor write. Windows is asked for the temperature whether or not a test needs it.
    """

    def __init__(self, disk: Disk, *, needs_temperature: bool = False) -> None:
        self._descriptor = win32.open_unbuffered(disk.device.path, 0)
        self._logs = nvme.Logs(self._page) if disk.device.protocol == "nvme" else None

    def read(self) -> Reading:
        with suppress(OSError):
            if self._logs:
                return self._logs.read()
        with suppress(OSError):
            if (degrees := ioctl.temperature(self._ask(ioctl.ask_for_temperature()))) is not None:
                return {"temperature_c": degrees}
        return {}

    def health(self) -> Iterator[Reading]:
        if self._logs:
            yield self.read()

    def close(self) -> None:
        os.close(self._descriptor)

    def _page(self, number: int) -> bytes:
        return ioctl.protocol_data(self._ask(ioctl.ask_for_log(number, nvme.LOG_BYTES)))

    def _ask(self, question: bytes) -> bytes:
        return win32.control(self._descriptor, ioctl.STORAGE_QUERY_PROPERTY, question, len(question))


def open_sensor(disk: Disk, *, needs_temperature: bool = False) -> DriveSensor:
    return DriveSensor(disk, needs_temperature=needs_temperature)


def traffic_below(descriptors: list[int]) -> DriveTraffic | None:
    """Return None, since ssdlab does not follow a file down to its disks here."""
    return None


def cpu_times() -> tuple[float, float]:
    """Return the idle time and the whole time of all CPUs. The kernel's time includes the idle time."""
    idle, kernel, user = times = [ctypes.c_uint64() for _ in range(3)]
    win32.system_times(*map(ctypes.byref, times))
    return idle.value, kernel.value + user.value


def memory_pct() -> float | None:
    status = ctypes.create_string_buffer(struct.pack("<I60x", 64), 64)
    win32.memory_status(status)
    total, available = struct.unpack_from("<2Q", status, 8)
    return float(round(100 - 100 * available / total, 1))
