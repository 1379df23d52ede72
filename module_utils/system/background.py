"""Work that goes on when the connection or the controller does not.

An erase can take hours, and one that is cut short can leave a drive with a password or without a namespace.
"""

from __future__ import annotations

import os
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from ..schema.errors import LabError, failure
from . import locks, logind
from .state import Record

Tell = Callable[[str], None]
Work = Callable[[Tell], dict[str, Any]]
Start = Callable[[str, Work], None]

_PATIENCE_S = 15.0


def silent(_: str) -> None:
    """Report nothing, for work that nobody follows."""


def record_of(job: str) -> Record:
    return Record.of("jobs", job)


def run(job: str | None, work: Work, start: Start | None = None) -> dict[str, Any]:
    """Return the work's result, or `running` and its `progress`; then call again with the same `job`.

    Without a job, the work is done here and now. `start` has another process `work_here`, and is a fork by default.
    """
    if job is None:
        return work(silent)
    record = record_of(job)
    if not record.read():
        (start or _fork)(job, work)
    with _lock(record) as lock:
        if not locks.acquire(lock.fileno(), _PATIENCE_S):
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
    record = record_of(job)
    with _lock(record) as lock:
        locks.acquire(lock.fileno(), _PATIENCE_S)
        record.write({"progress": None})
        yield record


def _lock(record: Record) -> IO[bytes]:
    record.path.parent.mkdir(parents=True, exist_ok=True)
    return record.path.with_suffix(".lock").open("ab")


def _fork(job: str, work: Work) -> None:
    """Do a job's work in a detached child. The child holds the job's lock until it ends."""
    if sys.platform == "win32":
        raise LabError("Windows cannot fork")
    logind.leave_login()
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
