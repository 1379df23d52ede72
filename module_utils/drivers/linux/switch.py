"""Bringing a host to the drivers that are wanted.

An entry's own driver is installed to stay. A campaign's is on trial: it is taken out again by the next call that does
not ask for it.
"""

from __future__ import annotations

from dataclasses import asdict, dataclass

from ...disks import guard, reservation
from ...protocols.access import Access
from ...schema.codec import decode
from ...schema.devices import Caller, Entry, WantedDriver
from ...schema.errors import LabError
from ...system.kernel_files import boot_id
from ...system.state import Record
from ..model import Driver, DriverChange
from . import files, kernel
from .files import Undo


@dataclass(frozen=True)
class Goal:
    driver: Driver
    entries: list[Entry]
    trial: bool


@dataclass(frozen=True)
class Trial:
    """The record of a campaign's driver that the playbook `process` has put in place."""

    driver: Driver
    undo: Undo
    process: str | None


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
    goals = _goals(entries, tried)
    if fetch := [source for goal in goals for source in files.unstaged(goal.driver)]:
        return DriverChange.fetching(fetch, dry_run=dry_run)
    outcome = DriverChange()
    if not rebooted:
        over = _finished_trials(tried, caller)
        reloads = _survey(goals, over, outcome.changes)
        obstacle = _check(goals, reloads, caller, may_reboot=may_reboot)
        outcome.reboot = obstacle is not None
        if outcome.changes and not dry_run:
            _change_files(goals, over, reloads, caller)
            outcome.reboot = _activate(goals, over, reloads, caller, obstacle, may_reboot=may_reboot)
    if not outcome.reboot and not (dry_run and outcome.changes):
        for goal in goals:
            _verify(goal, caller)
    return outcome


def on_trial(caller: Caller) -> list[str]:
    """Return the names of the drivers that are on trial, other than for another run that is under way."""
    return [one.driver.name or one.driver.module for one in _finished_trials(None, caller)]


def _goals(entries: list[Entry], trial: Driver | None) -> list[Goal]:
    if trial:
        return [Goal(trial, entries, trial=True)]
    goals: dict[str, Goal] = {}
    for entry in entries:
        if (driver := Driver.from_wanted(entry.driver)) is None:
            continue
        goal = goals.setdefault(driver.module, Goal(driver, [], trial=False))
        if goal.driver != driver:
            raise LabError(
                f"devices {goal.entries[0].name!r} and {entry.name!r} differ in their driver {driver.module}"
            )
        goal.entries.append(entry)
    return list(goals.values())


def _finished_trials(trial: Driver | None, caller: Caller) -> list[Trial]:
    """Return the trials that are over, without those of another run that still holds drives."""
    trials = [decode(Trial, data) for record in Record.every("trials") if (data := record.read())]
    busy = reservation.other_holders(caller)
    return [one for one in trials if one.driver != trial and one.process not in busy]


def _survey(goals: list[Goal], over: list[Trial], changes: list[str]) -> list[str]:
    """Note the changes, and return the modules that have to be unloaded for them."""
    reloads = [data["module"] for record in Record.every("reloads") if (data := record.read())["boot"] == boot_id()]
    for old in (one.driver for one in over):
        changes.append(f"take out the driver {old.name or old.module}")
        reloads.append(old.module)
    for goal in goals:
        driver = goal.driver
        packages, tree = files.pending(driver)
        changes += [f"install {name}" for name in packages]
        changes += [f"build {tree.name} {tree.version}"] if tree else []
        new_options = not files.has_options(driver, trial=goal.trial)
        changes += [f"set the options of {driver.module}"] if new_options else []
        if packages or tree or new_options or kernel.differences(driver):
            reloads.append(driver.module)
        reloads += [driver.replaces] if driver.replaces else []
        if not kernel.is_loaded(driver.module) and not kernel.is_built_in(driver.module):
            changes.append(f"load {driver.module}")
        if not (packages or tree or over):
            kernel.check_parameters(driver)
    reloads = [module for module in dict.fromkeys(reloads) if kernel.is_loaded(module)]
    changes += [f"unload {module}" for module in reloads]
    return reloads


