"""Saying how to go on when a playbook ends before its run does, as after Ctrl-C.

Only the workers know the run, and only the playbook's own process lives to the end. They share a page of memory.
"""

from __future__ import annotations

import atexit
import mmap
import os
from contextlib import suppress
from pathlib import Path

from ansible.utils.display import Display

from ...module_utils.schema.errors import LabError
from ..runs import outcome
from ..runs.folder import RunFolder

_LONGEST_PATH = 4096
_shared = mmap.mmap(-1, _LONGEST_PATH)


def watch(run: RunFolder | None) -> None:
    """Name the run that this playbook works on, or None once all has been said about it."""
    _shared[:] = os.fsencode(run.path if run else "").ljust(_LONGEST_PATH, b"\0")


@atexit.register
def _say() -> None:
    if path := os.fsdecode(_shared[:].rstrip(b"\0")):
        with suppress(LabError, OSError):
            if words := outcome.how_to_go_on(RunFolder(Path(path))):
                Display().display(words)
