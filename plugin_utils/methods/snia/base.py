"""What SNIA's tests share: the profiles, preconditioning, rounds, and the departures from their defaults."""

from __future__ import annotations

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ....module_utils.schema.spec import StopRule, Tracked
from ....module_utils.steady_state import SATURATED
from ...jobs.amounts import Place
from ...jobs.steps import PlannedPhase, PlannedStep
from ...jobs.workloads import Depth, Threads, Workload
from ...validation.models import Whole
from ...validation.units import Percent
from ..base import DriveWrites, Method, Span, Subject, after, tenth
from ..fill import FLAG_OR_MAPPING, Fill
from . import settings

Count = Annotated[Whole, Field(ge=1, le=10_000)]


class Wipc(Fill):
    """Workload-independent preconditioning."""

    passes: Annotated[Whole, Field(ge=1, le=100)] = 2


WipcSetting = Annotated[Wipc, FLAG_OR_MAPPING]


class Snia(Method):
    """Every default is the specified value, so the departures are what differs from the defaults."""

    profile: Literal["enterprise", "client"] = "enterprise"
    active_range: Annotated[Percent, Field(ge=1, le=100)] = after("profile", {"enterprise": 100.0, "client": 75.0}.get)
    write_cache: bool = after("profile", lambda profile: profile == "client")
    min_drive_writes: DriveWrites | None = None

    def specified(self) -> Self:
        return self.model_validate({"method": self.method, "profile": self.profile})

    def preferred_write_cache(self) -> bool:
        return self.write_cache

    def is_shortened(self) -> bool:
        return settings.is_shorter(self, self.specified())

    def departures(self) -> list[str]:
        return settings.differences(self, self.specified())

    def timed(self, workload: Workload, threads: int, depth: int, seconds: float) -> PlannedStep:
        return PlannedStep.of(workload, threads, depth, seconds, tenth(seconds)).with_each_job(
            end=Place(percent=self.active_range)
        )


class ProfileLoad(Snia):
    """A test whose threads and depth are by default those that the profile recommends."""

    threads: Threads = after("profile", {"enterprise": 4, "client": 2}.get)
    queue_depth: Depth = after("profile", {"enterprise": 32, "client": 16}.get)


class Rounds(Snia):
    step: Span = 60.0
    rule: Literal["snia", "band"] = "snia"
    until: Literal["steady", "saturated"] = "steady"
    min_rounds: Count = 1
    max_rounds: Count = after("min_rounds", lambda least: max(25, least))

    @model_validator(mode="after")
    def _rounds_in_order(self) -> Self:
        if self.max_rounds < self.min_rounds:
            raise ValueError(f"max_rounds ({self.max_rounds}) is less than min_rounds ({self.min_rounds})")
        return self

    def rounds(
        self, name: str, steps: list[PlannedStep], tracked: list[Tracked], subject: Subject | None
    ) -> PlannedPhase:
        """Return a phase that repeats its steps until they are steady.

        With a `subject`, the first tracked step is also judged for saturation, if it writes.
        """
        writes = subject is not None and any(job.read_pct < 100 for job in steps[tracked[0].slot].jobs)
        stop_rule = StopRule(
            rule=self.rule,
            tracked=tracked,
            min_drive_writes=subject.drive_writes_needed(self.min_drive_writes) if subject and writes else None,
            until=["steady", *([SATURATED] if writes and self.until == SATURATED else [])],
            after_values=self.min_rounds,
        )
        return PlannedPhase(name, steps, self.max_rounds, stop_rule)


class Preconditioned(Rounds):
    wipc: WipcSetting = Wipc()

    def precondition(self, subject: Subject) -> list[PlannedPhase]:
        return self.wipc.phases(subject, self.step, "wipc", self.active_range)
