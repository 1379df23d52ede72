"""The changes that a run makes to its folder, from its creation to each test's outcome.

A change of one test reads and writes only that test, and can be repeated after a kill.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from ...module_utils.runner import journal
from ...module_utils.runner.folder import JOURNAL
from ...module_utils.schema.errors import LabError
from ...module_utils.schema.events import End, Limit
from ...module_utils.schema.spec import Phase
from ...module_utils.schema.volumes import Design, Share
from ..runs import departures
from ..runs.folder import RunFolder
from ..runs.manifest import Manifest
from ..runs.test_record import TestRecord
from ..tables import caveats, own_rows, updating
from ..traces import store
from ..traces.facts import TraceFacts
from . import outcomes, totals
from .preparation import Preparation


def create(run: RunFolder, manifest: Manifest, traces: Mapping[Path, TraceFacts]) -> None:
    """Write a new run's folder. The manifest comes last, so a folder that has one is whole."""
    run.path.mkdir(parents=True, exist_ok=True)
    with run.locked():
        if run.manifest_path.exists():
            raise LabError(f"{run.path} was just taken by another run")
        for source, trace in traces.items():
            store.keep(run.path, source, trace)
        updating.export(run, manifest)
        run.save(manifest)
        updating.note_complete(run)


def begin(run: RunFolder, test_id: str, prepared: Preparation) -> None:
    with run.editing_test(test_id) as (manifest, test):
        prepared.check_driver(test)
        # An erase prepares one test, and this manifest may lack the others.
        unused = {name: erase for name, erase in prepared.erasures.items() if not run.state.has_used(test.host, erase)}
        replace(prepared, erasures=unused).record(manifest, test)
        test.status, test.started, test.playbook = "running", datetime.now(UTC), manifest.playbook


def note_steps(run: RunFolder, test_id: str, way: str, name: str) -> None:
    with run.editing_test(test_id) as (_, test):
        test.steps[way] = name


def note_volume(run: RunFolder, test_id: str, design: Design, share: Share | None) -> None:
    with run.editing_test(test_id) as (_, test):
        if test.volume:
            test.volume.design, test.volume.share = design, share


def note_on_host(run: RunFolder, test_id: str, host: str) -> None:
    with run.editing_test(test_id) as (_, test):
        test.left_on = list(dict.fromkeys([*test.left_on, host]))


def note_started(run: RunFolder, test_id: str, generator: str) -> None:
    with run.editing_test(test_id) as (_, test):
        for one in test.generators:
            one.started = one.started or one.name == generator


def note_together(run: RunFolder, test_ids: list[str]) -> None:
    for test_id in test_ids if len(test_ids) > 1 else ():
        with run.editing_test(test_id) as (_, test):
            test.together = [other for other in test_ids if other != test_id]


def note_missing(run: RunFolder, host: str, reason: str) -> None:
    with run.editing() as manifest:
        manifest.missing.setdefault(host, reason)


def note_collected(run: RunFolder, test_id: str, host: str, why_unfinished: str | None, *, rebooted: bool) -> None:
    """Note that a test's files have come from one of its hosts. The test is concluded with the last of its hosts."""
    with run.locked():
        part = run.part_with(test_id)
        if host in part.missing:
            with run.editing() as manifest:
                del manifest.missing[host]
        is_last = part.test(test_id).left_on[-1:] in ([], [host])
        with _concluding(run, test_id) if is_last else run.editing_test(test_id) as (_, test):
            test.left_on = [other for other in test.left_on if other != host]
            test.rebooted, test.reason = test.rebooted or rebooted, why_unfinished or test.reason


def note_published(run: RunFolder, sent: TestRecord) -> None:
    with run.editing_test(sent.id) as (manifest, _):
        mark_published(manifest, [sent])


def mark_published(manifest: Manifest, sent: list[TestRecord]) -> None:
    """An attempt that has been replaced since it was sent is still to be published, with its marks."""
    keys = {(test.id, test.attempt, test.superseded) for test in sent}
    for test in manifest.attempts:
        test.published = test.published or (test.id, test.attempt, test.superseded) in keys


def note_spent(run: RunFolder, test_id: str, limit: Limit) -> None:
    """Record a test that is not run, because a limit of the campaign leaves nothing for it."""
    with run.editing_test(test_id) as (manifest, test):
        test.status, test.limit, test.playbook = "interrupted", limit, manifest.playbook
        test.reason = f"not run, because {limit} was reached"


def fail(run: RunFolder, test_id: str, reason: str) -> bool:
    """Return whether that is news: the first reason given for a test stands, and a lost host's tests only wait."""
    with run.editing_test(test_id) as (manifest, test):
        if test.is_over or (test.status == "pending" and test.host in manifest.missing):
            return False
        test.playbook = manifest.playbook
        test.status, test.reason, test.ended = "failed", reason, datetime.now(UTC)
        return True


def skip(run: RunFolder, test_id: str, phases: list[Phase], reason: str) -> None:
    """Record a test that cannot run, with a row for each of its steps."""
    folder = run.raw(run.part_with(test_id).test(test_id))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / JOURNAL).unlink(missing_ok=True)
    log = journal.Journal(folder)
    for phase in phases:
        if not phase.choice:
            for step in phase.steps:
                log.skip(phase.name, step, reason)
    log.write(End(log.now(), "skipped", reason))
    conclude(run, test_id)


def conclude(run: RunFolder, test_id: str) -> None:
    """Take a test's outcome and rows from its journal, however far that got. Repeating it adds nothing."""
    with _concluding(run, test_id):
        pass


@contextmanager
def _concluding(run: RunFolder, test_id: str) -> Iterator[tuple[Manifest, TestRecord]]:
    """Lend a test to be changed, and conclude it in the same write.

    Its rows reach the tables before that write. So after a kill the tables are not as they were noted, the test is
    still to be concluded, and doing so exports them anew.
    """
    with run.locked():
        if updating.can_append(run) and not run.part_with(test_id).test(test_id).in_tables:
            with run.editing_test(test_id) as (manifest, test):
                yield manifest, test
                _read_journals(run, manifest, test)
                updating.append(run, test)
        else:
            with run.editing() as manifest:
                yield manifest, (test := manifest.test(test_id))
                _read_journals(run, manifest, test)
                updating.export(run, manifest)
        updating.note_complete(run)


def _read_journals(run: RunFolder, manifest: Manifest, test: TestRecord) -> None:
    if test.generators and test.started:
        totals.write_journal(run, test)
    outcomes.read(run, test)
    test.warn_of(caveats.of_test(manifest, test))
    test.departures = departures.of_test(manifest, test)
    own_rows.write(run, manifest, test)
    test.in_tables, test.published = True, False
    updating.remove_running(run, test)


def rebuild_tables(run: RunFolder) -> None:
    run.manifest()
    with run.editing() as manifest:
        updating.rebuild(run, manifest)
