"""Everything that planning needs to know of a host. Nothing is changed."""

from __future__ import annotations

import os
import socket
import sys
import uuid
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .. import platform_facts
from ..devices import block, files, fingerprint, guard, reservation
from ..devices.model import Caller, Device, Entry
from ..drives.access import Access
from ..fio import program
from ..host import boot, logind
from ..lab_error import LabError
from ..telemetry import monitor
from . import examine, toolset
from .native import drivers

# Room for the journal and raw output of one test, which stay on the host until they are collected.
_WORK_SPACE = 64 * 2**20


def inspect(
    entries: list[Entry], caller: Caller, fio_name: str, engines: list[str], trials: dict[str, str], work_dir: str
) -> dict[str, Any]:
    """`trials` are jobs for fio to parse, keyed by where in the campaign they come from."""
    fio = program.find(fio_name)
    logind.check()
    devices = examine.check_all(entries, caller)
    described: dict[str, dict[str, Any]] = {}
    for entry, device in zip(entries, devices):
        with guard.blaming(entry):
            toolset.require(device.protocol)
            survey = examine.survey(Access(entry, caller))
        described[entry.name] = {"entry": asdict(entry), "found": asdict(device), "survey": asdict(survey)}
        described[entry.name].update(key=reservation.key(device), **_marks_and_contents(entry, device))
        described[entry.name]["has_thermometer"] = not entry.file and monitor.has_thermometer(entry)
    work = Path(work_dir).expanduser()
    # cmd.exe, which runs fio's hooks on Windows, cannot work in a share.
    if not work.is_absolute() or work.drive.startswith("\\\\"):
        raise LabError(f"lab_work_dir must be a full path on the host itself, not {work_dir!r}")
    if not os.access(files.nearest_folder(work), os.W_OK):
        raise LabError(f"the work folder {work} cannot be written; set lab_work_dir to one that can")
    scratch = {Path(device.path): device.capacity for device in devices if device.kind == "file"}
    files.check_space({**scratch, work: _WORK_SPACE})
    chosen = {name: program.choose_engine(fio, name) for name in engines}
    for origin, job in trials.items():
        # fio knows an engine's own options only once the engine is named.
        program.check_job(fio, job.replace("ioengine=auto", f"ioengine={chosen.get('auto')}"), origin)
    return {
        "platform": platform_facts.gather(),
        "places": {entry.name: _place(device) for entry, device in zip(entries, devices)},
        "python": sys.executable,
        "work_dir": str(work),
        "fio": {**asdict(fio), "engines": chosen},
        "devices": described,
        "drivers_on_trial": drivers.on_trial(caller) if any(not entry.file for entry in entries) else [],
    }


def _marks_and_contents(entry: Entry, device: Device) -> dict[str, Any]:
    if entry.file:
        return {"fingerprint": fingerprint.of_file(device.path), "holds": files.native.holds(device.path)}
    disk = block.resolve(entry)
    return {"fingerprint": fingerprint.of_disk(entry, disk), "holds": block.native.holds(disk)}


def _place(device: Device) -> str:
    """Return text that is the same wherever this machine's device is reached from, also from within a container."""
    machine = boot.boot_id() or f"{socket.gethostname()} {uuid.getnode()}"
    if device.kind != "file":
        return f"{machine} {reservation.key(device)}"
    path = Path(device.path)
    known = path if path.exists() else files.nearest_folder(path)
    return f"{machine} {known.stat().st_dev} {known.stat().st_ino} {path.relative_to(known)}"
