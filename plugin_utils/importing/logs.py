"""Giving fio's logs of bandwidth, IOPS and latency to the steps that wrote them, as their intervals.

A step gets the logs of one kind only if all its threads have one, and if they fit the totals of its jobs. Logs that no
output can have come with make steps of their own, and nothing checks those.
"""

from __future__ import annotations

import itertools
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath

from ...module_utils.schema.errors import LabError
from ...module_utils.schema.events import Figures, Interval, Point
from .. import cautions
from . import intervals, log_checks, log_files
from .files import LOG_NAME, Found
from .labels import UNLABELLED
from .log_checks import Placed, Writer
from .log_files import Reading, Series
from .stated import LogLines, Order, Stated
from .steps import ImportedPoint, ImportedStep

_RATES = ("iops", "bw")
_KINDS = (*_RATES, "lat")
# `fio --bandwidth-log` writes the bandwidth of all jobs, in a file for each direction.
_OF_ALL_JOBS = re.compile(r"(.*)-(?:read|write|trim)")
_UNUSED = "it has only a part of the latency, and the log of total latency is the one that is read"
_COMPRESSED = "it is compressed; unpack it with fio --inflate-log"
_MISSING = "the logs of some of the threads that ran with it are missing, or do not fit their jobs"
_UNCLAIMED = "it has lines that fit no job in the output"
_ASK_UNIT = "its latencies are in microseconds before fio 3; import its output too, or give --log-unit us or ns"
_ASK_LINES = "its lines may be single I/Os or windows; import its output too, or give --log-lines io or mean"
_ASK_ORDER = "it may be of jobs that ran in turn; import their output too, or give --jobs together or apart"
# A log that begins later than this after its first window counts from another epoch, such as the host's start.
_LATEST_START_MS = 1000
_UNIX_EPOCH_MS = 10**11

Member = tuple[ImportedStep, Writer]


@dataclass
class _Family:
    """The logs of one name in one folder, by kind."""

    folder: Path
    name: str
    is_of_all_jobs: bool
    series: dict[str, list[Series]] = field(default_factory=lambda: defaultdict(list))

    @property
    def every(self) -> list[Series]:
        return [one for own in self.series.values() for one in own]


def attach(steps: list[ImportedStep], found: Found, stated: Stated) -> list[ImportedStep]:
    """Give the steps their intervals, and return the steps that logs make alone."""
    families = _read_families(steps, found)
    if not families:
        return []
    writers, alone = _Writers(steps), []
    fitted: dict[Writer, dict[str, list[Placed]]] = defaultdict(dict)
    reasons: dict[Series, str] = {}
    for family in families:
        if not (members := writers.find(family)):
            alone += _alone(family, stated, reasons)
        elif family.is_of_all_jobs:
            reasons |= dict.fromkeys(family.every, "the logs of its jobs give the intervals")
        else:
            for kind in _RATES:
                _share_out(family.series[kind], members, stated, fitted, reasons)
            # Latencies fit many jobs, so they are not given to one whose rates did not fit.
            rates = [one for kind in _RATES for one in family.series[kind]]
            members = [one for one in members if fitted[one[1]] or not any(map(one[1].may_have, rates))]
            _share_out(family.series["lat"], members, stated, fitted, reasons)
    for step in steps:
        kinds = [kind for kind in _KINDS if all(kind in fitted.get(writer, ()) for writer in step.writers)]
        logs = {kind: [one for writer in step.writers for one in fitted[writer][kind]] for kind in kinds}
        _give(step, logs, reasons)
    for family in families:
        if family.is_of_all_jobs and (members := writers.find(family)):
            _give_bandwidth(family.every, members, reasons)
    _leave_out([one for family in families for one in family.every], reasons, found)
    return alone


