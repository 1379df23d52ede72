"""The note beside a scratch file which shows that ssdlab made it and that nothing else wrote to it since."""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..system import atomic

_BEAT_S = 0.5
# How long after the last beat a write may still have been ssdlab's own.
_MARGIN_NS = 3 * 10**9


def _note(path: Path) -> Path:
    return path.with_name(f".{path.name}.ssdlab")


def claim(path: Path, file: os.stat_result, *, writing: bool) -> None:
    """While ssdlab is `writing`, the file's modification time is held against that of the note."""
    state = {"inode": file.st_ino, "size": file.st_size, "modified_ns": None if writing else file.st_mtime_ns}
    atomic.write_text(_note(path), json.dumps(state))


@contextmanager
def writing(path: Path, file: os.stat_result) -> Iterator[None]:
    """Touch the note all through this block, so that after a crash it tells when ssdlab stopped writing."""
    claim(path, file, writing=True)
    done = threading.Event()

    def beat() -> None:
        while not done.wait(_BEAT_S):
            with suppress(OSError):
                os.utime(_note(path))

    beating = threading.Thread(target=beat, daemon=True)
    beating.start()
    try:
        yield
    finally:
        done.set()
        beating.join()


def was_left_open(path: Path) -> bool:
    return json.loads(_note(path).read_text(encoding="utf-8"))["modified_ns"] is None


def is_ours(path: Path, file: os.stat_result) -> bool:
    try:
        note = _note(path).lstat()
        if note.st_uid != file.st_uid:
            return False
        state = json.loads(_note(path).read_text(encoding="utf-8"))
        if state["inode"] != file.st_ino:
            return False
        if state["modified_ns"] is None:
            # An erase passes through size 0.
            return file.st_size in (0, state["size"]) and file.st_mtime_ns <= note.st_mtime_ns + _MARGIN_NS
        return bool(state["modified_ns"] == file.st_mtime_ns)
    except (OSError, ValueError, KeyError, TypeError):
        return False
