"""Joining the tests' own rows to the run's tables. Call these functions with the run's folder locked.

Behind the rows of the tests that are over, intervals.csv has rows with the status `running`. They are for people who
look at the file meanwhile, and nothing is made from them.
"""

from __future__ import annotations

import csv
import io
import itertools
import os
from contextlib import ExitStack

from ...module_utils.schema.errors import LabError
from ...module_utils.system import atomic
from ..runs.folder import RunFolder
from ..runs.manifest import Manifest
from ..runs.test_record import TestRecord
from . import csv_files, integrity, own_rows
from .columns import RUNNING, TABLES, Row


def add(run: RunFolder, manifest: Manifest, test: TestRecord) -> None:
    """Make a test's rows, and add them to the tables. Doing it again adds nothing."""
    ends = None if test.in_tables else _ends_of_finished_rows(run, manifest)
    own_rows.write(run, manifest, test)
    test.in_tables = True
    if ends is None:
        join(run, manifest, just_ended=test)
        return
    running = _running_lines(run, manifest, test, ends["intervals"])
    for table, end in ends.items():
        with run.table(table).open("a", encoding="utf-8", newline="") as stream:
            stream.truncate(end)
            own_rows.copy(run, test, table, stream)
            stream.flush()
            os.fsync(stream.fileno())
    _append_running(run, running)


def join(run: RunFolder, manifest: Manifest, just_ended: TestRecord | None = None) -> None:
    """Write the tables anew from the tests' own rows. A test that lacks those gets them from its journals."""
    tests = [test for test in manifest.attempts if test.in_tables]
    _write_from_journals(run, manifest, [test for test in tests if not own_rows.exist(run, test)])
    running = _running_lines(run, manifest, just_ended)
    # No table is replaced until all of them have been written.
    with ExitStack() as drafts:
        for table in TABLES:
            stream = drafts.enter_context(atomic.replacing(run.table(table)))
            csv_files.write_header(stream, table)
            for test in tests:
                own_rows.copy(run, test, table, stream)
    manifest.format_1_table_bytes = {}
    _append_running(run, running)


def rebuild(run: RunFolder, manifest: Manifest) -> None:
    """Make every test's rows again from its journals, and join them."""
    _write_from_journals(run, manifest, [test for test in manifest.attempts if test.in_tables])
    join(run, manifest)


def add_running(run: RunFolder, rows: list[Row]) -> None:
    text = io.StringIO()
    csv_files.write_rows(text, "intervals", rows, csv_files.header(run, "intervals"))
    _append_running(run, text.getvalue())


def _write_from_journals(run: RunFolder, manifest: Manifest, tests: list[TestRecord]) -> None:
    integrity.check_journals(run, manifest, tests)
    for test in tests:
        own_rows.write(run, manifest, test)


def _ends_of_finished_rows(run: RunFolder, manifest: Manifest) -> dict[str, int] | None:
    """Return the offset in each table at which more rows belong, or None if the tables must be joined anew.

    That is so after a change that was cut short, after an edit, and when an earlier version wrote other columns.
    """
    tests, ends = [test for test in manifest.attempts if test.in_tables], {}
    for table in TABLES:
        if not run.table(table).exists() or any(table not in test.rows for test in tests):
            return None
        count = sum(test.rows[table] for test in tests)
        with run.table(table).open("rb") as stream:
            if stream.readline() != csv_files.header_line(table):
                return None
            last = next(itertools.islice(stream, count - 1, None), b"") if count else b"\n"
            if not last.endswith(b"\n") or _is_running(last):
                return None
            ends[table] = stream.tell()
            if not all(map(_is_running, stream)):
                return None
    return ends


def _is_running(line: bytes) -> bool:
    cells = _cells(line)
    return len(cells) == len(TABLES["intervals"]) and cells[list(TABLES["intervals"]).index("status")] == RUNNING


def _cells(line: bytes) -> list[str]:
    """Split a line. One that a crash has left unfinished, or filled with other data, has no cells."""
    try:
        return next(csv.reader([line.decode()]), []) if line.endswith(b"\n") and b"\0" not in line else []
    except (ValueError, csv.Error):
        return []


def _running_lines(run: RunFolder, manifest: Manifest, just_ended: TestRecord | None, offset: int = 0) -> str:
    """Return the lines of the tests that go on, with today's columns."""
    going = {test.id for test in manifest.tests if test.left_on and test is not just_ended}
    try:
        columns = csv_files.header(run, "intervals") if going else None
    except (LabError, FileNotFoundError):
        columns = None
    if columns is None:
        return ""
    text = io.StringIO()
    writer = csv.DictWriter(text, list(TABLES["intervals"]), extrasaction="ignore", lineterminator="\n")
    with run.table("intervals").open("rb") as stream:
        stream.seek(offset)
        rows = (dict(zip(columns, cells, strict=True)) for cells in map(_cells, stream) if len(cells) == len(columns))
        writer.writerows(row for row in rows if row["test"] in going and row["status"] == RUNNING)
    return text.getvalue()


def _append_running(run: RunFolder, lines: str) -> None:
    """Append all of the lines or, on a full disk, none."""
    data = lines.encode()
    with run.table("intervals").open("ab", buffering=0) as stream:
        size = stream.tell()
        if stream.write(data) < len(data):
            stream.truncate(size)