def _check(goals: list[Goal], reloads: list[str], caller: Caller, *, may_reboot: bool) -> str | None:
    """Refuse before anything changes. Return why a reboot is needed, if one is."""
    for replaced in (goal.driver.replaces for goal in goals):
        if replaced and (reason := kernel.obstacle(replaced, caller)):
            raise LabError(f"{replaced} cannot be replaced, because the host needs it: {reason}")
    for module in reloads:
        if reason := kernel.obstacle(module, caller):
            _check_reboot(f"{module} cannot be unloaded: {reason}", caller, may_reboot=may_reboot)
            return reason
    return None


def _check_reboot(why: str, caller: Caller, *, may_reboot: bool) -> None:
    if runs := sorted(set(reservation.other_holders(caller).values())):
        raise LabError(f"{why}, and a reboot would end the run {', '.join(runs)}")
    if not may_reboot:
        raise LabError(f"{why}. That takes a reboot, which lab_allow_reboot: true allows")


def _change_files(goals: list[Goal], over: list[Trial], reloads: list[str], caller: Caller) -> None:
    """Each record is written before the change that it undoes."""
    for module in reloads:
        Record.at("reloads", module).write({"module": module, "boot": boot_id()})
    for one in over:
        module = one.driver.module
        files.write_options(files.options_path(module, trial=True), None)
        files.uninstall(one.undo)
        Record.at("trials", module).remove()
    for goal in goals:
        driver, record = goal.driver, Record.at("trials", goal.driver.module)
        undo = files.undo_for(driver)
        if goal.trial and not record.read() and (undo != Undo() or files.options_text(driver)):
            record.write(asdict(Trial(driver, undo, caller.process)))
        files.install(driver)
        kernel.check_parameters(driver)
        files.write_options(files.options_path(driver.module, trial=goal.trial), files.options_text(driver))


def _activate(
    goals: list[Goal],
    over: list[Trial],
    reloads: list[str],
    caller: Caller,
    obstacle: str | None,
    *,
    may_reboot: bool,
) -> bool:
    """Return whether it takes a reboot."""
    wanted = [one.driver.replaces for one in over if one.driver.replaces]
    for module in reloads:
        if obstacle:
            break
        # A build takes minutes, in which a disk may have been mounted.
        obstacle = kernel.obstacle(module, caller)
        unloaded = None if obstacle else kernel.unload(module)
        if unloaded is None:
            obstacle = obstacle or "the kernel is using it"
            kernel.load([name for name in wanted if kernel.exists(name)])
            _check_reboot(f"{module} cannot be unloaded: {obstacle}", caller, may_reboot=may_reboot)
            break
        wanted += unloaded
        Record.at("reloads", module).remove()
    if obstacle:
        kernel.update_initramfs()
        return True
    replaced = [goal.driver.replaces for goal in goals]
    wanted = [*(goal.driver.module for goal in goals), *wanted]
    kernel.load([name for name in dict.fromkeys(wanted) if name not in replaced and kernel.exists(name)])
    return False


def _verify(goal: Goal, caller: Caller) -> None:
    module = goal.driver.module
    if not kernel.is_loaded(module) and not kernel.is_built_in(module):
        raise LabError(f"the driver {module} is not loaded")
    if problems := kernel.differences(goal.driver):
        raise LabError(f"the driver {module} is loaded, but {' and '.join(problems)}")
    for entry in goal.entries:
        with guard.blaming(entry):
            if entry.file:
                raise LabError("a file has no driver")
            access = Access(entry, caller)
            access.wait_until(lambda _: True)
            if not kernel.drives(module, disk := access.disk()):
                raise LabError(f"{disk.device.path} is bound to {disk.device.driver or 'no driver'}, not to {module}")
