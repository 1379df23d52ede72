"""What is left of a run: the time that its tests will still take, and its `max_time` and `max_written`."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import chain

from ...module_utils.schema import display
from ...module_utils.schema.events import Interval, Limit
from ..campaign.model import Campaign
from .manifest import Manifest
from .test_record import PhaseCost, TestOutline, TestRecord


def seconds_left(manifest: Manifest) -> float | None:
    return (manifest.deadline - datetime.now(UTC)).total_seconds() if manifest.deadline else None


def bytes_left(manifest: Manifest, test: TestRecord) -> float | None:
    """Return the bytes that the test may still write, or None without a limit.

    The limit is each drive's, and a volume spreads its writes evenly.
    """
    if (limit := manifest.campaign.max_written) is None:
        return None
    drives = [
        [
            one
            for one in manifest.attempts
            if one.host == test.host and member.name in (other.name for other in one.prepared)
        ]
        for member in test.prepared
    ]
    # A runner stops by its own estimate, which can be a little ahead of the bytes that fio then reports.
    if any(one.playbook == manifest.playbook and one.limit == "max_written" for one in chain(*drives)):
        return 0.0
    used = max(sum(one.written_bytes / len(one.prepared) for one in attempts) for attempts in drives)
    return float(limit - used) * len(test.prepared)


def spent(manifest: Manifest, test: TestRecord) -> Limit | None:
    """Return the name of a limit that leaves nothing for the test."""
    left: dict[Limit, float | None] = {"max_time": seconds_left(manifest), "max_written": bytes_left(manifest, test)}
    return next((name for name, amount in left.items() if amount is not None and amount <= 0), None)


def costs_left(test: TestRecord, phase: str | None = None, interval: Interval | None = None) -> list[PhaseCost]:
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


def costs_waiting(campaign: Campaign, tests: Sequence[TestOutline]) -> list[PhaseCost]:
    """Return what those of a host's tests take that have not begun. Tests that run together count once."""
    waiting = {test.batch_in(campaign): test for test in tests if test.status == "pending"}
    begun = {test.batch_in(campaign) for test in tests if test.status == "running"}
    return [cost for batch, test in waiting.items() if batch not in begun for cost in test.costs.values()]


def describe_time(costs: list[PhaseCost]) -> str:
    """Say how long the phases take. That leaves out erases, whose length no drive announces.

    Fills and replays take as long as the drive needs, so with those only the least time is known.
    """
    shortest, longest = round(sum(cost.shortest_s for cost in costs)), round(sum(cost.longest_s for cost in costs))
    if untimed := sum(cost.untimed_bytes for cost in costs):
        return f"at least {display.duration(shortest)}" if shortest else f"the time for {display.decimal_size(untimed)}"
    return " to ".join(dict.fromkeys(map(display.duration, (shortest, longest))))
