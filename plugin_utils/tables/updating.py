"""Keeping the tables in step with the journals. Call these with the run's folder locked.

Behind its settled rows, whose end the manifest notes, intervals.csv has provisional ones of the tests that are running.
"""

from __future__ import annotations

import csv
import io
import os
import zlib
from collections import Counter
from contextlib import ExitStack

from ...module_utils.schema.errors import LabError
from ...module_utils.system import atomic
from ..runs.folder import RunFolder
from ..runs.manifest import Manifest
from ..runs.test_record import TestRecord
from . import csv_files, integrity
from .columns import RUNNING, TABLES, Row
from .rows import rows_of

_LIVE = "intervals"
_MARK_BYTES = 1024


def add(run: RunFolder, manifest: Manifest, test: TestRecord) -> None:
    """Settle a test's rows. Doing it again adds nothing."""
    can_append = not test.in_tables and _is_as_noted(run, manifest) and _have_todays_columns(run)
    test.in_tables = True
    if not can_append:
        rewrite(run, manifest, test)
        return
    provisional = _provisional(run, manifest, test)
    os.truncate(run.table(_LIVE), manifest.table_bytes[_LIVE])
    for table in TABLES:
        with run.table(table).open("a", encoding="utf-8", newline="") as stream:
            csv_files.write_rows(stream, table, rows_of(run, manifest, test, table))
            stream.flush()
            os.fsync(stream.fileno())
    _note(run, manifest, provisional)


def rewrite(run: RunFolder, manifest: Manifest, settled: TestRecord | None = None) -> None:
    tests = [test for test in manifest.attempts if test.in_tables]
    # The test that is being settled has just had its journal completed, which can take back rows of a spare round.
    others = [test for test in tests if test is not settled]
    for test in others:
        if damage := integrity.journal_damage(run, test):
            raise LabError(f"the tables cannot be written again, because {damage}")
    provisional = _provisional(run, manifest, settled) if _is_as_noted(run, manifest) else b""
    # No table is replaced until all of them have passed.
    with ExitStack() as drafts:
        for table in TABLES:
            stream = drafts.enter_context(atomic.replacing(run.table(table)))
            counts: integrity.Counts = Counter()
            csv_files.write_header(stream, table)
            for test in tests:
                csv_files.write_rows(stream, table, integrity.counting(rows_of(run, manifest, test, table), counts))
            integrity.check_rebuilt(run, table, others, counts)
    _note(run, manifest, provisional)


def add_provisional(run: RunFolder, rows: list[Row]) -> None:
    text = io.StringIO()
    csv_files.write_rows(text, _LIVE, rows, csv_files.header(run, _LIVE))
    _append_whole(run, text.getvalue().encode())


def _append_whole(run: RunFolder, lines: bytes) -> None:
    with run.table(_LIVE).open("ab", buffering=0) as stream:
        size = stream.tell()
        if stream.write(lines) < len(lines):
            stream.truncate(size)


def _provisional(run: RunFolder, manifest: Manifest, settled: TestRecord | None) -> bytes:
    """Return the lines of the tests that go on, with today's columns."""
    going = {test.id for test in manifest.tests if test.left_on and test is not settled}
    if not going:
        return b""
    columns, text = csv_files.header(run, _LIVE), io.StringIO()
    with run.table(_LIVE).open("rb") as stream:
        stream.seek(manifest.table_bytes[_LIVE])
        lines = [line for line in stream if line.endswith(b"\n") and b"\0" not in line]
    split = (next(csv.reader([line.decode(errors="replace")])) for line in lines)
    rows = (dict(zip(columns, cells, strict=True)) for cells in split if len(cells) == len(columns))
    writer = csv.DictWriter(text, list(TABLES[_LIVE]), extrasaction="ignore", lineterminator="\n")
    writer.writerows(row for row in rows if row["test"] in going and row["status"] == RUNNING)
    return text.getvalue().encode()


def _have_todays_columns(run: RunFolder) -> bool:
    """Tell whether the stored tables have exactly the present columns.

    A run that an earlier version began has fewer.
    """
    try:
        return all(csv_files.header(run, table) == list(TABLES[table]) for table in TABLES)
    except LabError:
        return False


def _note(run: RunFolder, manifest: Manifest, provisional: bytes) -> None:
    manifest.table_bytes = _sizes(run)
    manifest.table_mark = _mark(run, manifest.table_bytes[_LIVE])
    _append_whole(run, provisional)


def _is_as_noted(run: RunFolder, manifest: Manifest) -> bool:
    sizes, noted = _sizes(run), manifest.table_bytes
    if sizes.keys() != TABLES.keys() or noted.keys() != TABLES.keys() or sizes[_LIVE] < noted[_LIVE]:
        return False
    return {**sizes, _LIVE: noted[_LIVE]} == noted and _mark(run, noted[_LIVE]) == manifest.table_mark


def _mark(run: RunFolder, end: int) -> int:
    with run.table(_LIVE).open("rb") as stream:
        start = stream.seek(max(0, end - _MARK_BYTES))
        return zlib.crc32(stream.read(end - start))


def _sizes(run: RunFolder) -> dict[str, int]:
    return {table: run.table(table).stat().st_size for table in TABLES if run.table(table).exists()}
