"""Which rows of a table count, where a test has had several attempts."""

from __future__ import annotations

import polars as pl

from ..run import attempts
from ..run.manifest import Manifest
from .frames import COUNTS_OF_BYTES

_ATTEMPT = ("test", "attempt")


def select(frame: pl.DataFrame, manifest: Manifest) -> pl.DataFrame:
    """Return the rows of each test's last attempt, and those that earlier ones have kept, as rows of the last.

    Where several attempts had one phase that prepares the drive, only the latest counts, so that it has one curve.
    """
    schema = {"test": pl.String(), "attempt": pl.Int64(), "last": pl.Int64(), "kept": pl.List(pl.Int64)}
    counted: list[tuple[str, int, int, list[int] | None]] = [
        (test.id, test.attempt, test.attempt, None) for test in manifest.tests if test.in_tables
    ]
    groups = attempts.group_kept(manifest)
    counted += [(one.id, one.attempt, test.attempt, one.kept) for test, earlier in groups for one in earlier]
    rows = frame.join(pl.DataFrame(counted, schema, orient="row"), _ATTEMPT, maintain_order="left")
    if groups and "step" in rows.columns:
        rows = rows.filter(pl.col("kept").is_null() | pl.col("kept").list.contains(pl.col("step")))
    if groups and {"step", "phase"} <= set(rows.columns):
        is_latest = pl.col("attempt") == pl.col("attempt").max().over("test", "phase")
        rows = rows.filter(pl.col("phase").is_in(attempts.PHASES_OF_LOADS) | is_latest)
    if groups and "drive" in rows.columns:
        rows = rows.with_columns(_counting_on(name) for name in COUNTS_OF_BYTES if name in rows.columns)
    return rows.with_columns(attempt="last").drop("last", "kept")


def _counting_on(name: str) -> pl.Expr:
    """Return a count of the telemetry that does not begin again with each attempt."""
    before = pl.col(name).forward_fill().shift().over("test", "drive", "attempt").fill_null(0)
    return (pl.col(name) - before).cum_sum().over("test", "drive")
