"""A test's folder on the host: starting the runner in it, following it, and taking its files away."""

from __future__ import annotations

import base64
import contextlib
import os
import shutil
import sys
import time
import zipfile
import zlib
from pathlib import Path
from typing import Any

from ..host import locks, state
from ..lab_error import LabError
from . import journal
from .native import native

PROGRAM = "runner.pyz"
SPEC = "spec.json"
LOCK = "runner.lock"
LOG = "runner.log"
BOOT = "boot"
PASSWORD = "password"
INPUT = "input"
STOP = "stop"

_CHUNK = 4 * 2**20
# Mounting a share can take two minutes.
_START_PATIENCE_S = 180.0
_POLL_S = 0.05
_FULL_BYTES = 2**21


def start(
    folder: Path, program: bytes, spec: str, inputs: str | None = None, password: str | None = None
) -> int | None:
    """Start the runner detached, and return its process id once it holds the device.

    `inputs` is a zip file of what the jobs read, and `password` that of the share. A call that is repeated, because
    its reply was lost, starts nothing.
    """
    if (folder / LOCK).exists():
        return None
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        (folder / journal.NAME).touch()
        (folder / PROGRAM).write_bytes(program)
        (folder / SPEC).write_text(spec, encoding="utf-8")
        (folder / BOOT).write_text(state.boot_mark(), encoding="utf-8")
        if inputs:
            with zipfile.ZipFile(inputs) as archive:
                archive.extractall(folder / INPUT)
        sync(folder)
        if password:
            (folder / PASSWORD).write_text(password, encoding="utf-8")
        (folder / LOCK).touch(exist_ok=False)
    except (OSError, zipfile.BadZipFile) as error:
        shutil.rmtree(folder)
        raise LabError(f"the test could not be put in {folder}: {error}") from None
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
    take_password(folder)
    said = (folder / LOG).read_text(encoding="utf-8", errors="replace").strip().splitlines()
    raise LabError(f"the runner did not start: {said[-1] if said else 'it gave no reason'}")


def take_password(folder: Path) -> str:
    """It is on the disk only until the runner has read it."""
    path = folder / PASSWORD
    password = path.read_text(encoding="utf-8") if path.exists() else ""
    path.unlink(missing_ok=True)
    return password


def sync(folder: Path) -> None:
    """Have the files outlast a crash of the host."""
    for path in (path for path in folder.iterdir() if path.is_file() and path.name not in (LOCK, LOG)):
        with path.open("ab") as stream:
            os.fsync(stream.fileno())


def stop(folder: Path) -> dict[str, Any]:
    (folder / STOP).touch()
    return {}


def is_running(folder: Path) -> bool:
    """The runner holds a lock for as long as it lives, which unlike a process id cannot be reused."""
    with (folder / LOCK).open("ab") as stream:
        return not locks.acquire(stream.fileno())


def follow(folder: Path, offset: int, wait_s: float) -> dict[str, Any]:
    """Wait up to `wait_s` for the runner to end, then return the journal from `offset`."""
    deadline = time.monotonic() + wait_s
    while (running := is_running(folder)) and time.monotonic() < deadline:
        time.sleep(_POLL_S)
    data = _read(folder / journal.NAME, offset, _CHUNK)
    return {
        "running": running,
        "data": base64.b64encode(data).decode(),
        "more": len(data) == _CHUNK,
        "rebooted": state.has_rebooted((folder / BOOT).read_text(encoding="utf-8")),
        "full": shutil.disk_usage(folder).free < _FULL_BYTES,
    }


def fetch(folder: Path, file: int, offset: int) -> dict[str, Any]:
    """Return pieces of the job files and fio's output, from that place on, and the `next` place or None.

    It writes nothing, so it works on a full disk.
    """
    own = (PROGRAM, SPEC, LOCK, BOOT, PASSWORD, journal.NAME, journal.BALLAST)
    paths = [path for path in sorted(folder.iterdir()) if path.is_file() and path.name not in own]
    paths = [path for path in paths if path.stat().st_size]
    pieces, room = [], _CHUNK
    while file < len(paths) and room > 0:
        data = _read(paths[file], offset, _CHUNK)
        packed = base64.b64encode(zlib.compress(data)).decode()
        pieces.append({"name": paths[file].name, "offset": offset, "data": packed})
        room -= len(packed)
        file, offset = (file, offset + _CHUNK) if len(data) == _CHUNK else (file + 1, 0)
    return {"pieces": pieces, "next": [file, offset] if file < len(paths) else None}


def remove(folder: Path) -> dict[str, Any]:
    if is_running(folder) or not (folder / SPEC).is_file():
        raise LabError(f"{folder} is not the folder of a finished test")
    shutil.rmtree(folder)
    with contextlib.suppress(OSError):  # The host's and the run's folders go with their last test.
        folder.parent.rmdir()
        folder.parent.parent.rmdir()
    return {}


def _read(path: Path, offset: int, size: int) -> bytes:
    with path.open("rb") as stream:
        stream.seek(offset)
        return stream.read(size)
