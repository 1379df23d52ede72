"""Seeing that neither a table nor a journal has lost rows."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ...module_utils.runner.folder import JOURNAL
from ...module_utils.schema.errors import LabError
from ...module_utils.schema.events import End
from ..methods.imported import IMPORTED
from ..runs import journals
from ..runs.folder import RunFolder
from ..runs.manifest import Manifest
from ..runs.test_record import TestRecord
from . import csv_files
from .columns import RUNNING, TABLES, Row
from .rows import rows_of

# By test, attempt and kind: all rows, and those that have figures.
Counts = Counter[tuple[object, object, str]]

_COUNTED_BY = ("test", "attempt", "status", "iops")


def check_journals(run: RunFolder, manifest: Manifest, tests: list[TestRecord]) -> None:
    """Refuse journals that are damaged, or that give fewer rows than the stored tables still have."""
    if not tests:
        return
    for test in tests:
        if damage := _journal_damage(run, test):
            raise LabError(f"the tables cannot be written again, because {damage}")
    for table in TABLES:
        stored: Counts = Counter()
        rebuilt: Counts = Counter()
        # A damaged table is what a rebuild is for. What comes before the damage still counts.
        with suppress(LabError, OSError):
            _count(csv_files.read(run, table, only=_COUNTED_BY), stored)
        for test in tests:
            _count(rows_of(run, manifest, test, table), rebuilt)
            for kind in ("rows", "measured rows"):
                key = (test.id, test.attempt, kind)
                if rebuilt[key] < stored[key]:
                    raise LabError(
                        f"the tables cannot be written again, because {run.raw(test) / JOURNAL} gives {rebuilt[key]} "
                        f"{kind} where {run.table(table).name} has {stored[key]}; "
                        "if that table is wrong, delete it first"
                    )


def check_tables(run: RunFolder, manifest: Manifest, tables: Iterable[str] = TABLES) -> None:
    """Refuse a table that lacks rows. One that has a line for each row in the manifest is taken to be whole."""
    tests = [test for test in manifest.attempts if test.in_tables and test.is_final]
    for table in tables:
        expected = _expected_rows(run, manifest, tests, table)
        if not expected:
            continue
        with run.table(table).open("rb") as stream:
            lines = Counter(line.endswith(b"\n") for line in stream)
        # The lines of a test that is not final could make up for lost ones.
        if lines == {True: sum(count for _, count in expected) + 1} and not any(one.left_on for one in manifest.tests):
            continue
        stored: Counts = Counter()
        _count(csv_files.read(run, table, only=_COUNTED_BY), stored)
        for test, count in expected:
            if (present := stored[test.id, test.attempt, "rows"]) < count:
                raise LabError(
                    f"{run.table(table)} is damaged: it has {present} of the {count} rows of the test {test.id}; "
                    f"{csv_files.remedy(run)}"
                )
        if lines[False]:
            _check_last_cell(run, manifest, table)


def _expected_rows(
    run: RunFolder, manifest: Manifest, tests: list[TestRecord], table: str
) -> list[tuple[TestRecord, int]]:
    """Return the tests whose number of rows is known, each with that number.

    Where only a table's size was noted, and that has changed, the journals say how many rows there should be.
    """
    noted, path = manifest.table_bytes.get(table), run.table(table)
    size, expected = path.stat().st_size, []
    for test in tests:
        if table in test.rows:
            expected.append((test, test.rows[table]))
        elif noted is None or size == noted:
            continue
        elif not _journal_damage(run, test):
            expected.append((test, sum(1 for _ in rows_of(run, manifest, test, table))))
        elif size < noted - len("\n"):
            raise LabError(f"{path} is damaged: it has {size:,} of its {noted:,} bytes, and raw/ is not whole")
    return expected


def _check_last_cell(run: RunFolder, manifest: Manifest, table: str) -> None:
    """Refuse a table that was cut within its very last cell, and so has all its rows."""
    last, column = _last(csv_files.read(run, table)), csv_files.header(run, table)[-1]
    tests = [test for test in manifest.attempts if (test.id, test.attempt) == (last.get("test"), last.get("attempt"))]
    whole = _last(row for test in tests for row in rows_of(run, manifest, test, table)).get(column)
    have = str(last.get(column) or "")
    if isinstance(whole, str) and have != whole and whole.startswith(have):
        raise LabError(f"{run.table(table)} is damaged: its last line is cut short; {csv_files.remedy(run)}")


def _last(rows: Iterable[Row]) -> Row:
    return next(iter(deque(rows, maxlen=1)), {})


def _count(rows: Iterable[Row], counts: Counts) -> None:
    for row in rows:
        if row.get("status") != RUNNING:
            counts[row["test"], row["attempt"], "rows"] += 1
            counts[row["test"], row["attempt"], "measured rows"] += row.get("iops") is not None


def _journal_damage(run: RunFolder, test: TestRecord) -> str | None:
    """Say what is wrong with the journals of a test that succeeded. Any other's may well break off."""
    if test.status != "ok":
        return None
    paths = (run.raw(test, generator) / JOURNAL for generator in (None, *test.generators))
    return next(filter(None, (_damage(path, has_end=test.method != IMPORTED) for path in paths)), None)


def _damage(path: Path, *, has_end: bool) -> str | None:
    if not path.is_file():
        return f"{path} is missing"
    event = None
    with path.open("rb") as stream:
        for number, line in enumerate(stream, 1):
            if (event := journals.parse(line)) is None:
                return f"line {number} of {path} is damaged"
    return f"{path} is cut short" if event is None or (has_end and not isinstance(event, End)) else None
