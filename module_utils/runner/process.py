"""One fio process, started early and held until the device is free for it."""

from __future__ import annotations

import json
import queue
import shutil
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple

from ..fio import output
from ..platform import cpus
from ..platform.processes import native
from .pinning import StepCpus

_MOST_NOTICES = 20
_DYING_S = 10.0
_KILLED = -9
_CLOCK_POLL_S = 0.002


@dataclass(frozen=True)
class Dump:
    """One JSON document from fio, and the monotonic time at which its figures were taken."""

    text: str
    document: output.Document
    time: float


class ThreadCount(NamedTuple):
    """Of the `total` threads that a fio will have had, so many are `held` before its release."""

    held: int
    total: int


class FioProcess:
    """A fio that is held before its first I/O, and the threads that read its output.

    `ready` is set once all jobs wait at the hold, and `io_ended` once all have done their last I/O.

    Both are also set when fio exits. `may_end` is set with `io_ended`, or sooner by whoever has seen enough.
    `dumps` ends with None. `timeout_s` is how long it may be silent. `on_io_end` is called before `io_ended` is set.
    """

    def __init__(
        self,
        fio: list[str],
        job_file: Path,
        threads: ThreadCount,
        hold: list[int],
        timeout_s: float,
        step_cpus: StepCpus,
    ) -> None:
        self.timeout_s = timeout_s
        self.is_hung = False
        self.ready = threading.Event()
        self.io_ended = threading.Event()
        self.may_end = threading.Event()
        self.io_ended_at = 0.0
        self.was_held = False
        self.has_done_all = False
        self.dumps: queue.SimpleQueue[Dump | None] = queue.SimpleQueue()
        self.notices: list[str] = []
        self.on_io_end: Callable[[], None] = lambda: None
        (self._held_threads, self._threads), self._cpus = threads, step_cpus
        # fio prints its status when a certain file appears in its temporary folder. Unlike a signal,
        # that cannot kill a fio that is just starting or ending.
        self._mailbox = job_file.with_suffix(".tmp")
        self._mailbox.mkdir()
        command = [*fio, "--output-format=json+", "--eta=never", job_file.name]
        self._held = native.hold_fio(command, self._mailbox, self._threads, hold, self._end_io, step_cpus.starts)
        self._process = self._held.process
        self.pid = self._process.pid
        self._is_closed = False
        self._readers = [
            threading.Thread(target=self._read_documents, args=(self._process.stdout,), daemon=True),
            threading.Thread(target=self._read_hooks, args=(self._process.stderr,), daemon=True),
        ]
        for reader in self._readers:
            reader.start()

    def await_clock(self, loading_s: float) -> float:
        """Return the monotonic time from which a fio that was just started counts the times of a trace."""
        began = time.monotonic()
        while not self.ready.wait(_CLOCK_POLL_S) and time.monotonic() - began < self.timeout_s:
            if (age_s := self._held.clock_age_s(loading_s)) is not None:
                return max(began, time.monotonic() - age_s)
        return began

    def pin_threads(self) -> list[int]:
        """Move the threads of a fio that is held to their CPUs, and return them. If any is missing, return none."""
        threads = cpus.native.job_threads(self.pid)
        is_whole = len(threads) == self._threads
        for index, thread in enumerate(threads if self._cpus.threads else ()):
            cpus.native.confine(thread, self._cpus.threads[index] if is_whole else self._cpus.whole)
        return threads if is_whole else []

    def release(self) -> None:
        self._held.release()

    def cancel(self) -> None:
        """End a fio that was never released. It does no I/O."""
        self._held.cancel()
        self.wait()

    def stop(self) -> None:
        """Have fio finish its outstanding I/O and print its totals."""
        if not self._is_closed:
            self._held.stop()

    def abandon(self) -> None:
        """End a fio that hangs. One that is stuck in the kernel cannot be ended, and keeps the device locked."""
        self.is_hung = True
        self._held.kill()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_DYING_S)
        self.dumps.put(None)
        self._end_io()

    def request_status(self) -> None:
        self._held.post("fio-dump-status")

    def activity(self) -> object | None:
        return self._held.activity()

    def wait(self) -> int:
        if not self.is_hung:
            try:
                self._process.wait(self.timeout_s)
            except subprocess.TimeoutExpired:
                self.abandon()
        status = self._process.poll()
        if status is None:
            return _KILLED
        if not self._is_closed:
            self._is_closed = True
            self._held.close()
        for reader in self._readers:
            reader.join(_DYING_S)
        shutil.rmtree(self._mailbox, ignore_errors=True)
        return status

    def _read_documents(self, stream: IO[bytes]) -> None:
        lines: list[str] = []
        with stream:
            for raw in stream:
                line = raw.decode(native.JOB_ENCODING, errors="replace").replace("\r\n", "\n")
                if not lines and not line.startswith("{"):
                    self._notice(line.strip())
                    continue
                lines.append(line)
                if line.startswith("}"):
                    self._document("".join(lines))
                    lines = []
        self.dumps.put(None)

    def _document(self, text: str) -> None:
        arrived, wall_clock = time.monotonic(), time.time()
        try:
            document = json.loads(text)
        except ValueError:
            self._notice("fio printed JSON that could not be read")
            return
        # The wall clock can jump, so it only corrects for the moment that printing took.
        age = wall_clock - document["timestamp_ms"] / 1000
        self.dumps.put(Dump(text, document, arrived - age if 0 < age < 1 else arrived))

    def _read_hooks(self, stream: IO[bytes]) -> None:
        ready = done = 0
        with stream:
            for raw in stream:
                line = raw.decode(native.JOB_ENCODING, errors="replace").strip()
                # On Windows, the words of several jobs can share a line.
                words = line.split()
                if set(words) - {output.READY, output.DONE}:
                    self._notice(line)
                ready += words.count(output.READY)
                done += words.count(output.DONE)
                if ready == self._held_threads:
                    self.was_held = True
                    self.ready.set()
                if done == self._threads:
                    self.has_done_all = True
                    self._end_io()
        self.ready.set()
        self._end_io()

    def _end_io(self) -> None:
        if not self.io_ended.is_set():
            self.io_ended_at = time.monotonic()
            self.on_io_end()
            self.io_ended.set()
            self.may_end.set()

    def _notice(self, line: str) -> None:
        if output.is_notice(line) and line not in self.notices and len(self.notices) < _MOST_NOTICES:
            self.notices.append(line)
