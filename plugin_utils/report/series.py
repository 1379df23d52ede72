"""What the charts plot: one series for each test, thinned where it is long."""

from __future__ import annotations

from dataclasses import dataclass

import polars as pl

from ...module_utils.lab_error import LabError
from ..results.folder import RunFolder
from ..results.manifest import Manifest, TestRecord

_MOST_BUCKETS = 400


@dataclass(frozen=True)
class Metric:
    column: str
    title: str
    unit: str
    divisor: float


METRICS = (
    Metric("iops", "Throughput", "IOPS", 1),
    Metric("lat_mean_us", "Average latency", "ms", 1000),
    Metric("lat_max_us", "Maximum latency", "ms", 1000),
    Metric("lat_stddev_us", "Latency standard deviation", "ms", 1000),
)


@dataclass(frozen=True)
class Series:
    """`look` numbers the device and format, so that they keep their colour in every chart."""

    test: TestRecord
    label: str
    look: int


def of_tests(manifest: Manifest) -> dict[str, Series]:
    subjects = list(dict.fromkeys((test.host, test.device, test.setup) for test in manifest.tests))
    found = {}
    for test in manifest.tests:
        host = f" on {test.host}" if len(manifest.hosts) > 1 else ""
        flags = [*(["not steady"] if test.steady is False else []), *([test.status] if test.status != "ok" else [])]
        label = f"{test.device}{host}, {test.setup}" + (f" ({', '.join(flags)})" if flags else "")
        found[test.id] = Series(test, label, subjects.index((test.host, test.device, test.setup)))
    return found


def preconditioning(run: RunFolder) -> dict[str, pl.DataFrame]:
    """Each test's preconditioning intervals."""
    numbers = ["elapsed_s", *(metric.column for metric in METRICS)]
    try:
        frame = (
            pl.scan_csv(run.table("intervals"), infer_schema=False, glob=False)
            .filter(pl.col("phase") == "precondition")
            .select("test", pl.col(numbers).cast(pl.Float64))
            .collect()
        )
    except pl.exceptions.PolarsError as error:
        raise LabError(
            f"{run.table('intervals')} is damaged ({str(error).splitlines()[0]}); "
            f"`ssdlab tables {run.path}` writes it again from raw/"
        ) from None
    return {str(key[0]): part for key, part in frame.partition_by("test", as_dict=True).items()}


def thinned(intervals: pl.DataFrame, column: str) -> list[tuple[float, float | None]]:
    """Times and values. Of a long series, the highest and lowest of each stretch remain, and so every spike."""
    frame = intervals.select("elapsed_s", column)
    if frame.height > 2 * _MOST_BUCKETS:
        value, position = pl.col(column), pl.int_range(pl.len())
        is_extreme = (
            (position == value.arg_max()) | (position == value.arg_min()) | (position == value.is_null().arg_max())
        )
        frame = frame.with_columns(bucket=position * _MOST_BUCKETS // pl.len()).filter(is_extreme.over("bucket"))
    return frame.select("elapsed_s", column).rows()
