"""StorageReview's synthetic workload analysis: precondition with the workload itself, then measure at once."""

from __future__ import annotations

import itertools
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from ...module_utils.runner.spec import Judging, Tracked
from ...module_utils.steady_state import SATURATED
from ..campaigns.workloads import ReadShare
from ..inputs.validation import Name, Schema, Some
from .base import Depth, Distinct, DriveWrites, Span, Subject, Threads, after, tenth
from .fill import FLAG_OR_MAPPING, Fill
from .steps import PlannedPhase, PlannedStep
from .sweep import FULL_STEP_S, Sweeping

_PUBLISHED_PRECONDITION_S = 6 * 3600.0
_SWEEP = (2, 4, 8, 16)


class Precondition(Schema):
    until: Literal["duration", "saturated"] = "duration"
    duration: Span = _PUBLISHED_PRECONDITION_S
    max_duration: Span = after("duration", lambda duration: 2 * duration)
    interval: Span = Field(default_factory=lambda data: tenth(min(data["duration"], data["max_duration"])))
    threads: Threads = 16
    queue_depth: Depth = 16
    read_pct: Annotated[ReadShare, Field(lt=100)] | None = None
    rule: Literal["saturated", "snia", "band"] = "saturated"
    min_drive_writes: DriveWrites | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.until == SATURATED and self.rule != SATURATED:
            raise ValueError(f"`until: saturated` cannot go with `rule: {self.rule}`")
        if self.until != SATURATED and self.max_duration < self.duration:
            raise ValueError(f"max_duration ({self.max_duration:g} s) is less than duration ({self.duration:g} s)")
        return self


class Enterprise(Sweeping):
    workloads: Some[Name] = Field(default_factory=lambda: ["4k", "8k-70-30", "fileserver", "webserver"])
    fill: Annotated[Fill, FLAG_OR_MAPPING] = Fill(when="files")
    precondition: Precondition = Precondition()
    threads: Distinct[Threads] = Field(default_factory=lambda: list(_SWEEP))
    queue_depths: Distinct[Depth] = Field(default_factory=lambda: list(_SWEEP))
    sweep_4k: bool = False

    @model_validator(mode="wrap")
    @classmethod
    def _until_in_its_place(cls, data: Any, handler: Any) -> Any:
        if isinstance(data, dict) and "until" in data:
            raise ValueError("`until` belongs in `precondition`, as in `precondition: {until: saturated}`")
        return handler(data)

    def is_shortened(self) -> bool:
        settings = self.precondition
        allowed_s = settings.max_duration if settings.until == SATURATED else settings.duration
        return allowed_s < _PUBLISHED_PRECONDITION_S or self.step < FULL_STEP_S

    def phases(self, subject: Subject) -> list[PlannedPhase]:
        workload = subject.workload
        shares = (0, 100) if workload.is_two_way else (workload.read_pct,)
        loads = itertools.product(shares, self.threads, self.queue_depths)
        heaviest = [(share, max(self.threads), max(self.queue_depths)) for share in shares]
        return [
            *([] if subject.saturated_by else self.fill.phases(subject, self.precondition.interval)),
            self._precondition(subject),
            self.sweep(workload, heaviest if workload.name == "4k" and not self.sweep_4k else loads),
        ]

    def _precondition(self, subject: Subject) -> PlannedPhase:
        settings, workload = self.precondition, subject.workload
        step = PlannedStep.of(
            workload, settings.threads, settings.queue_depth, settings.max_duration, settings.interval
        )
        own_share = 0 if workload.read_pct == 100 else workload.read_pct
        step = replace(step, read_pct=own_share if settings.read_pct is None else settings.read_pct, measured=False)
        judging = Judging(
            rule="snia" if settings.rule == SATURATED else settings.rule,
            tracked=[Tracked("IOPS")],
            every=1,
            min_drive_writes=subject.drive_writes_needed(settings.min_drive_writes),
            until=[SATURATED if settings.rule == SATURATED else "steady"],
            after_s=0 if settings.until == SATURATED else settings.duration,
        )
        if subject.saturated_by == subject.name:
            judging = replace(judging, min_drive_writes=None, until=["steady"], after_s=0)
        elif subject.saturated_by:
            judging = replace(judging, after_s=0)
        return PlannedPhase("precondition", [step], judging=judging)
