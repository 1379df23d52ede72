"""How long a plan takes on each drive and how much it writes, if the drive is as fast as its datasheet claims."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

from ...module_utils.schema.spec import Job, Step
from ...module_utils.steady_state import SATURATED
from ..config.datasheet import Claims
from ..jobs.steps import PlannedJob, PlannedPhase, PlannedStep
from ..runs.test_record import TestRecord
from . import estimate
from .compiling import Recipe

ASSUMED_SPEED = 100e6


class Forecast(NamedTuple):
    seconds: float
    written_bytes: float


class Speeds(NamedTuple):
    """The bytes a second of a drive's random writes, its sequential writes and its reads."""

    random: float
    sequential: float
    reading: float

    @classmethod
    def claimed(cls, claims: Claims) -> Speeds:
        """Once a drive is saturated, it takes about as many bytes in random writes of any size."""
        random = claims.write_iops * 4096 if claims.write_iops else claims.write_bandwidth or ASSUMED_SPEED
        sequential = claims.write_bandwidth or random
        return cls(random, sequential, claims.read_bandwidth or sequential)


def forecast_drive(tests: Iterable[tuple[TestRecord, Recipe]], claims: Claims) -> Forecast:
    """Return the forecast for the tests of one drive. In a volume, it takes an even share of the writes."""
    known: dict[object, Forecast] = {}
    parts = []
    for test, recipe in tests:
        if recipe.kind not in known:
            drives = len(test.prepared)
            whole = _of_test(recipe, Speeds(*(speed * drives for speed in Speeds.claimed(claims))))
            known[recipe.kind] = Forecast(whole.seconds, whole.written_bytes / drives)
        parts.append(known[recipe.kind])
    return _total(parts)


def _total(parts: Iterable[Forecast]) -> Forecast:
    seconds, written = zip(Forecast(0, 0), *parts, strict=True)
    return Forecast(sum(seconds), sum(written))


def _of_test(recipe: Recipe, speeds: Speeds) -> Forecast:
    parts: list[Forecast] = []
    for phase, compiled in zip(recipe.planned(), recipe.compiled(), strict=True):
        steps = list(estimate.steps_that_run(phase, compiled))
        part, rule = _total(_of_step(*pair, phase, recipe, speeds) for pair in steps), phase.stop_rule
        if rule and SATURATED in rule.until and part.written_bytes:
            graded_s = parts[-1].seconds if rule.graded_in else 0
            longest_s = sum(step.known_s for step, _ in steps) * phase.rounds - graded_s
            needed = (rule.fast_drive_writes or rule.min_drive_writes or 0) * recipe.layout.capacity
            factor = max(1, min(needed / part.written_bytes, longest_s / part.seconds))
            part = Forecast(part.seconds * factor, part.written_bytes * factor)
        parts.append(part)
    return _total(parts)


def _of_step(step: PlannedStep, compiled: Step, phase: PlannedPhase, recipe: Recipe, speeds: Speeds) -> Forecast:
    """Return a step's part in the shortest course of its phase. One that waits for saturation lasts an interval."""
    rounds, seconds = estimate.earliest_end(step, phase)
    seconds = seconds or (step.interval_s if step.runtime_s else 0.0)
    timed: list[tuple[float, float]] = []
    sized: list[Forecast] = []
    for planned, job in zip(step.jobs, compiled.jobs, strict=True):
        speed = speeds.sequential if planned.access == "sequential" else speeds.random
        if job.most_bytes is None:
            timed.append((speed * estimate.share_of_speed(planned), job.rate_limit("write")))
        elif not planned.trim:
            sized.append(_of_sized_job(planned, job, recipe, speed, speeds.reading))
    # Jobs side by side share the drive.
    rate = min(sum(min(pair) for pair in timed), max((speed for speed, _ in timed), default=0))
    written = rate * (seconds - step.idle_after_s) + sum(part.written_bytes for part in sized)
    return Forecast(max([seconds, *(part.seconds for part in sized)]) * rounds, written * rounds)


def _of_sized_job(planned: PlannedJob, job: Job, recipe: Recipe, write_speed: float, read_speed: float) -> Forecast:
    written = estimate.most_written(planned, job, recipe)
    read = (job.most_bytes or 0) - written
    amounts = {"write": written, "read": read}
    at_rates = (amount / limit for name, amount in amounts.items() if (limit := job.rate_limit(name)))
    seconds = max([written / write_speed + read / read_speed, *at_rates])
    done = min(1.0, (job.most_s or math.inf) / seconds)
    return Forecast(seconds * done, written * done)
