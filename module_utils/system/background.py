"""Work that goes on when the connection or the controller does not.

An erase can take hours, and one that is cut short can leave a drive with a password or without a namespace.
"""

from __future__ import annotations

import os
import re
import secrets
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from ..schema.errors import LabError, failure
from . import locks, state, tools
from .kernel_files import read
from .state import Record

Tell = Callable[[str], None]
Work = Callable[[Tell], dict[str, Any]]
Start = Callable[[str, Work], None]

_LOCK_TIMEOUT_S = 15.0

_LOGIND_TIMEOUT_S = 10.0
_SYSTEMD = ("org.freedesktop.systemd1", "/org/freedesktop/systemd1", "org.freedesktop.systemd1.Manager")
_LOGIND = ("org.freedesktop.login1", "/org/freedesktop/login1", "org.freedesktop.login1.Manager")


def silent(_: str) -> None:
    """Report nothing, for work that nobody follows."""


def job_record(job: str) -> Record:
    return Record.at("jobs", job)


def run(job: str | None, work: Work, start: Start | None = None) -> dict[str, Any]:
    """Return the work's result, or `running` and its `progress`; then call again with the same `job`.

    Without a job, the work is done here and now. `start` has another process `work_here`, and is a fork by default.
    """
    if job is None:
        return work(silent)
    record = job_record(job)
    if not record.read():
        (start or _fork)(job, work)
    with _lock(record) as lock:
        if not locks.acquire(lock.fileno(), _LOCK_TIMEOUT_S):
            return {"running": True, "progress": record.read().get("progress")}
    outcome = record.read()
    record.remove()
    with suppress(PermissionError):  # On Windows, while the worker is still ending.
        os.unlink(lock.name)
    if "failure" in outcome:
        raise LabError(outcome["failure"]["msg"], **outcome["failure"]["details"])
    if "result" not in outcome:
        raise LabError("the work on the drive was cut short: its process was killed, or the host went down")
    return dict(outcome["result"])


def work_here(job: str, work: Work) -> None:
    """Do a job's work in this process. The job's record appears once its lock is held."""
    with _begun(job) as record:
        _perform(work, record)


@contextmanager
def _begun(job: str) -> Iterator[Record]:
    record = job_record(job)
    with _lock(record) as lock:
        locks.acquire(lock.fileno(), _LOCK_TIMEOUT_S)
        record.write({"progress": None})
        yield record


def _lock(record: Record) -> IO[bytes]:
    record.path.parent.mkdir(parents=True, exist_ok=True)
    return record.path.with_suffix(".lock").open("ab")


def _fork(job: str, work: Work) -> None:
    """Do a job's work in a detached child. The child holds the job's lock until it ends."""
    if sys.platform == "win32":
        raise LabError("Windows cannot fork")
    leave_login()
    with _begun(job) as record:
        if os.fork() == 0:
            try:
                os.setsid()
                os.chdir("/")
                nowhere = os.open(os.devnull, os.O_RDWR)
                for stream in (0, 1, 2):
                    os.dup2(nowhere, stream)
                _perform(work, record)
            finally:
                os._exit(0)


def _perform(work: Work, record: Record) -> None:
    try:
        record.write({"result": work(lambda text: record.write({"progress": text}))})
    except (LabError, OSError) as error:
        record.write({"failure": failure(error)})
    except Exception:
        record.write({"failure": failure(LabError(f"a fault in ssdlab: {traceback.format_exc()}"))})


# Outliving the login. With `KillUserProcesses=yes`, logind ends all that a login started, `setsid` or not.


def check_login() -> None:
    """Refuse a host on which a test would end with the connection that started it."""
    if not state.is_privileged() and "SSH_CONNECTION" in os.environ and would_be_killed():
        raise LabError(
            "logind would end a test together with the login that started it; set `ansible_become: true`, "
            "or KillUserProcesses=no in /etc/systemd/logind.conf"
        )


def leave_login() -> None:
    """Move this process, and so all that it starts, to a systemd scope of its own. Only root may do that."""
    if not state.is_privileged() or not would_be_killed():
        return
    scope = (f"ssdlab-{secrets.token_hex(4)}.scope", "fail", 1, "PIDs", "au", 1, os.getpid(), 0)
    tools.run(["busctl", "call", *_SYSTEMD, "StartTransientUnit", "ssa(sv)a(sa(sv))", *scope])
    deadline = time.monotonic() + _LOGIND_TIMEOUT_S
    while _is_in_a_login():
        if time.monotonic() > deadline:
            raise LabError("systemd did not take the work out of the login, with which logind would end it")
        time.sleep(0.02)


def _is_in_a_login() -> bool:
    return bool(re.search(r"/session-[^/]+\.scope$", read("/proc/self/cgroup") or "", re.MULTILINE))


def would_be_killed() -> bool:
    if not _is_in_a_login() or not tools.find("busctl"):
        return False
    return tools.run(["busctl", "get-property", *_LOGIND, "KillUserProcesses"], check=False).strip() == "b true"
