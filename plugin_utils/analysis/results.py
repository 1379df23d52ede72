"""Runs as the report reads them."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

import polars as pl

from ...module_utils.schema.errors import LabError
from ..config.sharing import TOTAL
from ..runs.folder import RunFolder
from ..runs.manifest import Manifest
from ..runs.test_record import TestRecord
from ..tables import caveats, csv_files, integrity
from ..tables.columns import RUNNING, Row
from ..tables.metrics import METRICS
from .merging import Merger

_INTERVALS = ("step", "elapsed_s", "duration_s", "drive_writes", *METRICS)
_SAMPLES = (
    *("duration_s", "temperature_c", "power_w", "wear_pct", "media_errors", "host_bytes_written"),
    *("flash_bytes_written", "write_amplification", "host_cpu_pct", "host_memory_pct"),
)


@dataclass(frozen=True)
class Table:
    headings: tuple[str, ...]
    rows: list[tuple[object, ...]]
    numeric: tuple[str, ...] = ()
    caption: str = ""
    caution: str = ""


class Results:
    """Everything is keyed by test, and of its last attempt. Only `generators` has single generators' averages.

    In the frames, `time` is in seconds.
    """

    def __init__(self, runs: list[Manifest]) -> None:
        self.runs, self.merger = runs, Merger(runs)
        self.manifest = self.merger.manifest
        self.points: dict[str, list[Row]] = defaultdict(list)
        self.averages: dict[str, list[Row]] = defaultdict(list)
        self.generators: dict[str, list[Row]] = defaultdict(list)
        self.histograms: dict[str, list[Row]] = defaultdict(list)
        self.intervals: dict[str, pl.DataFrame] = {}
        self.telemetry: dict[str, pl.DataFrame] = {}

    @classmethod
    def read(cls, runs: list[RunFolder]) -> Results:
        results = cls([run.manifest() for run in runs])
        for index, run in enumerate(runs):
            integrity.check_tables(run, results.runs[index])
            tests = (test for test in results.runs[index].tests if test.in_tables)
            results._add(run, {f"{test.id} {test.attempt}": results.merger.id_of(index, test.id) for test in tests})
        return results

    def measured(self, test: TestRecord) -> list[Row]:
        return [row for row in self.averages[test.id] if row["status"] == "ok"]

    def _add(self, run: RunFolder, ids: dict[str, str]) -> None:
        for table in ("points", "averages", "histograms"):
            for row in csv_files.read(run, table):
                if test_id := ids.get(f"{row['test']} {row['attempt']}"):
                    if row["generator"] in (None, TOTAL):
                        getattr(self, table)[test_id].append(row)
                    elif table == "averages":
                        self.generators[test_id].append(row)
        self.intervals |= _frames(
            run, "intervals", ids, pl.col("status") != RUNNING, pl.col(_INTERVALS).cast(pl.Float64)
        )
        flags = (pl.col("throttled") == "true", pl.col("drive").str.strip_prefix("'"))
        self.telemetry |= _frames(run, "telemetry", ids, pl.lit(True), pl.col(_SAMPLES).cast(pl.Float64), *flags)


def caution(test: TestRecord, rows: list[Row]) -> list[str]:
    """Say why these results of a test are not to be trusted, in a few words for each reason."""
    return caveats.tags(test.warnings, [str(row["notes"]) for row in rows if row["notes"]])


def _frames(
    run: RunFolder, table: str, ids: dict[str, str], wanted: pl.Expr, *columns: pl.Expr
) -> dict[str, pl.DataFrame]:
    attempt = pl.concat_str("test", "attempt", separator=" ").alias("key")
    is_whole = pl.col("generator").fill_null(TOTAL) == TOTAL
    time = pl.col("time").str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%:z").dt.epoch("ms") / 1000
    try:
        scanned = pl.scan_csv(run.table(table), infer_schema=False, glob=False)
        frame = (
            scanned.filter(attempt.is_in(list(ids)), is_whole, wanted)
            .select(attempt, "phase", time, *columns)
            .collect()
        )
    except pl.exceptions.PolarsError as error:
        raise LabError(
            f"{run.table(table)} is damaged ({str(error).splitlines()[0]}); {csv_files.remedy(run)}"
        ) from None
    return {ids[str(key)]: part for (key,), part in frame.partition_by("key", as_dict=True, include_key=False).items()}
