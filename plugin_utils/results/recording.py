"""The changes that a run makes to its folder, from its creation to each test's preparation, outcome and attempts.

A change of one test reads and writes only that test, and can be repeated after a kill.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ...module_utils.runner import journal
from ...module_utils.runner.workdir import JOURNAL
from ...module_utils.schema import display, layout
from ...module_utils.schema.codec import decode
from ...module_utils.schema.erasure import Erasure
from ...module_utils.schema.errors import LabError
from ...module_utils.schema.events import DriveState, End, Limit
from ...module_utils.schema.layout import Layout
from ...module_utils.schema.spec import Phase, StopRule
from ...module_utils.schema.survey import Survey
from ...module_utils.schema.volumes import Design, Share
from ..run import attempts, departures, outcomes, remaining
from ..run.folder import RunFolder
from ..run.manifest import SPARED, Manifest
from ..run.test_record import Member, PhaseCost, RigSettings, TestRecord
from ..traces import store as trace_store
from ..traces.reading import TraceFacts
from . import caution_rules, store


@dataclass(frozen=True)
class Preparation:
    """What has been done to each device, by its name. `driver` names the campaign's driver that is in place."""

    erasures: dict[str, Erasure] = field(default_factory=dict)
    layouts: dict[str, Layout] = field(default_factory=dict)
    conditions: dict[str, RigSettings] = field(default_factory=dict)
    driver: str | None = None

    @classmethod
    def from_results(cls, results: list[dict[str, Any]], driver: str | None = None) -> Preparation:
        """Gather what was done to a host's devices.

        Each of the `results` has what the roles returned: the devices `erased` and `formatted`, and `conditions`.
        """
        return cls(
            {item["name"]: decode(Erasure, item) for one in results for item in one.get("erased", [])},
            {item["name"]: Layout(**item["layout"]) for one in results for item in one.get("formatted", [])},
            {name: found for one in results for name, found in one.get("conditions", {}).items()},
            driver or None,
        )

    def check_driver(self, test: TestRecord) -> None:
        if test.driver and test.driver != self.driver:
            raise LabError(
                f"the driver {test.driver} is not in place; run the driver role with it as driver_trial first"
            )

    def record(self, manifest: Manifest, test: TestRecord) -> None:
        """Put what was read back from the device in place of what was planned."""
        members = [self.member(manifest, test, planned) for planned in test.prepared]
        erasures = [member.erase for member in members if member.erase]
        test.erase = min(erasures, key=lambda erasure: erasure.purge) if len(erasures) == len(members) else None
        if test.volume:
            test.volume.members = members
            test.layout = test.volume.layout()
        else:
            test.layout, test.conditions = members[0].layout, members[0].conditions

    def member(self, manifest: Manifest, test: TestRecord, planned: Member) -> Member:
        """Return one of a test's devices as it has been prepared."""
        name = planned.name
        formatted = self.layouts.get(name)
        if formatted and formatted.name == test.format and test.driver is None:
            _check_capacity(planned, formatted, manifest.device_of(test, name).survey)
        if not formatted or formatted.name != test.format:
            formatted = layout.unformatted(planned.layout, manifest.device_of(test, name).survey)
        found = {"layout": formatted, "erase": self.erasures.get(name), "conditions": self.conditions.get(name, {})}
        return planned.model_copy(update=found)


def _check_capacity(planned: Member, formatted: Layout, survey: Survey) -> None:
    """Refuse a drive that has changed its capacity by itself. A resize, or other sectors, can change it as planned."""
    sectors = survey.shape.sectors
    keeps_its_sectors = (formatted.sector_size, formatted.protection) == (sectors.size, sectors.protection)
    is_fixed = keeps_its_sectors and not (survey.resize or survey.presets)
    if is_fixed and not layout.is_near(formatted.capacity, planned.layout.capacity, survey):
        now, before = (display.size(one.capacity) for one in (formatted, planned.layout))
        raise LabError(
            f"device {planned.name!r}: the format {formatted.name!r} comes to {now} now, and was planned with "
            f"{before}; give the drive its capacity back, or start another run"
        )


def create(run: RunFolder, manifest: Manifest, traces: Mapping[Path, TraceFacts]) -> None:
    """Write a new run's folder. The manifest comes last, so a folder that has one is whole."""
    run.path.mkdir(parents=True, exist_ok=True)
    with run.locked():
        if run.manifest_path.exists():
            raise LabError(f"{run.path} was just taken by another run")
        for source, trace in traces.items():
            trace_store.keep(run.path, source, trace)
        store.export(run, manifest)
        run.save(manifest)
        store.note_complete(run)


def begin(run: RunFolder, test_id: str, prepared: Preparation) -> None:
    with run.editing_test(test_id) as (manifest, test):
        prepared.check_driver(test)
        unused = {name: one for name, one in prepared.erasures.items() if not _is_used(run, manifest, test.host, one)}
        replace(prepared, erasures=unused).record(manifest, test)
        test.status, test.started, test.playbook = "running", datetime.now(UTC), manifest.playbook


