"""Putting devices in a format."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field

from ..preparation.formatting import format_all
from ..schema.erasure import Request
from ..schema.layout import Format
from .call import Call, Result, recorded


@dataclass(frozen=True)
class Options:
    """Unless a drive has just been `erased`, it is erased by these `settings` before it shrinks."""

    format: Format
    erased: bool = False
    settings: Request = field(default_factory=Request)


@recorded
def run(call: Call) -> Result:
    options = call.read(Options)
    request = None if options.erased else options.settings
    formatted = format_all(call.entries, call.caller, options.format, request, dry_run=call.dry_run, tell=call.tell)
    return {"changed": any(item.changed for item in formatted), "devices": [asdict(item) for item in formatted]}
