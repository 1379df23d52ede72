"""Running planned tests on a host."""

from __future__ import annotations

import base64
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from ...module_utils.operations.runner import RunnerOptions
from ...module_utils.schema.devices import Entry
from ...module_utils.schema.erasure import SaturatingTest
from ...module_utils.schema.errors import LabError
from ...module_utils.schema.spec import Spec, Watch
from ...module_utils.schema.volumes import Design, Order, Share, Use
from ..campaign.switches import Switch, list_fed
from ..plan import stored_steps
from ..plan.plan import list_costs
from ..plan.stored_steps import StoredSteps
from ..results import recording
from ..results.recording import Preparation
from ..run import remaining
from ..run.folder import RunFolder
from ..run.manifest import Manifest
from ..run.test_record import TestRecord
from ..traces import store
from ..validation.models import unknown
from . import cpu_requests, follow, transport
from .follow import Host, RemoteTest

# Has the host build a volume of these members, and returns its design as it came out.
Builder = Callable[[list[Entry], Order], Design]


def select(manifest: Manifest, host: str, test_ids: list[str] | None) -> list[TestRecord]:
    """Return the named tests of a host, or all of them."""
    own = {test.id: test for test in manifest.tests if test.host == host}
    for test_id in test_ids or []:
        if test_id not in own:
            raise LabError(f"run {manifest.run_id}: {unknown('test', test_id, own)}")
    return [own[test_id] for test_id in test_ids or own]


def may_start(manifest: Manifest, test: TestRecord) -> bool:
    is_possible = not manifest.stopped and test.host not in manifest.missing
    return test.status == "pending" and is_possible and test.id not in manifest.find_tests_on_faulty_drives()


def run_tests(
    run: RunFolder, tests: list[TestRecord], host: Host, prepared: Preparation, process: str | None
) -> list[str]:
    """Run tests together, and return the failures, which are recorded. A test with clients is only begun."""
    failures: dict[str, str] = {}
    started: list[RemoteTest] = []
    for test in tests:
        try:
            recording.begin(run, test.id, prepared)
            if test.earlier:
                _note_course(run, test.id)
            manifest = run.part_for(test.host)
            host.say(follow.announcement(manifest, manifest.test(test.id)))
            if test.clients:
                _start_temperature_guard(run, manifest, manifest.test(test.id), host)
            else:
                started += start_test(run, test.id, host, process, batch=tests)
        except LabError as error:
            failures[test.id] = str(error)
    recording.note_together(run, list(dict.fromkeys(one.test.id for one in started)))
    try:
        follow.follow(run, started)
    except LabError as error:
        failures.update({one.test.id: str(error) for one in started if one.live.end is None})
    for one in started:
        if one.live.end is None or one.live.end.status != "ok":
            failures.setdefault(one.test.id, (one.live.end and one.live.end.reason) or one.why_unfinished())
    for test_id, reason in failures.items():
        recording.fail(run, test_id, reason)
    return [f"{test.title}: {failures[test.id]}" for test in tests if test.id in failures]


def _note_course(run: RunFolder, test_id: str) -> None:
    """What is left of a test that is continued depends on whether its drive had to be erased."""
    manifest = run.part_with(test_id)
    test = manifest.test(test_id)
    rest = stored_steps.define_rest(run, manifest, test)
    stop_rules = {phase.name: phase.stop_rule for phase in rest.compiled() if phase.stop_rule}
    recording.note_course(run, test_id, list_costs(test, rest), stop_rules)


def start_test(
    run: RunFolder,
    test_id: str,
    host: Host,
    process: str | None,
    password: str | None = None,
    batch: Sequence[TestRecord] = (),
) -> list[RemoteTest]:
    """Start a begun test's runners on this host. `batch` has all the tests that start together."""
    manifest = run.part_for(run.host_of(test_id))
    test = manifest.test(test_id)
    device, rig = manifest.device_of(test), manifest.rig(host.name)
    program = _program()
    remotes = RemoteTest.on_host(run, manifest, test, host)
    for one in remotes:
        steps = stored_steps.load(run, manifest, test, one.generator)
        layout = test.generator_layout if one.generator else test.layout
        # Only the total is judged.
        phases = [replace(phase, stop_rule=None) if one.generator else phase for phase in steps.phases]
        left, switch = remaining.bytes_left(manifest, test), _find_switch(test, steps, host)
        fed = list_fed(host.switches(), switch) if switch else []
        is_claimed = manifest.claims_protection(test.host, test.device)
        requests, seat = cpu_requests.list_requests(manifest, test, one.generator, batch)
        spec = Spec(
            fio=rig.fio.path,
            entry=device.entry,
            layout=layout,
            phases=phases,
            process=process,
            watchdog_s=manifest.method_of(test).watchdog,
            volume=_use(manifest, test, one),
            watch=_watch(manifest, test, one),
            most_seconds=remaining.seconds_left(manifest),
            most_bytes=left and left / (len(test.generators) or 1),
            reusable_as=_reusable_as(manifest, test, steps),
            planned=manifest.fingerprints(host.name),
            peers=[PurePosixPath(other.folder).name for other in batch if other.id != test_id],
            integrity=steps.integrity,
            power_cuts=switch.for_runner(is_protection_claimed=is_claimed) if switch else None,
            on_its_switch=[manifest.device_of(test, name).entry for name in fed if name != test.device],
            drives=_own_drives(manifest, test, one),
            run_id=manifest.run_id,
            log=manifest.name_command_log(host.name),
            cpu_requests=requests,
            cpu_seat=seat,
            swings=test.inherited_swings,
            may_be_continued=manifest.method_of(test).KEEPS_LOADS,
        )
        inputs = None
        if trace := manifest.trace_of(test):
            inputs = str(archive := run.raw(test) / "input.zip")
            store.pack(run.path, trace, steps.replays, layout, archive)
        recording.note_on_host(run, test_id, host.name)
        host.start_runner(RunnerOptions(str(one.folder), program, spec.to_json(), inputs, password))
        if one.generator:
            recording.note_started(run, test_id, one.generator.name)
    return remotes


