"""What a test will cost: what is known without measuring, and a forecast from the drive's datasheet."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from ...module_utils.integrity.pattern import Order
from ...module_utils.precision import least_phase_s
from ...module_utils.schema import display
from ...module_utils.schema.integrity import EARLIEST_SHARE, IntegrityPlan
from ...module_utils.schema.spec import Job, Phase, Step
from ...module_utils.steady_state import RULES, SATURATED
from ..campaign.datasheet import Datasheet
from ..fio.steps import PlannedJob, PlannedPhase, PlannedStep
from ..methods.integrity import INTEGRITY
from ..run.test_record import PhaseCost, TestRecord
from .compile import PlannedCase

# An interval in the journal and in the table; a step's job file and output; an I/O of a trace, on its way to the host.
_INTERVAL_BYTES = 2_000
_STEP_BYTES = 100_000
_LOGGED_IO_BYTES = 50
# A line of a log in fio's memory.
_LOADED_LINE_BYTES = 120
# fio draws each I/O's direction at random, so the writes of a mix can exceed their share by some standard errors.
_STANDARD_ERRORS = 6

ASSUMED_SPEED = 100e6


@dataclass(frozen=True)
class Estimate:
    """The steps, time and data of a phase, or of several.

    `fill_bytes`, `graded_bytes`, `job_file_bytes` and `replayed_bytes` are the most that jobs write which end by size,
    and `untimed_bytes` is the most that those jobs read and write. `limited_bytes` is what timed jobs with a rate
    limit write at that rate. `writing_s` is the least time of the other timed jobs, weighted by their share of the
    drive's speed in writes. `pass_bytes` is what the passes of an integrity test write. `memory_bytes` is on the host.
    """

    fewest_steps: int = 0
    most_steps: int = 0
    shortest_s: float = 0.0
    longest_s: float = 0.0
    fill_bytes: int = 0
    graded_bytes: int = 0
    job_file_bytes: int = 0
    replayed_bytes: int = 0
    pass_bytes: int = 0
    untimed_bytes: int = 0
    untimed_replays: int = 0
    untimed_job_files: int = 0
    limited_bytes: float = 0.0
    writing_s: float = 0.0
    result_bytes: int = 0
    memory_bytes: int = 0

    def __add__(self, other: Estimate) -> Estimate:
        return Estimate(**{name: mine + getattr(other, name) for name, mine in vars(self).items()})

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
            "jobs that end by size": self.untimed_job_files,
            "checking the data": self.pass_bytes,
        }
        if not (untimed := " and ".join(work for work, amount in amounts.items() if amount)):
            return span
        return f"{span}, plus {untimed}" if self.longest_s else f"the time for {untimed}"


def by_phase(definition: PlannedCase) -> dict[str, Estimate]:
    """Return the cost of each phase in order. A name that comes again has the number of its first step after it."""
    found: dict[str, Estimate] = {}
    for phase, compiled in zip(definition.planned(), definition.compiled(), strict=True):
        key = f"{phase.name} {compiled.steps[0].number}" if phase.name in found else phase.name
        found[key] = sum(
            (_estimate_step(*pair, phase, definition) for pair in steps_that_run(phase, compiled)), Estimate()
        )
    if integrity := definition.integrity():
        found[INTEGRITY] = _estimate_passes(integrity, definition.targets)
    return found


def _estimate_passes(plan: IntegrityPlan, targets: int) -> Estimate:
    """After each interruption, all is read again. Its load is timed, and the pass ends with a whole sweep."""
    written, read = _count_bytes(plan)
    count = len(plan.interruptions)
    steps = sum(len(one.interruptions) or 1 for one in plan.passes)
    return Estimate(
        fewest_steps=steps,
        most_steps=steps,
        shortest_s=count * plan.load_s * EARLIEST_SHARE,
        longest_s=count * plan.load_s,
        writing_s=count * plan.load_s * EARLIEST_SHARE,
        pass_bytes=written * targets,
        untimed_bytes=(written + read) * targets,
        result_bytes=_STEP_BYTES * steps,
    )


def _count_bytes(plan: IntegrityPlan, *, only_random: bool = False) -> tuple[int, int]:
    """Return what the passes write to one target, apart from the timed loads, and what they read."""
    written = read = 0
    for index, planned in enumerate(plan.passes):
        own = Order(replace(planned, share=0) if planned.interruptions else planned, index).planned_bytes()
        written += own if planned.is_random or not only_random else 0
        read += planned.span * (len(planned.interruptions) or 1) + 2 * own * planned.reads_too
    return written, read


def steps_that_run(phase: PlannedPhase, compiled: Phase) -> Iterator[tuple[PlannedStep, Step]]:
    """Yield the steps of one round, as planned and as compiled. Of a choice, the heaviest stands for the chosen one."""
    pairs = [pair for pair in zip(phase.steps, compiled.steps, strict=True) if not pair[0].skip]
    yield from sorted(pairs, key=lambda pair: pair[1].threads)[-1:] if phase.choice else pairs


def _estimate_step(step: PlannedStep, compiled: Step, phase: PlannedPhase, definition: PlannedCase) -> Estimate:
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
    return sum((_estimate_sized_job(planned, job, definition) for planned, job in jobs if job.most_bytes), own)


def _at_its_rate(step: PlannedStep, planned: PlannedJob, job: Job, bytes_per_s: float) -> float:
    """Return what a timed job writes at its rate. fio 3.25 first fills each queue, and does so again after a ramp."""
    unpaced_ios = planned.threads * (planned.queue_depth + 1) * (2 if step.ramp_s else 1)
    return bytes_per_s * (step.ramp_s + (job.most_s or 0)) + unpaced_ios * max(planned.sizes)


def _estimate_sized_job(planned: PlannedJob, job: Job, definition: PlannedCase) -> Estimate:
    moved, written = job.most_bytes or 0, most_written(planned, job, definition)
    if planned.replay:
        is_untimed = not planned.replay.lead_s
        return Estimate(replayed_bytes=written, untimed_replays=is_untimed, untimed_bytes=moved * is_untimed)
    if planned.as_written:
        is_untimed = job.most_s is None
        return Estimate(job_file_bytes=written, untimed_job_files=is_untimed, untimed_bytes=moved * is_untimed)
    if planned.amount:
        return Estimate(graded_bytes=written, untimed_bytes=moved)
    # A fill is stated in whole passes, although it ends at the last whole block.
    filled = max(moved, planned.passes * definition.layout.capacity)
    return Estimate(fill_bytes=filled * planned.writes, untimed_bytes=filled)


def most_written(planned: PlannedJob, job: Job, definition: PlannedCase) -> int:
    """Return the most that a job writes which ends by size."""
    moved, share = job.most_bytes or 0, write_share(planned)
    if planned.replay and definition.trace:
        return moved - definition.trace.read_bytes if definition.trace.writes else 0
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
    if stop_rule.precision:
        return 1, min(step.known_s, least_phase_s(stop_rule))
    return 1, min(step.known_s, max(stop_rule.after_s, values * stop_rule.every * step.interval_s))


class Forecast(NamedTuple):
    """What tests take if all that can end by itself does so at once, and the `more_s` that they take if nothing does.

    `worn_bytes` are the `written_bytes`, with each indirection unit counted whole.
    """

    seconds: float
    written_bytes: float
    worn_bytes: float
    more_s: float = 0.0


class Speeds(NamedTuple):
    """The bytes a second of a drive's random writes in whole indirection units, its sequential writes and its reads."""

    random: float
    sequential: float
    reading: float

    @classmethod
    def claimed(cls, datasheet: Datasheet, unit: int | None) -> Speeds:
        """Once a drive is saturated, it takes about as many bytes in random writes of any size."""
        size = max(datasheet.rated_size("write_iops"), unit or 0)
        random = datasheet.write_iops * size if datasheet.write_iops else datasheet.write_bandwidth or ASSUMED_SPEED
        sequential = datasheet.write_bandwidth or random
        return cls(random, sequential, datasheet.read_bandwidth or sequential)


