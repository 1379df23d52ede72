"""Trying again while a host is out of reach."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TypeVar

from ...module_utils.schema.errors import LabError
from ..recording import changes
from ..runs.folder import RunFolder

T = TypeVar("T")

_PAUSE_S = 5


class UnreachableError(LabError):
    """The host could not be reached, which says nothing of the work on it."""


def patiently(attempt: Callable[[], T], patience_s: float, run: RunFolder | None, host: str) -> T:
    """Try again and again until the host answers or the time is over.

    A run notes a host that it has given up on, and does not wait for that one again.
    """
    deadline = None
    while True:
        try:
            return attempt()
        except UnreachableError as error:
            if deadline is None and run and host in run.part_for(host).missing:
                raise
            deadline = deadline or time.monotonic() + patience_s
            if time.monotonic() >= deadline:
                if run:
                    changes.note_missing(run, host, str(error))
                raise
            time.sleep(_PAUSE_S)
