"""Jobs side by side: each reader among them, and what the others do to its tail."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from .. import cautions
from ..fio.workloads import TOTAL
from ..methods.matrix import ALONE
from ..results.metrics import MAXIMUM, P99, Metric
from ..results.result import Result
from . import trust
from .results import Results


@dataclass(frozen=True)
class Reader:
    """A job that only reads, `beside` its `neighbours`, and `alone` if the same load was also measured so."""

    beside: Result
    alone: Result | None
    neighbours: tuple[Result, ...]

    @property
    def results(self) -> list[Result]:
        return [self.alone, self.beside] if self.alone else [self.beside]

    @property
    def cautions_from_writes(self) -> list[str]:
        """Return the doubts on the state that its neighbours have put the drive in, which decides its tail too."""
        return [code for code in trust.marks_on(*self.neighbours).codes if cautions.kind_of(code).needs_writes]

    def harm(self, metric: Metric) -> float | None:
        """Return a figure beside the neighbours as a multiple of that without them."""
        beside, alone = self.beside.figure(metric), self.alone.figure(metric) if self.alone else None
        return beside / alone if beside is not None and alone else None


def find_readers(results: Results, total: Result) -> list[Reader]:
    """Return the readers of a step of several jobs. Where all jobs read, only one that also ran alone stands out."""
    if total.job != TOTAL:
        return []
    jobs = [one for one in results.jobs[total.test.id] if one.step == total.step and one.is_ok]
    readers = (
        Reader(job, _find_alone(results, job), tuple(one for one in jobs if one is not job))
        for job in jobs
        if job.load.only_reads and len(jobs) > 1
    )
    return [one for one in readers if one.alone or not total.load.only_reads]


def _find_alone(results: Results, job: Result) -> Result | None:
    """A reader that the test's `rates` have slowed down is no longer the load that ran alone."""
    cell = job.position.cell and replace(job.position.cell, alone=job.job)
    own = (one for one in results.points[job.test.id] if one.phase == ALONE and one.position.cell == cell and one.is_ok)
    return next((one for one in own if one.figures.get("offered_iops") == job.figures.get("offered_iops")), None)


def choose_tail(readers: Iterable[Reader]) -> Metric:
    """Return the figure that stands for their tails. A reader that is starved has too few I/Os for a percentile."""
    return P99 if all(one.figure(P99) is not None for reader in readers for one in reader.results) else MAXIMUM
