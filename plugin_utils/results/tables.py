"""Writing and reading the CSV tables."""

from __future__ import annotations

import csv
from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import datetime
from itertools import takewhile
from typing import BinaryIO, TextIO

from ...module_utils.lab_error import LabError
from .columns import TABLES, Row, Value
from .folder import RunFolder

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


def write_rows(stream: TextIO, table: str, rows: Iterable[Row]) -> None:
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerows([cell(row.get(column)) for column in TABLES[table]] for row in rows)


def read(run: RunFolder, table: str, tests: Collection[str] | None = None) -> Iterator[Row]:
    """Yield typed rows one at a time, of all tests or of those named."""
    path = run.table(table)
    types = TABLES[table]
    with path.open("rb") as stream:
        reader = csv.reader(_whole_lines(stream))
        try:
            if next(reader, None) != list(types):
                raise LabError(f"{path} does not have the columns that ssdlab wrote; {remedy(run)}")
            position = list(types).index("test")
            for cells in reader:
                if cells and (tests is None or cells[position] in tests):
                    typed = zip(types.items(), cells, strict=True)
                    yield {column: _PARSERS[kind](text) if text else None for (column, kind), text in typed}
        except (ValueError, LookupError, csv.Error) as error:
            raise LabError(f"{path}: line {reader.line_num} is damaged ({error}); {remedy(run)}") from None


def _whole_lines(stream: BinaryIO) -> Iterator[str]:
    """Another host's rows may be half appended at this moment."""
    return (line.decode("utf-8-sig") for line in takewhile(lambda line: line.endswith(b"\n"), stream))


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
