"""Bringing a Windows host to the drivers that are wanted. An entry's driver stays, and a campaign's is on trial.

Of a package's installation, only exit codes and files are read, never translated text.
"""

from __future__ import annotations

import os
import tempfile
import zipfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from ..disks import block, guard, reservation
from ..protocols.access import Access
from ..schema.codec import decode
from ..schema.devices import AbsentError, Caller, Entry, ForWindows, WantedDriver
from ..schema.errors import LabError
from ..system import tools, win32
from ..system.state import Record
from ..system.tools import ToolError
from .model import DriverChange, is_staged, staged_path

_TIMEOUT_S = 3600
_REBOOT_NEEDED, _REBOOT_BEGUN = 3010, 1641
# The check of what is bound afterwards says more than this code.
_NO_DEVICE_TOOK_IT = 259
_NOT_INSTALLED = 1605


@dataclass(frozen=True)
class Driver(ForWindows):
    name: str | None = None

    @classmethod
    def from_wanted(cls, wanted: WantedDriver | None) -> Driver | None:
        """Return the part of a driver that is for Windows, if it has one."""
        return cls(**vars(wanted.windows), name=wanted.name) if wanted and wanted.windows else None

    @property
    def title(self) -> str:
        return self.name or self.service


def published() -> set[str]:
    """Return the names under which Windows keeps the packages that it was given."""
    return {path.name.lower() for path in Path(os.environ["SYSTEMROOT"], "INF").glob("oem*.inf")}


def _install_package(driver: Driver) -> bool:
    """Return whether it takes a reboot."""
    package = _package(driver)
    if package.suffix.lower() == ".zip":
        with tempfile.TemporaryDirectory(dir=package.parent) as folder:
            inf = _unpack(package, driver.inf, Path(folder))
            return _run([win32.system_program("pnputil.exe"), "/add-driver", inf, "/install"], _NO_DEVICE_TOOK_IT)
    if package.suffix.lower() == ".msi":
        return _run([win32.system_program("msiexec.exe"), "/i", package, "/qn", "/norestart", *driver.arguments])
    return _run([package, *driver.arguments])


def _uninstall_package(driver: Driver, added: list[str]) -> bool:
    """`added` is what its install published. Installers often leave that behind, and so bound."""
    package, reboots = _package(driver), []
    if package.suffix.lower() == ".msi":
        reboots.append(_run([win32.system_program("msiexec.exe"), "/x", package, "/qn", "/norestart"], _NOT_INSTALLED))
    elif driver.uninstall_arguments:
        reboots.append(_run([package, *driver.uninstall_arguments]))
    for name in sorted(published() & set(added)):
        reboots.append(_run([win32.system_program("pnputil.exe"), "/delete-driver", name, "/uninstall", "/force"]))
    return any(reboots)


def _package(driver: Driver) -> Path:
    if driver.source is None or not is_staged(driver.source):
        raise LabError(f"the package of the driver {driver.title} is missing or does not have its checksum")
    return staged_path(driver.source)


def _unpack(package: Path, inf: str | None, folder: Path) -> Path:
    try:
        with zipfile.ZipFile(package) as archive:
            archive.extractall(folder)
    except zipfile.BadZipFile:
        raise LabError(f"{package.name} is not a zip file") from None
    offered = [path.relative_to(folder).as_posix() for path in sorted(folder.rglob("*.inf"))]
    chosen = [name for name in offered if inf is None or name.lower() == inf.replace("\\", "/").lower()]
    if len(chosen) != 1:
        raise LabError(f"{package.name} holds {', '.join(offered) or 'no INF file'}; name one of them with `inf`")
    return folder / chosen[0]


def _run(command: Sequence[object], harmless: int = 0) -> bool:
    try:
        tools.run(command, timeout_s=_TIMEOUT_S)
    except ToolError as error:
        if error.status not in (_REBOOT_NEEDED, _REBOOT_BEGUN, harmless):
            raise
        return error.status != harmless
    return False


Goal = tuple[Driver, list[Entry]]


@dataclass(frozen=True)
class Installed:
    """The record of a driver that the playbook `process` installed, and of the names that Windows `published` it by."""

    driver: Driver
    is_trial: bool
    process: str | None
    published: list[str]


