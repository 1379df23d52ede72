"""The user's own test plan: one preparation, and then every load."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, TypeAdapter, model_validator

from ...module_utils.precision import FEWEST_INTERVALS
from ...module_utils.schema.labels import Cell
from ...module_utils.schema.spec import Precision, StopRule, Tracked
from ..fio.job_files import Stage
from ..fio.steps import PlannedJob, PlannedPhase, PlannedStep
from ..fio.workloads import BlockSize, Depth, JobItem, Place, Rate, ReadShare, Threads, TypedRate, Workload, terabytes
from ..validation import limits
from ..validation.models import AS_A_MAPPING, AS_ONE_VALUE, Name, Schema
from ..validation.units import Percent
from .base import FULL_RAMP_S, FULL_STEP_S, Distinct, Method, MethodContext, Ramp, Span, after
from .fill import FLAG_OR_MAPPING, Fill
from .precondition import GradedAmounts, Precondition

_UNITS = (("M", 2**20), ("k", 2**10), ("", 1))

MATRIX = "matrix"
ALONE = "alone"
SETTLE = "settle"

# A step that ends by itself has at least so many of the rests of each job.
_FEWEST_PAUSES = 10
_MOST_SETTLING_VALUES = 25
# Settling is judged without its start, and must have room for as many swings as a step.
_MOST_SETTLING_STEPS = 2.5
_FINEST_PCT, _COARSEST_PCT = 0.01, 50
_AXES = ("access", "block_sizes", "read_pcts", "workloads", "threads", "queue_depths", "rates")


class Way(NamedTuple):
    """What decides the state in which a job that writes leaves the flash. `size` is that of a job file's job."""

    access: str
    sizes: tuple[tuple[int, int], ...]
    start: Place
    end: Place
    trim: bool
    size: Place | None
    placement: tuple[int, ...]


@dataclass(frozen=True)
class Pattern:
    """What runs in one step, apart from the test's threads, depth and rate.

    `title` is the workload's name, with whatever tells its patterns apart.
    The jobs are `items` or a job file's `stage`.
    """

    workload: Workload
    title: str
    items: list[JobItem]
    stage: Stage | None = None

    def jobs(self, threads: int = 1, depth: int = 1) -> list[PlannedJob]:
        own = self.stage.jobs if self.stage else []
        own = own or [replace(PlannedJob.from_item(item, threads, depth), name=item.name) for item in self.items]
        return [replace(job, fio_options={**self.workload.fio_options, **job.fio_options}) for job in own]

    @property
    def takes_the_sweep(self) -> bool:
        return any(item.threads is None or item.queue_depth is None for item in self.items)

    @property
    def is_timed(self) -> bool:
        return bool(self.stage.runtime_s) if self.stage else not self.workload.once

    @property
    def writes(self) -> frozenset[Way]:
        return way_of_writing(self.jobs())


# A workload's patterns, which run one after another. Only a job file and a `read_back` have several.
Patterns = list[Pattern]


def way_of_writing(jobs: Iterable[PlannedJob]) -> frozenset[Way]:
    """Return how these jobs write, which is empty if they only read."""
    return frozenset(
        Way(
            job.access,
            tuple(job.sizes.items()),
            job.start,
            job.end,
            job.trim,
            job.as_written.size if job.as_written else None,
            tuple(job.placement),
        )
        for job in jobs
        if job.writes
    )


def grid_name(access: str, block_size: int, read_pct: int) -> str:
    """Return the `workload` of a load that a matrix's lists give, such as 4k-random-70-30."""
    size = next(f"{block_size // factor}{unit}" for unit, factor in _UNITS if block_size % factor == 0)
    mix = {0: "write", 100: "read"}.get(read_pct, f"{read_pct}-{100 - read_pct}")
    return f"{size}-{access}-{mix}"


