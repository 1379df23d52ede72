"""Reading a large table with Polars, which takes too long to load for `tables` to import it."""

from __future__ import annotations

import polars as pl

from ..runs.folder import RunFolder
from . import csv_files
from .columns import TABLES


def scan(run: RunFolder, table: str) -> pl.LazyFrame:
    """Return the table as text, with an empty column for each that was added since the run was stored."""
    stored = csv_files.header(run, table)
    added = [pl.lit(None, pl.String).alias(column) for column in TABLES[table] if column not in stored]
    return pl.scan_csv(run.table(table), infer_schema=False, glob=False).with_columns(added)
