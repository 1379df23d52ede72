"""The composite block size test, and the demand intensity test, which is the same with a workload of one's choice."""

from __future__ import annotations

import itertools
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from ....module_utils.schema.spec import Choice, Tracked
from ...jobs.steps import PlannedPhase, PlannedStep
from ...jobs.workloads import Depth, Threads
from ...validation.models import Name, Some
from ...validation.units import Seconds
from ..base import Distinct, Span, Subject, after
from .base import Preconditioned

_LOADS = (32, 16, 8, 6, 4, 2, 1)
# How far each point lies from the lightest load's IOPS to the best.
_POINTS = {"max": 1.0, "min": None, "mid": 0.5}


class Cbw(Preconditioned):
    workloads: Some[Name] = Field(default_factory=lambda: ["cbw"])
    threads: Distinct[Threads] = Field(default_factory=lambda: list(_LOADS))
    queue_depths: Distinct[Depth] = Field(default_factory=lambda: list(_LOADS))
    round: Span = after("step", lambda step: 30 * step)
    prewrite: Span = after("step", lambda step: 5 * step)
    histogram_prewrite: Span = after("step", lambda step: 60 * step)
    histogram: Span = after("step", lambda step: 10 * step)
    latency_limit: Annotated[Seconds, Field(gt=0)] = 0.005

    def phases(self, subject: Subject) -> list[PlannedPhase]:
        loads = list(itertools.product(self.threads, self.queue_depths))
        heaviest, lightest = max(loads), min(loads)
        where = f"IOPS at {heaviest[0]}T/{heaviest[1]}Q"

        def writes(seconds: float) -> PlannedStep:
            return replace(self.timed(subject.workload, *heaviest, seconds).with_each_job(read_pct=0), measured=False)

        def sweep(seconds: float) -> list[PlannedStep]:
            return [self.timed(subject.workload, *load, seconds) for load in loads]

        # The first slot of a round is its pre-write.
        slots = {load: slot for slot, load in enumerate(loads, 1)}
        phases = [
            *self.precondition(subject),
            self.rounds("precondition", [writes(self.round)], [Tracked(f"Write {where}")], subject),
            self.rounds("measure", [writes(self.prewrite), *sweep(self.step)], [Tracked(where, slots[heaviest])], None),
        ]
        for point, share in _POINTS.items():
            steps, choice = sweep(self.histogram), None
            if share is None:
                steps = [steps[loads.index(lightest)]]
            else:
                choice = Choice("measure", list(slots.values()), slots[lightest], share, self.latency_limit * 1e6)
            phases.append(PlannedPhase(f"prewrite-{point}", [writes(self.histogram_prewrite)]))
            phases.append(PlannedPhase(f"histogram-{point}", steps, choice=choice))
        return phases


class Dirth(Cbw):
    workloads: Some[Name] = Field(default_factory=lambda: ["8k-70-30"])