def _is_used(run: RunFolder, manifest: Manifest, host: str, erase: Erasure) -> bool:
    """An erase prepares one test: the next finds the device used.

    While tests have files of their own, the manifest lacks the other tests, and their erases are marked instead.
    """
    used = (one.erase for test in manifest.attempts if test.host == host for one in test.prepared)
    return erase in used or run.state.has_used(host, erase)


def note_steps(run: RunFolder, test_id: str, way: str, name: str) -> None:
    with run.editing_test(test_id) as (_, test):
        test.steps[way] = name


def note_course(run: RunFolder, test_id: str, costs: dict[str, PhaseCost], stop_rules: dict[str, StopRule]) -> None:
    """Note the phases that are left for an attempt which continues an earlier one."""
    with run.editing_test(test_id) as (_, test):
        test.costs, test.stop_rules = costs, stop_rules


def note_drive_state(run: RunFolder, test_id: str, state: DriveState | None) -> None:
    with run.editing_test(test_id) as (_, test):
        test.final_state = state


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


def spare_faulty_drives(run: RunFolder, manifest: Manifest, test_ids: list[str]) -> list[str]:
    """Skip those of these tests that would erase what has been found on a drive, and return them."""
    spared = [one for one in manifest.find_tests_on_faulty_drives() & {*test_ids} if not manifest.test(one).started]
    for test_id in (one for one in spared if manifest.test(one).status == "pending"):
        skip(run, test_id, [], SPARED)
    return spared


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
        if store.can_append(run) and not run.part_with(test_id).test(test_id).in_tables:
            with run.editing_test(test_id) as (manifest, test):
                yield manifest, test
                _read_journals(run, manifest, test)
                store.append(run, test)
        else:
            with run.editing() as manifest:
                yield manifest, (test := manifest.test(test_id))
                _read_journals(run, manifest, test)
                store.export(run, manifest)
        store.note_complete(run)


def _read_journals(run: RunFolder, manifest: Manifest, test: TestRecord) -> None:
    if test.generators and test.started:
        outcomes.write_journal(run, test)
    outcomes.read(run, test)
    if not test.has_succeeded:
        attempts.note_headway(run, manifest, test)
    test.warn_of(caution_rules.assess_test(manifest, test))
    test.departures = departures.list_departures(manifest, test)
    store.write_own_rows(run, manifest, test)
    test.in_tables, test.published = True, False
    store.remove_running(run, test)


def rebuild_tables(run: RunFolder) -> None:
    run.manifest()
    with run.editing() as manifest:
        store.rebuild(run, manifest)


def due_tests(run: RunFolder, test_ids: list[str], restarts: int) -> tuple[list[str], bool]:
    """Return those of a host's tests that may start now, and whether any of them has just been renewed.

    `restarts` is how often one playbook starts a test again after its host has rebooted.
    """
    host = run.host_of(test_ids[0])
    manifest = run.part_for(host)
    if manifest.stopped or host in manifest.missing or any(host in test.left_on for test in manifest.tests):
        return [], False
    if is_renewed := any(_may_renew(manifest, manifest.test(one), restarts) for one in test_ids):
        with run.editing() as manifest:
            renew_tests(run, manifest, test_ids, restarts)
    spared = spare_faulty_drives(run, manifest, test_ids)
    waiting = (test for test in map(manifest.test, test_ids) if test.status == "pending" and test.id not in spared)
    limits = {test.id: remaining.spent(manifest, test) for test in waiting}
    for test_id, limit in limits.items():
        if limit:
            note_spent(run, test_id, limit)
    return [test_id for test_id, limit in limits.items() if not limit], is_renewed


def renew_tests(run: RunFolder, manifest: Manifest, test_ids: list[str], restarts: int = 0) -> None:
    """Give another attempt to the tests that may have one.

    Call this within `run.editing`. An earlier attempt keeps its files and rows, and is published again with its marks.
    """
    named = set(test_ids)
    for test in (test for test in manifest.tests if test.id in named and test.playbook != manifest.playbook):
        if test.status == "running" and not test.left_on:
            test.status, test.reason = "interrupted", "its playbook ended before the runner had started"
    over = [test for test in manifest.tests if test.id in named and _may_renew(manifest, test, restarts)]
    attempts.renew(manifest, over)
    if any(test.in_tables for test in over):
        store.export(run, manifest)


def _may_renew(manifest: Manifest, test: TestRecord, restarts: int) -> bool:
    if test.status not in ("failed", "interrupted") or test.left_on or test.faults:
        return False
    tried = sum((one.id, one.playbook) == (test.id, manifest.playbook) for one in manifest.earlier_attempts)
    return test.playbook != manifest.playbook or (test.rebooted and tried < restarts and not test.is_inconclusive)
