"""NVMe Sanitize. The command returns at once, and only the drive's log tells how it went."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass

from ..lab_error import LabError
from . import waiting
from .access import Access
from .nvme_cli import NvmeCli
from .waiting import Progress

ACTIONS = {"nvme-sanitize-block": 2, "nvme-sanitize-crypto": 4}

_EXIT_FAILURE_MODE = 1
_NEVER, _DONE, _RUNNING, _FAILED, _DONE_WITH_DEALLOCATION = range(5)


@dataclass(frozen=True)
class Status:
    """`share` means something only while it runs."""

    state: int
    share: float


def status(cli: NvmeCli) -> Status:
    log = cli.read("sanitize-log")
    # The log stands under the device's name, and its state is a text such as "(1) Success".
    log = log if "sstat" in log else next(iter(log.values()), {})
    state = re.match(r"\((\d+)\)", str(log.get("sstat", {}).get("status")))
    if state is None:
        raise LabError(f"`nvme sanitize-log` printed no status: {log}")
    return Status(int(state[1]), log["sprog"] / 65536)


def under_way(cli: NvmeCli) -> str | None:
    """While a sanitize runs, the drive refuses all I/O, also after a power cycle."""
    now = status(cli) if cli.identity.sanitizes_block or cli.identity.sanitizes_crypto else None
    if now and now.state == _RUNNING:
        return f"an earlier sanitize is still running, at {now.share:.0%}; it cannot be stopped, so wait for it"
    return None


def run(cli: NvmeCli, method: str, access: Access) -> None:
    def poll() -> Progress:
        now = status(cli)
        return Progress(now.state == _RUNNING, now.share)

    # Without --ause, a drive whose sanitize fails stays unusable until one succeeds.
    cli.run("sanitize", f"--sanact={ACTIONS[method]}", "--ause")
    waiting.until_done(access, "sanitize", poll)
    state = status(cli).state
    if state == _FAILED:
        with suppress(LabError):
            cli.run("sanitize", f"--sanact={_EXIT_FAILURE_MODE}")
        raise LabError("the drive reports that the sanitize failed")
    if state not in (_DONE, _DONE_WITH_DEALLOCATION):
        raise LabError(f"the drive accepted the sanitize, but its log has the state {state}")
