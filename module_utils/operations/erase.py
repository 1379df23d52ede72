"""Erasing devices."""

from __future__ import annotations

from dataclasses import asdict, dataclass

from ..preparation.erasing import erase_all
from ..schema.erasure import Request
from .call import Call, Result, recorded


@dataclass(frozen=True)
class Options:
    settings: Request


@recorded
def run(call: Call) -> Result:
    erased = erase_all(call.entries, call.caller, call.read(Options).settings, dry_run=call.dry_run, tell=call.tell)
    return {"changed": True, "devices": [asdict(erasure) for erasure in erased]}
