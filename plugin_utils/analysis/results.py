"""Runs as gates, comparisons and the report read them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from .. import garbage
from ..campaign.figures import OF_TELEMETRY
from ..fio.workloads import TOTAL
from ..results import caution_rules, counted, frames, store, timing
from ..results.columns import FIGURES, STALL, TABLES
from ..results.conditions import Drive
from ..results.metrics import METRICS
from ..results.result import UNREAD, Result
from ..run import attempts
from ..run.folder import RunFolder
from ..run.manifest import Manifest
from ..run.test_record import TestRecord
from . import trust
from .merging import Merger

FOR_GATES = ("averages", "telemetry")
# Of the tables that stay frames, these columns are read.
_OF_FRAMES = {
    "intervals": ("time", "phase", "step", "load", "elapsed_s", "duration_s", "drive_writes", *METRICS),
    "telemetry": ("time", "phase", "drive", "duration_s", "throttled", "host_cpu_pct", *OF_TELEMETRY),
    "histograms": ("phase", "threads", "queue_depth", "latency_us", "ios"),
}
_PARTS = ("generator", "job")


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
    """Everything is keyed by test. A test has the rows of its last attempt, and those that earlier ones have kept.

    Only `generators` and `jobs` have the averages of single generators and jobs. In the frames, `time` is in seconds.
    """

    def __init__(self, runs: list[Manifest], *, keeps_fios: bool = False) -> None:
        for run in runs:
            attempts.join(run)
            caution_rules.mark_faulty_drives(run)
        self.runs, self.merger, self.keeps_fios = runs, Merger(runs), keeps_fios
        self.manifest = self.merger.manifest
        self.points: dict[str, list[Result]] = defaultdict(list)
        self.averages: dict[str, list[Result]] = defaultdict(list)
        self.generators: dict[str, list[Result]] = defaultdict(list)
        self.jobs: dict[str, list[Result]] = defaultdict(list)
        self.intervals: dict[str, pl.DataFrame] = {}
        self.telemetry: dict[str, pl.DataFrame] = {}
        self.histograms: dict[str, pl.DataFrame] = {}
        self._readings: dict[str, dict[str, Any]] = {}

    @classmethod
    @garbage.left_alone()
    def read(cls, runs: list[RunFolder], tables: Collection[str] = TABLES, *, keeps_fios: bool = False) -> Results:
        """Read all the tables of some runs, or only those that are named.

        With `keeps_fios`, a load with a rate has fio's own latency, as an import does.
        """
        results = cls([run.manifest() for run in runs], keeps_fios=keeps_fios)
        shown = {test.id: test for test in results.manifest.tests}
        for index, run in enumerate(runs):
            store.check_tables(run, results.runs[index], tables)
            stored = results.runs[index]
            tests = {test.id: (test, shown[results.merger.id_of(index, test.id)]) for test in stored.tests}
            # The telemetry comes first, because the averages get their readings from it.
            for table in (table for table in (*_OF_FRAMES, "points", "averages") if table in tables):
                if table == "averages":
                    unread = {key: one for key, one in results.telemetry.items() if key not in results._readings}
                    results._readings |= frames.sum_up_each(unread)
                for (test_id,), frame in _read_by_test(run, stored, table, keeps_fios=keeps_fios).items():
                    results._add(index, *tests[test_id], table, frame)
            for test, named in tests.values() if "intervals" in tables else ():
                if test.status == "running" and not test.in_tables:
                    results._add_running(run, test, named.id)
        for test in results.manifest.tests:
            results._drop_idle_cautions(test)
        return results

    @property
    def drives(self) -> list[Drive]:
        return [drive for reader in self.merger.readers for drive in reader.drives.values()]

    def with_jobs(self, test: TestRecord) -> list[Result]:
        """Return a test's averages, each followed by those of its jobs."""
        return sorted([*self.averages[test.id], *self.jobs[test.id]], key=lambda one: one.step)

    def measured(self, test: TestRecord) -> list[Result]:
        return [one for one in self.averages[test.id] if one.is_ok]

    def read_stalls_outside_results(self, run: RunFolder, longer_than_s: float) -> Iterator[Result]:
        """Yield the steps with such a stall that are in no average, from every attempt of this one run."""
        is_in_result = (pl.col("in_result") & (pl.col("status") == "ok")).fill_null(value=False)
        is_total = pl.col("generator").fill_null(TOTAL) == TOTAL
        points = frames.read(run, "points", [name for name in TABLES["points"] if name not in UNREAD])
        stalled = points.filter(pl.col(STALL) > longer_than_s, is_total, ~is_in_result)
        for (test_id,), own in stalled.partition_by("test", as_dict=True, include_key=False).items():
            rows = frames.without_empty(own.drop("attempt"), FIGURES).iter_rows(named=True)
            yield from self.merger.readers[0].read(self.manifest.test(str(test_id)), rows)

    def _add(self, index: int, stored: TestRecord, test: TestRecord, table: str, frame: pl.DataFrame) -> None:
        """Take in a test's rows of one table. Among several runs, the `test` has another id than the `stored` one."""
        if table in _OF_FRAMES:
            getattr(self, table)[test.id] = frame
            return
        readings = self._readings.get(test.id, {}) if table == "averages" else {}
        rows = ({**row, **readings} for row in frame.iter_rows(named=True))
        for read in self.merger.readers[index].read(stored, rows):
            result = read if stored is test else replace(read, test=test)
            is_of_a_generator, is_of_a_job = read.generator not in (None, TOTAL), read.position.is_one_of_several_jobs
            if not is_of_a_generator and not is_of_a_job:
                getattr(self, table)[test.id].append(result)
            elif table == "averages" and is_of_a_generator != is_of_a_job:
                (self.jobs if is_of_a_job else self.generators)[test.id].append(result)

    def _add_running(self, run: RunFolder, test: TestRecord, key: str) -> None:
        """Take in the intervals and the samples that a running test has so far."""
        folders = [run.raw(test, generator) for generator in test.generators] or [run.raw(test)]
        for table in store.RUNNING_ROWS:
            parts = [_in_seconds(frames.read_running(run, one, table, _OF_FRAMES[table])) for one in folders]
            frame = _sum_generators(parts) if table == "intervals" and len(parts) > 1 else pl.concat(parts).sort("time")
            if frame.height:
                known: dict[str, pl.DataFrame] = getattr(self, table)
                known[key] = pl.concat([known[key], frame], how="diagonal") if key in known else frame

    def _drop_idle_cautions(self, test: TestRecord) -> None:
        """Take from a test the cautions that cannot apply to any of its results."""
        for code in set(test.cautions) - set(trust.cautions_of_test(test, self.measured(test))):
            at = test.cautions.index(code)
            del test.cautions[at], test.warnings[at]


