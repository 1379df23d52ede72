"""The figures that are charted, in the units that readers see."""

from __future__ import annotations

from dataclasses import dataclass

from .columns import Row

_LARGE_BLOCK = 128 * 1024


@dataclass(frozen=True)
class Metric:
    column: str
    title: str
    unit: str
    divisor: float

    def of(self, row: Row) -> float | None:
        return value / self.divisor if isinstance(value := row[self.column], float) else None


IOPS = Metric("iops", "Throughput", "IOPS", 1)
BANDWIDTH = Metric("bytes_per_s", "Bandwidth", "MB/s", 1e6)
MEAN = Metric("lat_mean_us", "Average latency", "ms", 1000)
MAXIMUM = Metric("lat_max_us", "Maximum latency", "ms", 1000)
DEVIATION = Metric("lat_stddev_us", "Latency standard deviation", "ms", 1000)
P99 = Metric("lat_p99_us", "99% latency", "ms", 1000)
P9999 = Metric("lat_p9999_us", "99.99% latency", "ms", 1000)
P99999 = Metric("lat_p99999_us", "99.999% latency", "ms", 1000)
METRICS = {metric.column: metric for metric in (IOPS, BANDWIDTH, MEAN, MAXIMUM, DEVIATION, P99, P9999, P99999)}


def speed(row: Row) -> Metric:
    """Large blocks and traces are judged by their bytes."""
    return BANDWIDTH if row["access"] == "trace" or int(str(row["block_size"] or 0)) >= _LARGE_BLOCK else IOPS
