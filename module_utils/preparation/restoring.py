"""Giving drives their saved layouts back."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from ..disks import block, guard, reservation, saved
from ..disks.saved import Saved
from ..protocols import choice
from ..protocols.access import Access
from ..schema import display
from ..schema.devices import Caller, Entry
from ..schema.erasure import Request
from ..schema.errors import LabError
from ..schema.layout import is_near
from ..schema.survey import Survey
from ..system.background import Tell, silent
from . import capacity, erasing, formatting, surveying
from .formatting import set_sectors, set_write_cache


def restore(entry: Entry, caller: Caller, *, dry_run: bool, take_over: bool = False, tell: Tell = silent) -> list[str]:
    """Return the change, if there is one.

    With `take_over`, the user has asked for this restore, and so vouches that a device that is away is not at work.
    """
    record = saved.find(entry)
    access = Access(replace(entry, resize="auto"), caller, tell=erasing.telling(entry, tell))
    return _restore(access, record, asked=entry.resize, dry_run=dry_run, take_over=take_over) if record else []


def _restore(access: Access, record: Saved, *, asked: str, dry_run: bool, take_over: bool) -> list[str]:
    shape = record.shape
    cache = "" if shape.write_cache is None else f", write cache {'on' if shape.write_cache else 'off'}"
    state = "" if record.power_state is None else f", power state {record.power_state}"
    words = [
        f"restore {access.entry.name} to {display.size(shape.capacity)} in sectors of {shape.sectors}{cache}{state}"
    ]
    if was_away := _is_away(access, record):
        if dry_run:
            return words
        _bring_back(access, record, take_over=take_over)
    guard.check(access.entry, access.caller)
    access = _allowed_to_resize(access, record, asked=asked)
    if surveying.survey(access).shape == shape and record.power_state is None:
        words = words if was_away or record.lasting else []
    elif not dry_run:
        with surveying.changing(access) as before:
            survey = _resize(access, set_sectors(access, before, shape.sectors), shape.capacity)
            held = set_write_cache(access, survey, shape.write_cache).shape.capacity
            formatting.set_power_state(access, survey, None)
        if held < shape.capacity:
            words.append(
                f"{access.entry.name} would not take its old size again, and has lost {shape.capacity - held:,} bytes: "
                f"it held {shape.capacity:,} and holds {held:,}"
            )
    if not dry_run:
        if record.lasting:
            choice.drive(access).keep_size()
        record.record.remove()
    return words


def _allowed_to_resize(access: Access, record: Saved, *, asked: str) -> Access:
    """Return the access with leave to resize, if the restore may do that.

    Only a resize that ssdlab made is undone unasked. A SCSI format can change the capacity too.
    """
    mechanism = surveying.survey(access).resizable_by
    if mechanism and (record.applied or mechanism in (asked, "scsi")):
        return replace(access, entry=replace(access.entry, resize=mechanism))
    return access


def _is_away(access: Access, record: Saved) -> bool:
    try:
        access.disk()
    except block.AbsentError:
        if record.absent:
            return True
        raise
    return False


def _bring_back(access: Access, record: Saved, *, take_over: bool) -> None:
    if not access.entry.destroy_data:
        raise LabError("to bring it back, set `destroy_data: true` on it")
    with reservation.busy(record.device):
        reservation.check(record.device, access.caller)
        if not take_over:
            surveying.refuse_if_left_at_work(record.device)
        choice.bring_back(access, record.absent)


def _resize(access: Access, survey: Survey, wanted: int) -> Survey:
    if capacity.is_at(access, survey, wanted):
        return survey
    if wanted < survey.full_capacity and survey.resize in ("hpa", "scsi"):
        # These only hide blocks, which would stay written. But the layout matters more.
        usable = [method.name for method in survey.erase_methods if method.advertised and not method.blocked]
        with suppress(LabError):
            erasing.erase(access, survey, Request(next(iter(usable), "auto"), whole=True))
        survey = surveying.survey(access)
    # Nothing tells which preset a drive arrived in, except the capacity that it gives.
    for size in [wanted] if survey.resize else survey.presets:
        if not capacity.is_at(access, survey, size):
            capacity.change(access, survey, size)
            survey = surveying.survey(access)
        if is_near(survey.shape.capacity, wanted, survey) or capacity.is_at(access, survey, wanted):
            return survey
    if not survey.resize and is_near(survey.shape.capacity, wanted, survey):
        return survey
    why = survey.no_resize or "nothing gives that size"
    raise LabError(f"it held {wanted:,} bytes, holds {survey.shape.capacity:,}, and cannot be resized: {why}")
