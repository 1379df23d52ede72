"""Measured steps over a range of loads, as StorageReview's methods have them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from ..jobs.steps import PlannedPhase, PlannedStep
from ..jobs.workloads import Workload
from ..validation.units import Seconds
from .base import Method, Span, after

# The reviews give no step length; this one is ssdlab's choice.
FULL_STEP_S = 60.0
_FULL_RAMP_S = 5.0


class Sweeping(Method):
    step: Span = FULL_STEP_S
    ramp: Annotated[Seconds, Field(le=86400)] = after("step", lambda step: min(_FULL_RAMP_S, step / 10))
    interval: Span = after("step", lambda step: min(1.0, step))

    def sweep(self, workload: Workload, loads: Iterable[tuple[int, int, int]]) -> PlannedPhase:
        """Return the measured phase, with a step for each load. Each load is a read share, threads and a depth."""
        steps = [
            PlannedStep.of(workload, threads, depth, self.step, self.interval).with_each_job(read_pct=read)
            for read, threads, depth in loads
        ]
        return PlannedPhase("measure", [replace(step, ramp_s=self.ramp) for step in steps])
