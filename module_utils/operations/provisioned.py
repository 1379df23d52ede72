"""Saying which devices are still to be provisioned, or noting that they have been."""

from __future__ import annotations

from dataclasses import asdict, dataclass

from ..preparation import history
from ..schema.layout import Format
from .call import Call, Result


@dataclass(frozen=True)
class Options:
    """The format that is asked about, or that is `done`.

    `format` is compared with the one that the host has noted, key by key.
    """

    format: Format
    done: bool = False


def run(call: Call) -> Result:
    options = call.read(Options)
    if not options.done:
        due = [entry for entry in call.entries if not history.is_provisioned(entry, call.caller, options.format)]
        return {"changed": False, "due": list(map(asdict, due))}
    if not call.dry_run:
        for entry in call.entries:
            history.note_provisioned(entry, call.caller, options.format)
    return {"changed": True, "due": []}
