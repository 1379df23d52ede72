"""The rows of one test, which it keeps in its own folder. The run's tables are joined from these."""

from __future__ import annotations

import gzip
import itertools
import os
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import TextIO

from ..methods.imported import IMPORTED
from ..runs.cautions import Code
from ..runs.folder import RunFolder
from ..runs.manifest import Manifest
from ..runs.test_record import TestRecord
from . import csv_files
from .columns import TABLES, Row
from .rows import open_tables


def path(run: RunFolder, test: TestRecord, table: str) -> Path:
    return run.raw(test) / "rows" / f"{table}.csv.gz"


def exist(run: RunFolder, test: TestRecord) -> bool:
    """Tell whether the test has its own rows. One that was read from InfluxDB has none, for example."""
    return all(table in test.rows and (not test.rows[table] or path(run, test, table).exists()) for table in TABLES)


def write(run: RunFolder, manifest: Manifest, test: TestRecord) -> None:
    """Make the test's rows from its journals, and note in its record how many there are. None need no file."""
    test.row_times = None
    with open_tables(run, manifest, test) as tables:
        for table, rows in tables.items():
            test.rows[table] = _write_table(run, test, table, rows)


def _write_table(run: RunFolder, test: TestRecord, table: str, rows: Iterator[Row]) -> int:
    if (first := next(rows, None)) is None:
        return 0
    target = path(run, test, table)
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_suffix(".tmp")
    with draft.open("wb") as packed:
        with gzip.open(packed, "wt", compresslevel=1, encoding="utf-8", newline="") as stream:
            csv_files.write_header(stream, table)
            count = csv_files.write_rows(stream, table, _noting_times(test, itertools.chain([first], rows)))
        packed.flush()
        # An import is no measurement, and can have thousands of tests.
        if test.method != IMPORTED:
            os.fsync(packed.fileno())
    draft.replace(target)
    return count


def _noting_times(test: TestRecord, rows: Iterator[Row]) -> Iterator[Row]:
    times = test.row_times
    for row in rows:
        if isinstance(time := row["time"], datetime):
            times = (min(times[0], time), max(times[1], time)) if times else (time, time)
        yield row
    test.row_times = times


def read(run: RunFolder, test: TestRecord, table: str) -> Iterator[Row]:
    """Yield the test's rows as the run's tables have them."""
    for row in csv_files.read_packed(run, table, path(run, test, table)) if test.rows[table] else ():
        yield _superseded(row) if test.superseded else row


def copy(run: RunFolder, test: TestRecord, table: str, target: TextIO) -> None:
    """Write the test's rows to a table that has today's columns."""
    if not test.rows[table]:
        return
    with csv_files.unpacked(run, path(run, test, table)) as stream:
        if not test.superseded and stream.readline() == csv_files.header_line(table):
            target.writelines(line.decode() for line in stream)
        else:
            csv_files.write_rows(target, table, read(run, test, table))


def _superseded(row: Row) -> Row:
    """Mark a row of a replaced attempt.

    It keeps its figures, which InfluxDB could not give back, and counts for nothing.
    """
    notes = "; ".join(filter(None, ("this attempt was replaced by a later one", str(row.get("notes") or ""))))
    status = "interrupted" if row.get("status") == "ok" else row.get("status")
    codes = row.get("cautions") or Code.SEE_NOTES.value
    return {**row, "status": status, "in_result": False, "notes": notes, "cautions": codes}
