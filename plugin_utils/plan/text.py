"""The plan as it is printed."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils.schema import display
from ...module_utils.schema.erasure import NONE
from ...module_utils.schema.layout import Layout
from ...module_utils.schema.survey import OVERWRITE
from .. import terminal
from ..fio.workloads import USUAL_ALIGN
from ..methods.integrity import Integrity, drive_writes_to_collect
from ..methods.storagereview import Enterprise
from ..run.manifest import DeviceRecord
from ..run.test_record import TestRecord
from . import checks, estimate, reach, reuse
from .estimate import Estimate
from .plan import Plan, PlannedTest

_NOTABLY_MORE = 1.005
_RESIZE_RISK = "The drive is resized, as its entry asks. Some drives do not get their exact factory size back."
_OVERWRITE_COST = (
    "An overwrite is no purge. It writes the whole device once more for each test, which is not counted below."
)


def describe(plan: Plan, *, erases: bool = True) -> str:
    """`erases` says whether the playbook erases and formats the devices for each test, as a review does."""
    manifest = plan.manifest
    heading = f"Campaign {manifest.campaign.name}{' (shortened)' if manifest.shortened else ''}"
    count = display.count(len(manifest.tests), "test")
    if manifest.playbooks:
        done = sum(test.has_its_answer for test in manifest.tests)
        count += f", of which {done} {'is' if done == 1 else 'are'} done"
    if not plan.tests:
        return "\n\n".join(filter(None, (f"{heading}: {count}", "\n".join(_circumstances(plan)))))
    headings = ("Host", "Device", "Format", "Capacity", "Method", "Workload", "Steps", "Duration", "Untimed I/O")
    blocks = [
        f"{heading}: {count}",
        terminal.table(headings, map(_row, plan.tests), numeric=("Capacity", "Steps", "Untimed I/O")),
        "\n".join(_erasures(plan) if erases else _overwrites(plan)),
        "\n".join(_only_read(plan)),
        "\n".join(_job_files(plan)),
        "\n".join(_totals(plan)),
        "\n".join(dict.fromkeys(note for test in plan.tests for note in _notes(test))),
        "\n".join(reach.warn_of_claims(plan)),
        "\n".join(_drivers_left_out(plan)),
        "\n".join(_departures(plan)),
        "\n".join(_circumstances(plan)),
    ]
    return "\n\n".join(filter(None, blocks))


def _row(test: PlannedTest) -> tuple[str, ...]:
    record = test.record
    untimed = display.decimal_size(test.estimate.untimed_bytes) if test.estimate.untimed_bytes else ""
    cost = ("", "skipped", "") if test.skip else (test.estimate.step_count(), test.estimate.duration(), untimed)
    cost = ("", "under way", "") if record.left_on else cost
    capacity = display.decimal_size(record.layout.capacity)
    workload = record.workload + record.which_repeat
    return (record.host, record.device, record.setup, capacity, record.method, workload, *cost)


_MEDIA = {"raw": "the device", "file": "a file target", "filesystem": "a file system"}


def _name(device: DeviceRecord) -> str:
    found = device.found
    facts = filter(None, (found.model, found.serial and f"serial {found.serial}", display.size(found.capacity)))
    return f"{device.host}: {device.name} is {found.path} ({', '.join(facts)})"


def _writable(plan: Plan) -> list[DeviceRecord]:
    return [device for device in plan.manifest.devices if not device.entry.read_only]


def _only_read(plan: Plan) -> Iterator[str]:
    tested = {(test.record.host, test.record.device) for test in plan.tests}
    if devices := [one for one in plan.manifest.devices if one.entry.read_only and (one.host, one.name) in tested]:
        yield "Will only be read, without an erase, a fill or preconditioning:"
        yield from (f"  {_name(device)}" for device in devices)


def _job_files(plan: Plan) -> Iterator[str]:
    """Say what becomes of each job file. That is said again for each kind of target on which it differs."""
    said: dict[tuple[str, ...], None] = {}
    for definition in {test.definition.kind: test.definition for test in plan.tests}.values():
        for name, found in definition.context.job_files.items():
            steps, place = display.count(len(found.stages), "step"), _MEDIA[definition.medium]
            heading = f"The job file {definition.context.workloads[name].job_file} gives {steps} on {place}"
            said[heading + (", where:" if found.changes else "."), *(f"  {one}" for one in found.changes)] = None
    yield from (line for lines in said for line in lines)


def _overwrites(plan: Plan) -> Iterator[str]:
    if writable := _writable(plan):
        yield "Will be overwritten by the tests as it is, losing its data:"
    for device in writable:
        tests = (test for test in plan.tests if not test.skip and test.record.host == device.host)
        if uses := [(test, one) for test in tests for one in test.record.prepared if one.name == device.name]:
            yield f"  {_name(device)}"
            yield from _contents(device)
            yield from dict.fromkeys(f"    {_reach(test, member.layout, device)}" for test, member in uses)


def _reach(test: PlannedTest, layout: Layout, device: DeviceRecord) -> str:
    is_whole = layout.capacity >= device.found.capacity
    part = "all of it" if is_whole else f"its first {display.size(layout.capacity)}"
    if test.estimate.fill_bytes or test.estimate.pass_bytes:
        return f"{layout.name}: a fill overwrites {part}."
    if test.record.volume or _changes_the_drive(test):
        return f"{layout.name}: writes land anywhere in {part}."
    return f"{layout.name}, {test.record.case}: it is only read."


def _changes_the_drive(test: PlannedTest) -> bool:
    steps = (step for phase in test.definition.planned() for step in phase.steps if not step.skip)
    return bool(test.estimate.replayed_bytes) or any(job.writes for step in steps for job in step.jobs)


def _erasures(plan: Plan) -> Iterator[str]:
    if writable := _writable(plan):
        yield "Will be erased before each test and then overwritten, losing all data on it:"
    for device in writable:
        tests = (test.record for test in plan.tests if not test.skip and test.record.host == device.host)
        if uses := [member for test in tests for member in test.prepared if member.name == device.name]:
            planned = (use.planned_erase for use in uses)
            methods = dict.fromkeys(
                f"{one.name} (done on {one.done_on}, for the first test)" if one.done_on else one.name
                for one in planned
            )
            found = device.found
            yield f"  {_name(device)}, by {' and '.join(methods)}"
            yield from _contents(device)
            for layout in dict.fromkeys(use.layout for use in uses if found.kind == "block"):
                yield f"    {layout.name}: {layout.describe()}{_overprovisioning(layout)}"
            if any(use.layout.is_resized for use in uses) and found.kind == "block":
                yield f"    {_RESIZE_RISK}"
            if OVERWRITE in methods:
                yield f"    {_OVERWRITE_COST}"


def _overprovisioning(layout: Layout) -> str:
    if layout.overprovisioning_of_raw_pct is None:
        return ""
    return (
        f", over-provisioned by {layout.overprovisioning_of_raw_pct:.1f}% of the raw capacity, "
        f"which makers call {layout.overprovisioning_of_usable_pct:.1f}%"
    )


def _contents(device: DeviceRecord) -> Iterator[str]:
    """Say what a device holds. A wrong serial shows here, while the data is still there."""
    if device.holds:
        yield f"    It holds {'; '.join(device.holds)}."


def _totals(plan: Plan) -> Iterator[str]:
    by_host = plan.costs_by_host()
    slowest = max(by_host.values(), key=lambda estimate: estimate.longest_s)
    total = sum((test.estimate for test in plan.tests), Estimate())
    together = ", with the hosts side by side" if len(by_host) > 1 else ""
    yield f"The tests take {slowest.duration()}{together}. Erases come on top of that."
    amounts = {
        "Fills write {}.": total.fill_bytes,
        "Passes that check the data write {}.": total.pass_bytes,
        "Graded steps write at most {}, within the time of their preconditioning.": total.graded_bytes,
        "Jobs that end by size write at most {}.": total.job_file_bytes,
        "Replays write at most {}.": total.replayed_bytes,
        "Rate-limited loads write up to {} at their rates.": round(total.limited_bytes),
    }
    yield from (sentence.format(display.size(amount)) for sentence, amount in amounts.items() if amount)
    if total.writing_s:
        at_speed, speed = map(display.decimal_size, (total.writing_s * estimate.ASSUMED_SPEED, estimate.ASSUMED_SPEED))
        steps = "Other timed steps" if total.limited_bytes else "Timed steps"
        yield f"{steps} write at least {at_speed} at {speed}/s, and more in proportion at a higher speed."
    yield from _forecasts(plan)
    yield from _endurance(plan)
    yield from _limits(plan)
    if destination := plan.manifest.influxdb:
        yield f"The results go to InfluxDB too, in the bucket {destination.bucket} at {destination.url}"


def _forecasts(plan: Plan) -> Iterator[str]:
    """Forecast each drive that claims both speeds of writing, and is in no volume."""
    in_volumes = {(t.record.host, one.name) for t in plan.tests if t.record.volume for one in t.record.prepared}
    for (host, name), tests in plan.tests_by_drive().items():
        datasheet = plan.manifest.claims.get(host, {}).get(name)
        if datasheet and datasheet.write_iops and datasheet.write_bandwidth and (host, name) not in in_volumes:
            least = estimate.forecast_drive(((test.record, test.definition) for test in tests), datasheet)
            text = f"At its claimed speeds, {name} on {host} takes about {display.duration(least.seconds)} "
            text += f"without erases, and {display.decimal_size(least.written_bytes)} are written to it."
            if least.worn_bytes > least.written_bytes * _NOTABLY_MORE:
                text += f" In whole indirection units, that is {display.decimal_size(least.worn_bytes)}."
            if least.seconds + least.more_s > least.seconds * _NOTABLY_MORE:
                longest = display.duration(least.seconds + least.more_s)
                text += f" That is at best. If nothing settles or becomes precise before its limit, it takes {longest}."
            yield text


def _endurance(plan: Plan) -> Iterator[str]:
    assumed = f"if it writes {display.decimal_size(estimate.ASSUMED_SPEED)}/s"
    for (host, name), tests in plan.tests_by_drive().items():
        datasheet = plan.manifest.claims.get(host, {}).get(name)
        if datasheet and datasheet.endurance:
            written = estimate.forecast_drive(((test.record, test.definition) for test in tests), datasheet).worn_bytes
            basis = "at its claimed speed" if datasheet.write_iops or datasheet.write_bandwidth else assumed
            yield (
                f"Endurance of {name} on {host}: {written / datasheet.endurance * 100:.2g}% of "
                f"{display.decimal_size(datasheet.endurance)} or more, {basis}"
            )


def _limits(plan: Plan) -> Iterator[str]:
    campaign = plan.manifest.campaign
    limits = [f"after {display.duration(campaign.max_time)}"] if campaign.max_time else []
    if campaign.max_written:
        limits.append(f"on a drive after {display.decimal_size(campaign.max_written)} of writes")
    if limits:
        yield f"Tests are stopped {', and '.join(limits)}."


def _item(record: TestRecord) -> str:
    return f"The campaign's tests[{record.item}]"


def _volume_notes(record: TestRecord) -> Iterator[str]:
    if record.volume and record.filesystem:
        yield (
            f"{record.device} on {record.host} gets {record.volume.describe()}. It is made before the fill, "
            "and no file is deleted from it, so no written data is discarded."
        )
    elif record.volume:
        yield f"The volume {record.device} on {record.host} is {record.volume.describe()}."
    if record.clients:
        yield f"It is shared with {', '.join(record.clients)}."


def _notes(test: PlannedTest) -> Iterator[str]:
    record = test.record
    yield from _volume_notes(record)
    if test.definition.method.erase == NONE and not test.definition.is_read_only:
        yield f"{_item(record)} {_reuse(test)}."
    if test.definition.method.together and not record.volume:
        yield f"{_item(record)} starts on the devices of a host together."
    yield from _attempt_notes(record)
    yield from _fill_notes(test)
    yield from _collector_notes(test)
    yield from _unit_notes(test)
    yield from record.warnings
    if test.skip:
        yield f"Skipped: {test.record.title}: {test.skip}."
    for step in (step for phase in test.definition.planned() for step in phase.steps):
        if step.note:
            yield f"Changed: {test.record.title}: {step.note}."
        if step.skip and not test.skip:
            which = f"{step.workload} is skipped" if step.workload else "Some steps are skipped"
            yield f"{which}: {test.record.title}: {step.skip}."
    if not test.skip:
        yield from checks.warn_of_short_phases(test.record, test.definition)


def _attempt_notes(test: TestRecord) -> Iterator[str]:
    if test.left_on:
        yield f"{test.title}: it is still on its host, and is only waited for and collected."
    elif test.earlier:
        kept = f"{test.title}: it keeps {display.count(len(test.earlier.loads), 'finished load')}."
        sooner = " If its drive is as it was left, and that suits the next load, it is neither erased nor filled."
        yield kept + (sooner if test.earlier.drive else "")


def _reuse(test: PlannedTest) -> str:
    if reuse.asked(test.definition) is None:
        return "is erased in spite of `erase: none`, because it measures a drive that has not been preconditioned"
    skips = "skips the erase if an earlier test has left the drive saturated in the same way"
    return skips if reuse.left(test.definition) else f"{skips}, and its own writes do not leave it so"


def _fill_notes(test: PlannedTest) -> Iterator[str]:
    method, record = test.definition.method, test.record
    if not isinstance(method, Enterprise) or test.skip or test.definition.device.kind == "file":
        return
    where = _item(record)
    if record.is_filled and method.fill.when == "auto":
        yield (
            f"{where} fills {record.device} on {record.host} first, because preconditioning may not write 99% of its "
            "blocks, and reads of the others would not reach the flash. `fill: false` keeps the published way."
        )
    elif not record.is_filled and method.fill.when != "auto":
        yield f"{where} does not fill {record.device} on {record.host}, so it may read blocks that were never written."


def _collector_notes(test: PlannedTest) -> Iterator[str]:
    method = test.definition.method
    if isinstance(method, Integrity) and method.drive_writes:
        needed = drive_writes_to_collect(test.definition.context)
        if method.drive_writes < needed:
            yield (
                f"{_item(test.record)} may write too little to make the collector of {test.record.device} move data; "
                f"without `drive_writes` it is {needed}."
            )


def _unit_notes(test: PlannedTest) -> Iterator[str]:
    """Say what the writes cost that are smaller than the drive's indirection unit, or are not aligned to it."""
    unit, record = test.definition.layout.indirection_unit or 0, test.record
    if test.skip or unit <= USUAL_ALIGN:
        return
    steps = (step for phase in test.definition.compiled() for step in phase.steps if not step.skip)
    wears = {(round(job.mean_block_size), job.labels.unit_wear) for step in steps for job in step.jobs}
    costs = [f"{wear:.3g} times for {display.size(size)}" for size, wear in sorted(wears) if wear > _NOTABLY_MORE]
    if costs:
        source = "the inventory" if test.definition.is_unit_given else "the drive"
        yield (
            f"According to {source}, {record.device} on {record.host} rewrites {display.size(unit)} for any part of "
            f"that. So the random writes of tests[{record.item}] wear it more than their bytes say: {', '.join(costs)}."
        )


