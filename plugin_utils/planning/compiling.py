"""From one test of a campaign to the phases and jobs that the runner executes."""

from __future__ import annotations

import itertools
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property

from ...module_utils.schema.devices import Device
from ...module_utils.schema.errors import LabError
from ...module_utils.schema.job_file import JobFile
from ...module_utils.schema.layout import Layout
from ...module_utils.schema.spec import Job, Phase, Step, derive_seed
from ..jobs import labels, options, render, required, shaping, steps
from ..jobs.steps import PlannedJob, PlannedPhase, PlannedStep
from ..methods import verify
from ..methods.base import Method, Subject
from ..traces.facts import TraceFacts
from ..validation import limits
from .loading import DEFAULT_TEMPLATE, Loaded


@dataclass(frozen=True)
class Recipe:
    """One case of `tests[item]`, on one device in one format. Steps take their seeds from `seed`.

    The layout is divided equally among the `targets`, to which each thread sends I/O in turn.
    """

    loaded: Loaded
    item: int
    workload_name: str
    device: Device
    layout: Layout
    engine: str
    seed: str
    trace: TraceFacts | None = None
    targets: int = 1
    saturated_by: str | None = None

    @property
    def method(self) -> Method:
        return self.loaded.campaign.tests[self.item]

    @property
    def kind(self) -> Hashable:
        """Return a key that is equal for recipes whose steps differ in their seeds alone."""
        device = (self.device.kind, self.device.path, self.device.cpus)
        return self.item, self.workload_name, device, self.layout, self.engine, self.targets, self.saturated_by

    def planned(self) -> list[PlannedPhase]:
        return self._planned

    @cached_property
    def _planned(self) -> list[PlannedPhase]:
        round_up = self.method.small_blocks == "round_up"
        workloads = self.loaded.campaign.all_workloads()
        subject = Subject(
            self.workload_name, workloads, self.layout, self.device.kind == "file", self.trace, self.saturated_by
        )
        try:
            phases = [
                replace(phase, steps=[steps.fit(step, self.layout, round_up=round_up) for step in phase.steps])
                for phase in (*self.method.phases(subject), *(verify.phases(subject) if self.method.verify else ()))
            ]
            _check_count(phases)
            for phase in phases:
                for step in phase.steps:
                    steps.check_room(step, replace(self.layout, capacity=self.layout.capacity // self.targets))
        except ValueError as error:
            where = f"tests[{self.item}]: workload {self.workload_name!r} in format {self.layout.name!r}"
            raise LabError(f"{self.loaded.source}: {where}: {error}") from None
        return phases

    def compiled(self) -> list[Phase]:
        """Numbers are set aside for all rounds, so that a step has the same one, and the same seed, in every run."""
        planned = self.planned()
        counts = [1 if phase.choice else len(phase.steps) * phase.rounds for phase in planned]
        digits = max(3, len(str(sum(counts))))
        phases = []
        for phase, first in zip(planned, itertools.accumulate(counts, initial=1), strict=False):
            numbers = [first + (0 if phase.choice else slot) for slot in range(len(phase.steps))]
            jobs = [
                self._step(f"{number:0{digits}}", slot, phase.name, step)
                for slot, (number, step) in enumerate(zip(numbers, phase.steps, strict=True))
            ]
            phases.append(Phase(phase.name, jobs, phase.rounds, phase.stop_rule, phase.choice))
        return phases

    def _step(self, number: str, slot: int, phase: str, step: PlannedStep) -> Step:
        first, replay = step.jobs[0], step.replay
        name = f"{number}-{phase}-" + (
            f"{len(step.jobs)}jobs" if first.name else f"{first.threads}t{first.queue_depth}q"
        )
        seed, capacity = derive_seed(f"{self.seed}/{int(number)}"), self.layout.capacity // self.targets
        try:
            files = [self._job_file(name, phase, step, job, seed) for job in step.jobs]
            jobs = [self._job(step, job, job_file) for job, job_file in zip(step.jobs, files, strict=True)]
        except ValueError as error:
            template = self.method.job_template
            source = f"job_template {template}" if template else f"tests[{self.item}]: fio_options"
            raise LabError(f"{self.loaded.source}: {source}: {error}") from None
        named = {job.name: job_file for job, job_file in zip(jobs, files, strict=True) if job.name}
        continues = not named and first.access == "sequential" and step.runtime_s is not None
        return Step(
            number=int(number),
            name=name,
            jobs=jobs,
            job_file=render.side_by_side(named) if named else files[0],
            labels=replace(labels.together([job.labels for job in jobs]), seed=seed),
            interval_s=step.interval_s,
            runtime_s=step.runtime_s,
            ramp_s=step.ramp_s,
            idle_after_s=step.idle_after_s,
            lead_s=replay.lead_s if replay else 0.0,
            loading_s=replay.loading_s if replay else 0.0,
            region_bytes=required.region_bytes(first, capacity) if continues else None,
            targets=self.targets,
            slot=slot,
            skip=step.skip,
        )

    def _job(self, step: PlannedStep, job: PlannedJob, job_file: JobFile) -> Job:
        capacity = self.layout.capacity // self.targets
        return Job(
            name=job.name,
            labels=labels.with_job_file(labels.of_plan(step, job, capacity, self.targets), job_file),
            mean_block_size=job.mean_size,
            fixed_block_size=len(job.sizes) == 1 and not job.replay,
            least_bytes=required.least_bytes(job, capacity) * self.targets,
        )

    def _job_file(self, name: str, phase: str, step: PlannedStep, job: PlannedJob, seed: int) -> JobFile:
        method, capacity = self.method, self.layout.capacity // self.targets
        shortened = " (shortened)" if method.is_shortened() else ""
        context = {
            "title": f"ssdlab: {method.method}{shortened}, workload {self.workload_name}, format {self.layout.name}",
            "phase": phase,
            "workload": self.workload_name,
            "format": self.layout.name,
            "step": {**vars(step), **vars(job)},
            "data": method.data,
            "options": {**method.fio_options, **job.fio_options},
        }
        fixed = required.options(step, job, self.device.path, capacity, self.engine, seed, self.targets)
        job_file = render.job(self.loaded.templates[method.job_template or DEFAULT_TEMPLATE], name, fixed, context)
        if job.replay:
            return render.with_logs(options.pinned(job_file, self.device.cpus), job.replay.files)
        return options.pinned(shaping.keep_read_share(job_file, job.read_pct), self.device.cpus)


def _check_count(phases: list[PlannedPhase]) -> None:
    counts = {
        "different steps": (sum(len(phase.steps) for phase in phases), limits.STEPS_OF_A_ROUND),
        "steps in all rounds": (sum(len(phase.steps) * phase.rounds for phase in phases), limits.STEPS_OF_A_TEST),
    }
    for what, (count, most) in counts.items():
        if count > most:
            raise ValueError(f"it has {count:,} {what}, and the limit is {most:,}")
