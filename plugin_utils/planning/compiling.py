"""From one test of a campaign to the phases and jobs that the runner executes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property

from ...module_utils.schema.devices import Device
from ...module_utils.schema.errors import LabError
from ...module_utils.schema.job_file import JobFile
from ...module_utils.schema.layout import Layout
from ...module_utils.schema.spec import Job, Phase, Step, derive_seed
from ..jobs import extent, labels, options, rates, render, required, shaping, steps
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
    `no_trims` says why they cannot be trimmed. With `is_reused`, the device is as an earlier test left it.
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
    is_reused: bool = False
    no_trims: str | None = None
    is_read_only: bool = False
    fio_version: str | None = None

    @property
    def method(self) -> Method:
        return self.loaded.campaign.tests[self.item]

    @property
    def kind(self) -> Hashable:
        """Return a key that is equal for recipes whose steps differ in their seeds alone."""
        device = (self.device.kind, self.device.path, self.device.protocol, self.device.cpus, self.no_trims)
        fio = (self.engine, self.fio_version)
        return self.item, self.workload_name, device, self.layout, fio, self.targets, self.is_reused, self.is_read_only

    def planned(self) -> list[PlannedPhase]:
        return self._planned

    @property
    def subject(self) -> Subject:
        return Subject(
            name=self.workload_name,
            workloads=self.loaded.campaign.all_workloads(),
            layout=self.layout,
            on_file=self.device.kind == "file",
            trace=self.trace,
            is_reused=self.is_reused,
            job_files=self.loaded.job_files,
            is_read_only=self.is_read_only,
        )

    @cached_property
    def _planned(self) -> list[PlannedPhase]:
        subject = self.subject
        try:
            wanted = (*self.method.phases(subject), *(verify.phases(subject) if self.method.verify else ()))
            phases = [replace(phase, steps=list(map(self._fitted, phase.steps))) for phase in wanted]
            if self.is_read_only:
                phases = [phase for phase in phases if phase.name != "fill"]
                self._refuse_writes(phases)
            _check_count(phases)
            for phase in phases:
                for step in phase.steps:
                    steps.check_room(step, replace(self.layout, capacity=self.layout.capacity // self.targets))
        except ValueError as error:
            where = f"tests[{self.item}]: workload {self.workload_name!r} in format {self.layout.name!r}"
            raise LabError(f"{self.loaded.source}: {where}: {error}") from None
        return phases

    def _fitted(self, step: PlannedStep) -> PlannedStep:
        step = steps.fit(step, self.layout, round_up=self.method.small_blocks == "round_up")
        step = steps.with_ramp_that_ends(step, self.layout.capacity // self.targets)
        if self.no_trims and any(job.trim for job in step.jobs):
            return replace(step, skip=f"it has trims, and {self.no_trims}")
        return step

    def _refuse_writes(self, phases: list[PlannedPhase]) -> None:
        for phase in phases:
            for step in phase.steps:
                # A trace's read share is rounded, so a few writes would not show in it.
                if step.replay.has_writes if step.replay else any(job.writes for job in step.jobs):
                    what = step.load or f"the phase {phase.name}"
                    raise ValueError(
                        f"{self.device.path} has `read_only: true`, and {what} would write to it; "
                        "leave the device out with the test's `devices`, or measure only reads"
                    )

    def compiled(self) -> list[Phase]:
        return self._compiled

    @cached_property
    def _compiled(self) -> list[Phase]:
        planned = self.planned()
        firsts = steps.first_numbers(planned)
        digits = max(3, len(str(firsts[-1] - 1)))
        phases, slots = [], Counter[str]()
        for phase, first in zip(planned, firsts, strict=False):
            own = []
            for index, step in enumerate(phase.steps):
                number = first + (0 if phase.choice else index)
                # Phases of one name count their slots on, so that each load has its own row of averages.
                compiled = self._step(f"{number:0{digits}}", slots[phase.name] + index, phase.name, step)
                own.append(replace(compiled, peak_step=None if step.peak_slot is None else first + step.peak_slot))
            if not phase.stop_rule and not phase.choice:
                slots[phase.name] += len(own)
            phases.append(Phase(phase.name, own, phase.rounds, phase.stop_rule, phase.choice))
        return phases

    def _step(self, number: str, slot: int, phase: str, step: PlannedStep) -> Step:
        first, replay, is_alone = step.jobs[0], step.replay, len(step.jobs) == 1
        name = f"{number}-{phase}-" + (f"{first.threads}t{first.queue_depth}q" if is_alone else f"{len(step.jobs)}jobs")
        seed, capacity = derive_seed(f"{self.seed}/{int(number)}"), self.layout.capacity // self.targets
        try:
            files = [self._job_file(name, phase, step, job, seed) for job in step.jobs]
            jobs = [self._job(step, job, job_file) for job, job_file in zip(step.jobs, files, strict=True)]
        except ValueError as error:
            template = self.method.job_template
            source = f"job_template {template}" if template else f"tests[{self.item}]: fio_options"
            raise LabError(f"{self.loaded.source}: {source}: {error}") from None
        if not replay:  # The labels have the rates as they were asked for.
            pairs = zip(files, step.jobs, strict=True)
            files = [rates.with_true_iops(job_file, job, self.fio_version) for job_file, job in pairs]
        is_stream = is_alone and first.access == "sequential" and step.runtime_s is not None
        continues = is_stream and not first.as_written and not first.first_byte(capacity)
        return Step(
            number=int(number),
            name=name,
            jobs=jobs,
            job_file=files[0] if is_alone else render.side_by_side(files),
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
            rests=step.workload is not None and step.rests,
        )

    def _job(self, step: PlannedStep, job: PlannedJob, job_file: JobFile) -> Job:
        capacity = self.layout.capacity // self.targets
        planned = labels.of_plan(step, job, capacity, self.targets)
        return Job(
            name=job.name if len(step.jobs) > 1 else None,
            labels=labels.with_job_file(planned, job_file),
            mean_block_size=job.mean_size,
            fixed_block_size=len(job.sizes) == 1 and not job.replay,
            least_bytes=required.least_bytes(job, capacity) * self.targets,
            pace=required.pace(job) if job.rate and job.rate.is_share else None,
            most_bytes=extent.most_bytes(job_file, job),
            most_s=extent.most_seconds(job_file),
            most_bytes_per_s=rates.most_bytes_per_s(planned, labels.load_options(planned, job_file), job.mean_size),
        )

    def _job_file(self, name: str, phase: str, step: PlannedStep, job: PlannedJob, seed: int) -> JobFile:
        method, capacity = self.method, self.layout.capacity // self.targets
        workload = step.workload or self.workload_name
        shortened = " (shortened)" if method.is_shortened() else ""
        given = {**method.fio_options, **job.fio_options}
        if job.rate:
            given = {option: value for option, value in given.items() if option not in shaping.OF_RATES}
        context = {
            "title": f"ssdlab: {method.method}{shortened}, workload {workload}, format {self.layout.name}",
            "phase": phase,
            "workload": workload,
            "format": self.layout.name,
            "step": {**vars(step), **vars(job)},
            "data": method.data,
            "options": given,
        }
        fixed = required.options(step, job, self.device.path, capacity, self.engine, seed, self.targets)
        job_file = render.job(self.loaded.templates[method.job_template or DEFAULT_TEMPLATE], name, fixed, context)
        job_file = rates.without_risky_spin(job_file, self.fio_version)
        if job.trim:  # It has no buffers, and fio fails when it registers none.
            job_file = job_file.without_option("fixedbufs")
        if job.replay:
            return render.with_logs(options.pinned(job_file, self.device.cpus), job.replay.files)
        if not job.rate and not (job.as_written and job.is_paced):
            job_file = shaping.keep_read_share(job_file, job.read_pct)
        if not step.skip:
            job_file = self._runnable(job_file, job, step.load or f"the phase {phase} of {workload}")
        if job.rate and job.rate.is_share:
            job_file = render.with_marked_rate(job_file)
        return options.pinned(job_file, self.device.cpus)

    def _runnable(self, job_file: JobFile, job: PlannedJob, title: str) -> JobFile:
        try:
            rates.check(job_file.options, job, self.fio_version)
            return extent.confined(job_file, job, self.targets)
        except ValueError as error:
            where = job.as_written.origin if job.as_written else f"tests[{self.item}]: {title}"
            raise LabError(f"{self.loaded.source}: {where}: {error}") from None


def _check_count(phases: list[PlannedPhase]) -> None:
    counts = {
        "different steps": (sum(len(phase.steps) for phase in phases), limits.STEPS_OF_A_ROUND),
        "steps in all rounds": (sum(len(phase.steps) * phase.rounds for phase in phases), limits.STEPS_OF_A_TEST),
    }
    for what, (count, most) in counts.items():
        if count > most:
            raise ValueError(f"it has {count:,} {what}, and the limit is {most:,}")
