"""Giving a drive a capacity, and reading back what it made of it."""

from __future__ import annotations

from contextlib import suppress

from ..disks import saved
from ..protocols import choice
from ..protocols.access import Access
from ..schema import display
from ..schema.errors import LabError
from ..schema.layout import STOCK, is_near
from ..schema.survey import Survey
from ..system.tools import ToolError
from . import surveying


def is_at(access: Access, survey: Survey, size: int | str) -> bool:
    """`size` is in bytes, or a preset. Asking again for what was last asked for would give the same again."""
    record, capacity = saved.find(access.entry), survey.shape.capacity
    if size == STOCK:
        size = survey.full_capacity
    is_exact = isinstance(size, int) and abs(capacity - size) <= survey.slack
    return is_exact or (record is not None and record.applied == [size, capacity])


def change(access: Access, survey: Survey, size: int | str) -> None:
    """Give the drive a size or a preset.

    A change that fails is undone, so that the drive does not keep a size that nobody asked for.
    """
    access.tell(f"resizing to {display.size(size) if isinstance(size, int) else size}")
    surveying.remember(access.entry, applied=[size])
    try:
        capacity = _send(access, survey, size)
    except ToolError:
        _undo(access, survey)
        raise
    surveying.remember(access.entry, applied=[survey.full_capacity if size == STOCK else size, capacity])


def learn_factory(access: Access, survey: Survey) -> Survey:
    if survey.factory_capacity is None and survey.resize == "scsi":
        surveying.remember(access.entry, factory_capacity=choice.drive(access).find_factory_capacity())
        return surveying.survey(access)
    return survey


def whole(survey: Survey) -> int | str | None:
    """Return the size that leaves nothing hidden, or None for a drive whose size is fixed."""
    return survey.full_capacity if survey.resize else STOCK if survey.presets else None


def grow(access: Access, survey: Survey) -> None:
    survey = learn_factory(access, survey)
    size = whole(survey)
    if size and survey.shape.capacity < survey.full_capacity and not is_at(access, survey, size):
        change(access, survey, size)


def _send(access: Access, survey: Survey, size: int | str) -> int:
    """Return the capacity that came of it."""
    drive = choice.drive(access)
    if isinstance(size, str):
        drive.set_preset(size)
        size = survey.full_capacity if size == STOCK else size
    else:
        size = drive.resize(size)
    capacity = access.disk().device.capacity
    if isinstance(size, str) and capacity == survey.shape.capacity:
        raise ToolError(f"the preset {size} reported success, but the capacity is still {capacity:,} bytes")
    is_unmoved = capacity == survey.shape.capacity != size
    if isinstance(size, int) and (is_unmoved or not is_near(capacity, size, survey)):
        raise ToolError(f"the resize to {size:,} bytes reported success, but the drive holds {capacity:,}")
    return capacity


def _undo(access: Access, before: Survey) -> None:
    """Try to give the drive the size that it had before a resize failed.

    A failed replacement of a namespace has already tried the last size. Restoring tries again if this fails.
    """
    with suppress(LabError):
        drive = choice.drive(access)
        if before.resize not in (None, "namespace") and drive.survey().shape.capacity != before.shape.capacity:
            drive.resize(before.shape.capacity)