def forecast_drive(tests: Iterable[tuple[TestRecord, PlannedCase]], datasheet: Datasheet) -> Forecast:
    """Return the forecast for the tests of one drive. In a volume, it takes an even share of the writes."""
    known: dict[object, Forecast] = {}
    parts = []
    for test, definition in tests:
        if definition.kind not in known:
            drives = len(test.prepared)
            speeds = Speeds.claimed(datasheet, definition.layout.indirection_unit)
            whole = _forecast_test(definition, Speeds(*(speed * drives for speed in speeds)))
            shared = {"written_bytes": whole.written_bytes / drives, "worn_bytes": whole.worn_bytes / drives}
            known[definition.kind] = whole._replace(**shared)
        parts.append(known[definition.kind])
    return _total(parts)


def _total(parts: Iterable[Forecast]) -> Forecast:
    return Forecast(*map(sum, zip(Forecast(0, 0, 0), *parts, strict=True)))


def _forecast_test(definition: PlannedCase, speeds: Speeds) -> Forecast:
    parts: list[Forecast] = []
    for phase, compiled in zip(definition.planned(), definition.compiled(), strict=True):
        steps = list(steps_that_run(phase, compiled))
        part, rule = _total(_forecast_step(*pair, phase, definition, speeds) for pair in steps), phase.stop_rule
        graded_s = parts[-1].seconds if rule and rule.graded_in else 0
        longest_s = sum(step.known_s for step, _ in steps) * phase.rounds - graded_s
        if rule and SATURATED in rule.until and part.written_bytes:
            needed = (rule.fast_drive_writes or rule.min_drive_writes or 0) * definition.layout.capacity
            factor = max(1, min(needed / part.worn_bytes, longest_s / part.seconds))
            part = Forecast(*(amount * factor for amount in part))
        parts.append(part._replace(more_s=max(0.0, longest_s - part.seconds)))
    if plan := definition.integrity():
        (written, read), (scattered, _) = _count_bytes(plan), _count_bytes(plan, only_random=True)
        seconds = scattered / speeds.random + (written - scattered) / speeds.sequential + read / speeds.reading
        timed_s = len(plan.interruptions) * plan.load_s * (1 + EARLIEST_SHARE) / 2
        all_written = written * definition.targets + timed_s * speeds.random
        parts.append(Forecast(seconds * definition.targets + timed_s, all_written, all_written))
    return _total(parts)


