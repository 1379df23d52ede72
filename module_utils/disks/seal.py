"""The note with which a prepared drive carries its erase and its format to another system.

It is on the drive, so that it cannot be about another drive or an earlier state. It takes the first block, which any
partition table overwrites, and markers across the rest show other writes.
"""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

from ..schema.devices import Device
from ..schema.layout import Layout
from . import markers
from .guard import Claim

_HEADING = b"ssdlab seal 1\n"


@dataclass(frozen=True)
class Seal:
    """`host` did the `erasure`. Unless it `is_intact`, the drive has been written since."""

    host: str
    erasure: dict[str, Any]
    format: dict[str, Any]
    is_intact: bool


def write(claim: Claim, host: str, erasure: dict[str, Any], layout: Layout) -> None:
    device = claim.device
    written = markers.write(claim, device.capacity)
    note = {
        "serial": device.serial,
        "host": host,
        "erasure": erasure,
        "format": {
            "capacity": device.capacity,
            "sector_size": device.sector_size,
            "protection": layout.protection,
            "factory_capacity": layout.factory_capacity,
            "resized_by": layout.mechanism if layout.is_resized else None,
        },
        "token": written.token.decode(),
        "offsets": written.offsets[1:],
    }
    markers.write_first_block(claim, _HEADING + json.dumps(note).encode())


def read(claim: Claim) -> Seal | None:
    """Return the drive's seal, or None.

    A copy from another drive is no seal, nor is one from before a change of size.
    """
    block = markers.read_first_block(claim)
    if not block.startswith(_HEADING):
        return None
    try:
        note = json.loads(block[len(_HEADING) :].rstrip(b"\0"))
        serials = {serial.lower() for serial in (note["serial"], claim.device.serial) if serial}
        if len(serials) > 1 or not describes(note["format"], claim.device):
            return None
        written = markers.Markers(note["token"].encode(), note["offsets"])
        is_intact = markers.surviving(claim, written) == len(written.offsets)
        return Seal(note["host"], note["erasure"], note["format"], is_intact)
    except (ValueError, KeyError, TypeError):
        return None


def remove(claim: Claim) -> None:
    markers.write_first_block(claim, b"")


def describes(known: dict[str, Any], device: Device) -> bool:
    return (known.get("capacity"), known.get("sector_size")) == (device.capacity, device.sector_size)
