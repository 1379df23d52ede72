"""The results that a test is planned to give, which have loads and no figures yet."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ...module_utils.schema.labels import Labels
from ..jobs import labels
from ..jobs.steps import PlannedStep
from ..jobs.workloads import TOTAL
from ..runs.manifest import Manifest
from ..runs.test_record import TestRecord
from ..tables.load import Load, Position, selectors
from ..tables.result import test_selectors
from .compiling import Recipe


@dataclass(frozen=True)
class PlannedResult:
    """`selectors` are the values by which a gate can select it, as far as they are known yet.

    `is_judged` says whether its test gets a verdict on steady state. One that cannot run has the reason in `skip`.
    """

    position: Position
    load: Load
    is_judged: bool
    skip: str | None
    selectors: dict[str, object] = field(default_factory=dict)

    def knowing(self, more: dict[str, object]) -> PlannedResult:
        return replace(self, selectors={**self.selectors, **more})


def of_recipe(recipe: Recipe) -> Iterator[PlannedResult]:
    """Yield the results of each measured step."""
    phases = recipe.planned()
    is_judged = any(phase.stop_rule and phase.stop_rule.rule for phase in phases)
    for phase in phases:
        for step in (step for step in phase.steps if step.measured):
            workload = step.workload or recipe.workload_name
            for job, own in _labels_by_job(step, recipe).items():
                position = Position(recipe.method.method, workload, phase.name, job, step.cell)
                load = Load.from_labels(vars(own))
                yield PlannedResult(position, load, is_judged, step.skip, selectors(position, load))


def _labels_by_job(step: PlannedStep, recipe: Recipe) -> dict[str | None, Labels]:
    each = {job.name: labels.of_plan(step, job, recipe.layout.capacity) for job in step.jobs}
    return {TOTAL: labels.together([*each.values()]), **each} if len(each) > 1 else {None: each[step.jobs[0].name]}


def of_test(manifest: Manifest, test: TestRecord, recipe: Recipe) -> list[PlannedResult]:
    return [one.knowing(test_selectors(test)) for one in of_recipe(recipe)]
