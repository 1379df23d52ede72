"""A test's folder on the host: following its runner, and taking its files away.

Each poll compiles what this imports, while the test runs.
"""

from __future__ import annotations

import base64
import contextlib
import json
import shutil
import time
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypedDict

from ..schema.errors import LabError
from ..system import atomic, kernel_files, lease, locks

JOURNAL = "journal.jsonl"
RESERVED_SPACE = "reserved-space"
PROGRAM = "runner.pyz"
SPEC = "spec.json"
LOCK = "runner.lock"
LOG = "runner.log"
BOOT = "boot"
PASSWORD = "password"
INPUT = "input"
STOP = "stop"
READY = "ready"
FOLLOWED = "followed"
REQUEST = "request.json"
ANSWER = "answer.json"
CHECKPOINT = "checkpoint.json"

_CHUNK = 4 * 2**20
_POLL_S = 0.05
_FULL_BYTES = 2**21


class PollReply(TypedDict):
    """The answer to one poll of a runner.

    `data` is the next part of the journal in Base64, and with `more` the rest did not fit.
    The runner waits for an answer to its `request`. `holder` is the playbook that has the host's lease.
    """

    running: bool
    data: str
    more: bool
    rebooted: bool
    full: bool
    request: dict[str, Any] | None
    holder: str | None


class Piece(TypedDict):
    """A part of one of a test's files.

    `data` is a part of the file `name`, compressed and in Base64.
    """

    name: str
    offset: int
    data: str


class Fetched(TypedDict):
    pieces: list[Piece]
    next: list[int] | None


def stop(folder: Path) -> None:
    (folder / STOP).touch()


@contextlib.contextmanager
def requesting(folder: Path, request: dict[str, Any]) -> Iterator[Callable[[], bool]]:
    """Leave a request for the controller within this block, and lend a way to tell whether it has been answered."""
    take_answer(folder)
    atomic.write_text(folder / REQUEST, json.dumps(request))
    try:
        yield (folder / ANSWER).exists
    finally:
        (folder / REQUEST).unlink(missing_ok=True)


def answer(folder: Path, wish: str, text: str) -> None:
    """Answer the request for a wish. A call that is repeated, because its reply was lost, answers no later one."""
    if (_read_json(folder / REQUEST) or {}).get("wish") == wish:
        (folder / REQUEST).unlink(missing_ok=True)
        atomic.write_text(folder / ANSWER, text)


def take_answer(folder: Path) -> dict[str, Any] | None:
    data = _read_json(folder / ANSWER)
    (folder / ANSWER).unlink(missing_ok=True)
    return data


def is_running(folder: Path, after_s: float = 0.0) -> bool:
    """Tell whether the runner is alive, after waiting up to `after_s` for it to end.

    The runner holds a lock for as long as it lives, which unlike a process id cannot be reused.
    """
    with (folder / LOCK).open("ab") as stream:
        return not locks.acquire(stream.fileno(), after_s, _POLL_S)


def follow(folder: Path, offset: int, wait_s: float) -> PollReply:
    """Wait up to `wait_s` for the runner to end or to make a request, then return the journal from `offset`."""
    with contextlib.suppress(OSError):  # The disk may be full.
        (folder / FOLLOWED).touch()
    lease.touch(folder.with_name(lease.NAME))
    deadline = time.monotonic() + wait_s
    while (running := is_running(folder)) and time.monotonic() < deadline and not (folder / REQUEST).exists():
        time.sleep(_POLL_S)
    data = _read(folder / JOURNAL, offset, _CHUNK)
    return {
        "running": running,
        "data": base64.b64encode(data).decode(),
        "more": len(data) == _CHUNK,
        "rebooted": kernel_files.has_rebooted((folder / BOOT).read_text(encoding="utf-8")),
        "full": shutil.disk_usage(folder).free < _FULL_BYTES,
        "request": _read_json(folder / REQUEST) if running else None,
        "holder": lease.read(folder.with_name(lease.NAME)),
    }


def fetch(folder: Path, file: int, offset: int) -> Fetched:
    """Return pieces of the job files and fio's output, from that place on, and the `next` place or None.

    It writes nothing, so it works on a full disk.
    """
    own = (PROGRAM, SPEC, LOCK, BOOT, PASSWORD, JOURNAL, RESERVED_SPACE, REQUEST, ANSWER, CHECKPOINT)
    paths = [path for path in sorted(folder.iterdir()) if path.is_file() and path.name not in own]
    paths = [path for path in paths if path.stat().st_size]
    pieces, room = list[Piece](), _CHUNK
    while file < len(paths) and room > 0:
        data = _read(paths[file], offset, _CHUNK)
        packed = base64.b64encode(zlib.compress(data)).decode()
        pieces.append({"name": paths[file].name, "offset": offset, "data": packed})
        room -= len(packed)
        file, offset = (file, offset + _CHUNK) if len(data) == _CHUNK else (file + 1, 0)
    return {"pieces": pieces, "next": [file, offset] if file < len(paths) else None}


def remove(folder: Path, leaving: str | None = None) -> None:
    """Remove a test's folder, and the lease of a playbook that is `leaving` the host."""
    if is_running(folder) or not (folder / SPEC).is_file():
        raise LabError(f"{folder} is not the folder of a finished test")
    shutil.rmtree(folder)
    lease.release(folder.with_name(lease.NAME), leaving or "")


def _read_json(path: Path) -> dict[str, Any] | None:
    try:
        return dict(json.loads(path.read_bytes()))
    except FileNotFoundError:
        return None


def _read(path: Path, offset: int, size: int) -> bytes:
    with path.open("rb") as stream:
        stream.seek(offset)
        return stream.read(size)
