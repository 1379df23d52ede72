"""The labels that describe a job, and a step's jobs together."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import fields, replace
from typing import Any

from ...module_utils.schema.job_file import JobFile
from ...module_utils.schema.labels import Labels, least_unit_wear, offered_together
from . import bounds, buffers, render, shaping, syntax
from .steps import PlannedJob, PlannedStep

_CUT_SHORT = "fio visited each block once, and so cut some I/Os of the mix short (`norandommap` keeps their sizes)"


def label_job(step: PlannedStep, job: PlannedJob, capacity: int, targets: int = 1, unit: int | None = None) -> Labels:
    """Return the labels that follow from the method alone. `capacity` is that of each of the `targets`.

    `unit` is the drive's indirection unit.
    """
    sizes = {} if job.replay or any(blocks.is_range for blocks in job.blocks) else job.sizes
    first, size, limit = job.first_byte(capacity), job.range_bytes(capacity), render.rate_limit(job)
    if job.as_written:
        each, stride = job.thread_extent(capacity)
        size = each + stride * (job.threads - 1)
    has_own_range = step.workload is not None and size < capacity
    if files := job.file_set:
        threads = 1 if job.files and job.files.shared else job.threads
        first, size, has_own_range = capacity + files.start + first, size + files.thread_bytes * (threads - 1), False
    return Labels(
        threads=job.threads,
        queue_depth=job.queue_depth,
        read_pct=None if job.trim else job.read_pct,
        access=job.access,
        range_bytes=size * targets,
        block_size=max(sizes) if len(sizes) == 1 else None,
        size_mix=syntax.format_size_mix(sizes) if len(sizes) > 1 else None,
        align=None if job.access == "sequential" else job.align,
        idle_s=step.idle_after_s or None,
        covers_range=job.passes > 0,
        measured=step.measured,
        recorded_span_s=job.replay.span_s if job.replay else None,
        note=step.note,
        workload=step.workload,
        load=step.load,
        cell=step.cell,
        rate=str(step.rate) if step.rate else None,
        offered_iops=limit[1] if limit else None,
        arrival=("poisson" if job.is_poisson else "even") if job.rate else None,
        range=f"{100 * first / capacity:.4g}% to {100 * (first + size) / capacity:.4g}%" if has_own_range else None,
        range_start=first * targets,
        settled_in=step.settled_in,
        precedes_preconditioning=step.precedes_preconditioning,
        is_unsettled=step.is_unsettled,
        follows_trims=step.follows_trims,
        unit_wear=job.unit_wear(unit),
        engine=job.engine,
    )


def load_options(planned: Labels, job_file: JobFile) -> dict[str, str]:
    """Return the options by which a checked job file changes the load. A job's own rate has labels of its own."""
    options = shaping.in_effect(job_file.options, planned.read_pct, planned.access)
    options.update(shaping.of_files_and_order(job_file.options))
    return {name: value for name, value in options.items() if not (planned.arrival and name in shaping.OF_RATES)}


def with_job_file(planned: Labels, job_file: JobFile, job: PlannedJob) -> Labels:
    """Add what a checked job file changes about the load. Raise ValueError for a load that no label can describe."""
    options = load_options(planned, job_file)
    access = shaping.access_with(options, planned.access) or planned.access
    if access == "sequential" and planned.access == "random":
        raise ValueError(
            f"{shaping.as_text(options)} leaves no random I/O, and all threads would work on the same blocks; "
            "define a workload with `access: sequential`"
        )
    aligns = job_file.options["blockalign"].split(",") if planned.access == "random" else []
    align = math.gcd(*map(int, aligns)) or planned.align
    note = _joined([planned.note, _CUT_SHORT if bounds.cuts_sizes_short(job_file, job) else None])
    stamped = buffers.STAMPED if buffers.are_stamped(job_file) else None
    return replace(
        planned,
        access=access,
        align=align,
        note=note,
        load_options=shaping.as_text(options),
        buffers=stamped,
        unlimited=" and ".join(f"{one}s" for one in shaping.find_unlimited(options, planned.read_pct)) or None,
    )


def _joined(texts: Iterable[str | None]) -> str | None:
    """Return the different parts of labels that are lists, as one such label."""
    return "; ".join(dict.fromkeys(part for text in texts if text for part in text.split("; "))) or None


def together(jobs: list[Labels]) -> Labels:
    """Return the labels of a step, from those of its jobs."""
    names = [field.name for field in fields(Labels)]
    differing: Any = {name: None for name in names if len({getattr(job, name) for job in jobs}) > 1}
    first = min(job.range_start for job in jobs)
    return replace(
        replace(jobs[0], **differing),
        threads=sum(job.threads for job in jobs),
        access=shaping.MIXED if "access" in differing else jobs[0].access,
        range_start=first,
        range_bytes=max(job.range_start + job.range_bytes for job in jobs) - first,
        offered_iops=offered_together(jobs),
        covers_range=all(job.covers_range for job in jobs),
        load_options=_joined(job.load_options for job in jobs),
        note=_joined(job.note for job in jobs),
        unlimited=next((job.unlimited for job in jobs if job.unlimited), None),
        unit_wear=least_unit_wear(jobs),
    )
