"""The CSV tables: each test's own rows, the run's export of them, and checks that none have been lost.

Change the run's tables only with its folder locked.
"""

from __future__ import annotations

import csv
import gzip
import io
import itertools
import os
import zlib
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import TextIO

from ...module_utils.runner.workdir import JOURNAL
from ...module_utils.schema.errors import LabError
from ...module_utils.schema.events import End
from ...module_utils.system import atomic
from ..cautions import Code
from ..methods.base import IMPORTED
from ..run import journals, migrations
from ..run.folder import RunFolder
from ..run.manifest import Manifest
from ..run.test_record import TestRecord
from .columns import RUNNING, TABLES, Row, Value
from .rows import open_tables, read_rows

# A spreadsheet runs a cell that starts like a formula. An apostrophe keeps it text, and is itself escaped.
_NEEDS_APOSTROPHE = ("=", "+", "-", "@", "'")
_PARSERS: dict[type, Callable[[str], Value]] = {
    str: lambda text: text.removeprefix("'"),
    int: int,
    float: float,
    bool: lambda text: {"true": True, "false": False}[text.lower()],
    datetime: datetime.fromisoformat,
}

# By test, attempt and kind: all rows, and those that have figures.
Counts = Counter[tuple[object, object, str]]

_COUNTED_BY = ("test", "attempt", "status", "iops")

RUNNING_ROWS = {"intervals": "running.csv", "telemetry": "running-telemetry.csv"}
OWN_ROWS = "rows"

_STAMP = "tables"


def header_line(table: str) -> bytes:
    return ",".join(TABLES[table]).encode() + b"\n"


def write_header(stream: TextIO, table: str) -> None:
    stream.write(header_line(table).decode())


def write_rows(stream: TextIO, table: str, rows: Iterable[Row]) -> int:
    """Return the number of rows."""
    writer, count = csv.writer(stream, lineterminator="\n"), 0
    for row in rows:
        writer.writerow([cell(row.get(column)) for column in TABLES[table]])
        count += 1
    return count


def header(run: RunFolder, table: str, path: Path | None = None) -> list[str]:
    """Return the columns of a stored table, or of a file with some of its rows, after checking that none are lost."""
    path = path or run.table(table)
    with path.open("rb") as stream:
        return _columns(run, table, path, stream.readline())


def read(
    run: RunFolder, table: str, tests: Collection[str] | None = None, only: Collection[str] | None = None
) -> Iterator[Row]:
    """Yield typed rows one at a time, of all tests or of those named, with all columns or `only` some.

    A column that was added since the run was stored is empty, and one that this version does not know is left out.
    """
    with run.table(table).open("rb") as stream:
        yield from _rows(run, table, run.table(table), stream, tests, only)


def read_packed(run: RunFolder, table: str, path: Path) -> Iterator[Row]:
    """Yield the typed rows of a compressed file that has some of a table's rows."""
    with unpacked(run, path) as stream:
        yield from _rows(run, table, path, iter(stream), None, None)


@contextmanager
def unpacked(run: RunFolder, path: Path) -> Iterator[gzip.GzipFile]:
    try:
        with gzip.open(path) as stream:
            yield stream
    except (EOFError, gzip.BadGzipFile, zlib.error, UnicodeDecodeError) as error:
        raise LabError(f"{path} is damaged ({error}); {remedy(run)}") from None


def _columns(run: RunFolder, table: str, path: Path, line: bytes) -> list[str]:
    try:
        columns = next(csv.reader([line.decode("utf-8-sig")]), [])
    except (ValueError, csv.Error) as error:
        raise LabError(f"{path}: line 1 is damaged ({error}); {remedy(run)}") from None
    if lost := [column for column in migrations.COLUMNS[table] if columns.count(column) != 1]:
        which = f" (it needs one column {lost[0]!r})" if len(lost) < len(migrations.COLUMNS[table]) else ""
        raise LabError(f"{path} is damaged: it does not have the columns that ssdlab wrote{which}; {remedy(run)}")
    return columns


