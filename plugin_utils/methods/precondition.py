"""Loading a drive with one workload until its speed has settled."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ...module_utils.runner.phase_tracker import SPARES_TO_WRITE
from ...module_utils.schema.layout import Layout
from ...module_utils.schema.spec import StopRule, Tracked
from ...module_utils.steady_state import SATURATED
from ..fio import render, shaping
from ..fio.steps import PlannedPhase, PlannedStep
from ..fio.workloads import Depth, ReadShare, Threads, Workload
from ..validation.models import Schema
from .base import DriveWrites, Method, MethodContext, Span, after, tenth
from .fill import Fill

PHASE = "precondition"

_PUBLISHED_PRECONDITION_S = 6 * 3600.0

GRADED_PHASE = "grade"
# Percent of the writes for each tenth of the drive.
ZONE_SHARES = tuple(range(19, 0, -2))
# The first of them shows the speed before collection, also where the spare is a quarter of what the inventory says.
GRADED_STEPS = 4
NO_SPARE = "preconditioning is not fast, because `raw_capacity` leaves no spare; it is all of the drive's flash"

# The even writes are three times the graded ones, and slower. They could not pass in the time that longer steps leave.
_SHARE_OF_THE_TIME = 1 / (GRADED_STEPS * (1 + SPARES_TO_WRITE))
_SHORTEST_CUT_OFF_S = 0.1
# The flash of a drive without `raw_capacity` is guessed, and may be up to the second figure, in factory capacities.
_GUESSED_RAW, _MOST_RAW = 1.15, 2.25
# A drive may have this much whatever its `raw_capacity` says.
_POSSIBLE_RAW = 1.5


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

    def phases(
        self, context: MethodContext, workload: Workload, method: Method, *, is_filled: bool
    ) -> list[PlannedPhase]:
        """Return the preconditioning, with graded writes before it where it can be fast."""
        phase = self.phase(context, workload)
        (step,), stop_rule, amounts = phase.steps, phase.stop_rule, GradedAmounts.from_layout(context.layout)
        is_sooner = stop_rule and amounts.even < (stop_rule.min_drive_writes or 0)
        if not (stop_rule and self.fast and is_filled and is_sooner and _is_even_on_a_drive(step, context, method)):
            return [phase]
        unit_wear = context.fit_to_unit(step.jobs[0], method).unit_wear(context.layout.indirection_unit)
        if (graded := graded_phase(step, amounts.graded * context.layout.capacity / unit_wear)) is None:
            return [replace(phase, steps=[replace(step, note=NO_SPARE)])]
        stop_rule = replace(stop_rule, fast_drive_writes=amounts.even, graded_in=GRADED_PHASE)
        return [graded, replace(phase, stop_rule=stop_rule)]

    def phase(self, context: MethodContext, workload: Workload) -> PlannedPhase:
        step = PlannedStep.from_workload(workload, self.threads, self.queue_depth, self.max_duration, self.interval)
        own_share = 0 if workload.read_share == 100 else workload.read_share
        read_pct = own_share if self.read_pct is None else self.read_pct
        step = replace(step.with_each_job(read_pct=read_pct), measured=False)
        stop_rule = StopRule(
            rule="snia" if self.rule == SATURATED else self.rule,
            tracked=[Tracked("IOPS")],
            every=1,
            min_drive_writes=context.drive_writes_needed(self.min_drive_writes),
            until=[SATURATED if self.rule == SATURATED else "steady"],
            after_s=0 if self.until == SATURATED else self.duration,
            allows_swings=self.rule == SATURATED,
        )
        if context.is_reused:
            stop_rule = replace(stop_rule, min_drive_writes=None, until=["steady"], after_s=0)
        return PlannedPhase(PHASE, [step], stop_rule=stop_rule)


def _is_even_on_a_drive(step: PlannedStep, context: MethodContext, method: Method) -> bool:
    """Tell whether it writes evenly and at random over a whole drive. Only then does the spare say when it settles."""
    (job,) = step.jobs
    given = {**method.fio_options, **job.fio_options, **job.shape}
    is_skewed = set(shaping.in_effect(given, job.read_pct, job.access)) & set(shaping.OF_RANDOM_IO)
    visits_each_once = given.get("random_generator") == "lfsr" or given.get("norandommap") == "0"
    is_even = job.access == "random" and not (is_skewed or visits_each_once or method.job_template)
    return is_even and not context.on_file and not method.volume


# Graded writes, which take a filled drive's garbage collection close to its steady state in one spare's worth.
#
# In the steady state, erase blocks hold all amounts of valid data. Writing the first tenth of the drive most and the
# last tenth least brings that about before the collector has moved anything.


@dataclass(frozen=True)
class GradedAmounts:
    """The capacities to write graded, and the fewest to write evenly after them."""

    graded: float
    even: float

    @classmethod
    def from_layout(cls, layout: Layout) -> GradedAmounts:
        """Together they outlast the plateau before collection, even if the spare is larger than it is said to be."""
        factory = (layout.factory_capacity or layout.capacity) / layout.capacity
        known_pct = layout.overprovisioning_of_usable_pct
        spare = _GUESSED_RAW * factory - 1 if known_pct is None else known_pct / 100
        longest_plateau = (_MOST_RAW if known_pct is None else _POSSIBLE_RAW) * factory - 1
        return cls(spare, max(SPARES_TO_WRITE * spare, longest_plateau - spare))


def graded_phase(even: PlannedStep, written_bytes: float) -> PlannedPhase | None:
    """Return graded writes with the load of the `even` step that follows them, so that their speeds can be compared.

    An amount that leaves a thread nothing to write gives no phase.
    """
    (job,) = even.jobs
    graded = replace(
        job,
        amount=round(written_bytes / GRADED_STEPS * 100 / (100 - job.read_pct)),
        cut_off_s=max(_SHORTEST_CUT_OFF_S, even.known_s * _SHARE_OF_THE_TIME),
        shape={**job.shape, "random_distribution": "zoned:" + ":".join(f"{share}/10" for share in ZONE_SHARES)},
    )
    steps = [replace(even, jobs=[graded], runtime_s=None)] * GRADED_STEPS
    return PlannedPhase(GRADED_PHASE, steps) if render.share_of_amount(graded) else None
