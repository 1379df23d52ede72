"""Keeping other runs off a host's drives."""

from __future__ import annotations

from dataclasses import dataclass

from ..preparation import reserving
from .call import Call, Result


@dataclass(frozen=True)
class Options:
    run_id: str


def run(call: Call) -> Result:
    return {"changed": reserving.take_all(call.entries, call.caller, call.read(Options).run_id, dry_run=call.dry_run)}
