"""Publishing the tests of a run. Every line has a fixed identity and time, so a repeat changes nothing."""

from __future__ import annotations

import itertools
import math
import shlex
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from ...module_utils.schema.errors import LabError
from ..results import recording, store
from ..results.columns import RUNNING, Row
from ..run import attempts
from ..run.folder import RunFolder
from ..run.manifest import Manifest
from ..run.test_record import TestRecord
from . import schema
from .client import QueryRefusedError, Reader, connect, time_of
from .live import TIMEOUT_S
from .settings import Settings

_BATCH = 2000


@dataclass(frozen=True)
class Presence:
    """What a database has under a run's id: another run, or perhaps this one's manifest as it is now."""

    is_taken: bool
    has_manifest: bool = False


def look_up(reader: Reader, manifest: Manifest, run_id: str) -> Presence | None:
    """Return None if the database answers no query."""
    try:
        stored = list(reader.select(schema.MANIFESTS, {"run": run_id}))
        verdicts = [] if stored else list(reader.select(schema.VERDICTS, {"run": run_id}))
    except QueryRefusedError:
        return None
    if own := [row for row in stored if row["time"] == manifest.created]:
        # An import takes its time from its files. A manifest that is incomplete is mended by publishing again.
        with suppress(LabError):
            there = schema.parse_manifest(own, reader.name)
            return Presence(there.nonce != manifest.nonce, schema.are_manifests_alike(there, manifest))
        return Presence(is_taken=False)
    # A run that has not ended has no manifest there, and each of its verdicts has the time of its test's start.
    own_times = {manifest.created, *(test.started for test in manifest.attempts)}
    return Presence(bool(stored) or any(row["time"] not in own_times for row in verdicts))


@dataclass(frozen=True)
class Timeouts:
    """How long a database is waited for. The first request, a small query, shows whether it answers at all."""

    retries: int
    timeout_s: int
    total_s: float
    first_timeout_s: int


LONG_TIMEOUTS = Timeouts(retries=4, timeout_s=30, total_s=math.inf, first_timeout_s=2 * TIMEOUT_S)
BETWEEN_TESTS = Timeouts(retries=0, timeout_s=TIMEOUT_S, total_s=30, first_timeout_s=TIMEOUT_S)


def unpublished(run: RunFolder, settings: Settings, test_ids: list[str] | None) -> list[TestRecord]:
    """Return those of the named tests, or of all, that are final and not known to be in this database."""
    found = []
    for test_id in dict.fromkeys(test_ids or [""]):
        manifest = run.part_with(test_id) if test_id else run.manifest()
        is_elsewhere = manifest.influxdb != settings.destination()
        named = (test for test in manifest.attempts if test_id in ("", test.id))
        found += [test for test in named if test.is_final and (is_elsewhere or not test.published)]
    return found


def check(settings: Settings, manifest: Manifest, *, retries: int) -> str | None:
    """Prove that a run can be published. Return a doubt that remains."""
    reader, run_id = Reader(settings, retries=retries, timeout_s=TIMEOUT_S), _id_in(settings, manifest)
    reader.check_bucket()
    with connect(settings, retries=retries, timeout_s=TIMEOUT_S) as writer:
        writer.check()
    presence = look_up(reader, manifest, run_id)
    if presence and presence.is_taken:
        raise LabError(f"{reader.name} has another run with the id {run_id}; choose another lab_run_id")
    if presence is None:
        return f"{reader.name} answers no query with this token, so nothing shows whether it has another run {run_id}."
    return None


def list_dates(settings: Settings) -> list[datetime]:
    """Return when each of a database's runs was created, or nothing if it answers no query."""
    with suppress(QueryRefusedError):
        reader = Reader(settings, retries=0, timeout_s=LONG_TIMEOUTS.timeout_s)
        return list(map(time_of, reader.select(schema.MANIFESTS, {"part": 0})))
    return []


