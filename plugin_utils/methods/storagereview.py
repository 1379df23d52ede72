"""StorageReview's methods: its synthetic workload analysis, its standard set, and its test of shared storage."""

from __future__ import annotations

import itertools
import math
from dataclasses import replace
from typing import Annotated, Any, Final, Literal, Self

from pydantic import Field, model_validator

from ...module_utils.schema.erasure import NONE
from ...module_utils.schema.spec import StopRule, Tracked
from ...module_utils.steady_state import SATURATED
from ..fio import shaping
from ..fio.steps import PlannedPhase, PlannedStep
from ..fio.workloads import Depth, Threads
from ..validation.models import Name, Schema, Some, Whole
from .base import FULL_STEP_S, Distinct, DriveWrites, MethodContext, Span, Sweeping, after, tenth
from .fill import FLAG_OR_MAPPING, Fill
from .precondition import Precondition
from .settings import VolumeItem

_SWEEP = (2, 4, 8, 16)
_MOST_UNWRITTEN = 0.01
# What even a slow drive keeps up when it is given only writes.
_SURE_IOPS, _SURE_BYTES_PER_S = 5000, 100e6

_WORKLOADS = ("2m-sequential", "2m-random", "4k", "database", "fileserver", "webserver", "workstation")
_PROFILE_DEPTHS = [1, 2, 4, 8, 16, 32, 64, 128]
# The reviews give no load for the large transfers; this one is ssdlab's choice.
_DEPTHS = {"2m-sequential": [4], "2m-random": [4], "4k": _PROFILE_DEPTHS[:-1]}

LOCAL: Final = "local"
REMOTE: Final = "remote"

# The review gives no length for its recorded phase. This is that of its preconditioning elsewhere.
_FULL_FIXED_S = 6 * 3600.0


class Enterprise(Sweeping):
    LOAD_LISTS = ("threads", "queue_depths", "sweep_4k")

    workloads: Some[Name] = Field(default_factory=lambda: ["4k", "8k-70-30", "fileserver", "webserver"])
    fill: Annotated[Fill, FLAG_OR_MAPPING] = Fill(when="auto")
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

    @model_validator(mode="after")
    def _fast_is_filled(self) -> Self:
        self.precondition.check_fill(self.fill)
        return self

    def is_shortened(self) -> bool:
        return self.precondition.is_shortened() or self.step < FULL_STEP_S

    def phases(self, context: MethodContext) -> list[PlannedPhase]:
        workload = context.workload
        shares = (0, 100) if workload.is_two_way else (workload.read_share,)
        loads = itertools.product(shares, self.threads, self.queue_depths)
        heaviest = [(share, max(self.threads), max(self.queue_depths)) for share in shares]
        precondition = self.precondition.phase(context, workload)
        # With `erase: none`, a later test may read what this one leaves.
        needed = (any(shares) or self.erase == NONE) and not self._surely_writes_all(precondition, context)
        needed = needed or self.precondition.fast
        fill = [] if context.is_reused else self.fill.phases(context, self.precondition.interval, needed=needed)
        return [
            *fill,
            *self.precondition.phases(context, workload, self, is_filled=bool(fill)),
            self.sweep(workload, heaviest if workload.name == "4k" and not self.sweep_4k else loads),
        ]

    def _surely_writes_all(self, phase: PlannedPhase, context: MethodContext) -> bool:
        """Tell whether preconditioning can be counted on to write 99% of the blocks, whatever the drive's speed."""
        (step,), stop_rule, capacity = phase.steps, phase.stop_rule, context.layout.capacity
        (job,) = step.jobs
        if self.job_template or shaping.in_effect({**self.fio_options, **job.fio_options, **job.shape}, 0, "random"):
            return False
        rate = min(_SURE_IOPS * job.mean_size, _SURE_BYTES_PER_S) * (100 - job.read_pct) / 100
        least = rate * (stop_rule.after_s if stop_rule else 0) / capacity
        if stop_rule and SATURATED in stop_rule.until:
            least = max(least, min(stop_rule.min_drive_writes or 0, rate * step.known_s / capacity))
        # A write that is smaller than the alignment leaves the rest of its block as it was.
        is_dense = min(job.sizes) >= job.align
        return is_dense and (least >= 1 if job.access == "sequential" else math.exp(-least) <= _MOST_UNWRITTEN)


class Burst(Sweeping):
    IS_CUMULATIVE = True

    workloads: Some[Name] = Field(default_factory=lambda: list(_WORKLOADS))
    fill: Annotated[Fill, FLAG_OR_MAPPING] = Fill()
    threads: Distinct[Threads] = Field(default_factory=lambda: [4])
    queue_depths: Distinct[Depth] | None = None

    def is_shortened(self) -> bool:
        return self.step < FULL_STEP_S

    def phases(self, context: MethodContext) -> list[PlannedPhase]:
        workload = context.workload
        # Reads come first, while no garbage collection runs.
        shares = (100, 0) if workload.is_two_way else (workload.read_share,)
        depths = self.queue_depths or _DEPTHS.get(workload.name, _PROFILE_DEPTHS)
        loads = itertools.product(shares, self.threads, depths)
        return [*self.fill.phases(context, self.step), self.sweep(workload, loads)]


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

    def phases(self, context: MethodContext) -> list[PlannedPhase]:
        workload, fixed = context.workload, self.fixed
        step = PlannedStep.from_workload(workload, fixed.threads, fixed.queue_depth, fixed.duration, fixed.interval)
        writes = context.drive_writes_needed(fixed.min_drive_writes) if workload.read_share < 100 else None
        stop_rule = StopRule(
            rule="snia", tracked=[Tracked("IOPS")], every=1, min_drive_writes=writes, allows_swings=True
        )
        shares = (0, 100) if workload.is_two_way else (workload.read_share,)
        return [
            *self.fill.phases(context, fixed.interval),
            PlannedPhase("fixed", [replace(step, measured=False)], stop_rule=stop_rule),
            self.sweep(workload, itertools.product(shares, self.threads, self.queue_depths)),
        ]
