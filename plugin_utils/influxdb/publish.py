"""Publishing the tests of a run. Every line has a fixed identity and time, so a repeat changes nothing."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from ..results import tables
from ..results.columns import RUNNING
from ..results.folder import RunFolder
from ..results.manifest import Manifest
from ..results.records import TestRecord
from . import schema
from .settings import Settings
from .writer import connect

_BATCH = 2000


def unpublished(manifest: Manifest, settings: Settings, test_ids: list[str] | None) -> list[TestRecord]:
    """Of the named tests, or of all, those that are final and not known to be in this database."""
    is_elsewhere = manifest.influxdb != settings.destination()
    named = [test for test in manifest.attempts if not test_ids or test.id in test_ids]
    return [test for test in named if test.is_final and (is_elsewhere or not test.published)]


def publish(run: RunFolder, settings: Settings, tests: list[TestRecord], *, with_manifest: bool) -> int:
    """Return the number of lines written."""
    manifest = run.manifest()
    lines = itertools.chain(_lines(run, manifest, tests), schema.manifest_lines(manifest) if with_manifest else ())
    count = 0
    # The next batch is made while the server takes this one. They still arrive in order.
    with connect(settings) as writer, ThreadPoolExecutor(1) as sender:
        batch = list(itertools.islice(lines, _BATCH))
        while batch:
            sending = sender.submit(writer.write, batch)
            count += len(batch)
            batch = list(itertools.islice(lines, _BATCH))
            sending.result()
    _mark(run, settings, tests)
    return count


def _lines(run: RunFolder, manifest: Manifest, tests: list[TestRecord]) -> Iterator[str]:
    wanted = {(test.id, test.attempt) for test in tests}
    for table in schema.MEASUREMENTS if tests else ():
        for row in tables.read(run, table, {test.id for test in tests}):
            if (row["test"], row["attempt"]) in wanted and row.get("status") != RUNNING:
                yield schema.row_line(table, row)
    # Last, so that a verdict in the database means that the test is there in full.
    for test in tests:
        yield schema.verdict_line(manifest, test)


def _mark(run: RunFolder, settings: Settings, tests: list[TestRecord]) -> None:
    with run.editing() as manifest:
        manifest.influxdb = manifest.influxdb or settings.destination()
        if manifest.influxdb == settings.destination():
            sent = {(test.id, test.attempt, test.superseded) for test in tests}
            for test in manifest.attempts:
                test.published = test.published or (test.id, test.attempt, test.superseded) in sent
