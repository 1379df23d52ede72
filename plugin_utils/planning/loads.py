"""The results that a test is planned to give, as rows that have labels and no figures."""

from __future__ import annotations

from ...module_utils.schema.labels import Labels
from ..jobs import labels
from ..jobs.steps import PlannedStep
from ..jobs.workloads import TOTAL
from ..runs.manifest import Manifest
from ..runs.test_record import TestRecord
from ..tables.columns import Row
from .compiling import Recipe


def of_recipe(recipe: Recipe) -> list[Row]:
    """Return a row for each measured step. One that cannot run has the reason in `skip`."""
    phases = recipe.planned()
    is_judged = any(phase.stop_rule and phase.stop_rule.rule for phase in phases)
    test: Row = {"method": recipe.method.method, "workload": recipe.workload_name, "is_judged": is_judged}
    return [
        {**test, **row, "phase": phase.name, "skip": step.skip}
        for phase in phases
        for step in phase.steps
        if step.measured
        for row in _labels(step, recipe)
    ]


def _labels(step: PlannedStep, recipe: Recipe) -> list[Row]:
    each = [labels.of_plan(step, job, recipe.layout.capacity) for job in step.jobs]
    by_job: list[tuple[str | None, Labels]] = [(None, each[0])]
    if len(each) > 1:
        by_job = [(TOTAL, labels.together(each)), *zip((job.name for job in step.jobs), each, strict=True)]
    return [{**vars(one), "job": name, "workload": one.workload or recipe.workload_name} for name, one in by_job]


def of_test(manifest: Manifest, test: TestRecord, recipe: Recipe) -> list[Row]:
    identity = manifest.identity_of(test)
    return [{**identity, **row} for row in of_recipe(recipe)]
