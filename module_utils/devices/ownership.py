"""The note beside a scratch file which shows that ssdlab made it and that nothing else wrote to it since."""

from __future__ import annotations

import json
import os
from pathlib import Path

from .. import atomic


def _note(path: Path) -> Path:
    return path.with_name(f".{path.name}.ssdlab")


def claim(path: Path, file: os.stat_result, *, writing: bool) -> None:
    """While ssdlab is `writing`, and so after a crash too, the modification time proves nothing."""
    state = {"inode": file.st_ino, "size": file.st_size, "modified_ns": None if writing else file.st_mtime_ns}
    atomic.write_text(_note(path), json.dumps(state))


def is_ours(path: Path, file: os.stat_result) -> bool:
    try:
        if _note(path).lstat().st_uid != file.st_uid:
            return False
        state = json.loads(_note(path).read_text(encoding="utf-8"))
        if state["inode"] != file.st_ino:
            return False
        if state["modified_ns"] is None:
            # An erase passes through size 0.
            return file.st_size in (0, state["size"])
        return bool(state["modified_ns"] == file.st_mtime_ns)
    except (OSError, ValueError, KeyError, TypeError):
        return False
