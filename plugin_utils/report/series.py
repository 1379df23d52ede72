"""What the charts plot: one series for each test, thinned where it is long."""

from __future__ import annotations

from dataclasses import dataclass

import polars as pl

from ...module_utils.lab_error import LabError
from ..inputs.sharing import TOTAL
from ..results.columns import Row
from ..results.folder import RunFolder
from ..results.manifest import Manifest, TestRecord

_MOST_BUCKETS = 400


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


@dataclass(frozen=True)
class Series:
    """`look` numbers the device and format, so that they keep their colour in every chart. Repeats share it."""

    test: TestRecord
    subject: str
    look: int

    @property
    def label(self) -> str:
        test = self.test
        flags = [*(["not steady"] if test.steady is False else []), *([test.status] if test.status != "ok" else [])]
        return self.subject + (f" ({', '.join(flags)})" if flags else "")

    @property
    def name(self) -> str:
        return self.label + self.test.which_repeat


def of_tests(manifest: Manifest) -> dict[str, Series]:
    subjects = list(dict.fromkeys((test.host, test.device, test.setup) for test in manifest.tests))
    systems = {name: str(host.platform["os"]).capitalize() for name, host in manifest.hosts.items()}
    found = {}
    for test in manifest.tests:
        host = f" on {test.host}" if len(manifest.hosts) > 1 else ""
        host += f" ({systems[test.host]})" if len(set(systems.values())) > 1 else ""
        look = subjects.index((test.host, test.device, test.setup))
        found[test.id] = Series(test, f"{test.device}{host}, {test.setup}", look)
    return found


def intervals(run: RunFolder, manifest: Manifest) -> dict[str, pl.DataFrame]:
    """Each test's intervals, of the phases that are charted over time. `time` is in seconds."""
    phase = pl.col("phase")
    is_continuous = pl.col("method").is_in(["snia-wsat", "replay"])
    is_charted = ~phase.is_in(["fill", "wipc"]) & ((phase != "measure") | is_continuous)
    is_current = pl.concat_str("test", "attempt", separator=" ").is_in([f"{t.id} {t.attempt}" for t in manifest.tests])
    is_whole = pl.col("generator").fill_null(TOTAL) == TOTAL
    numbers = pl.col("step", "elapsed_s", "duration_s", "drive_writes", *METRICS).cast(pl.Float64)
    time = pl.col("time").str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%:z").dt.epoch("ms") / 1000
    try:
        scanned = pl.scan_csv(run.table("intervals"), infer_schema=False, glob=False)
        frame = scanned.filter(is_charted, is_current, is_whole).select("test", "phase", numbers, time).collect()
    except pl.exceptions.PolarsError as error:
        raise LabError(
            f"{run.table('intervals')} is damaged ({str(error).splitlines()[0]}); "
            f"`ssdlab tables {run.path}` writes it again from raw/"
        ) from None
    return {str(key[0]): part for key, part in frame.partition_by("test", as_dict=True).items()}


def thinned(frame: pl.DataFrame, column: str, across: str) -> list[tuple[float, float | None]]:
    """Places and values. Of a long series, the highest and lowest of each stretch remain, and so every spike."""
    frame = frame.select(across, column)
    if frame.height > 2 * _MOST_BUCKETS:
        value, position = pl.col(column), pl.int_range(pl.len())
        is_extreme = (
            (position == value.arg_max()) | (position == value.arg_min()) | (position == value.is_null().arg_max())
        )
        frame = frame.with_columns(bucket=position * _MOST_BUCKETS // pl.len()).filter(is_extreme.over("bucket"))
    return frame.select(across, column).rows()
