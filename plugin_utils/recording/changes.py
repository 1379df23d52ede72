"""The changes that a run makes to its folder, from its creation to each test's outcome."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

from ...module_utils.runner import journal
from ...module_utils.runner.folder import JOURNAL
from ...module_utils.schema.errors import LabError
from ...module_utils.schema.events import End
from ...module_utils.schema.spec import Phase
from ...module_utils.schema.volumes import Design, Share
from ..runs import departures, differences
from ..runs.folder import RunFolder
from ..runs.manifest import Manifest
from ..runs.test_record import TestRecord
from ..tables import caveats, updating
from ..tables.columns import Row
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
        updating.join(run, manifest)
        run.save(manifest)


def note_prepared(run: RunFolder, test_id: str, prepared: Preparation) -> None:
    """Keep what was read back from a test's devices, for when the same playbook starts it."""
    with run.editing() as manifest:
        test = manifest.test(test_id)
        test.prepared_by = None
        prepared.record(manifest, test)
        test.prepared_by = manifest.playbook


def begin(run: RunFolder, test_id: str, prepared: Preparation) -> Manifest:
    """Return the part of the manifest for the test's host."""
    with run.editing() as manifest:
        test = manifest.test(test_id)
        prepared.check_driver(test)
        prepared.record(manifest, test)
        test.status, test.started, test.playbook = "running", datetime.now(UTC), manifest.playbook
        if (repeat := manifest.repeat_of) and test.id in repeat.conditions:
            found = differences.between(repeat.conditions[test.id], test.all_conditions, f"{test.host}: ")
            repeat.differences = list(dict.fromkeys([*repeat.differences, *found]))
    return manifest.part_for(test.host)


def note_intervals(run: RunFolder, rows: list[Row]) -> None:
    with run.locked():
        updating.add_running(run, rows)


def note_volume(run: RunFolder, test_id: str, design: Design, share: Share | None) -> None:
    with run.editing() as manifest:
        if volume := manifest.test(test_id).volume:
            volume.design, volume.share = design, share


def note_on_host(run: RunFolder, test_id: str, host: str) -> None:
    with run.editing() as manifest:
        test = manifest.test(test_id)
        test.left_on = list(dict.fromkeys([*test.left_on, host]))


def note_started(run: RunFolder, test_id: str, generator: str) -> None:
    with run.editing() as manifest:
        for one in manifest.test(test_id).generators:
            one.started = one.started or one.name == generator


def note_together(run: RunFolder, test_ids: list[str]) -> None:
    if len(test_ids) > 1:
        with run.editing() as manifest:
            for test_id in test_ids:
                manifest.test(test_id).together = [other for other in test_ids if other != test_id]


def note_missing(run: RunFolder, host: str, reason: str) -> None:
    with run.editing() as manifest:
        manifest.missing.setdefault(host, reason)


def note_collected(run: RunFolder, test_id: str, host: str, why_unfinished: str | None, *, rebooted: bool) -> None:
    """Note that a test's files have come from one of its hosts. The test is concluded with the last of its hosts."""
    with run.editing() as manifest:
        test = manifest.test(test_id)
        manifest.missing.pop(host, None)
        is_last = test.left_on[-1:] in ([], [host])
        test.left_on = [other for other in test.left_on if other != host]
        test.rebooted, test.reason = test.rebooted or rebooted, why_unfinished or test.reason
        if is_last:
            _conclude(run, manifest, test)


def fail(run: RunFolder, test_id: str, reason: str) -> bool:
    """Return whether that is news: the first reason given for a test stands, and a lost host's tests only wait."""
    with run.editing() as manifest:
        test = manifest.test(test_id)
        if test.is_over or (test.status == "pending" and test.host in manifest.missing):
            return False
        test.playbook = manifest.playbook
        test.status, test.reason, test.ended = "failed", reason, datetime.now(UTC)
        return True


def skip(run: RunFolder, test_id: str, phases: list[Phase], reason: str) -> None:
    """Record a test that cannot run, with a row for each of its steps."""
    folder = run.raw(run.manifest().test(test_id))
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
    with run.editing() as manifest:
        _conclude(run, manifest, manifest.test(test_id))


def _conclude(run: RunFolder, manifest: Manifest, test: TestRecord) -> None:
    if test.generators and test.started:
        totals.write_journal(run, test)
    outcomes.read(run, test)
    test.warn_of(caveats.of_test(manifest, test))
    test.departures = departures.of_test(manifest, test)
    test.published = False
    updating.add(run, manifest, test)


def rebuild_tables(run: RunFolder) -> None:
    run.manifest()
    with run.editing() as manifest:
        updating.rebuild(run, manifest)
