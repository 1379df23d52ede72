"""What all operations share: the devices and the caller, the record of commands, and errors that become results."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar

from ..schema.codec import decode
from ..schema.devices import Caller, Entry
from ..schema.errors import LabError, failure
from ..system import background, command_log, lease

# An operation's options as its action sends them, and its result as Ansible takes it.
Request = dict[str, Any]
Reply = dict[str, Any]
T = TypeVar("T")


@dataclass(frozen=True)
class Call:
    """One call of an operation. `tell` reports the progress of work that runs in the background."""

    entries: list[Entry]
    caller: Caller
    options: Request
    dry_run: bool
    tell: background.Tell

    def read(self, kind: type[T]) -> T:
        """Return the operation's options as the dataclass `kind`."""
        return decode(kind, self.options)


Operation = Callable[[Call], Reply]


def changed(changes: list[str], **more: object) -> Reply:
    """Return the result of an operation that lists its changes."""
    return {"changed": bool(changes), "changes": changes, **more}


def lacking(packages: list[str]) -> Reply:
    """Return the result of an operation that is to be called again once these packages have been installed."""
    return changed([f"install {', '.join(packages)}"] if packages else [], packages=packages)


def bound(work: Operation, options: Request, *, dry_run: bool) -> background.Work:
    given, caller = decode(list[Entry], options.get("devices", [])), _caller(options)
    return lambda tell: work(Call(given, caller, options, dry_run, tell))


def answer(work: Operation, options: Request, *, dry_run: bool, start: background.Start | None = None) -> Reply:
    caller = _caller(options)
    try:
        if caller.lease and caller.process and not dry_run:
            lease.keep(Path(caller.lease), caller.process)
        result = background.run(options.get("job"), bound(work, options, dry_run=dry_run), start)
    except (LabError, OSError) as error:
        failed = failure(error)
        return {"failed": True, **failed, "details": {**failed["details"], **_new_commands(options)}}
    return {**result, **_new_commands(options)}


def recorded(work: Operation) -> Operation:
    """Keep a record of the commands that an operation sends to drives. Outside a run, each day has its own."""

    @wraps(work)
    def with_record(call: Call) -> Reply:
        if call.dry_run or all(entry.file for entry in call.entries):
            return work(call)
        with command_log.recording(call.caller.log or time.strftime("%Y-%m-%d", time.gmtime())):
            return work(call)

    return with_record


def _caller(options: Request) -> Caller:
    return decode(Caller, options.get("caller") or {})


def _new_commands(options: Request) -> Reply:
    caller = _caller(options)
    return {"commands": command_log.lines_after(caller.log, caller.last_logged)} if caller.log else {}
