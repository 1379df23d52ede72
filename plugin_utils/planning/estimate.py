"""What a test will cost, as far as that can be known without measuring the drive."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import astuple, dataclass

from ...module_utils.schema import display
from ...module_utils.schema.spec import Job, Phase, Step
from ...module_utils.steady_state import RULES
from ..jobs.steps import PlannedJob, PlannedPhase, PlannedStep, first_numbers
from ..runs.test_record import PhaseCost
from .compiling import Recipe

# An interval in the journal and in the table; a step's job file and output; an I/O of a trace, on its way to the host.
_INTERVAL_BYTES = 2_000
_STEP_BYTES = 100_000
_LOGGED_IO_BYTES = 50
# A line of a log in fio's memory.
_LOADED_LINE_BYTES = 120
# fio draws each I/O's direction at random, so the writes of a mix can exceed their share by some standard errors.
_STANDARD_ERRORS = 6


@dataclass(frozen=True)
class Estimate:
    """The steps, time and data of a phase, or of several.

    `fill_bytes`, `graded_bytes`, `job_file_bytes` and `replayed_bytes` are the most that jobs write which end by size,
    and `untimed_bytes` is the most that those jobs read and write. `limited_bytes` is what timed jobs with a rate
    limit write at that rate. `writing_s` is the least time of the other timed jobs, weighted by their share of the
    drive's speed in writes. `memory_bytes` is on the host.
    """

    fewest_steps: int = 0
    most_steps: int = 0
    shortest_s: float = 0.0
    longest_s: float = 0.0
    fill_bytes: int = 0
    graded_bytes: int = 0
    job_file_bytes: int = 0
    replayed_bytes: int = 0
    untimed_bytes: int = 0
    untimed_replays: int = 0
    untimed_job_files: int = 0
    limited_bytes: float = 0.0
    writing_s: float = 0.0
    result_bytes: int = 0
    memory_bytes: int = 0

    def __add__(self, other: Estimate) -> Estimate:
        return Estimate(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))

    def time(self) -> PhaseCost:
        return PhaseCost(shortest_s=self.shortest_s, longest_s=self.longest_s, untimed_bytes=self.untimed_bytes)

    def step_count(self) -> str:
        return " to ".join(dict.fromkeys(f"{count:,}" for count in (self.fewest_steps, self.most_steps)))

    def duration(self) -> str:
        """Say how long the timed steps take, and name what takes as long as the drive needs."""
        span = " to ".join(dict.fromkeys(display.duration(seconds) for seconds in (self.shortest_s, self.longest_s)))
        amounts = {
            "filling": self.fill_bytes,
            "replaying": self.untimed_replays,
            "running job files": self.untimed_job_files,
        }
        if not (untimed := " and ".join(work for work, amount in amounts.items() if amount)):
            return span
        return f"{span}, plus {untimed}" if self.longest_s else f"the time for {untimed}"


def by_phase(recipe: Recipe) -> dict[str, Estimate]:
    """Return the cost of each phase in order. A name that comes again has the number of its first step after it."""
    found: dict[str, Estimate] = {}
    phases = recipe.planned()
    for phase, compiled, first in zip(phases, recipe.compiled(), first_numbers(phases), strict=False):
        key = f"{phase.name} {first}" if phase.name in found else phase.name
        found[key] = sum((_of_step(*pair, phase, recipe) for pair in steps_that_run(phase, compiled)), Estimate())
    return found


def steps_that_run(phase: PlannedPhase, compiled: Phase) -> Iterator[tuple[PlannedStep, Step]]:
    """Yield the steps of one round, as planned and as compiled. Of a choice, the heaviest stands for the chosen one."""
    pairs = [pair for pair in zip(phase.steps, compiled.steps, strict=True) if not pair[0].skip]
    yield from sorted(pairs, key=lambda pair: pair[1].threads)[-1:] if phase.choice else pairs


def _of_step(step: PlannedStep, compiled: Step, phase: PlannedPhase, recipe: Recipe) -> Estimate:
    fewest_rounds, shortest_s = earliest_end(step, phase)
    replay = step.replay
    ios = replay.ios if replay else 0
    rows = len(step.jobs) + 1 if len(step.jobs) > 1 else 1
    jobs = list(zip(step.jobs, compiled.jobs, strict=True))
    timed = [(planned, job) for planned, job in jobs if job.most_bytes is None and write_share(planned)]
    limits = [(planned, job, job.rate_limit("write")) for planned, job in timed]
    share = max((share_of_speed(planned) for planned, _, limit in limits if math.isinf(limit)), default=0.0)
    limited_bytes = sum(_at_its_rate(step, *one) for one in limits if math.isfinite(one[-1]))
    own = Estimate(
        fewest_steps=fewest_rounds,
        most_steps=phase.rounds,
        shortest_s=shortest_s * fewest_rounds,
        longest_s=step.known_s * phase.rounds,
        limited_bytes=limited_bytes * phase.rounds,
        writing_s=(shortest_s - step.idle_after_s) * fewest_rounds * share,
        result_bytes=(_STEP_BYTES + round(step.known_s / step.interval_s) * _INTERVAL_BYTES * rows) * phase.rounds
        + ios * _LOGGED_IO_BYTES,
        memory_bytes=ios * _LOADED_LINE_BYTES * (2 if replay and replay.lead_s else 1),
    )
    return sum((_of_sized_job(planned, job, recipe) for planned, job in jobs if job.most_bytes), own)


def _at_its_rate(step: PlannedStep, planned: PlannedJob, job: Job, bytes_per_s: float) -> float:
    """Return what a timed job writes at its rate. fio 3.25 first fills each queue, and does so again after a ramp."""
    unpaced_ios = planned.threads * (planned.queue_depth + 1) * (2 if step.ramp_s else 1)
    return bytes_per_s * (step.ramp_s + (job.most_s or 0)) + unpaced_ios * max(planned.sizes)


def _of_sized_job(planned: PlannedJob, job: Job, recipe: Recipe) -> Estimate:
    moved, written = job.most_bytes or 0, most_written(planned, job, recipe)
    if planned.replay:
        is_untimed = not planned.replay.lead_s
        return Estimate(replayed_bytes=written, untimed_replays=is_untimed, untimed_bytes=moved * is_untimed)
    if planned.as_written:
        is_untimed = job.most_s is None
        return Estimate(job_file_bytes=written, untimed_job_files=is_untimed, untimed_bytes=moved * is_untimed)
    if planned.amount:
        return Estimate(graded_bytes=written, untimed_bytes=moved)
    # A fill is stated in whole passes, although it ends at the last whole block.
    filled = max(moved, planned.passes * recipe.layout.capacity)
    return Estimate(fill_bytes=filled * planned.writes, untimed_bytes=filled)


def most_written(planned: PlannedJob, job: Job, recipe: Recipe) -> int:
    """Return the most that a job writes which ends by size."""
    moved, share = job.most_bytes or 0, write_share(planned)
    if planned.replay and recipe.trace:
        return moved - recipe.trace.read_bytes if recipe.trace.writes else 0
    if 0 < share < 1 and planned.as_written and planned.is_paced:
        return moved  # Its limits are for each direction, and can give it any mix.
    chance = _STANDARD_ERRORS * math.sqrt(share * (1 - share) * moved * max(planned.sizes))
    return min(moved, math.ceil(moved * share + chance))


def write_share(job: PlannedJob) -> float:
    return 0.0 if job.trim else (100 - job.read_pct) / 100


def share_of_speed(job: PlannedJob) -> float:
    """Return the share of a drive's speed at which a job writes, if no limit in IOPS or bytes holds it back."""
    return write_share(job) * (job.rate.amount / 100 if job.rate and job.rate.is_share else 1)


def earliest_end(step: PlannedStep, phase: PlannedPhase) -> tuple[int, float]:
    """Return the fewest rounds, and the step's shortest time in each."""
    stop_rule = phase.stop_rule
    if not stop_rule or not stop_rule.until:
        return phase.rounds, step.least_s
    values = max(
        stop_rule.after_values, RULES[stop_rule.rule].window if stop_rule.rule and "steady" in stop_rule.until else 0
    )
    if stop_rule.every is None:
        return min(phase.rounds, values), step.known_s
    return 1, min(step.known_s, max(stop_rule.after_s, values * stop_rule.every * step.interval_s))