def _rows(
    run: RunFolder,
    table: str,
    path: Path,
    lines: Iterator[bytes],
    tests: Collection[str] | None,
    only: Collection[str] | None,
) -> Iterator[Row]:
    columns = _columns(run, table, path, next(lines, b""))
    types = {name: kind for name, kind in TABLES[table].items() if only is None or name in only}
    parsers = [(place, name, _PARSERS[types[name]]) for place, name in enumerate(columns) if name in types]
    test_place, lacks_cautions = columns.index("test"), "cautions" in types and "cautions" not in columns
    reader = csv.reader(_whole_lines(lines, len(columns)))
    try:
        for cells in reader:
            if not cells or (tests is not None and cells[test_place] not in tests):
                continue
            if len(cells) != len(columns):
                raise ValueError(f"it has {len(cells)} cells for {len(columns)} columns")
            row: Row = dict.fromkeys(types)
            row.update([(name, parse(cells[place])) for place, name, parse in parsers if cells[place]])
            if lacks_cautions:
                row["cautions"] = migrations.cautions_of(row.get("notes"))
            yield row
    except (ValueError, LookupError, csv.Error) as error:
        raise LabError(f"{path}: line {reader.line_num + 1} is damaged ({error}); {remedy(run)}") from None


def _whole_lines(stream: Iterable[bytes], width: int) -> Iterator[str]:
    """Yield the lines of a table.

    A last line without its newline counts if it has all its cells. Another host may be appending it just now.
    """
    for line in stream:
        if line.endswith(b"\n"):
            yield line.decode()
            continue
        text = line.decode(errors="replace")
        if len(next(csv.reader([text]), [])) == width:
            yield text
        return


def remedy(run: RunFolder) -> str:
    return f"`ssdlab tables {run.path}` writes it again from raw/"


def cell(value: Value) -> Value:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, datetime):
        return value.isoformat(timespec="microseconds")
    if isinstance(value, str) and value.startswith(_NEEDS_APOSTROPHE):
        return "'" + value
    return value


# The rows of one test, which it keeps in its own folder. The run's tables are joined from these.


def own_rows_path(run: RunFolder, test: TestRecord, table: str) -> Path:
    return run.raw(test) / OWN_ROWS / f"{table}.csv.gz"


def has_own_rows(run: RunFolder, test: TestRecord) -> bool:
    """Tell whether the test has its own rows. One that was read from InfluxDB has none, for example."""
    return all(
        table in test.rows and (not test.rows[table] or own_rows_path(run, test, table).exists()) for table in TABLES
    )


def write_own_rows(run: RunFolder, manifest: Manifest, test: TestRecord) -> None:
    """Make the test's rows from its journals, and note in its record how many there are. None need no file."""
    test.row_times = None
    with open_tables(run, manifest, test) as tables:
        for table, rows in tables.items():
            test.rows[table] = _write_table(run, test, table, rows)


def _write_table(run: RunFolder, test: TestRecord, table: str, rows: Iterator[Row]) -> int:
    if (first := next(rows, None)) is None:
        return 0
    target = own_rows_path(run, test, table)
    target.parent.mkdir(parents=True, exist_ok=True)
    with (
        # An import is no measurement, and can have thousands of tests.
        atomic.replacing_bytes(target, sync=test.method != IMPORTED) as packed,
        gzip.open(packed, "wt", compresslevel=1, encoding="utf-8", newline="") as stream,
    ):
        write_header(stream, table)
        return write_rows(stream, table, _noting_times(test, itertools.chain([first], rows)))


def _noting_times(test: TestRecord, rows: Iterator[Row]) -> Iterator[Row]:
    times = test.row_times
    for row in rows:
        if isinstance(time := row["time"], datetime):
            times = (min(times[0], time), max(times[1], time)) if times else (time, time)
        yield row
    test.row_times = times


def read_own_rows(run: RunFolder, test: TestRecord, table: str) -> Iterator[Row]:
    """Yield the test's rows as the run's tables have them."""
    for row in read_packed(run, table, own_rows_path(run, test, table)) if test.rows[table] else ():
        yield _superseded(row) if test.superseded and row.get("step") not in test.kept else row


def copy_own_rows(run: RunFolder, test: TestRecord, table: str, target: TextIO) -> None:
    """Write the test's rows to a table that has today's columns."""
    if not test.rows[table]:
        return
    with unpacked(run, own_rows_path(run, test, table)) as stream:
        if not test.superseded and stream.readline() == header_line(table):
            target.writelines(line.decode() for line in stream)
        else:
            write_rows(target, table, read_own_rows(run, test, table))


