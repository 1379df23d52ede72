"""The patterns of a matrix, and the order in which none of them spoils the next."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace

from ..jobs.job_files import Stage
from ..jobs.steps import PlannedJob
from ..jobs.workloads import JobItem, Workload, terabytes
from .base import Subject

_UNITS = (("M", 2**20), ("k", 2**10), ("", 1))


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
        own = own or [replace(PlannedJob.of(item, threads, depth), name=item.name) for item in self.items]
        return [replace(job, fio_options={**self.workload.fio_options, **job.fio_options}) for job in own]

    @property
    def takes_the_sweep(self) -> bool:
        return any(item.threads is None or item.queue_depth is None for item in self.items)

    @property
    def writes(self) -> frozenset[Hashable]:
        return way_of_writing(self.jobs())


# A workload's patterns, which run one after another. Only a job file has several.
Sequence = list[Pattern]


def way_of_writing(jobs: Iterable[PlannedJob]) -> frozenset[Hashable]:
    """Return what decides the state in which jobs leave the flash. It is empty for jobs that only read."""
    return frozenset(
        (job.access, tuple(job.sizes.items()), job.start, job.end, job.trim, job.as_written and job.as_written.size)
        for job in jobs
        if job.writes
    )


def grid_name(access: str, block_size: int, read_pct: int) -> str:
    """Return the `workload` of a load that a matrix's lists give, such as 4k-random-70-30."""
    size = next(f"{block_size // factor}{unit}" for unit, factor in _UNITS if block_size % factor == 0)
    mix = {0: "write", 100: "read"}.get(read_pct, f"{read_pct}-{100 - read_pct}")
    return f"{size}-{access}-{mix}"


def of_grid(access: str, block_size: int, read_pct: int) -> Sequence:
    name = grid_name(access, block_size, read_pct)
    workload = Workload.model_validate({"name": name, "access": access, "block_size": block_size, "read_pct": read_pct})
    return [Pattern(workload, name, [workload])]


def of_workload(workload: Workload, subject: Subject) -> list[Sequence]:
    if workload.job_file:
        stages = subject.job_files[workload.name].stages
        titles = [f"{workload.name}, {stage.name}" if len(stages) > 1 else workload.name for stage in stages]
        return [[Pattern(workload, title, [], stage) for title, stage in zip(titles, stages, strict=True)]]
    if workload.is_two_way:
        ways = {"read": 100, "write": 0}.items()
        items = {word: workload.model_copy(update={"read_pct": share}) for word, share in ways}
        return [[Pattern(workload, f"{workload.name} {word}", [item])] for word, item in items.items()]
    jobs = workload.jobs or [workload]
    if workload.per_tb:
        jobs = [job.scaled(terabytes(subject.layout.capacity)) for job in jobs]
    return [[Pattern(workload, workload.name, jobs)]]


def is_sequential(sequence: Sequence) -> bool:
    """Tell whether it leaves the drive as a fill does."""
    return all(job.access == "sequential" and not job.trim for pattern in sequence for job in pattern.jobs())


def in_order(sequences: list[Sequence], prepared: frozenset[Hashable]) -> list[Sequence]:
    """Sort loads for a drive that was last written in the way `prepared`.

    Reads come first, and then the loads that write in the same way. Other random writes follow from small to large.
    Sequential writes undo the fragmentation, and trims empty the drive, so those come last.
    """
    firsts: dict[frozenset[Hashable], int] = {}

    def place(sequence: Sequence) -> tuple[object, ...]:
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
