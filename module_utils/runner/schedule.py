"""Which step comes next: rounds until their stop rule ends them, and steps that earlier results choose."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..schema.events import Figures, Swings, Verdict
from ..schema.spec import Choice, Phase, Spec, Step
from ..swings import find_largest
from .journal import Journal
from .phase_tracker import PhaseTracker
from .step_tracker import StepTracker

_GRAIN = 2**20
_MARGIN = 1.25
_GENEROSITY = 2
# Four lanes of PCIe 5.
_FASTEST_BYTES_PER_S = 16e9


@dataclass(frozen=True)
class ScheduledStep:
    phase: str
    step: Step
    tracker: PhaseTracker | None
    step_tracker: StepTracker | None = None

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
            phase.name: PhaseTracker(phase, phase.stop_rule, spec.layout.capacity, lambda: self._swings)
            for phase in spec.phases
            if phase.stop_rule
        }
        self._swings: Swings | None = spec.swings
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
        if scheduled.step_tracker:
            self._swings = find_largest([self._swings, scheduled.step_tracker.swings])
        if scheduled.tracker:
            scheduled.tracker.take_point(scheduled.step, figures, seconds)
            if scheduled.tracker.is_complete:
                result = scheduled.tracker.result()
                self._swings = find_largest([self._swings, result.swings])
                self._journal.write(Verdict(self._journal.now(), scheduled.phase, result))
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
                own = StepTracker(paced, paced.precision, lambda: self._swings) if paced.precision else None
                yield ScheduledStep(phase.name, paced.in_round(number, len(phase.steps)), tracker, own)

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


# Where sequential I/O goes on, so that a step does not return to the blocks that the last one just wrote.
#
# fio wraps round to the offset at which it started, so a step can only continue if the rest of each thread's region is
# enough for it. Otherwise it takes the whole region.


class Cursor:
    def __init__(self) -> None:
        self._share = 0.0
        self._bytes_per_s = 0.0

    def note_rate(self, step: Step, bytes_per_s: float | None) -> None:
        if step.region_bytes and bytes_per_s:
            self._bytes_per_s = bytes_per_s

    def advance(self, step: Step, seconds: float, bytes_per_s: float | None) -> None:
        """Move past a step that runs for `seconds`.

        The next step is placed before a short one has shown its rate. The cursor then moves generously, since
        skipping blocks does no harm, and leaves at least half of the rest.
        """
        if not step.region_bytes:
            return
        left = 1 - self._share
        if bytes_per_s:
            self._bytes_per_s = bytes_per_s
            self._share += _covered(step, bytes_per_s * seconds) % left
        else:
            assumed = _GENEROSITY * self._bytes_per_s or _FASTEST_BYTES_PER_S
            self._share += min(_covered(step, assumed * seconds), left / 2)

    def place(self, step: Step) -> str:
        """Return the job options that start the step at the cursor."""
        if not step.region_bytes:
            return ""
        needed = _covered(step, self._bytes_per_s * step.least_s)
        if step.precision:
            # How long it will run is not known, so it has at least half of the region to go round in.
            needed = max(needed, 0.5 / _MARGIN)
        offset = math.ceil(self._share * step.region_bytes / _GRAIN) * _GRAIN
        # fio would let the last I/O reach past the end of a range that is not whole blocks.
        block = step.labels.block_size or 1
        left = (step.region_bytes - offset) // block * block
        if not offset or needed * _MARGIN > 1 - self._share or left < step.jobs[0].mean_block_size * 2:
            self._share = 0.0
            return ""
        return f"; continue where the last sequential step ended\noffset={offset}\nsize={left * step.targets}\n"


def _covered(step: Step, size: float) -> float:
    """Return the share of its regions that a step covers by moving so many bytes."""
    return size / (step.threads * step.targets * (step.region_bytes or 1))
