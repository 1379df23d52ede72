"""Keeping the tables in step with the journals. Call these with the run's folder locked."""

from __future__ import annotations

import os

from ...module_utils import atomic
from ...module_utils.lab_error import LabError
from ...module_utils.runner import journal
from . import tables
from .columns import TABLES
from .folder import RunFolder
from .manifest import Manifest, TestRecord
from .rows import rows_of


def append(run: RunFolder, manifest: Manifest, test: TestRecord) -> None:
    for table in TABLES:
        with run.table(table).open("a", encoding="utf-8", newline="") as stream:
            tables.write_rows(stream, table, rows_of(run, manifest, test, table))
            stream.flush()
            os.fsync(stream.fileno())
    manifest.table_bytes = sizes(run)


def rewrite(run: RunFolder, manifest: Manifest) -> None:
    tests = [test for test in manifest.attempts if test.in_tables]
    for test in tests:
        if test.status == "ok" and not (run.raw(test) / journal.NAME).is_file():
            raise LabError(f"the tables cannot be written again, because {run.raw(test) / journal.NAME} is missing")
    for table in TABLES:
        with atomic.replacing(run.table(table)) as stream:
            tables.write_header(stream, table)
            for test in tests:
                tables.write_rows(stream, table, rows_of(run, manifest, test, table))
    manifest.table_bytes = sizes(run)


def sizes(run: RunFolder) -> dict[str, int]:
    return {table: run.table(table).stat().st_size for table in TABLES if run.table(table).exists()}
