"""Reading a drive's counters and temperature, and the host's load."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Protocol

from ..schema.events import DriveTraffic
from ..schema.nvme import Reading
from ..system import windows_code
from .disks import Disk


class Sensor(Protocol):
    def read(self) -> Reading:
        """Return whatever the drive reports now."""

    def health(self) -> Iterator[Reading]:
        """Yield readings that hold the counters of health, as the drive answers. No load may run meanwhile."""

    def close(self) -> None:
        """Let go of the drive."""


class Sensors(Protocol):
    def open_sensor(self, disk: Disk, *, needs_temperature: bool = False) -> Sensor:
        """Open a drive for reading. A temperature that disturbs its I/O is asked for only if it is needed."""

    def traffic_below(self, descriptors: list[int]) -> DriveTraffic | None:
        """Return the traffic so far of the disks that hold these files, or None if it is not counted."""

    def cpu_times(self) -> tuple[float, float]:
        """Return the idle time and the whole time of all CPUs so far, in any one unit."""

    def memory_pct(self) -> float | None:
        """Return the share of the host's memory that is not available."""


if sys.platform == "win32":
    native: Sensors = windows_code.load("platform.windows.sensors")
else:
    from .linux import sensors as linux

    native: Sensors = linux
