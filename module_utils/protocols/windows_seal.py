"""Taking over a drive that was prepared under Linux. disks/seal.py is what it arrives with."""

from __future__ import annotations

import os
from dataclasses import asdict, replace

from ..disks import reservation, seal
from ..disks.guard import Claim
from ..platform.windows.storage import Disk
from ..schema.codec import decode
from ..schema.devices import Device
from ..schema.erasure import Erasure
from ..schema.survey import EraseMethod, Sectors, Survey
from ..system import win32
from ..system.state import Record
from .access import Access


def completed(survey: Survey, disk: Disk) -> Survey:
    """Add to a survey what the drive's seal says.

    The erase counts once. The format stays known on this host for as long as the drive keeps its size.
    """
    found = _peek(disk)
    if found and found.is_intact:
        done = EraseMethod(found.erasure.method, done_on=found.host)
        survey = replace(survey, erase_methods=[done, *survey.erase_methods])
    known = found.format if found else _noted(disk.device)
    if known is None or not known.describes(disk.device):
        return survey
    sectors = Sectors(disk.device.sector_size, known.protection)
    shape = replace(survey.shape, sectors=sectors)
    return replace(
        survey,
        shape=shape,
        original=shape,
        sector_formats=[sectors],
        factory_capacity=known.factory_capacity,
        resized_by=known.resized_by,
    )


def take(access: Access) -> Erasure | None:
    """Remove the seal, and return its erase if that still holds."""
    if _peek(access.disk()) is None:
        return None
    with access.claimed() as claim:
        found = seal.read(claim)
        if found is None:
            return None
        _record(claim.device).write(asdict(found.format))
        seal.remove(claim)
    return replace(found.erasure, done_on=found.host) if found.is_intact else None


def _peek(disk: Disk) -> seal.Seal | None:
    if disk.refusal:
        return None
    descriptor = win32.open_unbuffered(disk.device.path, win32.READ)
    try:
        return seal.read(Claim(disk.device, descriptor))
    finally:
        os.close(descriptor)


def _noted(device: Device) -> seal.SealedFormat | None:
    noted = _record(device).read()
    return decode(seal.SealedFormat, noted) if noted else None


def _record(device: Device) -> Record:
    return Record.of("prepared", f"{reservation.key(device)} {device.namespace or ''}")
