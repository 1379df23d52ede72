"""How long tests will still take."""

from __future__ import annotations

from ...module_utils.schema import display
from ...module_utils.schema.events import Interval
from .manifest import Manifest
from .test_record import PhaseCost, TestRecord


def of_test(test: TestRecord, phase: str | None = None, interval: Interval | None = None) -> list[PhaseCost]:
    """Return what is left of a test, after the latest `interval` of this `phase` if it has begun.

    A fill that is under way is taken to keep its speed.
    """
    if interval is None or phase is None or phase not in test.costs:
        return list(test.costs.values())
    # A phase whose name comes again has the number of its first step after that name.
    places = [(key.partition(" "), place) for place, key in enumerate(test.costs)]
    current = max(place for (name, _, first), place in places if name == phase and int(first or 0) <= interval.step)
    now, *later = list(test.costs.values())[current:]
    rate = interval.figures["bytes_per_s"]
    if now.untimed_bytes and not rate:
        return [now, *later]
    extra_s = (now.untimed_bytes / rate if rate else 0) - interval.elapsed_s
    return [PhaseCost(shortest_s=max(0, now.shortest_s + extra_s), longest_s=max(0, now.longest_s + extra_s)), *later]


def of_waiting(manifest: Manifest, host: str) -> list[PhaseCost]:
    """Tests that run together count once."""
    waiting = {
        manifest.batch_of(test): test for test in manifest.tests if test.host == host and test.status == "pending"
    }
    begun = {manifest.batch_of(test) for test in manifest.tests if test.status == "running"}
    return [cost for batch, test in waiting.items() if batch not in begun for cost in test.costs.values()]


def words(costs: list[PhaseCost]) -> str:
    """Say how long the phases take. That leaves out erases, whose length no drive announces.

    Fills and replays take as long as the drive needs, so with those only the least time is known.
    """
    shortest, longest = round(sum(cost.shortest_s for cost in costs)), round(sum(cost.longest_s for cost in costs))
    if untimed := sum(cost.untimed_bytes for cost in costs):
        return f"at least {display.duration(shortest)}" if shortest else f"the time for {display.decimal_size(untimed)}"
    return " to ".join(dict.fromkeys(map(display.duration, (shortest, longest))))
