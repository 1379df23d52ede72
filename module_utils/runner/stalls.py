"""Finding in an interval's latencies how long a job's I/O stood still.

A stall holds up every I/O that is in flight, and a slow I/O holds up only itself. So with N in flight, a stall shows as
N long latencies. The end of an interval can divide those, and then one of its sides still has half of them.
"""

from __future__ import annotations

import functools
import math
import operator

from ..fio.metrics import Sides
from ..schema.labels import Labels


class StallWatch:
    """Take the intervals of one job, in their order."""

    def __init__(self, labels: Labels) -> None:
        self._labels = labels
        self._depth = labels.threads * (labels.queue_depth or 1)
        self._latency_s = self._elapsed_s = 0.0
        self._usual_s: float | None = None

    def take(self, sides: Sides, seconds: float, *, is_last: bool = False) -> float | None:
        """Return the longest stall that has ended in this interval, or None if too few I/Os completed to show one."""
        tally = functools.reduce(operator.add, (side.tally for side in sides))
        self._latency_s += tally.total / 1e9
        self._elapsed_s += seconds
        in_flight, count = self._count_in_flight(), sum(tally.bins.values())
        rank = math.ceil(in_flight / 2)
        if count < rank:
            return None
        (median,), (held,) = tally.percentiles([50]), tally.percentiles([100 * (count - rank + 1) / count])
        if count > 2 * self._depth:
            self._usual_s = min(median / 1e9, self._usual_s or math.inf)
        # While an I/O waits for its turn in a deep queue, the others complete. At the end, fio takes none of
        # its I/Os back until all have completed, so the middle one also waits for the half behind it.
        queued_s = (self._usual_s or 0.0) * (1 - 1 / in_flight) * (1.5 if is_last else 1)
        return round(max(held / 1e9 - queued_s, held / 1e9 / in_flight), 6)

    def _count_in_flight(self) -> float:
        """Return how many I/Os any stall is sure to catch. Little's law gives the depth that the job has achieved."""
        labels = self._labels
        if not labels.is_always_busy:
            return 1
        # A thread with a rate waits for its I/O before it sends more, and so does one that syncs.
        if labels.has_rate or "sync" in (labels.load_options or ""):
            return max(1, labels.threads)
        return max(1, labels.threads, min(self._depth, self._latency_s / self._elapsed_s))