def _read_families(steps: list[ImportedStep], found: Found) -> list[_Family]:
    declared = {name for step in steps for writer in step.writers for name in _declared(writer)}
    families: dict[object, _Family] = {}
    for path in found.logs:
        parts = LOG_NAME.fullmatch(path.name)
        if not parts or parts["kind"] not in _KINDS or parts["server"] == "fz":
            found.left_out[path] = _COMPRESSED if parts and parts["kind"] in _KINDS else _UNUSED
            continue
        name, thread = parts["name"], int(parts["thread"]) if parts["thread"] else None
        try:
            series = log_files.read(path, parts["kind"], thread, parts["server"])
        except (LabError, OSError) as error:
            found.leave_out(path, str(error))
            continue
        stem = _OF_ALL_JOBS.fullmatch(name) if parts["kind"] == "bw" and not thread and name not in declared else None
        is_of_all = bool(stem and (stem[1] == "agg" or path.with_name(f"{stem[1]}-trim_bw.log").exists()))
        key = (path.parent, stem[1] if stem and is_of_all else name, is_of_all)
        families.setdefault(key, _Family(*key)).series[parts["kind"]] += series
    for own in (own for family in families.values() for own in family.series.values()):
        own.sort(key=lambda one: (one.server or "", one.thread or 0))
    return list(families.values())


def _declared(writer: Writer) -> set[str]:
    """Return the names of a job's logs. An option without a value names them after the job."""
    given = (writer.options or {}).items()
    names = [str(value) for option, value in given if option in (f"write_{kind}_log" for kind in _KINDS)]
    return {PureWindowsPath(name).name or str(writer.jobs[0].get("jobname")) for name in names}


class _Writers:
    """The jobs that can have written a log, by the folder of their output. None stands for any folder."""

    def __init__(self, steps: list[ImportedStep]) -> None:
        self._all: dict[Path | None, list[Member]] = defaultdict(list)
        self._unlisted: dict[Path | None, list[Member]] = defaultdict(list)
        self._named: dict[tuple[Path | None, str], list[Member]] = defaultdict(list)
        by_source: dict[Path, list[Member]] = defaultdict(list)
        for step in sorted(steps, key=lambda step: step.time or 0):
            by_source[step.source] += [(step, writer) for writer in step.writers]
        for source, members in by_source.items():
            # Text lists no options, and old JSON none without a value. A name of its own may be that of its logs.
            names = {source.stem, *(str(writer.jobs[0].get("jobname")) for _, writer in members)}
            names.update(*(_declared(writer) for _, writer in members))
            for folder, member in itertools.product((source.parent, None), members):
                self._all[folder].append(member)
                self._unlisted[folder] += [member] if member[1].options is None else []
                own = {str(member[1].jobs[0].get("jobname"))} if member[1].options else names
                for name in _declared(member[1]) or own:
                    self._named[folder, name].append(member)

    def find(self, family: _Family) -> list[Member]:
        """Return the jobs that have the name, or else those of the only output that does not list its options.

        Outside the folder of the logs and those above it, they must all be in one file, and without the name there
        must be no other.
        """
        if family.is_of_all_jobs:
            return self._all[family.folder] or _in_one_file(self._all[None])
        nearest = (self._named[folder, family.name] for folder in (family.folder, *family.folder.parents))
        return (
            next(filter(None, nearest), None)
            or _in_one_file(self._named[None, family.name])
            or _in_one_file(self._unlisted[family.folder])
            or (_in_one_file(self._all[None]) and self._unlisted[None])
        )


def _in_one_file(members: list[Member]) -> list[Member]:
    return members if all(step.source == members[0][0].source for step, _ in members) else []


def _share_out(
    series: list[Series],
    members: list[Member],
    stated: Stated,
    fitted: dict[Writer, dict[str, list[Placed]]],
    reasons: dict[Series, str],
) -> None:
    """Give each job the series of one kind that fit it.

    The latest job chooses first, and from the end, since a run replaces the logs of earlier ones or appends to them.
    Threads append to a shared log as they end.
    """
    if not series:
        return
    kind, left = series[0].kind, list(series)
    is_shared = series[0].thread is None
    members = sorted(members, key=lambda one: (one[0].time or 0, is_shared and one[1].start_ms + one[1].runtime_ms))
    reasons |= dict.fromkeys(series, _UNCLAIMED)
    for _, writer in reversed(members):
        if kind in fitted[writer] or (_declared(writer) and f"write_{kind}_log" not in (writer.options or {})):
            continue
        eligible = list(filter(writer.may_have, left))
        reason = None
        choices = _choices(writer, eligible, is_only=len(members) == 1)
        for choice in choices:
            try:
                fitted[writer][kind] = log_checks.fit(writer, choice, stated.log_lines)
            except LabError as error:
                reason = reason or str(error)
                continue
            writer.threads, left = len(choice), [one for one in left if one not in choice]
            reasons |= dict.fromkeys(choice, _MISSING)
            break
        else:
            reasons |= dict.fromkeys(eligible, reason or _MISSING)
            # Windows of latency are told apart only by their place, so the job before must not get these.
            if choices and not _has_sums(choices[0][0]) and (is_shared or writer.numbers is None):
                left = [one for one in left if one not in choices[0]]


