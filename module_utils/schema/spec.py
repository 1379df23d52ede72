"""What the controller tells the runner. It speaks of jobs and loops, never of methods."""

from __future__ import annotations

import hashlib
import json
import math
from dataclasses import asdict, dataclass, field, replace

from . import job_file
from .codec import decode
from .cpus import CpuRequest
from .devices import Caller, Device, Entry, Fingerprint
from .erasure import SaturatingTest
from .errors import LabError
from .events import Swings
from .integrity import IntegrityPlan, PowerCuts
from .job_file import JobFile, Pace
from .labels import Labels, offered_together
from .layout import Layout
from .volumes import Use


@dataclass(frozen=True)
class Watch:
    """The `devices` to sample. Without any, only the host is."""

    interval_s: float
    devices: list[Entry]
    max_temperature: float | None = None


def derive_seed(source: str) -> int:
    return int.from_bytes(hashlib.sha256(source.encode()).digest()[:4], "big") >> 1


@dataclass(frozen=True)
class FileSet:
    """Files that the runner makes beside its target: `count` of this `size` for each of so many `threads`.

    Unless they are `allocated`, they begin as holes. To keep track of what is written, all files of a test are taken
    to lie in a row behind the target, and these begin `start` bytes into that row.
    """

    prefix: str
    threads: int
    count: int
    size: int
    allocated: bool
    start: int

    @property
    def thread_bytes(self) -> int:
        return self.count * self.size

    def name_file(self, thread: object, number: object) -> str:
        return f"{self.prefix}.{thread}.{number}"

    def list_names(self) -> list[str]:
        return [self.name_file(thread, number) for thread in range(self.threads) for number in range(self.count)]


@dataclass(frozen=True)
class Job:
    """One of the loads that run side by side in a step, as a reporting group of its own in fio.

    The only job of a step has no `name`. A job that ends by size moves `least_bytes` or more.
    Every job is bound by `most_bytes`, or by `most_s` after its ramp, or by both.
    One with a `pace` runs at a share of the IOPS that it had in an earlier step.
    It is measured from `lag_s` after the first job of its step, and before that it runs for its own `ramp_s`.
    If its reads and writes differ in size, `mean_sizes` has those by direction. `files` are its own.
    """

    name: str | None
    labels: Labels
    mean_block_size: float
    fixed_block_size: bool
    least_bytes: int = 0
    pace: Pace | None = None
    most_bytes: int | None = None
    most_s: float | None = None
    most_bytes_per_s: dict[str, float] = field(default_factory=dict)
    lag_s: float = 0.0
    ramp_s: float = 0.0
    mean_sizes: dict[str, float] = field(default_factory=dict)
    files: FileSet | None = None

    def rate_limit(self, direction: str) -> float:
        """Return the most bytes a second that it may `read` or `write`. Without a known limit, that is infinite."""
        return self.most_bytes_per_s.get(direction, math.inf)


@dataclass(frozen=True)
class Precision:
    """A load may end after `least_s`, once the `error` of its mean IOPS is at most this share.

    It must also have the `fewest_ios`. Those are by job, where the total has the empty name, and then by the column of
    the IOPS that count them.
    """

    error: float
    least_s: float
    fewest_ios: dict[str, dict[str, int]] = field(default_factory=dict)


