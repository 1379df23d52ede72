"""The changes that a run makes to its folder, from its creation to each test's outcome."""

from __future__ import annotations

import os
from datetime import UTC, datetime

from ...module_utils import atomic
from ...module_utils.lab_error import LabError
from ...module_utils.runner import journal
from ...module_utils.runner.spec import Phase
from ...module_utils.steady_state import SATURATED, Verdict
from . import caveats, departures, tables
from .columns import TABLES
from .folder import RunFolder
from .manifest import Judgement, Manifest, TestRecord
from .preparation import Preparation
from .rows import TestRows, moment


def create(run: RunFolder, manifest: Manifest) -> None:
    run.path.mkdir(parents=True, exist_ok=True)
    with run.locked():
        if run.manifest_path.exists():
            raise LabError(f"{run.path} was just taken by another run")
        _rewrite_tables(run, manifest)
        run.save(manifest)


def begin(run: RunFolder, test_id: str, prepared: Preparation) -> Manifest:
    with run.editing() as manifest:
        test = manifest.test(test_id)
        prepared.record(manifest, test)
        test.status, test.started = "running", datetime.now(UTC)
    return manifest


def note_on_host(run: RunFolder, test_id: str) -> None:
    with run.editing() as manifest:
        manifest.test(test_id).on_host = True


def fail(run: RunFolder, test_id: str, reason: str) -> bool:
    """Return whether that is news: the first reason given for a test stands."""
    with run.editing() as manifest:
        test = manifest.test(test_id)
        if test.is_over:
            return False
        test.status, test.reason, test.ended = "failed", reason, datetime.now(UTC)
        return True


def skip(run: RunFolder, test_id: str, phases: list[Phase], reason: str) -> None:
    """Record a test that cannot run, with a row for each of its steps."""
    folder = run.raw(test_id)
    folder.mkdir(parents=True, exist_ok=True)
    log = journal.Journal(folder)
    for phase in (phase for phase in phases if not phase.choice):
        for step in phase.steps:
            log.skip(phase.name, step, reason)
    log.write("end", status="skipped", reason=reason)
    log.close()
    conclude(run, test_id, on_host=False)


def conclude(run: RunFolder, test_id: str, *, on_host: bool) -> TestRecord:
    """Take a test's outcome and rows from its journal, however far that got. Repeating it adds nothing."""
    with run.editing() as manifest:
        test = manifest.test(test_id)
        _read_outcome(run, test)
        test.warnings, test.departures = caveats.of_test(manifest, test), departures.of_test(manifest, test)
        test.on_host, test.published = on_host, False
        can_append = not test.in_tables and manifest.table_bytes == _table_bytes(run)
        test.in_tables = True
        if can_append:
            _append_tables(run, manifest, test)
        else:
            _rewrite_tables(run, manifest)
    return test


def rebuild_tables(run: RunFolder) -> None:
    run.manifest()
    with run.editing() as manifest:
        _rewrite_tables(run, manifest)


def _read_outcome(run: RunFolder, test: TestRecord) -> None:
    last, measured, measured_writes = None, set(), False
    for last in journal.read(run.raw(test.id)):
        if last["kind"] == "verdict":
            test.judgements[last["phase"]] = Judgement.model_validate(last)
        elif last["kind"] == "step" and last["labels"]["measured"]:
            measured.add(last["step"])
        elif last["kind"] == "point" and last["step"] in measured and "figures" in last:
            measured_writes = measured_writes or last["figures"]["write_iops"] > 0
    judgements = test.judgements.values()
    test.verdict = _headline([verdict for one in judgements for verdict in reversed(one.variables.values())])
    unjudged = Verdict(False, SATURATED) if measured_writes else None
    test.saturation = _headline([one.saturation for one in judgements if one.saturation]) or unjudged
    if last and last["kind"] == "end":
        test.status, test.reason = last["status"], last["reason"]
    elif last or not test.is_over:
        test.status, test.reason = "interrupted", test.reason or "the runner ended without finishing the test"
    test.ended = moment(last) if last else test.ended


def _headline(verdicts: list[Verdict]) -> Verdict | None:
    return next((verdict for verdict in verdicts if not verdict.steady), verdicts[-1]) if verdicts else None


def _append_tables(run: RunFolder, manifest: Manifest, test: TestRecord) -> None:
    rows = TestRows(run, manifest, test)
    for table in TABLES:
        with run.table(table).open("a", encoding="utf-8", newline="") as stream:
            tables.write_rows(stream, table, rows.of(table))
            stream.flush()
            os.fsync(stream.fileno())
    manifest.table_bytes = _table_bytes(run)


def _rewrite_tables(run: RunFolder, manifest: Manifest) -> None:
    tests = [test for test in manifest.tests if test.in_tables]
    for test in tests:
        if test.status == "ok" and not (run.raw(test.id) / journal.NAME).is_file():
            raise LabError(f"the tables cannot be written again, because {run.raw(test.id) / journal.NAME} is missing")
    for table in TABLES:
        with atomic.replacing(run.table(table)) as stream:
            tables.write_header(stream, table)
            for test in tests:
                tables.write_rows(stream, table, TestRows(run, manifest, test).of(table))
    manifest.table_bytes = _table_bytes(run)


def _table_bytes(run: RunFolder) -> dict[str, int]:
    return {table: run.table(table).stat().st_size for table in TABLES if run.table(table).exists()}
