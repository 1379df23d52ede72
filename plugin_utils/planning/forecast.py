"""How long a plan takes on each drive and how much it writes, if the drive is as fast as its datasheet claims."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from ...module_utils.schema import display
from ...module_utils.steady_state import SATURATED
from ..config.datasheet import Claims
from ..jobs.steps import PlannedPhase
from . import estimate
from .compiling import Recipe
from .estimate import Estimate

if TYPE_CHECKING:
    from .plan import Plan


class Forecast(NamedTuple):
    seconds: float
    written_bytes: float


def lines(plan: Plan) -> Iterator[str]:
    for (host, name), (seconds, written) in by_drive(plan).items():
        yield (
            f"At its claimed speeds, {name} on {host} takes about {display.duration(seconds)} without erases, "
            f"and {display.decimal_size(written)} are written to it."
        )


def by_drive(plan: Plan) -> dict[tuple[str, str], Forecast]:
    """Return a forecast for each drive that claims both speeds of writing, and is in no volume."""
    in_volumes = {(t.record.host, one.name) for t in plan.tests if t.record.volume for one in t.record.prepared}
    found: dict[tuple[str, str], Forecast] = {}
    known: dict[object, Forecast] = {}
    for test in plan.tests:
        place = (test.record.host, test.record.device)
        claims = plan.manifest.claims.get(place[0], {}).get(place[1])
        if claims and claims.write_iops and claims.write_bandwidth and place not in in_volumes and not test.skip:
            if (key := (place, test.recipe.kind)) not in known:
                known[key] = _of_test(test.recipe, claims)
            before = found.get(place, Forecast(0, 0))
            found[place] = Forecast(
                before.seconds + known[key].seconds, before.written_bytes + known[key].written_bytes
            )
    return found


def _of_test(recipe: Recipe, claims: Claims) -> Forecast:
    costs = zip(recipe.planned(), estimate.by_phase(recipe).values(), strict=True)
    parts = [_of_phase(phase, cost, claims, recipe.layout.capacity) for phase, cost in costs]
    return Forecast(sum(part.seconds for part in parts), sum(part.written_bytes for part in parts))


def _of_phase(phase: PlannedPhase, cost: Estimate, claims: Claims, capacity: int) -> Forecast:
    """Once a drive is saturated, it takes about as many bytes in random writes of any size."""
    random, streaming = (claims.write_iops or 0) * 4096, claims.write_bandwidth or 0
    is_random = all(job.access == "random" for step in phase.steps for job in step.jobs)
    timed = (cost.writing_s - cost.streaming_s) * random + cost.streaming_s * streaming
    sized = cost.fill_bytes + cost.replayed_bytes
    speed = random if is_random else streaming
    seconds = cost.shortest_s + cost.fill_bytes / speed + cost.read_bytes / (claims.read_bandwidth or streaming)
    stop_rule = phase.stop_rule
    if stop_rule and SATURATED in stop_rule.until:
        lacking = (stop_rule.fast_drive_writes or stop_rule.min_drive_writes or 0) * capacity - timed
        more_s = min(max(0.0, lacking / speed), cost.longest_s - cost.shortest_s)
        seconds, timed = seconds + more_s, timed + more_s * speed
    return Forecast(seconds, sized + timed)
