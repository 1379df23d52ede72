"""The operation with which a playbook finds out whether another still works on a host's part of its run."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from ..system import lease
from .call import Call, Reply


@dataclass(frozen=True)
class LeaseOptions:
    """The lease at `path` is released if its holder is among those that have `ended`."""

    path: str
    ended: list[str]


def look(call: Call) -> Reply:
    options = call.read(LeaseOptions)
    path = Path(options.path)
    found = lease.look(path)
    if found and found[0] in ("", *options.ended):
        if not call.dry_run:
            lease.release(path, found[0])
        found = None
    return {"changed": False, "lease": found}
