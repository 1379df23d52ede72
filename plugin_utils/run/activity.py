"""What a run's playbook is doing on each host just now. Its workers write that, and `ssdlab status` reads it.

These notes are no results. One that is missing or damaged only says that nothing is known.
"""

from __future__ import annotations

import shutil
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

from pydantic import BaseModel, Field, ValidationError

from ...module_utils.system import atomic
from . import playbook_process
from .folder import RunFolder
from .test_record import PhaseCost

Note = TypeVar("Note", bound=BaseModel)

_BEAT_S = 5.0
# A playbook whose workers have written nothing for this long is not working.
SILENCE_S = 30.0
_LOOK_S = 2.0


class RunnerNote(BaseModel):
    """Where a runner stands. Its `figures` are of an interval of `interval_s`, and reached the controller at `time`."""

    test: str
    generator: str | None = None
    phase: str = ""
    load: str | None = None
    figures: dict[str, float | None] = Field(default_factory=dict)
    interval_s: float = 0.0
    time: float
    time_left: list[PhaseCost]


class HostNote(BaseModel):
    """A worker of the playbook `process` `began` a `task`, and was still at it at `time`."""

    process: str
    task: str
    began: float
    time: float = 0.0
    heard: float | None = None
    progress: str | None = None
    runners: dict[str, RunnerNote] = Field(default_factory=dict)


class PlaybookNote(BaseModel):
    """The playbook that took the run at `time`. Its `inventories` and its `limit` have given it its `hosts`."""

    process: str
    time: float
    inventories: list[str]
    hosts: list[str]
    limit: str | None = None
    has_reported: bool = False


class Activity:
    """A worker's note on its host, which it writes at each change and every few seconds."""

    def __init__(self, run: RunFolder, host: str, process: str, task: str) -> None:
        self._path, self._lock = _host_path(run, host), threading.Lock()
        earlier = read_host(run, host)
        self._note = HostNote(process=process, task=task, began=time.time(), heard=earlier.heard if earlier else None)
        # Until another test is prepared, the last that was known of a runner stays worth knowing.
        if earlier and task not in ("erase", "workload"):
            self._note.runners = earlier.runners
        self._write()
        threading.Thread(target=self._beat, daemon=True).start()

    def hear(self) -> None:
        self._note.heard = time.time()
        self._write()

    def tell(self, progress: str) -> None:
        self._note.progress = progress
        self._write()

    def follow(self, runner: RunnerNote) -> None:
        self._note.runners = {**self._note.runners, f"{runner.test} {runner.generator}": runner}
        self._write()

    def _beat(self) -> None:
        while True:
            time.sleep(_BEAT_S)
            self._write()

    def _write(self) -> None:
        with self._lock:
            self._note.time = time.time()
            _write(self._path, self._note)


def begin(run: RunFolder, note: PlaybookNote) -> None:
    with suppress(OSError):
        (_folder(run) / "hosts").mkdir(parents=True, exist_ok=True)
    _write(_folder(run) / "playbook.json", note)


def end(run: RunFolder, *, is_complete: bool) -> None:
    """Note that the run's report has been written. How its playbook had its hosts is kept for a resume."""
    playbook = read_playbook(run)
    shutil.rmtree(_folder(run), ignore_errors=True)
    if playbook and not is_complete:
        begin(run, playbook.model_copy(update={"has_reported": True}))


def lacks_its_end(run: RunFolder) -> bool:
    """Tell whether the run's last playbook has yet to restore its hosts or to write its report."""
    playbook = read_playbook(run)
    return playbook is not None and not playbook.has_reported


def read_host(run: RunFolder, host: str) -> HostNote | None:
    return _read(HostNote, _host_path(run, host))


def read_playbook(run: RunFolder) -> PlaybookNote | None:
    return _read(PlaybookNote, _folder(run) / "playbook.json")


def find_last_sign(run: RunFolder, process: str) -> float | None:
    """Return when a playbook last wrote any note."""
    notes = (_read(HostNote, path) for path in (_folder(run) / "hosts").glob("*.json"))
    return max((one.time for one in (read_playbook(run), *notes) if one and one.process == process), default=None)


def is_at_work(run: RunFolder, process: str) -> bool:
    """Tell whether a playbook is alive. One of another controller shows that only by its notes."""
    if playbook_process.is_of_this_controller(process):
        return not playbook_process.has_ended(process)
    return time.time() - (find_last_sign(run, process) or 0) < SILENCE_S


def shows_life(look: Callable[[], tuple[float, float] | None], silence_s: float) -> bool:
    """Watch something until it gives a new sign of life, or until it has been silent for `silence_s`.

    `look` returns the time of its last sign and the seconds since, or None if there is nothing to watch.
    """
    first, began = look(), time.monotonic()
    if first is None:
        return False
    while max(first[1], 0) + time.monotonic() - began < silence_s:
        time.sleep(_LOOK_S)
        if (latest := look()) is None or latest[0] != first[0]:
            return latest is not None
    return False


def _folder(run: RunFolder) -> Path:
    return run.path / ".activity"


def _host_path(run: RunFolder, host: str) -> Path:
    return _folder(run) / "hosts" / f"{quote(host, safe='')}.json"


def _read(model: type[Note], path: Path) -> Note | None:
    with suppress(OSError, ValidationError):
        return model.model_validate_json(path.read_bytes())
    return None


def _write(path: Path, note: BaseModel) -> None:
    with suppress(OSError), atomic.replacing_bytes(path, sync=False) as stream:
        stream.write(note.model_dump_json().encode())
