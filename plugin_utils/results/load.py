"""What a step's jobs did, and where the step lies in its test."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from ...module_utils.schema.labels import Cell
from ..fio import shaping, syntax
from ..fio.workloads import TOTAL, Rate
from .metrics import BANDWIDTH, IOPS, Metric

LARGE_BLOCK = 128 * 1024


@dataclass(frozen=True)
class Load:
    """The I/O of one job as it ran, or that of several `jobs` together.

    Of several jobs, whatever they differ in is None. So is whatever an imported output does not say.

    - `sizes` are pairs of bytes and their percent of the I/Os. A trace has none.
    - `rate` is the item of the matrix's `rates`, and `arrival` is set for any job that has a rate.
    - `options` are fio's options that change the load, such as `fsync=1`, or None if they were not recorded.
    - `timing` is `response` if its latencies are response times, and `buffers` is as in its labels.
    """

    access: str | None
    sizes: tuple[tuple[int, int], ...]
    read_pct: int | None
    threads: int | None
    queue_depth: int | None
    align: int | None
    range: str | None
    rate: str | None
    arrival: str | None
    idle_s: float | None
    options: tuple[str, ...] | None
    jobs: tuple[Load, ...] = ()
    timing: str | None = None
    buffers: str | None = None

    @classmethod
    def from_labels(cls, labels: Mapping[str, Any]) -> Load:
        """Read a row of a table, or the labels of a planned step."""
        mix, size = labels["size_mix"], labels["block_size"]
        sizes = syntax.parse_size_mix(mix) if mix else {size: 100} if size else {}
        return cls(
            **{name: labels[name] for name in _STORED_AS_THEY_ARE if name in labels},
            sizes=tuple(sizes.items()),
            rate=labels["rate"] and _as_planned(labels["rate"]),
            options=tuple(shaping.from_text(labels["load_options"])),
        )

    @property
    def block_size(self) -> int | None:
        """Return the size of its I/Os, if they have only one."""
        return self.sizes[0][0] if len(self.sizes) == 1 else None

    @property
    def depth(self) -> tuple[int | None, int | None]:
        return self.threads, self.queue_depth

    @property
    def outstanding(self) -> int:
        """Return the I/Os that it keeps in flight, or 0 if that is not known."""
        return (self.threads or 0) * (self.queue_depth or 0)

    @property
    def limits(self) -> list[str]:
        """Return those of its options that hold its rate down."""
        return shaping.limits_in(self.options or ())

    @property
    def is_held_to_a_rate(self) -> bool:
        """Tell whether it has a rate or pauses, or any of its jobs has."""
        return bool(self.arrival or self.limits) or any(job.is_held_to_a_rate for job in self.jobs)

    @property
    def is_share_of_peak(self) -> bool:
        return self.rate is not None and self.rate.endswith("%")

    @property
    def is_buffered(self) -> bool:
        return "buffered=1" in (self.options or ())

    @property
    def only_reads(self) -> bool:
        return self.read_pct == 100

    @property
    def speed(self) -> Metric:
        """Return the figure by which its speed is judged. Large blocks and traces go by their bytes."""
        return BANDWIDTH if self.access == "trace" or (self.block_size or 0) >= LARGE_BLOCK else IOPS


def _as_planned(rate: str) -> str:
    """A spreadsheet saves 50% as 50.00%."""
    try:
        return str(Rate.parse(rate))
    except ValueError:
        return rate


_STORED_AS_THEY_ARE = [one.name for one in fields(Load) if one.name not in ("sizes", "rate", "options", "jobs")]
# The columns from which a load and its position are read.
LABELS = (*_STORED_AS_THEY_ARE, "size_mix", "block_size", "rate", "load_options", "workload", "phase", "job")


@dataclass(frozen=True)
class Position:
    """Where a load lies in its test, by the names that the campaign gives.

    `job` is None in a step of one job. Only a matrix has a `cell`.
    """

    method: str
    workload: str
    phase: str
    job: str | None
    cell: Cell | None

    @property
    def is_one_of_several_jobs(self) -> bool:
        return self.job not in (None, TOTAL)


def selectors(position: Position, load: Load) -> dict[str, object]:
    """Return the values by which a gate can select a load, under the gate's own keys."""
    return {
        **{key: getattr(position, key) for key in ("method", "workload", "phase", "job")},
        **{key: getattr(load, key) for key in ("rate", "threads", "queue_depth", "block_size", "read_pct")},
    }
