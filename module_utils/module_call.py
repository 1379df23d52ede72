"""What the modules on devices share: two options, and errors that become results."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any

from .devices.model import Caller, Entry, entries
from .host import background, command_log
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
        result = background.run(options.get("job"), bound(work, options, dry_run=dry_run), start)
    except (LabError, OSError) as error:
        failed = failure(error)
        return {"failed": True, **failed, "details": {**failed["details"], **_new_commands(options)}}
    return {**result, **_new_commands(options)}


def recorded(work: Callable[[Call], Result]) -> Callable[[Call], Result]:
    """Keep a record of the commands that an operation sends to drives. Outside a run, each day has its own."""

    @wraps(work)
    def with_record(call: Call) -> Result:
        if call.dry_run or all(entry.file for entry in call.entries):
            return work(call)
        with command_log.recording(call.caller.log or time.strftime("%Y-%m-%d", time.gmtime())):
            return work(call)

    return with_record


def _new_commands(options: dict[str, Any]) -> Result:
    caller = Caller.from_dict(options.get("caller"))
    return {"commands": command_log.lines_after(caller.log, caller.last_logged)} if caller.log else {}
