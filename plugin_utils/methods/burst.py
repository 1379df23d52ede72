"""StorageReview's standard synthetic set: a filled drive, without preconditioning."""

from __future__ import annotations

import itertools
from typing import Annotated

from pydantic import Field

from ..jobs.steps import PlannedPhase
from ..jobs.workloads import Depth, Threads
from ..validation.models import Name, Some
from .base import Distinct, Subject
from .fill import FLAG_OR_MAPPING, Fill
from .sweep import FULL_STEP_S, Sweeping

_WORKLOADS = ("2m-sequential", "2m-random", "4k", "database", "fileserver", "webserver", "workstation")
_PROFILE_DEPTHS = [1, 2, 4, 8, 16, 32, 64, 128]
# The reviews give no load for the large transfers; this one is ssdlab's choice.
_DEPTHS = {"2m-sequential": [4], "2m-random": [4], "4k": _PROFILE_DEPTHS[:-1]}


class Burst(Sweeping):
    workloads: Some[Name] = Field(default_factory=lambda: list(_WORKLOADS))
    fill: Annotated[Fill, FLAG_OR_MAPPING] = Fill()
    threads: Distinct[Threads] = Field(default_factory=lambda: [4])
    queue_depths: Distinct[Depth] | None = None

    def is_shortened(self) -> bool:
        return self.step < FULL_STEP_S

    def phases(self, subject: Subject) -> list[PlannedPhase]:
        workload = subject.workload
        # Reads come first, while no garbage collection runs.
        shares = (100, 0) if workload.is_two_way else (workload.read_share,)
        depths = self.queue_depths or _DEPTHS.get(workload.name, _PROFILE_DEPTHS)
        loads = itertools.product(shares, self.threads, depths)
        return [*self.fill.phases(subject, self.step), self.sweep(workload, loads)]
