"""Giving a drive a capacity, and reading back what it made of it."""

from __future__ import annotations

from .. import display
from ..devices import saved
from ..devices.layout import STOCK, is_near
from ..devices.survey import Survey
from ..drives import choice
from ..drives.access import Access
from ..host.tools import ToolError
from . import examine


def is_at(access: Access, survey: Survey, size: int | str) -> bool:
    """`size` is in bytes, or a preset. Asking again for what was last asked for would give the same again."""
    record, capacity = saved.find(access.entry), survey.shape.capacity
    if size == STOCK:
        size = survey.full_capacity
    is_exact = isinstance(size, int) and abs(capacity - size) <= survey.slack
    return is_exact or (record is not None and record.applied == [size, capacity])


def change(access: Access, survey: Survey, size: int | str) -> None:
    drive = choice.drive(access)
    access.tell(f"resizing to {display.size(size) if isinstance(size, int) else size}")
    if isinstance(size, str):
        drive.set_preset(size)
    else:
        drive.resize(size)
    size = survey.full_capacity if size == STOCK else size
    capacity = access.disk().device.capacity
    if isinstance(size, str) and capacity == survey.shape.capacity:
        raise ToolError(f"the preset {size} reported success, but the capacity is still {capacity:,} bytes")
    if isinstance(size, int) and (capacity == survey.shape.capacity or not is_near(capacity, size, survey)):
        raise ToolError(f"the resize to {size:,} bytes reported success, but the drive holds {capacity:,}")
    examine.remember(access.entry, applied=[size, capacity])


def learn_factory(access: Access, survey: Survey) -> Survey:
    if survey.factory_capacity is None and survey.resize == "scsi":
        examine.remember(access.entry, factory_capacity=choice.drive(access).find_factory_capacity())
        return examine.survey(access)
    return survey


def whole(survey: Survey) -> int | str | None:
    """The size that leaves nothing hidden, or None for a drive whose size is fixed."""
    return survey.full_capacity if survey.resize else STOCK if survey.presets else None


def grow(access: Access, survey: Survey) -> None:
    survey = learn_factory(access, survey)
    size = whole(survey)
    if size and survey.shape.capacity < survey.full_capacity and not is_at(access, survey, size):
        change(access, survey, size)
