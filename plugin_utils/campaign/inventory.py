"""The inventory variable `lab_devices`."""

from __future__ import annotations

import re
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ...module_utils.schema.codec import decode
from ...module_utils.schema.cpus import format_list, parse_list
from ...module_utils.schema.devices import Entry
from ...module_utils.schema.layout import SMALLEST_CAPACITY
from ...module_utils.schema.survey import INDIRECTION_UNITS
from ..methods.settings import EraseMethod, ResizeMethod
from ..validation import yaml_file
from ..validation.models import Name, Schema, Some, Text, Whole, refuse_repeats, validate, validate_unseen
from ..validation.units import Size
from .datasheet import Datasheet
from .drivers import LocatedDriver
from .switches import PowerSwitch, Switch
from .vendors import Vendor

_IDENTITIES = ("serial", "wwn", "path", "file")


def _full_path(value: str) -> str:
    if not re.match(r"/|(~|[A-Za-z]:|\\\\\.)[/\\]", value):
        raise ValueError(f"{value!r} must be a full path, starting with / or ~/, or on Windows like C:\\")
    return value


def _cpu_list(value: object) -> str:
    """Take the kernel's form, one number, or a list of either. A number counts as it was typed, so 010 is not 8."""
    parts = [yaml_file.spelling(part) for part in (value if isinstance(value, list) else [value])]
    if not parts or any(isinstance(part, bool) or not isinstance(part, str | int) for part in parts):
        raise ValueError(f"{value!r} names no CPUs; write them like 0-3,8")
    return format_list(parse_list(",".join(map(str, parts))))


def _indirection_unit(size: int) -> int:
    if size not in INDIRECTION_UNITS:
        raise ValueError(
            f"{size:,} bytes is not a power of two from 4k to 1M; note that 16k is 16384 and 16kB is 16000"
        )
    return size


FullPath = Annotated[str, AfterValidator(_full_path)]
CpuList = Annotated[str, BeforeValidator(_cpu_list)]


class DeviceItem(Schema):
    name: Name
    serial: Text | None = None
    namespace: Annotated[Whole, Field(ge=1)] | None = None
    wwn: Text | None = None
    path: FullPath | None = None
    file: FullPath | None = None
    size: Size | None = None
    raw_capacity: Size | None = None
    factory_capacity: Size | None = None
    indirection_unit: Annotated[Size, AfterValidator(_indirection_unit)] | None = None
    erase: EraseMethod | None = None
    resize: ResizeMethod = "auto"
    vendor: Vendor | None = None
    driver: LocatedDriver | None = None
    cpus: CpuList | None = None
    claimed: Datasheet | None = None
    power_switch: PowerSwitch | None = None
    destroy_data: bool = False
    read_only: bool = False

    @model_validator(mode="after")
    def _one_identity(self) -> Self:
        given = [key for key in _IDENTITIES if getattr(self, key) is not None]
        if len(given) != 1:
            raise ValueError(f"give exactly one of {', '.join(_IDENTITIES)}; found {' and '.join(given) or 'none'}")
        if (self.file is None) != (self.size is None):
            raise ValueError("`file` and `size` go together")
        if self.namespace is not None and self.serial is None:
            raise ValueError("`namespace` goes with `serial`")
        if self.size is not None and self.size < SMALLEST_CAPACITY:
            raise ValueError(f"a size of {self.size} bytes is too small; give at least 1MiB, with its unit")
        if self.factory_capacity is not None and self.factory_capacity < SMALLEST_CAPACITY:
            raise ValueError(f"a factory_capacity of {self.factory_capacity} bytes is too small; give its unit")
        for key in ("factory_capacity", "vendor", "driver", "power_switch"):
            if self.file and getattr(self, key):
                raise ValueError(f"`{key}` is for a drive, not a file")
        if not self.vendor and "vendor" in (self.erase, self.resize):
            raise ValueError("to use a vendor's tool, name its profile with `vendor`")
        return self


class _Devices(Schema):
    lab_devices: Some[DeviceItem]

    @model_validator(mode="after")
    def _distinct_names(self) -> Self:
        refuse_repeats((item.name for item in self.lab_devices), "lab_devices: the name")
        return self


def entries(value: object, host: str) -> list[Entry]:
    # Direct I/O needs whole sectors.
    return [
        decode(Entry, {**item.model_dump(), "size": item.size and item.size // 4096 * 4096})
        for item in _items(value, host)
    ]


def parse_datasheets(value: object, host: str) -> dict[str, Datasheet]:
    """Return each device's datasheet figures. They stay on the controller, and may change when a run is resumed."""
    return {item.name: item.claimed for item in _items(value, host) if item.claimed}


def parse_host_switch(value: object, host: str) -> PowerSwitch:
    return validate_unseen(PowerSwitch, value, f"host {host}", "lab_power_switch")


def parse_switches(devices: object, of_host: object, host: str) -> dict[str, Switch]:
    """Return the switch of each device that has one, by its name. A device's own goes before its host's."""
    whole = parse_host_switch(of_host, host) if of_host else None
    found = {}
    for item, entry in zip(_items(devices, host), entries(devices, host), strict=True) if devices else ():
        if item.power_switch:
            found[item.name] = Switch(item.power_switch, "drive", item.name, f"{host} {entry.key}")
        elif whole:
            found[item.name] = Switch(whole, "host", host, host)
    return found


def _items(value: object, host: str) -> list[DeviceItem]:
    return validate(
        _Devices, {"lab_devices": yaml_file.structured(value, f"host {host}: lab_devices")}, f"host {host}"
    ).lab_devices
