"""Giving each of fio's logs to the step that wrote it. Logs without one make steps of their own."""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import Path

from ...module_utils.schema.errors import LabError
from ...module_utils.schema.events import Figures, Point
from ..runs import cautions
from . import logs
from .files import Found
from .labels import UNLABELLED
from .logs import Intervals, Log
from .steps import ImportedStep, Outcome

_UNUSED = "it has only a part of the latency, and the log of total latency is the one that is read"
_UNKNOWN_UNIT = "its latencies are in microseconds before fio 3, and nothing tells the version; import its output too"
_FIRST_WITH_NANOSECONDS = (2, 99)


def attach(steps: list[ImportedStep], found: Found) -> list[ImportedStep]:
    """Give the steps their intervals, and return the steps that logs make alone."""
    writers: dict[tuple[Path | None, str], list[ImportedStep]] = defaultdict(list)
    for step in sorted(steps, key=lambda step: step.time or 0):
        for name in step.logs:
            writers[step.source.parent, name].append(step)
            writers[None, name].append(step)
    alone: dict[tuple[Path, str], ImportedStep] = {}
    owned: dict[int, tuple[ImportedStep, list[Log]]] = {}
    for path in found.logs:
        if not (parts := logs.NAME.fullmatch(path.name)) or parts["kind"] not in logs.KINDS:
            found.left_out[path] = _UNUSED
            continue
        name, thread = parts["name"], int(parts["thread"]) if parts["thread"] else None
        try:
            log = Log.open(path, parts["kind"], thread)
        except (LabError, OSError) as error:
            found.leave_out(path, str(error))
            continue
        owner = _owner(writers, path.parent, name, thread)
        owner = owner or alone.setdefault((path.parent, name), ImportedStep(path, name, _average([])))
        owned.setdefault(id(owner), (owner, []))[1].append(log)
    for step, own in owned.values():
        step.intervals = _intervals(step, own, found)
        if not step.intervals:
            found.left_out |= {log.path: found.left_out.get(log.path, "it covers no time") for log in own}
    for step in alone.values():
        step.total = _average(step.intervals)
    return [step for step in alone.values() if step.intervals]


def _owner(
    writers: dict[tuple[Path | None, str], list[ImportedStep]], folder: Path, name: str, thread: int | None
) -> ImportedStep | None:
    """Return the step that wrote a log. A run replaces the logs of earlier ones, so it is the latest that can have."""
    anywhere = writers.get((None, name), [])
    is_of_one_file = bool(anywhere) and anywhere[0].source == anywhere[-1].source
    candidates = writers.get((folder, name)) or (anywhere if is_of_one_file else [])
    if len(candidates) == 1:
        return candidates[0]
    return next((step for step in reversed(candidates) if thread in (step.logs[name] or ())), None)


def _intervals(step: ImportedStep, own: list[Log], found: Found) -> list[dict[str, float]]:
    version = re.match(r"(\d+)\.(\d+)", step.version)
    is_old = bool(version) and tuple(map(int, version.groups() if version else ())) < _FIRST_WITH_NANOSECONDS
    intervals = Intervals(own, ns_in_unit=1000 if is_old else 1)
    for log in own:
        try:
            if log.kind == "lat" and not version and not log.first.has_priority:
                raise LabError(_UNKNOWN_UNIT)
            intervals.add(log)
        except (LabError, OSError) as error:
            found.leave_out(log.path, str(error))
    rows = list(intervals.rows())
    threads = {
        kind: {log.thread for log in own if log.kind == kind and log.path not in found.left_out} for kind in logs.KINDS
    }
    expected = max(step.total.labels.threads, *map(len, threads.values()))
    if any(0 < len(numbers) < expected and None not in numbers for numbers in threads.values()):
        found.left_out |= {
            log.path: "the logs of some of its job's threads are missing or damaged"
            for log in own
            if log.path not in found.left_out
        }
        return []
    return rows


def _average(intervals: list[dict[str, float]]) -> Outcome:
    """Return the outcome of a step that has only its logs."""
    seconds = sum(one["duration_s"] for one in intervals)
    rates = [name for name in (intervals[0] if intervals else ()) if name.endswith(("iops", "bytes_per_s"))]
    figures: Figures = {
        name: round(sum(one[name] * one["duration_s"] for one in intervals) / seconds, 3) for name in rates
    }
    note = cautions.note(["it has only logs, so its rates are the mean of its intervals"], [])
    point = Point(0, 0, "ok", [note.text], duration_s=round(seconds, 3), figures=figures, cautions=note.codes)
    return Outcome(UNLABELLED, point)
