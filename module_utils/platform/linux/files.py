"""Files that stand in for a drive, on Linux."""

from __future__ import annotations

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from . import usage


def is_place_for_a_file(path: Path) -> bool:
    return path.parts[1] not in ("dev", "proc", "sys") or path.parts[1:3] == ("dev", "shm")


def refusal(path: str, file: os.stat_result) -> str | None:
    """Return words that follow the file's path, or None if nothing else reaches its blocks."""
    return usage.reason_for_file(path, file)


def holds(path: str) -> list[str]:
    return usage.describe_contents(path)


def open_existing(path: str, *, write: bool) -> int:
    return os.open(path, (os.O_RDWR if write else os.O_RDONLY) | os.O_NOFOLLOW | os.O_NONBLOCK)


def create(path: str) -> int:
    return os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)


def set_length(descriptor: int, size: int) -> None:
    os.ftruncate(descriptor, size)


def set_size(descriptor: int, size: int) -> None:
    set_length(descriptor, size)
    if size:
        os.posix_fallocate(descriptor, 0, size)


def bytes_held(path: Path) -> int:
    return path.stat().st_blocks * 512


def fix_modification_time(descriptor: int) -> None:
    """Do nothing, since each write has set the time already."""


def drop_cache(path: str) -> None:
    with open(path, "rb", buffering=0) as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


@contextmanager
def direct(descriptor: int) -> Iterator[None]:
    """Keep the descriptor's I/O out of the page cache within this block."""
    flags = fcntl.fcntl(descriptor, fcntl.F_GETFL)
    fcntl.fcntl(descriptor, fcntl.F_SETFL, flags | os.O_DIRECT)
    try:
        yield
    finally:
        fcntl.fcntl(descriptor, fcntl.F_SETFL, flags)


@contextmanager
def probe_beside(path: Path, folder: Path) -> Iterator[int]:
    """Lend the descriptor of a nameless file in the folder."""
    with tempfile.TemporaryFile(dir=folder) as probe:
        yield probe.fileno()


def name_for_fio(path: str) -> str:
    return path
