"""The verdict on each drive, from all gates, its faults and its unfinished tests."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator

from ..methods.integrity import INTEGRITY
from ..run.manifest import DriveVerdict, Ground, Manifest, worst
from . import summary
from .judging import Check, Evidence, Judging

Place = tuple[str, str]

# Every drive is held to these two, as if they were gates.
_KEEPS_ITS_DATA, _ENDS_ITS_TESTS = "Keeps its data", "Completes its tests"
# JSON has no infinity, which is the loss of a fault.
_ENDLESS_LOSS = 1e9


def judge(evidence: Evidence, judgings: list[Judging]) -> list[DriveVerdict]:
    """Return a verdict for each drive that anything was found of. A large run keeps only the grounds that decided."""
    manifest = evidence.results.manifest
    found: dict[Place, dict[int, list[Check]]] = defaultdict(lambda: defaultdict(list))
    of_gates = (one.checks_by_drive() for one in judgings)
    each = [_check_data(manifest), _check_ends(evidence), *of_gates]
    titles = [_KEEPS_ITS_DATA, _ENDS_ITS_TESTS, *(one.gate.title for one in judgings)]
    for number, own in enumerate(each):
        for check in own:
            if check.place:
                found[check.place][number].append(check)
    verdicts = []
    for (host, device), by_gate in found.items():
        grounds = [_sum_up(titles[number], own) for number, own in by_gate.items()]
        status = worst(one.status for one in grounds)
        verdicts.append(DriveVerdict(host=host, device=device, status=status, grounds=grounds))
    if summary.is_large(manifest):
        verdicts.sort(key=lambda one: -max(-math.inf if own.loss is None else own.loss for own in one.grounds))
        for verdict in verdicts:
            verdict.grounds = verdict.deciding
    return verdicts


def _check_data(manifest: Manifest) -> Iterator[Check]:
    """A test of integrity has no figure, and so counts as having passed without any margin."""
    yield from (Check("failed", (one.host, one.drive), f"it {one.text}", math.inf) for one in manifest.faults)
    for test in manifest.tests:
        if test.method == INTEGRITY and test.integrity and test.status == "ok":
            yield Check("passed", (test.host, test.device), summary.describe_integrity(test.integrity).rstrip("."), 0)


def _check_ends(evidence: Evidence) -> Iterator[Check]:
    """A drive has not passed while one of its tests lacks an answer, even if no gate looks at that test."""
    manifest = evidence.results.manifest
    for test in (test for test in manifest.tests if not (test.has_succeeded or test.faults)):
        if not any(gate.is_incumbent(test.host, test.device) for gate in evidence.gates):
            text = f"the test's outcome is {test.outcome}" + (f": {test.reason}" if test.reason else "")
            yield Check.on_test(test, "inconclusive", text).with_remedies(evidence.remedy_of_resuming())


def _sum_up(gate: str, own: list[Check]) -> Ground:
    """Return the worst miss among one gate's checks of a drive, or else the result that came closest to missing."""
    status = worst(one.status for one in own)
    alike = [one for one in own if one.status == status]
    first = max(alike, key=lambda one: one.loss)
    return Ground(
        gate=gate,
        status=status,
        subject=list(first.subject),
        text=first.text,
        count=len(alike),
        loss=None if first.loss == -math.inf else min(first.loss, _ENDLESS_LOSS),
        remedies=list(dict.fromkeys(remedy for one in alike for remedy in one.remedies)),
    )
