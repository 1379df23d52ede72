"""The columns that describe a step, and what its rows are judged by."""

from __future__ import annotations

from typing import Any

from ...module_utils.schema.job_file import JobFile
from . import required, shaping
from .steps import PlannedStep


def of_plan(step: PlannedStep) -> dict[str, Any]:
    """Return the labels that follow from the method alone."""
    sizes = {} if step.replay else step.sizes
    return {
        "threads": step.threads,
        "queue_depth": step.queue_depth,
        "block_size": max(sizes) if len(sizes) == 1 else None,
        "size_mix": required.size_mix(sizes) if len(sizes) > 1 else None,
        "read_pct": step.read_pct,
        "access": step.access,
        "align": None if step.access == "sequential" else step.align,
        "idle_s": step.idle_after_s or None,
        "covers_range": step.passes > 0,
        "measured": step.measured,
        "recorded_span_s": step.replay.span_s if step.replay else None,
        "note": step.note,
    }


def of_job(step: PlannedStep, job: JobFile) -> dict[str, Any]:
    """Return the labels of a step with its checked job. Raise ValueError for a load that no label can describe."""
    options = shaping.in_effect(job.options, step.read_pct, step.access)
    access = shaping.access_with(options, step.access)
    if access == "sequential" and step.access == "random":
        raise ValueError(
            f"{shaping.as_text(options)} leaves no random I/O, and all threads would work on the same blocks; "
            "define a workload with `access: sequential`"
        )
    return {**of_plan(step), "access": access, "load_options": shaping.as_text(options)}
