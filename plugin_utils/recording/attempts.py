"""Which tests a host starts next, and giving one that did not succeed another attempt."""

from __future__ import annotations

from ..runs import budget
from ..runs.folder import RunFolder
from ..runs.manifest import Manifest
from ..runs.test_record import TestRecord
from ..tables import updating


def due(run: RunFolder, test_ids: list[str], restarts: int) -> tuple[list[str], bool]:
    """Return those of a host's tests that may start now, and whether any of them has just been renewed.

    `restarts` is how often one playbook starts a test again after its host has rebooted.
    """
    manifest = run.manifest()
    host = manifest.test(test_ids[0]).host
    if manifest.stopped or host in manifest.missing or any(host in test.left_on for test in manifest.tests):
        return [], False
    if is_renewed := any(_may_renew(manifest, manifest.test(one), restarts) for one in test_ids):
        with run.editing() as manifest:
            renew(run, manifest, test_ids, restarts)
    waiting = (test for test in map(manifest.test, test_ids) if test.status == "pending")
    if spent := {test.id: limit for test in waiting if (limit := budget.spent(manifest, test))}:
        with run.editing() as manifest:
            for test_id, limit in spent.items():
                test = manifest.test(test_id)
                test.status, test.limit, test.playbook = "interrupted", limit, manifest.playbook
                test.reason = f"not run, because {limit} was reached"
    return [one for one in test_ids if manifest.test(one).status == "pending"], is_renewed


def renew(run: RunFolder, manifest: Manifest, test_ids: list[str], restarts: int = 0) -> None:
    """Give another attempt to the tests that may have one.

    Call this within `run.editing`. An earlier attempt keeps its files and rows, and is published again with its marks.
    """
    for test in (test for test in manifest.tests if test.id in test_ids and test.playbook != manifest.playbook):
        if test.status == "running" and not test.left_on:
            test.status, test.reason = "interrupted", "its playbook ended before the runner had started"
    over = [test for test in manifest.tests if test.id in test_ids and _may_renew(manifest, test, restarts)]
    for test in over:
        manifest.tests[manifest.tests.index(test)] = test.next_attempt()
        test.superseded, test.published = True, False
        manifest.earlier_attempts.append(test)
    if any(test.in_tables for test in over):
        updating.join(run, manifest)


def _may_renew(manifest: Manifest, test: TestRecord, restarts: int) -> bool:
    if test.status not in ("failed", "interrupted") or test.left_on:
        return False
    tried = sum((one.id, one.playbook) == (test.id, manifest.playbook) for one in manifest.earlier_attempts)
    return test.playbook != manifest.playbook or (test.rebooted and tried < restarts)
