"""Runs as the report reads them."""

from __future__ import annotations

import itertools
import operator
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from ..jobs.workloads import TOTAL
from ..runs import cautions
from ..runs.folder import RunFolder
from ..runs.manifest import Manifest
from ..runs.test_record import TestRecord
from ..tables import csv_files, integrity
from ..tables.columns import RUNNING, Row, number
from ..tables.metrics import METRICS
from .merging import Merger

_BATCH = 10_000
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
    """Everything is keyed by test, and of its last attempt.

    Only `generators` and `jobs` have the averages of single generators and jobs. In the frames, `time` is in seconds.
    """

    def __init__(self, runs: list[Manifest]) -> None:
        self.runs, self.merger = runs, Merger(runs)
        self.manifest = self.merger.manifest
        self.points: dict[str, list[Row]] = defaultdict(list)
        self.averages: dict[str, list[Row]] = defaultdict(list)
        self.generators: dict[str, list[Row]] = defaultdict(list)
        self.jobs: dict[str, list[Row]] = defaultdict(list)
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

    def with_jobs(self, test: TestRecord) -> list[Row]:
        """Return a test's averages, each followed by those of its jobs."""
        return sorted([*self.averages[test.id], *self.jobs[test.id]], key=lambda row: number(row, "step"))

    def measured(self, test: TestRecord) -> list[Row]:
        return [row for row in self.averages[test.id] if row["status"] == "ok"]

    def _add(self, run: RunFolder, ids: dict[str, str]) -> None:
        for table in ("points", "averages", "histograms"):
            for row in csv_files.read(run, table):
                if (test_id := ids.get(f"{row['test']} {row['attempt']}")) is None:
                    continue
                is_of_a_generator, is_of_a_job = (row[column] not in (None, TOTAL) for column in ("generator", "job"))
                if not is_of_a_generator and not is_of_a_job:
                    getattr(self, table)[test_id].append(row)
                elif table == "averages" and is_of_a_generator != is_of_a_job:
                    (self.jobs if is_of_a_job else self.generators)[test_id].append(row)
        self.intervals |= _frames(run, "intervals", ids, dict.fromkeys(_INTERVALS, pl.Float64))
        of_samples = {**dict.fromkeys(_SAMPLES, pl.Float64), "throttled": pl.Boolean, "drive": pl.String}
        self.telemetry |= _frames(run, "telemetry", ids, of_samples)


def caution(test: TestRecord, rows: list[Row]) -> list[str]:
    """Say why these results of a test are not to be trusted, in a few words for each reason."""
    return cautions.words([*test.cautions, *(code for row in rows for code in str(row["cautions"] or "").split())])


def _frames(
    run: RunFolder, table: str, ids: dict[str, str], types: Mapping[str, type[pl.DataType]]
) -> dict[str, pl.DataFrame]:
    """Read some columns of a large table into a frame for each test. No more than a batch is ever held as rows."""
    schema: dict[str, pl.DataType | type[pl.DataType]] = {
        "test": pl.String,
        "phase": pl.String,
        "time": pl.Datetime("us", "UTC"),
        **types,
    }
    stored = csv_files.read(run, table, only={*schema, "attempt", "generator", "job", "status"})
    cells = operator.itemgetter(*list(schema)[1:])
    rows = (
        (test_id, *cells(row))
        for row in stored
        if (test_id := ids.get(f"{row['test']} {row['attempt']}"))
        and row["generator"] in (None, TOTAL)
        and row.get("job") in (None, TOTAL)
        and row.get("status") != RUNNING
    )
    batches = [pl.DataFrame(schema=schema)]
    while batch := list(itertools.islice(rows, _BATCH)):
        batches.append(pl.DataFrame(batch, schema=schema, orient="row"))
    frame = pl.concat(batches).with_columns(pl.col("time").dt.epoch("ms") / 1000)
    return {str(key): part for (key,), part in frame.partition_by("test", as_dict=True, include_key=False).items()}
