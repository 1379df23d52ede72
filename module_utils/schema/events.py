"""The events of a test, as its journal records them. Each `time` is in seconds since 1970.

The events of a step with several jobs describe their total, and have each job's part in `jobs`, by name.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, Optional, Union

from .cpus import CpuSetup, CpuUse
from .devices import Facts
from .health import Counters
from .integrity import Cycle, PassResult, WrongData
from .labels import Labels
from .pcie import PciePath

Figures = dict[str, Optional[float]]
Status = Literal["ok", "failed", "skipped", "interrupted"]
Limit = Literal["max_time", "max_written"]


@dataclass(frozen=True)
class Swings:
    """A drive's IOPS go from `low` to `high` and back around their `mean`, once in `period_s`.

    Swings that are not regular have that length on average. `rewritten_bytes` is what the drive takes in one of them,
    counted in whole indirection units.
    """

    period_s: float
    low: float
    mean: float
    high: float
    is_regular: bool = True
    rewritten_bytes: float | None = None

    @property
    def size(self) -> float:
        """Return the distance from the lowest to the highest, as a share of the mean."""
        return (self.high - self.low) / self.mean if self.mean else 0.0


@dataclass(frozen=True)
class SteadyStateResult:
    """The judgement of one window. Figures that cannot be computed are None.

    `drive_writes` is the capacities written by the window's end, under the rule `saturated`. It counts each indirection
    unit that a write touched as a whole. `swings` are those at the window's end.
    """

    steady: bool
    rule: str
    window_start: int | None = None
    window_end: int | None = None
    average: float | None = None
    range_excursion: float | None = None
    slope_excursion: float | None = None
    drive_writes: float | None = None
    swings: Swings | None = None


@dataclass(frozen=True)
class PhaseResult:
    """How one phase was judged. `window` is the first and last of the values that its result is averaged over.

    A value is a round, or with `by_interval` an interval. `variables` are the tracked ones, by name.
    """

    by_interval: bool
    window: tuple[int, int]
    variables: dict[str, SteadyStateResult]
    saturation: SteadyStateResult | None = None

    @property
    def swings(self) -> Swings | None:
        return next((one.swings for one in (self.saturation, *self.variables.values()) if one and one.swings), None)


@dataclass(frozen=True)
class Ending:
    """A step that ends by itself had these `errors`, by job. If it ran out of time, it says what it `lacked`.

    The errors are shares of the mean IOPS, and the total has the empty name. They allow for the `swings`, which
    are the largest that the drive had shown by the step's end.
    """

    errors: dict[str, float | None]
    lacked: str | None = None
    swings: Swings | None = None


@dataclass(frozen=True)
class JobFigures:
    """The part that one of several jobs has in an interval or a point.

    It has a `duration_s` of its own only in the point of a step whose jobs end at different times.
    """

    figures: Figures
    traffic: list[str] | None = None
    cpu_pct: float | None = None
    duration_s: float | None = None
    responses: list[str] | None = None


@dataclass(frozen=True)
class HostUse:
    """What a step took of its host after its ramp. The only one of a step's `jobs` has the empty name.

    `host_cpu_pct` is the use of all CPUs. `paths` are by drive, and have only the errors since the step before.
    """

    jobs: dict[str, CpuUse]
    host_cpu_pct: float | None = None
    paths: dict[str, PciePath] = field(default_factory=dict)


@dataclass(frozen=True)
class DriveTraffic:
    """Bytes that went to the disks below a test's files. As the system counts them, they include its own."""

    read_bytes: int
    written_bytes: int


@dataclass(frozen=True)
class Start:
    """The runner holds the device."""

    time: float
    pid: int
    path: str | None = None
    transport: str | None = None
    cpu_setup: CpuSetup | None = None


@dataclass(frozen=True)
class StepStart:
    """A step has begun, or is `skipped`.

    `lateness_ms` is how long after the other generators this one may have started. An imported step has the copy of
    its file as `source`, and as `together` the other devices that the same fio had under load.
    """

    time: float
    step: int
    phase: str
    round: int
    slot: int
    labels: Labels
    skipped: bool = False
    lateness_ms: float | None = None
    ramp_s: float | None = None
    runtime_s: float | None = None
    least_bytes: int = 0
    jobs: dict[str, Labels] | None = None
    source: str | None = None
    together: str | None = None

    @property
    def labels_of_jobs(self) -> list[Labels]:
        return list(self.jobs.values()) if self.jobs else [self.labels]


