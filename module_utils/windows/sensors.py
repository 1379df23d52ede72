"""Windows' side of telemetry/linux.py."""

from __future__ import annotations

import ctypes
import os
import struct
from contextlib import suppress

from ..telemetry import nvme_logs
from ..telemetry.nvme_logs import Reading
from . import api, ioctl
from .storage import Disk


class DriveSensor:
    """Its handle can neither read nor write. Windows is asked for the temperature whether or not a test needs it."""

    def __init__(self, disk: Disk, *, needs_temperature: bool = False) -> None:
        self._descriptor = api.open_unbuffered(disk.device.path, 0)
        self._logs = nvme_logs.Logs(self._page) if disk.device.protocol == "nvme" else None

    def read(self) -> Reading:
        with suppress(OSError):
            if self._logs:
                return self._logs.read()
        with suppress(OSError):
            if (degrees := ioctl.temperature(self._ask(ioctl.ask_for_temperature()))) is not None:
                return {"temperature_c": degrees}
        return {}

    def close(self) -> None:
        os.close(self._descriptor)

    def _page(self, number: int) -> bytes:
        return ioctl.protocol_data(self._ask(ioctl.ask_for_log(number, nvme_logs.PAGE_BYTES)))

    def _ask(self, question: bytes) -> bytes:
        return api.control(self._descriptor, ioctl.STORAGE_QUERY_PROPERTY, question, len(question))


def cpu_times() -> tuple[float, float]:
    """The kernel's time includes the idle time."""
    idle, kernel, user = times = [ctypes.c_uint64() for _ in range(3)]
    api.system_times(*map(ctypes.byref, times))
    return idle.value, kernel.value + user.value


def memory_pct() -> float | None:
    status = ctypes.create_string_buffer(struct.pack("<I60x", 64), 64)
    api.memory_status(status)
    total, available = struct.unpack_from("<2Q", status, 8)
    return float(round(100 - 100 * available / total, 1))
