"""The operations that make devices and their host ready for a test."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, replace

from ..disks import guard, seal
from ..preparation import history, surveying
from ..preparation.erasing import erase_all
from ..preparation.firmware import Image, update_all
from ..preparation.formatting import format_all
from ..protocols import choice
from ..protocols.access import Access
from ..schema.devices import Caller, Entry
from ..schema.erasure import Erasure, Request
from ..schema.errors import LabError
from ..schema.layout import Format, Layout
from ..tuning.native import tuning
from ..tuning.settings import HostSettings
from .call import Call, Reply, changed, recorded


@dataclass(frozen=True)
class EraseOptions:
    settings: Request


@recorded
def erase(call: Call) -> Reply:
    erased = erase_all(
        call.entries, call.caller, call.read(EraseOptions).settings, dry_run=call.dry_run, tell=call.tell
    )
    return {"changed": True, "devices": [asdict(erasure) for erasure in erased]}


@dataclass(frozen=True)
class FormatOptions:
    """Unless a drive has just been `erased`, it is erased by these `settings` before it shrinks."""

    format: Format
    erased: bool = False
    settings: Request = field(default_factory=Request)


@recorded
def format_devices(call: Call) -> Reply:
    options = call.read(FormatOptions)
    request = None if options.erased else options.settings
    formatted = format_all(call.entries, call.caller, options.format, request, dry_run=call.dry_run, tell=call.tell)
    return {"changed": any(item.changed for item in formatted), "devices": [asdict(item) for item in formatted]}


@recorded
def tune(call: Call) -> Reply:
    """Set a host up for measuring, and read the conditions of each device."""
    changes = tuning.tune(call.entries, call.caller, call.read(HostSettings), dry_run=call.dry_run)
    return changed(changes, conditions={entry.name: tuning.conditions(entry, call.caller) for entry in call.entries})


@dataclass(frozen=True)
class FirmwareOptions:
    image: Image


@recorded
def update_firmware(call: Call) -> Reply:
    """Update the firmware of drives of one model."""
    image = call.read(FirmwareOptions).image
    if call.dry_run:
        image = replace(image, path=None)
    return changed(update_all(call.entries, call.caller, image, call.tell))


@dataclass(frozen=True)
class Formatted:
    name: str
    layout: Layout


@dataclass(frozen=True)
class SealOptions:
    host: str
    erased: list[Erasure]
    formatted: list[Formatted]


@recorded
def seal_drives(call: Call) -> Reply:
    """Make erased and formatted drives ready to be moved to a system that could not have done that."""
    options = call.read(SealOptions)
    return changed(_seal_all(call.entries, call.caller, options.host, options.erased, options.formatted))


def _seal_all(
    entries: list[Entry], caller: Caller, host: str, erased: list[Erasure], formatted: list[Formatted]
) -> list[str]:
    """`erased` and `formatted` are those modules' results. Return the changes."""
    erasures = {item.name: item for item in erased if item.time}
    layouts = {item.name: item.layout for item in formatted}
    changes = []
    for entry in entries:
        with guard.blaming(entry):
            if entry.name not in erasures or entry.name not in layouts:
                raise LabError("it has not been erased and formatted in this playbook")
            access, layout = Access(entry, caller), layouts[entry.name]
            if layout.mechanism == "hpa":
                surveying.remember(entry, lasting=True)
                choice.drive(access).keep_size()
            with access.claimed() as claim:
                seal.write(claim, host, erasures[entry.name], layout)
        changes.append(f"{entry.name} is ready to move: erased by {erasures[entry.name].method}, {layout.describe()}")
    return changes


@dataclass(frozen=True)
class ProvisionedOptions:
    """The format that is asked about, or that is `done`.

    `format` is compared with the one that the host has noted, key by key.
    """

    format: Format
    done: bool = False


def check_provisioned(call: Call) -> Reply:
    """Say which devices are still to be provisioned, or note that they have been."""
    options = call.read(ProvisionedOptions)
    if not options.done:
        due = [entry for entry in call.entries if not history.is_provisioned(entry, call.caller, options.format)]
        return {"changed": False, "due": list(map(asdict, due))}
    if not call.dry_run:
        for entry in call.entries:
            history.note_provisioned(entry, call.caller, options.format)
    return {"changed": True, "due": []}
