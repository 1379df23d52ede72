"""Starting the runner and a held fio on Windows."""

from __future__ import annotations

import ctypes
import os
import pkgutil
import subprocess
import sys
import threading
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ...fio.hooks import DONE
from ...system import win32
from . import job_objects
from .job_objects import Job, Process

JOB_ENCODING = "mbcs"

_HOLD = "hold.py"
_STOP = "stop"
# Each hook is a cmd.exe, and the hold a Python besides.
_PROCESSES_TO_HOLD = 2
# fio sleeps this long between creating its jobs and letting them run.
_JOB_START_S = 0.1


def prepare() -> None:
    """Ask for a timer of 1 ms. By default, Windows ends a wait only every 16 ms."""
    ctypes.WinDLL("winmm").timeBeginPeriod(1)


def spawn_detached(command: list[str], log: Path) -> Process:
    return job_objects.spawn_detached(command, log)


def hold_fio(command: list[str], mailbox: Path, threads: int, hold: list[int], io_ended: Callable[[], None]) -> HeldFio:
    return HeldFio(command, mailbox, threads, hold, io_ended)


class HeldFio:
    """A fio whose jobs wait until `release`. `mailbox` is its own folder, beside the job file."""

    def __init__(
        self, command: list[str], mailbox: Path, threads: int, hold: list[int], io_ended: Callable[[], None]
    ) -> None:
        self._mailbox, self._threads, self._io_ended = mailbox, threads, io_ended
        self._watcher: threading.Thread | None = None
        name = f"ssdlab-{uuid.uuid4().hex}"
        self._event = win32.create_event(None, True, False, name)
        (mailbox / _HOLD).write_bytes(pkgutil.get_data(__package__, _HOLD) or b"")
        # fio.exe knows only the host's code page, so all names are relative. It appends a redirection to each
        # hook, which `rem` takes. A file stops it as a signal does elsewhere, and needs no shared console.
        options = (
            f"--exec_prerun=python.exe -I -S {mailbox.name}\\{_HOLD} {name} & rem",
            f"--exec_postrun=echo {DONE} 1>&2 & rem",
            f"--trigger-file={mailbox.name}\\{_STOP}",
            f"--aux-path={mailbox.name}",
        )
        search = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", "")])
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            [*command[:-1], *options, command[-1]],
            cwd=mailbox.parent,
            env={**os.environ, "TMPDIR": mailbox.name, "PATH": search},
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
        )
        self._fio = Process(self.process.pid)
        self._job = Job(self._fio)

    def release(self) -> None:
        before = self._job.started()
        win32.set_event(self._event)
        if before == 1 + self._threads * _PROCESSES_TO_HOLD:
            self._watcher = threading.Thread(target=self._watch, args=(before + self._threads,), daemon=True)
            self._watcher.start()

    def cancel(self) -> None:
        self.kill()

    def kill(self) -> None:
        self._job.kill()

    def stop(self) -> None:
        with suppress(FileNotFoundError):
            self.post(_STOP)

    def post(self, name: str) -> None:
        """fio deletes the file as soon as it sees it. If that is refused once, it never looks again."""
        share = win32.SHARE_READ | win32.SHARE_WRITE | win32.SHARE_DELETE
        with suppress(PermissionError):  # The last one is just being deleted.
            os.close(win32.open_unbuffered(str(self._mailbox / name), win32.WRITE, share, win32.OPEN_ALWAYS))

    def activity(self) -> object | None:
        """Return a value that changes whenever fio issues I/O, or None if Windows does not count it."""
        return self._fio.operations() or None

    def clock_age_s(self, loading_s: float) -> float | None:
        """Return how long ago fio started its clock, judging by the first hook, which follows the loading."""
        return _JOB_START_S + loading_s if self._job.started() > 1 else None

    def close(self) -> None:
        """Close the handles, after fio has ended."""
        if self._watcher:
            self._watcher.join()
        self._job.close()
        self._fio.close()
        win32.close(self._event)
        if self.process.stdin:
            self.process.stdin.close()

    def _watch(self, at_the_end: int) -> None:
        """Report the end of the I/O as early as it can be seen.

        A job's I/O is over when its last hook is created, which is tens of milliseconds before that prints.
        """
        while self._fio.poll() is None:
            if self._job.started() >= at_the_end:
                self._io_ended()
                return
            self._job.wait_for_news(0.25)
