"""The phases and steps that methods are built from."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from ...module_utils.schema import display
from ...module_utils.schema.labels import Cell
from ...module_utils.schema.layout import Layout
from ...module_utils.schema.spec import Choice, FileSet, Precision, StopRule
from ..traces.store import Replay
from . import shaping, syntax
from .workloads import END, START, USUAL_ALIGN, JobItem, Place, Rate, Workload

# More than any drive does: the latency of an I/O, and the bytes a second of four lanes of PCIe 6.
_LEAST_LATENCY_S, _MOST_BYTES_PER_S = 5e-6, 32e9


@dataclass(frozen=True)
class AsWritten:
    """How far and how long each thread goes, in a job file's job or in one that has files of its own.

    `origin` is the file and the line of its section, or its workload. Each thread has `size` from its own start, which
    lies `stride` after that of the thread before. The job begins `delay_s` after its step. It has a `ramp_s` only where
    the jobs of its step are not all measured from the same moment.
    """

    origin: str
    size: Place | None = None
    stride: Place = START
    io_size: Place | None = None
    loops: int = 1
    ios: int | None = None
    runtime_s: float | None = None
    is_time_based: bool = False
    delay_s: float = 0.0
    ramp_s: float | None = None


@dataclass(frozen=True)
class Blocks:
    """The sizes and the alignment of a job's reads, or of its writes.

    Of a range, `sizes` has the two ends, and fio draws evenly from the multiples of the lower one.
    """

    sizes: dict[int, int]
    align: int
    is_range: bool = False

    @property
    def mean_size(self) -> float:
        return sum(size * share for size, share in self.sizes.items()) / 100


@dataclass(frozen=True)
class OwnFiles:
    """The `count` files that each thread of a job has to itself, or that all of them have if they are `shared`.

    Jobs of one workload that give the same `name` have the same files. A job that `needs_data` has them written
    beforehand, unless an earlier step has written all of them. Those that `may_shrink` are cut to fit a small drive.
    On a file system, they have their `place`.
    """

    name: str
    count: int = 1
    shared: bool = False
    allocated: bool = True
    needs_data: bool = False
    may_shrink: bool = False
    place: FileSet | None = None


@dataclass(frozen=True)
class PlannedJob:
    """One load. It has a `name` if its step has other jobs too.

    - `sizes` maps bytes to percent of the I/O count.
    - It runs for the time of its step, or moves `passes` times the capacity or an `amount` of bytes, or replays a
      trace. With `cut_off_s`, it ends after that time even if it has not moved its amount.
    - Its I/O stays between `start` and `end`. With `trim`, it is all trims.
    - Its `rate` is the total over its threads and directions.
    - If it `follows_unit`, its alignment and its range are fitted to the drive's indirection unit. It then has that as
      its `unit`, which is otherwise 1.
    - Its writes go to the FDP handles of its `placement`.
    - A job from a job file has its extent and its length `as_written` there.
    - If its sizes are a range, or its reads and writes differ in them, it has the `blocks` of each direction.
    - Its I/O goes through the page cache if it is `buffered`. With `files`, it goes to those and not to the target.
    - Its `sequence` is the bytes that it skips after each I/O, or if it is random, the I/Os of each run.
    - It has an `engine` where that is not its test's.
    - `shape` holds fio options that define it further, and `fio_options` those of the user's workload.
    """

    threads: int
    queue_depth: int
    read_pct: int
    sizes: dict[int, int]
    access: str
    align: int
    name: str | None = None
    passes: int = 0
    amount: int | None = None
    cut_off_s: float | None = None
    replay: Replay | None = None
    trim: bool = False
    start: Place = START
    end: Place = END
    rate: Rate | None = None
    is_poisson: bool = False
    as_written: AsWritten | None = None
    placement: list[int] = field(default_factory=list)
    shape: dict[str, str] = field(default_factory=dict)
    fio_options: dict[str, str] = field(default_factory=dict)
    follows_unit: bool = False
    unit: int = 1
    blocks: list[Blocks] = field(default_factory=list)
    buffered: bool = False
    files: OwnFiles | None = None
    sequence: int = 0
    engine: str | None = None

    @classmethod
    def from_item(cls, item: JobItem, threads: int, depth: int) -> PlannedJob:
        """The job's own threads and depth go before those of the test."""
        job = cls(
            threads=item.threads or threads,
            queue_depth=item.queue_depth or depth,
            read_pct=item.read_share,
            sizes=item.block_size or {},
            access=item.access,
            align=item.align or USUAL_ALIGN,
            follows_unit=item.align is None,
            trim=item.trim,
            start=item.range[0],
            end=item.range[1],
            rate=item.rate,
            placement=item.placement or [],
            shape=item.shape,
            fio_options=item.fio_options,
            buffered=item.buffered,
        )
        if item.file_size is None:
            return job
        # A load that goes through its files once must find them new, whichever load came before it.
        name = f"{item.name} {job.threads} {job.queue_depth}" if item.once else item.name
        files = OwnFiles(name, item.files, allocated=item.allocate, needs_data=job.read_pct > 0, may_shrink=True)
        whole_blocks = item.file_size // max(job.sizes) * max(job.sizes)
        extent = AsWritten(f"the files of {item.name}", Place(size=item.files * whole_blocks))
        return replace(job, files=files, as_written=replace(extent, is_time_based=not item.once))

    @property
    def blocks_by_direction(self) -> list[Blocks]:
        """Return those of its reads and of its writes, or the ones that hold for all its I/O."""
        return self.blocks or [Blocks(self.sizes, self.align)]

    @property
    def file_set(self) -> FileSet | None:
        """Return its files, if they are real ones on a file system."""
        return self.files.place if self.files else None

    @property
    def has_syncs(self) -> bool:
        return shaping.has_syncs({**self.fio_options, **self.shape})

    @property
    def leaves_dirty_pages(self) -> bool:
        """Tell whether its writes may stay in the page cache until its last sync."""
        return self.buffered and self.writes and not self.has_syncs

    @property
    def mean_size(self) -> float:
        if self.replay:
            return self.replay.total_bytes / self.replay.ios
        means = [blocks.mean_size for blocks in self.blocks_by_direction]
        return means[0] + (means[-1] - means[0]) * (100 - self.read_pct) / 100

    @property
    def writes(self) -> bool:
        """Tell whether it changes the device, as a trim does too."""
        return self.read_pct < 100

    @property
    def is_paced(self) -> bool:
        """Tell whether it has a rate or pauses of its own."""
        return bool(self.rate) or any(name in shaping.LIMITS for name in (*self.fio_options, *self.shape))

    @property
    def longest_rest_s(self) -> float:
        """Return the usual time for which a thread does no I/O, as far as that is known before the test."""
        thinking = {**self.fio_options, **self.shape}.get("thinktime", "0")
        is_known = self.rate and not self.rate.is_share
        gap_s = self.threads / self.rate.iops(self.mean_size) if self.rate and is_known else 0.0
        return max(gap_s, syntax.seconds(thinking, bare_unit="us"))

    def without_options(self, names: list[str]) -> PlannedJob:
        shape, given = (
            {name: own[name] for name in own if name not in names} for own in (self.shape, self.fio_options)
        )
        return replace(self, shape=shape, fio_options=given)

    def aligned_to(self, unit: int) -> PlannedJob:
        """Align I/O to the lesser of its size and the unit, and trims to the unit. A part of one is not freed."""
        whole_pages = max(USUAL_ALIGN, min(self.sizes) // USUAL_ALIGN * USUAL_ALIGN)
        return replace(self, unit=unit, align=unit if self.trim else min(unit, whole_pages))

    def unit_wear(self, unit: int | None) -> float:
        """Return the bytes of the indirection units that its writes touch, for each byte that they have.

        A drive gathers sequential writes into whole units. Units of 4 KiB are what the rules for saturation presume.
        """
        is_scattered = self.access == "random" and self.writes and not self.trim and not self.replay
        if not unit or unit <= USUAL_ALIGN or not is_scattered:
            return 1.0
        starts = range(0, unit, math.gcd(self.align, unit))
        touched = (share * math.ceil((start + size) / unit) for size, share in self.sizes.items() for start in starts)
        return round(sum(touched) / 100 / len(starts) * unit / self.mean_size, 6)

    def first_byte(self, capacity: int) -> int:
        return math.ceil(self.start.within(capacity) / self._grain) * self._grain

    def range_bytes(self, capacity: int) -> int:
        end = capacity if self.end == END else self.end.within(capacity) // self._grain * self._grain
        return end - self.first_byte(capacity)

    def thread_extent(self, capacity: int) -> tuple[int, int]:
        """Return the bytes that each thread of a job file's job has, and the distance between their starts.

        As in fio, a size in percent ends where the device does.
        """
        written = self.as_written or AsWritten("")
        stride = written.stride.within(capacity) // self._grain * self._grain
        room = capacity - self.first_byte(capacity) - stride * (self.threads - 1)
        size = written.size or END
        return (size.size or min(room, size.within(capacity) // self._grain * self._grain)), stride

    def sized_bytes(self, capacity: int) -> int:
        """Return about the bytes that a job file's job moves if no time ends it."""
        written = self.as_written or AsWritten("")
        size = self.thread_extent(capacity)[0]
        each = written.io_size.within(size) if written.io_size else size
        return round(min(each, (written.ios or math.inf) * self.mean_size) * written.loops * self.threads)

    @property
    def _grain(self) -> int:
        return math.gcd(self.align, 4096) if self.as_written else math.lcm(self.align, self.unit)


@dataclass(frozen=True)
class PlannedStep:
    """Jobs that run at the same time, with a common length, ramp and intervals.

    Only a step that is `measured` is a result. A job that replays a trace is alone in its step.
    Jobs whose rate is a share take it of what they reached in the step at `peak_slot` of the same phase.
    With a `precision`, it ends by itself, and `runtime_s` is the most that it takes.
    The other fields are explained where they become `Labels`.
    """

    jobs: list[PlannedJob]
    interval_s: float
    runtime_s: float | None = None
    ramp_s: float = 0.0
    idle_after_s: float = 0.0
    measured: bool = True
    skip: str | None = None
    note: str | None = None
    workload: str | None = None
    cell: Cell | None = None
    rate: Rate | None = None
    peak_slot: int | None = None
    settled_in: str | None = None
    precedes_preconditioning: bool = False
    is_unsettled: bool = False
    follows_trims: bool = False
    precision: Precision | None = None

    @classmethod
    def from_workload(
        cls, workload: Workload, threads: int, depth: int, runtime_s: float, interval_s: float
    ) -> PlannedStep:
        return cls([PlannedJob.from_item(workload, threads, depth)], min(interval_s, runtime_s), runtime_s)

    @property
    def load(self) -> str | None:
        """Return a matrix's step in words."""
        return self.cell.describe(str(self.rate or "")) if self.cell else None

    @property
    def replay(self) -> Replay | None:
        return self.jobs[0].replay

    @property
    def known_s(self) -> float:
        """Return the step's length, as far as that does not depend on the device."""
        paced_s = self.replay.lead_s + (self.replay.span_s or 0) if self.replay else 0
        limits_s = [self.lag_s(job) + (job.as_written.runtime_s or 0) for job in self.jobs if job.as_written]
        return self.ramp_s + (self.runtime_s or max([paced_s, *limits_s])) + self.idle_after_s

    @property
    def least_s(self) -> float:
        """Return the time that it takes on any device. A job that ends by size may be over before its runtime."""
        written = [(self.lag_s(job), job.as_written) for job in self.jobs if job.as_written]
        if self.precision:
            return self.ramp_s + self.precision.least_s
        if self.runtime_s or not written:
            return self.known_s
        return self.ramp_s + max(lag_s + (one.runtime_s or 0) * one.is_time_based for lag_s, one in written)

    def ramp_of(self, job: PlannedJob) -> float:
        return self.ramp_s if job.as_written is None or job.as_written.ramp_s is None else job.as_written.ramp_s

    def lag_s(self, job: PlannedJob) -> float:
        """Return how long after the first of the step's jobs this one is measured."""
        return (job.as_written.delay_s if job.as_written else 0.0) + self.ramp_of(job) - self.ramp_s

    def without_ramp(self) -> PlannedStep:
        jobs = [replace(job, as_written=job.as_written and replace(job.as_written, ramp_s=None)) for job in self.jobs]
        return replace(self, jobs=jobs, ramp_s=0.0)

    def with_note(self, note: str) -> PlannedStep:
        return replace(self, note="; ".join(filter(None, (self.note, note))))

    @property
    def rests(self) -> bool:
        """Tell whether a thread does no I/O for a good part of an interval."""
        return max(job.longest_rest_s for job in self.jobs) > self.interval_s / 4

    def with_each_job(self, **changes: Any) -> PlannedStep:
        """Return a copy in which every job has these values."""
        return replace(self, jobs=[replace(job, **changes) for job in self.jobs])


@dataclass(frozen=True)
class PlannedPhase:
    """A phase as a method describes it. Its fields mean what they do in the runner's `Phase`."""

    name: str
    steps: list[PlannedStep]
    rounds: int = 1
    stop_rule: StopRule | None = None
    choice: Choice | None = None


def fit(step: PlannedStep, layout: Layout, *, round_up: bool) -> PlannedStep:
    """Adapt a step to the sector size, or mark it as skipped."""
    sector = layout.sector_size
    jobs = [job if job.buffered else _aligned(job, sector) for job in step.jobs]
    sizes = (size for job in jobs if not job.buffered for one in job.blocks_by_direction for size in one.sizes)
    misfits = ", ".join(dict.fromkeys(str(size) for size in sizes if size % sector))
    if not misfits:
        return replace(step, jobs=jobs)
    if not round_up:
        reason = f"I/O of {misfits} bytes is not possible on {sector}-byte sectors; `small_blocks: round_up` runs it"
        return replace(step, jobs=jobs, skip=reason)
    note = f"I/O of {misfits} bytes was rounded up to {sector}-byte sectors"
    return replace(step, jobs=[job if job.buffered else _rounded_up(job, layout) for job in jobs]).with_note(note)


def _aligned(job: PlannedJob, sector: int) -> PlannedJob:
    blocks = [replace(one, align=math.lcm(one.align, sector)) for one in job.blocks]
    return replace(job, align=math.lcm(job.align, sector), blocks=blocks)


def with_sound_ramp(step: PlannedStep, capacity: int) -> PlannedStep:
    """Leave out the ramp of a step in which a job may be over before the ramp is, since fio would time no I/O.

    A job that writes to the page cache has none either, since its last sync would also take the time for the ramp's.
    """
    for job in step.jobs:
        ramp_s = step.ramp_of(job)
        if ramp_s and job.leaves_dirty_pages:
            note = "the ramp was left out, because the last sync would have had its writes to flush too"
            return step.without_ramp().with_note(note)
        fastest = min(_MOST_BYTES_PER_S, job.threads * job.queue_depth * job.mean_size / _LEAST_LATENCY_S)
        if job.as_written and not job.as_written.is_time_based and job.sized_bytes(capacity) < fastest * ramp_s:
            note = f"the ramp was left out, because the job {job.name!r} could have moved all its bytes within it"
            return step.without_ramp().with_note(note)
    return step


def _rounded_up(job: PlannedJob, layout: Layout) -> PlannedJob:
    def rounded(sizes: dict[int, int]) -> dict[int, int]:
        found: Counter[int] = Counter()
        for size, share in sizes.items():
            found[whole_sectors(size, layout)] += share
        return dict(found)

    return replace(job, sizes=rounded(job.sizes), blocks=[replace(one, sizes=rounded(one.sizes)) for one in job.blocks])


def whole_sectors(size: int, layout: Layout) -> int:
    return math.ceil(size / layout.sector_size) * layout.sector_size


def check_room(step: PlannedStep, layout: Layout) -> None:
    capacity = layout.capacity
    for job in (job for job in step.jobs if not job.file_set):
        if job.as_written:
            size, stride = job.thread_extent(capacity)
            end = job.first_byte(capacity) + stride * (job.threads - 1) + max(size, *job.sizes)
            if end > capacity or size < max(job.sizes):
                problem = (
                    f"reaches to {display.size(end)}" if end > capacity else "has less room than one of its blocks"
                )
                raise ValueError(
                    f"{job.as_written.origin}: the job {problem}; the format holds {display.size(capacity)}"
                )
            continue
        needed = max(*job.sizes, job.align) * (job.threads if job.access == "sequential" else 1)
        room, whose = max(0, job.range_bytes(capacity)), f"the job {job.name!r}" if job.name else step.workload
        if job.end.within(capacity) > capacity:
            raise ValueError(
                f"the `range` of {whose} ends at {job.end.words}, and the format holds {display.size(capacity)}"
            )
        if needed > room and whose and (job.start, job.end) != (START, END):
            raise ValueError(f"{whose} needs {display.size(needed)}, but its `range` holds {display.size(room)}")
        if needed > room:
            raise ValueError(f"a step needs {display.size(needed)}, but the format holds {display.size(room)}")


def first_numbers(phases: list[PlannedPhase]) -> list[int]:
    """Return the number of each phase's first step, and at the end the number after the last.

    Numbers are set aside for all rounds, so that a step has the same one, and the same seed, in every run.
    """
    counts = (1 if phase.choice else len(phase.steps) * phase.rounds for phase in phases)
    return list(itertools.accumulate(counts, initial=1))
