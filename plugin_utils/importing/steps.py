"""The steps of a run of fio: for each device, the jobs that ran on it at the same time."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from ...module_utils.fio import groups, timeline
from ...module_utils.fio.output import Document
from ...module_utils.fio.timeline import Timed
from ...module_utils.schema.events import Figures, Interval, Point
from ...module_utils.schema.labels import Labels
from .. import cautions
from ..cautions import Caution, Code
from ..fio import syntax
from ..fio.workloads import TOTAL
from ..results import caution_rules
from . import labels
from .files import FioRun
from .labels import UNKNOWN, AlikeJobs, ListedJob
from .log_checks import Writer
from .text import CACHE_EVIDENCE

_MOST_NOTICES, _LONGEST_NOTICE = 5, 300
# With these options a job waits between its I/Os, so it does not keep its queue full.
_PACING = ("rate", "thinktime", "fsync", "fdatasync", "sync_file_range")
_UNPOOLED_SYNCS = (
    "the percentiles of several jobs' syncs cannot be pooled from this output; "
    "run fio with group_reporting or with --output-format=json+"
)

Members = list[tuple[Timed, ListedJob]]


class ImportedPoint(NamedTuple):
    """What some jobs did, and how that ended. The `point` gets its time and its step when the journal is written."""

    labels: Labels
    point: Point


@dataclass
class ImportedStep:
    """What ran on one device at one time.

    - `jobs` has the parts of the `total` by name, if they are unlike. `time` is its start, in seconds.
    - `together` names the other devices that the same fio had under load.
    - `targets` are the files or devices that its jobs name.
    - `settings` are the options that shape the load and have no label, or None where fio does not list them.
    - `writers` are its jobs, as far as they bear on its logs.
    """

    source: Path
    workload: str
    total: ImportedPoint
    jobs: dict[str, ImportedPoint] = field(default_factory=dict)
    together: str | None = None
    host: str = UNKNOWN
    targets: tuple[str, ...] = ()
    version: str = UNKNOWN
    time: float | None = None
    settings: dict[str, str] | None = None
    is_rounded: bool = False
    writers: list[Writer] = field(default_factory=list)
    intervals: list[Interval] = field(default_factory=list)

    @property
    def system(self) -> str | None:
        return syntax.ENGINE_SYSTEMS.get(self.total.labels.engine or "")


def find_steps(run: FioRun, *, is_one_device: bool = False) -> list[ImportedStep]:
    document = run.output.document
    with groups.expecting_fios_layout():
        found = timeline.steps(document)
        members = [list(zip(one, _read_jobs(run, one), strict=True)) for one in found]
        threads = _thread_numbers([member for step in members for member in step])
        # fio tells only when the last step ended.
        end, lengths = timeline.printed_at(document), [timeline.span_s(one) for one in found]
        left_s = reversed(list(itertools.accumulate(reversed(lengths))))
        return [
            step
            for own, to_go_s in zip(members, left_s, strict=True)
            for step in _by_device(run, own, end and end - to_go_s, threads, is_one_device)
        ]


def _read_jobs(run: FioRun, step: list[Timed]) -> list[ListedJob]:
    return labels.read_jobs(run.output.document, [one.job for one in step], is_json=run.is_json)


def _thread_numbers(members: Members) -> dict[int, range]:
    """Return the numbers that each fio gave the threads of its jobs, as far as they can be counted."""
    found: dict[int, range] = {}
    last: dict[object, int | None] = {}
    for timed, entry in sorted(members, key=lambda member: member[0].number):
        before = last.get(server := (timed.job.get("hostname"), timed.job.get("port")), 0)
        last[server] = None
        if before is not None and entry.threads:
            last[server] = before + entry.threads
            found[timed.number] = range(before + 1, before + entry.threads + 1)
    return found


def _targets(document: Document, entry: ListedJob) -> tuple[str, ...]:
    """Return the files that a job names, or else its folders, or else the one disk that fio watched."""
    files, folders = (
        [part.replace("\\:", ":") for part in re.split(r"(?<!\\):", entry.options.get(name, "")) if part]
        for name in ("filename", "directory")
    )
    if files and len(folders) == 1:
        files = [name if PureWindowsPath(name).root else f"{folders[0].rstrip('/')}/{name}" for name in files]
    disks = [str(disk["name"]) for disk in document.get("disk_util", [])]
    return tuple(files or folders or disks[: len(disks) == 1])


def _by_device(
    run: FioRun, members: Members, time: float | None, threads: dict[int, range], is_one_device: bool
) -> Iterator[ImportedStep]:
    document = run.output.document
    devices: dict[tuple[str, ...], Members] = {}
    for member in members:
        devices.setdefault(_targets(document, member[1]), []).append(member)
    # The servers of one client are a total, unless each of their jobs names a drive of its own.
    if "client_stats" in document and () in devices:
        devices = {(): members}
    if is_one_device:
        devices = {tuple(dict.fromkeys(name for names in devices for name in names)): members}
    for targets, own in devices.items():
        step, start_s = _measure_step(run, own), min(timed.start_s for timed, _ in own)
        others = (PureWindowsPath(name).name or name for names in devices if names != targets for name in names)
        together = ", ".join(others) or None
        if together and step.settings is not None:
            step.settings["together"] = together
        hosts = dict.fromkeys(str(timed.job["hostname"]) for timed, _ in own if timed.job.get("hostname"))
        yield replace(
            step,
            together=together,
            host="+".join(sorted(hosts)) or run.origin or UNKNOWN,
            targets=targets,
            version=str(document.get("fio version") or UNKNOWN).removeprefix("fio-"),
            time=time,
            is_rounded=not run.is_json,
            writers=[_writer(run, timed, entry, threads, start_s) for timed, entry in own],
        )


def _writer(run: FioRun, timed: Timed, entry: ListedJob, threads: dict[int, range], start_s: float) -> Writer:
    options = groups.options_of(run.output.document, timed.job)
    return Writer(
        jobs=[timed.job],
        options=options if run.is_json and options and not timed.job.get(timeline.LOST_OPTIONS) else None,
        server=timed.job.get("hostname") if run.is_json else None,
        threads=entry.threads,
        numbers=threads.get(timed.number),
        start_ms=round((timed.start_s - start_s) * 1000),
        runtime_ms=round(groups.runtime_s(timed.job) * 1000),
        in_flight=entry.in_flight,
        is_without_reads=timed.is_without_reads,
        is_staggered=bool(entry.doubt and {"startdelay", "wait_for"} & set(timed.job.get("job options", ()))),
    )


def _measure_step(run: FioRun, members: Members) -> ImportedStep:
    """Return a step with its name, its outcomes and its settings."""
    by_likeness: dict[object, Members] = {}
    for member in members:
        by_likeness.setdefault(member[1].likeness, []).append(member)
    kinds = list(by_likeness.values())
    loads = [labels.label_jobs([entry for _, entry in own]) for own in kinds]
    outcomes = [_measure_job(run, own, load) for own, load in zip(kinds, loads, strict=True)]
    if len(kinds) == 1:
        return ImportedStep(run.source, loads[0].name, outcomes[0], settings=loads[0].settings)
    names = _job_names(kinds)
    jobs = dict(sorted(zip(names, outcomes, strict=True), key=lambda job: job[0]))
    total = _measure(run, members, labels.label_total([load.labels for load in loads]))
    found = caution_rules.assess_imported_total({name: job.point for name, job in jobs.items()})
    settings = {
        f"{name}'s {key}": value for name, load in zip(names, loads, strict=True) for key, value in load.traits.items()
    }
    is_known = all(load.settings is not None for load in loads)
    workload = " + ".join(dict.fromkeys(load.name for load in loads))
    return ImportedStep(
        run.source, workload, _annotate(run, total, [], found), jobs, settings=settings if is_known else None
    )


def _job_names(kinds: list[Members]) -> list[str]:
    """Return fio's name for each kind of job, with a number where that is needed to tell them apart."""
    jobs = [own[0][0].job for own in kinds]
    names = ["".join(filter(str.isprintable, str(job.get("jobname"))))[:80].strip("\\ ") or UNKNOWN for job in jobs]
    counts = Counter([*names, TOTAL])
    numbered = [f"{name} {number}" for number, name in enumerate(names, 1)]
    found = [name if counts[name] == 1 else other for name, other in zip(names, numbered, strict=True)]
    # A job may have had the name that another gets with its number.
    return found if len(set(found)) == len(found) else numbered


