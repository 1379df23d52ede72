"""Waiting for a drive that works on by itself after a command has returned."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass

from ..schema import display
from ..schema.errors import LabError
from .access import Access

_LONGEST_POLL_S = 5.0


@dataclass(frozen=True)
class Progress:
    """How far a long command has come.

    `share` is None if the drive does not tell it.
    """

    running: bool
    share: float | None = None


def until_done(access: Access, work: str, poll: Callable[[], Progress]) -> None:
    limits = access.limits
    began = moved = time.monotonic()
    share = None
    while (now := poll()).running:
        if now.share is None or now.share != share:
            share, moved = now.share, time.monotonic()
            access.tell(f"the {work} is {'running' if share is None else f'at {share:.0%}'}")
        if time.monotonic() - moved > limits.stall_s:
            raise _unfinished(f"the {work} has stood at {share:.0%} for {display.duration(limits.stall_s)}")
        if time.monotonic() - began > limits.timeout_s:
            how_far = "not done" if share is None else f"only at {share:.0%}"
            raise _unfinished(f"the {work} is {how_far} after {display.duration(limits.timeout_s)}")
        time.sleep(min(_LONGEST_POLL_S, 0.1 + (time.monotonic() - began) / 10))


def earlier_sanitize(share: float | None) -> LabError:
    how_far = "" if share is None else f", at {share:.0%}"
    return LabError(f"an earlier sanitize is still running{how_far}; it cannot be stopped, so wait for it")


def _unfinished(what: str) -> LabError:
    return LabError(f"{what}; the drive takes no I/O until it ends, and it cannot be stopped")
