"""The runner's dealings with the operating system."""

from __future__ import annotations

import ctypes
import fcntl
import os
import re
import signal
import subprocess
from pathlib import Path
from typing import IO

READY = "READY"
DONE = "DONE"
# Each job of a held fio waits for a line on standard input, and gives up when that is closed.
# fio appends a redirection to each hook; the final `true` takes it, and is never reached.
HOOKS = (
    f"--exec_prerun=echo {READY} >&2 && read x && exit || exit 1 || true",
    f"--exec_postrun=echo {DONE} >&2 && exit || true",
)

_PR_SET_PDEATHSIG = 1
_ACTIVITY = re.compile(r"^(?:State|\w+_ctxt_switches):\s*(\w+)", re.MULTILINE)


def spawn_tied(command: list[str], folder: Path, environment: dict[str, str], hold: int) -> subprocess.Popen[bytes]:
    """Start a process that the kernel kills when the calling thread dies.

    It inherits the descriptor `hold`, so the device stays locked until its last I/O has ended.
    """
    prctl = ctypes.CDLL(None).prctl
    parent = os.getpid()

    def tie() -> None:
        if prctl(_PR_SET_PDEATHSIG, signal.SIGKILL) != 0 or os.getppid() != parent:
            os._exit(1)
        # The end of one job's hook would otherwise interrupt another job that is already waiting for I/O.
        # fio's io_uring engine mishandles that, and the job ends without an error.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])

    pipe = subprocess.PIPE
    return subprocess.Popen(
        command,
        cwd=folder,
        env={**os.environ, **environment},
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        pass_fds=(hold,),
        preexec_fn=tie,  # noqa: PLW1509 - it takes no locks
    )


def spawn_detached(command: list[str], folder: Path, log: IO[bytes]) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        command, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
    )


def job_activity(pid: int) -> object | None:
    """A value that changes whenever a job thread of fio runs, or None if one may be running now."""
    try:
        # The kernel lists threads in order of creation: fio's main thread and its helper come first.
        threads = os.listdir(f"/proc/{pid}/task")[2:]
        states = [_ACTIVITY.findall(Path(f"/proc/{pid}/task/{thread}/status").read_text()) for thread in threads]
    except (OSError, UnicodeDecodeError):
        return None
    return states if states and not any("R" in state for state in states) else None


def lock(stream: IO[bytes]) -> None:
    fcntl.flock(stream, fcntl.LOCK_EX)
