"""Which step comes next: rounds until their stop rule ends them, and steps that earlier results choose."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..schema.events import Figures, Verdict
from ..schema.spec import Choice, Phase, Spec, Step
from .journal import Journal
from .phase_tracker import PhaseTracker


@dataclass(frozen=True)
class ScheduledStep:
    phase: str
    step: Step
    tracker: PhaseTracker | None

    @property
    def is_surplus(self) -> bool:
        """Tell whether it belongs to a round that has turned out not to be needed."""
        return self.tracker is not None and self.tracker.excludes(self.step.round)


class Schedule:
    """The steps of a test in their order. Steps that are skipped go straight to the journal.

    The schedule runs ahead of the verdicts, so that the device stays loaded.
    """

    def __init__(self, spec: Spec, journal: Journal) -> None:
        self.is_finished = False
        self._journal = journal
        self._trackers = {
            phase.name: PhaseTracker(phase, phase.stop_rule, spec.layout.capacity)
            for phase in spec.phases
            if phase.stop_rule
        }
        self._abandoned = False
        self._peaks: dict[int, list[float]] = {step.peak_step: [] for step in _steps(spec) if step.peak_step}
        self._steps = (scheduled for phase in spec.phases for scheduled in self._steps_of(phase))
        self._next: ScheduledStep | None = None

    def peek(self) -> ScheduledStep | None:
        """Return the next step, or None when all are done or while the next one waits for a result."""
        while self._next is None or self._next.is_surplus or self._next.step.skip:
            if self._next and self._next.step.skip:
                self._journal.skip(self._next.phase, self._next.step, self._next.step.skip)
            try:
                self._next = next(self._steps)
            except StopIteration:
                self._next, self.is_finished = None, True
            if self._next is None:
                break
        return self._next

    def advance(self) -> None:
        self._next = None

    def take(self, scheduled: ScheduledStep, figures: Figures, seconds: float, jobs: Iterable[Figures] = ()) -> None:
        """Take in the point of a step that ended well. Points must come in order, and none be surplus."""
        if scheduled.step.number in self._peaks:
            self._peaks[scheduled.step.number] = [one["iops"] or 0.0 for one in list(jobs) or [figures]]
        if scheduled.tracker:
            scheduled.tracker.take_point(scheduled.step, figures, seconds)
            if scheduled.tracker.is_complete:
                self._journal.write(Verdict(self._journal.now(), scheduled.phase, scheduled.tracker.result()))
        else:
            for tracker in self._trackers.values():
                tracker.take_other(scheduled.phase, scheduled.step, figures, seconds)

    def abandon(self) -> Iterator[ScheduledStep]:
        """Yield what is left of the round under way, and the first round of each later phase."""
        self._abandoned = True
        while scheduled := self.peek():
            self.advance()
            yield scheduled

    def _steps_of(self, phase: Phase) -> Iterator[ScheduledStep | None]:
        if phase.choice:
            yield from self._chosen(phase, phase.choice)
            return
        tracker = self._trackers.get(phase.name)
        for number in range(1, phase.rounds + 1):
            if (tracker and tracker.excludes(number)) or (self._abandoned and number > 1):
                return
            for step in phase.steps:
                while step.peak_step and not (step.skip or self._peaks[step.peak_step] or self._abandoned):
                    yield None
                peaks = self._peaks.get(step.peak_step or 0)
                paced = step.at_shares_of(peaks) if peaks else step
                yield ScheduledStep(phase.name, paced.in_round(number, len(phase.steps)), tracker)

    def _chosen(self, phase: Phase, choice: Choice) -> Iterator[ScheduledStep | None]:
        source = self._trackers[choice.phase]
        while not source.is_complete:
            if self._abandoned:
                return
            yield None
        if (index := source.choose(choice)) is None:
            reason = f"no load had a mean latency under {choice.latency_limit_us / 1000:g} ms"
            self._journal.skip(phase.name, phase.steps[choice.slots.index(choice.base_slot)], reason)
        else:
            yield ScheduledStep(phase.name, phase.steps[index], None)


def _steps(spec: Spec) -> Iterator[Step]:
    return (step for phase in spec.phases for step in phase.steps)
