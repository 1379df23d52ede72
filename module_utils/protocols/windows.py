"""A disk under Windows, whose own commands can erase it and change nothing else."""

from __future__ import annotations

import os
import sys
from contextlib import nullcontext
from dataclasses import asdict, replace

from ..disks import block, reservation, seal
from ..disks.guard import Claim
from ..disks.unfinished import FORMAT, SANITIZE
from ..platform.windows import disks, ioctl
from ..platform.windows.storage import Disk
from ..schema.codec import decode
from ..schema.devices import Device
from ..schema.erasure import Erasure
from ..schema.errors import LabError
from ..schema.nvme import Identity
from ..schema.survey import EraseMethod, Sectors, Shape, Survey
from ..system import command_log, win32
from ..system.state import Record
from ..system.tools import ToolError
from .access import Access
from .base import DriveControl

_UNDER_LINUX = "Windows has no command for that; prepare the drive under Linux with the playbook ssd.lab.prepare"
_BLOCK, _CRYPTO = "reinitialize-block", "reinitialize-crypto"
# What a drive may round its namespaces up by, in all.
_ROUNDING = 0.001
# ERROR_SEM_TIMEOUT and ERROR_TIMEOUT.
_TIMEOUTS = (121, 1460)


class WindowsDrive(DriveControl):
    def survey(self) -> Survey:
        disk = self.access.disk()
        identity, visible = disks.identify(disk), block.siblings(disk)
        unseen = _unseen(disk, identity)
        blocked = f"it would also reach {unseen}" if unseen else self.access.refusal(visible)
        methods = _purges(identity, blocked)
        if disks.can_trim(disk):
            methods.append(EraseMethod("discard"))
        neighbours = [f"namespace {other.device.namespace}" for other in visible]
        if identity and unseen:
            neighbours.append(unseen)
        survey = replace(
            Survey.fixed(Shape(disk.device.capacity, Sectors(disk.device.sector_size)), methods),
            no_resize=_UNDER_LINUX,
            no_sectors=_UNDER_LINUX,
            no_cache="Windows has no command to switch it",
            neighbours=list(filter(None, neighbours)),
        )
        if identity and identity.manages_namespaces and not survey.neighbours:
            is_whole = identity.is_filled_by(disk.device.capacity, grain=round(identity.total_bytes * _ROUNDING))
            survey = replace(survey, factory_capacity=disk.device.capacity if is_whole else identity.total_bytes)
        return _completed_by_seal(survey, disk)

    def erase(self, method: str) -> None:
        with self.access.claimed((lambda _: ()) if method == "discard" else block.siblings) as claim:
            code, request = self._command(method)
            with nullcontext() if method == "discard" else self._at_work(SANITIZE if request else FORMAT, claim.device):
                try:
                    with command_log.system_call("DeviceIoControl", claim.device.path, f"{code:#x}", request.hex()):
                        win32.control(claim.descriptor, code, request)
                except OSError as error:
                    # After a timeout the drive may still be at work, so no other method is tried.
                    kind = LabError if error.winerror in _TIMEOUTS else ToolError
                    raise kind(
                        f"the driver refused {method}: {error.strerror} (Windows error {error.winerror}); "
                        "choose another method with `erase`, or prepare the drive under Linux"
                    ) from None

    def take_preparation(self) -> Erasure | None:
        return _take_seal(self.access)

    def unseen(self) -> str | None:
        """A maker's driver need not tell what the drive holds, and its tool is then trusted."""
        disk = self.access.disk()
        identity = disks.identify(disk)
        return _unseen(disk, identity) if identity else None

    def names_for_tools(self, disk: Disk) -> dict[str, object]:
        return {"disk_number": disk.number}

    def _command(self, method: str) -> tuple[int, bytes]:
        if method == "discard":
            return ioctl.STORAGE_MANAGE_DATA_SET_ATTRIBUTES, ioctl.trim_everything()
        disk = self.access.disk()
        identity = disks.identify(disk)
        if unseen := _unseen(disk, identity):
            raise LabError(f"it would also reach {unseen}")
        kind = _sanitizing(identity).get(method)
        return ioctl.STORAGE_REINITIALIZE_MEDIA, ioctl.sanitize(kind, self.access.limits.timeout_s) if kind else b""


def _purges(identity: Identity | None, blocked: str | None) -> list[EraseMethod]:
    """Return the purges that Windows offers for the drive.

    Without options, the in-box NVMe driver formats with a crypto erase. What others do, they do not say.
    """
    sanitizing = _sanitizing(identity)
    crypto = EraseMethod(
        _CRYPTO, blocked, advertised=_CRYPTO in sanitizing or bool(identity and identity.formats_crypto)
    )
    return [EraseMethod(_BLOCK, blocked), crypto] if _BLOCK in sanitizing else [crypto]


def _sanitizing(identity: Identity | None) -> dict[str, int]:
    if identity is None or sys.getwindowsversion().build < ioctl.SANITIZING_BUILD:
        return {}
    offered = (
        (_BLOCK, ioctl.SANITIZE_BLOCK, identity.sanitizes_block),
        (_CRYPTO, ioctl.SANITIZE_CRYPTO, identity.sanitizes_crypto),
    )
    return {name: kind for name, kind, is_offered in offered if is_offered}


def _unseen(disk: Disk, identity: Identity | None) -> str | None:
    """Windows lists only attached namespaces. Others show in what the drive has allocated."""
    if disk.device.protocol != "nvme":
        return None
    if identity is None:
        return "any namespaces that are not attached here, which its driver does not tell"
    if identity.may_hide_namespaces:
        return "namespaces that only another of the drive's controllers may see"
    seen = sum(one.device.capacity for one in (disk, *block.siblings(disk)))
    hidden = identity.total_bytes - identity.unallocated_bytes - seen if identity.manages_namespaces else 0
    return "a namespace that is not attached here" if hidden > identity.total_bytes * _ROUNDING else None


# Taking over a drive that was prepared under Linux. It arrives with the seal of disks/seal.py.


def _completed_by_seal(survey: Survey, disk: Disk) -> Survey:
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


def _take_seal(access: Access) -> Erasure | None:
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
    return Record.at("prepared", f"{reservation.key(device)} {device.namespace or ''}")