def switch(
    entries: list[Entry],
    trial: WantedDriver | None,
    caller: Caller,
    *,
    may_reboot: bool,
    rebooted: bool,
    dry_run: bool,
) -> DriverChange:
    tried = Driver.from_wanted(trial)
    goals = [(tried, entries)] if tried else _own_goals(entries)
    fetch = [driver.source for driver, _ in goals if driver.source and not is_staged(driver.source)]
    if fetch:
        return DriverChange.fetching(fetch, dry_run=dry_run)
    over = [] if rebooted else _finished_trials(tried, caller)
    due = [] if rebooted else [driver for driver, own in goals if _is_due(driver, own)]
    outcome = DriverChange([f"take out the driver {one.driver.title}" for one in over])
    outcome.changes += [f"install {driver.title}" for driver in due]
    if outcome.changes and (runs := sorted(set(reservation.other_holders(caller).values()))):
        raise LabError(
            f"a change of driver restarts every drive that it fits, and the run {', '.join(runs)} is under way"
        )
    if outcome.changes and not dry_run:
        reboots = [*map(_take_out, over), *(_install(driver, caller, is_trial=driver is tried) for driver in due)]
        block.native.look_again()
        outcome.reboot = any(reboots)
        if outcome.reboot and not may_reboot:
            raise LabError(
                f"Windows needs a reboot to finish this: {', '.join(outcome.changes)}. "
                "Reboot the host, or allow that with lab_allow_reboot: true"
            )
    if not outcome.reboot and not (dry_run and outcome.changes):
        for driver, own in goals:
            _verify(driver, own, caller)
    return outcome


def on_trial(caller: Caller) -> list[str]:
    """Return the names of the drivers that are on trial, other than for another run that is under way."""
    return [one.driver.title for one in _finished_trials(None, caller)]


def _own_goals(entries: list[Entry]) -> list[Goal]:
    goals: dict[str, Goal] = {}
    for entry in entries:
        if (driver := Driver.from_wanted(entry.driver)) is None:
            continue
        first, own = goals.setdefault(driver.service.lower(), (driver, []))
        if first != driver:
            raise LabError(f"devices {own[0].name!r} and {entry.name!r} differ in their driver {driver.service}")
        own.append(entry)
    return list(goals.values())


def _finished_trials(trial: Driver | None, caller: Caller) -> list[Installed]:
    busy = reservation.other_holders(caller)
    installed = [decode(Installed, data) for record in Record.every("drivers") if (data := record.read())]
    return [one for one in installed if one.is_trial and one.driver != trial and one.process not in busy]


def _is_due(driver: Driver, entries: list[Entry]) -> bool:
    """Tell whether the driver has to be installed.

    Only a version shows that what is bound came from this package, unless ssdlab installed it.
    """
    is_known = bool(driver.version or _record(driver).read())
    return driver.source is not None and (not is_known or any(_mismatch(driver, entry) for entry in entries))


def _install(driver: Driver, caller: Caller, *, is_trial: bool) -> bool:
    """Return whether it takes a reboot. The record is written before the change that it undoes."""
    record = _record(driver)
    earlier = record.read()
    noted = decode(Installed, earlier) if earlier else Installed(driver, is_trial, caller.process, [])
    record.write(asdict(noted))
    before = published()
    try:
        return _install_package(driver)
    finally:
        record.write(asdict(replace(noted, published=sorted({*noted.published, *published() - before}))))


def _take_out(installed: Installed) -> bool:
    reboot = _uninstall_package(installed.driver, installed.published)
    _record(installed.driver).remove()
    return reboot


def _verify(driver: Driver, entries: list[Entry], caller: Caller) -> None:
    for entry in entries:
        with guard.blaming(entry):
            if entry.file:
                raise LabError("a file has no driver")
            if _mismatch(driver, entry):
                Access(entry, caller).wait_until(lambda _: True)
            if problem := _mismatch(driver, entry):
                raise LabError(problem)


def _mismatch(driver: Driver, entry: Entry) -> str | None:
    try:
        device = None if entry.file else block.resolve(entry).device
    except AbsentError as error:
        return str(error)
    if device and (device.driver or "").lower() != driver.service.lower():
        return f"{device.path} is bound to {device.driver or 'no driver'}, not to {driver.service}"
    if device and driver.version not in (None, device.driver_version):
        return f"{device.path} is bound to version {device.driver_version} of {driver.service}, not {driver.version}"
    return None


def _record(driver: Driver) -> Record:
    return Record.at("drivers", f"{driver.service} {driver.source and driver.source.checksum}")
