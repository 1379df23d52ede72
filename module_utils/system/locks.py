"""Taking a file lock without waiting for ever."""

from __future__ import annotations

import sys
import time

from . import windows_code

if sys.platform == "win32":
    import ctypes
    import struct

    win32 = windows_code.load("system.win32")

    _EXCLUSIVE_AND_AT_ONCE = 3
    # Far past any end of the file, because nobody else can read or write a locked range.
    _PLACE = 2**62

    def _try(descriptor: int) -> bool:
        try:
            overlapped = ctypes.create_string_buffer(struct.pack("<16xQ8x", _PLACE))
            win32.lock_range(win32.handle_of(descriptor), _EXCLUSIVE_AND_AT_ONCE, 0, 1, 0, overlapped)
        except OSError as error:
            if error.winerror != win32.LOCK_VIOLATION:
                raise
            return False
        return True

else:
    import fcntl

    def _try(descriptor: int) -> bool:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True


def acquire(descriptor: int, timeout_s: float = 0.0, pause_s: float = 0.02) -> bool:
    deadline = time.monotonic() + timeout_s
    while not _try(descriptor):
        if time.monotonic() >= deadline:
            return False
        time.sleep(pause_s)
    return True
