"""What a format means on a given device."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from fractions import Fraction

from . import display
from .devices import Entry
from .errors import LabError
from .survey import Sectors, Survey

SMALLEST_CAPACITY = 2**20
RANGE = "restricted range"
# The preset that gives a drive its factory capacity.
STOCK = "stock"

_GRAIN = 4096
# Drives round to units that they do not always tell.
_TOLERANCE = 0.01


@dataclass(frozen=True)
class Format:
    """A format from the campaign. At most one of the three capacity fields is set.

    A setting that is None stays as ssdlab first found it. `preset` holds on the devices that have it.
    """

    name: str
    capacity_bytes: int | None = None
    capacity_pct: float | None = None
    overprovisioning_pct: float | None = None
    preset: str | None = None
    sector_size: int | None = None
    protection: int | None = None
    write_cache: bool | None = None
    power_state: int | None = None


@dataclass(frozen=True)
class Layout:
    """What a format comes to on one device.

    `mechanism` is `none`, the drive's own way to resize, or `restricted range`: the rest stays unwritten.

    `note` says why it is not the mechanism that was planned. `lost_bytes` is by how much a resized drive fell short
    of the capacity that was asked for. `indirection_unit` is the inventory's, or else the drive's own word.
    """

    name: str
    capacity: int
    sector_size: int
    mechanism: str
    overprovisioning_of_raw_pct: float | None = None
    overprovisioning_of_usable_pct: float | None = None
    factory_capacity: int | None = None
    protection: int = 0
    write_cache: bool | None = None
    preset: str | None = None
    note: str | None = None
    lost_bytes: int | None = None
    power_state: int | None = None
    indirection_unit: int | None = None

    @property
    def is_resized(self) -> bool:
        return self.mechanism not in ("none", RANGE)

    def describe(self) -> str:
        how = f"the preset {self.preset}" if self.preset else self.mechanism
        parts = (
            display.decimal_size(self.capacity) + ("" if how == "none" else f" by {how}"),
            f"{self.sector_size}-byte sectors",
            self.indirection_unit and f"indirection unit {display.size(self.indirection_unit)}",
            self.protection and f"protection type {self.protection}",
            self.write_cache is not None and f"write cache {'on' if self.write_cache else 'off'}",
            self.power_state is not None and f"power state {self.power_state}",
        )
        return ", ".join(part for part in parts if isinstance(part, str))

    def sized(self, capacity: int, entry: Entry) -> Layout:
        raw = _raw(entry)
        return replace(
            self,
            capacity=capacity,
            overprovisioning_of_raw_pct=round(100 * (raw - capacity) / raw, 2) if raw else None,
            overprovisioning_of_usable_pct=round(100 * (raw - capacity) / capacity, 2) if raw else None,
        )


def resolve(wanted: Format, entry: Entry, survey: Survey) -> Layout:
    survey.check_alive()
    factory = survey.factory_capacity or survey.original.capacity
    if (raw := _raw(entry)) and raw < factory:
        raise LabError(f"its raw_capacity, {display.size(raw)}, is less than the {display.size(factory)} that it holds")
    if survey.factory_capacity is None and (survey.resize == "vendor" or survey.presets):
        raise LabError("its tool can resize it but does not tell the factory capacity; give it `factory_capacity`")
    try:
        preset = _preset(wanted, survey)
        capacity = _capacity(wanted, survey, factory, raw)
        was_resized = (
            survey.resized_by and not survey.resize and not preset and is_near(survey.shape.capacity, capacity, survey)
        )
        capacity = survey.shape.capacity if was_resized else capacity
        if not preset:
            _check_room(capacity, survey, factory, raw)
        sectors = sectors_for(wanted, entry, survey)
        write_cache = _write_cache(wanted, survey)
        _check_power_state(wanted.power_state, survey)
    except LabError as error:
        raise LabError(f"format {wanted.name!r} {error}") from None
    mechanism = "vendor" if preset else "none" if capacity == factory else survey.resize or RANGE
    mechanism = survey.resized_by or mechanism if was_resized else mechanism
    layout = Layout(
        wanted.name, capacity, sectors.size, mechanism, protection=sectors.protection, power_state=wanted.power_state
    )
    layout = replace(layout, factory_capacity=factory, write_cache=write_cache, preset=preset)
    return replace(layout, indirection_unit=unit_of(entry, survey)).sized(capacity, entry)


def unit_of(entry: Entry, survey: Survey) -> int | None:
    return entry.indirection_unit or survey.indirection_unit


def is_near(capacity: int, wanted: int, survey: Survey) -> bool:
    return abs(capacity - wanted) <= wanted * _TOLERANCE + survey.slack


def sectors_for(wanted: Format, entry: Entry, survey: Survey) -> Sectors:
    original = survey.original.sectors
    protection = original.protection if wanted.protection is None else wanted.protection
    asked = Sectors(wanted.sector_size or original.size, protection)
    # A file takes a larger sector size simply by getting no smaller I/O.
    if entry.file and asked.size >= original.size and not asked.protection:
        return asked
    alike = (item for item in (original, *survey.sector_formats) if Sectors(item.size, item.protection) == asked)
    found = next(alike, None)
    if found is None:
        offered = ", ".join(dict.fromkeys(map(str, survey.sector_formats)))
        why = f": {survey.no_sectors}" if survey.no_sectors else ""
        raise LabError(f"needs sectors of {asked}, and the device offers only {offered}{why}")
    if found != survey.shape.sectors and survey.no_sectors:
        raise LabError(f"needs sectors of {asked}, which cannot be set: {survey.no_sectors}")
    return found


def unformatted(layout: Layout, survey: Survey) -> Layout:
    """Return what a planned layout comes to when nobody formats the device."""
    is_planned_only = layout.is_resized and layout.capacity != survey.shape.capacity
    return replace(
        layout,
        mechanism=RANGE if is_planned_only else layout.mechanism,
        preset=None,
        power_state=None,
        protection=survey.shape.sectors.protection,
        write_cache=survey.shape.write_cache,
    )


def _raw(entry: Entry) -> int | None:
    return entry.raw_capacity or entry.size


def _sets_capacity(wanted: Format) -> bool:
    return (wanted.capacity_bytes, wanted.capacity_pct, wanted.overprovisioning_pct) != (None, None, None)


def _preset(wanted: Format, survey: Survey) -> str | None:
    if wanted.preset and wanted.preset not in survey.presets and not _sets_capacity(wanted):
        known = f"only {', '.join(survey.presets)}" if survey.presets else "none"
        raise LabError(f"needs the preset {wanted.preset!r}, and the device has {known}; add a `capacity` for it")
    return wanted.preset if wanted.preset in survey.presets else None


def _capacity(wanted: Format, survey: Survey, factory: int, raw: int | None) -> int:
    if wanted.capacity_bytes is not None:
        exact = wanted.capacity_bytes
    elif wanted.capacity_pct is not None:
        exact = math.floor(factory * Fraction(str(wanted.capacity_pct)) / 100)
    elif wanted.overprovisioning_pct is not None:
        if raw is None:
            raise LabError("sets `overprovisioning`, so the device needs `raw_capacity` in the inventory")
        exact = math.floor(raw * (100 - Fraction(str(wanted.overprovisioning_pct))) / 100)
    else:
        exact = factory
    if survey.resize:
        return exact if exact == factory else exact - exact % survey.grain
    return exact if exact >= factory else exact - exact % _GRAIN


def _check_room(capacity: int, survey: Survey, factory: int, raw: int | None) -> None:
    if capacity < SMALLEST_CAPACITY:
        raise LabError(f"leaves {display.size(capacity)}; at least 1 MiB is needed")
    if survey.above_factory:
        most = raw or capacity
    elif survey.resize or survey.presets:
        most = max(survey.full_capacity, factory if survey.shape.sectors.metadata else 0)
    else:
        # Protection information can take some of the capacity, for as long as it is on.
        most = survey.shape.capacity if survey.shape.sectors == survey.original.sectors else survey.original.capacity
    if capacity > most + survey.slack:
        problem = f"needs {display.size(capacity)}, but the device holds {display.size(most)}"
        if most < factory:
            why = survey.no_resize or "it cannot grow that far"
            problem += f" of its factory capacity of {display.size(factory)}, and ssdlab cannot resize it: {why}"
            problem += ". If it has all its capacity now, give that as its `factory_capacity`"
        raise LabError(problem)


def _write_cache(wanted: Format, survey: Survey) -> bool | None:
    if survey.shape.write_cache is None:
        # A drive without a volatile cache is as good as one with it off.
        if wanted.write_cache is not None and (wanted.write_cache or survey.no_cache):
            raise LabError(f"sets `write_cache`, and {survey.no_cache or 'the device has no volatile write cache'}")
        return None
    on = survey.original.write_cache if wanted.write_cache is None else wanted.write_cache
    if on != survey.shape.write_cache and survey.no_cache:
        raise LabError(f"sets `write_cache`, which cannot be switched: {survey.no_cache}")
    return on


def _check_power_state(state: int | None, survey: Survey) -> None:
    if state is None:
        return
    if survey.no_power or not survey.power_states:
        raise LabError(f"sets `power_state`, which cannot be done: {survey.no_power or 'that takes NVMe under Linux'}")
    if state not in survey.power_states:
        raise LabError(
            f"sets `power_state` {state}, and the drive works only in {', '.join(map(str, survey.power_states))}"
        )
