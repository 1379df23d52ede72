"""The append-only record of a test: one JSON object a line. docs/results.md lists the kinds."""

from __future__ import annotations

import json
import os
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

# Each poll of a host compiles what this imports.
if TYPE_CHECKING:
    from ..schema.spec import Step

NAME = "journal.jsonl"
# Syncing every interval would disturb a scratch file on the same disk.
_SYNC_EVERY_S = 60.0
# Space that is given up when the disk fills, so that the journal can say so.
BALLAST = "ballast"
_BALLAST_BYTES = 2**20
_LONGEST_END = 2**16

Record = dict[str, Any]


class Journal:
    """Its times follow the wall clock as it was at the start, so that setting the clock cannot reorder a test."""

    def __init__(self, folder: Path) -> None:
        self._wall_offset = time.time() - time.monotonic()
        self._stream = (folder / NAME).open("ab", buffering=0)
        self._ballast = folder / BALLAST
        self._lock = threading.Lock()
        self._synced = time.monotonic()
        self.listeners: list[Callable[[Record], None]] = []

    def now(self) -> float:
        return self._wall_offset + time.monotonic()

    def set_space_aside(self) -> None:
        self._ballast.write_bytes(os.urandom(_BALLAST_BYTES))

    def write(self, kind: str, **fields: Any) -> None:
        line = json.dumps({"kind": kind, "time": self.now(), **fields}, allow_nan=False, separators=(",", ":"))
        with self._lock:
            if kind == "end":
                self._ballast.unlink(missing_ok=True)
            self._append(line.encode() + b"\n")
            if kind == "end":
                os.fsync(self._stream.fileno())
                self._stream.close()
        for listener in self.listeners:
            listener({"kind": kind, **fields})
        if kind != "end" and time.monotonic() - self._synced > _SYNC_EVERY_S:
            self._synced = time.monotonic()
            os.fsync(self._stream.fileno())

    def step(self, phase: str, step: Step, **fields: Any) -> None:
        place = {"step": step.number, "phase": phase, "round": step.round, "slot": step.slot}
        self.write("step", **place, labels=step.labels, **fields)

    def skip(self, phase: str, step: Step, reason: str) -> None:
        self.step(phase, step)
        self.write("point", step=step.number, status="skipped", notes=[reason])

    def _append(self, data: bytes) -> None:
        """Write a line to the file. On a full disk the line is still written whole, and then the error is raised."""
        refusal = None
        while data:
            try:
                data = data[self._stream.write(data) :]
            except OSError as error:
                if not self._ballast.exists():
                    raise
                self._ballast.unlink()
                refusal = error
        if refusal:
            raise refusal


def read(folder: Path) -> Iterator[Record]:
    path = folder / NAME
    if path.exists():
        with path.open("rb") as stream:
            yield from filter(None, map(parse, stream))


def has_ended(folder: Path) -> bool:
    """Tell whether the journal is complete, without reading all of it."""
    try:
        with (folder / NAME).open("rb") as stream:
            stream.seek(max(0, os.fstat(stream.fileno()).st_size - _LONGEST_END))
            last = parse(b"".join(stream.readlines()[-1:]))
    except FileNotFoundError:
        return False
    return last is not None and last["kind"] == "end"


def parse(line: bytes) -> Record | None:
    """Return a line's record, or None for what a crash leaves behind: an unfinished line, or zeros or other data."""
    try:
        return json.loads(line) if line.endswith(b"}\n") and b"\0" not in line else None
    except (ValueError, RecursionError):
        return None
