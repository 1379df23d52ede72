"""Trying again while a host is out of reach."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TypeVar

from ...module_utils.lab_error import LabError

T = TypeVar("T")

_PAUSE_S = 5


class UnreachableError(LabError):
    """The host could not be reached, which says nothing of the work on it."""


def patiently(attempt: Callable[[], T], patience_s: float) -> T:
    deadline = None
    while True:
        try:
            return attempt()
        except UnreachableError:
            deadline = deadline or time.monotonic() + patience_s
            if time.monotonic() >= deadline:
                raise
            time.sleep(_PAUSE_S)
