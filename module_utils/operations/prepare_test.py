"""Erasing and formatting a test's device, and setting the host up for it."""

from __future__ import annotations

from dataclasses import asdict, dataclass

from ..preparation.erasing import erase_all
from ..preparation.formatting import format_all
from ..schema.erasure import Request
from ..schema.layout import Format
from ..tuning.native import tuning
from ..tuning.settings import Settings
from .call import Call, Result, recorded


@dataclass(frozen=True)
class Options:
    format: Format
    settings: Request


@recorded
def run(call: Call) -> Result:
    options, entries, caller = call.read(Options), call.entries, call.caller
    writable = [entry for entry in entries if not entry.read_only]
    erased = erase_all(writable, caller, options.settings, dry_run=False, tell=call.tell)
    formatted = format_all(writable, caller, options.format, None, dry_run=False, tell=call.tell)
    # This comes last, because a device that was made anew has the kernel's default settings again.
    drives = [entry for entry in entries if not entry.file]
    if drives:
        tuning.tune(drives, caller, call.read(Settings), dry_run=False)
    return {
        "changed": True,
        "erased": list(map(asdict, erased)),
        "formatted": list(map(asdict, formatted)),
        "conditions": {entry.name: tuning.conditions(entry, caller) for entry in drives},
    }
