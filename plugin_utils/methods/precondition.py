"""Loading a drive with one workload until its speed has settled."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ...module_utils.schema.spec import StopRule, Tracked
from ...module_utils.steady_state import SATURATED
from ..jobs import shaping
from ..jobs.steps import PlannedPhase, PlannedStep
from ..jobs.workloads import Depth, ReadShare, Threads, Workload
from ..validation.models import Schema
from . import grading
from .base import DriveWrites, Method, Span, Subject, after, tenth
from .fill import Fill

PHASE = "precondition"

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
    fast: bool = False

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.until == SATURATED and self.rule != SATURATED:
            raise ValueError(f"`until: saturated` cannot go with `rule: {self.rule}`")
        if self.until != SATURATED and self.max_duration < self.duration:
            raise ValueError(f"max_duration ({self.max_duration:g} s) is less than duration ({self.duration:g} s)")
        if self.fast and self.until != SATURATED:
            raise ValueError("`fast: true` needs `until: saturated`")
        if self.fast and self.min_drive_writes:
            raise ValueError("give `fast: true` or `min_drive_writes`, not both")
        return self

    def check_fill(self, fill: Fill) -> None:
        if self.fast and fill.when in ("never", "files"):
            raise ValueError("`precondition.fast` begins with a fill; leave out `fill`, or set `fast: false`")

    def is_shortened(self) -> bool:
        return (self.max_duration if self.until == SATURATED else self.duration) < _PUBLISHED_PRECONDITION_S

    def phases(self, subject: Subject, workload: Workload, method: Method, *, is_filled: bool) -> list[PlannedPhase]:
        """Return the preconditioning, with graded writes before it where it can be fast."""
        phase = self.phase(subject, workload)
        (step,), stop_rule, amounts = phase.steps, phase.stop_rule, grading.Amounts.of(subject.layout)
        is_sooner = stop_rule and amounts.even < (stop_rule.min_drive_writes or 0)
        if not (stop_rule and self.fast and is_filled and is_sooner and _is_even_on_a_drive(step, subject, method)):
            return [phase]
        if (graded := grading.phase(step, amounts.graded * subject.layout.capacity)) is None:
            return [replace(phase, steps=[replace(step, note=grading.NO_SPARE)])]
        stop_rule = replace(stop_rule, fast_drive_writes=amounts.even, graded_in=grading.PHASE)
        return [graded, replace(phase, stop_rule=stop_rule)]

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
        if subject.is_reused:
            stop_rule = replace(stop_rule, min_drive_writes=None, until=["steady"], after_s=0)
        return PlannedPhase(PHASE, [step], stop_rule=stop_rule)


def _is_even_on_a_drive(step: PlannedStep, subject: Subject, method: Method) -> bool:
    """Tell whether it writes evenly and at random over a whole drive. Only then does the spare say when it settles."""
    (job,) = step.jobs
    given = {**method.fio_options, **job.fio_options, **job.shape}
    is_skewed = set(shaping.in_effect(given, job.read_pct, job.access)) & set(shaping.OF_RANDOM_IO)
    visits_each_once = given.get("random_generator") == "lfsr" or given.get("norandommap") == "0"
    is_even = job.access == "random" and not (is_skewed or visits_each_once or method.job_template)
    return is_even and not subject.on_file and not method.volume
