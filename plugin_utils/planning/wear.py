"""Refusing a plan that cannot keep to the campaign's `max_time` and `max_written`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...module_utils.schema import display
from ...module_utils.schema.errors import LabError
from ..runs import budget

if TYPE_CHECKING:
    from .plan import Plan, PlannedTest


def check_limits(plan: Plan) -> None:
    """Refuse what cannot fit even at best."""
    manifest, campaign = plan.manifest, plan.manifest.campaign
    for host, cost in plan.costs_by_host().items():
        if campaign.max_time is not None and cost.shortest_s > campaign.max_time:
            needed, allowed = map(display.duration, (cost.shortest_s, campaign.max_time))
            raise LabError(
                f"{manifest.campaign_source}: max_time is {allowed}, and the tests on {host} take {needed} or more"
            )
    for (host, name), tests in plan.tests_by_drive().items():
        test = tests[0].record
        left = budget.bytes_left(manifest, test)
        if left is not None and (certain := _certain(tests)) > max(0, left) / len(test.prepared):
            raise LabError(
                f"{manifest.campaign_source}: max_written leaves "
                f"{display.decimal_size(max(0, left / len(test.prepared)))} for {name} on {host}, "
                f"and its fills and replays alone write {display.decimal_size(certain)}"
            )


def _certain(tests: list[PlannedTest]) -> float:
    """Return a drive's share of what its tests write however fast it is."""
    return sum((one.estimate.fill_bytes + _replayed(one)) / len(one.record.prepared) for one in tests)


def _replayed(test: PlannedTest) -> int:
    """Return the least that a test's replays write. Sizes that are rounded up to whole sectors add to it."""
    steps = sum(step.replay is not None for phase in test.recipe.planned() for step in phase.steps)
    return steps * test.recipe.trace.write_bytes if test.recipe.trace else 0