def grid_patterns(access: str, block_size: int, read_pct: int) -> Patterns:
    name = grid_name(access, block_size, read_pct)
    workload = Workload.model_validate({"name": name, "access": access, "block_size": block_size, "read_pct": read_pct})
    return [Pattern(workload, name, [workload])]


def expand_workload(workload: Workload, context: MethodContext) -> list[Patterns]:
    if workload.job_file:
        stages = context.job_files[workload.name].stages
        titles = [f"{workload.name}, {stage.name}" if len(stages) > 1 else workload.name for stage in stages]
        return [[Pattern(workload, title, [], stage) for title, stage in zip(titles, stages, strict=True)]]
    if workload.is_two_way:
        shares = {"read": 100, "write": 0}.items()
        items = {word: workload.model_copy(update={"read_pct": share}) for word, share in shares}
        return [[Pattern(workload, f"{workload.name} {word}", [item])] for word, item in items.items()]
    if workload.read_back:
        reader = workload.model_copy(update={"read_pct": 100, "sync": None, "placement": None})
        ways = (("write", workload), ("read", reader))
        return [[Pattern(workload, f"{workload.name} {word}", [item]) for word, item in ways]]
    jobs = workload.jobs or [workload]
    if workload.per_tb:
        jobs = [job.scaled(terabytes(context.layout.capacity)) for job in jobs]
    return [[Pattern(workload, workload.name, jobs)]]


def is_sequential(sequence: Patterns) -> bool:
    """Tell whether it leaves the drive as a fill does."""
    return all(job.access == "sequential" and not job.trim for pattern in sequence for job in pattern.jobs())


def in_order(sequences: list[Patterns], prepared: frozenset[Way]) -> list[Patterns]:
    """Sort loads for a drive that was last written in the way `prepared`.

    Reads come first, and then the loads that write in the same way. Other random writes follow from small to large.
    Sequential writes undo the fragmentation, and trims empty the drive, so those come last.
    """
    firsts: dict[frozenset[Way], int] = {}

    def place(sequence: Patterns) -> tuple[object, ...]:
        jobs = [job for pattern in sequence for job in pattern.jobs() if job.writes]
        way = way_of_writing(jobs)
        return (
            bool(jobs),
            way != prepared,
            any(job.trim for job in jobs),
            all(job.trim for job in jobs),
            any(job.access == "sequential" for job in jobs),
            min((job.mean_size for job in jobs), default=0),
            firsts.setdefault(way, len(firsts)),
            min((job.read_pct for job in jobs), default=0),
        )

    return sorted(sequences, key=place)


def _has_shares(rates: list[Rate]) -> bool:
    """Tell whether any of these rates is a share of the peak, which must then be measured first."""
    return any(rate.is_share for rate in rates)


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


class PreciseStep(Schema):
    """A step that ends once the error of its mean is at most the `precision`."""

    precision: Percent = 1.0
    min: Span = 10.0
    max: Span = after("min", lambda least: max(600.0, least))

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if not _FINEST_PCT <= self.precision <= _COARSEST_PCT:
            raise ValueError(f"`precision` must be from {_FINEST_PCT}% to {_COARSEST_PCT}%, not {self.precision:g}%")
        if self.max < self.min:
            raise ValueError(f"`max` ({self.max:g} s) is less than `min` ({self.min:g} s)")
        return self


def _kind_of_step(value: object) -> str:
    return AS_A_MAPPING if isinstance(value, dict | PreciseStep) else AS_ONE_VALUE


StepLength = Annotated[
    Annotated[Span, Tag(AS_ONE_VALUE)] | Annotated[PreciseStep, Tag(AS_A_MAPPING)], Discriminator(_kind_of_step)
]


def _usual_ramp(step: float | PreciseStep) -> float:
    return min(FULL_RAMP_S, step.min / 5 if isinstance(step, PreciseStep) else step / 10)


def _usual_interval(step: float | PreciseStep) -> float:
    return min(1.0, max(0.1, step.min / 10) if isinstance(step, PreciseStep) else step)


