"""StorageReview's synthetic workload analysis: precondition with the workload itself, then measure at once."""

from __future__ import annotations

import itertools
import math
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from ...module_utils.schema.erasure import NONE
from ...module_utils.steady_state import SATURATED
from ..jobs import shaping
from ..jobs.steps import PlannedPhase
from ..jobs.workloads import Depth, Threads
from ..validation.models import Name, Some
from .base import Distinct, Subject
from .fill import FLAG_OR_MAPPING, Fill
from .precondition import Precondition
from .sweep import FULL_STEP_S, Sweeping

_SWEEP = (2, 4, 8, 16)
_MOST_UNWRITTEN = 0.01
# What even a slow drive keeps up when it is given only writes.
_SURE_IOPS, _SURE_BYTES_PER_S = 5000, 100e6


class Enterprise(Sweeping):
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

    def phases(self, subject: Subject) -> list[PlannedPhase]:
        workload = subject.workload
        shares = (0, 100) if workload.is_two_way else (workload.read_share,)
        loads = itertools.product(shares, self.threads, self.queue_depths)
        heaviest = [(share, max(self.threads), max(self.queue_depths)) for share in shares]
        precondition = self.precondition.phase(subject, workload)
        # With `erase: none`, a later test may read what this one leaves.
        needed = (any(shares) or self.erase == NONE) and not self._surely_writes_all(precondition, subject)
        needed = needed or self.precondition.fast
        fill = [] if subject.is_reused else self.fill.phases(subject, self.precondition.interval, needed=needed)
        return [
            *fill,
            *self.precondition.phases(subject, workload, self, is_filled=bool(fill)),
            self.sweep(workload, heaviest if workload.name == "4k" and not self.sweep_4k else loads),
        ]

    def _surely_writes_all(self, phase: PlannedPhase, subject: Subject) -> bool:
        """Tell whether preconditioning can be counted on to write 99% of the blocks, whatever the drive's speed."""
        (step,), stop_rule, capacity = phase.steps, phase.stop_rule, subject.layout.capacity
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
