"""What a plan will write to each drive, against its rated endurance and the campaign's limits."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...module_utils.schema import display
from ...module_utils.schema.errors import LabError
from ..config.datasheet import Claims
from ..runs import budget
from . import forecast
from .estimate import Estimate

if TYPE_CHECKING:
    from .plan import Plan

_ASSUMED_SPEED = 100e6


def check_limits(plan: Plan) -> None:
    """Refuse what cannot fit even at best."""
    manifest, campaign = plan.manifest, plan.manifest.campaign
    for host, cost in plan.costs_by_host().items():
        if campaign.max_time is not None and cost.shortest_s > campaign.max_time:
            needed, allowed = map(display.duration, (cost.shortest_s, campaign.max_time))
            raise LabError(
                f"{manifest.campaign_source}: max_time is {allowed}, and the tests on {host} take {needed} or more"
            )
    for (host, name), shares in _by_drive(plan).items():
        test = next(
            one.record
            for one in plan.tests
            if one.record.host == host and name in (m.name for m in one.record.prepared)
        )
        left = budget.bytes_left(manifest, test)
        if left is not None and (certain := _certain(shares)) > max(0, left) / len(test.prepared):
            raise LabError(
                f"{manifest.campaign_source}: max_written leaves "
                f"{display.decimal_size(max(0, left / len(test.prepared)))} "
                f"for {name} on {host}, and its fills and replays alone write {display.decimal_size(certain)}"
            )


def lines(plan: Plan) -> Iterator[str]:
    campaign = plan.manifest.campaign
    forecasts = forecast.by_drive(plan)
    for (host, name), shares in _by_drive(plan).items():
        claims = plan.manifest.claims.get(host, {}).get(name)
        if claims and claims.endurance:
            written, basis = _expected(shares, claims)
            if (host, name) in forecasts:
                written = forecasts[host, name].written_bytes
            yield (
                f"Endurance of {name} on {host}: {written / claims.endurance * 100:.2g}% of "
                f"{display.decimal_size(claims.endurance)} or more, {basis}"
            )
    limits = [f"after {display.duration(campaign.max_time)}"] if campaign.max_time else []
    limits += (
        [f"on a drive after {display.decimal_size(campaign.max_written)} of writes"] if campaign.max_written else []
    )
    if limits:
        yield f"Tests are stopped {', and '.join(limits)}."


def _by_drive(plan: Plan) -> dict[tuple[str, str], list[tuple[Estimate, int]]]:
    """Return each test's cost, and the number of drives that share it."""
    found: dict[tuple[str, str], list[tuple[Estimate, int]]] = {}
    for test in plan.tests:
        for member in test.record.prepared:
            found.setdefault((test.record.host, member.name), []).append((test.estimate, len(test.record.prepared)))
    return found


def _certain(shares: list[tuple[Estimate, int]]) -> float:
    return sum((cost.fill_bytes + cost.replayed_bytes) / drives for cost, drives in shares)


def _expected(shares: list[tuple[Estimate, int]], claims: Claims) -> tuple[float, str]:
    """Once a drive is saturated, it takes about as many bytes in random writes of any size."""
    random = claims.write_iops * 4096 if claims.write_iops else claims.write_bandwidth
    speeds = (random or _ASSUMED_SPEED, claims.write_bandwidth or random or _ASSUMED_SPEED)
    timed = sum((cost.writing_s - cost.streaming_s) * speeds[0] + cost.streaming_s * speeds[1] for cost, _ in shares)
    return _certain(shares) + timed, "at its claimed speed" if random else "if it writes 100 MB/s"