@dataclass(frozen=True)
class Step:
    """One fio process, which runs the `jobs` in `job_file`. Without `runtime_s` they end by size.

    - `name` starts with the `number`, and `slot` is the step's place in its round.
    - `labels` are those of all its jobs together. A step with a `skip` reason is recorded and not run.
    - `region_bytes` is each thread's part of each of its `targets`, in a timed step of one sequential job.
    - A step with `lead_s` keeps time from the start of its fio, and has its first I/O that long after it.
      Of that time, `loading_s` is allowed for reading its trace.
    - `peak_step` is the number of the step that measures the peaks of the jobs that have a `pace`.
    - In a step that `rests`, a job may be asleep at the end. Some versions of fio would wait for it to wake.
    - A step with a `precision` ends by itself, and its `runtime_s` is the most that it takes.
    """

    number: int
    name: str
    jobs: list[Job]
    job_file: JobFile
    labels: Labels
    interval_s: float
    runtime_s: float | None = None
    ramp_s: float = 0.0
    idle_after_s: float = 0.0
    lead_s: float = 0.0
    loading_s: float = 0.0
    region_bytes: int | None = None
    targets: int = 1
    slot: int = 0
    round: int = 1
    skip: str | None = None
    peak_step: int | None = None
    rests: bool = False
    precision: Precision | None = None

    @property
    def threads(self) -> int:
        return self.labels.threads

    @property
    def labels_by_job(self) -> dict[str, Labels] | None:
        return {job.name: job.labels for job in self.jobs if job.name} or None

    @property
    def timed_s(self) -> float:
        return self.ramp_s + (self.runtime_s or 0)

    @property
    def least_s(self) -> float:
        return self.ramp_s + self.precision.least_s if self.precision else self.timed_s

    def in_round(self, round_number: int, steps_per_round: int) -> Step:
        """Return this step of the first round with the number, name and seed that it has in another."""
        if round_number == 1:
            return self
        number = self.number + (round_number - 1) * steps_per_round
        digits, _, rest = self.name.partition("-")
        name = f"{number:0{len(digits)}}-{rest}"
        seed = derive_seed(f"{self.labels.seed}/{round_number}")
        return replace(self, number=number, name=name, round=round_number, labels=replace(self.labels, seed=seed))

    def at_shares_of(self, peaks: list[float]) -> Step:
        """Return the step with its rates filled in, from the IOPS that each of its jobs had at its peak."""
        jobs, values = [], []
        for job, peak in zip(self.jobs, peaks):
            offered = job.labels.offered_iops
            if job.pace:
                value, offered = job.pace.limit(max(1.0, peak * (job.pace.share or 1)))
                values.append(value)
            jobs.append(replace(job, labels=replace(job.labels, offered_iops=offered)))
        labels = replace(self.labels, offered_iops=offered_together([job.labels for job in jobs]))
        return replace(self, jobs=jobs, labels=labels, job_file=self.job_file.with_rates(values))

    def job_text(self, paths: list[str]) -> str:
        """Return the step's job file, aimed at these targets."""
        return self.job_file.text(self.name, self.labels.seed or 0, paths)


@dataclass(frozen=True)
class Tracked:
    """A figure of the step in a `slot`."""

    name: str
    slot: int = 0
    metric: str = "iops"


@dataclass(frozen=True)
class StopRule:
    """How a phase is judged, and when it may end early.

    - A value is a round's figure; or with `every`, that of one in so many intervals of the phase's only step.
    - All `tracked` must pass the `rule` in the same window.
    - With `min_drive_writes`, the first of them is also judged for saturation, over its own writes.
    - With `fast_drive_writes`, it may pass from so many on, if it is slower than in the phase `graded_in`.
      The time of that phase counts towards the length of this one.
    - The phase ends once it is all that `until` lists, of `steady`, `saturated` and `written` (which is
      `drive_writes` capacities), and has lasted `after_s` and `after_values`.
    - With a `precision`, it is steady once its last two thirds have that. The `rule` then judges only a
      phase that ran out of time, by equal parts of that time.
    - With `allows_swings`, a load whose whole swings are level is steady too, whatever the `rule` makes of its values.
    - Saturation counts whole indirection units. If it `doubts_the_unit`, it does so only where the speed bears it out.
    - The verdict of a rule that is `of_one_load` belongs to the steps that follow the phase, and not to the test.
    - A phase that `regains` a state after an interruption is steady only once it has written its `drive_writes`, and
      is not much faster than the `former_iops`. A drive that has rested is level for a while at too high a speed.
    """

    rule: str | None
    tracked: list[Tracked]
    every: int | None = None
    min_drive_writes: float | None = None
    drive_writes: float = 0.0
    until: list[str] = field(default_factory=list)
    after_s: float = 0.0
    after_values: int = 0
    of_one_load: bool = False
    fast_drive_writes: float | None = None
    graded_in: str | None = None
    precision: Precision | None = None
    allows_swings: bool = False
    doubts_the_unit: bool = False
    regains: bool = False
    former_iops: float | None = None


