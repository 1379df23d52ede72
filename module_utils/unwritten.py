"""An estimate of how much of a device holds no data, so that reads of it do not reach the flash."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

from .schema.events import Event, Figures, Point, StepStart
from .schema.labels import Labels


class Unwritten:
    """The unwritten share of each stretch between two ends of the steps' ranges, step by step."""

    def __init__(self, steps: Iterable[StepStart], capacity: int, at_first: float) -> None:
        jobs = (job for step in steps for job in (step.labels, *(step.jobs or {}).values()))
        ends = sorted({0, capacity, *(end for job in jobs for end in _ends(job))})
        self._shares = dict.fromkeys(zip(ends, ends[1:]), at_first)

    def take(self, step: StepStart, point: Point) -> None:
        """Take in a step that has figures. Where its jobs overlap, trims count as coming after writes."""
        jobs = list(_jobs(step, point))
        for job, figures, seconds in jobs:
            written = (figures["write_bytes_per_s"] or 0) * seconds / job.range_bytes
            for stretch in self._within(*_ends(job)):
                self._shares[stretch] = 0 if job.covers_range else _missed(self._shares[stretch], written, job.access)
        for job, figures, seconds in jobs:
            if trimmed := (figures.get("trim_bytes_per_s") or 0) * seconds / job.range_bytes:
                for stretch in self._within(*_ends(job)):
                    self._shares[stretch] = 1 - _missed(1 - self._shares[stretch], trimmed, job.access)

    def share(self, start: int, end: int) -> float:
        unwritten = sum(self._shares[first, last] * (last - first) for first, last in self._within(start, end))
        return unwritten / (end - start)

    def percent(self, job: Labels) -> float:
        return round(100 * self.share(*_ends(job)), 2)

    def _within(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        return (one for one in self._shares if start <= one[0] < end)


def share_after(record: list[Event], capacity: int, at_first: float) -> float:
    """Return the share of a device that is unwritten after the steps and points of a test."""
    steps = {event.step: event for event in record if isinstance(event, StepStart)}
    unwritten = Unwritten(steps.values(), capacity, at_first)
    for event in record:
        if isinstance(event, Point) and event.figures:
            unwritten.take(steps[event.step], event)
    return unwritten.share(0, capacity)


def _ends(job: Labels) -> tuple[int, int]:
    return job.range_start, job.range_start + job.range_bytes


def _jobs(step: StepStart, point: Point) -> Iterator[tuple[Labels, Figures, float]]:
    """Yield each job's labels and figures, and the time over which it had those."""
    if not (step.jobs and point.jobs):
        yield step.labels, point.figures or {}, point.duration_s or 0
        return
    for name, own in point.jobs.items():
        yield step.jobs[name], own.figures, own.duration_s or point.duration_s or 0


def _missed(share: float, passes: float, access: str) -> float:
    """Return what is left of a share of a range after I/O of so many times the range's size."""
    return max(0.0, share - passes) if access == "sequential" else share * math.exp(-passes)
