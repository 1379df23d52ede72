"""From one test of a campaign to the phases and jobs that the runner executes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property

from ...module_utils.schema.devices import Device
from ...module_utils.schema.errors import LabError
from ...module_utils.schema.integrity import IntegrityPlan
from ...module_utils.schema.io_paths import PASSTHROUGH, IoPaths
from ...module_utils.schema.job_file import JobFile
from ...module_utils.schema.labels import Labels
from ...module_utils.schema.layout import Layout
from ...module_utils.schema.spec import Job, Phase, Step, derive_seed
from ..campaign import figures
from ..fio import bounds, buffers, files, labels, options, passthrough, render, shaping, steps, syntax
from ..fio.files import Medium
from ..fio.sections import Surroundings
from ..fio.steps import PlannedJob, PlannedPhase, PlannedStep
from ..fio.workloads import TOTAL, RatedFigure
from ..methods.base import Method, MethodContext
from ..methods.integrity import Integrity, plan_verify
from ..methods.matrix import Matrix
from ..results.load import Load, Position, selectors
from ..results.result import selectors_of_test
from ..run.manifest import Manifest
from ..run.test_record import Generator, TestRecord
from ..traces.reading import TraceFacts
from ..validation import limits
from . import io_paths
from .loading import DEFAULT_TEMPLATE, LoadedCampaign


@dataclass(frozen=True)
class PlannedCase:
    """One case of `tests[item]`, on one device in one format. Steps take their seeds from `seed`.

    The layout is divided equally among the `targets`, to which each thread sends I/O in turn.
    `no_trims` says why they cannot be trimmed. With `is_reused`, the device is as an earlier test left it.
    `offered` says what each target can do beside ordinary I/O, by its name, as far as that is known.
    `rated_sizes` are the sizes of I/O for which the drive's datasheet gives its figures. `is_unit_given` says whether
    the layout's indirection unit is from the inventory. On the `medium` of a file system, its jobs' own files have
    `room_for_files`. fio's keywords come from the host's `cpus` and `memory_bytes`, if those are known.
    """

    loaded: LoadedCampaign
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
    system: str = "linux"
    offered: dict[str, IoPaths] = field(default_factory=dict)
    rated_sizes: Mapping[RatedFigure, int] = field(default_factory=dict)
    is_unit_given: bool = False
    medium: Medium = "raw"
    room_for_files: int = 0
    cpus: int | None = None
    memory_bytes: int | None = None

    @property
    def method(self) -> Method:
        return self.loaded.campaign.tests[self.item]

    @property
    def kind(self) -> Hashable:
        """Return a key that is equal for definitions whose steps differ in their seeds alone."""
        device = (self.device.kind, self.device.path, self.device.protocol, self.no_trims, repr(self.offered))
        fio = (self.engine, self.fio_version, self.system, self._surroundings if self._has_job_files else None)
        layout = (self.layout, self.is_unit_given, self.medium, self.room_for_files, *self.rated_sizes.items())
        return self.item, self.workload_name, device, layout, fio, self.targets, self.is_reused, self.is_read_only

    @property
    def _has_job_files(self) -> bool:
        return any(one.job_file for one in self.loaded.campaign.workloads)

    @property
    def _surroundings(self) -> Surroundings:
        usual = Surroundings()
        return Surroundings(self.medium, self.cpus or usual.cpus, self.memory_bytes or usual.memory_bytes)

    def planned(self) -> list[PlannedPhase]:
        return self._planned

    def count_own_files(self, room: int) -> tuple[int, int]:
        """Return the bytes and the number of the files that its jobs have on a file system with this room for them."""
        has_files = isinstance(self.method, Matrix)
        with self._naming_the_case():
            return files.count_needs(self.method.phases(self.context) if has_files else [], room)

    def integrity(self) -> IntegrityPlan | None:
        """Return the passes that follow the phases, on each target."""
        span = self.layout.capacity // self.targets // self.layout.sector_size * self.layout.sector_size
        if isinstance(self.method, Integrity):
            return self.method.passes(self.context, span)
        return plan_verify(self.planned(), self.context, span) if self.method.verify else None

    @cached_property
    def context(self) -> MethodContext:
        workloads = self.loaded.campaign.all_workloads()
        return MethodContext(
            name=self.workload_name,
            workloads={name: one.at_rated_size(self.rated_sizes) for name, one in workloads.items()},
            layout=self.layout,
            on_file=self.device.kind == "file" or self.medium == "filesystem",
            trace=self.trace,
            is_reused=self.is_reused,
            job_files=self.loaded.read_job_files(self.method.named_workloads(), self._surroundings),
            is_read_only=self.is_read_only,
        )

    @cached_property
    def _planned(self) -> list[PlannedPhase]:
        context = self.context
        with self._naming_the_case():
            phases = self._with_files_placed(self.method.phases(context))
            phases = [replace(phase, steps=list(map(self._fitted, phase.steps))) for phase in phases]
            if self.is_read_only:
                phases = [phase for phase in phases if phase.name != "fill"]
                self._refuse_writes(phases)
            _check_count(phases)
            for phase in phases:
                for step in phase.steps:
                    steps.check_room(step, replace(self.layout, capacity=self.layout.capacity // self.targets))
        return phases

    @contextmanager
    def _naming_the_case(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            where = f"tests[{self.item}]: workload {self.workload_name!r} in format {self.layout.name!r}"
            raise LabError(f"{self.loaded.source}: {where}: {error}") from None

    def _with_files_placed(self, phases: list[PlannedPhase]) -> list[PlannedPhase]:
        if self.medium == "filesystem":
            return files.as_real_files(phases, self.room_for_files)
        if self.medium == "raw":
            files.refuse_on_raw(phases)
        return files.as_regions(phases, self.layout.capacity // self.targets, self.layout.indirection_unit)

    def _with_engines(self, step: PlannedStep) -> PlannedStep:
        """Give buffered I/O without a queue plain system calls, as applications make them.

        A job file's options for another engine are left out.
        """
        for place, job in enumerate(step.jobs):
            is_plain = job.buffered and job.queue_depth == 1 and self.method.engine == "auto" and self.system == "linux"
            engine = syntax.DEFAULT_ENGINE if is_plain else self.engine
            foreign = options.find_foreign([*job.fio_options, *job.shape], engine) if job.as_written else []
            own = replace(job.without_options(foreign), engine=engine if is_plain else None)
            step = replace(step, jobs=[*step.jobs[:place], own, *step.jobs[place + 1 :]])
            if foreign:
                step = step.with_note(f"{' and '.join(foreign)} had no effect, since the engine {engine} lacks that")
        return step

    def _fitted(self, step: PlannedStep) -> PlannedStep:
        step = replace(step, jobs=[self.context.fit_to_unit(job, self.method) for job in step.jobs])
        step = steps.fit(step, self.layout, round_up=self.method.small_blocks == "round_up")
        step = steps.with_sound_ramp(step, self.layout.capacity // self.targets)
        if any(job.buffered or job.as_written for job in step.jobs):
            step = self._with_engines(step)
        if self.no_trims and any(job.trim for job in step.jobs):
            return replace(step, skip=f"it has trims, and {self.no_trims}")
        if self.engine != PASSTHROUGH:
            return step
        targets = list(self.offered.values())
        step = passthrough.with_blocks_that_fit(step, targets)
        try:
            return replace(step, jobs=[passthrough.with_placement(job, targets) for job in step.jobs])
        except ValueError as error:
            raise ValueError(f"{', '.join(self.offered)}: {error}") from None

    def _refuse_writes(self, phases: list[PlannedPhase]) -> None:
        writers = [
            step.load or f"the phase {phase.name}"
            for phase in phases
            for step in phase.steps
            # A trace's read share is rounded, so a few writes would not show in it.
            if (step.replay.has_writes if step.replay else any(job.writes for job in step.jobs))
        ]
        if self.method.verify or isinstance(self.method, Integrity):
            writers.append("the check of its data")
        if writers:
            raise ValueError(
                f"{self.device.path} has `read_only: true`, and {writers[0]} would write to it; "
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
            stop_rule = phase.stop_rule
            if stop_rule and not self.is_unit_given and any(step.labels.unit_wear > 1 for step in own):
                stop_rule = replace(stop_rule, doubts_the_unit=True)
            phases.append(Phase(phase.name, own, phase.rounds, stop_rule, phase.choice))
        return phases

    def _step(self, number: str, slot: int, phase: str, step: PlannedStep) -> Step:
        first, replay, is_alone = step.jobs[0], step.replay, len(step.jobs) == 1
        name = f"{number}-{phase}-" + (f"{first.threads}t{first.queue_depth}q" if is_alone else f"{len(step.jobs)}jobs")
        seed, capacity = derive_seed(f"{self.seed}/{int(number)}"), self.layout.capacity // self.targets
        try:
            parts = [self._job_file(name, phase, step, job, seed) for job in step.jobs]
            jobs = [self._job(step, job, job_file) for job, job_file in zip(step.jobs, parts, strict=True)]
        except ValueError as error:
            template = self.method.job_template
            source = f"job_template {template}" if template else f"tests[{self.item}]: fio_options"
            raise LabError(f"{self.loaded.source}: {source}: {error}") from None
        if not replay:  # The labels have the rates as they were asked for.
            pairs = zip(parts, step.jobs, strict=True)
            parts = [bounds.with_true_iops(job_file, job, self.fio_version) for job_file, job in pairs]
        whole = parts[0] if is_alone else render.side_by_side(parts)
        if not step.skip:
            self._check_targets(phase, step, whole)
        is_stream = is_alone and first.access == "sequential" and step.runtime_s is not None
        continues = is_stream and not first.as_written and not first.first_byte(capacity)
        return Step(
            number=int(number),
            name=name,
            jobs=jobs,
            job_file=whole,
            labels=replace(labels.together([job.labels for job in jobs]), seed=seed),
            interval_s=step.interval_s,
            runtime_s=step.runtime_s,
            ramp_s=step.ramp_s,
            idle_after_s=step.idle_after_s,
            lead_s=replay.lead_s if replay else 0.0,
            loading_s=replay.loading_s if replay else 0.0,
            region_bytes=render.region_bytes(first, capacity) if continues else None,
            targets=self.targets,
            slot=slot,
            skip=step.skip,
            rests=step.workload is not None and step.rests,
            precision=step.precision and replace(step.precision, fewest_ios=self._count_ios_for_gates(phase, step)),
        )

    def _count_ios_for_gates(self, phase: str, step: PlannedStep) -> dict[str, dict[str, int]]:
        """Return the I/Os that the percentiles of the campaign's gates take, as `Precision` has them.

        Tests on different devices share their steps, so a gate counts for all of them.
        """
        needs: dict[str, dict[str, int]] = {}
        for result in _list_results(self, phase, step) if step.measured else ():
            name = result.position.job if result.position.is_one_of_several_jobs else None
            columns = {column for job in step.jobs if name in (None, job.name) for column in _list_rates(job)}
            gates = (
                one
                for one in self.loaded.campaign.gates
                if one.selects({**result.selectors, "format": self.layout.name})
            )
            for metric in (metric for gate in gates for metric in gate.metrics):
                if (fewest := figures.fewest_ios(metric)) and (column := figures.counted_by(metric)) in columns:
                    own = needs.setdefault(name or "", {})
                    own[column] = max(fewest, own.get(column, 0))
        return needs

    def _job(self, step: PlannedStep, job: PlannedJob, job_file: JobFile) -> Job:
        capacity = self.layout.capacity // self.targets
        planned = labels.label_job(step, job, capacity, self.targets, self.layout.indirection_unit)
        return Job(
            name=job.name if len(step.jobs) > 1 else None,
            labels=labels.with_job_file(planned, job_file, job),
            mean_block_size=job.mean_size,
            fixed_block_size=len(job.sizes) == 1 and not job.replay,
            least_bytes=render.least_bytes(job, capacity) * self.targets,
            pace=render.pace(job) if job.rate and job.rate.is_share else None,
            most_bytes=bounds.most_bytes(job_file, job),
            most_s=bounds.most_seconds(job_file),
            most_bytes_per_s=bounds.most_bytes_per_s(planned, labels.load_options(planned, job_file), job.mean_size),
            lag_s=step.lag_s(job),
            ramp_s=step.ramp_of(job),
            mean_sizes={
                side: one.mean_size for side, one in zip(("read", "write"), job.blocks[1:] and job.blocks, strict=False)
            },
            files=job.file_set,
        )

    def _job_file(self, name: str, phase: str, step: PlannedStep, job: PlannedJob, seed: int) -> JobFile:
        method, capacity = self.method, self.layout.capacity // self.targets
        workload = step.workload or self.workload_name
        shortened = " (shortened)" if method.is_shortened() else ""
        given = {**method.fio_options, **job.fio_options}
        if job.rate:
            given = {option: value for option, value in given.items() if option not in shaping.OF_RATES}
        engine = job.engine or self.engine
        fixed = render.required_options(step, job, self.device.path, capacity, engine, seed, self.targets)
        fixed.update({"hipri": "1"} if method.polling else {})
        of_the_step = {*method.fio_options, *(option for one in step.jobs for option in one.fio_options)}
        context = {
            "title": f"ssdlab: {method.method}{shortened}, workload {workload}, format {self.layout.name}",
            "phase": phase,
            "workload": workload,
            "format": self.layout.name,
            "step": {**vars(step), **vars(job)},
            "data": method.data,
            "stamp_clock": buffers.choose_clock(fixed, of_the_step, self.system),
            "options": given,
        }
        job_file = render.job(self.loaded.templates[method.job_template or DEFAULT_TEMPLATE], name, fixed, context)
        job_file = bounds.without_risky_spin(job_file, self.fio_version)
        if job.buffered:
            job_file = render.through_the_cache(job_file, job)
        if job.trim:  # It has no buffers, and fio fails when it registers none.
            job_file = job_file.without_option("fixedbufs")
        if not step.skip:
            with self._blaming(phase, step, job):
                passthrough.check(job_file.options, job, self.fio_version)
        if job.replay:
            return render.with_logs(job_file, job.replay.files)
        if not job.rate and not (job.as_written and job.is_paced):
            job_file = shaping.keep_read_share(job_file, job.read_pct)
        if not step.skip:
            with self._blaming(phase, step, job):
                bounds.check_rates(job_file.options, job, self.fio_version)
                job_file = bounds.confined(job_file, job, job.files.count if job.files else self.targets)
        if job.rate and job.rate.is_share:
            job_file = render.with_marked_rate(job_file)
        return job_file

    def _check_targets(self, phase: str, step: PlannedStep, job_file: JobFile) -> None:
        with self._blaming(phase, step):
            for name, offered in self.offered.items():
                if obstacle := offered.find_obstacle(job_file.options_by_job):
                    raise ValueError(f"{name}: {obstacle}")

    @contextmanager
    def _blaming(self, phase: str, step: PlannedStep, job: PlannedJob | None = None) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            title = step.load or f"the phase {phase} of {step.workload or self.workload_name}"
            where = job.as_written.origin if job and job.as_written else f"tests[{self.item}]: {title}"
            raise LabError(f"{self.loaded.source}: {where}: {error}") from None


def _list_rates(job: PlannedJob) -> list[str]:
    """Return the columns of IOPS in which a job has I/O."""
    directions = ["trim"] if job.trim else shaping.directions_of(job.read_pct)
    has_syncs = any(name in {**job.fio_options, **job.shape} for name in ("fsync", "fdatasync"))
    return ["iops", *(f"{side}_iops" for side in directions), *(["sync_iops"] if has_syncs else [])]


def _check_count(phases: list[PlannedPhase]) -> None:
    counts = {
        "different steps": (sum(len(phase.steps) for phase in phases), limits.STEPS_OF_A_ROUND),
        "steps in all rounds": (sum(len(phase.steps) * phase.rounds for phase in phases), limits.STEPS_OF_A_TEST),
    }
    for what, (count, most) in counts.items():
        if count > most:
            raise ValueError(f"it has {count:,} {what}, and the limit is {most:,}")


def define_tests(manifest: Manifest, tests: list[TestRecord]) -> list[PlannedCase]:
    loaded = LoadedCampaign(manifest.campaign_source, manifest.campaign, manifest.job_templates)
    return [
        PlannedCase(
            loaded,
            test.item,
            test.workload,
            manifest.device_of(test).found,
            test.layout,
            test.engine,
            seed=f"{manifest.seed}/{test.id}",
            trace=manifest.trace_of(test),
            targets=test.volume.design.targets if test.volume else 1,
            is_reused=test.reused is not None,
            no_trims=_no_trims(manifest, test),
            is_read_only=manifest.device_of(test).entry.read_only,
            fio_version=None if test.clients else manifest.rig(test.host).fio.version,
            system=str(manifest.rig(test.host).platform["os"]),
            offered=io_paths.foresee(manifest, test),
            rated_sizes=claimed.rated_at if (claimed := manifest.claims.get(test.host, {}).get(test.device)) else {},
            is_unit_given=manifest.device_of(test).entry.indirection_unit is not None,
            medium=_medium(manifest, test),
            room_for_files=test.volume.design.room_for_files if test.volume else 0,
            cpus=manifest.rig(test.host).cpus,
            memory_bytes=manifest.rig(test.host).memory_bytes,
        )
        for test in tests
    ]


def _medium(manifest: Manifest, test: TestRecord) -> Medium:
    if test.filesystem:
        return "filesystem"
    return "file" if manifest.device_of(test).found.kind == "file" else "raw"


def _no_trims(manifest: Manifest, test: TestRecord) -> str | None:
    drives = [manifest.device_of(test, member.name) for member in test.prepared]
    if manifest.hosts[test.host].platform["os"] == "windows":
        return "fio cannot trim under Windows"
    if any(drive.found.kind == "file" for drive in drives) or (test.volume and test.volume.design.filesystem):
        return "a file cannot be trimmed"
    if not all(any(method.name == "discard" for method in drive.survey.erase_methods) for drive in drives):
        return "the device does not take them"
    return None


def define_generator(manifest: Manifest, test: TestRecord, generator: Generator) -> PlannedCase:
    """Return the test's steps on one generator's share of the targets, with seeds of its own."""
    (whole,) = define_tests(manifest, [test])
    return replace(
        whole,
        layout=test.generator_layout,
        engine=generator.engine,
        fio_version=manifest.rig(generator.host).fio.version,
        system=str(manifest.rig(generator.host).platform["os"]),
        seed=f"{whole.seed}/{test.generators.index(generator)}",
        targets=whole.targets // len(test.generators),
    )


def skip_reason(definition: PlannedCase) -> str | None:
    """Say why a test is skipped, or return None.

    A test whose measured steps are all impossible is not worth an erase.
    """
    reasons = [step.skip for phase in definition.planned() for step in phase.steps if step.measured]
    return reasons[0] if reasons and all(reasons) else None


@dataclass(frozen=True)
class PlannedResult:
    """`selectors` are the values by which a gate can select it, as far as they are known yet.

    `is_judged` says whether its test gets a verdict on steady state. One that cannot run has the reason in `skip`.
    """

    position: Position
    load: Load
    is_judged: bool
    skip: str | None
    selectors: dict[str, object] = field(default_factory=dict)

    def knowing(self, more: dict[str, object]) -> PlannedResult:
        return replace(self, selectors={**self.selectors, **more})


def list_loads(definition: PlannedCase) -> Iterator[PlannedResult]:
    """Yield the results of each measured step."""
    phases = definition.planned()
    is_judged = any(phase.stop_rule and phase.stop_rule.rule for phase in phases)
    for phase in phases:
        for step in (step for step in phase.steps if step.measured):
            yield from _list_results(definition, phase.name, step, is_judged=is_judged)


def _list_results(
    definition: PlannedCase, phase: str, step: PlannedStep, *, is_judged: bool = False
) -> Iterator[PlannedResult]:
    workload = step.workload or definition.workload_name
    for job, own in _labels_by_job(step, definition).items():
        position = Position(definition.method.method, workload, phase, job, step.cell)
        load = Load.from_labels(vars(own))
        yield PlannedResult(position, load, is_judged, step.skip, selectors(position, load))


def _labels_by_job(step: PlannedStep, definition: PlannedCase) -> dict[str | None, Labels]:
    each = {job.name: labels.label_job(step, job, definition.layout.capacity) for job in step.jobs}
    return {TOTAL: labels.together([*each.values()]), **each} if len(each) > 1 else {None: each[step.jobs[0].name]}


def list_test_loads(manifest: Manifest, test: TestRecord, definition: PlannedCase) -> list[PlannedResult]:
    return [one.knowing(selectors_of_test(test)) for one in list_loads(definition)]
