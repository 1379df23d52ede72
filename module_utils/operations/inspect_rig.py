"""Everything that planning needs to know of a host. Nothing is changed."""

from __future__ import annotations

import os
import socket
import sys
import uuid
from dataclasses import asdict, dataclass
from pathlib import Path

from ..disks import block, files, fingerprint, guard, reservation
from ..drivers.native import drivers
from ..fio import program
from ..platform import facts
from ..preparation import surveying, toolset
from ..protocols.access import Access
from ..schema.devices import Caller, Device, Entry
from ..schema.errors import LabError
from ..schema.inspection import FioFacts, Inspected, Rig
from ..system import boot, logind
from ..telemetry import monitor
from ..tuning.native import tuning
from ..tuning.settings import Settings
from .call import Call, Result, changed, lacking

# Room for the journal and raw output of one test, which stay on the host until they are collected.
_WORK_SPACE = 64 * 2**20


@dataclass(frozen=True)
class Options:
    """What the campaign asks of a host.

    With `fio_is_upload`, `fio` is a temporary copy of the controller's file.
    """

    fio: str
    engines: list[str]
    trials: dict[str, str]
    work_dir: str
    install: bool = False
    fio_is_upload: bool = False


def run(call: Call) -> Result:
    options = call.read(Options)
    missing = toolset.missing(toolset.protocols_of(call.entries), fio=options.fio == "fio")
    if options.install and options.fio == "fio":
        missing += toolset.missing_engines(options.engines)
    if options.install and (packages := toolset.installable(missing)):
        return lacking(packages)
    fio = options.fio
    if options.fio_is_upload:
        fio = program.keep(Path(fio), None if call.dry_run else Path(options.work_dir).expanduser() / "tools")
    found = inspect(call.entries, call.caller, fio, options.engines, options.trials, options.work_dir)
    tuning.tune(call.entries, call.caller, call.read(Settings), dry_run=True)
    return changed([], **asdict(found))


def inspect(
    entries: list[Entry], caller: Caller, fio_name: str, engines: list[str], trials: dict[str, str], work_dir: str
) -> Rig:
    """`trials` are jobs for fio to parse, keyed by where in the campaign they come from."""
    fio = program.find(fio_name)
    logind.check()
    devices = surveying.check_all(entries, caller)
    described = {entry.name: _inspected(entry, device, caller) for entry, device in zip(entries, devices)}
    work = Path(work_dir).expanduser()
    # cmd.exe, which runs fio's hooks on Windows, cannot work in a share.
    if not work.is_absolute() or work.drive.startswith("\\\\"):
        raise LabError(f"lab_work_dir must be a full path on the host itself, not {work_dir!r}")
    if not os.access(files.nearest_folder(work), os.W_OK):
        raise LabError(f"the work folder {work} cannot be written; set lab_work_dir to one that can")
    scratch = {
        Path(device.path): device.capacity
        for entry, device in zip(entries, devices)
        if entry.file and not entry.read_only
    }
    files.check_space({**scratch, work: _WORK_SPACE})
    chosen = {name: program.choose_engine(fio, name) for name in engines}
    for origin, job in trials.items():
        program.check_job(fio, job, chosen.get("auto"), origin)
    return Rig(
        platform=facts.gather(),
        python=sys.executable,
        work_dir=str(work),
        fio=FioFacts(fio.path, fio.version, chosen),
        devices=described,
        places={entry.name: _place(device) for entry, device in zip(entries, devices)},
        drivers_on_trial=drivers.on_trial(caller) if any(not entry.file for entry in entries) else [],
    )


def _inspected(entry: Entry, device: Device, caller: Caller) -> Inspected:
    with guard.blaming(entry):
        toolset.require(device.protocol)
        survey = surveying.survey(Access(entry, caller))
    if entry.file:
        marks, holds = fingerprint.of_file(device.path), files.native.holds(device.path)
    else:
        disk = block.resolve(entry)
        marks, holds = fingerprint.of_disk(entry, disk), block.native.holds(disk)
    has_thermometer = not entry.file and monitor.has_thermometer(entry)
    return Inspected(entry, device, survey, reservation.key(device), marks, holds, has_thermometer)


def _place(device: Device) -> str:
    """Return text that is the same wherever this machine's device is reached from, also from within a container."""
    machine = boot.boot_id() or f"{socket.gethostname()} {uuid.getnode()}"
    if device.kind != "file":
        return f"{machine} {reservation.key(device)}"
    path = Path(device.path)
    known = path if path.exists() else files.nearest_folder(path)
    return f"{machine} {known.stat().st_dev} {known.stat().st_ino} {path.relative_to(known)}"
