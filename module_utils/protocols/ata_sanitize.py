"""ATA SANITIZE, through hdparm. It needs no password, and a drive whose security is frozen may still take it."""

from __future__ import annotations

import re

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
_FROZEN, _RUNNING = "SD1", "SD2"
_SUCCEEDED = "Completed Without Error"


def offered(identify: str) -> list[str]:
    """Return the methods that the output of `hdparm -I` lists."""
    return [name for name, (command, _) in METHODS.items() if command in identify]


def obstacle(path: str) -> str | None:
    """Return why the drive would not take a sanitize. While one runs, the drive takes no I/O, and that is an error."""
    printed = _status(path)
    if _RUNNING in printed:
        raise waiting.earlier_sanitize(_share(printed))
    if _FROZEN in printed:
        return "its sanitize commands are frozen until the drive's power is cut"
    return None


def run(access: Access, method: str) -> None:
    with access.claimed() as claim:
        path = claim.device.path

        def poll() -> Progress:
            printed = _status(path)
            return Progress(_RUNNING in printed, _share(printed))

        tools.run(["hdparm", "--yes-i-know-what-i-am-doing", METHODS[method][1], path], changes=True)
        waiting.until_done(access, "sanitize", poll)
        try:
            printed = tools.run(["hdparm", "--sanitize-status", path])
        except ToolError as error:
            if "SD3" not in str(error):
                raise
            raise LabError("the drive reports that the sanitize failed, and takes no I/O until one succeeds") from None
        if _SUCCEEDED not in printed:
            raise ToolError("the drive does not report that the sanitize was completed")


def _status(path: str) -> str:
    return tools.run(["hdparm", "--sanitize-status", path], check=False)


def _share(printed: str) -> float | None:
    found = re.search(r"Progress: 0x([0-9a-f]+)", printed)
    return int(found[1], 16) / 65536 if found else None
