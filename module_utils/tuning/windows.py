"""The power plan on Windows."""

from __future__ import annotations

import re

from ..disks import block, guard, reservation
from ..schema.devices import Caller, Entry, Facts
from ..schema.errors import LabError
from ..system import tools, win32
from ..system.state import Record
from .settings import HostSettings

_HIGH_PERFORMANCE = "8c5e7fda-e8bf-4a96-9a85-a6e23a8c635c"
# powercfg prints the names in the host's language.
_NAMES = {
    _HIGH_PERFORMANCE: "High performance",
    "381b4222-f694-41f0-9685-ff5bb260df2e": "Balanced",
    "a1841308-3541-4fab-bc81-f71556f20b4a": "Power saver",
}
_GUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def tune(entries: list[Entry], caller: Caller, settings: HostSettings, *, dry_run: bool) -> list[str]:
    """Return the changes. A host that tests only files is left alone."""
    plan = settings.power_plan.strip().strip("{}").lower()
    if plan not in ("auto", "keep") and not _GUID.fullmatch(plan):
        raise LabError(f"lab_power_plan is auto, keep or a GUID from `powercfg /list`, not {plan!r}")
    drives = [entry for entry in entries if not entry.file]
    guard.check_all(drives, caller)
    if not drives or plan == "keep":
        return []
    active, goal = _active(), _HIGH_PERFORMANCE if plan == "auto" else plan
    if active != goal and not dry_run:
        _record().write({"plan": active, **_record().read()})
    return _switch(active, goal, dry_run=dry_run)


def put_back(entries: list[Entry], caller: Caller, *, dry_run: bool) -> list[str]:
    """Restore the earlier power plan, and return the changes.

    The plan stays while another run needs it. Unlike a governor, it outlasts a reboot.
    """
    earlier = _record().read()
    if not earlier or reservation.other_holders(caller):
        return []
    changes = _switch(_active(), earlier["plan"], dry_run=dry_run)
    if not dry_run:
        _record().remove()
    return changes


def conditions(entry: Entry, caller: Caller) -> Facts:
    """Return what a test on this device would run under now, by the same names as on Linux."""
    active = _active()
    found: Facts = {"cpu_governor": _NAMES.get(active, active)}
    if entry.file:
        return found
    disk = block.resolve(entry)
    return {
        **found,
        "io_scheduler": None,
        "driver": disk.device.driver,
        "driver_version": disk.device.driver_version,
        "numa_node": disk.device.numa_node,
        "pcie_link": disk.link and disk.link.current,
        "pcie_link_best": disk.link and disk.link.best,
        "slot_power_limit_w": None,
    }


def _switch(active: str, goal: str, *, dry_run: bool) -> list[str]:
    if active == goal:
        return []
    if not dry_run:
        said = tools.run([win32.system_program("powercfg.exe"), "/setactive", goal], check=False).strip()
        if _active() != goal:
            raise LabError(
                f"the power plan cannot be set to {_NAMES.get(goal, goal)}: {said or 'powercfg left it as it was'}; "
                "`lab_power_plan: keep` leaves it"
            )
    return [f"power plan: {_NAMES.get(active, active)} to {_NAMES.get(goal, goal)}"]


def _active() -> str:
    printed = tools.run([win32.system_program("powercfg.exe"), "/getactivescheme"])
    found = _GUID.search(printed.lower())
    if found is None:
        raise LabError(f"powercfg names no active power plan: {printed.strip()[:200]}")
    return found[0]


def _record() -> Record:
    return Record.at("settings", "power plan")
