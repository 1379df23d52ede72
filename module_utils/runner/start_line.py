"""Tests that run together wait for each other before their first step, since the controller starts them one by one."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path

from . import folder as test_folder
from .barrier import START_PATIENCE_S

_POLL_S = 0.1


def wait(folder: Path, peers: list[str], is_ending: Callable[[], bool]) -> None:
    """Return when each of the tests in the folders `peers`, beside this one, is ready or will never be."""
    if not peers:
        return
    (folder / test_folder.READY).touch()
    others = [folder.parent / name for name in peers]
    deadline = time.monotonic() + START_PATIENCE_S
    for other in others:
        while not (other / test_folder.READY).exists() and not is_ending() and time.monotonic() < deadline:
            # The controller follows a test only after it has started all that it could.
            if any((one / test_folder.FOLLOWED).exists() for one in (folder, *others)) and not _is_alive(other):
                break
            time.sleep(_POLL_S)


def _is_alive(folder: Path) -> bool:
    try:
        return (folder / test_folder.LOCK).exists() and test_folder.is_running(folder, after_s=_POLL_S / 10)
    except FileNotFoundError:
        return False
