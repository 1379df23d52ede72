"""Erasing by writing zeros, for a device that has neither a purge nor discard."""

from __future__ import annotations

import mmap
import os

from ..disks import files
from ..system import command_log
from .access import Access

_BLOCK_BYTES = 8 * 2**20


def run(access: Access) -> None:
    """This takes as long as one sequential fill. It has no time limit, since every write shows that it goes on."""
    with access.claimed() as claim, files.native.direct(claim.descriptor), mmap.mmap(-1, _BLOCK_BYTES) as zeros:
        capacity, written, told = claim.device.capacity, 0, None
        with command_log.system_call("write", claim.device.path, f"{capacity} bytes of zeros"):
            os.lseek(claim.descriptor, 0, os.SEEK_SET)
            while written < capacity:
                if (percent := 100 * written // capacity) != told:
                    access.tell(f"the overwrite is at {percent}%")
                    told = percent
                with memoryview(zeros)[: capacity - written] as block:
                    written += os.write(claim.descriptor, block)
            os.fsync(claim.descriptor)
