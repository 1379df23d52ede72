"""What the modules on devices share: two options, and errors that become results."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .devices.model import Caller, Entry, entries
from .host import background
from .lab_error import LabError, failure

OPTIONS: dict[str, Any] = {"devices": {"type": "list", "elements": "dict", "default": []}, "caller": {"type": "dict"}}
JOB: dict[str, Any] = {"job": {"type": "str"}}
TUNING: dict[str, Any] = {name: {"type": "str", "default": "auto"} for name in ("governor", "scheduler")}

Result = dict[str, Any]


@dataclass(frozen=True)
class Call:
    entries: list[Entry]
    caller: Caller
    options: dict[str, Any]
    dry_run: bool
    tell: background.Tell


def answer(work: Callable[[Call], Result], options: dict[str, Any], *, dry_run: bool) -> Result:
    def perform(tell: background.Tell) -> Result:
        return work(Call(entries(options["devices"]), Caller.from_dict(options["caller"]), options, dry_run, tell))

    try:
        return background.run(options.get("job"), perform)
    except (LabError, OSError) as error:
        return {"failed": True, **failure(error)}
