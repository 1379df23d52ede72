"""What is left of a test whose earlier attempts have finished some loads, and the way back to the next load's state.

It is cut from the test's compiled steps, so that a later version goes on with what was planned.
"""

from __future__ import annotations

import itertools
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from ...module_utils.schema.layout import Layout
from ...module_utils.schema.spec import Phase, Step, StopRule
from ..fio.steps import PlannedPhase, PlannedStep
from ..methods.base import Method
from ..methods.fill import FILL
from ..methods.matrix import SETTLE
from ..methods.precondition import PHASE, GradedAmounts
from ..run.headway import RECONDITION, REWRITE, FinishedLoad, Headway, LeftDrive, identify_load, is_load, list_ways
from ..run.test_record import TestRecord

# A drive that rests can clean all of its spare, and its collector then turns over once in about two spares.
_SPARES_TO_REGAIN = 2
# A short preconditioning is not outdone. Its time limit must leave room for what is written again.
_MOST_OF_THE_PRECONDITIONING = 0.5


class Rest(NamedTuple):
    """The phases that an attempt runs, as the method described them and as they were compiled."""

    planned: list[PlannedPhase]
    phases: list[Phase]


@dataclass(frozen=True)
class _Item:
    """One step of the whole test, with its phase. A load that an earlier attempt has `finished` is not measured."""

    phase: str
    stop_rule: StopRule | None
    planned: PlannedStep
    step: Step
    finished: FinishedLoad | None

    @property
    def is_due(self) -> bool:
        return is_load(self.step.labels) and not self.finished and not self.step.skip

    @property
    def is_settling(self) -> bool:
        return self.stop_rule is not None and self.stop_rule.of_one_load

    @property
    def ways(self) -> set[str]:
        jobs = (job.labels for job in self.step.jobs)
        return list_ways(jobs, precedes_preconditioning=self.step.labels.precedes_preconditioning)


def find_rest(method: Method, test: TestRecord, planned: list[PlannedPhase], phases: list[Phase]) -> Rest:
    """Return the loads that are still to be measured, with what prepares the drive for them."""
    earlier = test.earlier or Headway()
    items = _list_items(earlier, planned, phases)
    peaks = {item.step.number: item.finished.iops for item in items if item.finished}
    needed = _choose_settling(list(_choose_steps(method, items)))
    if test.as_left:
        needed = _from_where_it_was_left(needed, test.as_left, test.layout)
    needed = _name_settling_on(needed, earlier.last_settling)
    numbers = {item.step.number: number for number, item in enumerate(needed, earlier.last_step + 1)}
    rest = Rest([], [])
    for name, group in itertools.groupby(needed, key=lambda item: item.phase):
        own = list(group)
        steps = [_renumber(item, numbers, peaks) for item in own]
        rest.planned.append(PlannedPhase(name, [item.planned for item in own], stop_rule=own[0].stop_rule))
        rest.phases.append(Phase(name, steps, stop_rule=own[0].stop_rule))
    return rest


def suits_next_load(method: Method, earlier: Headway, planned: list[PlannedPhase], phases: list[Phase]) -> bool:
    """Tell whether the drive has been written in no other way than an undisturbed test has by its next load."""
    items, written = _list_items(earlier, planned, phases), set(earlier.drive.ways if earlier.drive else ())
    if (first := next((place for place, item in enumerate(items) if item.is_due), None)) is None:
        return True
    is_unsure = earlier.drive is not None and earlier.drive.may_lack_a_step
    if method.IS_CUMULATIVE:
        return not (written or is_unsure)
    if is_unsure and any(job.trim for job in items[first].planned.jobs):
        return False
    return written <= {way for item in items[: first + 1] if item.phase != FILL for way in item.ways}


def _list_items(earlier: Headway, planned: list[PlannedPhase], phases: list[Phase]) -> list[_Item]:
    """Two loads of one test can have one key, as two stages of a job file do that have one name."""
    finished: dict[str, deque[FinishedLoad]] = defaultdict(deque)
    for load in earlier.loads:
        finished[load.key].append(load)
    items = []
    for described, phase in zip(planned, phases, strict=True):
        for pair in zip(described.steps, phase.steps, strict=True):
            own = finished[identify_load(pair[1].labels)] if is_load(pair[1].labels) else None
            items.append(_Item(phase.name, phase.stop_rule, *pair, own.popleft() if own else None))
    return items


def _choose_steps(method: Method, items: list[_Item]) -> Iterator[_Item]:
    """Leave out the finished loads, and whatever prepares for no other. A step that cannot run keeps its row."""
    for place, item in enumerate(items):
        later = (other for other in itertools.islice(items, place, None) if other.is_due)
        if not item.finished:
            if item.step.skip or any(later):
                yield item
        elif any(_needs_writes_of(method, item, other) for other in later if item.ways):
            labels = replace(item.step.labels, measured=False, cell=None, load=None)
            step, described = replace(item.step, labels=labels), replace(item.planned, measured=False)
            yield replace(item, phase=REWRITE, planned=described, step=step)


