"""Loading a drive with one workload until its speed has settled."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ...module_utils.schema.spec import StopRule, Tracked
from ...module_utils.steady_state import SATURATED
from ..jobs.steps import PlannedPhase, PlannedStep
from ..jobs.workloads import Depth, ReadShare, Threads, Workload
from ..validation.models import Schema
from .base import DriveWrites, Span, Subject, after, tenth

_PUBLISHED_PRECONDITION_S = 6 * 3600.0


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

    def is_shortened(self) -> bool:
        return (self.max_duration if self.until == SATURATED else self.duration) < _PUBLISHED_PRECONDITION_S

    def phase(self, subject: Subject, workload: Workload) -> PlannedPhase:
        step = PlannedStep.of(workload, self.threads, self.queue_depth, self.max_duration, self.interval)
        own_share = 0 if workload.read_share == 100 else workload.read_share
        read_pct = own_share if self.read_pct is None else self.read_pct
        step = replace(step.with_each_job(read_pct=read_pct), measured=False)
        stop_rule = StopRule(
            rule="snia" if self.rule == SATURATED else self.rule,
            tracked=[Tracked("IOPS")],
            every=1,
            min_drive_writes=subject.drive_writes_needed(self.min_drive_writes),
            until=[SATURATED if self.rule == SATURATED else "steady"],
            after_s=0 if self.until == SATURATED else self.duration,
        )
        if subject.saturated_by == workload.name:
            stop_rule = replace(stop_rule, min_drive_writes=None, until=["steady"], after_s=0)
        elif subject.saturated_by:
            stop_rule = replace(stop_rule, after_s=0)
        return PlannedPhase("precondition", [step], stop_rule=stop_rule)
