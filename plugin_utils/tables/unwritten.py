"""An estimate of how much of a device holds no data, so that reads of it do not reach the flash."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator

from ...module_utils.schema.labels import Labels
from .columns import Row, number


class Unwritten:
    """The unwritten share of each stretch between two ends of the jobs' ranges, step by step."""

    def __init__(self, jobs: Iterable[Labels], at_first: float) -> None:
        ends = sorted({end for job in jobs for end in (job.range_start, job.range_start + job.range_bytes)})
        self._shares = dict.fromkeys(itertools.pairwise(ends), at_first)

    def take(self, jobs: list[tuple[Labels, Row]]) -> None:
        """Take in the points of one step's jobs. Where they overlap, trims count as coming after writes."""
        for job, point in jobs:
            written = number(point, "write_bytes_per_s") * number(point, "duration_s") / job.range_bytes
            for stretch in self._within(job):
                self._shares[stretch] = 0 if job.covers_range else _missed(self._shares[stretch], written, job.access)
        for job, point in jobs:
            if trimmed := number(point, "trim_bytes_per_s") * number(point, "duration_s") / job.range_bytes:
                for stretch in self._within(job):
                    self._shares[stretch] = 1 - _missed(1 - self._shares[stretch], trimmed, job.access)

    def percent(self, job: Labels) -> float:
        unwritten = sum(self._shares[first, end] * (end - first) for first, end in self._within(job))
        return round(100 * unwritten / job.range_bytes, 2)

    def _within(self, job: Labels) -> Iterator[tuple[int, int]]:
        return (one for one in self._shares if job.range_start <= one[0] < job.range_start + job.range_bytes)


def _missed(share: float, passes: float, access: str) -> float:
    """Return what is left of a share of a range after I/O of so many times the range's size."""
    return max(0.0, share - passes) if access == "sequential" else share * math.exp(-passes)