def _superseded(row: Row) -> Row:
    """Mark a row of a replaced attempt that is not kept.

    It keeps its figures, which InfluxDB could not give back, and counts for nothing.
    """
    notes = "; ".join(filter(None, ("this attempt was replaced by a later one", str(row.get("notes") or ""))))
    status = "interrupted" if row.get("status") == "ok" else row.get("status")
    codes = row.get("cautions") or Code.SEE_NOTES.value
    return {**row, "status": status, "in_result": False, "notes": notes, "cautions": codes}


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
            _count(read(run, table, only=_COUNTED_BY), stored)
        for test in tests:
            _count(read_rows(run, manifest, test, table), rebuilt)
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
        lines, is_cut = _count_lines(run.table(table))
        # The lines of a test that is not final could make up for lost ones.
        is_final = not any(one.left_on for one in manifest.tests)
        if lines == sum(count for _, count in expected) + 1 and is_final and not is_cut:
            continue
        stored: Counts = Counter()
        _count(read(run, table, only=_COUNTED_BY), stored)
        for test, count in expected:
            if (present := stored[test.id, test.attempt, "rows"]) < count:
                raise LabError(
                    f"{run.table(table)} is damaged: it has {present} of the {count} rows of the test {test.id}; "
                    f"{remedy(run)}"
                )
        if is_cut:
            _check_last_cell(run, manifest, table)


def _count_lines(path: Path) -> tuple[int, bool]:
    """Return the number of whole lines, and whether an unfinished one follows them."""
    lines, chunk = 0, b"\n"
    for chunk in read_chunks(path):
        lines += chunk.count(b"\n")
    return lines, not chunk.endswith(b"\n")


def read_chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as stream:
        yield from iter(lambda: stream.read(2**22), b"")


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
            expected.append((test, sum(1 for _ in read_rows(run, manifest, test, table))))
        elif size < noted - len("\n"):
            raise LabError(f"{path} is damaged: it has {size:,} of its {noted:,} bytes, and raw/ is not whole")
    return expected


def _check_last_cell(run: RunFolder, manifest: Manifest, table: str) -> None:
    """Refuse a table that was cut within its very last cell, and so has all its rows."""
    last, column = _last(read(run, table)), header(run, table)[-1]
    tests = [test for test in manifest.attempts if (test.id, test.attempt) == (last.get("test"), last.get("attempt"))]
    whole = _last(row for test in tests for row in read_rows(run, manifest, test, table)).get(column)
    have = str(last.get(column) or "")
    if isinstance(whole, str) and have != whole and whole.startswith(have):
        raise LabError(f"{run.table(table)} is damaged: its last line is cut short; {remedy(run)}")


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


# The run's tables, which are an export of the tests' own rows. Change them only with the run's folder locked.


def export(run: RunFolder, manifest: Manifest) -> None:
    """Write the tables anew from the tests' own rows. A test that lacks those gets them from its journals."""
    tests = [test for test in manifest.attempts if test.in_tables]
    _write_from_journals(run, manifest, [test for test in tests if not has_own_rows(run, test)])
    # No table is replaced until all of them have been written.
    with ExitStack() as drafts:
        for table in TABLES:
            stream = drafts.enter_context(atomic.replacing(run.table(table)))
            write_header(stream, table)
            for test in tests:
                copy_own_rows(run, test, table, stream)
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
            copy_own_rows(run, test, table, stream)
            stream.flush()
            os.fsync(stream.fileno())


def add_running(folder: Path, rows: list[Row], table: str = "intervals") -> None:
    """Add rows of a running test to a file beside their journal. Only people and the report's charts read that."""
    text = io.StringIO()
    with (folder / RUNNING_ROWS[table]).open("ab", buffering=0) as stream:
        if not (size := stream.tell()):
            write_header(text, table)
        write_rows(text, table, rows)
        # A full disk gets all of the lines or none.
        if stream.write(data := text.getvalue().encode()) < len(data):
            stream.truncate(size)


def remove_running(run: RunFolder, test: TestRecord) -> None:
    for generator in (None, *test.generators):
        for name in RUNNING_ROWS.values():
            (run.raw(test, generator) / name).unlink(missing_ok=True)


def _paths(run: RunFolder) -> list[Path]:
    return [run.table(table) for table in TABLES]


def _has_todays_columns(run: RunFolder, table: str) -> bool:
    with run.table(table).open("rb") as stream:
        return stream.readline() == header_line(table)


def _write_from_journals(run: RunFolder, manifest: Manifest, tests: list[TestRecord]) -> None:
    check_journals(run, manifest, tests)
    for test in tests:
        write_own_rows(run, manifest, test)
