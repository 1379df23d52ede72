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
TUNING: dict[str, Any] = {name: {"type": "str", "default": "auto"} for name in ("governor", "scheduler", "power_plan")}

Result = dict[str, Any]


@dataclass(frozen=True)
class Call:
    entries: list[Entry]
    caller: Caller
    options: dict[str, Any]
    dry_run: bool
    tell: background.Tell


def bound(work: Callable[[Call], Result], options: dict[str, Any], *, dry_run: bool) -> background.Work:
    given, caller = entries(options.get("devices", [])), Caller.from_dict(options.get("caller"))
    return lambda tell: work(Call(given, caller, options, dry_run, tell))


def answer(
    work: Callable[[Call], Result], options: dict[str, Any], *, dry_run: bool, start: background.Start | None = None
) -> Result:
    try:
        return background.run(options.get("job"), bound(work, options, dry_run=dry_run), start)
    except (LabError, OSError) as error:
        return {"failed": True, **failure(error)}