class Matrix(Method):
    KEEPS_LOADS = True
    LOAD_LISTS = (*_AXES, "alone")

    step: StepLength = FULL_STEP_S
    ramp: Ramp = after("step", _usual_ramp)
    interval: Span = after("step", _usual_interval)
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
        rates = len(self.rates or []) + (_has_shares(self.rates or []) or not self.rates)
        count = (len(self._grid()) + len(self.workloads or [])) * len(self.threads) * len(self.queue_depths) * rates
        if count > limits.STEPS_OF_A_ROUND:
            longest = max(_AXES, key=lambda key: len(getattr(self, key) or []))
            raise ValueError(
                f"it has {count:,} loads, and the limit is {limits.STEPS_OF_A_ROUND:,}; "
                f"list fewer `{longest}`, or divide them among several tests"
            )
        return self

    @model_validator(mode="wrap")
    @classmethod
    def _precision_in_its_place(cls, data: Any, handler: Any) -> Any:
        if isinstance(data, dict) and ("precision" in data or str(data.get("step")).strip().endswith("%")):
            raise ValueError("a precision belongs in `step`, as in `step: {precision: 1%}`")
        return handler(data)

    @model_validator(mode="after")
    def _can_be_precise(self) -> Self:
        if self._precision and self._longest_s < FEWEST_INTERVALS * self.interval - 1e-9:
            raise ValueError(
                f"a step needs {FEWEST_INTERVALS} intervals to tell its error, and `step.max` has room for only "
                f"{int(self._longest_s / self.interval)}; raise it, or shorten `interval`"
            )
        return self

    @property
    def _precision(self) -> Precision | None:
        return Precision(self.step.precision / 100, self.step.min) if isinstance(self.step, PreciseStep) else None

    @property
    def _longest_s(self) -> float:
        return self.step.max if isinstance(self.step, PreciseStep) else self.step

    def named_workloads(self) -> list[str]:
        own = [self.precondition.workload] if self.precondition else []
        return list(dict.fromkeys([*(self.workloads or []), *own]))

    def cases(self) -> list[str]:
        return [self.name]

    def is_shortened(self) -> bool:
        is_short = self._precision is None and self._longest_s < FULL_STEP_S
        return is_short or bool(self.precondition and self.precondition.is_shortened())

    def phases(self, context: MethodContext) -> list[PlannedPhase]:
        sequences, settings = self._sequences(context), None if context.is_read_only else self.precondition
        early = [one for one in sequences if is_sequential(one)]
        late = [one for one in sequences if one not in early]
        interval_s = min(FULL_STEP_S, self._longest_s) if self._precision else self._longest_s
        phases = [] if context.is_reused else self.fill.phases(context, interval_s)
        measuring = partial(self._measuring, context, itertools.count(1))
        if settings is None:
            return [*phases, *measuring(early, None), *measuring(late, None)]
        precondition = self._precondition(context, settings, is_filled=bool(phases))
        (writer,) = precondition[-1].steps[0].jobs
        prepared = way_of_writing([writer])
        if writer.access == "sequential":
            phases += [*precondition, *measuring(early, prepared)]
            return [*phases, *measuring(late, frozenset())]
        for phase in measuring(early, frozenset()):
            phases.append(replace(phase, steps=[replace(step, precedes_preconditioning=True) for step in phase.steps]))
        return [*phases, *precondition, *measuring(late, prepared)] if late else phases

    def _grid(self) -> list[tuple[str, int, int]]:
        if self.workloads and not (self.access or self.block_sizes or self.read_pcts):
            return []
        return list(
            itertools.product(self.access or ["random"], self.block_sizes or [4096], self.read_pcts or [100, 0])
        )

    def _sequences(self, context: MethodContext) -> list[Patterns]:
        named = (expand_workload(context.workloads[name], context) for name in self.workloads or [])
        return [*(grid_patterns(*cell) for cell in self._grid()), *itertools.chain(*named)]

    def _precondition(
        self, context: MethodContext, settings: OwnPrecondition, *, is_filled: bool = False
    ) -> list[PlannedPhase]:
        workload = context.workloads[settings.workload]
        if keys := workload.keys_for_matrix:
            raise ValueError(f"precondition.workload: {workload.name!r} has `{keys[0]}`; use one of a single pattern")
        return [
            replace(phase, steps=[replace(step, workload=workload.name) for step in phase.steps])
            for phase in settings.phases(context, workload, self, is_filled=is_filled)
        ]

    def _measuring(
        self, context: MethodContext, numbers: Iterator[int], sequences: list[Patterns], prepared: frozenset[Way] | None
    ) -> list[PlannedPhase]:
        """Return the phases of these loads on a drive that is `prepared` so. Without preconditioning, none settles."""
        phases: list[PlannedPhase] = []
        state, settled_in, is_unsettled, is_trimmed = prepared, None, False, False
        rest_s = 0.0
        for pattern in itertools.chain(*in_order(sequences, prepared or frozenset())):
            is_new = pattern.writes != state
            if state is not None and pattern.writes and (is_new or rest_s):
                settling = self._settling(pattern, numbers, rest_s, self._writes_to_adapt(context, pattern, state))
                phases += [settling] if settling else []
                if settling or is_new:
                    state, settled_in, is_unsettled = pattern.writes, settling.name if settling else None, not settling
            # Trims that are part of a load leave the drive as that load is meant to find it.
            has_trims = any(job.trim for job in pattern.jobs())
            follows_trims = state is not None and is_trimmed and not has_trims
            is_trimmed |= has_trims
            steps = [
                replace(step, settled_in=settled_in, is_unsettled=is_unsettled, follows_trims=follows_trims)
                for step in self._steps(pattern)
            ]
            if alone := self._alone(pattern, steps):
                phases.append(PlannedPhase(ALONE, alone))
            _extend(phases, steps)
            # A drive that is only read collects ahead. A short step could then be over before that lead is used up.
            is_resting = bool(prepared and self._precision) and not pattern.writes
            rest_s = rest_s + sum(step.least_s for step in steps) if is_resting else 0.0
        return phases

    def _writes_to_adapt(self, context: MethodContext, pattern: Pattern, state: frozenset[Way]) -> float:
        """Return the capacities to write before a precise load has settled, since a slow change would not show.

        Where writes go to other places than the random ones before them, the collector changes as the spare is used
        up. Another size matters little, since an erase block holds thousands of writes.
        """
        writers = [context.fit_to_unit(job, self) for job in pattern.jobs() if job.writes and not job.is_paced]
        before, now = ({one._replace(sizes=()) for one in ways} for ways in (state, pattern.writes))
        if not (self._precision and writers) or before == now or not any(one.access == "random" for one in before):
            return 0.0
        wear = min(job.unit_wear(context.layout.indirection_unit) for job in writers)
        return GradedAmounts.from_layout(context.layout).graded / wear

    def _settling(
        self, pattern: Pattern, numbers: Iterator[int], rest_s: float, drive_writes: float
    ) -> PlannedPhase | None:
        """Run the pattern's heaviest load until it is steady, for at least `rest_s` and `drive_writes`.

        A load that ends by size or only trims is left as it is.
        """
        jobs = pattern.jobs(max(self.threads), max(self.queue_depths))
        if self.settle is None or not pattern.is_timed or all(job.trim for job in jobs if job.writes):
            return None
        interval_s = self.settle.interval or (self.interval if self._precision else self._longest_s)
        usual_s = _MOST_SETTLING_VALUES * interval_s
        if self._precision:
            usual_s = max(usual_s, rest_s + _MOST_SETTLING_STEPS * self._longest_s)
        step = PlannedStep(
            jobs=jobs,
            interval_s=interval_s,
            runtime_s=self.settle.max_duration or usual_s,
            measured=False,
            workload=pattern.workload.name,
            cell=Cell(pattern.title),
        )
        stop_rule = StopRule(
            rule="snia",
            tracked=[Tracked("IOPS")],
            every=1,
            drive_writes=drive_writes,
            until=["steady", "written"] if drive_writes else ["steady"],
            after_s=rest_s,
            of_one_load=True,
            precision=self._precision,
            allows_swings=True,
        )
        return PlannedPhase(f"{SETTLE}-{next(numbers)}", [step], stop_rule=stop_rule)

    def _steps(self, pattern: Pattern) -> list[PlannedStep]:
        """Return a step for each threads and depth, and then for each of those at each rate."""
        peaks: list[PlannedStep] = []
        for threads, depth in itertools.product(self.threads, self.queue_depths):
            jobs = [replace(job, is_poisson=self.arrival == "poisson") for job in pattern.jobs(threads, depth)]
            if all(jobs != step.jobs for step in peaks):
                shown = (jobs[0].threads, jobs[0].queue_depth) if len(jobs) == 1 else (threads, depth)
                sweep = shown if pattern.takes_the_sweep or len(jobs) == 1 else None
                peaks.append(self._step(pattern, jobs, Cell(pattern.title, sweep)))
        rates, is_paced = pattern.workload.rates or self.rates, all(job.is_paced for job in peaks[0].jobs)
        if is_paced and pattern.workload.rates:
            raise ValueError(
                f"{pattern.workload.name} has `rates`, and no job without a `rate` or a `burst` to take them"
            )
        if not rates or is_paced:
            return peaks
        if pattern.workload.once:
            raise ValueError(f"{pattern.workload.name} goes through new files `once`, so it cannot take `rates`")
        paced = [self._at(rate, peak, slot) for slot, peak in enumerate(peaks) for rate in rates]
        return [*peaks, *paced] if _has_shares(rates) else paced

    def _step(self, pattern: Pattern, jobs: list[PlannedJob], cell: Cell) -> PlannedStep:
        stage = pattern.stage
        # The intervals of writes to the page cache say nothing of how precise their mean is.
        is_precise = not stage and pattern.is_timed and not any(job.leaves_dirty_pages for job in jobs)
        own_s = self._longest_s if is_precise or not self._precision else min(self._longest_s, FULL_STEP_S)
        runtime_s, ramp_s = (own_s, self.ramp) if pattern.is_timed else (None, 0.0)
        if stage:
            runtime_s, ramp_s = stage.runtime_s, stage.ramp_s
        interval_s = min(self.interval, runtime_s or math.inf)
        step = PlannedStep(jobs, interval_s, runtime_s, ramp_s, workload=pattern.workload.name, cell=cell)
        if self._precision and is_precise:
            pauses_s = _FEWEST_PAUSES * max(job.longest_rest_s for job in jobs)
            least_s = min(self._longest_s, max(self._precision.least_s, pauses_s))
            step = replace(step, precision=replace(self._precision, least_s=least_s))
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
        return step.without_ramp() if step.rests else step

    def _alone(self, pattern: Pattern, steps: list[PlannedStep]) -> list[PlannedStep]:
        """Return a step for each reader among several jobs by itself, to show what its neighbours cost it."""
        return [
            replace(step, jobs=[job], measured=False, cell=replace(step.cell, alone=job.name))
            for step in steps
            if self.alone and len(pattern.items) > 1 and step.cell and step.rate is None
            for job in step.jobs
            if not job.writes
        ]


def _extend(phases: list[PlannedPhase], steps: list[PlannedStep]) -> None:
    """Add steps to the measured phase at the end, or else begin one."""
    before = phases.pop().steps if phases and phases[-1].name == "measure" else []
    moved = [
        step if step.peak_slot is None else replace(step, peak_slot=step.peak_slot + len(before)) for step in steps
    ]
    phases.append(PlannedPhase("measure", [*before, *moved]))
