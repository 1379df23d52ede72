"""Starting the runner so that it outlives its connection, and fio so that it waits for its turn."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from ..system import windows_code


class Detached(Protocol):
    """A process that goes on after the connection has ended."""

    @property
    def pid(self) -> int: ...

    def poll(self) -> int | None: ...

    def kill(self) -> None: ...


class HeldFio(Protocol):
    """A fio whose jobs wait until they are released."""

    process: subprocess.Popen[bytes]

    def release(self) -> None:
        """Let the jobs begin their I/O."""

    def cancel(self) -> None:
        """End a fio that was never released, without any I/O."""

    def kill(self) -> None:
        """End fio at once."""

    def stop(self) -> None:
        """Have fio finish the I/O in flight and print its totals."""

    def post(self, name: str) -> None:
        """Create a file in the folder that fio watches for requests."""

    def activity(self) -> object | None:
        """Return a value that changes whenever a job runs, or None if that cannot be told."""

    def clock_age_s(self, loading_s: float) -> float | None:
        """Return how long ago fio started its clock, or None if it has not yet."""

    def close(self) -> None:
        """Free what is left once fio has ended."""


class Processes(Protocol):
    JOB_ENCODING: str

    def prepare(self) -> None:
        """Set this process up for keeping time to the millisecond, and for a fio with many files."""

    def spawn_detached(self, command: list[str], log: Path) -> Detached:
        """Start a Python program that sends its errors to `log`."""

    def hold_fio(
        self,
        command: list[str],
        mailbox: Path,
        threads: int,
        hold: list[int],
        io_ended: Callable[[], None],
        cpus: set[int],
    ) -> HeldFio:
        """Start fio with `mailbox` as its own folder, with the descriptors `hold`, and on any `cpus` that are named.

        A system that learns of the end of the I/O before fio reports it calls `io_ended`.
        """


if sys.platform == "win32":
    native: Processes = windows_code.load("platform.windows.processes")
else:
    from .linux import processes as linux

    native: Processes = linux
