"""Where the files of jobs come to lie: as real ones on a file system, and otherwise as regions of the target."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from ...module_utils.schema import display
from ...module_utils.schema.spec import FileSet
from .steps import AsWritten, OwnFiles, PlannedJob, PlannedPhase, PlannedStep
from .workloads import MOST_FILES, Place

# What a test's I/O goes to. A `file` is a file target or the files of a volume, and a `filesystem` is one that ssdlab
# has made on a single drive. A campaign that is checked without an inventory may run on `any`.
Medium = Literal["raw", "file", "filesystem", "any"]

LAY_OUT = "lay-out"
NEEDS_A_FILE_SYSTEM = "needs a file system, and the device is raw; give the test `filesystem: auto`"

_PAGE = 4096
_LAYOUT_BLOCK, _LAYOUT_DEPTH = 2**20, 8
_LAYOUT_INTERVAL_S = 10.0


class _Key(NamedTuple):
    """The files that the jobs of one workload know by one name."""

    workload: str | None
    name: str


@dataclass
class _Need:
    """The most that any job needs of one set of files, and its largest `block`.

    `first` is how the first of those jobs has the files.
    """

    first: OwnFiles
    threads: int = 0
    count: int = 0
    size: int = 0
    block: int = _PAGE

    @property
    def total_bytes(self) -> int:
        return self.threads * self.count * self.size


def refuse_on_raw(phases: list[PlannedPhase]) -> None:
    """Raise ValueError for a job that a raw device cannot have."""
    for step in _list_steps(phases):
        is_buffered = any(job.buffered for job in step.jobs)
        if is_buffered or any(job.files and job.files.count > 1 for job in step.jobs):
            what = "buffered I/O" if is_buffered else "more than one file for a thread"
            raise ValueError(f"{step.workload} has {what}, which {NEEDS_A_FILE_SYSTEM}")


def count_needs(phases: list[PlannedPhase], room: int) -> tuple[int, int]:
    """Return the bytes and the number of all files of the jobs, once those that may shrink are cut to the room."""
    needs = _list_needs(_list_steps(_shrunk(phases, room, lambda key: None)), _PAGE).values()
    return sum(one.total_bytes for one in needs), sum(one.threads * one.count for one in needs)


def as_real_files(phases: list[PlannedPhase], room: int) -> list[PlannedPhase]:
    """Give each set of files its place, and write those that are read before any job has written them.

    No file is deleted during the test, so all must fit in the `room` together.
    """
    total_bytes, count = count_needs(phases, room)
    phases = _shrunk(phases, room, lambda key: None)
    if total_bytes > room:
        raise ValueError(
            f"the files of its jobs take {display.size(total_bytes)}, and the file system has {display.size(room)} "
            "for them beside its test file; give the jobs smaller sizes"
        )
    if count > MOST_FILES:
        raise ValueError(f"its jobs have {count:,} files, and the limit is {MOST_FILES:,}")
    needs, sets, start = _list_needs(_list_steps(phases), _PAGE), dict[_Key, FileSet](), 0
    for number, (key, need) in enumerate(needs.items(), 1):
        sets[key] = FileSet(f"files-{number}", need.threads, need.count, need.size, need.first.allocated, start)
        start += need.total_bytes

    def placed(step: PlannedStep) -> PlannedStep:
        jobs = [
            replace(job, files=replace(job.files, place=sets[_key(step, job.files)])) if job.files else job
            for job in step.jobs
        ]
        return replace(step, jobs=jobs)

    phases = _with_each_step(phases, placed)
    unwritten = _find_unwritten(_list_steps(phases))
    writes = [_lay_out(sets[key]) for key, need in needs.items() if key in unwritten]
    after_fill = int(bool(phases) and phases[0].steps[0].jobs[0].passes > 0)
    return [*phases[:after_fill], PlannedPhase(LAY_OUT, writes), *phases[after_fill:]] if writes else phases


def _find_unwritten(steps: Iterable[PlannedStep]) -> set[_Key]:
    """Return the sets of files of which a job may read more than an earlier step has certainly written."""
    unwritten, written = set[_Key](), set[_Key]()
    for step in steps:
        keys = [(_key(step, job.files), job, job.files) for job in step.jobs if job.files]
        unwritten |= {key for key, _, files in keys if files.needs_data and key not in written}
        written |= {key for key, job, files in keys if _writes_all_of(job, files)}
    return unwritten


def _writes_all_of(job: PlannedJob, files: OwnFiles) -> bool:
    """Tell whether a job writes each file of its set from end to end, but for the rest of a page."""
    written, place = job.as_written, files.place
    if not (written and written.size and place) or job.read_pct or job.access != "sequential" or job.sequence:
        return False
    may_end_early = (
        written.runtime_s or written.is_time_based or written.io_size or written.ios or "exitall" in job.shape
    )
    has_all = (1 if files.shared else job.threads, files.count) == (place.threads, place.count)
    return has_all and not may_end_early and place.size - written.size.size // files.count < _PAGE


def _lay_out(files: FileSet) -> PlannedStep:
    job = PlannedJob(
        threads=files.threads,
        queue_depth=_LAYOUT_DEPTH,
        read_pct=0,
        sizes={math.gcd(files.size, _LAYOUT_BLOCK): 100},
        access="sequential",
        align=_PAGE,
        as_written=AsWritten("the files that are read", Place(size=files.thread_bytes)),
        shape={"file_service_type": "sequential", "openfiles": "1"} if files.count > 1 else {},
        files=OwnFiles(files.prefix, files.count, place=files),
    )
    return PlannedStep([job], _LAYOUT_INTERVAL_S, measured=False)


def as_regions(phases: list[PlannedPhase], capacity: int, unit: int | None) -> list[PlannedPhase]:
    """Give each thread that has files of its own a region of the target in their place.

    Files that several of a workload's patterns have keep their regions throughout. The others come behind those, and
    the next pattern uses that room again.
    """
    phases, grain = _shrunk(phases, capacity, lambda key: key.workload), max(_PAGE, unit or 0)
    by_pattern: dict[tuple[str | None, str | None], list[PlannedStep]] = defaultdict(list)
    for step in _list_steps(phases):
        by_pattern[step.workload, step.cell.pattern if step.cell else None].append(step)
    needs, users = _list_needs(_list_steps(phases), grain), defaultdict[_Key, list[object]](list)
    for pattern, steps in by_pattern.items():
        for key in _list_needs(steps, grain):
            users[key].append(pattern)
    starts, ends = dict[_Key, int](), dict[object, int]()
    for key in sorted(needs, key=lambda key: len(users[key]) == 1):
        row = users[key][0] if len(users[key]) == 1 else key.workload
        starts[key] = ends.get(row, ends.get(key.workload, 0))
        ends[row] = starts[key] + needs[key].total_bytes
    too_large = {key.workload for key, need in needs.items() if starts[key] + need.total_bytes > capacity}

    def placed(step: PlannedStep) -> PlannedStep:
        own = [job.files for job in step.jobs if job.files]
        if any(files.count > 1 for files in own):
            step = step.with_note("the target is one file, so the several files of a thread were one region of it")
        if any(job.files and job.writes and any(size % _PAGE for size in job.sizes) for job in step.jobs):
            step = step.with_note("its writes went over data that was there, which has to be read for a part of a page")
        if step.workload in too_large and own:
            note = "the format has no room for a region in place of each file, so the threads shared one"
            return step.with_each_job(files=None).with_note(note)
        keys = [_key(step, job.files) if job.files else None for job in step.jobs]
        pairs = zip(step.jobs, keys, strict=True)
        return replace(step, jobs=[_in_region(job, starts[key], needs[key]) if key else job for job, key in pairs])

    return _with_each_step(phases, placed)


def _in_region(job: PlannedJob, start: int, need: _Need) -> PlannedJob:
    written = job.as_written or AsWritten("")
    if job.files and not job.files.shared:
        written = replace(written, stride=Place(size=need.count * need.size))
    return replace(job, start=Place(size=start + job.start.size), as_written=written, files=None)


def _shrunk(phases: list[PlannedPhase], room: int, group_of: Callable[[_Key], object]) -> list[PlannedPhase]:
    """Halve the largest of the files that may shrink, until each group of them fits in the room."""
    needs = _list_needs(_list_steps(phases), _PAGE)
    wanted = {key: need.size for key, need in needs.items()}
    groups: dict[object, list[_Need]] = defaultdict(list)
    for key, need in needs.items():
        groups[group_of(key)].append(need)
    for group in groups.values():
        while sum(need.total_bytes for need in group) > room:
            if not (able := [need for need in group if need.first.may_shrink and need.size >= 2 * need.block]):
                break
            largest = max(able, key=lambda need: need.total_bytes)
            largest.size = math.ceil(largest.size // 2 // largest.block * largest.block / _PAGE) * _PAGE

    def shrunk(step: PlannedStep) -> PlannedStep:
        jobs = list(step.jobs)
        for place, job in enumerate(jobs):
            if job.files and job.as_written and (size := needs[key := _key(step, job.files)].size) < wanted[key]:
                jobs[place] = replace(job, as_written=replace(job.as_written, size=Place(size=size * job.files.count)))
                step = step.with_note(f"{job.as_written.origin} were cut to {display.size(size)} each, to fit")
        return replace(step, jobs=jobs)

    return _with_each_step(phases, shrunk)


def _key(step: PlannedStep, files: OwnFiles) -> _Key:
    return _Key(step.workload, files.name)


def _list_steps(phases: list[PlannedPhase]) -> Iterator[PlannedStep]:
    return (step for phase in phases for step in phase.steps)


def _with_each_step(phases: list[PlannedPhase], change: Callable[[PlannedStep], PlannedStep]) -> list[PlannedPhase]:
    """Change the steps that have a job with files of its own."""
    return [
        replace(phase, steps=[change(step) if any(job.files for job in step.jobs) else step for step in phase.steps])
        for phase in phases
    ]


def _list_needs(steps: Iterable[PlannedStep], grain: int) -> dict[_Key, _Need]:
    """Return the sets of files in the order of their first use. Each file is long enough for every thread's offset."""
    needs: dict[_Key, _Need] = {}
    for step in steps:
        for job in step.jobs:
            if job.files and job.as_written and job.as_written.size:
                need = needs.setdefault(_key(step, job.files), _Need(job.files))
                last_offset = job.start.size + job.as_written.stride.size * (job.threads - 1)
                size = math.ceil((last_offset + job.as_written.size.size // job.files.count) / grain) * grain
                need.threads = max(need.threads, 1 if job.files.shared else job.threads)
                need.count, need.size = max(need.count, job.files.count), max(need.size, size)
                need.block = max(need.block, *job.sizes)
    return needs