@dataclass(frozen=True)
class Choice:
    """Run only one of a phase's steps, by how their likes in the `slots` of an earlier `phase` did in its window.

    Of those whose mean latency was under the limit, it is the one whose IOPS were nearest to `share` of the way
    from those of `base_slot` to the best.
    """

    phase: str
    slots: list[int]
    base_slot: int
    share: float
    latency_limit_us: float


@dataclass(frozen=True)
class Phase:
    """Steps that are repeated in rounds, and judged together.

    `steps` are those of the first round, and `rounds` is the most that are run.
    """

    name: str
    steps: list[Step]
    rounds: int = 1
    stop_rule: StopRule | None = None
    choice: Choice | None = None


@dataclass(frozen=True)
class Spec:
    """One test. The jobs were rendered for `layout`. `process` is the playbook that started it.

    With a `volume`, the entry is only its name. fio may complete nothing for `watchdog_s`.
    With `reusable_as`, a drive that it leaves saturated is noted as reusable. That has any `saturation` that the test
    inherits. `swings` are those that a reused drive has shown.
    `planned` is what the devices were when the run was planned.
    `peers` are the folders of the tests that start together with it. `integrity` follows the phases.
    The other drives `on_its_switch` lose their power with its own.
    `drives` are those whose health it reads, and `log` names the host's record of commands.
    `cpu_requests` are those of all runners that start together on its host, and its own is at `cpu_seat`.
    If it `may_be_continued`, each finished load outlasts a crash, and its end says how it has left its drive.
    """

    fio: str
    entry: Entry
    layout: Layout
    phases: list[Phase]
    process: str | None = None
    watchdog_s: float = 600.0
    volume: Use | None = None
    watch: Watch | None = None
    most_seconds: float | None = None
    most_bytes: float | None = None
    reusable_as: SaturatingTest | None = None
    planned: dict[str, Fingerprint] = field(default_factory=dict)
    peers: list[str] = field(default_factory=list)
    integrity: IntegrityPlan | None = None
    power_cuts: PowerCuts | None = None
    on_its_switch: list[Entry] = field(default_factory=list)
    drives: list[Entry] = field(default_factory=list)
    run_id: str = ""
    log: str = ""
    cpu_requests: list[CpuRequest] = field(default_factory=lambda: [CpuRequest()])
    cpu_seat: int = 0
    swings: Swings | None = None
    may_be_continued: bool = False

    @property
    def caller(self) -> Caller:
        return Caller(process=self.process, planned=self.planned)

    def check_format(self, device: Device) -> None:
        layout = self.layout
        fits = device.capacity == layout.capacity if layout.is_resized else device.capacity >= layout.capacity
        if not fits or (device.kind == "block" and device.sector_size != layout.sector_size):
            raise LabError(
                f"{device.path} has {device.capacity:,} bytes in sectors of {device.sector_size}, "
                f"so it is not in the format {layout.name!r}"
            )

    def check_jobs(self, paths: list[str]) -> None:
        """Refuse targets that the jobs were not made for or that fio cannot be given, and any job without a bound."""
        for path in paths:
            job_file.escape_filename(path)
        for step in (step for phase in self.phases for step in phase.steps):
            if step.targets != len(paths):
                raise LabError(f"the job {step.name} is for {step.targets} targets, not for {', '.join(paths)}")
            if not all(job.most_bytes or job.most_s for job in step.jobs):
                raise LabError(f"the job {step.name} has no bound in time or in bytes")

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> Spec:
        return decode(cls, json.loads(text))
