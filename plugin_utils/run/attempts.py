"""The attempts at one test: what each keeps for the next, and how they are read as one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from ...module_utils.schema.events import Event, Point, StepStart
from ...module_utils.unwritten import share_after
from ..cautions import Code
from ..methods.fill import FILL
from ..methods.matrix import ALONE, SETTLE
from ..methods.precondition import GRADED_PHASE, PHASE
from . import journals, outcomes
from .folder import RunFolder
from .headway import RECONDITION, FinishedLoad, Headway, LeftDrive, identify_load, is_load, list_ways
from .manifest import Manifest
from .soundness import add_health
from .test_record import TestRecord

PHASES_OF_LOADS = ("measure", ALONE)

_Step = tuple[StepStart, Point | None]


def note_headway(run: RunFolder, manifest: Manifest, test: TestRecord) -> None:
    """Note what another attempt need not do again, from the journal of one that has been concluded."""
    test.kept, test.headway = [], None
    # An earlier release stored no steps, and measured under other conditions. A faulty drive gets no other attempt.
    if not (manifest.method_of(test).KEEPS_LOADS and test.started and test.steps) or test.faults:
        return
    record: list[Event] = [one for one in journals.read(run.raw(test)) if isinstance(one, StepStart | Point)]
    points = {one.step: one for one in record if isinstance(one, Point)}
    starts = sorted((one for one in record if isinstance(one, StepStart)), key=lambda one: one.step)
    steps = [(one, points.get(one.step)) for one in starts if not one.skipped]
    finished, earlier = _list_finished(steps), test.earlier or Headway()
    loads = [
        FinishedLoad(
            key=identify_load(step.labels, len(test.generators) or 1),
            iops=[one["iops"] or 0.0 for one in [job.figures for job in (point.jobs or {}).values()] or [figures]],
        )
        for step, point in finished
        if is_load(step.labels) and (figures := point.figures)
    ]
    drive = _describe_drive(test, steps, record)
    if loads or drive or test.earlier:
        settlings = (int(one.phase.removeprefix(f"{SETTLE}-")) for one in starts if one.phase.startswith(SETTLE))
        is_closed = journals.has_ended(run.raw(test))
        test.headway = Headway(
            loads=[*earlier.loads, *loads],
            last_step=max([earlier.last_step, *(one.step for one in starts)]),
            last_settling=max([earlier.last_settling, *settlings]),
            unclosed={
                name: one.after or one.before for name, one in test.health.items() if not (is_closed and one.after)
            },
            swings=test.swings,
            drive=drive,
        )
    if loads or drive:
        test.kept = [step.step for step, _ in finished]


def _is_ok(point: Point | None) -> bool:
    return point is not None and point.status == "ok"


def _list_finished(steps: list[_Step]) -> list[tuple[StepStart, Point]]:
    """Return the steps that ran to their end. One that follows a preparation which failed is not among them."""
    found = []
    for step, point in steps:
        if point and _is_ok(point):
            found.append((step, point))
        elif not is_load(step.labels):
            break
    return found


def _describe_drive(test: TestRecord, steps: list[_Step], record: list[Event]) -> LeftDrive | None:
    """Return None unless the drive is in a state that a load could start from.

    A fill or a preconditioning that was cut short leaves it in none, nor do trims and the check of its data.
    """
    before = test.as_left
    preparing = [(step, point) for step, point in steps if step.phase in (FILL, GRADED_PHASE, PHASE)]
    phases = [*(before.phases if before else [FILL, GRADED_PHASE] if test.reused else [])]
    phases += dict.fromkeys(step.phase for step, _ in preparing)
    has_verdict = PHASE in test.phase_results or not any(step.phase != FILL for step, _ in preparing)
    has_trims = any(job.read_pct is None for step, _ in steps for job in step.labels_of_jobs)
    is_prepared = has_verdict and all(_is_ok(point) for _, point in preparing) and (PHASE in phases or not test.reused)
    if not (test.final_state and test.ended and is_prepared and (steps or before)) or has_trims or test.integrity:
        return None
    ways, levels = set(before.ways if before else ()), dict(before.levels if before else {})
    written = before.preconditioning_writes if before else None
    for step, point in (one for one in steps if one[0].phase != FILL):
        ways |= list_ways(step.labels_of_jobs, precedes_preconditioning=step.labels.precedes_preconditioning)
        if (result := test.phase_results.get(step.phase)) and not test.stop_rules[step.phase].regains:
            verdicts = (one for one in (result.saturation, *result.variables.values()) if one and one.steady)
            levels |= {identify_load(step.labels): one.average for one in list(verdicts)[:1] if one.average}
        if step.phase == PHASE and point and point.figures and not test.reused:
            written = (point.figures["write_bytes_per_s"] or 0) * (point.duration_s or 0) / test.layout.capacity
    return LeftDrive(
        state=test.final_state,
        time=test.ended.timestamp(),
        layout=test.layout,
        phases=phases,
        ways=sorted(ways),
        levels=levels,
        preconditioning_writes=written,
        saturation=before.saturation if before and PHASE in before.phases else test.saturation,
        unwritten_share=share_after(record, test.layout.capacity, test.unwritten_at_first),
        may_lack_a_step=test.rebooted,
    )


def renew(manifest: Manifest, tests: list[TestRecord]) -> None:
    """Put another attempt in the place of each of these, which is then to be published again with its marks."""
    fresh = {test.id: test.next_attempt() for test in tests}
    manifest.tests = [fresh.get(test.id, test) for test in manifest.tests]
    for test in tests:
        test.superseded, test.published = True, False
    manifest.earlier_attempts += tests


def list_kept(manifest: Manifest, test: TestRecord) -> list[TestRecord]:
    """Return the attempts before this one that have kept any steps."""
    earlier = manifest.earlier_attempts if test.earlier else []
    return [one for one in earlier if one.id == test.id and one.attempt < test.attempt and one.kept]


def group_kept(manifest: Manifest) -> list[tuple[TestRecord, list[TestRecord]]]:
    """Return the last attempt at each test that has been continued, with the earlier ones that have kept any steps."""
    by_id: dict[str, list[TestRecord]] = defaultdict(list)
    for one in (one for one in manifest.earlier_attempts if one.kept):
        by_id[one.id].append(one)
    return [(test, by_id[test.id]) for test in manifest.tests if test.id in by_id]


def join(manifest: Manifest) -> None:
    """Put each test that has been continued in place of its last attempt. The manifest must then not be stored."""
    joined = {test.id: as_one(test, earlier) for test, earlier in group_kept(manifest) if not test.is_joined}
    if joined:
        manifest.tests = [joined.get(test.id, test) for test in manifest.tests]


def as_one(last: TestRecord, earlier: list[TestRecord]) -> TestRecord:
    """Return the last attempt at a test, with what is true of the earlier ones that have a part in its results."""
    followers = [*earlier[1:], last] if earlier else []
    every = [*(one for one, after in zip(earlier, followers, strict=True) if one.own_loads or after.as_left), last]
    # Loads that came before a preconditioning which was cut short have no part in the verdict on saturation.
    is_judged = any(PHASE in one.phase_results for one in every)
    judged = [one for one in every if not is_judged or PHASE in one.phase_results or one.as_left]
    warnings = dict.fromkeys(
        (code, text)
        for one in every
        for code, text in zip(one.cautions, one.warnings, strict=False)
        if code != Code.NOT_SATURATED or any(one is other for other in judged)
    )
    whole = {
        "is_joined": True,
        "cautions": [code for code, _ in warnings],
        "warnings": [text for _, text in warnings],
        "verdict": outcomes.headline([one.verdict for one in every if one.verdict]),
        "saturation": outcomes.headline([one.saturation for one in judged if one.saturation]),
        "health": add_health([one.health for one in (*earlier, last)]),
        "throttled": any(one.throttled for one in every),
        "cells": {step: cell for one in every for step, cell in (one.cells or {}).items()},
        "stop_rules": {phase: rule for one in every for phase, rule in one.stop_rules.items()},
        "phase_results": {phase: result for one in every for phase, result in one.phase_results.items()},
    }
    return last.model_copy(update=whole)


def describe_preparations(test: TestRecord, steps: Iterable[StepStart]) -> dict[int, str]:
    """Return the column `preparation` by step, for the loads of an attempt: how it began, and the phases since."""
    if test.as_left:
        words = ["as the attempt before left it"]
    else:
        words = ["reused" if test.reused else f"erased by {test.erase.method}" if test.erase else "not erased"]
    found = {}
    for step in (step for step in steps if not step.skipped):
        if is_load(step.labels):
            found[step.step] = ", ".join(words)
        elif (name := SETTLE if step.labels.cell and step.phase != RECONDITION else step.phase) not in words:
            words.append(name)
    return found
