"""Runs as the report reads them."""

from __future__ import annotations

import itertools
import operator
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import polars as pl

from ..config.figures import OF_TELEMETRY
from ..jobs.workloads import TOTAL
from ..runs.cautions import Code
from ..runs.folder import RunFolder
from ..runs.manifest import Manifest
from ..runs.test_record import TestRecord
from ..tables import csv_files, integrity
from ..tables.columns import RUNNING, TABLES, Row, number
from ..tables.metrics import METRICS
from . import trust
from .merging import Merger

_BATCH = 10_000
_INTERVALS = ("step", "elapsed_s", "duration_s", "drive_writes", *METRICS)
_SAMPLES = ("duration_s", "host_cpu_pct", *OF_TELEMETRY)
FOR_GATES = ("averages", "telemetry")


@dataclass(frozen=True)
class Table:
    headings: tuple[str, ...]
    rows: list[tuple[object, ...]]
    numeric: tuple[str, ...] = ()
    caption: str = ""
    marks: trust.Marks = field(default_factory=trust.Marks)

    def with_columns(self, places: list[int]) -> Table:
        rows = [tuple(row[place] for place in places) for row in self.rows]
        return replace(self, headings=tuple(self.headings[place] for place in places), rows=rows)

    def without_empty_columns(self) -> Table:
        places = range(len(self.headings))
        return self.with_columns([at for at in places if not self.rows or any(str(row[at]) for row in self.rows)])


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
    def read(cls, runs: list[RunFolder], tables: Collection[str] = TABLES) -> Results:
        """Read all the tables of some runs, or only those that are named."""
        results = cls([run.manifest() for run in runs])
        for index, run in enumerate(runs):
            integrity.check_tables(run, results.runs[index], tables)
            tests = (test for test in results.runs[index].tests if test.in_tables)
            results._add(
                run, {f"{test.id} {test.attempt}": results.merger.id_of(index, test.id) for test in tests}, tables
            )
        for test in results.manifest.tests:
            results._finish(test)
        return results

    def with_jobs(self, test: TestRecord) -> list[Row]:
        """Return a test's averages, each followed by those of its jobs."""
        return sorted([*self.averages[test.id], *self.jobs[test.id]], key=lambda row: number(row, "step"))

    def measured(self, test: TestRecord) -> list[Row]:
        return [row for row in self.averages[test.id] if row["status"] == "ok"]

    def _add(self, run: RunFolder, ids: dict[str, str], tables: Collection[str]) -> None:
        for table in {"points", "averages", "histograms"}.intersection(tables):
            for row in csv_files.read(run, table):
                if (test_id := ids.get(f"{row['test']} {row['attempt']}")) is None:
                    continue
                is_of_a_generator, is_of_a_job = (row[column] not in (None, TOTAL) for column in ("generator", "job"))
                if not is_of_a_generator and not is_of_a_job:
                    getattr(self, table)[test_id].append(row)
                elif table == "averages" and is_of_a_generator != is_of_a_job:
                    (self.jobs if is_of_a_job else self.generators)[test_id].append(row)
        if "intervals" in tables:
            self.intervals |= _frames(run, "intervals", ids, dict.fromkeys(_INTERVALS, pl.Float64))
        of_samples = {**dict.fromkeys(_SAMPLES, pl.Float64), "throttled": pl.Boolean, "drive": pl.String}
        self.telemetry |= _frames(run, "telemetry", ids, of_samples)

    def _finish(self, test: TestRecord) -> None:
        """Give a test's results its readings, and take from it a caution that cannot apply to any of them."""
        readings = _of_telemetry(self.telemetry[test.id]) if test.id in self.telemetry else {}
        for row in self.with_jobs(test):
            row.update(readings)
        if Code.NOT_SATURATED in test.cautions and not trust.is_about_saturation(test, self.measured(test)):
            at = test.cautions.index(Code.NOT_SATURATED)
            del test.cautions[at], test.warnings[at]


def _of_telemetry(samples: pl.DataFrame) -> Row:
    """Return a test's readings, for gates: the mean power, the last write amplification, and the highest of the rest.

    Of several drives, the highest counts.
    """
    usual = {name: pl.col(name).max() for name in OF_TELEMETRY}
    own = {
        "power_w": pl.col("power_w").mean(),
        "write_amplification": pl.col("write_amplification").drop_nulls().last(),
    }
    return samples.group_by("drive").agg(**usual | own).drop("drive").max().row(0, named=True)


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