def _has_sums(series: Series) -> bool:
    return series.kind != "lat" or series.ios is not None


def _choices(writer: Writer, eligible: list[Series], *, is_only: bool) -> list[list[Series]]:
    """Return the sets of series that may be all of a job's. Only sums can show how many threads it had."""
    found = []
    for server in dict.fromkeys(one.server for one in eligible):
        own = [one for one in eligible if one.server == server]
        if writer.threads:
            ends = range(len(own), writer.threads - 1, -1)
            found += [own[end - writer.threads : end] for end in (ends if _has_sums(own[0]) else ends[:1])]
        elif _has_sums(own[0]):
            found += [own[first:] for first in range(len(own))]
        elif is_only:
            found.append(own)
    return found


def _give(step: ImportedStep, logs: dict[str, list[Placed]], reasons: dict[Series, str]) -> None:
    """Give a step its intervals. The reason to leave out each of their series is then empty."""
    if logs:
        try:
            step.intervals = intervals.sum_logs(logs)
            reason = "" if step.intervals else "it covers no whole interval"
        except LabError as error:
            reason = str(error)
        reasons |= {one.series: reason for own in logs.values() for one in own}


def _give_bandwidth(series: list[Series], members: list[Member], reasons: dict[Series, str]) -> None:
    """Give the log of all jobs to the only step of the last run, unless that has the logs of its jobs."""
    step = members[-1][0]
    if step.intervals:
        return
    try:
        if any(other is not step and other.source == step.source for other, _ in members):
            raise LabError("it has the bandwidth of a whole run, which had several steps or devices")
        whole = replace(
            step.writers[0],
            jobs=[job for writer in step.writers for job in writer.jobs],
            options=None,
            start_ms=0,
            runtime_ms=max(writer.start_ms + writer.runtime_ms for writer in step.writers),
            in_flight=sum(writer.in_flight for writer in step.writers),
        )
        if series[0].first.time_ms > whole.runtime_ms:
            raise LabError("it begins with the run, and its jobs were measured only later")
        _give(step, {"bw": log_checks.fit(whole, series, None, covers_gaps=True)}, reasons)
    except LabError as error:
        reasons |= dict.fromkeys(series, str(error))


def _leave_out(series: list[Series], reasons: dict[Series, str], found: Found) -> None:
    taken = {one.path for one in series if not reasons[one]}
    for one in series:
        if reasons[one]:
            found.left_out[one.path] = ("only a part is imported: " if one.path in taken else "") + reasons[one]


def _alone(family: _Family, stated: Stated, reasons: dict[Series, str]) -> list[ImportedStep]:
    """Return the steps of logs that came without their output."""
    readings: dict[Series, Reading] = {}
    for series in family.every:
        try:
            readings[series] = _reading_alone(series, family, stated)
        except LabError as error:
            reasons[series] = str(error)
    kinds = {kind: own for kind, own in family.series.items() if own and all(one in readings for one in own)}
    threads = max(map(len, kinds.values()), default=0)
    kinds = {kind: own for kind, own in kinds.items() if len(own) == threads}
    reasons |= dict.fromkeys(readings, _MISSING)
    if not kinds or _lacks_threads(next(iter(kinds.values()))):
        return []
    is_apart = stated.order is Order.APART and not family.is_of_all_jobs
    if not (stated.order or family.is_of_all_jobs or all(map(_are_alike, kinds.values()))):
        reasons |= {one: _ASK_ORDER for own in kinds.values() for one in own}
        return []
    parts = [{kind: [own[place]] for kind, own in kinds.items()} for place in range(threads)] if is_apart else [kinds]
    found = [_step_alone(family, part, readings, stated, reasons) for part in parts]
    return [step for step in found if step.intervals]


