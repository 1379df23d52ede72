"""What a test will cost, as far as that can be known without measuring the drive."""

from __future__ import annotations

from dataclasses import astuple, dataclass

from ...module_utils.schema import display
from ...module_utils.steady_state import RULES
from ..jobs.steps import PlannedPhase, PlannedStep, first_numbers
from ..runs.test_record import PhaseCost
from .compiling import Recipe

# An interval in the journal and in the table; a step's job file and output; an I/O of a trace, on its way to the host.
_INTERVAL_BYTES = 2_000
_STEP_BYTES = 100_000
_LOGGED_IO_BYTES = 50
# A line of a log in fio's memory.
_LOADED_LINE_BYTES = 120


@dataclass(frozen=True)
class Estimate:
    """The steps, time and data of a phase, or of several.

    `writing_s` is the timed steps' length, each weighted by its share of writes, and `streaming_s` is the sequential
    part of that. `memory_bytes` is on the host.
    """

    fewest_steps: int = 0
    most_steps: int = 0
    shortest_s: float = 0.0
    longest_s: float = 0.0
    fill_bytes: int = 0
    read_bytes: int = 0
    untimed_replays: int = 0
    replayed_bytes: int = 0
    writing_s: float = 0.0
    streaming_s: float = 0.0
    result_bytes: int = 0
    memory_bytes: int = 0

    def __add__(self, other: Estimate) -> Estimate:
        return Estimate(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))

    def time(self) -> PhaseCost:
        untimed = self.fill_bytes + self.read_bytes + (self.replayed_bytes if self.untimed_replays else 0)
        return PhaseCost(shortest_s=self.shortest_s, longest_s=self.longest_s, untimed_bytes=untimed)

    def step_count(self) -> str:
        return " to ".join(dict.fromkeys(f"{count:,}" for count in (self.fewest_steps, self.most_steps)))

    def duration(self) -> str:
        """Say how long the timed steps take, and name what takes as long as the drive needs."""
        span = " to ".join(dict.fromkeys(display.duration(seconds) for seconds in (self.shortest_s, self.longest_s)))
        amounts = {"filling": self.fill_bytes, "replaying": self.untimed_replays}
        if not (untimed := " and ".join(work for work, amount in amounts.items() if amount)):
            return span
        return f"{span}, plus {untimed}" if self.longest_s else f"the time for {untimed}"


def by_phase(recipe: Recipe) -> dict[str, Estimate]:
    """Return the cost of each phase in order. A name that comes again has the number of its first step after it."""
    found: dict[str, Estimate] = {}
    phases = recipe.planned()
    for phase, first in zip(phases, first_numbers(phases), strict=False):
        steps = (step for step in (phase.steps[:1] if phase.choice else phase.steps) if not step.skip)
        key = f"{phase.name} {first}" if phase.name in found else phase.name
        found[key] = sum((_of_step(step, phase, recipe) for step in steps), Estimate())
    return found


def _of_step(step: PlannedStep, phase: PlannedPhase, recipe: Recipe) -> Estimate:
    fewest_rounds, shortest_s = _earliest_end(step, phase)
    replay = step.replay
    ios = replay.ios if replay else 0
    writer = min(step.jobs, key=lambda job: (job.trim, job.read_pct))
    sized = [(job.sized_bytes(recipe.layout.capacity), job.read_pct / 100) for job in step.jobs if not job.trim]
    writing_s = (
        0 if replay or writer.trim else (shortest_s - step.idle_after_s) * fewest_rounds * (100 - writer.read_pct) / 100
    )
    rows = len(step.jobs) + 1 if len(step.jobs) > 1 else 1
    return Estimate(
        fewest_steps=fewest_rounds,
        most_steps=phase.rounds,
        shortest_s=shortest_s * fewest_rounds,
        longest_s=step.known_s * phase.rounds,
        fill_bytes=sum(round(size * (1 - reads)) for size, reads in sized),
        read_bytes=sum(round(size * reads) for size, reads in sized),
        untimed_replays=bool(replay and not replay.lead_s),
        replayed_bytes=recipe.trace.write_bytes if replay and recipe.trace else 0,
        writing_s=writing_s,
        streaming_s=writing_s if writer.access == "sequential" else 0.0,
        result_bytes=(_STEP_BYTES + round(step.known_s / step.interval_s) * _INTERVAL_BYTES * rows) * phase.rounds
        + ios * _LOGGED_IO_BYTES,
        memory_bytes=ios * _LOADED_LINE_BYTES * (2 if replay and replay.lead_s else 1),
    )


def _earliest_end(step: PlannedStep, phase: PlannedPhase) -> tuple[int, float]:
    """Return the fewest rounds, and the step's shortest time in each."""
    stop_rule = phase.stop_rule
    if not stop_rule or not stop_rule.until:
        return phase.rounds, step.known_s
    values = max(
        stop_rule.after_values, RULES[stop_rule.rule].window if stop_rule.rule and "steady" in stop_rule.until else 0
    )
    if stop_rule.every is None:
        return min(phase.rounds, values), step.known_s
    return 1, min(step.known_s, max(stop_rule.after_s, values * stop_rule.every * step.interval_s))
