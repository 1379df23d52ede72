"""Making an erased and formatted drive ready to be moved to a system that could not have done that."""

from __future__ import annotations

from dataclasses import dataclass

from ..disks import guard, seal
from ..preparation import surveying
from ..protocols import choice
from ..protocols.access import Access
from ..schema.devices import Caller, Entry
from ..schema.erasure import Erasure
from ..schema.errors import LabError
from ..schema.layout import Layout
from .call import Call, Result, changed, recorded


@dataclass(frozen=True)
class Formatted:
    name: str
    layout: Layout


@dataclass(frozen=True)
class Options:
    host: str
    erased: list[Erasure]
    formatted: list[Formatted]


@recorded
def run(call: Call) -> Result:
    options = call.read(Options)
    return changed(seal_all(call.entries, call.caller, options.host, options.erased, options.formatted))


def seal_all(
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