def _drivers_left_out(plan: Plan) -> Iterator[str]:
    for host, record in plan.manifest.hosts.items():
        system = str(record.platform["os"])
        for driver in plan.tests[0].definition.loaded.campaign.drivers:
            if not driver.is_for(system):
                yield f"Left out on {host}: the driver {driver.name}, which is not for {system.capitalize()}."


def _circumstances(plan: Plan) -> Iterator[str]:
    manifest = plan.manifest
    yield from (f"Left out for now: {reason}" for reason in manifest.missing.values())
    tested = {test.host for test in manifest.tests}
    yield from (f"Left out: no test selects a device of {host}." for host in manifest.hosts if host not in tested)
    yield from manifest.changes
    if repeat := manifest.repeat_of:
        yield f"This repeats the run {repeat.run_id}" + (", except:" if repeat.differences else ", with no difference.")
        yield from (f"  {line}" for line in repeat.differences)


def _departures(plan: Plan) -> Iterator[str]:
    """List the departures from SNIA's settings. Those that all its tests share come first, and once."""
    tests = [test.record for test in plan.tests if test.record.method.startswith("snia-")]
    shared = [text for text in (tests[0].departures if tests else []) if all(text in one.departures for one in tests)]
    lists = {"all SNIA tests": dict.fromkeys(shared)}
    for test in tests:
        own = dict.fromkeys(text for text in test.departures if text not in shared)
        lists.setdefault(f"tests[{test.item}] ({test.method})", {}).update(own)
    for heading, departures in lists.items():
        if departures:
            yield f"Departures from the specified settings, in {heading}:"
            yield from (f"  {text}" for text in departures)
