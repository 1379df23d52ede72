"""Building a volume, and taking it down, in an order that a crash can interrupt anywhere."""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

from ..disks import block, files, guard, reservation
from ..schema import display
from ..schema.devices import Caller, Device, Entry
from ..schema.errors import LabError
from ..schema.volumes import BARRIER, SLOT_BYTES, STRIPE, Design, Share
from . import record
from .native import server, storage
from .record import VolumeParts


def build(made: VolumeParts, caller: Caller, generators: int, share: Share | None, password: str) -> Design:
    """Return the design as it came out: a pool takes some of its members' space."""
    if any(other.token == made.token for other in record.every()):
        take_down(made.members, caller, dry_run=False)
    guard.check_all(made.members, caller)
    with _holding(made.members, caller) as devices:
        made.write()
        made.folder.mkdir()
        # The last slot is for the server's temperature guard.
        (made.folder / BARRIER).write_bytes(bytes(SLOT_BYTES * (generators + 1)))
        disks = [device.path for device in devices]
        if made.design.layout == STRIPE:
            made.striped = True
            made.write()
            storage.make_stripe(made, devices)
            stripe = storage.find_stripe(made).device
            each = min(made.design.member_bytes, stripe.capacity // len(devices))
            made.design, disks = replace(made.design, member_bytes=each), [stripe.path]
            made.write()
        for index, disk in enumerate(disks if made.design.filesystem else []):
            made.filesystems.append(str(uuid.uuid4()))
            made.write()
            made.mount_point(index).mkdir()
            storage.make_filesystem(made, index, disk)
    _make_files(made)
    if share:
        made.shared = True
        made.write()
        server.start(made, share, password)
    return made.design


def take_down(entries: list[Entry], caller: Caller, *, dry_run: bool) -> list[str]:
    """Take down the volumes that any of these devices is in. Return the changes."""
    changes = []
    for made in record.every():
        if any(entry.is_same(member) for entry in entries for member in made.members):
            changes.append(f"take down the volume {made.name}")
            for member in (member for member in made.members if not member.file):
                with guard.blaming(member), suppress(block.AbsentError):
                    reservation.check(block.resolve(member).device, caller)
            if not dry_run:
                _take_down(made, caller)
    return changes


def _take_down(made: VolumeParts, caller: Caller) -> None:
    try:
        if made.shared:
            server.stop(made)
        storage.take_down(made, caller)
        # Never recursive: whatever else is in there, or mounted there, is not ssdlab's.
        (made.folder / BARRIER).unlink(missing_ok=True)
        for folder in (*map(made.mount_point, range(len(made.filesystems))), made.folder):
            with suppress(FileNotFoundError):
                folder.rmdir()
    except (LabError, OSError) as error:
        raise LabError(f"the volume {made.name} cannot be taken down: {error}") from None
    made.forget()


@contextmanager
def _holding(members: list[Entry], caller: Caller) -> Iterator[list[Device]]:
    """Claim and reserve the members, and keep them reserved within this block.

    The tools open the members exclusively themselves, so the claims end just before they start.
    """
    with ExitStack() as held:
        with ExitStack() as claims:
            devices = []
            for member in members:
                with guard.blaming(member):
                    devices.append(claims.enter_context(guard.claimed(member, caller)).device)
                    held.enter_context(reservation.busy(devices[-1]))
        yield devices


def _make_files(made: VolumeParts) -> None:
    design = made.design
    for index in range(design.files):
        descriptor = files.native.create(str(made.folder.joinpath(*design.file_name(index))))
        try:
            files.native.set_size(descriptor, design.file_size)
        except OSError as error:
            size = display.size(design.file_size)
            raise LabError(f"test file {index + 1} of {size} does not fit on {made.name}: {error.strerror}") from None
        finally:
            os.close(descriptor)