def _start_temperature_guard(run: RunFolder, manifest: Manifest, test: TestRecord, host: Host) -> None:
    """Start a runner that only watches the temperatures of a server's drives.

    A server has no runner of its own in a test with clients, so its drives need one that only watches.
    """
    method = manifest.method_of(test)
    if method.max_temperature is None or test.volume is None:
        return
    device = manifest.device_of(test)
    use = Use(manifest.volume_token(test), test.volume.design, [], len(test.generators))
    watch = Watch(method.telemetry_interval, _drives(manifest, test), method.max_temperature)
    spec = Spec(fio="", entry=device.entry, layout=test.layout, phases=[], volume=use, watch=watch)
    folder = f"{RemoteTest(run, manifest, test, None, host).folder}-temperature-guard"
    host.start_runner(RunnerOptions(folder, _program(), spec.to_json()))


def _program() -> str:
    return base64.b64encode(transport.build_zipapp("runner.main")).decode()


def _drives(manifest: Manifest, test: TestRecord) -> list[Entry]:
    entries = (manifest.device_of(test, member.name).entry for member in test.prepared)
    return [entry for entry in entries if not entry.file]


def _reusable_as(manifest: Manifest, test: TestRecord, steps: StoredSteps) -> SaturatingTest | None:
    """Return the note that the runner completes if it leaves the drive saturated. A reused drive keeps its past."""
    if steps.leaves is None:
        return None
    if test.reused:
        return replace(test.reused, run=manifest.run_id)
    workload = steps.preconditioned_by or test.workload
    saturation = test.as_left.saturation if test.as_left else None
    return SaturatingTest(manifest.run_id, workload, saturation, None, steps.leaves, test.unwritten_at_first)


def _find_switch(test: TestRecord, steps: StoredSteps, host: Host) -> Switch | None:
    if not (steps.integrity and "power" in steps.integrity.interruptions):
        return None
    if (switch := host.switches().get(test.device)) is None:
        raise LabError("the inventory has no switch for its power")
    return switch


def _own_drives(manifest: Manifest, test: TestRecord, runner: RemoteTest) -> list[Entry]:
    """Return the drives that a runner watches. That falls to the first runner on their host."""
    return _drives(manifest, test) if not test.clients and runner.generator in (None, *test.generators[:1]) else []


def _watch(manifest: Manifest, test: TestRecord, runner: RemoteTest) -> Watch | None:
    method, drives = manifest.method_of(test), _own_drives(manifest, test, runner)
    return Watch(method.telemetry_interval, drives, method.max_temperature) if method.telemetry else None


def _use(manifest: Manifest, test: TestRecord, runner: RemoteTest) -> Use | None:
    if test.volume is None:
        return None
    seat = test.generators.index(runner.generator) if runner.generator else 0
    names = [generator.name for generator in test.generators]
    if test.clients and manifest.method_of(test).max_temperature is not None:
        names.append(f"the watch on the temperatures of {test.host}")
    return Use(manifest.volume_token(test), test.volume.design, names, seat, test.volume.share)


def volume_members(manifest: Manifest, test: TestRecord) -> list[Entry]:
    return [manifest.device_of(test, member.name).entry for member in test.prepared]


def build_volume(run: RunFolder, test_id: str, prepared: Preparation, share: Share | None, builder: Builder) -> None:
    """Build a test's volume, cut to its members' sizes as they were read back."""
    manifest = run.part_for(run.host_of(test_id))
    test = manifest.test(test_id)
    if volume := test.volume:
        volume.members = [prepared.member(manifest, test, planned) for planned in volume.members]
        volume.fit_to_members()
        order = Order(manifest.volume_token(test), test.device, volume.design, len(test.generators), share)
        recording.note_volume(run, test_id, builder(volume_members(manifest, test), order), share)