def publish(
    run: RunFolder,
    settings: Settings,
    tests: list[TestRecord],
    *,
    with_manifest: bool,
    run_id: str | None = None,
    timeouts: Timeouts = LONG_TIMEOUTS,
) -> int:
    """Return the number of lines written. `run_id` is the run's id in the database, if that is not its own."""
    # Reading all of the run and its tables after each test would take ever longer.
    from_own_rows = timeouts is BETWEEN_TESTS and all(store.has_own_rows(run, test) for test in tests)
    part = _published_part(run, settings, tests) if from_own_rows and not with_manifest else None
    manifest = part or run.manifest()
    if not from_own_rows:
        store.check_tables(run, manifest)
    is_noted = manifest.influxdb == settings.destination() and run_id is None
    manifest.run_id = run_id or _id_in(settings, manifest)
    reader = Reader(settings, retries=0, timeout_s=timeouts.first_timeout_s)
    reader.check_bucket()
    presence = None if part else look_up(reader, manifest, manifest.run_id)
    if presence and presence.is_taken:
        raise LabError(
            f"{reader.name} has another run with the id {manifest.run_id}; give this one an id of its own there: "
            f"ssdlab publish {shlex.quote(str(run.path))} --run-id ID"
        )
    if not reader.replaces_points:
        tests = [test for test in tests if test.is_final]
    lines = _lines(run, manifest, tests, _own_rows if from_own_rows else _rows_in_table, reader.replaces_points)
    if with_manifest:
        is_there = presence and presence.has_manifest
        lines = itertools.chain(lines, schema.gate_lines(manifest), [] if is_there else schema.manifest_lines(manifest))
    count, deadline = 0, time.monotonic() + timeouts.total_s
    # The next batch is made while the server takes this one. They still arrive in order.
    connection = connect(settings, retries=timeouts.retries, timeout_s=timeouts.timeout_s)
    with connection as writer, ThreadPoolExecutor(1) as sender:
        batch = list(itertools.islice(lines, _BATCH))
        while batch:
            if time.monotonic() > deadline:
                raise LabError(f"{reader.name}: it is too slow to be waited for between tests")
            sending = sender.submit(writer.write, batch)
            count += len(batch)
            batch = list(itertools.islice(lines, _BATCH))
            sending.result()
    if run.is_writable and is_noted and not with_manifest:
        for test in tests:
            recording.note_published(run, test)
    elif run.is_writable:
        _mark(run, settings, tests, manifest.run_id)
    return count


def _published_part(run: RunFolder, settings: Settings, tests: list[TestRecord]) -> Manifest | None:
    """Return the part of the run for the tests' one host, if that host has published to this database before.

    The run's id was free then, and any other run finds it taken since.
    """
    if len({test.host for test in tests}) != 1:
        return None
    part = run.part_for(tests[0].host)
    return part if part.influxdb == settings.destination() and any(test.published for test in part.attempts) else None


def _id_in(settings: Settings, manifest: Manifest) -> str:
    return (manifest.influxdb == settings.destination() and manifest.published_as) or manifest.run_id


def _own_rows(run: RunFolder, tests: list[TestRecord], table: str) -> Iterator[Row]:
    return (row for test in tests for row in store.read_own_rows(run, test, table))


def _rows_in_table(run: RunFolder, tests: list[TestRecord], table: str) -> Iterator[Row]:
    wanted = {(test.id, test.attempt) for test in tests}
    rows = store.read(run, table, {test.id for test in tests}) if tests else ()
    return (row for row in rows if (row["test"], row["attempt"]) in wanted and row.get("status") != RUNNING)


def _lines(
    run: RunFolder,
    manifest: Manifest,
    tests: list[TestRecord],
    read: Callable[[RunFolder, list[TestRecord], str], Iterator[Row]],
    can_change: bool,
) -> Iterator[str]:
    """Unless a line `can_change` later, it is one that stays true whatever becomes of its test."""
    tests = [test for test in tests if can_change or test.kept or not test.superseded]
    may_be_retried = {(test.id, test.attempt): test.kept for test in tests if not (can_change or test.has_succeeded)}
    for table in schema.MEASUREMENTS:
        for row in read(run, tests, table):
            kept = may_be_retried.get((str(row["test"]), int(str(row["attempt"]))))
            lasting = row if kept is None or row.get("step") in kept else schema.as_if_replaced(row)
            yield schema.row_line(table, {**lasting, "run": manifest.run_id})
    yield from schema.result_lines(manifest, tests, read(run, tests, "averages"))
    # Last, so that a verdict in the database means that the test is there in full.
    for test in tests:
        whole = attempts.as_one(test, attempts.list_kept(manifest, test))
        marked = test.model_copy(update={"cautions": whole.cautions, "warnings": whole.warnings})
        yield schema.verdict_line(manifest, marked, can_change=can_change)


def _mark(run: RunFolder, settings: Settings, tests: list[TestRecord], run_id: str) -> None:
    with run.editing() as manifest:
        manifest.influxdb = manifest.influxdb or settings.destination()
        if manifest.influxdb == settings.destination():
            manifest.published_as = None if run_id == manifest.run_id else run_id
            recording.mark_published(manifest, tests)
