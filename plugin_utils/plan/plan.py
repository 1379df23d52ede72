"""A checked plan, and the start of its run."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from pathlib import Path

from ...module_utils.disks import files
from ...module_utils.schema import display
from ...module_utils.schema.erasure import Preconditioning
from ...module_utils.schema.errors import LabError
from ...module_utils.schema.spec import Phase, StopRule
from ..fio import options, shaping
from ..methods.fill import FILL
from ..results import caution_rules, recording
from ..run import departures, remaining
from ..run.folder import RunFolder
from ..run.manifest import SPARED, Manifest
from ..run.test_record import PhaseCost, TestRecord
from ..traces import store
from . import batches, estimate, reuse, stored_steps
from .batches import BatchDescription
from .compile import PlannedCase, PlannedResult, list_test_loads, skip_reason
from .estimate import Estimate
from .loading import LoadedCampaign

_MOST_MEMORY_SHARE = 0.8
_MANY_TESTS = 200


@dataclass(frozen=True)
class PlannedTest:
    """A test that is still to do. Tests of one kind share a `definition`, so its seeds may be another test's.

    `rest` is the part of it that earlier attempts have not done.
    """

    record: TestRecord
    definition: PlannedCase
    rest: PlannedCase
    estimate: Estimate
    skip: str | None


@dataclass(frozen=True)
class _TestKind:
    """What follows from the steps that tests of one kind share."""

    estimate: Estimate
    costs: dict[str, PhaseCost]
    skip: str | None
    stop_rules: dict[str, StopRule]
    data: str
    load_options: list[str]
    asked_preconditioning: Preconditioning | None

    @classmethod
    def from_definition(cls, definition: PlannedCase) -> _TestKind:
        costs, phases = estimate.by_phase(definition), definition.compiled()
        patterns = (options.data_pattern(step.job_file) for phase in phases for step in phase.steps)
        return cls(
            estimate=sum(costs.values(), Estimate()),
            costs={phase: cost.time() for phase, cost in costs.items()},
            skip=skip_reason(definition),
            stop_rules={phase.name: phase.stop_rule for phase in phases if phase.stop_rule},
            data=next((pattern for pattern in patterns if pattern != "random"), "random"),
            load_options=_load_options(definition, phases),
            asked_preconditioning=reuse.asked(definition),
        )

    def describe_in(self, record: TestRecord) -> None:
        record.stop_rules, record.data, record.load_options = self.stop_rules, self.data, self.load_options
        record.costs, record.asked_preconditioning = self.costs, self.asked_preconditioning


@dataclass(frozen=True)
class Plan:
    """What a playbook is going to do, checked before any device is touched.

    `tests` are those that are still to do, on the `hosts` that this playbook works on.
    `compiled` has a definition for each kind of test and of generator, whose jobs have been rendered.
    """

    run: RunFolder
    manifest: Manifest
    hosts: list[str]
    tests: list[PlannedTest]
    compiled: dict[Hashable, PlannedCase]

    @classmethod
    def checked(cls, run: RunFolder, manifest: Manifest, hosts: list[str], say: Callable[[str], None] = print) -> Plan:
        """Render every job and see that the results fit, so that neither can fail after an erase.

        A test that has stored steps is planned from those, however this version would compile it.
        """
        tests: list[PlannedTest] = []
        own = (test for test in manifest.tests if test.host in hosts and not test.has_its_answer)
        spared = manifest.find_tests_on_faulty_drives()
        records = [test.next_attempt() if test.is_final else test for test in own]
        stored_steps.check_stored(run, records)
        kinds: dict[Hashable, _TestKind] = {}
        compiled: dict[Hashable, PlannedCase] = {}
        for record in records:
            if len(records) >= _MANY_TESTS and len(tests) % _MANY_TESTS == 0:
                say(f"Checking the jobs of test {len(tests) + 1:,} of {len(records):,}")
            own_definition = stored_steps.define(run, manifest, record)
            definition = compiled.setdefault(own_definition.kind, own_definition)
            if definition.kind not in kinds:
                kinds[definition.kind] = _TestKind.from_definition(definition)
            kind = kinds[definition.kind]
            # A generator has less room than the whole test, and may have another fio.
            for one in (stored_steps.define(run, manifest, record, generator) for generator in record.generators):
                compiled.setdefault(one.kind, one).compiled()
            if not record.steps:
                kind.describe_in(record)
            record.warn_of(caution_rules.assess_test(manifest, record))
            record.departures = departures.list_departures(manifest, record)
            cost, skip = kind.estimate, SPARED if record.id in spared and not record.started else kind.skip
            rest = definition
            if record.earlier:
                rest = stored_steps.define_rest(run, manifest, record)
                cost, record.costs = sum(estimate.by_phase(rest).values(), Estimate()), list_costs(record, rest)
            _check_thermometers(manifest, record)
            _check_memory(manifest, record, cost.memory_bytes)
            generators = len(record.generators)
            cost = replace(
                cost,
                result_bytes=cost.result_bytes * (generators + 1),
                limited_bytes=cost.limited_bytes * (generators or 1),
            )
            tests.append(PlannedTest(record, definition, rest, Estimate() if skip else cost, skip))
        nearest = next(folder for folder in (run.path, *run.path.parents) if folder.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise LabError(f"lab_results_dir: {nearest} is not a folder that can be written")
        files.check_space({run.path: sum(test.estimate.result_bytes for test in tests)})
        plan = cls(run, manifest, hosts, tests, compiled)
        _check_limits(plan)
        return plan

    def create(self, loaded: LoadedCampaign, process: str) -> None:
        """Create the run's folder. A repeat takes the traces that its original kept."""
        self.manifest.hand_to(process)
        original = Path(loaded.source).parent if loaded.original else None
        traces = self.manifest.traces.items()
        sources = {store.copy_in(original, trace) if original else Path(path): trace for path, trace in traces}
        self.run.path.mkdir(parents=True, exist_ok=True)
        with self.run.locked():
            self.store_steps()
            recording.create(self.run, self.manifest, sources)

    def store_steps(self) -> None:
        planned = {test.record.id for test in self.tests}
        tests = [test for test in self.manifest.tests if test.id in planned]
        stored_steps.store_planned(self.run, self.manifest, tests, self.compiled)

    def record_skips(self) -> None:
        for test in self.tests:
            if test.skip:
                phases = stored_steps.load(self.run, self.manifest, test.record).phases
                recording.skip(self.run, test.record.id, phases, test.skip)

    def loads(self) -> list[PlannedResult]:
        """Return every result that is planned."""
        return [row for test in self.tests for row in list_test_loads(self.manifest, test.record, test.definition)]

    def batches(self, host: str) -> list[list[TestRecord]]:
        return batches.group_tests(
            self.manifest, (one.record for one in self.tests if one.record.host == host and not one.skip)
        )

    def tests_by_drive(self) -> dict[tuple[str, str], list[PlannedTest]]:
        """Return the tests that will run on each drive, by its host and its name."""
        found: dict[tuple[str, str], list[PlannedTest]] = {}
        for test in (test for test in self.tests if not test.skip):
            for member in test.record.prepared:
                found.setdefault((test.record.host, member.name), []).append(test)
        return found

    def costs_by_host(self) -> dict[str, Estimate]:
        """Tests that run together count once."""
        costs = {test.record.id: test.estimate for test in self.tests}
        return {host: sum((costs[batch[0].id] for batch in self.batches(host)), Estimate()) for host in self.hosts}

    def work_by_host(self) -> dict[str, list[BatchDescription]]:
        """Return what the playbook loops over."""
        return {host: [batches.describe(self.manifest, one) for one in self.batches(host)] for host in self.hosts}