def _needs_writes_of(method: Method, finished: _Item, due: _Item) -> bool:
    """Tell whether a load's state comes from what an earlier one wrote, as that of a job file's later stage does."""
    before, now = finished.planned, due.planned
    is_another_stage = before.cell and now.cell and before.cell.pattern != now.cell.pattern
    return method.IS_CUMULATIVE or bool(
        before.workload == now.workload and before.jobs[0].as_written and is_another_stage
    )


def _choose_settling(items: list[_Item]) -> list[_Item]:
    """Leave out the settling of finished loads. The next one makes up for what that would have had to write."""
    named = {item.step.labels.settled_in for item in items if not item.step.skip}
    chosen, owed = [], 0.0
    for item in items:
        if not (item.is_settling and item.stop_rule):
            chosen.append(item)
        elif item.phase not in named:
            owed = max(owed, item.stop_rule.drive_writes)
        else:
            chosen.append(replace(item, stop_rule=_writing_at_least(item.stop_rule, owed)))
            owed = 0.0
    return chosen


def _writing_at_least(rule: StopRule, drive_writes: float) -> StopRule:
    if drive_writes <= rule.drive_writes:
        return rule
    return replace(rule, drive_writes=drive_writes, until=["steady", "written"])


def _from_where_it_was_left(items: list[_Item], drive: LeftDrive, layout: Layout) -> list[_Item]:
    """Leave out the preparation that the drive has had. If that includes the preconditioning, it has rested since.

    It is then loaded as it last was before the next load, until it has regained that state.
    """
    rest = [item for item in items if item.phase not in drive.phases]
    preconditioning = next((item for item in items if item.phase == PHASE and PHASE in drive.phases), None)
    if preconditioning is None:
        return rest
    place = next(place for place, item in enumerate(rest) if not item.step.skip)
    if rest[place].is_settling:
        longest_s = max(rest[place].step.runtime_s or 0, preconditioning.step.runtime_s or 0)
        rest[place] = _regaining(_lasting(rest[place], longest_s), drive, layout)
        return rest
    return [_regaining(replace(preconditioning, phase=RECONDITION), drive, layout), *rest]


def _lasting(item: _Item, runtime_s: float) -> _Item:
    """Return a timed step that may take longer."""
    more_s = runtime_s - (item.step.runtime_s or 0)
    jobs = [replace(job, most_s=job.most_s and job.most_s + more_s) for job in item.step.jobs]
    job_file = item.step.job_file.with_runtime(runtime_s)
    step = replace(item.step, runtime_s=runtime_s, jobs=jobs, job_file=job_file)
    return replace(item, planned=replace(item.planned, runtime_s=runtime_s), step=step) if more_s else item


def _regaining(item: _Item, drive: LeftDrive, layout: Layout) -> _Item:
    amount = _SPARES_TO_REGAIN * GradedAmounts.from_layout(layout).graded / item.step.labels.unit_wear
    if drive.preconditioning_writes is not None:
        amount = min(amount, drive.preconditioning_writes * _MOST_OF_THE_PRECONDITIONING)
    rule = item.stop_rule and replace(
        item.stop_rule,
        min_drive_writes=None,
        fast_drive_writes=None,
        graded_in=None,
        until=["steady"],
        after_s=0.0,
        drive_writes=max(amount, item.stop_rule.drive_writes),
        regains=True,
        former_iops=drive.levels.get(identify_load(item.step.labels)),
    )
    return replace(item, stop_rule=rule)


def _name_settling_on(items: list[_Item], last: int) -> list[_Item]:
    """Give each settling phase a name that no earlier attempt has used, where it may have meant another load."""
    settlings = (item.phase for item in items if item.is_settling)
    names = {old: f"{SETTLE}-{number}" for number, old in enumerate(settlings, last + 1)}

    def renamed(item: _Item) -> _Item:
        labels = replace(item.step.labels, settled_in=names.get(item.step.labels.settled_in or ""))
        jobs = [replace(job, labels=replace(job.labels, settled_in=labels.settled_in)) for job in item.step.jobs]
        return replace(item, phase=names.get(item.phase, item.phase), step=replace(item.step, labels=labels, jobs=jobs))

    return list(map(renamed, items))


def _renumber(item: _Item, numbers: dict[int, int], peaks: dict[int, list[float]]) -> Step:
    """Give a step its number in this attempt, and its rate if that is a share of a peak which has been measured."""
    step = item.step
    if step.peak_step in peaks:
        step = replace(step.at_shares_of(peaks[step.peak_step]), peak_step=None)
    number, shape = numbers[step.number], step.name.rpartition("-")[2]
    peak_step = numbers.get(step.peak_step or 0)
    return replace(step, number=number, name=f"{number:03}-{item.phase}-{shape}", peak_step=peak_step)