@dataclass(frozen=True)
class Interval:
    """An interval has ended. `value` is its number in the series that the phase's stop rule judges.

    Percentiles cannot be added, so a generator also keeps its packed `traffic`, the same with its response times as
    `responses`, and the number of the `boundary` at which the interval ends.

    `stalls_s` has the longest stall of each job that has ended in it. The only job of a step has the empty name.
    """

    time: float
    step: int
    elapsed_s: float
    duration_s: float
    figures: Figures
    value: int | None = None
    traffic: list[str] | None = None
    boundary: int | None = None
    jobs: dict[str, JobFigures] | None = None
    responses: list[str] | None = None
    stalls_s: dict[str, float] | None = None


@dataclass(frozen=True)
class Sample:
    """The sensors of the host, and of one `drive`, have been read. Each field is a column of telemetry.csv."""

    time: float
    drive: str | None = None
    duration_s: float | None = None
    temperature_c: float | None = None
    throttled: bool | None = None
    power_w: float | None = None
    wear_pct: float | None = None
    media_errors: int | None = None
    critical_warning: int | None = None
    host_bytes_written: int | None = None
    flash_bytes_written: int | None = None
    write_amplification: float | None = None
    host_cpu_pct: float | None = None
    host_memory_pct: float | None = None


@dataclass(frozen=True)
class Point:
    """A step is over. It has `figures` only if it ran to its end. The runner held it back for `waited_ms`.

    If fio timed it by the time of day, and that was set meanwhile, `clock_set_s` is by how much.
    A step on files has the `drive_traffic` after its ramp, if the system counts that.

    Only an import sees the options of its jobs, so it assesses its points itself: their `notes` are complete, and
    `cautions` has the codes. Its jobs can end in different ways, so each `job` has a point beside that of the total.
    """

    time: float
    step: int
    status: Status
    notes: list[str] = field(default_factory=list)
    elapsed_s: float | None = None
    duration_s: float | None = None
    figures: Figures | None = None
    cpu_pct: float | None = None
    waited_ms: float | None = None
    traffic: list[str] | None = None
    jobs: dict[str, JobFigures] | None = None
    job: str | None = None
    cautions: list[str] | None = None
    clock_set_s: float | None = None
    host: HostUse | None = None
    responses: list[str] | None = None
    ending: Ending | None = None
    drive_traffic: DriveTraffic | None = None


@dataclass(frozen=True)
class Verdict:
    """A phase with a stop rule has ended."""

    time: float
    phase: str
    result: PhaseResult


@dataclass(frozen=True)
class Health:
    """The counters of a drive have been read: before the test, after it, or at a power cut."""

    time: float
    drive: str
    counters: Counters


@dataclass(frozen=True)
class Progress:
    """A `share` of some `work` in a pass of an integrity test is done. `written_bytes` are those of all passes."""

    time: float
    phase: str
    work: str
    written_bytes: int
    share: float | None = None


@dataclass(frozen=True)
class PassEnd:
    time: float
    result: PassResult


@dataclass(frozen=True)
class CycleEnd:
    time: float
    cycle: Cycle


@dataclass(frozen=True)
class Damaged:
    """A drive has returned wrong data. A later event of this kind has all that an earlier one had."""

    time: float
    found: WrongData


@dataclass(frozen=True)
class DriveState:
    """What shows that nobody has changed a drive: its `counters` of writes, and a checksum of some of its `content`."""

    counters: Facts
    content: str | None


@dataclass(frozen=True)
class End:
    """The test is over. `limit` names the campaign's limit that stopped it. `final_state` is that of its drive."""

    time: float
    status: Status
    reason: str | None = None
    limit: Limit | None = None
    transport: str | None = None
    final_state: DriveState | None = None


Event = Union[Start, StepStart, Interval, Sample, Point, Verdict, Health, Progress, PassEnd, CycleEnd, Damaged, End]
KINDS: dict[type, str] = {
    Start: "start",
    StepStart: "step",
    Interval: "interval",
    Sample: "telemetry",
    Point: "point",
    Verdict: "verdict",
    Health: "health",
    Progress: "progress",
    PassEnd: "pass",
    CycleEnd: "cycle",
    Damaged: "wrong data",
    End: "end",
}
