"""ATA SANITIZE, through hdparm. It needs no password, and a drive whose security is frozen may still take it.

Some adapters do not return the drive's registers, and hdparm then takes them for zeros. It reports every command as
started, and the drive as idle even while it works. So "idle" tells nothing.
"""

from __future__ import annotations

import re

from ..disks.unfinished import SANITIZE
from ..platform.linux.sysfs import Disk
from ..schema.errors import LabError
from ..system import tools
from ..system.tools import ToolError
from . import waiting
from .access import Access
from .waiting import Progress

# For each method, the command that `hdparm -I` lists and the option that sends it.
METHODS = {
    "ata-sanitize-block": ("BLOCK_ERASE_EXT", "--sanitize-block-erase"),
    "ata-sanitize-crypto": ("CRYPTO_SCRAMBLE_EXT", "--sanitize-crypto-scramble"),
}

# The states of the standard's sanitize state machine.
_FROZEN, _RUNNING, _FAILED = "SD1", "SD2", "SD3"
_SUCCEEDED = "Completed Without Error"


def offered(identify: str) -> list[str]:
    """Return the methods that the output of `hdparm -I` lists."""
    return [name for name, (command, _) in METHODS.items() if command in identify]


def obstacle(path: str) -> str | None:
    """Return why the drive would not take a sanitize. While one runs, the drive takes no I/O, and that is an error."""
    printed = _status(path)
    waiting.refuse_if_running(SANITIZE, _progress(printed))
    if _FROZEN in printed:
        return "its sanitize commands are frozen until the drive's power is cut"
    return None


def progress(disk: Disk, work: str) -> Progress | None:
    """After other work than a sanitize, an outcome may be that of an earlier sanitize, so only "running" counts."""
    now = _progress(_status(disk.device.path))
    return now if now and (now.running or work == SANITIZE) else None


def run(access: Access, method: str) -> None:
    with access.claimed() as claim:
        command = ["hdparm", "--yes-i-know-what-i-am-doing", METHODS[method][1], claim.device.path]
        try:
            with waiting.noted(SANITIZE, claim.device), waiting.followed(access, SANITIZE, progress):
                tools.run(command, changes=True)
        except waiting.WorkFailedError as error:
            raise LabError(f"{error}, and takes no I/O until one succeeds") from None


def _status(path: str) -> str:
    """A drive whose sanitize has failed aborts this command, and hdparm then names the state in its error."""
    try:
        return tools.run(["hdparm", "--sanitize-status", path])
    except ToolError as error:
        return str(error)


def _progress(printed: str) -> Progress | None:
    if _RUNNING in printed:
        found = re.search(r"Progress: 0x([0-9a-f]+)", printed)
        return Progress(running=True, share=int(found[1], 16) / 65536 if found else None)
    if _FAILED in printed or _SUCCEEDED in printed:
        return Progress(running=False, has_failed=_FAILED in printed)
    return None
