"""How far the repeats of a test differ."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Iterable

from ..runs.test_record import TestRecord
from ..tables.columns import Row
from ..tables.metrics import IOPS, MEAN, P99, Metric
from . import words
from .results import Table

_NUMERIC = (
    "Repeats",
    "IOPS",
    "Lowest",
    "Highest",
    "IOPS deviation",
    "Mean ms",
    "Mean deviation",
    "p99 ms",
    "p99 deviation",
)


def table(tests: Iterable[TestRecord], rows_of: Callable[[TestRecord], list[Row]]) -> Table:
    """Means over the repeats. A deviation is the sample's, as a share of the mean."""
    repeats: dict[tuple[object, ...], list[Row]] = {}
    for test in (test for test in tests if test.repeats > 1):
        for row in rows_of(test):
            # A chosen step can have another load in each repeat, and is then not compared.
            key = (test.item, test.host, test.device, test.setup, test.case, words.result(row))
            repeats.setdefault(key, []).append(row)
    lines: list[tuple[object, ...]] = []
    for (_, *names), rows in repeats.items():
        iops = _values(rows, IOPS)
        mean, deviation = _cells(rows, IOPS)
        rates = (mean, words.number(min(iops)), words.number(max(iops)), deviation)
        lines.append((*names, str(len(rows)), *rates, *_cells(rows, MEAN), *_cells(rows, P99)))
    return Table(("Host", "Device", "Format", "Workload", "Load", *_NUMERIC), lines, _NUMERIC, "Spread of the repeats")


def _values(rows: list[Row], metric: Metric) -> list[float]:
    return [value for row in rows if (value := metric.of(row)) is not None]


def _cells(rows: list[Row], metric: Metric) -> tuple[str, str]:
    values = _values(rows, metric)
    mean = statistics.fmean(values) if values else None
    return words.number(mean), f"{statistics.stdev(values) / mean:.1%}" if mean and len(values) > 1 else ""
