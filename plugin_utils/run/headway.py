"""How far the attempts at a test have come: the loads that they have finished, and what they did to the drive."""

from __future__ import annotations

import json
from collections.abc import Iterable

from pydantic import BaseModel, Field

from ...module_utils.schema.events import DriveState, SteadyStateResult, Swings
from ...module_utils.schema.health import Counters
from ...module_utils.schema.labels import Labels
from ...module_utils.schema.layout import Layout

# The phase that takes the place of the preconditioning on a drive that has had it.
RECONDITION = "recondition"
# The phase in which finished loads write again, unmeasured, because the next load needs what they wrote.
REWRITE = "rewrite"


class FinishedLoad(BaseModel):
    """`key` is from `identify_load`. `iops` has those of each job, of which a later load may run at a share."""

    key: str
    iops: list[float]


class LeftDrive(BaseModel):
    """A drive as the attempts since its last erase have left it, at `time`.

    `phases` are those of its preparation, which are all complete. `ways` are from `list_ways`, for all steps that have
    begun after the fill. `levels` are the IOPS at which it has settled, by the key of each load that it settled under.
    `preconditioning_writes` are the capacities that its preconditioning took, if that is known.
    After a crash of its host, the journal `may_lack_a_step` that had just begun.
    """

    state: DriveState
    time: float
    layout: Layout
    phases: list[str]
    ways: list[str]
    levels: dict[str, float]
    preconditioning_writes: float | None
    saturation: SteadyStateResult | None
    unwritten_share: float
    may_lack_a_step: bool = False


class Headway(BaseModel):
    """The steps of another attempt are numbered on from the `last_step`, so that a number means one step of a test.

    So are its settling phases, from the `last_settling`. An attempt that crashed has not read its drives' health at its
    end, so the next goes on from the readings that it has left `unclosed`.
    """

    loads: list[FinishedLoad] = Field(default_factory=list)
    last_step: int = 0
    last_settling: int = 0
    unclosed: dict[str, Counters] = Field(default_factory=dict)
    swings: Swings | None = None
    drive: LeftDrive | None = None


def is_load(labels: Labels) -> bool:
    """Tell whether a step gives a result, and does not only prepare the drive for one."""
    return labels.measured or bool(labels.cell and labels.cell.alone)


def identify_load(labels: Labels, generators: int = 1) -> str:
    """Return what tells a load from the others of its test, whichever others that has.

    The labels of the total of several `generators` have the threads of all of them.
    """
    cell = labels.cell and (labels.cell.pattern, labels.cell.sweep, labels.cell.alone)
    return json.dumps([cell, labels.rate, labels.threads // generators, labels.queue_depth, labels.read_pct])


def list_ways(jobs: Iterable[Labels], *, precedes_preconditioning: bool) -> set[str]:
    """Return how the jobs of a step write, in all that shapes the state of the flash."""
    return {
        json.dumps(
            [job.access, job.block_size, job.size_mix, job.align, job.range, job.load_options, precedes_preconditioning]
        )
        for job in jobs
        if job.read_pct != 100
    }
