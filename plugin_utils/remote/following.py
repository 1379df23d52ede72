"""A runner's folder on its host, reached through plain commands: a module for each poll would cost far more."""

from __future__ import annotations

import base64
import errno
import fcntl
import json
import os
import shlex
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

from ...module_utils.operations.runner import Options as RunnerOptions
from ...module_utils.runner import folder
from ...module_utils.runner.main import REPLY
from ...module_utils.schema.errors import LabError
from ..recording.live import Live
from ..runs import journals
from ..runs.folder import RunFolder
from ..runs.manifest import Manifest
from ..runs.test_record import TestRecord
from ..runs.volumes import Generator
from ..tables import updating
from ..tables.columns import Row
from . import windows
from .announcements import Progress

# Polls come ever more rarely, so that a short test is seen at work too.
_FIRST_POLL_S, _LONGEST_POLL_S = 3, 15
_GONE = "ssdlab-gone"
# A host that is shutting down ends commands before it ends connections.
_PAUSES_S = (2, 8)


class GoneError(LabError):
    """The host answered, and has no folder for the test."""


@dataclass(frozen=True)
class Host:
    """What Ansible lends: a shell on the host, the `runner` module, and the terminal.

    `shell` returns all that a command line printed. It and `start_runner` raise UnreachableError in the end.
    `publish` takes the intervals of a test that is running.
    """

    name: str
    shell: Callable[[str], str]
    start_runner: Callable[[RunnerOptions], object]
    say: Callable[[str], None]
    publish: Callable[[list[Row]], None] | None = None


class RemoteTest:
    """One runner on a host, as the controller follows it.

    `rebooted` and `is_full` are what the host last said of itself.
    """

    def __init__(
        self, run: RunFolder, manifest: Manifest, test: TestRecord, generator: Generator | None, host: Host
    ) -> None:
        rig = manifest.rig(host.name)
        self._is_windows = rig.platform["os"] == "windows"
        path = PureWindowsPath if self._is_windows else PurePosixPath
        name = test.folder + (f"-{test.generators.index(generator) + 1}" if generator else "")
        self.folder = path(rig.work_dir, "runs", f"{manifest.run_id}-{manifest.nonce}", name)
        self.test, self.generator = test, generator
        self.live = Live(manifest, test, generator)
        self._publish = host.publish
        self._progress = Progress(test.title + (f", {generator.name}" if generator else ""), host.say)
        self.rebooted = self.is_full = False
        self._python, self._shell = rig.python, host.shell
        self._local = run.raw(test, generator)
        self._read_to = 0

    @classmethod
    def all_of(cls, run: RunFolder, manifest: Manifest, test: TestRecord, host: Host) -> list[RemoteTest]:
        """Return the test's runners on this host."""
        own = [generator for generator in test.generators if generator.host == host.name]
        return [cls(run, manifest, test, generator, host) for generator in (own if test.generators else [None])]

    def poll(self, wait_s: float) -> bool:
        """Copy what is new in the journal, so that it outlives the host. Return whether there is more to come."""
        self._local.mkdir(parents=True, exist_ok=True)
        news = []
        with (self._local / folder.JOURNAL).open("a+b") as copy:
            offset = os.fstat(copy.fileno()).st_size
            reply: folder.Progress = self._ask("follow", f"--offset={offset}", f"--wait={wait_s:g}")
            # Another playbook may be collecting the same test.
            fcntl.flock(copy, fcntl.LOCK_EX)
            known = os.fstat(copy.fileno()).st_size
            copy.write(base64.b64decode(reply["data"])[known - offset :])
            copy.seek(self._read_to)
            for line in (line for line in copy if line.endswith(b"\n")):
                self._read_to += len(line)
                if (event := journals.parse(line)) and (row := self.live.take(event)) and self._read_to > known:
                    news.append(row)
            if not reply["running"]:
                os.fsync(copy.fileno())
            elif news:
                updating.add_running(self._local, news)
        self.rebooted, self.is_full = reply["rebooted"], reply["full"]
        self._progress.tell(self.live)
        if news and reply["running"] and self._publish:
            self._publish(news)
        return bool(reply["running"] or reply["more"])

    def why_unfinished(self) -> str:
        if self.rebooted:
            return "the host rebooted during the test"
        if self.is_full:
            return f"the runner ended without finishing the test, and the disk of {self.folder} is full"
        return "the runner ended without finishing the test: it was killed, or its host went down"

    def fetch_raw(self) -> None:
        place: list[int] | None = [0, 0]
        while place:
            reply: folder.Fetched = self._ask("fetch", f"--file={place[0]}", f"--offset={place[1]}")
            for piece in reply["pieces"]:
                with (self._local / PurePosixPath(piece["name"]).name).open("r+b" if piece["offset"] else "wb") as copy:
                    copy.seek(piece["offset"])
                    copy.write(zlib.decompress(base64.b64decode(piece["data"])))
                    copy.flush()
                    os.fsync(copy.fileno())
            place = reply["next"]

    def stop(self) -> None:
        self._ask("stop")

    def remove(self) -> None:
        self._ask("remove")

    def _ask(self, command: str, *options: str) -> Any:
        """Return the JSON with which the runner's program answers a command."""
        program = str(self.folder / folder.PROGRAM)
        words = [self._python, "-I", program, command, str(self.folder), *options]
        line = windows.command(words, needs=program, otherwise=_GONE) if self._is_windows else shlex.join(words)
        for pause_s in (0, *_PAUSES_S):
            time.sleep(pause_s)
            printed = self._shell(line)
            _, found, rest = printed.partition(REPLY)
            if not found and (_GONE in printed or f"{folder.PROGRAM}': [Errno {errno.ENOENT}]" in printed):
                raise GoneError(f"{self.folder} is not on the host")
            try:
                reply = json.JSONDecoder().raw_decode(rest)[0]
            except ValueError:
                continue
            if "error" in reply:
                raise LabError(reply["error"])
            return reply
        said = "its reply was cut short" if found else printed.strip()[-300:]
        raise LabError(f"the runner in {self.folder} did not answer: {said}")


def follow(run: RunFolder, remotes: list[RemoteTest], *, stop: bool = False) -> list[RemoteTest]:
    """Return when all have ended, with those whose folders are gone. They are stopped when the run is."""
    running, gone, wait_s = list(remotes), [], 0.0
    told: list[RemoteTest] = []
    while running:
        for remote in list(running):
            try:
                if (stop or run.stop_path.exists()) and remote not in told:
                    told.append(remote)
                    remote.stop()
                if not remote.poll(wait_s / len(running)):
                    running.remove(remote)
            except GoneError:
                running.remove(remote)
                gone.append(remote)
        wait_s = min(_LONGEST_POLL_S, max(_FIRST_POLL_S, wait_s * 1.25))
    return gone
