"""One fio process, started early and held until the device is free for it."""

from __future__ import annotations

import contextlib
import json
import queue
import shutil
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from ..fio import output
from . import linux

_MOST_NOTICES = 20


@dataclass(frozen=True)
class Dump:
    """One JSON document from fio, and the monotonic time at which its figures were taken."""

    text: str
    document: output.Document
    time: float


class FioProcess:
    """`ready` is set once all jobs wait at the hold, and `io_ended` once all have done their last I/O.

    Both are also set when fio exits. `may_end` is set with `io_ended`, or sooner by whoever has seen enough.
    `dumps` ends with None.
    """

    def __init__(self, fio: str, job_file: Path, threads: int, hold: int) -> None:
        self.ready = threading.Event()
        self.io_ended = threading.Event()
        self.may_end = threading.Event()
        self.io_ended_at = 0.0
        self.dumps: queue.SimpleQueue[Dump | None] = queue.SimpleQueue()
        self.notices: list[str] = []
        self._threads = threads
        # fio prints its status when a certain file appears in its temporary folder. Unlike a signal,
        # that cannot kill a fio that is just starting or ending.
        self._mailbox = job_file.with_suffix(".tmp")
        self._mailbox.mkdir()
        command = [fio, "--output-format=json+", "--eta=never", *linux.HOOKS, job_file.name]
        self._process = linux.spawn_tied(command, job_file.parent, {"TMPDIR": str(self._mailbox)}, hold)
        self._readers = [
            threading.Thread(target=self._read_documents, args=(self._process.stdout,), daemon=True),
            threading.Thread(target=self._read_hooks, args=(self._process.stderr,), daemon=True),
        ]
        for reader in self._readers:
            reader.start()

    def release(self) -> None:
        self._close_input(b"\n" * self._threads)

    def cancel(self) -> None:
        """End a fio that was never released. It does no I/O."""
        self._close_input(b"")
        self._process.kill()
        self.wait()

    def stop(self) -> None:
        """Have fio finish its outstanding I/O and print its totals."""
        self._process.terminate()

    def request_status(self) -> None:
        (self._mailbox / "fio-dump-status").touch()

    def activity(self) -> object | None:
        return linux.job_activity(self._process.pid)

    def wait(self) -> int:
        status = self._process.wait()
        for reader in self._readers:
            reader.join()
        shutil.rmtree(self._mailbox, ignore_errors=True)
        return status

    def _close_input(self, last_words: bytes) -> None:
        # A fio that died early has closed the pipe; its exit status tells the story.
        if self._process.stdin:
            with contextlib.suppress(BrokenPipeError), self._process.stdin as stream:
                stream.write(last_words)

    def _read_documents(self, stream: IO[bytes]) -> None:
        lines: list[str] = []
        with stream:
            for raw in stream:
                line = raw.decode(errors="replace")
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
                line = raw.decode(errors="replace").strip()
                if line == linux.READY:
                    ready += 1
                    if ready == self._threads:
                        self.ready.set()
                elif line == linux.DONE:
                    done += 1
                    if done == self._threads:
                        self._end_io()
                else:
                    self._notice(line)
        self.ready.set()
        self._end_io()

    def _end_io(self) -> None:
        if not self.io_ended.is_set():
            self.io_ended_at = time.monotonic()
            self.io_ended.set()
            self.may_end.set()

    def _notice(self, line: str) -> None:
        if output.is_notice(line) and line not in self.notices and len(self.notices) < _MOST_NOTICES:
            self.notices.append(line)
