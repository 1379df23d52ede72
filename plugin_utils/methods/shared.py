"""StorageReview's test of striped and shared storage: generators hold a fixed load, then sweep, in step."""

from __future__ import annotations

import itertools
from dataclasses import replace
from typing import Annotated, Final, Literal, Self

from pydantic import Field, model_validator

from ...module_utils.schema.spec import StopRule, Tracked
from ..jobs.steps import PlannedPhase, PlannedStep
from ..jobs.workloads import Depth, Threads
from ..validation.models import Name, Schema, Some, Whole
from .base import Distinct, DriveWrites, Span, Subject, after, tenth
from .fill import FLAG_OR_MAPPING, Fill
from .sweep import FULL_STEP_S, Sweeping
from .volumes import VolumeItem

LOCAL: Final = "local"
REMOTE: Final = "remote"

# The review gives no length for its recorded phase. This is that of its preconditioning elsewhere.
_FULL_FIXED_S = 6 * 3600.0
_SWEEP = (2, 4, 8, 16)


class Fixed(Schema):
    duration: Span = _FULL_FIXED_S
    interval: Span = after("duration", tenth)
    threads: Threads = 16
    queue_depth: Depth = 16
    min_drive_writes: DriveWrites | None = None


class Shared(Sweeping):
    """Loads are each generator's. No phase ends early, since no generator knows the total."""

    volume: VolumeItem = Field(default_factory=lambda: VolumeItem(file_size=50 * 10**9))
    origins: Distinct[Literal["local", "remote"]] = Field(default=[LOCAL, REMOTE])
    generators: Annotated[Whole, Field(ge=1, le=64)] | None = None
    workloads: Some[Name] = Field(default_factory=lambda: ["8k-70-30"])
    fill: Annotated[Fill, FLAG_OR_MAPPING] = Fill()
    fixed: Fixed = Fixed()
    threads: Distinct[Threads] = Field(default_factory=lambda: list(_SWEEP))
    queue_depths: Distinct[Depth] = Field(default_factory=lambda: list(_SWEEP))

    @model_validator(mode="after")
    def _has_files_to_share(self) -> Self:
        if REMOTE in self.origins and not self.volume.filesystem:
            raise ValueError("clients need files to work on; give `volume` a `file_size`, or use `origins: [local]`")
        return self

    def driven_from(self) -> list[str]:
        return list(self.origins)

    def is_shortened(self) -> bool:
        return self.fixed.duration < _FULL_FIXED_S or self.step < FULL_STEP_S

    def phases(self, subject: Subject) -> list[PlannedPhase]:
        workload, fixed = subject.workload, self.fixed
        step = PlannedStep.of(workload, fixed.threads, fixed.queue_depth, fixed.duration, fixed.interval)
        writes = subject.drive_writes_needed(fixed.min_drive_writes) if workload.read_share < 100 else None
        stop_rule = StopRule(rule="snia", tracked=[Tracked("IOPS")], every=1, min_drive_writes=writes)
        shares = (0, 100) if workload.is_two_way else (workload.read_share,)
        return [
            *self.fill.phases(subject, fixed.interval),
            PlannedPhase("fixed", [replace(step, measured=False)], stop_rule=stop_rule),
            self.sweep(workload, itertools.product(shares, self.threads, self.queue_depths)),
        ]
