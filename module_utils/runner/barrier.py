"""Runners that wait for each other: generators before each step, and tests that run together before their first.

They share a file, in which each has a slot that says which step it waits for. A step starts when a generator reads
that all have come. Each also beats in its slot, so the others notice when it is gone.
"""

from __future__ import annotations

import mmap
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ..disks import files
from ..schema import display
from ..schema.volumes import SLOT_BYTES
from . import workdir

BEAT_S = 1.0
_POLL_S = 0.001
# The generators are started one after another, each by a task of its own.
START_TIMEOUT_S = 1800.0
_LAST_WORDS_S = 5.0

_BATCH_POLL_S = 0.1


class Slot(NamedTuple):
    """What one generator last wrote to the barrier's file.

    Only a server's temperature guard gives a `reason`.
    """

    step: int
    state: str
    reason: str


def words(step: int, state: str, reason: str = "") -> bytes:
    return f"{step} {state} {int(time.monotonic() / BEAT_S)} {reason}".encode()[:SLOT_BYTES]


def slots(everyone: mmap.mmap) -> list[bytes]:
    return [everyone[start : start + SLOT_BYTES].rstrip(b"\0") for start in range(0, len(everyone), SLOT_BYTES)]


def parse(slot: bytes) -> Slot:
    """Read one generator's slot. An empty slot is that of a generator that has not come yet."""
    step, state, _, reason = slot.decode(errors="replace").split(" ", 3) if slot else ("0", "running", "", "")
    return Slot(int(step), state, reason)


class Barrier:
    """Where generators wait for each other before each step, by way of a file on their volume.

    Its own thread does all the I/O, which a lost share can hold up for minutes.

    `problem` says why the test cannot go on, and `is_stopped` that another generator was told to stop.
    `reason` is what the server's temperature guard gave for either.
    """

    def __init__(self, path: Path, names: list[str], seat: int, silence_s: float) -> None:
        self.all_here = threading.Event()
        self.problem: str | None = None
        self.is_stopped = False
        self.reason = ""
        self._names, self._seat, self._silence_s = names, seat, silence_s
        self._step, self._state = 0, "running"
        self._incomplete_at = 0.0
        self._news = threading.Event()
        self._heard = dict.fromkeys(names, (b"", time.monotonic()))
        self._file = open(files.native.open_existing(str(path), write=True), "r+b", buffering=0)  # noqa: SIM115
        self._thread = threading.Thread(target=self._attend, daemon=True)
        self._thread.start()

    def arrive(self, step: int) -> None:
        """`all_here` is set once every generator has come to this step."""
        self.all_here.clear()
        self._incomplete_at = time.monotonic()
        self._step = step
        self._news.set()

    def lateness_ms(self) -> float:
        """Return the most that this moment can be after the last generator came. None of them started before that."""
        return round((time.monotonic() - self._incomplete_at) * 1000, 1)

    def leave(self, status: str) -> None:
        self._state = status
        self._news.set()
        self._thread.join(_LAST_WORDS_S)

    def _attend(self) -> None:
        try:
            with self._file, files.native.direct(self._file.fileno()):
                self._exchange(mmap.mmap(-1, SLOT_BYTES), mmap.mmap(-1, SLOT_BYTES * len(self._names)))
        except (OSError, ValueError) as error:
            self.problem = f"the other generators cannot be reached: {error}"

    def _exchange(self, own: mmap.mmap, everyone: mmap.mmap) -> None:
        said, met = b"", 0
        while True:
            self._news.clear()
            step, state = self._step, self._state
            if (news := words(step, state)) != said:
                own[:] = (said := news).ljust(SLOT_BYTES, b"\0")
                self._file.seek(self._seat * SLOT_BYTES)
                self._file.write(own)
            if state != "running":
                return
            asked_at = time.monotonic()
            self._file.seek(0)
            self._file.readinto(everyone)
            slowest = min(self._hear(name, slot) for name, slot in zip(self._names, slots(everyone)))
            if met < step <= slowest:
                met = step
                self.all_here.set()
            elif met < step:
                self._incomplete_at = asked_at
            self._news.wait(_POLL_S if met < step else BEAT_S)

    def _hear(self, name: str, slot: bytes) -> int:
        """Return the step that this generator has come to."""
        now = time.monotonic()
        if slot != self._heard[name][0]:
            self._heard[name] = slot, now
        step, state, reason = parse(slot)
        self.reason = self.reason or reason
        quiet_s = now - self._heard[name][1]
        if state == "interrupted":
            self.is_stopped = True
        elif state == "failed":
            self.problem = f"{name} failed"
        elif state == "running" and quiet_s > (self._silence_s if slot else START_TIMEOUT_S):
            self.problem = f"{name} gave no sign of life for {display.duration(quiet_s)}"
        return step


def wait_for_batch(folder: Path, peers: list[str], is_ending: Callable[[], bool]) -> None:
    """Return when each of the tests in the folders `peers`, beside this one, is ready or will never be."""
    if not peers:
        return
    (folder / workdir.READY).touch()
    others = [folder.parent / name for name in peers]
    deadline = time.monotonic() + START_TIMEOUT_S
    for other in others:
        while not (other / workdir.READY).exists() and not is_ending() and time.monotonic() < deadline:
            # The controller follows a test only after it has started all that it could.
            if any((one / workdir.FOLLOWED).exists() for one in (folder, *others)) and not _is_alive(other):
                break
            time.sleep(_BATCH_POLL_S)


def _is_alive(folder: Path) -> bool:
    try:
        return (folder / workdir.LOCK).exists() and workdir.is_running(folder, after_s=_BATCH_POLL_S / 10)
    except FileNotFoundError:
        return False
