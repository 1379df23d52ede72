"""The plan as it is printed."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils import display
from .. import terminal
from . import outlook
from .estimate import Estimate
from .plan import Plan, PlannedTest

_SPEED = 100e6


def describe(plan: Plan) -> str:
    manifest = plan.manifest
    heading = f"Campaign {manifest.campaign['name']}{' (shortened)' if manifest.shortened else ''}"
    headings = ("Host", "Device", "Format", "Capacity", "Method", "Workload", "Steps", "Duration")
    blocks = [
        f"{heading}: {len(plan.tests)} test{'s' * (len(plan.tests) != 1)}",
        terminal.table(headings, map(_row, plan.tests), numeric=("Capacity", "Steps")),
        "\n".join(["Will be erased before each test, losing all data on it:", *_erasures(plan)]),
        "\n".join(_totals(plan)),
        "\n".join(dict.fromkeys(note for test in plan.tests for note in _notes(test))),
        "\n".join(_drivers_left_out(plan)),
        "\n".join(_departures(plan)),
    ]
    return "\n\n".join(filter(None, blocks))


def _row(test: PlannedTest) -> tuple[str, ...]:
    record = test.record
    cost = ("", "skipped") if test.skip else (test.estimate.step_count(), test.estimate.duration())
    capacity = display.decimal_size(record.layout.capacity)
    workload = record.workload + record.which_repeat
    return (record.host, record.device, record.setup, capacity, record.method, workload, *cost)


def _erasures(plan: Plan) -> Iterator[str]:
    for device in plan.manifest.devices:
        if tests := [test for test in plan.tests if not test.skip and plan.manifest.device_of(test.record) is device]:
            planned = (test.record.planned_erase for test in tests)
            methods = dict.fromkeys(
                one.name + f" (done on {one.done_on}, for the first test)" * bool(one.done_on) for one in planned
            )
            found = device.found
            facts = filter(None, (found.model, found.serial and f"serial {found.serial}", display.size(found.capacity)))
            yield f"  {device.host}: {device.name} is {found.path} ({', '.join(facts)}), by {' and '.join(methods)}"
            for layout in dict.fromkeys(test.record.layout for test in tests if found.kind == "block"):
                yield f"    {layout.name}: {layout.describe()}"


def _totals(plan: Plan) -> Iterator[str]:
    by_host: dict[str, Estimate] = {}
    for test in plan.tests:
        by_host[test.record.host] = by_host.get(test.record.host, Estimate()) + test.estimate
    slowest = max(by_host.values(), key=lambda estimate: estimate.longest_s)
    total = sum(by_host.values(), Estimate())
    yield f"Expected duration: {slowest.duration()}" + (", with hosts side by side" if len(by_host) > 1 else "")
    amounts = {"fills": total.fill_bytes, "replays": total.replayed_bytes}
    fills = "".join(f"{display.size(amount)} in {kind}, " for kind, amount in amounts.items() if amount)
    timed = display.decimal_size(total.writing_s * _SPEED)
    yield f"Data written: {fills}{'and ' * bool(fills)}at least {timed} for every 100 MB/s of the devices' speed"
    if destination := plan.manifest.influxdb:
        yield f"InfluxDB: bucket {destination.bucket} at {destination.url}"


def _notes(test: PlannedTest) -> Iterator[str]:
    yield from test.record.warnings
    if test.skip:
        yield f"Skipped: {test.record.title}: {test.skip}."
    for step in (step for phase in test.recipe.planned() for step in phase.steps):
        if step.note:
            yield f"Changed: {test.record.title}: {step.note}."
        if step.skip and not test.skip:
            yield f"Some steps are skipped: {test.record.title}: {step.skip}."
    if not test.skip:
        yield from outlook.warnings(test.record, test.recipe)


def _drivers_left_out(plan: Plan) -> Iterator[str]:
    for host, record in plan.manifest.hosts.items():
        system = str(record.platform["os"])
        for driver in plan.tests[0].recipe.loaded.campaign.drivers:
            if not driver.for_system(system):
                yield f"Left out on {host}: the driver {driver.name}, which is not for {system.capitalize()}."


def _departures(plan: Plan) -> Iterator[str]:
    """Those that all SNIA tests share come first, and once."""
    tests = [test for test in plan.manifest.tests if test.method.startswith("snia-")]
    shared = [text for text in (tests[0].departures if tests else []) if all(text in one.departures for one in tests)]
    lists = {"all SNIA tests": dict.fromkeys(shared)}
    for test in tests:
        own = dict.fromkeys(text for text in test.departures if text not in shared)
        lists.setdefault(f"tests[{test.item}] ({test.method})", {}).update(own)
    for heading, departures in lists.items():
        if departures:
            yield f"Departures from the specified settings, in {heading}:"
            yield from (f"  {text}" for text in departures)
