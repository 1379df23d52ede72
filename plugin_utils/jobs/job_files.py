"""A user's own job file for fio, as steps of ssdlab's own jobs."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, replace

from . import fio_syntax
from .fio_syntax import LineError
from .job_sections import SectionReader
from .steps import PlannedJob
from .workloads import MOST_JOBS, TOTAL, Workload

_SHORTEST_S = 0.1


@dataclass(frozen=True)
class Stage:
    """The jobs between two stonewalls. It has a `runtime_s` if all of them run for the same time."""

    name: str
    jobs: list[PlannedJob]
    runtime_s: float | None
    ramp_s: float


@dataclass(frozen=True)
class JobFilePlan:
    """`changes` has a sentence for each line that is replaced or ignored."""

    stages: list[Stage]
    changes: list[str]


def read(text: str, workload: Workload) -> JobFilePlan:
    """Raise ValueError, with the file and the line, for anything that ssdlab cannot run as it is meant."""
    origin = str(workload.job_file)
    try:
        sections = fio_syntax.sections(text, workload.variables)
        readers = [SectionReader(section, workload.variables, origin) for section in sections]
        if not readers:
            raise ValueError("it has no job")
        _refuse_other_targets(readers)
        groups: list[list[SectionReader]] = []
        for reader in readers:
            is_walled, waits = reader.flag("stonewall"), _waits(reader, groups)
            if is_walled or waits or not groups:
                groups.append([])
            groups[-1].append(reader)
        names = Counter([TOTAL])
        stages = [_stage(group, names) for group in groups]
    except ValueError as error:
        raise ValueError(f"{origin}: {error}") from None
    changes = {line: text for reader in readers for line, text in reader.changes.items()}
    return JobFilePlan(stages, [f"line {line}: {_printable(changes[line])}" for line in sorted(changes)])


def _refuse_other_targets(readers: list[SectionReader]) -> None:
    first: dict[str, str] = {}
    for reader in readers:
        for option in filter(None, map(reader.section.options.get, ("filename", "directory"))):
            target = reader.known(option)
            # A colon parts two names, unless it is escaped.
            if re.search(r"(?<!\\):.", target) or first.setdefault(option.name, target) != target:
                raise LineError(option.line, f"{option.name} names a second target, and a test has one device")


def _waits(reader: SectionReader, groups: list[list[SectionReader]]) -> bool:
    """Tell whether the job waits for the one before it, which is a stonewall unless that one has others beside it."""
    if (name := reader.take("wait_for", str, None)) is None:
        return False
    if [one.section.name for group in groups[-1:] for one in group] != [name]:
        line = reader.section.options["wait_for"].line
        raise LineError(line, "wait_for can only name the one job that runs before this one; use stonewall")
    return True


def _stage(group: list[SectionReader], names: Counter[str]) -> Stage:
    if len(group) > MOST_JOBS:
        raise LineError(group[MOST_JOBS].section.line, f"at most {MOST_JOBS} jobs can run side by side")
    ramps_s = [reader.take("ramp_time", fio_syntax.seconds, 0.0) for reader in group]
    ends_all = [reader.section.options["exitall"] for reader in group if reader.flag("exitall")]
    jobs = [replace(reader.job(), name=_distinct(reader.section.name[:80], names)) for reader in group]
    written = [job.as_written for job in jobs if job.as_written]
    times = {one.runtime_s if one.is_time_based else None for one in written}
    runtime_s = times.pop() if len(times) == 1 else None
    if ends_all and len(jobs) > 1 and runtime_s is None:
        raise LineError(ends_all[0].line, "exitall cannot be followed; give the jobs one runtime, with time_based")
    for reader, one, ramp_s in zip(group, written, ramps_s, strict=True):
        if (one.runtime_s or _SHORTEST_S) < _SHORTEST_S:
            raise LineError(reader.section.options["runtime"].line, "a runtime under 100ms cannot be timed")
        if ramp_s != max(ramps_s):
            reader.changes[reader.section.line] = f"its ramp is replaced by its step's, of {max(ramps_s):g} s"
    return Stage(" and ".join(str(job.name) for job in jobs[:2]), jobs, runtime_s, max(ramps_s))


def _distinct(title: str, names: Counter[str]) -> str:
    """Return a section's title as a job's name. One that comes again, or is that of the sum, gets a number."""
    name = _printable(title).strip().rstrip("\\ ") or "job"
    names[name.lower()] += 1
    return name if names[name.lower()] == 1 else _distinct(f"{name} {names[name.lower()]}", names)


def _printable(text: str) -> str:
    return "".join(filter(str.isprintable, text))
