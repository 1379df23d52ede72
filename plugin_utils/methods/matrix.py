"""The user's own test plan: one preparation, and then every load."""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, TypeAdapter, model_validator

from ...module_utils.schema.spec import StopRule, Tracked
from ..jobs.amounts import Rate, TypedRate
from ..jobs.steps import Cell, PlannedJob, PlannedPhase, PlannedStep
from ..jobs.workloads import BlockSize, Depth, ReadShare, Threads
from ..validation import limits
from ..validation.models import Name, Schema
from . import patterns
from .base import Distinct, Span, Subject
from .fill import FLAG_OR_MAPPING, Fill
from .patterns import Pattern, Sequence
from .precondition import Precondition
from .sweep import FULL_STEP_S, Sweeping

MATRIX = "matrix"
ALONE = "alone"

_MOST_SETTLING_VALUES = 25
_AXES = ("access", "block_sizes", "read_pcts", "workloads", "threads", "queue_depths", "rates")


class OwnPrecondition(Precondition):
    until: Literal["duration", "saturated"] = "saturated"
    fast: bool = Field(default_factory=lambda data: data["until"] == "saturated" and not data["min_drive_writes"])
    workload: Name = "4k-write"


class Settle(Schema):
    """Both follow from the test's `step` where they are not given."""

    interval: Span | None = None
    max_duration: Span | None = None


def _switch(value: Any) -> Any:
    """`true` stands for the defaults, and `false` for none of it, which is stored as null."""
    if isinstance(value, bool | str):
        return {} if TypeAdapter(bool).validate_python(value) else None
    return value


