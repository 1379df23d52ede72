"""The phases and steps that methods are built from."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from ...module_utils.schema import display
from ...module_utils.schema.layout import Layout
from ...module_utils.schema.spec import Choice, StopRule
from ..traces.iolog import Replay
from .workloads import Workload


@dataclass(frozen=True)
class PlannedJob:
    """One load. It has a `name` if its step has other jobs too.

    - `sizes` maps bytes to percent of the I/O count.
    - It runs for the time of its step, or moves `passes` times the capacity, or replays a trace.
    - Its I/O stays in the first `range_pct` of the capacity.
    - `shape` holds fio options that define it further, and `fio_options` those of the user's workload.
    """

    threads: int
    queue_depth: int
    read_pct: int
    sizes: dict[int, int]
    access: str
    align: int
    name: str | None = None
    passes: int = 0
    replay: Replay | None = None
    range_pct: float = 100.0
    shape: dict[str, str] = field(default_factory=dict)
    fio_options: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, workload: Workload, threads: int, depth: int) -> PlannedJob:
        return cls(
            threads=threads,
            queue_depth=depth,
            read_pct=workload.read_pct,
            sizes=workload.block_size,
            access=workload.access,
            align=workload.align,
            shape=workload.shape,
            fio_options=workload.fio_options,
        )

    @property
    def mean_size(self) -> float:
        if self.replay:
            return self.replay.total_bytes / self.replay.ios
        return sum(size * share for size, share in self.sizes.items()) / 100

    def range_bytes(self, capacity: int) -> int:
        return capacity if self.range_pct == 100 else int(capacity * self.range_pct / 100) // self.align * self.align


@dataclass(frozen=True)
class PlannedStep:
    """Jobs that run at the same time, with a common length, ramp and intervals.

    Only a step that is `measured` is a result. A job that replays a trace is alone in its step.
    """

    jobs: list[PlannedJob]
    interval_s: float
    runtime_s: float | None = None
    ramp_s: float = 0.0
    idle_after_s: float = 0.0
    measured: bool = True
    skip: str | None = None
    note: str | None = None

    @classmethod
    def of(cls, workload: Workload, threads: int, depth: int, runtime_s: float, interval_s: float) -> PlannedStep:
        return cls([PlannedJob.of(workload, threads, depth)], min(interval_s, runtime_s), runtime_s)

    @property
    def replay(self) -> Replay | None:
        return self.jobs[0].replay

    @property
    def known_s(self) -> float:
        """Return the step's length, as far as that does not depend on the device."""
        paced_s = self.replay.lead_s + (self.replay.span_s or 0) if self.replay else 0
        return self.ramp_s + (self.runtime_s or paced_s) + self.idle_after_s

    def with_each_job(self, **changes: Any) -> PlannedStep:
        """Return a copy in which every job has these values."""
        return replace(self, jobs=[replace(job, **changes) for job in self.jobs])


@dataclass(frozen=True)
class PlannedPhase:
    """A phase as a method describes it. Its fields mean what they do in the runner's `Phase`."""

    name: str
    steps: list[PlannedStep]
    rounds: int = 1
    stop_rule: StopRule | None = None
    choice: Choice | None = None


def fit(step: PlannedStep, layout: Layout, *, round_up: bool) -> PlannedStep:
    """Adapt a step to the sector size, or mark it as skipped."""
    sector = layout.sector_size
    jobs = [replace(job, align=math.lcm(job.align, sector)) for job in step.jobs]
    misfits = ", ".join(dict.fromkeys(str(size) for job in jobs for size in job.sizes if size % sector))
    if not misfits:
        return replace(step, jobs=jobs)
    if not round_up:
        reason = f"I/O of {misfits} bytes is not possible on {sector}-byte sectors; `small_blocks: round_up` runs it"
        return replace(step, jobs=jobs, skip=reason)
    note = f"I/O of {misfits} bytes was rounded up to {sector}-byte sectors"
    return replace(step, jobs=[_rounded_up(job, layout) for job in jobs], note=note)


def _rounded_up(job: PlannedJob, layout: Layout) -> PlannedJob:
    sizes: Counter[int] = Counter()
    for size, share in job.sizes.items():
        sizes[whole_sectors(size, layout)] += share
    return replace(job, sizes=dict(sizes))


def whole_sectors(size: int, layout: Layout) -> int:
    return math.ceil(size / layout.sector_size) * layout.sector_size


def check_room(step: PlannedStep, layout: Layout) -> None:
    for job in step.jobs:
        needed = max(*job.sizes, job.align) * (job.threads if job.access == "sequential" else 1)
        if needed > (room := job.range_bytes(layout.capacity)):
            raise ValueError(f"a step needs {display.size(needed)}, but the format holds {display.size(room)}")
