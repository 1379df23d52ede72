"""Saying what a host and its drives are now, for a run that is resumed."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import asdict, dataclass

from ..disks import block, guard, reservation
from ..fio import program
from ..platform import facts
from ..schema.devices import Entry
from ..schema.inspection import Contact, Identified
from .call import Call, Result


@dataclass(frozen=True)
class Options:
    fio_path: str


def run(call: Call) -> Result:
    version = program.find(call.read(Options).fio_path).version
    return {"changed": False, **asdict(Contact(facts.gather(), version, _drives(call.entries)))}


def _drives(entries: list[Entry]) -> dict[str, Identified]:
    """Return what each drive is now, whoever uses it. One that is not there is left out."""
    found = {}
    for entry in (entry for entry in entries if not entry.file):
        with guard.blaming(entry), suppress(block.AbsentError):
            device = block.resolve(entry).device
            found[entry.name] = Identified(device, reservation.key(device))
    return found
