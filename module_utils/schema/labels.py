"""What describes the load of a job, or of all jobs of a step together."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Labels:
    """The labels that name a column are copied to the step's rows. The others say how those rows are judged.

    - Of several jobs together, a label on which they differ is None, and `access` is then `mixed`.
    - The I/O stays within `range_bytes`, and with `covers_range` it reaches every block of them.
    - Only a step that is `measured` is a result.
    - `recorded_span_s` is the length of a trace that is replayed with its own timing.
    - `note` says how the step differs from what the campaign asked for.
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
