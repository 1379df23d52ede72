"""A user's own job file for fio, as steps of ssdlab's own jobs: which sections run together, and when."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from dataclasses import dataclass, replace

from . import syntax
from .sections import SectionReader, Surroundings
from .steps import AsWritten, PlannedJob
from .syntax import LineError
from .workloads import MOST_JOBS, START, TOTAL, Workload

_SHORTEST_S = 0.1


@dataclass(frozen=True)
class Stage:
    """The jobs between two stonewalls. It has a `runtime_s` if all of them are measured over the same time.

    The first of them is measured after `ramp_s`.
    """

    name: str
    jobs: list[PlannedJob]
    runtime_s: float | None
    ramp_s: float


@dataclass(frozen=True)
class JobFilePlan:
    """`changes` has a sentence for each thing that differs from what fio would do with the file, by line.

    If the file `verifies` its data, that is left to one of ssdlab's own checks.
    """

    stages: list[Stage]
    changes: list[str]
    verifies: bool


def read(text: str, workload: Workload, around: Surroundings) -> JobFilePlan:
    """Raise ValueError, with the file and the line, for anything that ssdlab cannot run as it is meant."""
    origin = str(workload.job_file)
    try:
        sections = syntax.sections(text, workload.variables)
        readers = [SectionReader(section, workload.variables, origin, around) for section in sections]
        stages: list[Stage] = []
        groups, names, least_s = _group(readers), Counter([TOTAL]), 0.0
        for group in groups:
            stages.append(_stage(group, names, least_s))
            least_s += stages[-1].ramp_s + max(map(_least_s, stages[-1].jobs))
        _refuse_other_targets([one for group in groups for one in group], [job for one in stages for job in one.jobs])
    except ValueError as error:
        raise ValueError(f"{origin}: {error}") from None
    changes = sorted({change for reader in readers for change in reader.changes})
    sentences = [_printable(f"line {line}: {text}") for line, text in changes]
    return JobFilePlan(stages, sentences, any(reader.verifies for reader in readers))


def _group(readers: list[SectionReader]) -> list[list[SectionReader]]:
    """Return the sections that do I/O, divided at each stonewall."""
    groups: list[list[SectionReader]] = []
    is_walled = True
    for reader in readers:
        is_walled |= reader.flag("stonewall") | _waits(reader, groups)
        if reader.flag("create_only"):
            reader.note("create_only", "left out with its section: ssdlab makes the files that the others need")
            continue
        if is_walled:
            groups.append([])
        groups[-1].append(reader)
        is_walled = False
    if not groups:
        raise ValueError("it has no job that does I/O")
    return groups


def _refuse_other_targets(readers: list[SectionReader], jobs: list[PlannedJob]) -> None:
    """Of the jobs that have no files of their own, and so have the whole device, all must have named the same one."""
    named = [one for one, job in zip(readers, jobs, strict=True) if not job.files and one.target.named_by]
    for reader in (one for one in named if one.target.name != named[0].target.name):
        raise reader.refuse(
            reader.target.named_by, f"{reader.target.named_by} names a second target, and a test has one device"
        )


def _waits(reader: SectionReader, groups: list[list[SectionReader]]) -> bool:
    """Tell whether the job waits for the one before it, which is a stonewall unless that one has others beside it."""
    if (name := reader.take("wait_for", str, None)) is None:
        return False
    if [one.section.name for group in groups[-1:] for one in group] != [name]:
        raise reader.refuse("wait_for", "wait_for can only name the one job that runs before this one; use stonewall")
    return True


def _stage(group: list[SectionReader], names: Counter[str], earlier_s: float) -> Stage:
    """`earlier_s` is the least time that the stages before this one take."""
    if len(group) > MOST_JOBS:
        raise LineError(group[MOST_JOBS].section.line, f"at most {MOST_JOBS} jobs can run side by side")
    delays_s = _delays_s(group, earlier_s)
    ramps_s = [reader.take("ramp_time", syntax.seconds, 0.0) for reader in group]
    enders = [reader for reader in group if reader.flag("exitall")]
    jobs = [replace(reader.job(), name=_distinct(reader.section.name[:80], names)) for reader in group]
    written = [job.as_written or AsWritten("") for job in jobs]
    is_in_step = len({*zip(delays_s, ramps_s, strict=True)}) == 1
    if not is_in_step:
        timings = zip(written, delays_s, ramps_s, strict=True)
        written = [replace(one, delay_s=delay_s, ramp_s=ramp_s) for one, delay_s, ramp_s in timings]
    if enders and all(one.is_time_based for one in written):
        written = _ending_together(enders[0], written)
    elif enders and any(delays_s):
        raise enders[0].refuse("exitall", "with a startdelay, exitall needs a runtime and time_based for each job")
    elif enders:
        jobs = [replace(job, shape={**job.shape, "exitall": "1", "exit_what": "all"}) for job in jobs]
    for reader, one in zip(group, written, strict=True):
        if one.runtime_s is not None and one.runtime_s < _SHORTEST_S:
            raise reader.refuse("runtime", "a runtime under 100ms cannot be timed")
    times = {one.runtime_s if one.is_time_based else None for one in written}
    return Stage(
        name=" and ".join(str(job.name) for job in jobs[:2]),
        jobs=_in_their_places(group, [replace(job, as_written=one) for job, one in zip(jobs, written, strict=True)]),
        runtime_s=times.pop() if len(times) == 1 and is_in_step else None,
        ramp_s=min(map(sum, zip(delays_s, ramps_s, strict=True))),
    )


def _in_their_places(group: list[SectionReader], jobs: list[PlannedJob]) -> list[PlannedJob]:
    """Leave sections where they are if their offsets keep them apart, as in a file for `fio --filename=DEVICE`."""
    own = [(reader, job, job.files) for reader, job in zip(group, jobs, strict=True) if job.files]
    if len({files.name for _, _, files in own}) < 2 or group[0].medium == "filesystem":
        return jobs
    extents = []
    for _, job, _ in own:
        written = job.as_written or AsWritten("")
        length = (written.size or START).size + written.stride.size * (job.threads - 1)
        extents.append((job.start.size, job.start.size + length))
    is_plain = all(
        not one.target.named_by and (files.shared or job.threads == 1) and files.count == 1 for one, job, files in own
    )
    if is_plain and all(before[1] <= after[0] for before, after in itertools.pairwise(sorted(extents))):
        return [replace(job, files=None) for job in jobs]
    for reader, _, _ in own:
        reader.changes.add((reader.section.line, "its file is a region apart from the others, with any offset in it"))
    return jobs


def _delays_s(group: list[SectionReader], earlier_s: float) -> list[float]:
    """Return how long after its step's start each job begins. fio counts a `startdelay` from its own start."""
    delays_s = []
    for reader in group:
        ends_s = reader.take("startdelay", lambda text: list(map(syntax.seconds, re.split("[-:]", text))), [0.0])
        if min(ends_s) != max(ends_s):
            reader.note("startdelay", "replaced: all threads wait for the mean of that")
        if earlier_s and max(ends_s):
            reader.note("startdelay", f"shortened by {earlier_s:g} s: as in fio, the stonewalled jobs before it count")
        delays_s.append(max(0.0, sum(ends_s) / len(ends_s) - earlier_s))
    if first_s := min(delays_s):
        for reader in group:
            reader.note("startdelay", f"shortened by {first_s:g} s: the drive is not left idle before a step")
    return [delay_s - first_s for delay_s in delays_s]


def _ending_together(reader: SectionReader, written: list[AsWritten]) -> list[AsWritten]:
    """With `exitall`, all jobs end with the first that does. If each ends by its time, that is known beforehand."""
    leads_s = [one.delay_s + (one.ramp_s or 0) for one in written]
    end_s = min(lead_s + (one.runtime_s or 0) for lead_s, one in zip(leads_s, written, strict=True))
    if end_s - max(leads_s) < _SHORTEST_S:
        raise reader.refuse("exitall", "exitall would end a job before it is measured")
    return [replace(one, runtime_s=end_s - lead_s) for lead_s, one in zip(leads_s, written, strict=True)]


def _least_s(job: PlannedJob) -> float:
    written = job.as_written or AsWritten("")
    return written.delay_s + (written.runtime_s or 0) * written.is_time_based


def _distinct(title: str, names: Counter[str]) -> str:
    """Return a section's title as a job's name. One that comes again, or is that of the sum, gets a number."""
    name = _printable(title).strip().rstrip("\\ ") or "job"
    names[name.lower()] += 1
    return name if names[name.lower()] == 1 else _distinct(f"{name} {names[name.lower()]}", names)


def _printable(text: str) -> str:
    return "".join(filter(str.isprintable, text))
