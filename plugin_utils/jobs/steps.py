"""The phases and steps that methods are built from."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field, replace

from ...module_utils.schema import display
from ...module_utils.schema.layout import Layout
from ...module_utils.schema.spec import Choice, StopRule
from ..traces.iolog import Replay
from .workloads import Workload


@dataclass(frozen=True)
class PlannedStep:
    """
    - `sizes` maps bytes to percent of the I/O count.
    - A step runs for `runtime_s`, or writes `passes` times the capacity, or replays a trace.
    - Its I/O stays in the first `range_pct` of the capacity.
    - `shape` holds fio options that define it further, and `fio_options` those of the user's workload.
    - Only a step that is `measured` is a result.
    """

    threads: int
    queue_depth: int
    read_pct: int
    sizes: dict[int, int]
    access: str
    align: int
    interval_s: float
    runtime_s: float | None = None
    ramp_s: float = 0.0
    idle_after_s: float = 0.0
    passes: int = 0
    replay: Replay | None = None
    range_pct: float = 100.0
    measured: bool = True
    shape: dict[str, str] = field(default_factory=dict)
    fio_options: dict[str, str] = field(default_factory=dict)
    skip: str | None = None
    note: str | None = None

    @classmethod
    def of(cls, workload: Workload, threads: int, depth: int, runtime_s: float, interval_s: float) -> PlannedStep:
        pattern = (workload.read_pct, workload.block_size, workload.access, workload.align)
        interval_s = min(interval_s, runtime_s)
        return cls(
            threads, depth, *pattern, interval_s, runtime_s, shape=workload.shape, fio_options=workload.fio_options
        )

    @property
    def mean_size(self) -> float:
        if self.replay:
            return self.replay.total_bytes / self.replay.ios
        return sum(size * share for size, share in self.sizes.items()) / 100

    @property
    def known_s(self) -> float:
        """Return the step's length, as far as that does not depend on the device."""
        paced_s = self.replay.lead_s + (self.replay.span_s or 0) if self.replay else 0
        return self.ramp_s + (self.runtime_s or paced_s) + self.idle_after_s

    def range_bytes(self, capacity: int) -> int:
        return capacity if self.range_pct == 100 else int(capacity * self.range_pct / 100) // self.align * self.align


@dataclass(frozen=True)
class PlannedPhase:
    """As the runner's `Phase`."""

    name: str
    steps: list[PlannedStep]
    rounds: int = 1
    judging: StopRule | None = None
    choice: Choice | None = None


def fit(step: PlannedStep, layout: Layout, *, round_up: bool) -> PlannedStep:
    """Adapt a step to the sector size, or mark it as skipped."""
    sector = layout.sector_size
    step = replace(step, align=math.lcm(step.align, sector))
    misfits = ", ".join(str(size) for size in step.sizes if size % sector)
    if not misfits:
        return step
    if not round_up:
        return replace(
            step,
            skip=f"I/O of {misfits} bytes is not possible on {sector}-byte sectors; `small_blocks: round_up` runs it",
        )
    rounded: Counter[int] = Counter()
    for size, share in step.sizes.items():
        rounded[whole_sectors(size, layout)] += share
    return replace(step, sizes=dict(rounded), note=f"I/O of {misfits} bytes was rounded up to {sector}-byte sectors")


def whole_sectors(size: int, layout: Layout) -> int:
    return math.ceil(size / layout.sector_size) * layout.sector_size


def check_room(step: PlannedStep, layout: Layout) -> None:
    needed = max(*step.sizes, step.align) * (step.threads if step.access == "sequential" else 1)
    if needed > (room := step.range_bytes(layout.capacity)):
        raise ValueError(f"a step needs {display.size(needed)}, but the format holds {display.size(room)}")