def _reading_alone(series: Series, family: _Family, stated: Stated) -> Reading:
    unit_ns = 1 if series.has_priorities or series.kind != "lat" else stated.log_unit_ns
    if not unit_ns:
        raise LabError(_ASK_UNIT)
    is_of_ios = series.ios is not None
    if is_of_ios and series.windows is not None and series.kind == "bw" and not series.has_priorities:
        # The log of IOPS beside it shows the kind by its values.
        beside = [one.ios is not None for one in family.series.get("iops", ())]
        if not beside and not stated.log_lines:
            raise LabError(_ASK_LINES)
        is_of_ios = all(beside) if beside else stated.log_lines is LogLines.IO
    if is_of_ios:
        return Reading(None, unit_ns=unit_ns)
    if series.window_ms > _UNIX_EPOCH_MS:
        raise LabError("it has a single line, whose time does not show how long its window was")
    covers_gaps = family.is_of_all_jobs or bool(series.first.size)
    return Reading(series.window_ms, covers_gaps, stated.log_lines is LogLines.MAX, unit_ns)


def _lacks_threads(series: list[Series]) -> bool:
    numbers = {one.thread for one in series if one.thread}
    return bool(numbers) and max(numbers) - min(numbers) >= len(numbers)


def _are_alike(series: list[Series]) -> bool:
    """Tell whether some series look like the threads of one job: a file each, with the same directions and time."""
    first = series[0]
    slack_ms = 1.5 * max(first.window_ms if first.windows else 0, _LATEST_START_MS)
    return len({one.path for one in series}) == len(series) and all(
        one.directions == first.directions
        and bool(one.server) == bool(first.server)
        and abs(one.last_ms - first.last_ms) <= slack_ms + (first.last_ms - first.first.time_ms) * 0.1
        and abs(one.first.time_ms - first.first.time_ms) <= slack_ms
        for one in series
    )


def _step_alone(
    family: _Family,
    kinds: dict[str, list[Series]],
    readings: dict[Series, Reading],
    stated: Stated,
    reasons: dict[Series, str],
) -> ImportedStep:
    every = [one for own in kinds.values() for one in own]
    begin_ms = min(one.begin_ms(readings[one]) for one in every)
    origin_ms = begin_ms if begin_ms > _LATEST_START_MS else 0
    logs = {
        kind: [Placed(one, readings[one], list(one.spans(readings[one], origin_ms))) for one in own]
        for kind, own in kinds.items()
    }
    step = ImportedStep(every[0].path, family.name, ImportedPoint(UNLABELLED, Point(0, 0, "ok", [])))
    _give(step, logs, reasons)
    has_means = any(one.reading.window_ms and one.series.first.longest is None for one in logs.get("lat", ()))
    remarks = {
        "it has only logs, so its rates are the mean of its intervals": True,
        "its logs are taken to be of threads that ran together; if they ran in turn, import with --jobs apart": (
            len(every) > len(kinds) and not stated.order and not family.is_of_all_jobs
        ),
        "its latencies are taken to be means; if they are maxima, import with --log-lines max": (
            has_means and not stated.log_lines
        ),
    }
    step.total = _average(step.intervals, [remark for remark, holds in remarks.items() if holds])
    return step


def _average(own: list[Interval], remarks: list[str]) -> ImportedPoint:
    """Return the outcome of a step that has only its logs."""
    seconds = sum(one.duration_s for one in own)
    rates = [name for name in (own[0].figures if own else ()) if name.endswith(("iops", "bytes_per_s"))]
    figures: Figures = {
        name: round(sum((one.figures[name] or 0) * one.duration_s for one in own) / seconds, 3) for name in rates
    }
    note = cautions.note(remarks, [])
    point = Point(0, 0, "ok", [note.text], duration_s=round(seconds, 3), figures=figures, cautions=note.codes)
    return ImportedPoint(UNLABELLED, point)
