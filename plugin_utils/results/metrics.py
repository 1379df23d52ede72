"""The figures that are charted, in the units that readers see."""

from __future__ import annotations

from dataclasses import dataclass

from .columns import COLUMNS

_LARGER_UNITS = {"B/s": ("MB/s", 1e6), "µs": ("ms", 1000)}


@dataclass(frozen=True)
class Metric:
    column: str
    title: str
    unit: str
    divisor: float


def charted(name: str) -> Metric:
    """Return a column of numbers as readers see it."""
    column = COLUMNS[name]
    return Metric(name, column.title, *_LARGER_UNITS.get(column.unit, (column.unit, 1)))


IOPS = charted("iops")
BANDWIDTH = charted("bytes_per_s")
MEAN = charted("lat_mean_us")
MAXIMUM = charted("lat_max_us")
DEVIATION = charted("lat_stddev_us")
P99 = charted("lat_p99_us")
P9999 = charted("lat_p9999_us")
P99999 = charted("lat_p99999_us")
METRICS = {metric.column: metric for metric in (IOPS, BANDWIDTH, MEAN, MAXIMUM, DEVIATION, P99, P9999, P99999)}
