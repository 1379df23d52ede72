"""Processes that end with their parent, and ones that outlive the connection."""

from __future__ import annotations

import base64
import ctypes
import os
import struct
import subprocess
import sys
from contextlib import suppress
from ctypes.wintypes import BOOL, DWORD
from pathlib import Path

from ...schema.errors import LabError
from ...system import win32
from . import powershell

_ACCOUNTING, _COMPLETION_PORT, _LIMITS = 1, 7, 9
_KILL_ON_CLOSE = 0x2000
_QUERY_AND_END_AND_JOIN = 0x400 | 0x1 | 0x100
_STILL_ACTIVE = 259
_CREATE_SUSPENDED = 4
_HIDDEN = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP


class Process:
    """The open handle keeps the id from passing to another."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.handle = win32.open_process(_QUERY_AND_END_AND_JOIN, False, pid)

    def poll(self) -> int | None:
        status = DWORD()
        win32.exit_code(self.handle, ctypes.byref(status))
        return None if status.value == _STILL_ACTIVE else status.value

    def kill(self) -> None:
        with suppress(OSError):
            win32.end_process(self.handle, 1)

    def operations(self) -> int:
        """Return the reads and writes that it has issued."""
        counters = ctypes.create_string_buffer(48)
        win32.io_counters(self.handle, counters)
        return int(sum(struct.unpack_from("<2Q", counters)))

    def close(self) -> None:
        win32.close(self.handle)


class Job:
    """A job object of Windows.

    Its processes, and all that they start, end when it is closed or its owner dies.
    """

    def __init__(self, member: Process) -> None:
        self._handle = win32.create_job(None, None)
        self._port = win32.create_port(win32.NO_HANDLE, None, 0, 1)
        self._set(_LIMITS, struct.pack("<16xI124x", _KILL_ON_CLOSE))
        self._set(_COMPLETION_PORT, struct.pack("<8xQ", self._port))
        win32.join_job(self._handle, member.handle)

    def started(self) -> int:
        """Return how many processes it has ever had."""
        accounts = ctypes.create_string_buffer(48)
        win32.query_job(self._handle, _ACCOUNTING, accounts, len(accounts), None)
        return int(struct.unpack_from("<I", accounts, 36)[0])

    def wait_for_news(self, timeout_s: float) -> None:
        """Return when a process starts or ends."""
        with suppress(OSError):
            win32.wait_on_port(self._port, *(ctypes.create_string_buffer(8) for _ in range(3)), round(timeout_s * 1000))

    def kill(self) -> None:
        win32.end_job(self._handle, 1)

    def close(self) -> None:
        win32.close(self._handle)
        win32.close(self._port)

    def _set(self, kind: int, value: bytes) -> None:
        win32.set_job(self._handle, kind, value, len(value))


def spawn_detached(command: list[str], log: Path) -> Process:
    """WinRM and OpenSSH end all that a command started. If it may not leave their job, WMI starts it instead.

    The command is `python -I program ...`, and the program sends its errors to `log`.
    """
    command = [*command, f"--log={log}"]
    log.touch()
    if _can_break_away():
        child = _popen(command, subprocess.CREATE_BREAKAWAY_FROM_JOB)
        return Process(child.pid)
    line = base64.b64encode(subprocess.list2cmdline(command).encode()).decode()
    created = powershell.ask("start a process that outlives the connection", "start_process", f"'{line}'")
    if created["ReturnValue"] != 0:
        raise LabError(f"WMI could not start a process: Win32_Process.Create returned {created['ReturnValue']}")
    return Process(created["ProcessId"])


def _can_break_away() -> bool:
    """Tell whether a new process can leave the connection's job.

    Of nested jobs, a process leaves only those that allow it, and without an error.
    """
    try:
        trial = _popen([sys.executable, "-I", "-S", "-c", ""], subprocess.CREATE_BREAKAWAY_FROM_JOB | _CREATE_SUSPENDED)
    except OSError:
        return False
    process, is_held = Process(trial.pid), BOOL()
    try:
        win32.is_in_job(process.handle, None, ctypes.byref(is_held))
    finally:
        process.kill()
        process.close()
    return not is_held.value


def _popen(command: list[str], flags: int) -> subprocess.Popen[bytes]:
    """Start a process that keeps neither the connection's streams open, nor the folder that the connection removes."""
    pipe = subprocess.PIPE
    return subprocess.Popen(
        command, cwd=os.environ["SYSTEMROOT"], stdin=pipe, stdout=pipe, stderr=pipe, creationflags=_HIDDEN | flags
    )
