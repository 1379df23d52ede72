"""Seeing that neither a table nor a journal has lost rows. Each can vouch for the other."""

from __future__ import annotations

import os
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ...module_utils.runner import journal
from ...module_utils.schema.errors import LabError
from ..methods.imported import IMPORTED
from ..runs.folder import RunFolder
from ..runs.manifest import Manifest
from ..runs.test_record import TestRecord
from . import csv_files
from .columns import RUNNING, TABLES, Row
from .rows import rows_of

# By test, attempt and kind: all rows, and those that have figures.
Counts = Counter[tuple[object, object, str]]


def counting(rows: Iterable[Row], counts: Counts) -> Iterator[Row]:
    """Pass the rows on, and add those that are not provisional to `counts`."""
    for row in rows:
        if row.get("status") != RUNNING:
            counts[row["test"], row["attempt"], "rows"] += 1
            counts[row["test"], row["attempt"], "measured rows"] += row.get("iops") is not None
        yield row


def _count(rows: Iterable[Row]) -> Counts:
    counts: Counts = Counter()
    for _ in counting(rows, counts):
        pass
    return counts


def journal_damage(run: RunFolder, test: TestRecord) -> str | None:
    """Say what is wrong with the journals of a test that succeeded. Any other's may well break off."""
    if test.status != "ok":
        return None
    paths = (run.raw(test, generator) / journal.NAME for generator in (None, *test.generators))
    return next(filter(None, (_damage(path, has_end=test.method != IMPORTED) for path in paths)), None)


def _damage(path: Path, *, has_end: bool) -> str | None:
    if not path.is_file():
        return f"{path} is missing"
    record = None
    with path.open("rb") as stream:
        for number, line in enumerate(stream, 1):
            if (record := journal.parse(line)) is None:
                return f"line {number} of {path} is damaged"
    return f"{path} is cut short" if record is None or (has_end and record["kind"] != "end") else None


def check_rebuilt(run: RunFolder, table: str, tests: list[TestRecord], rebuilt: Counts) -> None:
    """Refuse rows from the journals that are fewer than those that the stored table still has."""
    stored: Counts = Counter()
    # A damaged table is what a rebuild is for. What comes before the damage still counts.
    with suppress(LabError, OSError):
        for _ in counting(csv_files.read(run, table), stored):
            pass
    for test in tests:
        for kind in ("rows", "measured rows"):
            key = (test.id, test.attempt, kind)
            if rebuilt[key] < stored[key]:
                raise LabError(
                    f"the tables cannot be written again, because {run.raw(test) / journal.NAME} gives {rebuilt[key]} "
                    f"{kind} where {run.table(table).name} has {stored[key]}; if that table is wrong, delete it first"
                )


def check_tables(run: RunFolder, manifest: Manifest) -> None:
    """Refuse a table that lacks rows. One that has the size that the manifest noted is taken to be whole."""
    tests = [test for test in manifest.tests if test.in_tables and test.is_final]
    for table in TABLES:
        noted, path = manifest.table_bytes.get(table), run.table(table)
        size = path.stat().st_size
        # Provisional rows follow the noted end of intervals.csv.
        if noted is None or size == noted or (size > noted and table == "intervals" and manifest.status == "running"):
            continue
        stored = _count(csv_files.read(run, table))
        for test in tests:
            if not journal_damage(run, test):
                _check_test(run, manifest, test, table, stored[test.id, test.attempt, "rows"])
            elif size < noted - len("\n"):
                raise LabError(f"{path} is damaged: it has {size:,} of its {noted:,} bytes, and raw/ is not whole")
        if tests and size < noted - len("\n"):
            _check_last_cell(run, manifest, table)


def _check_test(run: RunFolder, manifest: Manifest, test: TestRecord, table: str, present: int) -> None:
    expected = sum(1 for _ in rows_of(run, manifest, test, table))
    if present < expected:
        raise LabError(
            f"{run.table(table)} is damaged: it has {present} of the {expected} rows of the test {test.id}; "
            f"{csv_files.remedy(run)}"
        )


def _check_last_cell(run: RunFolder, manifest: Manifest, table: str) -> None:
    """Refuse a table that was cut within its very last cell, and so has all its rows."""
    with run.table(table).open("rb") as stream:
        stream.seek(-1, os.SEEK_END)
        is_open = stream.read() != b"\n"
    for last in deque(csv_files.read(run, table), maxlen=1) if is_open else ():
        column = csv_files.header(run, table)[-1]
        tests = (test for test in manifest.attempts if (test.id, test.attempt) == (last["test"], last["attempt"]))
        for whole in deque((row for test in tests for row in rows_of(run, manifest, test, table)), maxlen=1):
            have, want = (str(row.get(column) or "") for row in (last, whole))
            if isinstance(whole.get(column), str) and have != want and want.startswith(have):
                raise LabError(f"{run.table(table)} is damaged: its last line is cut short; {csv_files.remedy(run)}")
