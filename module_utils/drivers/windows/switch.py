"""Bringing a Windows host to the drivers that are wanted. An entry's driver stays, and a campaign's is on trial."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace

from ...disks import block, guard, reservation
from ...protocols.access import Access
from ...schema.codec import decode
from ...schema.devices import AbsentError, Caller, Entry
from ...schema.drivers import WantedDriver
from ...schema.errors import LabError
from ...system.state import Record
from ..model import Outcome, is_staged
from . import installing
from .installing import Driver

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
) -> Outcome:
    tried = Driver.of(trial)
    goals = [(tried, entries)] if tried else _own_goals(entries)
    fetch = [driver.source for driver, _ in goals if driver.source and not is_staged(driver.source)]
    if fetch:
        return Outcome.fetching(fetch, dry_run=dry_run)
    over = [] if rebooted else _finished_trials(tried, caller)
    due = [] if rebooted else [driver for driver, own in goals if _is_due(driver, own)]
    outcome = Outcome([f"take out the driver {one.driver.title}" for one in over])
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
        if (driver := Driver.of(entry.driver)) is None:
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
    before = installing.published()
    try:
        return installing.install(driver)
    finally:
        record.write(asdict(replace(noted, published=sorted({*noted.published, *installing.published() - before}))))


def _take_out(installed: Installed) -> bool:
    reboot = installing.uninstall(installed.driver, installed.published)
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
    return Record.of("drivers", f"{driver.service} {driver.source and driver.source.checksum}")
