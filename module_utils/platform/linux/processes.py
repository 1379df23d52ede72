"""Starting the runner and a held fio on Linux."""

from __future__ import annotations

import ctypes
import os
import re
import resource
import signal
import subprocess
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ...fio.output import DONE, READY
from ...system import background

JOB_ENCODING = "utf-8"

# Each job of a held fio waits for a line on standard input, and gives up when that is closed.
# fio appends a redirection to each hook; the final `true` takes it, and is never reached.
_HOOKS = (
    f"--exec_prerun=echo {READY} >&2 && read x && exit || exit 1 || true",
    f"--exec_postrun=echo {DONE} >&2 && exit || true",
)
_PR_SET_PDEATHSIG = 1
_MOST_OPEN_FILES = 2**17
# The kernel lists threads in order of creation: fio's main thread and its helper come first.
OWN_THREADS = 2
_ACTIVITY = re.compile(r"^(?:State|\w+_ctxt_switches):\s*(\w+)", re.MULTILINE)


def prepare() -> None:
    """Let fio, whose threads share one limit, open as many files as this user may."""
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, _MOST_OPEN_FILES), most))


def spawn_detached(command: list[str], log: Path) -> subprocess.Popen[bytes]:
    background.leave_login()
    with log.open("wb") as stream:
        return subprocess.Popen(
            command, cwd=log.parent, stdin=subprocess.DEVNULL, stdout=stream, stderr=stream, start_new_session=True
        )


def hold_fio(
    command: list[str], mailbox: Path, threads: int, hold: list[int], io_ended: Callable[[], None], cpus: set[int]
) -> HeldFio:
    """`io_ended` is for a system that learns of that sooner than from the hooks."""
    return HeldFio(command, mailbox, threads, hold, cpus)


class HeldFio:
    """A fio whose jobs wait until `release`. `mailbox` is its own folder, beside the job file."""

    def __init__(self, command: list[str], mailbox: Path, threads: int, hold: list[int], cpus: set[int]) -> None:
        self._mailbox, self._threads = mailbox, threads
        self.process = _spawn_tied(
            [*command[:-1], *_HOOKS, command[-1]], mailbox.parent, {"TMPDIR": str(mailbox)}, hold, cpus
        )

    def release(self) -> None:
        self._close_input(b"\n" * self._threads)

    def cancel(self) -> None:
        self._close_input(b"")
        self.kill()

    def kill(self) -> None:
        self.process.kill()

    def stop(self) -> None:
        self.process.terminate()

    def post(self, name: str) -> None:
        (self._mailbox / name).touch()

    def activity(self) -> object | None:
        """Return a value that changes whenever a job thread of fio runs, or None if one may be running now."""
        tasks = f"/proc/{self.process.pid}/task"
        try:
            jobs = os.listdir(tasks)[OWN_THREADS:]
            states = [_ACTIVITY.findall(Path(tasks, thread, "status").read_text()) for thread in jobs]
        except (OSError, UnicodeDecodeError):
            return None
        return states if states and not any("R" in state for state in states) else None

    def clock_age_s(self, loading_s: float) -> float | None:
        """Return how long ago fio started its clock, which is when it creates its first job's thread."""
        return 0.0 if len(os.listdir(f"/proc/{self.process.pid}/task")) > OWN_THREADS else None

    def close(self) -> None:
        """Do nothing, since nothing is left once fio has ended."""

    def _close_input(self, last_words: bytes) -> None:
        # A fio that died early has closed the pipe; its exit status tells the story.
        if self.process.stdin:
            with suppress(BrokenPipeError), self.process.stdin as stream:
                stream.write(last_words)


def _spawn_tied(
    command: list[str], folder: Path, environment: dict[str, str], hold: list[int], cpus: set[int]
) -> subprocess.Popen[bytes]:
    """Start a process that the kernel kills when the calling thread dies.

    It inherits the descriptors `hold`, so the device stays locked until its last I/O has ended.
    """
    prctl = ctypes.CDLL(None).prctl
    parent = os.getpid()

    def tie() -> None:
        if prctl(_PR_SET_PDEATHSIG, signal.SIGKILL) != 0 or os.getppid() != parent:
            os._exit(1)
        # The end of one job's hook would otherwise interrupt another job that is already waiting for I/O.
        # fio's io_uring engine mishandles that, and the job ends without an error.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
        if cpus:
            os.sched_setaffinity(0, cpus)

    pipe = subprocess.PIPE
    return subprocess.Popen(
        command,
        cwd=folder,
        env={**os.environ, **environment},
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        pass_fds=hold,
        preexec_fn=tie,  # noqa: PLW1509 - it takes no locks
    )
