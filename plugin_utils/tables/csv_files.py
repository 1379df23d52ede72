"""Writing and reading the CSV tables."""

from __future__ import annotations

import csv
from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import datetime
from typing import BinaryIO, TextIO

from ...module_utils.schema.errors import LabError
from ..runs.folder import RunFolder
from . import format_1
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


def write_header(stream: TextIO, table: str) -> None:
    csv.writer(stream, lineterminator="\n").writerow(TABLES[table])


def write_rows(stream: TextIO, table: str, rows: Iterable[Row], columns: Collection[str] = ()) -> None:
    """Write today's columns, or the `columns` of a table that an earlier version began."""
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerows([cell(row.get(column)) for column in columns or TABLES[table]] for row in rows)


def header(run: RunFolder, table: str) -> list[str]:
    """Return the columns that a stored table has, after checking that it has lost none."""
    path = run.table(table)
    with path.open("rb") as stream:
        try:
            columns = next(csv.reader([stream.readline().decode("utf-8-sig")]), [])
        except (ValueError, csv.Error) as error:
            raise LabError(f"{path}: line 1 is damaged ({error}); {remedy(run)}") from None
    if lost := [column for column in format_1.COLUMNS[table] if columns.count(column) != 1]:
        which = f" (it needs one column {lost[0]!r})" if len(lost) < len(format_1.COLUMNS[table]) else ""
        raise LabError(f"{path} is damaged: it does not have the columns that ssdlab wrote{which}; {remedy(run)}")
    return columns


def read(run: RunFolder, table: str, tests: Collection[str] | None = None) -> Iterator[Row]:
    """Yield typed rows one at a time, of all tests or of those named.

    A column that was added since the run was stored is empty, and one that this version does not know is left out.
    """
    path, types, columns = run.table(table), TABLES[table], header(run, table)
    parsers = [_PARSERS[types[column]] if column in types else None for column in columns]
    position = columns.index("test")
    with path.open("rb") as stream:
        reader = csv.reader(_whole_lines(stream, len(columns)))
        try:
            next(reader, None)
            for cells in reader:
                if cells and (tests is None or cells[position] in tests):
                    row: Row = dict.fromkeys(types)
                    typed = zip(columns, parsers, cells, strict=True)
                    row.update((column, parse(text)) for column, parse, text in typed if parse and text)
                    yield row
        except (ValueError, LookupError, csv.Error) as error:
            raise LabError(f"{path}: line {reader.line_num} is damaged ({error}); {remedy(run)}") from None


def _whole_lines(stream: BinaryIO, width: int) -> Iterator[str]:
    """Yield the lines of a table.

    A last line without its newline counts if it has all its cells. Another host may be appending it just now.
    """
    for line in stream:
        if line.endswith(b"\n"):
            yield line.decode("utf-8-sig")
            continue
        text = line.decode("utf-8-sig", "replace")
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
