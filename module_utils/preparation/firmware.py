"""Giving drives of one model a firmware image."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from pathlib import Path

from ..disks import guard
from ..protocols import choice
from ..protocols.access import Access
from ..schema.devices import Caller, Entry
from ..schema.errors import LabError
from ..system.background import Tell
from . import erasing, surveying


@dataclass(frozen=True)
class Image:
    """A firmware image, and the drives that it is for.

    `path` is its copy on the host. Without one, nothing is changed.
    """

    model: str
    revision: str
    checksum: str
    slot: int = 0
    path: str | None = None


def update_all(entries: list[Entry], caller: Caller, image: Image, tell: Tell) -> list[str]:
    """Update every drive, or none if one is refused. Return the changes."""
    due = []
    for entry, device in zip(entries, surveying.check_all(entries, caller)):
        access = Access(entry, caller, tell=erasing.telling(entry, tell))
        with guard.blaming(entry):
            drive = choice.drive(access)
            model, revision = drive.firmware()
            if _plain(model) != _plain(image.model):
                raise LabError(f"the image is for the model {image.model!r}, and {device.path} is {model!r}")
            if _plain(revision) != _plain(image.revision):
                drive.check_firmware_update()
                due.append((access, revision))
    if due and image.path:
        _check_copy(image)
        for access, _ in due:
            with guard.blaming(access.entry), surveying.changing(access):
                _update(access, image)
    return [f"update the firmware of {access.entry.name} from {old} to {image.revision}" for access, old in due]


def _update(access: Access, image: Image) -> None:
    drive = choice.drive(access)
    if _plain(drive.firmware()[1]) == _plain(image.revision):  # With another namespace of the drive.
        return
    access.tell(f"updating its firmware to {image.revision}")
    drive.update_firmware(str(image.path), image.slot)
    if _plain(now := drive.firmware()[1]) != _plain(image.revision):
        raise LabError(
            f"it took the image, and its revision is {now!r}, not {image.revision!r}; "
            "the image is another one, or becomes active only after the power has been off"
        )


def _check_copy(image: Image) -> None:
    algorithm = image.checksum.partition(":")[0]
    found = f"{algorithm}:{hashlib.new(algorithm, Path(str(image.path)).read_bytes()).hexdigest()}"
    if found != image.checksum:
        raise LabError(f"the firmware image has the checksum {found}, not {image.checksum}")


def _plain(text: str | None) -> str:
    return " ".join((text or "").lower().split())
