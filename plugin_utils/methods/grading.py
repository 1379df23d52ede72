"""Graded writes, which take a filled drive's garbage collection close to its steady state in one spare's worth.

In the steady state, erase blocks hold all amounts of valid data. Writing the first tenth of the drive most and the
last tenth least brings that about before the collector has moved anything.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from ...module_utils.runner.fast_saturation import SPARES_TO_WRITE
from ...module_utils.schema.layout import Layout
from ..jobs import required
from ..jobs.steps import PlannedPhase, PlannedStep

PHASE = "grade"
# Percent of the writes for each tenth of the drive.
ZONE_SHARES = tuple(range(19, 0, -2))
# The first of them shows the speed before collection, also where the spare is a quarter of what the inventory says.
STEPS = 4
NO_SPARE = "preconditioning is not fast, because `raw_capacity` leaves no spare; it is all of the drive's flash"

# The even writes are three times the graded ones, and slower. They could not pass in the time that longer steps leave.
_SHARE_OF_THE_TIME = 1 / (STEPS * (1 + SPARES_TO_WRITE))
_SHORTEST_CUT_OFF_S = 0.1
# The flash of a drive without `raw_capacity` is guessed, and may be up to the second figure, in factory capacities.
_GUESSED_RAW, _MOST_RAW = 1.15, 2.25
# A drive may have this much whatever its `raw_capacity` says.
_POSSIBLE_RAW = 1.5


@dataclass(frozen=True)
class Amounts:
    """The capacities to write graded, and the fewest to write evenly after them."""

    graded: float
    even: float

    @classmethod
    def of(cls, layout: Layout) -> Amounts:
        """Together they outlast the plateau before collection, even if the spare is larger than it is said to be."""
        factory = (layout.factory_capacity or layout.capacity) / layout.capacity
        known_pct = layout.overprovisioning_of_usable_pct
        spare = _GUESSED_RAW * factory - 1 if known_pct is None else known_pct / 100
        longest_plateau = (_MOST_RAW if known_pct is None else _POSSIBLE_RAW) * factory - 1
        return cls(spare, max(SPARES_TO_WRITE * spare, longest_plateau - spare))


def phase(even: PlannedStep, written_bytes: float) -> PlannedPhase | None:
    """Return graded writes with the load of the `even` step that follows them, so that their speeds can be compared.

    An amount that leaves a thread nothing to write gives no phase.
    """
    (job,) = even.jobs
    graded = replace(
        job,
        amount=round(written_bytes / STEPS * 100 / (100 - job.read_pct)),
        cut_off_s=max(_SHORTEST_CUT_OFF_S, even.known_s * _SHARE_OF_THE_TIME),
        shape={**job.shape, "random_distribution": "zoned:" + ":".join(f"{share}/10" for share in ZONE_SHARES)},
    )
    steps = [replace(even, jobs=[graded], runtime_s=None)] * STEPS
    return PlannedPhase(PHASE, steps) if required.share_of_amount(graded) else None