def _in_seconds(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.col(pl.Datetime("us", "UTC")).dt.epoch("ms") / 1000)


def _sum_generators(parts: list[pl.DataFrame]) -> pl.DataFrame:
    """Return the intervals of running generators together. Their percentiles cannot be added, and stay empty."""
    total, *others = parts
    rates, reach_s = ("iops", "bytes_per_s"), total.select(pl.col("duration_s").median()).item()
    for other in others:
        beside = total.join_asof(
            other, on="elapsed_s", by="step", strategy="nearest", tolerance=reach_s, check_sortedness=False
        )
        total = beside.with_columns(
            *(pl.col(name) + pl.col(f"{name}_right") for name in rates),
            lat_max_us=pl.max_horizontal("lat_max_us", "lat_max_us_right"),
        ).select(total.columns)
    unknown = (name for name in METRICS if name not in (*rates, "lat_max_us"))
    return total.drop_nulls("iops").with_columns(pl.lit(None, pl.Float64).alias(name) for name in unknown)


def _read_by_test(run: RunFolder, manifest: Manifest, table: str, *, keeps_fios: bool) -> dict[Any, pl.DataFrame]:
    """Return a table's rows by test. One that stays a frame has no single jobs and generators."""
    if table in _OF_FRAMES:
        parts = [name for name in _PARTS if name in TABLES[table]]
        frame = frames.read(run, table, timing.with_response_columns(["test", "attempt", *parts, *_OF_FRAMES[table]]))
        frame = frame.filter(pl.col(name).fill_null(TOTAL) == TOTAL for name in parts).drop(parts)
        frame = _in_seconds(frame)
    else:
        frame = frames.read(run, table, [name for name in TABLES[table] if name not in UNREAD])
    timed = timing.as_fios(frame) if keeps_fios else timing.as_judged(frame)
    timed = timed if table in _OF_FRAMES else frames.without_empty(timed, FIGURES)
    return counted.select(timed, manifest).drop("attempt").partition_by("test", as_dict=True, include_key=False)
