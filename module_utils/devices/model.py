"""A device as the inventory names it, and as it is found on the host."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Entry:
    """One item of `lab_devices`, already validated, with sizes in bytes."""

    name: str
    serial: str | None = None
    namespace: int | None = None
    wwn: str | None = None
    path: str | None = None
    file: str | None = None
    size: int | None = None
    raw_capacity: int | None = None
    destroy_data: bool = False


@dataclass(frozen=True)
class Device:
    """What an entry resolves to at this moment. `kind` is `block` or `file`."""

    kind: str
    path: str
    capacity: int
    sector_size: int
    erase_method: str | None
    model: str | None = None
    serial: str | None = None
    firmware: str | None = None
    driver: str | None = None
    driver_version: str | None = None
