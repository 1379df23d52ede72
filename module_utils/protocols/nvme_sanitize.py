"""NVMe Sanitize. The command returns at once, and only the drive's log tells how it went."""

from __future__ import annotations

import struct
from contextlib import suppress
from dataclasses import dataclass

from ..schema.errors import LabError
from ..system.tools import ToolError
from . import waiting
from .access import Access
from .nvme_cli import SANITIZE_LOG, NvmeCli, RejectedError
from .waiting import Progress

ACTIONS = {"nvme-sanitize-block": 2, "nvme-sanitize-crypto": 4}

_EXIT_FAILURE_MODE = 1
# Without this, a drive whose sanitize fails stays unusable until one succeeds.
_ALLOW_UNRESTRICTED_EXIT = 8
_NEVER, _DONE, _RUNNING, _FAILED, _DONE_WITH_DEALLOCATION = range(5)


@dataclass(frozen=True)
class Status:
    """What the sanitize log of an NVMe drive says.

    `share` means something only while it runs.
    """

    state: int
    share: float


def status(cli: NvmeCli) -> Status:
    progress, state = struct.unpack_from("<2H", cli.log(SANITIZE_LOG))
    return Status(state & 7, progress / 65536)


def obstacle(cli: NvmeCli) -> str | None:
    """Return why a sanitize could not be followed. While one runs, the drive takes no I/O, and that is an error."""
    if not (cli.identity.sanitizes_block or cli.identity.sanitizes_crypto):
        return None
    try:
        now = status(cli)
    except RejectedError:
        return "the drive does not give its sanitize log, so the end of a sanitize could not be seen"
    if now.state == _RUNNING:
        raise waiting.earlier_sanitize(now.share)
    return None


def run(cli: NvmeCli, method: str, access: Access) -> None:
    def poll() -> Progress:
        now = status(cli)
        return Progress(now.state == _RUNNING, now.share)

    cli.sanitize(ACTIONS[method] | _ALLOW_UNRESTRICTED_EXIT)
    try:
        waiting.until_done(access, "sanitize", poll)
        state = status(cli).state
    except RejectedError as error:
        raise LabError(f"the sanitize may still be running, but {error}") from None
    if state == _FAILED:
        with suppress(LabError):
            cli.sanitize(_EXIT_FAILURE_MODE)
        raise ToolError("the drive reports that the sanitize failed")
    if state not in (_DONE, _DONE_WITH_DEALLOCATION):
        raise ToolError(f"the drive accepted the sanitize, but its log has the state {state}")
