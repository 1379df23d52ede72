"""Files that stand in for a drive, on Windows."""

from __future__ import annotations

import ctypes
import mmap
import os
import re
import struct
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ...schema.errors import LabError
from ...system import win32

_END_OF_FILE = 6
_DELETE_ON_CLOSE = 0x04000000
_PAGE = 4096
_SECONDS_FROM_1601_TO_1970 = 11_644_473_600


def is_place_for_a_file(path: Path) -> bool:
    """Tell whether the path is ordinary: not a device, a share, a reserved name such as NUL, or a file's stream."""
    return re.fullmatch(r"[A-Za-z]:\\[^:]+", os.path.abspath(path)) is not None


def refusal(path: str, file: os.stat_result) -> str | None:
    """Windows itself refuses to open a file that another program holds."""
    return None


def holds(path: str) -> list[str]:
    return []


def open_existing(path: str, *, write: bool) -> int:
    try:
        return win32.open_unbuffered(path, win32.READ | win32.WRITE * write, flags=win32.OPEN_LINK_ITSELF)
    except OSError as error:
        if error.winerror == win32.SHARING_VIOLATION:
            raise LabError(f"{path} is in use: a program or Windows holds it, as for a mounted disk image") from None
        raise


def create(path: str) -> int:
    return win32.open_unbuffered(path, win32.READ | win32.WRITE, mode=win32.CREATE_NEW)


def set_length(descriptor: int, size: int) -> None:
    win32.set_file(win32.handle_of(descriptor), _END_OF_FILE, struct.pack("<q", size), 8)


def set_size(descriptor: int, size: int) -> None:
    """NTFS runs writes past the last written byte one at a time, and zeroes up to them. So that is done here."""
    set_length(descriptor, size)
    if size:
        with mmap.mmap(-1, _PAGE) as page:
            os.lseek(descriptor, size - _PAGE, os.SEEK_SET)
            os.write(descriptor, page)


def bytes_held(path: Path) -> int:
    return path.stat().st_size


def fix_modification_time(descriptor: int) -> None:
    """Windows would otherwise set it when the file is closed, after it has been noted."""
    now = struct.pack("<Q", round((time.time() + _SECONDS_FROM_1601_TO_1970) * 10**7))
    win32.set_file_time(win32.handle_of(descriptor), None, None, now)


def drop_cache(path: str) -> None:
    """Do nothing. fio opens the file unbuffered once, for which Windows drops its cache."""


@contextmanager
def direct(descriptor: int) -> Iterator[None]:
    """Every handle is unbuffered already."""
    yield


@contextmanager
def probe_beside(path: Path, folder: Path) -> Iterator[int]:
    """Lend the descriptor of a file that lasts as long as it is open.

    It shows too whether fio can be given such a name.
    """
    name = str(folder / f".{uuid.uuid4().hex[:8]}{path.name}")
    descriptor = win32.open_unbuffered(name, win32.READ | win32.WRITE, mode=win32.CREATE_NEW, flags=_DELETE_ON_CLOSE)
    try:
        if _for_fio(name) is None:
            raise LabError(
                f"fio cannot be given the path {path}: the host's code page lacks some of its letters, "
                "and its volume keeps no short names; use another path"
            )
        yield descriptor
    finally:
        os.close(descriptor)


def name_for_fio(path: str) -> str:
    name = _for_fio(path)
    if name is None:
        raise LabError(f"fio cannot be given the path {path}: the host's code page lacks some of its letters")
    return name


def _for_fio(path: str) -> str | None:
    """fio.exe reads names in the host's code page."""
    with suppress(UnicodeEncodeError):
        path.encode("mbcs")
        return path
    short = ctypes.create_unicode_buffer(32768)
    with suppress(OSError, UnicodeEncodeError):
        win32.short_path(path, short, len(short))
        short.value.encode("mbcs")
        return short.value
    return None
