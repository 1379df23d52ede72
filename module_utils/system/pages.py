"""Buffers for a drive's own commands."""

from __future__ import annotations

import ctypes
import mmap
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def allocated(length: int) -> Iterator[tuple[mmap.mmap, int]]:
    """Lend zeroed whole pages with room for `length` bytes, and their address.

    The kernel may let the drive write straight into the buffer. Some drives ignore an offset within a page, or write
    more than they were asked for, and in a buffer from the heap they would overwrite other objects.
    """
    with mmap.mmap(-1, max(1, -(-length // mmap.PAGESIZE)) * mmap.PAGESIZE) as buffer:
        yield buffer, ctypes.addressof(ctypes.c_char.from_buffer(buffer))
