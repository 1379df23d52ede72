"""Writing the whole format with checksums, and reading it back."""

from __future__ import annotations

from ..jobs.steps import PlannedPhase
from .base import Subject
from .fill import Fill

PHASES = ("verify-write", "verify-read")

_INTERVAL_S = 10.0
# The write leaves the reading to a step of its own, which ends at the first bad block.
_CHECKSUMS = {"verify": "crc32c", "verify_fatal": "1", "verify_state_save": "0"}


def phases(subject: Subject) -> list[PlannedPhase]:
    ((write,),) = (phase.steps for phase in Fill(when="always").phases(subject, _INTERVAL_S))
    return [
        PlannedPhase(PHASES[0], [write.with_each_job(shape={**_CHECKSUMS, "do_verify": "0"})]),
        PlannedPhase(PHASES[1], [write.with_each_job(read_pct=100, shape=_CHECKSUMS)]),
    ]
