"""A test's folder on the host: starting the runner in it, following it, and taking its files away."""

from __future__ import annotations

import base64
import contextlib
import shutil
import sys
import time
import zipfile
from pathlib import Path
from typing import Any

from ..host import locks
from ..lab_error import LabError
from . import journal
from .native import native

PROGRAM = "runner.pyz"
SPEC = "spec.json"
LOCK = "runner.lock"
LOG = "runner.log"
ARCHIVE = "raw.zip"
INPUT = "input"
STOP = "stop"

_CHUNK = 4 * 2**20
_START_PATIENCE_S = 60.0
_POLL_S = 0.05


def start(folder: Path, program: bytes, spec: str, inputs: str | None = None) -> int:
    """Start the runner detached, and return its process id once it holds the device.

    `inputs` is a zip file of what the jobs read.
    """
    try:
        folder.mkdir(mode=0o700, parents=True)
    except FileExistsError:
        raise LabError(
            f"{folder} holds an earlier attempt at this test; collect it, or use another lab_run_id"
        ) from None
    (folder / journal.NAME).touch()
    (folder / PROGRAM).write_bytes(program)
    (folder / SPEC).write_text(spec, encoding="utf-8")
    if inputs:
        _unpack(inputs, folder / INPUT)
    runner = native.spawn_detached([sys.executable, "-I", str(folder / PROGRAM), "run", str(folder)], folder / LOG)
    deadline = time.monotonic() + _START_PATIENCE_S
    while time.monotonic() < deadline:
        exited = runner.poll() is not None
        if next(journal.read(folder), None):
            return runner.pid
        if exited:
            break
        time.sleep(_POLL_S / 5)
    runner.kill()
    said = (folder / LOG).read_text(encoding="utf-8", errors="replace").strip().splitlines()
    raise LabError(f"the runner did not start: {said[-1] if said else 'it gave no reason'}")


def _unpack(inputs: str, target: Path) -> None:
    try:
        with zipfile.ZipFile(inputs) as archive:
            archive.extractall(target)
    except (OSError, zipfile.BadZipFile) as error:
        shutil.rmtree(target.parent)
        raise LabError(f"the test's input could not be put in {target}: {error}") from None


def is_running(folder: Path) -> bool:
    """The runner holds a lock for as long as it lives, which unlike a process id cannot be reused."""
    with (folder / LOCK).open("ab") as stream:
        return not locks.acquire(stream.fileno())


def follow(folder: Path, offset: int, wait_s: float) -> dict[str, Any]:
    """Wait up to `wait_s` for the runner to end, then return the journal from `offset`."""
    deadline = time.monotonic() + wait_s
    while (running := is_running(folder)) and time.monotonic() < deadline:
        time.sleep(_POLL_S)
    return {"running": running, **_chunk(folder / journal.NAME, offset)}


def fetch(folder: Path, offset: int) -> dict[str, Any]:
    """Return a piece of an archive of the job files and fio's output. Offset 0 packs it."""
    if offset == 0:
        own = (PROGRAM, SPEC, LOCK, ARCHIVE, journal.NAME)
        with zipfile.ZipFile(folder / ARCHIVE, "w", zipfile.ZIP_DEFLATED) as archive:
            for path in sorted(folder.iterdir()):
                if path.is_file() and path.name not in own and path.stat().st_size:
                    archive.write(path, path.name)
    return _chunk(folder / ARCHIVE, offset)


def remove(folder: Path) -> dict[str, Any]:
    if is_running(folder) or not (folder / SPEC).is_file():
        raise LabError(f"{folder} is not the folder of a finished test")
    shutil.rmtree(folder)
    with contextlib.suppress(OSError):  # The host's and the run's folders go with their last test.
        folder.parent.rmdir()
        folder.parent.parent.rmdir()
    return {}


def _chunk(path: Path, offset: int) -> dict[str, Any]:
    with path.open("rb") as stream:
        stream.seek(offset)
        data = stream.read(_CHUNK)
    return {"data": base64.b64encode(data).decode(), "more": len(data) == _CHUNK}
