"""Bringing a run back from the database, into a folder like its own without raw/."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator
from datetime import datetime
from functools import partial
from pathlib import Path

import polars as pl

from ...module_utils.schema.errors import LabError
from ..analysis.history import Gap, StoredRun
from ..fio.workloads import TOTAL
from ..methods.integrity import INTEGRITY
from ..methods.matrix import MATRIX
from ..plan import names
from ..results import frames, store
from ..results.columns import TABLES, Row
from ..run import listing, migrations
from ..run.folder import RunFolder
from ..run.manifest import Manifest, order_of
from ..run.test_record import TestRecord
from . import schema
from .client import ALL_TIME, Reader, time_of
from .settings import Settings


def download(settings: Settings, run_id: str, into: Path) -> RunFolder:
    names.check_run_id(run_id)
    reader, run = Reader(settings), RunFolder.at(into, run_id)
    stored = list(reader.select(schema.MANIFESTS, {"run": run_id}))
    if not stored:
        raise LabError(f"{reader.name} has no run {run_id}; a run gets there whole at its end, or by `ssdlab publish`")
    manifest = schema.parse_manifest(stored, f"{reader.name}, run {run_id}")
    whole = Counter((row["test"], row["attempt"]) for row in reader.select(schema.VERDICTS, {"run": run_id}))
    tests = _list_counted(manifest)
    if any(whole[test.id, str(test.attempt)] > 1 for test in tests):
        raise LabError(
            f"{reader.name} has the rows of different runs under the id {run_id}; "
            "publish each from its folder under an id of its own, with --run-id"
        )
    for test in tests:
        test.in_tables = (test.id, str(test.attempt)) in whole
        if test.is_final and not test.in_tables:
            raise LabError(f"{reader.name} lacks the test {test.id} of the run {run_id}; publish the run again")
    run.path.mkdir(parents=True, exist_ok=True)
    for table in TABLES:
        with run.table(table).open("w", encoding="utf-8", newline="") as stream:
            store.write_header(stream, table)
            for test in (test for test in tests if test.in_tables):
                store.write_rows(stream, table, _rows(reader, manifest, test, table))
    run.save(manifest)
    return run


def _list_counted(manifest: Manifest) -> list[TestRecord]:
    """Return the attempts that have a part in the results."""
    return [test for test in manifest.attempts if test.in_tables and (test.kept or not test.superseded)]


def runs_in(settings: Settings, run_ids: Collection[str] = ()) -> Iterator[StoredRun | Gap]:
    """Yield the runs that are named, or all. The database is not asked until the first is needed."""
    reader = Reader(settings)
    by_run: dict[str, list[Row]] = {run_id: [] for run_id in run_ids}
    for row in reader.select(schema.MANIFESTS, {}):
        if not run_ids or row["run"] in by_run:
            by_run.setdefault(str(row["run"]), []).append(row)
    for run_id, stored in by_run.items():
        if not stored:
            raise LabError(f"{reader.name} has no run {run_id}")
        try:
            manifest = schema.parse_manifest(stored, f"{reader.name}, run {run_id}")
        except LabError as error:
            yield Gap(run_id, order_of(time_of(stored[-1]), None), str(error))
        else:
            yield StoredRun(manifest, partial(_read_table, reader, manifest))


def id_for(settings: Settings, name: str) -> str:
    """Return the id that a name stands for: itself, or for `latest` that of the run that was created last."""
    if name != listing.LATEST:
        return name
    orders = {one.name: one.order for one in runs_in(settings)}
    return name if name in orders else max(orders, key=orders.__getitem__, default=name)


def _read_table(reader: Reader, manifest: Manifest, table: str, columns: Collection[str]) -> pl.DataFrame:
    """Return some columns of a run's table, with one query."""
    tests = _list_counted(manifest)
    times = [time for test in tests for time in test.row_times or ALL_TIME] or list(ALL_TIME)
    types = {name: TABLES[table][name] for name in columns}
    stored = reader.select(schema.MEASUREMENTS[table], {"run": manifest.run_id}, (min(times), max(times)), types)
    rows = [{**dict.fromkeys(types), **_typed(one, types)} for one in sorted(stored, key=time_of)]
    present = {(row["test"], row["attempt"]) for row in rows}
    for test in tests:
        if (
            table == "averages"
            and test.status == "ok"
            and test.method != INTEGRITY
            and test.earlier is None
            and (test.id, test.attempt) not in present
        ):
            raise LabError(
                f"{reader.name} lacks the test {test.id} of the run {manifest.run_id}; publish the run again"
            )
    return frames.from_rows(rows, columns)


def _typed(stored: Row, types: dict[str, type]) -> Row:
    given = ((name, kind, stored.get(name)) for name, kind in types.items())
    typed = {name: value if kind is datetime else kind(value) for name, kind, value in given if value not in (None, "")}
    if "cautions" in types and stored.get("cautions") is None:
        typed["cautions"] = migrations.cautions_of(typed.get("notes"))
    return typed


def _rows(reader: Reader, manifest: Manifest, test: TestRecord, table: str) -> list[Row]:
    """Read one test's rows of a table. Names come from the manifest, since a tag does not keep every character."""
    rows: list[Row] = []
    tags, identity = {"run": manifest.run_id, "test": test.id, "attempt": test.attempt}, manifest.identity_of(test)
    for stored in reader.select(schema.MEASUREMENTS[table], tags, test.row_times or ALL_TIME):
        typed = _typed(schema.as_measured(stored), TABLES[table])
        row = {**typed, **identity}
        rows.append({**row, "workload": typed["workload"]} if test.method == MATRIX else row)
    seats = {generator.name: seat for seat, generator in enumerate(test.generators, 1)}
    by_step = table != "telemetry"
    return sorted(
        rows,
        key=lambda row: (
            seats.get(str(row.get("generator")), 0),
            row.get("step", 0) if by_step else 0,
            row["time"],
            (row.get("job") != TOTAL, row.get("job", "")),
            row.get("bin", 0),
        ),
    )