def _forecast_step(
    step: PlannedStep, compiled: Step, phase: PlannedPhase, definition: PlannedCase, speeds: Speeds
) -> Forecast:
    """Return a step's part in the shortest course of its phase. One that waits for saturation lasts an interval."""
    rounds, seconds = earliest_end(step, phase)
    seconds = seconds or (step.interval_s if step.runtime_s else 0.0)
    timed: list[tuple[float, float, float]] = []
    sized: list[Forecast] = []
    for planned, job in zip(step.jobs, compiled.jobs, strict=True):
        wear = job.labels.unit_wear
        speed = speeds.sequential if planned.access == "sequential" else speeds.random / wear
        if job.most_bytes is None:
            timed.append((speed * share_of_speed(planned), job.rate_limit("write"), wear))
        elif not planned.trim:
            sized.append(_forecast_sized_job(planned, job, definition, speed, speeds.reading))
    rate = _share_drive([(speed, limit) for speed, limit, _ in timed])
    worn_rate = _share_drive([(speed * wear, limit * wear) for speed, limit, wear in timed])
    written = rate * (seconds - step.idle_after_s) + sum(part.written_bytes for part in sized)
    worn = worn_rate * (seconds - step.idle_after_s) + sum(part.worn_bytes for part in sized)
    return Forecast(max([seconds, *(part.seconds for part in sized)]) * rounds, written * rounds, worn * rounds)


def _share_drive(jobs: list[tuple[float, float]]) -> float:
    """Return the speed of jobs that run side by side. Each has its speed when alone, and its limit."""
    return min(sum(map(min, jobs)), max((speed for speed, _ in jobs), default=0))


def _forecast_sized_job(
    planned: PlannedJob, job: Job, definition: PlannedCase, write_speed: float, read_speed: float
) -> Forecast:
    written = most_written(planned, job, definition)
    read = (job.most_bytes or 0) - written
    amounts = {"write": written, "read": read}
    at_rates = (amount / limit for name, amount in amounts.items() if (limit := job.rate_limit(name)))
    seconds = max([written / write_speed + read / read_speed, *at_rates])
    done = min(1.0, (job.most_s or math.inf) / seconds)
    return Forecast(seconds * done, written * done, written * done * job.labels.unit_wear)
