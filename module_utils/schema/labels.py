"""What describes the load of a job, or of all jobs of a step together."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

# With no more than this between the arrivals of a thread, a stall soon holds up all threads.
_BUSY_GAP_S = 0.02


@dataclass(frozen=True)
class Cell:
    """Where a step lies in its matrix, apart from its rate.

    - `pattern` is the workload's name, with whatever tells its patterns apart.
    - `sweep` has the threads and the depth that the step has from the test's lists, or those of its only job.
    - `alone` names the job that runs by itself here, to show what its neighbours cost it.
    """

    pattern: str
    sweep: tuple[int, int] | None = None
    alone: str | None = None

    @classmethod
    def implied_by(cls, phase: str, workload: str | None, threads: int, queue_depth: int | None) -> Cell | None:
        """Return the cell that most steps with these labels have, and that a run therefore need not store."""
        return cls(workload, (threads, queue_depth)) if phase == "measure" and workload and queue_depth else None

    def describe(self, rate: str | None = None) -> str:
        """Return the cell in words, as the column `load` has it."""
        sweep = self.sweep and "{}T/{}Q".format(*self.sweep)
        return ", ".join(
            filter(None, (self.pattern, sweep, f"at {rate}" if rate else None, self.alone and f"{self.alone} alone"))
        )


@dataclass(frozen=True)
class Labels:
    """The labels that name a column are copied to the step's rows. The others say how those rows are judged.

    - Of several jobs together, a label on which they differ is None, and `access` is then `mixed`.
    - The I/O stays within `range_bytes` from `range_start`, and with `covers_range` it reaches every block of them.
      A job's own files count as lying behind the target's end.
    - A job that trims has no `read_pct`.
    - `workload` is set where a test has several, and a `cell` then tells its steps apart. `load` is that in words.
    - `settled_in` names the phase whose verdict is this step's own. A step that `precedes_preconditioning` has no
      part in the test's verdicts. Nor has one that `is_unsettled`, since the way of writing has changed and nothing
      has judged the drive since. For one that `follows_trims`, the drive's saturation is a thing of the past.
    - Only a step that is `measured` is a result.
    - `recorded_span_s` is the length of a trace that is replayed with its own timing.
    - `buffers` is `stamped` where fio writes the same random buffers again, with a new stamp in each sector.
    - `unlimited` names the I/O, such as `reads`, that fio's own rate leaves without a limit.
    - `unit_wear` is the bytes of the indirection units that its writes touch, for each byte that they have. Of several
      jobs, it is the least of any that writes.
    - `note` says how the step differs from what the campaign asked for.
    - A job has an `engine` if that is not its test's. Where an imported output does not tell, its `threads` and
      `range_bytes` are 0, and its `access` is empty.
    """

    threads: int
    queue_depth: int | None
    read_pct: int | None
    access: str
    range_bytes: int
    block_size: int | None = None
    size_mix: str | None = None
    align: int | None = None
    idle_s: float | None = None
    load_options: str | None = None
    seed: int | None = None
    covers_range: bool = False
    measured: bool = True
    recorded_span_s: float | None = None
    note: str | None = None
    workload: str | None = None
    load: str | None = None
    cell: Cell | None = None
    rate: str | None = None
    offered_iops: float | None = None
    arrival: str | None = None
    range: str | None = None
    range_start: int = 0
    settled_in: str | None = None
    precedes_preconditioning: bool = False
    is_unsettled: bool = False
    follows_trims: bool = False
    engine: str | None = None
    buffers: str | None = None
    unlimited: str | None = None
    unit_wear: float = 1.0

    def describe_load(self) -> str:
        return self.load or f"{self.threads}T/{self.queue_depth}Q"

    @property
    def has_rate(self) -> bool:
        """Tell whether it has a rate of its own, or one by fio's options."""
        return bool(self.arrival or re.search(r"(^|; )rate(_iops)?=", self.load_options or ""))

    @property
    def has_schedule(self) -> bool:
        """Tell whether each of its I/Os is due at a known time. Without that, it has no response times."""
        return self.has_rate and not self.unlimited

    @property
    def has_pauses(self) -> bool:
        return "thinktime=" in (self.load_options or "")

    @property
    def is_always_busy(self) -> bool:
        """Tell whether each of its threads has I/O in flight at all times, or will have within a moment."""
        is_frequent = not self.has_rate or self.threads <= (self.offered_iops or 0) * _BUSY_GAP_S
        return is_frequent and not self.has_pauses and self.recorded_span_s is None

    @property
    def is_buffered(self) -> bool:
        return "buffered=1" in (self.load_options or "")

    @property
    def writes_to_the_cache(self) -> bool:
        """Tell whether it has buffered writes, and so ends with a sync that can take long after its time is over."""
        return self.is_buffered and self.read_pct not in (None, 100)

    @property
    def is_poisson(self) -> bool:
        return self.arrival == "poisson" or "rate_process=poisson" in (self.load_options or "")


def least_unit_wear(jobs: Iterable[Labels]) -> float:
    return min((job.unit_wear for job in jobs if job.read_pct not in (None, 100)), default=1.0)


def offered_together(jobs: list[Labels]) -> float | None:
    """Return the IOPS that jobs offer together, or None if any of them has no rate."""
    offered = [job.offered_iops for job in jobs if job.offered_iops is not None]
    return round(sum(offered), 3) if len(offered) == len(jobs) else None
