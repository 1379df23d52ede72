"""What a test will cost, as far as that can be known without measuring the drive."""

from __future__ import annotations

from dataclasses import astuple, dataclass

from ...module_utils import display
from ..jobs.compile import Recipe

# An interval in the journal and in the table; a step's job file and output.
_INTERVAL_BYTES = 2_000
_STEP_BYTES = 100_000


@dataclass(frozen=True)
class Estimate:
    """`writing_s` is the timed steps' length, each weighted by its share of writes."""

    steps: int = 0
    shortest_s: float = 0.0
    longest_s: float = 0.0
    fill_bytes: int = 0
    writing_s: float = 0.0
    result_bytes: int = 0

    def __add__(self, other: Estimate) -> Estimate:
        return Estimate(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))

    def duration(self) -> str:
        span = dict.fromkeys(display.duration(seconds) for seconds in (self.shortest_s, self.longest_s))
        return " to ".join(span) + (" + fill" if self.fill_bytes else "")


def of(recipe: Recipe) -> Estimate:
    costs = (
        Estimate(
            steps=1,
            shortest_s=step.shortest_s,
            longest_s=step.longest_s,
            fill_bytes=recipe.layout.capacity if step.runtime_s is None else 0,
            writing_s=step.shortest_s * (100 - step.read_pct) / 100,
            result_bytes=_STEP_BYTES + round(step.longest_s / step.interval_s) * _INTERVAL_BYTES,
        )
        for phase in recipe.planned()
        for step in phase.steps
        if not step.skip
    )
    return sum(costs, Estimate())
