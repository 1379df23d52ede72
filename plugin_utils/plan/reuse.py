"""What a test with `erase: none` asks of a drive that an earlier test left saturated, and how it leaves one itself.

Both follow from the steps that it has on an erased drive, and never from the names of its workloads.
"""

from __future__ import annotations

from dataclasses import replace

from ...module_utils.schema.erasure import NONE, Preconditioning
from ...module_utils.schema.spec import Step
from ..fio import options
from ..methods import precondition
from .compile import PlannedCase


def asked(definition: PlannedCase) -> Preconditioning | None:
    """Return what the test does to an erased drive before it measures, or None if it cannot take a reused one.

    A test cannot take one if it measures anything on a drive that it has not preconditioned.
    """
    if definition.method.erase != NONE or definition.is_read_only:
        return None
    fresh, passes = replace(definition, is_reused=False) if definition.is_reused else definition, 0
    for planned, phase in zip(fresh.planned(), fresh.compiled(), strict=True):
        if phase.name == precondition.PHASE and (rule := phase.stop_rule) and not phase.steps[0].skip:
            writes = _describe_writes(phase.steps[0], definition)
            return Preconditioning(passes, writes, rule.min_drive_writes or 0, rule.fast_drive_writes, rule.after_s)
        if any(step.measured for step in planned.steps):
            break
        passes += planned.steps[0].jobs[0].passes
    return None


def left(definition: PlannedCase) -> Preconditioning | None:
    """Return the preconditioning that the drive still has after the test, or None if a later step writes otherwise."""
    if (done := asked(definition)) is None:
        return None
    phases = definition.compiled()
    later = phases[[phase.name for phase in phases].index(precondition.PHASE) :]
    writing = (step for phase in later for step in phase.steps if not step.skip and step.labels.read_pct != 100)
    return done if all(_describe_writes(step, definition) == done.writes for step in writing) else None


def _describe_writes(step: Step, definition: PlannedCase) -> dict[str, str]:
    """Return what decides the state in which a step leaves the flash, by the words that messages use for it.

    This is stricter than the way of writing by which a matrix orders its loads, since no settling follows a change.
    """
    labels = step.labels
    found = {
        "number of jobs": len(step.jobs),
        "engine": "null" if definition.engine == "null" else "one that does I/O",
        "direction": "trims" if labels.read_pct is None else "writes",
        "access": labels.access,
        "block size": labels.block_size or labels.size_mix,
        "alignment": labels.align,
        "range": labels.range or "all",
        "set of fio options": labels.load_options,
        "data": options.data_pattern(step.job_file),
    }
    return {name: str(value or "none") for name, value in found.items()}
