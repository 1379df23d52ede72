"""The response times of a step's jobs that have a rate: from when each I/O was due until it completed."""

from __future__ import annotations

import itertools
import threading
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from typing import TypeVar

from ..fio import metrics
from ..fio.metrics import Sides
from ..schema.events import Interval, JobFigures, Point
from ..schema.job_file import JobFile, Line
from ..schema.spec import Step
from . import counters
from .backlog import Backlog, Waits, pauses_between_looks, with_waits
from .counters import CounterReader, Offsets

_Event = TypeVar("_Event", Interval, Point)
_Part = TypeVar("_Part", Interval, Point, JobFigures)

# On a slow drive, fio's own sleep makes an I/O late by as much as its latency. A wait must be longer than that.
_QUICK_PERCENTILE, _LEAST_WAIT_IN_LATENCIES = 1.0, 2.5
# The last look comes a period before the end, and a ramp leaves a queue's worth uncounted.
_COUNTING_ERROR, _MISSED_S = 0.05, 0.25


def find_rated_jobs(step: Step) -> list[int]:
    """Return the places in the step of the jobs whose response times can be measured."""
    return [place for place, job in enumerate(step.jobs) if job.labels.has_schedule and not step.skip]


def with_marks(step: Step) -> Step:
    """Give each job of a step with a rate the mark by which the counters of its threads are found."""
    if not find_rated_jobs(step):
        return step
    # The only job of a replay has a section for each of its threads.
    lines, places = [], itertools.cycle(range(len(step.jobs)))
    for line in step.job_file.lines:
        lines.append(line)
        if line.kind in ("section", "step section") and line.name != "global":
            lines.append(Line("comment", "; This has no effect. By it, the runner finds the counters of this job."))
            lines.append(Line("option", counters.MARKING_OPTION, str(counters.mark_of(next(places)))))
    return replace(step, job_file=JobFile(lines))


class ResponseTimes:
    """Look at the counters of a step's fio from its release until `io_ended` is set."""

    def __init__(self, step: Step, pid: int, offsets: Offsets, io_ended: threading.Event) -> None:
        self._step, self._pid, self._offsets, self._io_ended = step, pid, offsets, io_ended
        self._backlogs = {job: Backlog(is_poisson=step.jobs[job].labels.is_poisson) for job in find_rated_jobs(step)}
        self._given: dict[int, list[Waits]] = {}
        self._quick_ns = dict.fromkeys(self._backlogs, float("inf"))
        self._lock = threading.Lock()
        self._is_found = False
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def since_last(self, jobs: Sequence[Sides]) -> list[Sides] | None:
        """Return the jobs' I/O in an interval with its response times, or None if those are not measured."""
        if not self._is_found:
            return None
        if not any(side.tally.count for sides in jobs for side in sides):
            return list(jobs)
        earlier, self._given = self._given, self._copy_waits()
        fresh = {job: list(map(_subtract, own, earlier.get(job, [{}] * len(own)))) for job, own in self._given.items()}
        return self._add_waits(jobs, fresh)

    def of_whole_step(self, jobs: Sequence[Sides], seconds: float) -> list[Sides] | None:
        """Return the same for the whole step, unless the counts that were seen are not those that fio printed."""
        self._thread.join()
        for job, backlog in self._backlogs.items():
            labels, counted = self._step.jobs[job].labels, sum(side.tally.count for side in jobs[job][:-1])
            allowed = counted * (_COUNTING_ERROR + _MISSED_S / seconds) + labels.threads * (labels.queue_depth or 1)
            if not self._is_found or abs(backlog.completed - counted) > allowed:
                return None
            if self._step.runtime_s:  # A job that ends by size has no further arrivals.
                backlog.add_overdue()
            backlog.pair()
        return self._add_waits(jobs, self._copy_waits())

    def _copy_waits(self) -> dict[int, list[Waits]]:
        with self._lock:
            return {job: [dict(one) for one in backlog.waits] for job, backlog in self._backlogs.items()}

    def _add_waits(self, jobs: Sequence[Sides], waits: dict[int, list[Waits]]) -> list[Sides]:
        found = list(jobs)
        for job, own in waits.items():
            *directions, syncs = jobs[job]
            quick = (value for side in directions for value in side.tally.percentiles([_QUICK_PERCENTILE]))
            self._quick_ns[job] = min([self._quick_ns[job], *quick])
            least_ns = self._quick_ns[job] * _LEAST_WAIT_IN_LATENCIES
            long = ({wait: count for wait, count in one.items() if wait > least_ns} for one in own)
            read, write, trim = (
                replace(side, tally=with_waits(side.tally, one)) for side, one in zip(directions, long)
            )
            found[job] = Sides(read, write, trim, syncs)
        return found

    def _watch(self) -> None:
        with suppress(OSError), closing(CounterReader(self._pid, self._offsets)) as reader:
            threads = reader.find_threads(list(self._backlogs))
            self._is_found = all(len(own) == self._step.jobs[job].labels.threads for job, own in threads.items())
            if not self._is_found or self._io_ended.wait(self._step.ramp_s):
                return
            origin = time.monotonic()
            for pause_s in pauses_between_looks(self._backlogs.values(), sum(map(len, threads.values()))):
                time.sleep(pause_s)
                for job, own in threads.items():
                    if time.monotonic() - origin >= self._step.jobs[job].lag_s:
                        self._look(self._backlogs[job], reader, own)
                if self._io_ended.is_set():
                    return

    def _look(self, backlog: Backlog, reader: CounterReader, threads: list[int]) -> None:
        began = time.perf_counter()
        counts = list(map(reader.read, threads))
        ended = time.perf_counter()
        with self._lock:
            backlog.take(counts, began, ended)


def _subtract(now: Waits, earlier: Waits) -> Waits:
    return {wait: count - earlier.get(wait, 0) for wait, count in now.items()}


def add_to_event(event: _Event, step: Step, responses: Sequence[Sides] | None) -> _Event:
    """Add the response times to the figures of a step, and to those of each of its jobs that has a rate.

    In the total, an I/O of a job without a rate is due when it is issued.
    """
    if not responses:
        return event
    jobs = dict(event.jobs or {})
    for job, sides in zip(step.jobs, responses):
        if job.name in jobs and job.labels.has_schedule:
            jobs[job.name] = _add_figures(jobs[job.name], sides)
    return replace(_add_figures(event, metrics.summed(responses)), jobs=jobs or None)


def _add_figures(part: _Part, responses: Sides) -> _Part:
    figures = {**(part.figures or {}), **metrics.response_figures(responses)}
    return replace(part, figures=figures, responses=[side.packed() for side in responses] if part.traffic else None)
