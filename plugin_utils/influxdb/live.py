"""Sending the intervals of a running test. They are a courtesy: the test's rows come whole at its end."""

from __future__ import annotations

import time

from ...module_utils.lab_error import LabError
from ..results.columns import Row
from .settings import Settings

_TIMEOUT_S = 5
_REST_S = 300
_MOST_ROWS = 2000


class Feed:
    """After a failure it rests, so that a database that is down delays nothing."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._rests_until = 0.0

    def __call__(self, rows: list[Row]) -> None:
        from . import schema, writer  # noqa: PLC0415 - slow, and a short test never gets here

        if time.monotonic() >= self._rests_until:
            try:
                with writer.connect(self._settings, retries=0, timeout_s=_TIMEOUT_S) as connection:
                    connection.write([schema.live_line(row) for row in rows[-_MOST_ROWS:]])
            except LabError:
                self._rests_until = time.monotonic() + _REST_S
