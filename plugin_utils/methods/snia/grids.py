"""The IOPS, throughput and latency tests: rounds over read shares and sizes."""

from __future__ import annotations

import itertools
from typing import Annotated

from pydantic import Field

from ....module_utils.schema import display
from ....module_utils.schema.spec import Tracked
from ...jobs.steps import PlannedPhase, PlannedStep
from ...jobs.workloads import BlockSize, Depth, ReadShare, Threads, Workload
from ...validation.units import Seconds
from ..base import Distinct, Subject, after
from .base import Preconditioned, ProfileLoad

_KIB = 1024


def _pattern(read_pct: int, size: int, access: str = "random") -> Workload:
    return Workload.model_validate({"name": access, "read_pct": read_pct, "block_size": size, "access": access})


def _mix(read_pct: int, size: int) -> str:
    return f"{read_pct}/{100 - read_pct} {size / _KIB:g} KiB"


class Grid(Preconditioned):
    threads: Threads
    queue_depth: Depth
    read_pcts: Distinct[ReadShare]
    block_sizes: Distinct[BlockSize]

    def cases(self) -> list[str]:
        return [f"random-{self.threads}t{self.queue_depth}q"]

    def cell(self, read_pct: int, size: int, seconds: float) -> PlannedStep:
        return self.timed(_pattern(read_pct, size), self.threads, self.queue_depth, seconds)

    def grid(self, subject: Subject, wanted: list[tuple[int, int]], metric: str, word: str) -> PlannedPhase:
        """Return the rounds over all read shares and sizes.

        A grid without any of the `wanted` cells tracks its largest possible size, at its lowest read share.
        """
        cells = list(itertools.product(self.read_pcts, self.block_sizes))
        largest = max(self.block_sizes, key=lambda size: (size % subject.layout.sector_size == 0, size))
        present = [cell for cell in wanted if cell in cells] or [(min(self.read_pcts), largest)]
        tracked = [Tracked(f"{word} at {_mix(*cell)}", cells.index(cell), metric) for cell in present]
        return self.rounds("measure", [self.cell(*cell, self.step) for cell in cells], tracked, subject)


class Iops(ProfileLoad, Grid):
    read_pcts: Distinct[ReadShare] = Field(default_factory=lambda: [100, 95, 65, 50, 35, 5, 0])
    block_sizes: Distinct[BlockSize] = Field(
        default_factory=lambda: [int(size * _KIB) for size in (1024, 128, 64, 32, 16, 8, 4, 0.5)]
    )

    def phases(self, subject: Subject) -> list[PlannedPhase]:
        tracked = [(0, 4 * _KIB), (65, 64 * _KIB), (100, 1024 * _KIB)]
        return [*self.precondition(subject), self.grid(subject, tracked, "iops", "IOPS")]


class Latency(Grid):
    threads: Threads = 1
    queue_depth: Depth = 1
    read_pcts: Distinct[ReadShare] = Field(default_factory=lambda: [100, 65, 0])
    block_sizes: Distinct[BlockSize] = Field(default_factory=lambda: [8 * _KIB, 4 * _KIB, 512])
    histogram: Annotated[Seconds, Field(le=86400)] = after("step", lambda step: 20 * step)

    def phases(self, subject: Subject) -> list[PlannedPhase]:
        phases = [*self.precondition(subject), self.grid(subject, [(0, 4 * _KIB)], "lat_mean_us", "Mean latency")]
        if self.histogram:
            phases.append(PlannedPhase("histogram", [self.cell(0, 4 * _KIB, max(0.1, self.histogram))]))
        return phases


class Throughput(Preconditioned):
    threads: Threads = 1
    queue_depth: Depth = 32
    block_sizes: Distinct[BlockSize] = Field(default_factory=lambda: [1024 * _KIB, 128 * _KIB])

    def cases(self) -> list[str]:
        return [f"sequential-{size / _KIB:.10g}k" for size in self.block_sizes]

    def phases(self, subject: Subject) -> list[PlannedPhase]:
        size = self.block_sizes[self.cases().index(subject.name)]
        patterns = [_pattern(read_pct, size, "sequential") for read_pct in (100, 0)]
        steps = [self.timed(pattern, self.threads, self.queue_depth, self.step) for pattern in patterns]
        tracked = [Tracked(f"Write throughput at {display.size(size)}", 1, "bytes_per_s")]
        return [*self.precondition(subject), self.rounds("measure", steps, tracked, subject)]
