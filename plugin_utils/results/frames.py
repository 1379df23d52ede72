"""A run's tables as Polars reads them. Ansible's workers do without this, to save their memory."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl

from ...module_utils import amplification
from ...module_utils.schema.errors import LabError
from ..campaign.figures import OF_TELEMETRY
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

# The column that numbers the frames of a `stack`.
PART = "part"
COUNTS_OF_BYTES = ("host_bytes_written", "flash_bytes_written")


def _amplification(samples: pl.Series) -> pl.Series:
    hosts, flashes, ratios = (column.to_list() for column in samples.struct.unnest())
    counts = [pair for pair in zip(hosts, flashes, strict=True) if None not in pair]
    if not counts:
        return pl.Series([next((one for one in reversed(ratios) if one is not None), None)], dtype=pl.Float64)
    written = amplification.measure(counts)
    return pl.Series([written and written.amplification], dtype=pl.Float64)


# That of one drive over a whole test. It comes from the counts, since the column's last value may be from before the
# drive was seen to lag, or from a release that did not look for that.
WRITE_AMPLIFICATION = pl.struct(*COUNTS_OF_BYTES, "write_amplification").map_batches(
    _amplification, pl.Float64, returns_scalar=True
)


def read(run: RunFolder, table: str, columns: Collection[str]) -> pl.DataFrame:
    """Return some columns of a table. One that was added since the run was stored is empty."""
    path, stored = run.table(table), store.header(run, table)
    try:
        frame = _scan(path, stored, columns)
    except pl.exceptions.PolarsError:
        frame = None
    # Polars fills up a row that has lost cells, and cannot tell a damaged line from one that is being appended.
    if frame is None or _count_separators(path) != (frame.height + 1) * (len(stored) - 1):
        return from_rows(store.read(run, table, only=columns), columns)
    if "cautions" in columns and "cautions" not in stored:
        return frame.with_columns(cautions=pl.col("notes").map_elements(migrations.cautions_of, pl.String))
    return frame


def read_running(run: RunFolder, folder: Path, table: str, columns: Collection[str]) -> pl.DataFrame:
    """Return the rows so far of the runner whose journal is in this folder.

    Their file may be growing or be removed just now, and no result is made from it. So what cannot be read is left out.
    """
    path = folder / store.RUNNING_ROWS[table]
    try:
        stored, text = store.header(run, table, path), path.read_bytes()
        return _scan(text if text.endswith(b"\n") else text[: text.rfind(b"\n") + 1], stored, columns)
    except (OSError, LabError, pl.exceptions.PolarsError):
        return from_rows([], columns)


def _scan(source: Path | bytes, stored: Collection[str], columns: Collection[str]) -> pl.DataFrame:
    types = _schema(set(stored) & set(columns))
    cells = pl.scan_csv(source, schema_overrides=types, infer_schema=False, glob=False)
    return cells.select(_cells(name, is_stored=name in stored) for name in columns).collect()


def from_rows(rows: Iterable[Row], columns: Collection[str]) -> pl.DataFrame:
    return pl.DataFrame(rows, schema=_schema(columns))


def sum_up_telemetry(samples: pl.DataFrame, by: Sequence[str] = ()) -> pl.DataFrame:
    """Return a test's readings, for gates: the mean power, the write amplification, and the highest of the rest.

    Of several drives, the highest counts. With the columns that tell tests apart, each of those has a row.
    """
    usual = {name: pl.col(name).max() for name in OF_TELEMETRY}
    own = {
        "power_w": pl.col("power_w").mean(),
        "write_amplification": WRITE_AMPLIFICATION,
    }
    by_drive = samples.group_by(*by, "drive").agg(**usual | own).drop("drive")
    return by_drive.group_by(by).max() if by else by_drive.max()


def sum_up_each(samples: Mapping[str, pl.DataFrame]) -> dict[str, dict[str, Any]]:
    """Return the readings of each of these tests, as `sum_up_telemetry` has them."""
    if not samples:
        return {}
    tests, found = list(samples), sum_up_telemetry(stack(list(samples.values())), [PART])
    return {tests[row.pop(PART)]: row for row in found.iter_rows(named=True)}


def stack(parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Join one or more frames that have rows, and number them in the column `PART`.

    One query of the whole takes far less time than one of each part.
    """
    heights = pl.DataFrame({"height": [part.height for part in parts]})
    numbers = heights.select(pl.int_range(pl.len()).repeat_by("height").explode().alias(PART))
    return pl.concat(parts, rechunk=True).hstack(numbers)


def without_empty(frame: pl.DataFrame, columns: Collection[str]) -> pl.DataFrame:
    """Drop those of these columns that have no value."""
    return frame.drop(one.name for one in frame if one.name in columns and one.null_count() == frame.height)


def _schema(columns: Iterable[str]) -> dict[str, pl.DataType]:
    return {name: _TYPES[COLUMNS[name].type] for name in columns}


@cache
def _cells(name: str, *, is_stored: bool) -> pl.Expr:
    kind = COLUMNS[name].type
    if not is_stored:
        return pl.lit(None, _TYPES[kind]).alias(name)
    # A spreadsheet may put an empty cell in quotes too.
    return pl.col(name).replace("", None).str.strip_prefix("'") if kind is str else pl.col(name)


def _count_separators(path: Path) -> int:
    """Count the commas that stand outside quotes."""
    count = quotes = 0
    for chunk in store.read_chunks(path):
        stretches = chunk.split(b'"')
        count += sum(stretch.count(b",") for stretch in stretches[quotes % 2 :: 2])
        quotes += len(stretches) - 1
    return count
