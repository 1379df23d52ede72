"""NVMe Sanitize. The command returns at once, and only the drive's log tells how it went."""

from __future__ import annotations

import struct
from contextlib import suppress

from ..disks.unfinished import SANITIZE
from ..schema.errors import LabError
from . import waiting
from .access import Access
from .nvme_cli import SANITIZE_LOG, NvmeCli, RejectedError
from .waiting import Progress

ACTIONS = {"nvme-sanitize-block": 2, "nvme-sanitize-crypto": 4}

_EXIT_FAILURE_MODE = 1
# Without this, a drive whose sanitize fails stays unusable until one succeeds.
_ALLOW_UNRESTRICTED_EXIT = 8
_DONE, _RUNNING, _FAILED, _DONE_WITH_DEALLOCATION = range(1, 5)


def progress(cli: NvmeCli) -> Progress | None:
    """Return what the drive's log says of its last sanitize, or None if it names none or an unknown state."""
    if not (cli.identity.sanitizes_block or cli.identity.sanitizes_crypto):
        return None
    done, status = struct.unpack_from("<2H", cli.log(SANITIZE_LOG))
    state = status & 7
    if state == _RUNNING:
        return Progress(running=True, share=done / 65536)
    if state in (_DONE, _FAILED, _DONE_WITH_DEALLOCATION):
        return Progress(running=False, has_failed=state == _FAILED)
    return None


def obstacle(cli: NvmeCli) -> str | None:
    """Return why a sanitize could not be followed. While one runs, the drive takes no I/O, and that is an error."""
    try:
        waiting.refuse_if_running(SANITIZE, progress(cli))
    except RejectedError:
        return "the drive does not give its sanitize log, so the end of a sanitize could not be seen"
    return None


def run(cli: NvmeCli, method: str, access: Access) -> None:
    try:
        with waiting.noted(SANITIZE, access.disk().device):
            cli.sanitize(ACTIONS[method] | _ALLOW_UNRESTRICTED_EXIT)
            waiting.until_done(access, SANITIZE, lambda *_: progress(cli))
    except waiting.WorkFailedError:
        with suppress(LabError):
            cli.sanitize(_EXIT_FAILURE_MODE)
        raise
