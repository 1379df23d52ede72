"""The PCI function that a disk hangs on: its link, its slot's power limit and its NUMA node."""

from __future__ import annotations

import os
import re
from pathlib import Path

from ...schema.devices import Link
from ...system.kernel_files import read

_EXPRESS_CAPABILITY = 0x10
_FIRST_CAPABILITY = 0x34
_MOST_CAPABILITIES = 48


def is_function(folder: Path) -> bool:
    return re.fullmatch(r"[0-9a-f]{4,}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]", folder.name) is not None


def function(hardware: Path) -> Path | None:
    return next(filter(is_function, (hardware, *hardware.parents)), None)


def link(hardware: Path) -> Link | None:
    folder = function(hardware)
    current, best = (_link(folder, which) if folder else None for which in ("current", "max"))
    return Link(current, best) if current and best else None


def locality(hardware: Path, sysfs: Path) -> tuple[int | None, str | None]:
    """Return the NUMA node, and where there are several, those of its CPUs that this process may use."""
    folder = function(hardware)
    node = int(read(folder / "numa_node") or -1) if folder else -1
    if node < 0:
        return None, None
    nodes = sysfs / "devices/system/node"
    if len(list(nodes.glob("node[0-9]*"))) < 2:
        return node, None
    ranges = re.findall(r"(\d+)(?:-(\d+))?", read(nodes / f"node{node}/cpulist") or "")
    local = {cpu for first, last in ranges for cpu in range(int(first), int(last or first) + 1)}
    return node, _cpu_list(local & os.sched_getaffinity(0))


def slot_power_limit_w(hardware: Path) -> float | None:
    """Return what the slot told the device that it may draw.

    Only root can read that far into the configuration space.
    """
    folder = function(hardware)
    try:
        space = (folder / "config").read_bytes() if folder else b""
        position = space[_FIRST_CAPABILITY]
        for _ in range(_MOST_CAPABILITIES):
            if position and space[position] == _EXPRESS_CAPABILITY:
                capabilities = int.from_bytes(space[position + 4 : position + 8], "little")
                return _watts(capabilities >> 18 & 0xFF, capabilities >> 26 & 3)
            position = space[position + 1] if position else 0
    except (OSError, IndexError):
        pass
    return None


def _watts(value: int, scale: int) -> float | None:
    if scale == 0 and value >= 0xF0:
        return 250.0 + 25 * (value - 0xF0)
    return float(value / 10**scale) or None


def _link(folder: Path, which: str) -> str | None:
    speed = re.match(r"[\d.]+ GT/s", read(folder / f"{which}_link_speed") or "")
    width = read(folder / f"{which}_link_width")
    return f"{speed[0]} x{width}" if speed and width not in (None, "0", "255") else None


def _cpu_list(cpus: set[int]) -> str | None:
    firsts, lasts = (sorted(cpu for cpu in cpus if cpu + step not in cpus) for step in (-1, 1))
    return ",".join(f"{first}-{last}" if last > first else str(first) for first, last in zip(firsts, lasts)) or None
