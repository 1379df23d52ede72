"""The results that a test is planned to give, as rows that have labels and no figures."""

from __future__ import annotations

from ..jobs import labels
from ..runs.manifest import Manifest
from ..runs.test_record import TestRecord
from ..tables.columns import Row
from .compiling import Recipe


def of_recipe(recipe: Recipe) -> list[Row]:
    """Return a row for each measured step. One that cannot run has the reason in `skip`."""
    phases = recipe.planned()
    is_judged = any(phase.judging and phase.judging.rule for phase in phases)
    test: Row = {"method": recipe.method.method, "workload": recipe.workload_name, "is_judged": is_judged}
    return [
        {**test, **labels.of_plan(step), "phase": phase.name, "skip": step.skip}
        for phase in phases
        for step in phase.steps
        if step.measured
    ]


def of_test(manifest: Manifest, test: TestRecord, recipe: Recipe) -> list[Row]:
    identity = manifest.identity_of(test)
    return [{**identity, **row} for row in of_recipe(recipe)]