def _measure_job(run: FioRun, members: Members, load: AlikeJobs) -> ImportedPoint:
    """Return the outcome of alike jobs, which count as the threads of one."""
    outcome, entry = _measure(run, members, load.labels), members[0][1]
    may_be_paced = not entry.is_complete or any(key.startswith(_PACING) for key in entry.options)
    found = caution_rules.assess_imported_load(*outcome, may_be_paced=may_be_paced, is_buffered=_is_buffered(entry))
    if evidence := entry.job.get(CACHE_EVIDENCE):
        found.append(Caution(Code.CACHED, evidence))
    return _annotate(run, outcome, load.doubts, found)


def _measure(run: FioRun, members: Members, listed: Labels) -> ImportedPoint:
    """Return the figures of some jobs, with fio's own remarks and the labels that the figures allow."""
    group = timeline.total(run.output, [timed for timed, _ in members])
    remarks = [line[:_LONGEST_NOTICE] for line in _most_telling(group.warnings, run.output.notices)]
    point = Point(0, 0, group.status, remarks)
    if group.status != "ok":
        return ImportedPoint(listed, point)
    figures: Figures = {name: value for name, value in group.columns().items() if value is not None}
    syncs = [tally for timed, _ in members if (tally := groups.sync_tally(timed.job)).count]
    if len(syncs) > 1 and not any(tally.bins for tally in syncs):
        remarks = [*remarks, _UNPOOLED_SYNCS]
    point = replace(point, notes=remarks, duration_s=group.runtime_s, figures=figures, cpu_pct=group.cpu_pct)
    # Little's law bounds the depth. Only a later [global] section can make the listed one too low.
    is_too_low = (
        0 < listed.threads * (listed.queue_depth or 0) * 1.1 < round(caution_rules.depth_achieved(point), 2) - 0.5
    )
    return ImportedPoint(replace(listed, queue_depth=None) if is_too_low else listed, point)


def _annotate(run: FioRun, outcome: ImportedPoint, doubts: list[str], found: list[Caution]) -> ImportedPoint:
    """Complete the notes of an outcome. One without figures has no cautions."""
    found = [*found, *caution_rules.check_rounding(is_rounded=not run.is_json)] if outcome.point.figures else []
    note = cautions.note([*outcome.point.notes, *doubts], found)
    return ImportedPoint(
        outcome.labels, replace(outcome.point, notes=[note.text] if note.text else [], cautions=note.codes)
    )


def _most_telling(warnings: list[str], notices: list[str]) -> list[str]:
    """Return a group's warnings with only the first few of the lines that stood around fio's output."""
    surplus = set(notices[_MOST_NOTICES:])
    return [line for line in warnings if line not in surplus]


def _is_buffered(entry: ListedJob) -> bool:
    """Tell whether a job is known to have gone through the page cache."""
    options = entry.options
    is_direct = options.get("direct", "0") != "0" or options.get("buffered") == "0"
    engine = options.get("ioengine", syntax.DEFAULT_ENGINE)
    return not is_direct and (entry.is_complete or "direct" in options) and engine in syntax.BUFFERED_ENGINES
