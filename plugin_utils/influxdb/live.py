"""Sending the intervals of a running test. They are a courtesy: the test's rows come whole at its end.

Remembering that the database has failed, so that no test waits for it again soon. A run's workers share a file.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress

from ...module_utils.schema.errors import LabError
from ..results.columns import Row
from ..run.folder import RunFolder
from .settings import Settings

# The longest that a test waits for one reply.
TIMEOUT_S = 5
_REST_S = 600

_MOST_ROWS = 2000


class Outage:
    def __init__(self, run: RunFolder, warn: Callable[[str], None]) -> None:
        self._run, self._warn = run, warn
        self._path = run.path / ".influxdb-down"

    @property
    def is_resting(self) -> bool:
        try:
            return 0 <= time.time() - self._path.stat().st_mtime < _REST_S
        except FileNotFoundError:
            return False

    def note(self, error: LabError) -> None:
        """Note that the database has failed. Only the first failure of an outage is told."""
        with suppress(FileExistsError):
            self._path.touch(exist_ok=False)
            self._warn(f"{error}. The run goes on, and its results are safe in {self._run.path}.")
        self._path.touch()

    def end(self) -> None:
        self._path.unlink(missing_ok=True)


def send(settings: Settings, outage: Outage, rows: list[Row]) -> None:
    from . import client, schema  # noqa: PLC0415 - slow, and a short test never gets here

    if not outage.is_resting:
        try:
            client.Reader(settings, retries=0, timeout_s=TIMEOUT_S).check_bucket()
            with client.connect(settings, retries=0, timeout_s=TIMEOUT_S) as connection:
                connection.write([schema.live_line(row) for row in rows[-_MOST_ROWS:]])
        except LabError as error:
            outage.note(error)
