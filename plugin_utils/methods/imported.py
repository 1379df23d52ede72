"""What stands for the method of results that fio gave without ssdlab."""

from __future__ import annotations

from ..jobs.steps import PlannedPhase
from .base import Method, Subject

IMPORTED = "imported"


class Imported(Method):
    def phases(self, subject: Subject) -> list[PlannedPhase]:
        raise ValueError("imported results cannot be run")

    def is_shortened(self) -> bool:
        return False
