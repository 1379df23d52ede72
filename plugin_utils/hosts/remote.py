"""A test's folder on its host, reached through plain commands: a module for each poll would cost far more."""

from __future__ import annotations

import base64
import errno
import json
import os
import shlex
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

from ...module_utils.lab_error import LabError
from ...module_utils.runner import folder, journal
from ...module_utils.runner.main import REPLY
from ..results.folder import RunFolder
from ..results.manifest import Manifest, TestRecord
from . import windows
from .patience import patiently

_POLL_S = 15
_GONE = "ssdlab-gone"


class GoneError(LabError):
    """The host answered, and has no folder for the test."""


# Runs a command line on the host and returns all that it printed, or raises UnreachableError.
Shell = Callable[[str], str]


class RemoteTest:
    def __init__(self, run: RunFolder, manifest: Manifest, test: TestRecord, shell: Shell, patience_s: float) -> None:
        """`patience_s` is how long a lost connection is tried again."""
        host = manifest.hosts[test.host]
        self._is_windows = host.platform["os"] == "windows"
        path = PureWindowsPath if self._is_windows else PurePosixPath
        self.folder = path(host.work_dir, "runs", f"{manifest.run_id}-{manifest.nonce}", test.id)
        self._python = host.python
        self._local = run.raw(test.id)
        self._shell = shell
        self._patience_s = patience_s

    def follow(self, on_record: Callable[[journal.Record], None]) -> None:
        """Copy the journal as it grows, so that it outlives the host, until the runner has ended."""
        self._local.mkdir(parents=True, exist_ok=True)
        partial = b""
        with (self._local / journal.NAME).open("ab") as copy:
            starts_mid_journal = copy.tell() > 0
            wait_s = 0
            while True:
                reply = self._ask("follow", f"--offset={copy.tell()}", f"--wait={wait_s}")
                data = base64.b64decode(reply["data"])
                copy.write(data)
                copy.flush()
                *lines, partial = (partial + data).split(b"\n")
                for line in () if starts_mid_journal else lines:
                    if record := journal.parse(line + b"\n"):
                        on_record(record)
                if not reply["running"] and not reply["more"]:
                    os.fsync(copy.fileno())
                    return
                wait_s = 0 if reply["more"] else _POLL_S

    def fetch_raw(self) -> None:
        with tempfile.TemporaryFile(dir=self._local) as packed:
            more = True
            while more:
                reply = self._ask("fetch", f"--offset={packed.tell()}")
                packed.write(base64.b64decode(reply["data"]))
                more = reply["more"]
            with zipfile.ZipFile(packed) as archive:
                archive.extractall(self._local)

    def remove(self) -> None:
        self._ask("remove")

    def _ask(self, command: str, *options: str) -> dict[str, Any]:
        program = str(self.folder / folder.PROGRAM)
        words = [self._python, "-I", program, command, str(self.folder), *options]
        line = windows.command(words, needs=program, otherwise=_GONE) if self._is_windows else shlex.join(words)
        printed = patiently(lambda: self._shell(line), self._patience_s)
        _, found, rest = printed.partition(REPLY)
        if not found and (_GONE in printed or f"{folder.PROGRAM}': [Errno {errno.ENOENT}]" in printed):
            raise GoneError(f"{self.folder} is not on the host")
        try:
            reply: dict[str, Any] = json.JSONDecoder().raw_decode(rest)[0]
        except ValueError:
            said = "its reply was cut short" if found else printed.strip()[-300:]
            raise LabError(f"the runner in {self.folder} did not answer: {said}") from None
        if "error" in reply:
            raise LabError(reply["error"])
        return reply
