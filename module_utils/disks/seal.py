"""The note with which a prepared drive carries its erase and its format to another system.

It is on the drive, so that it cannot be about another drive or an earlier state. It takes the first block, which any
partition table overwrites, and markers across the rest show other writes.
"""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass

from ..schema.codec import decode
from ..schema.devices import Device
from ..schema.erasure import Erasure
from ..schema.layout import Layout
from . import markers
from .guard import Claim

_HEADING = b"ssdlab seal 1\n"


@dataclass(frozen=True)
class SealedFormat:
    """What the other system cannot find out by asking the drive, and the size for which that holds."""

    capacity: int
    sector_size: int
    protection: int
    factory_capacity: int | None
    resized_by: str | None

    def describes(self, device: Device) -> bool:
        return (self.capacity, self.sector_size) == (device.capacity, device.sector_size)


@dataclass(frozen=True)
class Seal:
    """What a drive's seal says.

    `host` did the `erasure`. Unless it `is_intact`, the drive has been written since.
    """

    host: str
    erasure: Erasure
    format: SealedFormat
    is_intact: bool


def write(claim: Claim, host: str, erasure: Erasure, layout: Layout) -> None:
    device = claim.device
    written = markers.write(claim, device.capacity)
    resized_by = layout.mechanism if layout.is_resized else None
    sealed = SealedFormat(device.capacity, device.sector_size, layout.protection, layout.factory_capacity, resized_by)
    note = {
        "serial": device.serial,
        "host": host,
        "erasure": asdict(erasure),
        "format": asdict(sealed),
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
        sealed = decode(SealedFormat, note["format"])
        if len(serials) > 1 or not sealed.describes(claim.device):
            return None
        written = markers.Markers(note["token"].encode(), note["offsets"])
        is_intact = markers.surviving(claim, written) == len(written.offsets)
        return Seal(note["host"], decode(Erasure, note["erasure"]), sealed, is_intact)
    except (ValueError, KeyError, TypeError):
        return None


def remove(claim: Claim) -> None:
    markers.write_first_block(claim, b"")
