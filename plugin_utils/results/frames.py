"""A run's tables as Polars reads them. Ansible's workers do without this, since it would double their memory."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterable
from datetime import datetime
from functools import cache
from pathlib import Path

import polars as pl

from ...module_utils.schema.errors import LabError
from ..run import migrations
from ..run.folder import RunFolder
from . import store
from .columns import COLUMNS, Row

_TYPES: dict[type, pl.DataType] = {
    str: pl.String(),
    int: pl.Int64(),
    float: pl.Float64(),
    bool: pl.Boolean(),
    datetime: pl.Datetime("us", "UTC"),
}


def read(run: RunFolder, table: str, columns: Collection[str]) -> pl.DataFrame:
    """Return some columns of a table. One that was added since the run was stored is empty."""
    path, stored = run.table(table), store.header(run, table)
    source = pl.scan_csv(path, schema_overrides=_schema(set(stored) & set(columns)), infer_schema=False, glob=False)
    try:
        frame = source.select(_cells(name, is_stored=name in stored) for name in columns).collect()
    except pl.exceptions.PolarsError as error:
        _name_the_damaged_line(run, table)
        raise LabError(f"{path} is damaged ({str(error).splitlines()[0]}); {store.remedy(run)}") from None
    # Polars fills up a row that has lost cells, and so would give a figure as that of another column.
    if _count_separators(path) != (frame.height + 1) * (len(stored) - 1):
        _name_the_damaged_line(run, table)
    if "cautions" in columns and "cautions" not in stored:
        return frame.with_columns(cautions=pl.col("notes").map_elements(migrations.cautions_of, pl.String))
    return frame


def from_rows(rows: Iterable[Row], columns: Collection[str]) -> pl.DataFrame:
    return pl.DataFrame(list(rows), schema=_schema(columns))


def _schema(columns: Iterable[str]) -> dict[str, pl.DataType]:
    return {name: _TYPES[COLUMNS[name].type] for name in columns}


@cache
def _cells(name: str, *, is_stored: bool) -> pl.Expr:
    kind = COLUMNS[name].type
    if not is_stored:
        return pl.lit(None, _TYPES[kind]).alias(name)
    return pl.col(name).str.strip_prefix("'") if kind is str else pl.col(name)


def _count_separators(path: Path) -> int:
    """Count the commas that stand outside quotes."""
    count = quotes = 0
    for chunk in store.read_chunks(path):
        stretches = chunk.split(b'"')
        count += sum(stretch.count(b",") for stretch in stretches[quotes % 2 :: 2])
        quotes += len(stretches) - 1
    return count


def _name_the_damaged_line(run: RunFolder, table: str) -> None:
    """Raise LabError for the first line that is damaged, whose number Polars does not tell."""
    deque(store.read(run, table), maxlen=0)
