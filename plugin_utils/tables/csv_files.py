"""Writing and reading the CSV tables."""

from __future__ import annotations

import csv
import gzip
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TextIO

from ...module_utils.schema.errors import LabError
from ..runs import migrations
from ..runs.folder import RunFolder
from .columns import TABLES, Row, Value

# A spreadsheet runs a cell that starts like a formula. An apostrophe keeps it text, and is itself escaped.
_NEEDS_APOSTROPHE = ("=", "+", "-", "@", "'")
_PARSERS: dict[type, Callable[[str], Value]] = {
    str: lambda text: text.removeprefix("'"),
    int: int,
    float: float,
    bool: lambda text: {"true": True, "false": False}[text.lower()],
    datetime: datetime.fromisoformat,
}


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


def header(run: RunFolder, table: str) -> list[str]:
    """Return the columns that a stored table has, after checking that it has lost none."""
    with run.table(table).open("rb") as stream:
        return _columns(run, table, run.table(table), stream.readline())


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
