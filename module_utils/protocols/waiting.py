"""Following a sanitize or a format to its end, so that nothing else is sent to a drive that may still be at work.

The work has ended when the drive says so. If the drive does not tell, it has ended when the drive can be read again.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from ..disks import block, unfinished
from ..disks.block import Disk
from ..schema import display
from ..schema.devices import Device
from ..schema.errors import LabError
from ..system.tools import ToolError
from .access import Access

# ssdlab cannot do this itself, since it proves each erase with markers that it writes first.
REVIVAL = (
    "A drive whose sanitize or format has failed takes no I/O until another succeeds. Send one with hdparm, "
    "sg_sanitize, sg_format or nvme-cli, and ssdlab will take the drive again"
)

_LONGEST_POLL_S = 5.0


@dataclass(frozen=True)
class CommandStatus:
    """How far a long command has come.

    `share` is None if the drive does not tell it. Work that `has_failed` has ended.
    """

    running: bool
    share: float | None = None
    has_failed: bool = False


# Asks a disk about a kind of work, and gives None if the drive does not tell.
Ask = Callable[[Disk, str], "CommandStatus | None"]


class WorkFailedError(ToolError):
    """The drive has ended the work, and reports that it failed."""


@contextmanager
def noted(work: str, *devices: Device) -> Iterator[None]:
    """Keep a note on the host that the devices are at work, until the block shows that they have stopped.

    The block shows that by ending, or by raising ToolError. After any other error the note stays.
    """
    for device in devices:
        unfinished.note(device, work)
    stopped: ToolError | None = None
    try:
        yield
    except ToolError as error:
        stopped = error
    for device in devices:
        unfinished.forget(device)
    if stopped:
        raise stopped


@contextmanager
def followed(access: Access, work: str, ask: Ask) -> Iterator[None]:
    """Wait for the end of the work that the block starts.

    A tool can fail after the drive has accepted its command, so the tool's failure is raised only after that wait.
    """
    try:
        yield
    except ToolError:
        until_done(access, work, ask)
        raise
    until_done(access, work, ask)


def until_done(access: Access, work: str, ask: Ask) -> None:
    """Return or raise WorkFailedError when the work has ended. After any other LabError, it may still be running."""
    limits = access.limits
    began = moved = time.monotonic()
    share = None
    while (now := poll(access.disk, work, ask)).running:
        if now.share is None or now.share != share:
            share, moved = now.share, time.monotonic()
            access.tell(f"the {work} is {'running' if share is None else f'at {share:.0%}'}")
        if time.monotonic() - moved > limits.stall_s:
            raise _given_up(f"the {work} has stood at {share:.0%} for {display.duration(limits.stall_s)}")
        if time.monotonic() - began > limits.timeout_s:
            how_far = "not known to be done" if share is None else f"only at {share:.0%}"
            raise _given_up(f"the {work} is {how_far} after {display.duration(limits.timeout_s)}")
        time.sleep(min(_LONGEST_POLL_S, 0.1 + (time.monotonic() - began) / 10))
    if now.has_failed:
        raise WorkFailedError(f"the drive reports that the {work} failed")


def poll(find_disk: Callable[[], Disk], work: str, ask: Ask) -> CommandStatus:
    """Return how far the work has come. A drive that neither answers nor can be read counts as still at work."""
    with suppress(LabError, OSError):
        disk = find_disk()
        with suppress(LabError, OSError):
            if now := ask(disk, work):
                return now
        if block.native.is_readable(disk):
            return CommandStatus(running=False)
        # The system may have asked the drive for its size while it was busy, and a vendor's tool may have changed it.
        if not disk.device.capacity or work == unfinished.VENDOR_COMMAND:
            block.native.rescan(disk)
    return CommandStatus(running=True)


def refuse_if_running(work: str, now: CommandStatus | None) -> None:
    """Refuse a drive which says that it is at work, whoever started that."""
    if now and now.running:
        how_far = "" if now.share is None else f", at {now.share:.0%}"
        raise LabError(f"an earlier {work} is still running{how_far}; it cannot be stopped, so wait for it")


def _given_up(what: str) -> LabError:
    return LabError(f"{what}; the drive takes no I/O until it ends, and it cannot be stopped")
