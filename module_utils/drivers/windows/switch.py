"""Windows' side of drivers/switch.py: an entry's driver is installed to stay, and a campaign's is on trial."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from ...disks import block, guard, reservation
from ...protocols.access import Access
from ...schema.devices import AbsentError, Caller, Entry
from ...schema.errors import LabError
from ...system.state import Record
from ..model import Outcome
from . import installing
from .installing import Driver

Goal = tuple[Driver, list[Entry]]


def switch(
    entries: list[Entry],
    trial: dict[str, Any] | None,
    caller: Caller,
    *,
    may_reboot: bool,
    rebooted: bool,
    dry_run: bool,
) -> Outcome:
    tried = Driver.from_dict(trial) if trial else None
    goals = [(tried, entries)] if tried else _own_goals(entries)
    fetch = [driver.source for driver, _ in goals if driver.source and not driver.source.is_staged()]
    if fetch:
        return Outcome.fetching(fetch, dry_run=dry_run)
    over = [] if rebooted else _finished_trials(tried, caller)
    due = [] if rebooted else [driver for driver, own in goals if _is_due(driver, own)]
    outcome = Outcome([f"take out the driver {Driver.from_dict(data['driver']).title}" for data in over])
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
    return [Driver.from_dict(data["driver"]).title for data in _finished_trials(None, caller)]


def _own_goals(entries: list[Entry]) -> list[Goal]:
    goals: dict[str, Goal] = {}
    for entry in (entry for entry in entries if entry.driver):
        driver = Driver.from_dict(entry.driver or {})
        first, own = goals.setdefault(driver.service.lower(), (driver, []))
        if first != driver:
            raise LabError(f"devices {own[0].name!r} and {entry.name!r} differ in their driver {driver.service}")
        own.append(entry)
    return list(goals.values())


def _finished_trials(trial: Driver | None, caller: Caller) -> list[dict[str, Any]]:
    busy = reservation.other_holders(caller)
    records = filter(None, (record.read() for record in Record.every("drivers")))
    others = (data for data in records if data["is_trial"] and Driver.from_dict(data["driver"]) != trial)
    return [data for data in others if data["process"] not in busy]


def _is_due(driver: Driver, entries: list[Entry]) -> bool:
    """Tell whether the driver has to be installed.

    Only a version shows that what is bound came from this package, unless ssdlab installed it.
    """
    is_known = bool(driver.version or _record(driver).read())
    return driver.source is not None and (not is_known or any(_mismatch(driver, entry) for entry in entries))


def _install(driver: Driver, caller: Caller, *, is_trial: bool) -> bool:
    """Return whether it takes a reboot. The record is written before the change that it undoes."""
    record = _record(driver)
    noted = {
        "driver": asdict(driver),
        "is_trial": is_trial,
        "process": caller.process,
        "published": [],
        **record.read(),
    }
    record.write(noted)
    before = installing.published()
    try:
        return installing.install(driver)
    finally:
        record.write({**noted, "published": sorted({*noted["published"], *installing.published() - before})})


def _take_out(data: dict[str, Any]) -> bool:
    driver = Driver.from_dict(data["driver"])
    reboot = installing.uninstall(driver, data["published"])
    _record(driver).remove()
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
