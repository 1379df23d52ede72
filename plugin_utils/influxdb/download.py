"""Bringing a run back from the database, into a folder like its own without raw/."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator
from datetime import datetime
from pathlib import Path

from ...module_utils.schema.errors import LabError
from ..fio.workloads import TOTAL
from ..methods.matrix import MATRIX
from ..plan import names
from ..results import store
from ..results.columns import TABLES, Row
from ..run import listing, migrations
from ..run.folder import RunFolder
from ..run.manifest import Manifest
from ..run.test_record import TestRecord
from . import schema
from .client import ALL_TIME, Reader
from .settings import Settings


def download(settings: Settings, run_id: str, into: Path) -> RunFolder:
    names.check_run_id(run_id)
    reader, run = Reader(settings), RunFolder.at(into, run_id)
    stored = list(reader.select(schema.MANIFESTS, {"run": run_id}))
    if not stored:
        raise LabError(f"{reader.name} has no run {run_id}; a run gets there whole at its end, or by `ssdlab publish`")
    manifest = schema.parse_manifest(stored, f"{reader.name}, run {run_id}")
    whole = Counter((row["test"], row["attempt"]) for row in reader.select(schema.VERDICTS, {"run": run_id}))
    tests = [test for test in manifest.tests if test.in_tables]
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


def manifests_in(settings: Settings, run_ids: Collection[str] = ()) -> Iterator[Manifest]:
    """Yield the manifests of the runs that are named, or of all."""
    reader = Reader(settings)
    by_run: dict[str, list[Row]] = {run_id: [] for run_id in run_ids}
    for row in reader.select(schema.MANIFESTS, {}):
        if not run_ids or row["run"] in by_run:
            by_run.setdefault(str(row["run"]), []).append(row)
    for run_id, stored in by_run.items():
        if not stored:
            raise LabError(f"{reader.name} has no run {run_id}")
        yield schema.parse_manifest(stored, f"{reader.name}, run {run_id}")


def id_for(settings: Settings, name: str) -> str:
    """Return the id that a name stands for: itself, or for `latest` that of the run that was created last."""
    if name != listing.LATEST:
        return name
    created = {str(row["run"]): str(row["time"]) for row in Reader(settings).select(schema.MANIFESTS, {"part": 0})}
    return name if name in created else max(created, key=created.__getitem__, default=name)


def averages(reader: Reader, manifest: Manifest, columns: Collection[str]) -> Iterator[Row]:
    """Yield some columns of a run's results, with one query."""
    tests = {test.id: test for test in manifest.tests if test.in_tables}
    times = [time for test in tests.values() for time in test.row_times or ALL_TIME] or list(ALL_TIME)
    types = {name: TABLES["averages"][name] for name in columns}
    for stored in reader.select(
        schema.MEASUREMENTS["averages"], {"run": manifest.run_id}, (min(times), max(times)), types
    ):
        yield {**dict.fromkeys(types), **_typed(stored, types)}


def _typed(stored: Row, types: dict[str, type]) -> Row:
    given = ((name, kind, stored.get(name)) for name, kind in types.items())
    return {name: value if kind is datetime else kind(value) for name, kind, value in given if value not in (None, "")}


def _rows(reader: Reader, manifest: Manifest, test: TestRecord, table: str) -> list[Row]:
    """Read one test's rows of a table. Names come from the manifest, since a tag does not keep every character."""
    rows: list[Row] = []
    tags, identity = {"run": manifest.run_id, "test": test.id, "attempt": test.attempt}, manifest.identity_of(test)
    for stored in reader.select(schema.MEASUREMENTS[table], tags, test.row_times or ALL_TIME):
        typed = _typed(schema.as_measured(stored), TABLES[table])
        if "cautions" in TABLES[table] and stored.get("cautions") is None:
            typed["cautions"] = migrations.cautions_of(typed.get("notes"))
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
