"""Which tests a host starts next, and giving one that did not succeed another attempt."""

from __future__ import annotations

from ..runs import budget
from ..runs.folder import RunFolder
from ..runs.manifest import Manifest
from ..runs.test_record import TestRecord
from ..tables import updating
from . import changes


def due(run: RunFolder, test_ids: list[str], restarts: int) -> tuple[list[str], bool]:
    """Return those of a host's tests that may start now, and whether any of them has just been renewed.

    `restarts` is how often one playbook starts a test again after its host has rebooted.
    """
    host = run.host_of(test_ids[0])
    manifest = run.part_for(host)
    if manifest.stopped or host in manifest.missing or any(host in test.left_on for test in manifest.tests):
        return [], False
    if is_renewed := any(_may_renew(manifest, manifest.test(one), restarts) for one in test_ids):
        with run.editing() as manifest:
            renew(run, manifest, test_ids, restarts)
    waiting = (test for test in map(manifest.test, test_ids) if test.status == "pending")
    limits = {test.id: budget.spent(manifest, test) for test in waiting}
    for test_id, limit in limits.items():
        if limit:
            changes.note_spent(run, test_id, limit)
    return [test_id for test_id, limit in limits.items() if not limit], is_renewed


def renew(run: RunFolder, manifest: Manifest, test_ids: list[str], restarts: int = 0) -> None:
    """Give another attempt to the tests that may have one.

    Call this within `run.editing`. An earlier attempt keeps its files and rows, and is published again with its marks.
    """
    named = set(test_ids)
    for test in (test for test in manifest.tests if test.id in named and test.playbook != manifest.playbook):
        if test.status == "running" and not test.left_on:
            test.status, test.reason = "interrupted", "its playbook ended before the runner had started"
    over = [test for test in manifest.tests if test.id in named and _may_renew(manifest, test, restarts)]
    for test in over:
        manifest.tests[manifest.tests.index(test)] = test.next_attempt()
        test.superseded, test.published = True, False
        manifest.earlier_attempts.append(test)
    if any(test.in_tables for test in over):
        updating.export(run, manifest)


def _may_renew(manifest: Manifest, test: TestRecord, restarts: int) -> bool:
    if test.status not in ("failed", "interrupted") or test.left_on:
        return False
    tried = sum((one.id, one.playbook) == (test.id, manifest.playbook) for one in manifest.earlier_attempts)
    return test.playbook != manifest.playbook or (test.rebooted and tried < restarts)
