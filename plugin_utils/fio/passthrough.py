"""Making a job fit for polling, passthrough and data placement, and refusing what fio would get wrong with them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...module_utils.schema import display
from ...module_utils.schema.io_paths import PASSTHROUGH, IoPaths, polls, trims, uses_passthrough
from ..validation.models import first_mistake
from . import bounds
from .steps import PlannedJob, PlannedStep
from .workloads import MOST_DEPTH, MOST_PLACEMENTS

# `auto` is not yet the host's choice. pvsync2 takes `hipri` too, which Linux has ignored for it since 5.19.
_POLLING_ENGINES = ("auto", "io_uring", PASSTHROUGH)
# Earlier versions send no flushes, and before 3.35 no trims either, and still exit with 0.
# They also overrun their buffers for trims and for placement identifiers.
_FIRST_COMPLETE = (3, 38)
_SYNCS = ("fsync", "fdatasync", "end_fsync")
# These speak to the file or to the block layer, so passthrough would ignore them.
_OF_THE_BLOCK_LAYER = ("sync", "write_hint", "prio", "prioclass", "cmdprio_percentage")
_NEWER = "it needs fio 3.38 or later, and the host has {}; set `lab_fio` to a later one"


def with_placement(job: PlannedJob, targets: Sequence[IoPaths]) -> PlannedJob:
    """Give a job the options that send its writes to its placement handles. Raise ValueError if the targets lack one.

    A write with an identifier that the drive does not know succeeds, so no error would show the mistake later.
    """
    if not job.placement or not targets:
        return job
    if reason := next(filter(None, (one.no_placement for one in targets)), None):
        raise ValueError(f"`placement` is not possible: {reason}")
    offered = [one.placement_handles for one in targets]
    if max(job.placement) >= (count := min(map(len, offered))):
        raise ValueError(
            f"`placement` names the handle {max(job.placement)}, "
            f"and the namespace has {display.count(count, 'placement handle')}, numbered from 0"
        )
    positions, *others = ([position for handle in job.placement for position in own[handle]] for own in offered)
    if any(other != positions for other in others):
        raise ValueError("`placement` is not possible: the drives differ in their numbers of reclaim groups")
    if len(positions) > MOST_PLACEMENTS:
        raise ValueError(f"`placement` comes to {len(positions)} identifiers, and fio takes {MOST_PLACEMENTS}")
    return replace(job, shape={**job.shape, "dataplacement": "fdp", "plids": ",".join(map(str, positions))})


def with_blocks_that_fit(step: PlannedStep, targets: Sequence[IoPaths]) -> PlannedStep:
    """Split the blocks of sequential writes that only prepare the drive, as the block layer would have.

    The queue grows by as much, so the drive gets the same bytes in the same order, with as many in flight.
    """
    job, largest = step.jobs[0], min((one.largest_transfer for one in targets), default=0)
    is_preparation = not step.measured and step.cell is None and job.access == "sequential" and not job.read_pct
    size = max(job.sizes)
    if not is_preparation or len(job.sizes) > 1 or job.is_paced or not 0 < largest < size:
        return step
    part = math.gcd(size, 1 << largest.bit_length() - 1)
    note = f"blocks of {display.size(size)} were split into {display.size(part)}, to fit the drive's largest transfer"
    split = step.with_each_job(sizes={part: 100}, queue_depth=min(job.queue_depth * size // part, MOST_DEPTH))
    return split.with_note(note)


def check(options: Mapping[str, str], job: PlannedJob, fio_version: str | None) -> None:
    """Raise ValueError for a job that no device could run as it is meant. `fio_version` is None if it is not known."""
    engine, is_passed = options["ioengine"], uses_passthrough(options)
    given = [name for name, value in options.items() if value not in ("0", "none")]
    sync = next((name for name in _SYNCS if name in given and job.writes), None)
    ignored = next((name for name in _OF_THE_BLOCK_LAYER if name in given and is_passed), None)
    is_old, newer = is_passed and bounds.is_before(fio_version, _FIRST_COMPLETE), _NEWER.format(fio_version)
    mistakes = {
        f"`placement` needs `engine: {PASSTHROUGH}`": job.placement and not is_passed,
        f"polling needs the engine io_uring or {PASSTHROUGH}, and the test has {engine}": (
            polls(options) and engine not in _POLLING_ENGINES
        ),
        "polling is for direct I/O, and this job is buffered": polls(options) and job.buffered,
        # io_uring rejects such a sync. Through passthrough, it crashes Linux 6.1.
        f"polling cannot go with {sync}, since a flush cannot be polled for": polls(options) and sync,
        f"the engine {PASSTHROUGH} would ignore O_SYNC and O_DSYNC; use `sync: fsync`, or another engine": (
            ignored == "sync"
        ),
        f"the engine {PASSTHROUGH} would ignore {ignored}, which is for the block layer": ignored,
        f"the engine {PASSTHROUGH} cannot send the flushes of {sync}: {newer}": is_old and sync,
        f"the engine {PASSTHROUGH} cannot send trims: {newer}": is_old and trims(options),
        f"`placement` is not possible: {newer}": is_old and job.placement,
    }
    if mistake := first_mistake(mistakes):
        raise ValueError(mistake)
