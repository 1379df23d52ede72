"""The run's tables, which are an export of the tests' own rows. Change them only with the run's folder locked."""

from __future__ import annotations

import io
import os
from contextlib import ExitStack
from pathlib import Path

from ...module_utils.system import atomic
from ..runs.folder import RunFolder
from ..runs.manifest import Manifest
from ..runs.test_record import TestRecord
from . import csv_files, integrity, own_rows
from .columns import TABLES, Row

RUNNING_ROWS = "running.csv"

_STAMP = "tables"


def export(run: RunFolder, manifest: Manifest) -> None:
    """Write the tables anew from the tests' own rows. A test that lacks those gets them from its journals."""
    tests = [test for test in manifest.attempts if test.in_tables]
    _write_from_journals(run, manifest, [test for test in tests if not own_rows.exist(run, test)])
    # No table is replaced until all of them have been written.
    with ExitStack() as drafts:
        for table in TABLES:
            stream = drafts.enter_context(atomic.replacing(run.table(table)))
            csv_files.write_header(stream, table)
            for test in tests:
                own_rows.copy(run, test, table, stream)
    manifest.table_bytes = {}


def rebuild(run: RunFolder, manifest: Manifest) -> None:
    """Make every test's rows again from its journals, and export them."""
    _write_from_journals(run, manifest, [test for test in manifest.attempts if test.in_tables])
    export(run, manifest)


def note_complete(run: RunFolder) -> None:
    """Note that the tables have exactly the rows of the tests that are stored as `in_tables`."""
    run.state.stamp(_STAMP, _paths(run))


def can_append(run: RunFolder) -> bool:
    """Tell whether the tables are as `note_complete` found them, and have today's columns.

    They are not after a change that was cut short, or after an edit.
    """
    return run.state.has_stamp(_STAMP, _paths(run)) and all(_has_todays_columns(run, table) for table in TABLES)


def append(run: RunFolder, test: TestRecord) -> None:
    for table in TABLES:
        with run.table(table).open("a", encoding="utf-8", newline="") as stream:
            own_rows.copy(run, test, table, stream)
            stream.flush()
            os.fsync(stream.fileno())


def add_running(folder: Path, rows: list[Row]) -> None:
    """Add intervals of a running test to a file beside their journal. It is for people, and nothing is made from it."""
    text = io.StringIO()
    with (folder / RUNNING_ROWS).open("ab", buffering=0) as stream:
        if not (size := stream.tell()):
            csv_files.write_header(text, "intervals")
        csv_files.write_rows(text, "intervals", rows)
        # A full disk gets all of the lines or none.
        if stream.write(data := text.getvalue().encode()) < len(data):
            stream.truncate(size)


def remove_running(run: RunFolder, test: TestRecord) -> None:
    for generator in (None, *test.generators):
        (run.raw(test, generator) / RUNNING_ROWS).unlink(missing_ok=True)


def _paths(run: RunFolder) -> list[Path]:
    return [run.table(table) for table in TABLES]


def _has_todays_columns(run: RunFolder, table: str) -> bool:
    with run.table(table).open("rb") as stream:
        return stream.readline() == csv_files.header_line(table)


def _write_from_journals(run: RunFolder, manifest: Manifest, tests: list[TestRecord]) -> None:
    integrity.check_journals(run, manifest, tests)
    for test in tests:
        own_rows.write(run, manifest, test)
