"""Putting devices in a format."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

from ..disks import guard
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
from . import capacity, erasing, power, surveying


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
        entry.name, device.path, planned, resizes or resets or power.is_pending(access, survey, planned.power_state)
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
        power.set_state(access, survey, goal.power_state)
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
    goal = replace(goal, write_cache=survey.shape.write_cache)
    if goal.is_resized and not goal.preset and held > goal.capacity and not layout.is_near(held, goal.capacity, survey):
        return replace(goal, mechanism=RANGE, note="the drive would not shrink")
    follows_drive = goal.is_resized or (goal.mechanism == "none" and capacity.whole(survey) is not None)
    if survey.resize == "namespace" and held < min(goal.capacity, survey.full_capacity):
        goal = replace(goal, lost_bytes=min(goal.capacity, survey.full_capacity) - held)
    return goal.sized(held if follows_drive else min(held, goal.capacity), entry)