def list_costs(test: TestRecord, rest: PlannedCase) -> dict[str, PhaseCost]:
    """Return what the phases take that are left of a test. A fill that is done stays listed, since the test has it."""
    fill = {FILL: PhaseCost()} if test.is_filled else {}
    return fill | {phase: cost.time() for phase, cost in estimate.by_phase(rest).items()}


def _load_options(definition: PlannedCase, phases: list[Phase]) -> list[str]:
    """Leave out the options that define a workload, whose rows are labelled with them."""
    shapes = (
        {**job.shape, **(job.fio_options if job.as_written else {})}
        for phase in definition.planned()
        for step in phase.steps
        for job in step.jobs
    )
    built_in = {f"{name}={value}" for shape in shapes for name, value in shape.items()}
    given = (one for phase in phases for step in phase.steps for one in shaping.from_text(step.labels.load_options))
    changing = (
        one for one in given if one not in built_in and not shaping.of_files_and_order(dict([one.split("=", 1)]))
    )
    return list(dict.fromkeys(changing))


def _check_thermometers(manifest: Manifest, test: TestRecord) -> None:
    if manifest.method_of(test).max_temperature is None:
        return
    for drive in (manifest.device_of(test, member.name) for member in test.prepared):
        if drive.has_thermometer is False:
            raise LabError(
                f"tests[{test.item}] has a max_temperature, which cannot be watched: {drive.name} on {drive.host} "
                "reports no temperature. Remove the limit, or leave that device out with the test's `devices`."
            )


def _check_memory(manifest: Manifest, record: TestRecord, needed: int) -> None:
    present = int(manifest.hosts[record.host].platform["memory_bytes"] or 0)
    if present and needed > present * _MOST_MEMORY_SHARE:
        raise LabError(
            f"{record.title}: fio needs about {display.size(needed)} of memory to hold the trace, and the host has "
            f"{display.size(present)}; use a shorter trace, or one depth for each item of `tests`"
        )


def _check_limits(plan: Plan) -> None:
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
        left = remaining.bytes_left(manifest, test)
        if left is not None and (certain := _certain_bytes(tests)) > max(0, left) / len(test.prepared):
            raise LabError(
                f"{manifest.campaign_source}: max_written leaves "
                f"{display.decimal_size(max(0, left / len(test.prepared)))} for {name} on {host}, "
                f"and its fills, passes and replays alone write {display.decimal_size(certain)}"
            )


def _certain_bytes(tests: list[PlannedTest]) -> float:
    """Return a drive's share of what its tests write however fast it is."""
    return sum(
        (one.estimate.fill_bytes + one.estimate.pass_bytes + _replayed_bytes(one)) / len(one.record.prepared)
        for one in tests
    )


def _replayed_bytes(test: PlannedTest) -> int:
    """Return the least that a test's replays write. Sizes that are rounded up to whole sectors add to it."""
    steps = sum(step.replay is not None for phase in test.definition.planned() for step in phase.steps)
    return steps * test.definition.trace.write_bytes if test.definition.trace else 0
