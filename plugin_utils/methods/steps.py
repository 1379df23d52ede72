"""The phases and steps that methods are built from."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, replace

from ...module_utils import display
from ...module_utils.devices.layout import Layout
from ...module_utils.runner.spec import UntilSteady


@dataclass(frozen=True)
class PlannedStep:
    """`sizes` maps bytes to percent of the I/O count. Without `runtime_s`, the step covers the capacity once."""

    threads: int
    queue_depth: int
    read_pct: int
    sizes: dict[int, int]
    access: str
    align: int
    interval_s: float
    runtime_s: float | None = None
    ramp_s: float = 0.0
    until_steady: UntilSteady | None = None
    skip: str | None = None
    note: str | None = None

    @property
    def shortest_s(self) -> float:
        return self.ramp_s + (self.until_steady.after_s if self.until_steady else self.runtime_s or 0)

    @property
    def longest_s(self) -> float:
        return self.ramp_s + (self.runtime_s or 0)


@dataclass(frozen=True)
class PlannedPhase:
    name: str
    steps: list[PlannedStep]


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
        rounded[math.ceil(size / sector) * sector] += share
    return replace(step, sizes=dict(rounded), note=f"I/O of {misfits} bytes was rounded up to {sector}-byte sectors")


def check_room(step: PlannedStep, layout: Layout) -> None:
    needed = max(*step.sizes, step.align) * (step.threads if step.access == "sequential" else 1)
    if needed > layout.capacity:
        raise ValueError(f"a step needs {display.size(needed)}, but the format holds {display.size(layout.capacity)}")
