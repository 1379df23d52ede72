"""The few lines that a running test prints."""

from __future__ import annotations

import time
from collections.abc import Callable

from ...module_utils import display
from ...module_utils.runner.journal import Record

_QUIET_S = 600


class Progress:
    """Follows a journal, and tells where the test stands whenever nothing has been said for a while."""

    def __init__(self, title: str, say: Callable[[str], None]) -> None:
        self.end: Record | None = None
        self._title = title
        self._say = say
        self._phases: dict[int, str] = {}
        self._latest: Record | None = None
        self._said_at = time.monotonic()

    def take(self, record: Record) -> None:
        if record["kind"] == "step":
            self._phases[record["step"]] = record["phase"] + f", round {record['round']}" * (record["round"] > 1)
        elif record["kind"] == "end":
            self.end = record
        elif record["kind"] == "interval":
            self._latest = record

    def tell(self) -> None:
        if (record := self._latest) and time.monotonic() - self._said_at >= _QUIET_S:
            self._said_at, self._latest = time.monotonic(), None
            self._say(
                f"{self._title}: step {record['step']}, {display.duration(record['elapsed_s'])} "
                f"into {self._phases[record['step']]}, {record['figures']['iops']:,.0f} IOPS"
            )
