"""The tests of SNIA's Performance Test Specification, with their profiles and the departures from their defaults."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from ...module_utils.schema import display
from ...module_utils.schema.spec import Choice, StopRule, Tracked
from ...module_utils.steady_state import RULES, SATURATED
from ..fio.steps import PlannedPhase, PlannedStep
from ..fio.workloads import BlockSize, Depth, Place, ReadShare, Threads, Workload, published
from ..validation.models import Name, Some, Whole
from ..validation.units import Percent, Seconds
from .base import Distinct, DriveWrites, Method, MethodContext, Span, after, tenth
from .fill import FLAG_OR_MAPPING, Fill

_DURATIONS = (
    *("step", "round", "max_duration", "interval", "prewrite", "histogram", "histogram_prewrite"),
    *("sequential_duration", "random_duration"),
)
# With less of any of these, a test is shortened.
_LENGTHS = (
    *("step", "round", "prewrite", "histogram_prewrite", "sequential_duration", "random_duration"),
    *("max_rounds", "bursts", "passes"),
)
_WORDS: dict[str, Callable[[Any], str]] = {
    **dict.fromkeys((*_DURATIONS, "idles"), lambda seconds: display.duration(seconds) if seconds else "none"),
    **dict.fromkeys(("block_size", "block_sizes"), display.size),
    **dict.fromkeys(("active_range", "read_pcts"), lambda share: f"{share:g}%"),
    "latency_limit": lambda seconds: f"{seconds * 1000:g} ms",
    "drive_writes": lambda amount: f"{amount:g}",
}
# The cache is judged by what the drive had. The minimum is for ssdlab's own verdict.
_NOT_COMPARED = (*Method.model_fields, "write_cache", "min_drive_writes")

Count = Annotated[Whole, Field(ge=1, le=10_000)]

_KIB = 1024

_IOPS = [Tracked("IOPS")]
# The implementations end write saturation after 24 h or after 6 h.
_SHORTEST_CAP_S = 6 * 3600
_ENDINGS = {"written": ["written"], "steady": ["steady"], "saturated": ["saturated"], "time": []}

_LOADS = (32, 16, 8, 6, 4, 2, 1)
# How far each point lies from the lightest load's IOPS to the best.
_POINTS = {"max": 1.0, "min": None, "mid": 0.5}


def _describe_differences(given: Method, specified: Method) -> list[str]:
    return [
        f"`{path}` is {_words(key, value)}, not {_words(key, usual)}."
        for path, key, value, usual in _pairs(given, specified)
        if value != usual and not (key == "workloads" and given.method == "snia-dirth")
    ]


def _is_shorter(given: Method, specified: Method) -> bool:
    return any(value < usual for _, key, value, usual in _pairs(given, specified) if key in _LENGTHS)


def _pairs(given: BaseModel, specified: BaseModel, prefix: str = "") -> Iterator[tuple[str, str, Any, Any]]:
    for key in type(given).model_fields:
        value, usual = getattr(given, key), getattr(specified, key)
        if key in _NOT_COMPARED:
            continue
        if isinstance(value, BaseModel):
            yield from _pairs(value, usual, f"{key}.")
        else:
            yield prefix + key, key, value, usual


def _words(key: str, value: object) -> str:
    say = _WORDS.get(key, str)
    return f"[{', '.join(map(say, value))}]" if isinstance(value, list) else say(value)


class Wipc(Fill):
    """Workload-independent preconditioning."""

    passes: Annotated[Whole, Field(ge=1, le=100)] = 2


WipcSetting = Annotated[Wipc, FLAG_OR_MAPPING]


class Snia(Method):
    """Every default is the specified value, so the departures are what differs from the defaults."""

    profile: Literal["enterprise", "client"] = "enterprise"
    active_range: Annotated[Percent, Field(ge=1, le=100)] = after("profile", {"enterprise": 100.0, "client": 75.0}.get)
    write_cache: bool = after("profile", lambda profile: profile == "client")
    min_drive_writes: DriveWrites | None = None

    def specified(self) -> Self:
        return self.model_validate({"method": self.method, "profile": self.profile})

    def preferred_write_cache(self) -> bool:
        return self.write_cache

    def is_shortened(self) -> bool:
        return _is_shorter(self, self.specified())

    def departures(self) -> list[str]:
        return _describe_differences(self, self.specified())

    def timed(self, workload: Workload, threads: int, depth: int, seconds: float) -> PlannedStep:
        return PlannedStep.from_workload(workload, threads, depth, seconds, tenth(seconds)).with_each_job(
            end=Place(percent=self.active_range)
        )


class ProfileLoad(Snia):
    """A test whose threads and depth are by default those that the profile recommends."""

    threads: Threads = after("profile", {"enterprise": 4, "client": 2}.get)
    queue_depth: Depth = after("profile", {"enterprise": 32, "client": 16}.get)


class Rounds(Snia):
    step: Span = 60.0
    rule: Literal["snia", "band"] = "snia"
    until: Literal["steady", "saturated"] = "steady"
    min_rounds: Count = 1
    max_rounds: Count = after("min_rounds", lambda least: max(25, least))

    @model_validator(mode="after")
    def _rounds_in_order(self) -> Self:
        if self.max_rounds < self.min_rounds:
            raise ValueError(f"max_rounds ({self.max_rounds}) is less than min_rounds ({self.min_rounds})")
        return self

    def rounds(
        self, name: str, steps: list[PlannedStep], tracked: list[Tracked], context: MethodContext | None
    ) -> PlannedPhase:
        """Return a phase that repeats its steps until they are steady.

        With a `context`, the first tracked step is also judged for saturation, if it writes.
        """
        writes = context is not None and any(job.read_pct < 100 for job in steps[tracked[0].slot].jobs)
        stop_rule = StopRule(
            rule=self.rule,
            tracked=tracked,
            min_drive_writes=context.drive_writes_needed(self.min_drive_writes) if context and writes else None,
            until=["steady", *([SATURATED] if writes and self.until == SATURATED else [])],
            after_values=self.min_rounds,
        )
        return PlannedPhase(name, steps, self.max_rounds, stop_rule)


class Preconditioned(Rounds):
    wipc: WipcSetting = Wipc()

    def precondition(self, context: MethodContext) -> list[PlannedPhase]:
        return self.wipc.phases(context, self.step, "wipc", self.active_range)


def _pattern(read_pct: int, size: int, access: str = "random") -> Workload:
    return published(access, read_pct, size, access)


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

    def grid(self, context: MethodContext, wanted: list[tuple[int, int]], metric: str, word: str) -> PlannedPhase:
        """Return the rounds over all read shares and sizes.

        A grid without any of the `wanted` cells tracks its largest possible size, at its lowest read share.
        """
        cells = list(itertools.product(self.read_pcts, self.block_sizes))
        largest = max(self.block_sizes, key=lambda size: (size % context.layout.sector_size == 0, size))
        present = [cell for cell in wanted if cell in cells] or [(min(self.read_pcts), largest)]
        tracked = [Tracked(f"{word} at {_mix(*cell)}", cells.index(cell), metric) for cell in present]
        return self.rounds("measure", [self.cell(*cell, self.step) for cell in cells], tracked, context)


class Iops(ProfileLoad, Grid):
    read_pcts: Distinct[ReadShare] = Field(default_factory=lambda: [100, 95, 65, 50, 35, 5, 0])
    block_sizes: Distinct[BlockSize] = Field(
        default_factory=lambda: [int(size * _KIB) for size in (1024, 128, 64, 32, 16, 8, 4, 0.5)]
    )

    def phases(self, context: MethodContext) -> list[PlannedPhase]:
        tracked = [(0, 4 * _KIB), (65, 64 * _KIB), (100, 1024 * _KIB)]
        return [*self.precondition(context), self.grid(context, tracked, "iops", "IOPS")]


class Latency(Grid):
    threads: Threads = 1
    queue_depth: Depth = 1
    read_pcts: Distinct[ReadShare] = Field(default_factory=lambda: [100, 65, 0])
    block_sizes: Distinct[BlockSize] = Field(default_factory=lambda: [8 * _KIB, 4 * _KIB, 512])
    histogram: Annotated[Seconds, Field(le=86400)] = after("step", lambda step: 20 * step)

    def phases(self, context: MethodContext) -> list[PlannedPhase]:
        phases = [*self.precondition(context), self.grid(context, [(0, 4 * _KIB)], "lat_mean_us", "Mean latency")]
        if self.histogram:
            phases.append(PlannedPhase("histogram", [self.cell(0, 4 * _KIB, max(0.1, self.histogram))]))
        return phases


class Throughput(Preconditioned):
    threads: Threads = 1
    queue_depth: Depth = 32
    block_sizes: Distinct[BlockSize] = Field(default_factory=lambda: [1024 * _KIB, 128 * _KIB])

    def cases(self) -> list[str]:
        return [f"sequential-{size / _KIB:.10g}k" for size in self.block_sizes]

    def phases(self, context: MethodContext) -> list[PlannedPhase]:
        size = self.block_sizes[self.cases().index(context.name)]
        patterns = [_pattern(read_pct, size, "sequential") for read_pct in (100, 0)]
        steps = [self.timed(pattern, self.threads, self.queue_depth, self.step) for pattern in patterns]
        tracked = [Tracked(f"Write throughput at {display.size(size)}", 1, "bytes_per_s")]
        return [*self.precondition(context), self.rounds("measure", steps, tracked, context)]


class Wsat(ProfileLoad):
    """SNIA's write saturation test.

    One interval in each `round` is judged.
    """

    workloads: Some[Name] = Field(default_factory=lambda: ["4k-write"])
    interval: Span = 60.0
    round: Span = after("interval", lambda interval: 31 * interval)
    max_duration: Span = after("interval", lambda interval: 1440 * interval)
    drive_writes: DriveWrites = 4.0
    until: Literal["written", "steady", "saturated", "time"] = "written"
    rule: Literal["snia", "band"] = "snia"

    def is_shortened(self) -> bool:
        usual = self.specified()
        is_less = self.interval < usual.interval or self.drive_writes < usual.drive_writes
        return is_less or self.max_duration < _SHORTEST_CAP_S

    def phases(self, context: MethodContext) -> list[PlannedPhase]:
        step = self.timed(_writing(context), self.threads, self.queue_depth, self.max_duration)
        stop_rule = StopRule(
            rule=self.rule,
            tracked=_IOPS,
            every=max(1, round(self.round / self.interval)),
            min_drive_writes=context.drive_writes_needed(self.min_drive_writes),
            drive_writes=self.drive_writes,
            until=_ENDINGS[self.until],
            # A drive that writes its capacities sooner would be left without a verdict.
            after_values=RULES[self.rule].window,
        )
        return [PlannedPhase("measure", [replace(step, interval_s=self.interval)], stop_rule=stop_rule)]


class Hir(ProfileLoad, Rounds):
    workloads: Some[Name] = Field(default_factory=lambda: ["4k-write"])
    step: Span = 5.0
    bursts: Count = 360
    round: Span = Field(default_factory=lambda data: data["bursts"] * data["step"])
    idles: Distinct[Span] = after("step", lambda step: [round(step * times, 3) for times in (1, 2, 3, 5, 10)])

    def phases(self, context: MethodContext) -> list[PlannedPhase]:
        load = (_writing(context), self.threads, self.queue_depth)
        warming = replace(self.timed(*load, self.round), measured=False)
        burst, baseline = (
            replace(self.timed(*load, self.step * count), interval_s=self.step) for count in (1, self.bursts)
        )
        phases = [self.rounds("precondition", [warming], _IOPS, context)]
        for idle in self.idles:
            phases.append(PlannedPhase(f"idle-{idle:.10g}s", [replace(burst, idle_after_s=idle)], self.bursts))
            phases.append(PlannedPhase(f"baseline-{idle:.10g}s", [baseline]))
        return phases


class Xsr(Snia):
    threads: Threads = 1
    queue_depth: Depth = 32
    sequential_duration: Span = 8 * 3600.0
    random_duration: Span = after("sequential_duration", lambda duration: max(0.1, duration * 6 / 8))

    def cases(self) -> list[str]:
        return ["sequential-random-sequential"]

    def phases(self, context: MethodContext) -> list[PlannedPhase]:
        segments = {
            "sequential-1": ("sequential", "1024k", self.sequential_duration),
            "random": ("random", "8k", self.random_duration),
            "sequential-2": ("sequential", "1024k", self.sequential_duration),
        }
        stop_rule = StopRule(None, _IOPS, every=1, min_drive_writes=context.drive_writes_needed(self.min_drive_writes))
        phases = []
        for name, (access, size, seconds) in segments.items():
            workload = published(name, 0, size, access)
            step = self.timed(workload, self.threads, self.queue_depth, seconds)
            phases.append(PlannedPhase(name, [step], stop_rule=stop_rule))
        return phases


def _writing(context: MethodContext) -> Workload:
    """Return the test's workload, with writes in place of reads if it only reads.

    A workload of only reads would never get the drive anywhere.
    """
    workload = context.workload
    return workload.model_copy(update={"read_pct": 0}) if workload.read_share == 100 else workload


class Cbw(Preconditioned):
    workloads: Some[Name] = Field(default_factory=lambda: ["cbw"])
    threads: Distinct[Threads] = Field(default_factory=lambda: list(_LOADS))
    queue_depths: Distinct[Depth] = Field(default_factory=lambda: list(_LOADS))
    round: Span = after("step", lambda step: 30 * step)
    prewrite: Span = after("step", lambda step: 5 * step)
    histogram_prewrite: Span = after("step", lambda step: 60 * step)
    histogram: Span = after("step", lambda step: 10 * step)
    latency_limit: Annotated[Seconds, Field(gt=0)] = 0.005

    def phases(self, context: MethodContext) -> list[PlannedPhase]:
        loads = list(itertools.product(self.threads, self.queue_depths))
        heaviest, lightest = max(loads), min(loads)
        where = f"IOPS at {heaviest[0]}T/{heaviest[1]}Q"

        def writes(seconds: float) -> PlannedStep:
            return replace(self.timed(context.workload, *heaviest, seconds).with_each_job(read_pct=0), measured=False)

        def sweep(seconds: float) -> list[PlannedStep]:
            return [self.timed(context.workload, *load, seconds) for load in loads]

        # The first slot of a round is its pre-write.
        slots = {load: slot for slot, load in enumerate(loads, 1)}
        phases = [
            *self.precondition(context),
            self.rounds("precondition", [writes(self.round)], [Tracked(f"Write {where}")], context),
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
