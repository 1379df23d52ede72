"""A step's latency histogram, from fio's own output."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ...module_utils.fio import groups, metrics, output
from ...module_utils.schema.errors import LabError
from .columns import Row

PHASE = "histogram"

_BINS_A_DECADE = 20


def read_bins(folder: Path, step: int) -> Iterator[Row]:
    """Yield the rows of a step's histogram, or nothing if fio's output has not come home whole."""
    counts: Counter[int] = Counter()
    for path in folder.glob(f"*{step}-{PHASE}*.json"):
        if path.name.partition("-")[0].lstrip("0") == str(step):
            try:
                job = output.parse(path.read_text(encoding="utf-8")).document["jobs"][0]
            except LabError:
                return
            for direction in metrics.DIRECTIONS:
                for nanoseconds, count in groups.tally(job[direction]).bins.items():
                    counts[round(math.log10(max(1, nanoseconds)) * _BINS_A_DECADE)] += count
    for place in sorted(counts):
        yield {"bin": place, "latency_us": float(f"{10 ** (place / _BINS_A_DECADE - 3):.5g}"), "ios": counts[place]}
