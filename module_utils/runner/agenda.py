"""Which step comes next: rounds, until their referee ends them, and steps chosen by earlier results."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ..fio.metrics import Figures
from .journal import Journal
from .referee import Referee
from .spec import Choice, Phase, Spec, Step


@dataclass(frozen=True)
class Turn:
    phase: str
    step: Step
    referee: Referee | None

    @property
    def is_surplus(self) -> bool:
        """Whether it belongs to a round that has turned out not to be needed."""
        return self.referee is not None and self.referee.excludes(self.step.round)


class Agenda:
    """It runs ahead of the verdicts, so that the device stays loaded. Steps that are skipped go to the journal."""

    def __init__(self, spec: Spec, journal: Journal) -> None:
        self.is_finished = False
        self._journal = journal
        self._referees = {
            phase.name: Referee(phase, phase.judging, spec.layout.capacity) for phase in spec.phases if phase.judging
        }
        self._abandoned = False
        self._turns = (turn for phase in spec.phases for turn in self._turns_of(phase))
        self._next: Turn | None = None

    def peek(self) -> Turn | None:
        """None when finished, or while the next step depends on results that are still to come."""
        while self._next is None or self._next.is_surplus or self._next.step.skip:
            if self._next and self._next.step.skip:
                self._journal.skip(self._next.phase, self._next.step, self._next.step.skip)
            try:
                self._next = next(self._turns)
            except StopIteration:
                self._next, self.is_finished = None, True
            if self._next is None:
                break
        return self._next

    def advance(self) -> None:
        self._next = None

    def take(self, turn: Turn, figures: Figures, seconds: float) -> None:
        """Take in the point of a step that ended well. Points must come in order, and none be surplus."""
        if turn.referee:
            turn.referee.take_point(turn.step, figures, seconds)
            if turn.referee.is_complete:
                self._journal.write("verdict", phase=turn.phase, **turn.referee.record())

    def abandon(self) -> Iterator[Turn]:
        """What is left of the round under way, and the first round of each later phase."""
        self._abandoned = True
        while turn := self.peek():
            self.advance()
            yield turn

    def _turns_of(self, phase: Phase) -> Iterator[Turn | None]:
        if phase.choice:
            yield from self._chosen(phase, phase.choice)
            return
        referee = self._referees.get(phase.name)
        for number in range(1, phase.rounds + 1):
            if (referee and referee.excludes(number)) or (self._abandoned and number > 1):
                return
            for step in phase.steps:
                yield Turn(phase.name, step.in_round(number, len(phase.steps)), referee)

    def _chosen(self, phase: Phase, choice: Choice) -> Iterator[Turn | None]:
        source = self._referees[choice.phase]
        while not source.is_complete:
            if self._abandoned:
                return
            yield None
        if (index := source.choose(choice)) is None:
            reason = f"no load had a mean latency under {choice.latency_limit_us / 1000:g} ms"
            self._journal.skip(phase.name, phase.steps[choice.slots.index(choice.base_slot)], reason)
        else:
            yield Turn(phase.name, phase.steps[index], None)