class Matrix(Sweeping):
    name: Name = MATRIX
    access: Distinct[Literal["random", "sequential"]] | None = None
    block_sizes: Distinct[BlockSize] | None = None
    read_pcts: Distinct[ReadShare] | None = None
    workloads: Distinct[Name] | None = None
    threads: Distinct[Threads] = Field(default_factory=lambda: [4])
    queue_depths: Distinct[Depth] = Field(default_factory=lambda: [32])
    rates: Distinct[TypedRate] | None = None
    arrival: Literal["even", "poisson"] = "even"
    fill: Annotated[Fill, FLAG_OR_MAPPING] = Fill()
    precondition: Annotated[OwnPrecondition | None, BeforeValidator(_switch)] = OwnPrecondition()
    settle: Annotated[Settle | None, BeforeValidator(_switch)] = Settle()
    alone: bool = True

    @model_validator(mode="after")
    def _is_within_the_limit(self) -> Self:
        rates = len(self.rates or []) + (self._has_shares or not self.rates)
        count = (len(self._grid()) + len(self.workloads or [])) * len(self.threads) * len(self.queue_depths) * rates
        if count > limits.STEPS_OF_A_ROUND:
            longest = max(_AXES, key=lambda key: len(getattr(self, key) or []))
            raise ValueError(
                f"it has {count:,} loads, and the limit is {limits.STEPS_OF_A_ROUND:,}; "
                f"list fewer `{longest}`, or divide them among several tests"
            )
        return self

    @property
    def _has_shares(self) -> bool:
        return any(rate.is_share for rate in self.rates or [])

    def named_workloads(self) -> list[str]:
        own = [self.precondition.workload] if self.precondition else []
        return list(dict.fromkeys([*(self.workloads or []), *own]))

    def cases(self) -> list[str]:
        return [self.name]

    def is_shortened(self) -> bool:
        return self.step < FULL_STEP_S or bool(self.precondition and self.precondition.is_shortened())

    def phases(self, subject: Subject) -> list[PlannedPhase]:
        sequences, settings = self._sequences(subject), None if subject.is_read_only else self.precondition
        early = [one for one in sequences if patterns.is_sequential(one)]
        late, numbers = [one for one in sequences if one not in early], itertools.count(1)
        phases = [] if subject.is_reused else self.fill.phases(subject, self.step)
        if settings is None:
            return [*phases, *self._measuring(early, None, numbers), *self._measuring(late, None, numbers)]
        precondition = self._precondition(subject, settings, is_filled=bool(phases))
        (writer,) = precondition[-1].steps[0].jobs
        prepared = patterns.way_of_writing([writer])
        if writer.access == "sequential":
            phases += [*precondition, *self._measuring(early, prepared, numbers)]
            return [*phases, *self._measuring(late, frozenset(), numbers)]
        for phase in self._measuring(early, frozenset(), numbers):
            phases.append(replace(phase, steps=[replace(step, precedes_preconditioning=True) for step in phase.steps]))
        return [*phases, *precondition, *self._measuring(late, prepared, numbers)] if late else phases

    def _grid(self) -> list[tuple[str, int, int]]:
        if self.workloads and not (self.access or self.block_sizes or self.read_pcts):
            return []
        return list(
            itertools.product(self.access or ["random"], self.block_sizes or [4096], self.read_pcts or [100, 0])
        )

    def _sequences(self, subject: Subject) -> list[Sequence]:
        named = (patterns.of_workload(subject.workloads[name], subject) for name in self.workloads or [])
        return [*(patterns.of_grid(*cell) for cell in self._grid()), *itertools.chain(*named)]

    def _precondition(
        self, subject: Subject, settings: OwnPrecondition, *, is_filled: bool = False
    ) -> list[PlannedPhase]:
        workload = subject.workloads[settings.workload]
        if keys := workload.keys_for_matrix:
            raise ValueError(f"precondition.workload: {workload.name!r} has `{keys[0]}`; use one of a single pattern")
        return [
            replace(phase, steps=[replace(step, workload=workload.name) for step in phase.steps])
            for phase in settings.phases(subject, workload, self, is_filled=is_filled)
        ]

    def _measuring(
        self, sequences: list[Sequence], prepared: frozenset[Hashable] | None, numbers: Iterator[int]
    ) -> list[PlannedPhase]:
        """Return the phases of these loads on a drive that is `prepared` so. Without preconditioning, none settles."""
        phases: list[PlannedPhase] = []
        state, settled_in = prepared, None
        for pattern in itertools.chain(*patterns.in_order(sequences, prepared or frozenset())):
            if state is not None and pattern.writes and pattern.writes != state:
                state, settled_in = pattern.writes, None
                if settling := self._settling(pattern, numbers):
                    phases.append(settling)
                    settled_in = settling.name
            steps = [replace(step, settled_in=settled_in) for step in self._steps(pattern)]
            if alone := [replace(one, settled_in=settled_in) for one in self._alone(pattern, steps)]:
                phases.append(PlannedPhase(ALONE, alone))
            _extend(phases, steps)
        return phases

    def _settling(self, pattern: Pattern, numbers: Iterator[int]) -> PlannedPhase | None:
        """Run the pattern's heaviest load until it is steady. One that ends by size or only trims is left as it is."""
        jobs = pattern.jobs(max(self.threads), max(self.queue_depths))
        is_timed = pattern.stage is None or pattern.stage.runtime_s
        if self.settle is None or not is_timed or all(job.trim for job in jobs if job.writes):
            return None
        interval_s = self.settle.interval or self.step
        step = PlannedStep(
            jobs=jobs,
            interval_s=interval_s,
            runtime_s=self.settle.max_duration or interval_s * _MOST_SETTLING_VALUES,
            measured=False,
            workload=pattern.workload.name,
            cell=Cell(pattern.title),
        )
        stop_rule = StopRule("snia", [Tracked("IOPS")], every=1, until=["steady"], of_one_load=True)
        return PlannedPhase(f"settle-{next(numbers)}", [step], stop_rule=stop_rule)

    def _steps(self, pattern: Pattern) -> list[PlannedStep]:
        """Return a step for each threads and depth, and then for each of those at each rate."""
        peaks: list[PlannedStep] = []
        for threads, depth in itertools.product(self.threads, self.queue_depths):
            jobs = [replace(job, is_poisson=self.arrival == "poisson") for job in pattern.jobs(threads, depth)]
            if all(jobs != step.jobs for step in peaks):
                shown = (jobs[0].threads, jobs[0].queue_depth) if len(jobs) == 1 else (threads, depth)
                sweep = shown if pattern.takes_the_sweep or len(jobs) == 1 else None
                peaks.append(self._step(pattern, jobs, Cell(pattern.title, sweep)))
        if not self.rates or all(job.is_paced for job in peaks[0].jobs):
            return peaks
        paced = [self._at(rate, peak, slot) for slot, peak in enumerate(peaks) for rate in self.rates]
        return [*peaks, *paced] if self._has_shares else paced

    def _step(self, pattern: Pattern, jobs: list[PlannedJob], cell: Cell) -> PlannedStep:
        runtime_s, ramp_s = (pattern.stage.runtime_s, pattern.stage.ramp_s) if pattern.stage else (self.step, self.ramp)
        interval_s = min(self.interval, runtime_s or math.inf)
        step = PlannedStep(jobs, interval_s, runtime_s, ramp_s, workload=pattern.workload.name, cell=cell)
        return self._with_safe_ramp(step)

    def _at(self, rate: Rate, peak: PlannedStep, slot: int) -> PlannedStep:
        jobs = [job if job.is_paced else replace(job, rate=rate) for job in peak.jobs]
        step = replace(peak, jobs=jobs, rate=rate)
        return self._with_safe_ramp(replace(step, peak_slot=slot if rate.is_share else None))

    def _with_safe_ramp(self, step: PlannedStep) -> PlannedStep:
        """Leave out the ramp of a step in which a job rests for long, and refuse a rest that would look like a hang.

        fio ends a job's ramp at its next I/O, so that job would be measured over another time than the step.
        """
        rest_s = max(job.longest_rest_s for job in step.jobs)
        if rest_s >= self.watchdog:
            raise ValueError(f"{step.load} rests for {rest_s:g} s between its I/Os; give the test a longer `watchdog`")
        return replace(step, ramp_s=0.0) if step.rests else step

    def _alone(self, pattern: Pattern, steps: list[PlannedStep]) -> list[PlannedStep]:
        """Return a step for each reader among several jobs by itself, to show what its neighbours cost it."""
        return [
            replace(step, jobs=[job], measured=False, cell=replace(step.cell, alone=job.name))
            for step in steps
            if self.alone and len(pattern.items) > 1 and step.cell and step.rate is None
            for job in step.jobs
            if not job.writes
        ]


def alone_load(load: str, job: str) -> str:
    return f"{load}, {job} alone"


def _extend(phases: list[PlannedPhase], steps: list[PlannedStep]) -> None:
    """Add steps to the measured phase at the end, or else begin one."""
    before = phases.pop().steps if phases and phases[-1].name == "measure" else []
    moved = [
        step if step.peak_slot is None else replace(step, peak_slot=step.peak_slot + len(before)) for step in steps
    ]
    phases.append(PlannedPhase("measure", [*before, *moved]))
