"""Work that goes on when the connection or the controller does not.

An erase can take hours, and one that is cut short can leave a drive with a password or without a namespace.
"""

from __future__ import annotations

import fcntl
import os
import traceback
from collections.abc import Callable
from typing import Any

from ..lab_error import LabError, failure
from . import locks
from .state import Record

Tell = Callable[[str], None]
Work = Callable[[Tell], dict[str, Any]]

_PATIENCE_S = 15.0


def silent(_: str) -> None:
    """A `Tell` for work that nobody follows."""


def run(job: str | None, work: Work) -> dict[str, Any]:
    """Return the work's result, or `running` and its `progress`; then call again with the same `job`.

    Without a job, the work is done here and now.
    """
    if job is None:
        return work(silent)
    record = Record.of("jobs", job)
    lock_path = record.path.with_suffix(".lock")
    if not record.read():
        record.write({"progress": None})
        with lock_path.open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if os.fork() == 0:
                _work_detached(work, record)
    with lock_path.open("ab") as lock:
        if not locks.acquire(lock.fileno(), _PATIENCE_S):
            return {"running": True, "progress": record.read().get("progress")}
    outcome = record.read()
    record.remove()
    lock_path.unlink()
    if "failure" in outcome:
        raise LabError(outcome["failure"]["msg"], **outcome["failure"]["details"])
    if "result" not in outcome:
        raise LabError("the work on the drive was cut short: its process was killed, or the host went down")
    return dict(outcome["result"])


def _work_detached(work: Work, record: Record) -> None:
    """In the child, which holds the job's lock until it ends."""
    try:
        os.setsid()
        os.chdir("/")
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in (0, 1, 2):
            os.dup2(nowhere, stream)
        record.write({"result": work(lambda text: record.write({"progress": text}))})
    except (LabError, OSError) as error:
        record.write({"failure": failure(error)})
    except Exception:
        record.write({"failure": failure(LabError(f"a fault in ssdlab: {traceback.format_exc()}"))})
    finally:
        os._exit(0)
