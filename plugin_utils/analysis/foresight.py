"""The gates of which a plan can already see that they will not pass, before any time is spent on them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ...module_utils.schema.labels import Labels
from ...module_utils.schema.spec import Job, Phase, Step
from ..campaign import figures
from ..campaign.gates import FEWEST_DRIVES, Gate
from ..cautions import Code, kind_of
from ..fio.workloads import TOTAL, terabytes
from ..plan import checks
from ..plan.compile import PlannedCase, PlannedResult
from ..plan.plan import Plan
from ..results import caution_rules
from ..results.conditions import Drive
from ..results.load import Load, Position, selectors
from ..results.result import ResultReader, selectors_of_test
from ..run.folder import RunFolder
from ..run.manifest import Manifest
from ..run.test_record import TestRecord
from . import comparability, doubts


@dataclass(frozen=True)
class _Prospect:
    """A planned result, with the `codes` of the cautions that it is sure to have, and the `jobs` that it sums up."""

    result: PlannedResult
    codes: list[str]
    jobs: list[Job]


def warn_of_gates(plan: Plan) -> Iterator[str]:
    """Yield a sentence for each gate that will not pass, with the first reason, and one for those to be skipped."""
    manifest, by_kind = plan.manifest, dict[Hashable, list[_Prospect]]()
    for test in plan.tests if manifest.campaign.gates else ():
        if test.definition.kind not in by_kind:
            by_kind[test.definition.kind] = list(_foresee(test.definition))
    for index, gate in enumerate(manifest.campaign.gates):
        if gate.is_about_tests:
            continue
        chosen = [
            (test.record, one)
            for test in plan.tests
            for one in by_kind[test.definition.kind]
            if _selects(manifest, gate, test.record, one.result)
        ]
        own = (f"{test.title} {why}" for test, one in chosen for why in _list_own_reasons(gate, test, one))
        tests = list({test.id: test for test, _ in chosen}.values())
        if why := next(own, None) or next(_list_lacks_of_comparison(manifest, gate, tests), None):
            yield f"gates[{index}] will not pass: {why}."
    comparing = next((gate for gate in manifest.campaign.gates if gate.is_against_incumbent), None)
    if comparing and not checks.has_incumbent(manifest, comparing):
        name, hosts = comparing.incumbent, ", ".join(manifest.left_out_incumbents)
        yield (
            f"--limit leaves out {name} on {hosts}, so the gates against it will be inconclusive."
            if hosts
            else f"No device is named {name}, so the gates against it will be skipped, and every drive is judged."
        )


def _selects(manifest: Manifest, gate: Gate, test: TestRecord, planned: PlannedResult) -> bool:
    result = planned.knowing(selectors_of_test(test))
    return gate.selects(result.selectors) and (gate.of_claimed is None or checks.has_claim(manifest, gate, result))


def _foresee(definition: PlannedCase) -> Iterator[_Prospect]:
    phases, is_written = definition.compiled(), definition.is_read_only or definition.is_reused
    is_judged = any(phase.stop_rule and phase.stop_rule.rule for phase in phases)
    can_saturate = checks.can_saturate(definition) or definition.method.method == "burst"
    is_filled = any(phase.name == "fill" for phase in phases)
    for phase in phases:
        for step in phase.steps:
            codes = [] if is_written else [Code.UNWRITTEN_READS]
            needs_saturation = not (step.labels.precedes_preconditioning and is_filled)
            codes += [Code.NOT_SATURATED] if needs_saturation and not can_saturate else []
            if step.labels.measured:
                yield from _list_prospects(definition, phase, step, codes, is_judged=is_judged)
            is_written |= step.labels.read_pct != 100


def _list_prospects(
    definition: PlannedCase, phase: Phase, step: Step, codes: list[Code], *, is_judged: bool
) -> Iterator[_Prospect]:
    parts: list[tuple[str | None, Labels, list[Job]]] = [
        (TOTAL if step.labels_by_job else None, step.labels, step.jobs)
    ]
    parts += [(job.name, job.labels, [job]) for job in step.jobs if job.name]
    for name, labels, jobs in parts:
        workload = labels.workload or definition.workload_name
        position = Position(definition.method.method, workload, phase.name, name, labels.cell)
        load = Load.from_labels(vars(labels))
        own = [one.code for job in jobs for one in caution_rules.assess_plan(job.labels)]
        own += [code for code in codes if code != Code.UNWRITTEN_READS or any(job.labels.read_pct for job in jobs)]
        yield _Prospect(PlannedResult(position, load, is_judged, step.skip, selectors(position, load)), [*own], jobs)


def _list_own_reasons(gate: Gate, test: TestRecord, prospect: _Prospect) -> Iterator[str]:
    """Yield what keeps one result from passing, whatever the drive does."""
    load, accepted = prospect.result.load, gate.accept or []
    if prospect.result.skip:
        yield f"has a result that is skipped, because {prospect.result.skip}; narrow the gate to the others"
    if gate.steady and Code.NOT_SATURATED in {*prospect.codes} - {*accepted} and not load.only_reads:
        yield "cannot be shown to saturate the drive"
    metrics: list[str | None] = [None] if gate.steady else [*gate.metrics]
    for metric in metrics:
        found = doubts.from_codes([*test.cautions, *prospect.codes], load, metric, accepted)
        if gate.regression is not None or gate.outlier is not None:
            found = doubts.between(found, found, are_rivals=bool(gate.against))
        elif metric and gate.of_claimed is None:
            sides = (is_minimum for is_minimum, limit in ((True, gate.min), (False, gate.max)) if limit)
            found = doubts.NONE.union(*(doubts.on_a_limit(found, metric, is_minimum=side) for side in sides))
        for code in sorted(one.code for one in doubts.rule(found, is_met=True).doubts):
            yield (
                f"will have the caution {code} ({kind_of(code).clause}); "
                f"change the test, or give the gate `accept: [{code}]`"
            )
    if gate.min and _is_beyond_the_rate(gate, test, prospect.jobs):
        yield f"has a load whose rate is held under {gate.min}"


def _is_beyond_the_rate(gate: Gate, test: TestRecord, jobs: list[Job]) -> bool:
    """Tell whether a `min` asks for more than these jobs are allowed to do."""
    (metric,) = gate.metrics
    if metric not in ("iops", "bandwidth") or test.generators:
        return False
    most = 0.0
    for job in jobs:
        directions = {100: ["read"], 0: ["write"]}.get(job.labels.read_pct or 0, ["read", "write"])
        most += sum(map(job.rate_limit, directions)) / (job.mean_block_size if metric == "iops" else 1)
    return figures.amount(metric, gate.min) * (terabytes(test.layout.capacity) if gate.per_tb else 1) > most


def _list_lacks_of_comparison(manifest: Manifest, gate: Gate, tests: list[TestRecord]) -> Iterator[str]:
    """Yield the tests that will have nothing to be compared with. Hosts that join the run later may change that."""
    if gate.regression is None and gate.outlier is None:
        return
    own = ResultReader(manifest)
    drives = {test.id: own.drives[test.host, test.device] for test in tests}
    if gate.outlier is not None:
        models = Counter(drive.model_or_name for drive in set(drives.values()))
        lone = (drive for drive in drives.values() if models[drive.model_or_name] < FEWEST_DRIVES)
        yield from (
            f"{drive.title} has too few drives of its model beside it, for it takes {FEWEST_DRIVES}" for drive in lone
        )
    elif gate.against:
        rivals = [one for one in own.drives.values() if one.is_named(gate.against)]
        pairs = comparability.pair_rivals((one for one in drives.values() if one not in rivals), rivals)
        yield from _list_unlike(own, tests, manifest, own, pairs, gate.against)
    elif manifest.baseline and Path(manifest.baseline).is_absolute():
        earlier = RunFolder(Path(manifest.baseline)).manifest()
        other = ResultReader(earlier)
        pairs = comparability.pair_runs(list(other.drives.values()), list(own.drives.values()), {})
        yield from _list_unlike(own, tests, earlier, other, pairs, f"the baseline {earlier.run_id}")


def _list_unlike(
    own: ResultReader,
    tests: list[TestRecord],
    reference: Manifest,
    other: ResultReader,
    pairs: dict[Drive, list[Drive]],
    name: str,
) -> Iterator[str]:
    """Name each test that differs in its conditions from all that the reference has in its place."""
    places: dict[Hashable, TestRecord] = {
        (other.drives[one.host, one.device], other.cases[one.id], one.setup): one for one in reference.tests
    }
    for test in tests:
        drive = own.drives[test.host, test.device]
        each = [
            comparability.list_differences_of_conditions(
                other.conditions[earlier.id], own.conditions[test.id], is_one_model=rival.model == drive.model
            )
            for rival in pairs.get(drive, [])
            if (earlier := places.get((rival, own.cases[test.id], test.setup)))
        ]
        if each and all(each):
            yield f"{test.title} is not comparable with {name}: {each[0][0].describe()}"
