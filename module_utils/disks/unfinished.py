"""The note that a drive was sent a sanitize or a format, kept on its host until the work is known to have ended.

The drive works on after a timeout, after ssdlab is killed and after a reboot. While the note exists, the guard lets
nothing change the drive.
"""

from __future__ import annotations

from dataclasses import asdict, dataclass

from ..schema.codec import decode
from ..schema.devices import Device
from ..schema.errors import LabError
from ..system.state import Record
from . import reservation

# The kinds of work, as messages name them.
SANITIZE, FORMAT, SECURE_ERASE, VENDOR_COMMAND = "sanitize", "format", "secure erase", "command of its vendor's tool"


@dataclass(frozen=True)
class Unfinished:
    """The kind of `work`, and the namespace that it was sent to. It holds for all of the drive's namespaces."""

    work: str
    namespace: int | None = None

    def refusal(self, reason: str) -> LabError:
        return LabError(f"an earlier {self.work} may still be running, so nothing else is sent to the drive: {reason}")


def note(device: Device, work: str) -> None:
    _record(device).write(asdict(Unfinished(work, device.namespace)))


def find(device: Device) -> Unfinished | None:
    noted = _record(device).read()
    return decode(Unfinished, noted) if noted else None


def forget(device: Device) -> None:
    _record(device).remove()


def _record(device: Device) -> Record:
    # Two drives can share a serial. A namespace's WWN is not the drive's, and a format may change it.
    wwn = None if device.namespace else device.wwn
    return Record.at("unfinished", f"{reservation.key(device)} {wwn or ''}".strip())
