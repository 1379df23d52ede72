"""Putting devices in a format."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

from ..disks import guard, saved
from ..protocols import choice
from ..protocols.access import Access
from ..schema import layout
from ..schema.devices import Caller, Device, Entry
from ..schema.erasure import Request
from ..schema.errors import LabError
from ..schema.layout import RANGE, Format, Layout
from ..schema.survey import Sectors, Survey
from ..system.background import Tell, silent
from ..system.tools import ToolError
from . import capacity, erasing, surveying


@dataclass(frozen=True)
class Formatting:
    """Unless it was a dry run, `layout` is what was read back."""

    name: str
    path: str
    layout: Layout
    changed: bool


def format_all(
    entries: list[Entry],
    caller: Caller,
    wanted: Format,
    erase_request: Request | None,
    *,
    dry_run: bool,
    tell: Tell = silent,
) -> list[Formatting]:
    """Format every device, or none if one is refused.

    `erase_request` says how a drive is erased before it shrinks. It is None if that has just been done.
    """
    accesses = [Access(entry, caller, tell=erasing.telling(entry, tell)) for entry in entries]
    results = []
    for access, device in zip(accesses, surveying.check_all(entries, caller)):
        with guard.blaming(access.entry):
            guard.refuse_if_read_only(access.entry)
            results.append(_plan(access, device, wanted, erase_request))
    for index, access in enumerate([] if dry_run else accesses):
        with guard.blaming(access.entry):
            results[index] = _format(access, wanted, erase_request, results[index])
    return results


def set_sectors(access: Access, survey: Survey, sectors: Sectors) -> Survey:
    if survey.shape.sectors == sectors:
        return survey
    access.tell(f"formatting with sectors of {sectors}")
    choice.drive(access).set_sectors(sectors)
    survey = surveying.survey(access)
    if survey.shape.sectors != sectors:
        raise LabError(f"the format to sectors of {sectors} reported success, but they are {survey.shape.sectors}")
    return survey


def set_write_cache(access: Access, survey: Survey, on: bool | None) -> Survey:
    if on is None or survey.shape.write_cache == on:
        return survey
    choice.drive(access).set_write_cache(on)
    survey = surveying.survey(access)
    if survey.shape.write_cache != on:
        raise LabError(f"the write cache is still {'off' if on else 'on'}, although switching it reported success")
    return survey


def _plan(access: Access, device: Device, wanted: Format, erase_request: Request | None) -> Formatting:
    entry, survey = access.entry, surveying.survey(access)
    planned = layout.resolve(wanted, entry, survey)
    if entry.file:
        path = Path(device.path)
        return Formatting(entry.name, device.path, planned, not path.exists() or path.stat().st_size != device.capacity)
    resizes = _pending_size(access, survey, planned) is not None
    if erase_request and resizes and _shrinks(planned, survey):
        erasing.choose(entry, survey, erase_request)
    resets = (layout.sectors_for(wanted, entry, survey), planned.write_cache) != (
        survey.shape.sectors,
        survey.shape.write_cache,
    )
    return Formatting(
        entry.name,
        device.path,
        planned,
        resizes or resets or is_power_state_pending(access, survey, planned.power_state),
    )


def _format(access: Access, wanted: Format, erase_request: Request | None, planned: Formatting) -> Formatting:
    entry = access.entry
    if entry.file:
        if planned.changed:
            with access.claimed():
                pass  # Claiming a file creates it at its size.
        return planned
    with surveying.changing(access) as before:
        survey = capacity.learn_factory(access, before)
        goal = layout.resolve(wanted, entry, survey)
        sectors = layout.sectors_for(wanted, entry, survey)
        # A new sector format can undo a resize, which then has to be made again.
        will_resize = _pending_size(access, survey, goal) is not None or sectors != survey.shape.sectors
        if erase_request and will_resize and _shrinks(goal, survey):
            erasing.erase(replace(access, limits=erase_request.limits), survey, replace(erase_request, whole=True))
            survey = surveying.survey(access)
        survey = set_sectors(access, survey, sectors)
        if (size := _pending_size(access, survey, goal)) is not None:
            goal = _resize(access, survey, goal, size)
            survey = surveying.survey(access)
        survey = set_write_cache(access, survey, goal.write_cache)
        set_power_state(access, survey, goal.power_state)
    changed = planned.changed or survey.shape != before.shape
    return Formatting(entry.name, access.disk().device.path, _read_back(goal, survey, entry), changed)


def _shrinks(goal: Layout, survey: Survey) -> bool:
    return goal.is_resized and (goal.preset is not None or goal.capacity < survey.full_capacity)


def _pending_size(access: Access, survey: Survey, goal: Layout) -> int | str | None:
    """Return the size that the drive has yet to be given."""
    size = goal.preset or capacity.whole(survey)
    if survey.resize and not goal.preset:
        size = goal.capacity if survey.above_factory else min(goal.capacity, survey.full_capacity)
    return None if size is None or capacity.is_at(access, survey, size) else size


def _resize(access: Access, survey: Survey, goal: Layout, size: int | str) -> Layout:
    """Resize the drive, or fall back to a restricted range, and return the layout that came of it.

    An erased drive that will not shrink gives the same results when the rest of it stays unwritten.

    That is accepted only where the entry names no mechanism, and the drive is whole again.
    """
    try:
        capacity.change(access, survey, size)
    except ToolError as error:
        held = surveying.survey(access).shape.capacity
        if access.entry.resize != "auto" or isinstance(size, str) or not size < held == survey.full_capacity:
            raise
        surveying.remember(access.entry, applied=[size, held])
        return replace(goal, mechanism=RANGE, note=str(error))
    return goal


def _read_back(goal: Layout, survey: Survey, entry: Entry) -> Layout:
    held = survey.shape.capacity
    goal = replace(goal, write_cache=survey.shape.write_cache, indirection_unit=layout.unit_of(entry, survey))
    if goal.is_resized and not goal.preset and held > goal.capacity and not layout.is_near(held, goal.capacity, survey):
        return replace(goal, mechanism=RANGE, note="the drive would not shrink")
    follows_drive = goal.is_resized or (goal.mechanism == "none" and capacity.whole(survey) is not None)
    if survey.resize == "namespace" and held < min(goal.capacity, survey.full_capacity):
        goal = replace(goal, lost_bytes=min(goal.capacity, survey.full_capacity) - held)
    return goal.sized(held if follows_drive else min(held, goal.capacity), entry)


# Holding an NVMe drive in a power state, and giving it its own back.
#
# The state is no part of a drive's shape, because an idle drive may leave it by itself.


def is_power_state_pending(access: Access, survey: Survey, wanted: int | None) -> bool:
    goal = _original(access) if wanted is None else wanted
    return goal is not None and _present(access, survey) != goal


def set_power_state(access: Access, survey: Survey, wanted: int | None) -> None:
    """Without a `wanted` state, return to the one that ssdlab found. The drive's layout must have been saved."""
    original = _original(access)
    goal = original if wanted is None else wanted
    if goal is None:
        return
    if original is None:
        # A drive that sleeps does not tell which state it would wake in, and it starts in state 0.
        surveying.remember(access.entry, power_state=_present(access, survey) or 0)
    choice.drive(access).set_power_state(goal)
    if (state := _present(access, survey)) not in (goal, None):
        raise LabError(f"it is still in power state {state}, although setting state {goal} reported success")
    if wanted is None:
        surveying.remember(access.entry, power_state=None)


def _original(access: Access) -> int | None:
    record = saved.find(access.entry)
    return record.power_state if record else None


def _present(access: Access, survey: Survey) -> int | None:
    """Return the drive's state, or None while it sleeps in one that takes no I/O."""
    state = choice.drive(access).power().get("power_state")
    if state is None:
        raise LabError("it does not tell its power state")
    return int(str(state)) if int(str(state)) in survey.power_states else None
