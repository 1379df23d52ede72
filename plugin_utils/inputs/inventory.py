"""The inventory variable `lab_devices`."""

from __future__ import annotations

from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ...module_utils.devices.layout import SMALLEST_CAPACITY
from ...module_utils.devices.model import Entry
from .units import Size
from .validation import Name, Schema, Some, Whole, refuse_repeats, validate

_IDENTITIES = ("serial", "wwn", "path", "file")


def _identifier(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError(f"YAML read this as {value!r}, which may not be what was typed; put it in quotes")
    if not value.strip():
        raise ValueError("must not be empty")
    return value.strip()


def _full_path(value: str) -> str:
    if not value.startswith(("/", "~/")):
        raise ValueError(f"{value!r} must be a full path, starting with / or ~/")
    return value


Identifier = Annotated[str, BeforeValidator(_identifier)]
FullPath = Annotated[str, AfterValidator(_full_path)]


class DeviceItem(Schema):
    name: Name
    serial: Identifier | None = None
    namespace: Annotated[Whole, Field(ge=1)] | None = None
    wwn: Identifier | None = None
    path: FullPath | None = None
    file: FullPath | None = None
    size: Size | None = None
    raw_capacity: Size | None = None
    destroy_data: bool = False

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
        return self


class _Devices(Schema):
    lab_devices: Some[DeviceItem]

    @model_validator(mode="after")
    def _distinct_names(self) -> Self:
        refuse_repeats((item.name for item in self.lab_devices), "lab_devices: the name")
        return self


def entries(value: object, host: str) -> list[Entry]:
    items = validate(_Devices, {"lab_devices": value}, f"host {host}").lab_devices
    # Direct I/O needs whole sectors.
    return [Entry(**{**item.model_dump(), "size": item.size and item.size // 4096 * 4096}) for item in items]
