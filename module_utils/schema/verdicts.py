"""What the rules for steady state and saturation found."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class SteadyStateResult:
    """The judgement of one window. Figures that cannot be computed are None.

    `drive_writes` is the capacities written by the window's end, under the rule `saturated`.
    """

    steady: bool
    rule: str
    window_start: int | None = None
    window_end: int | None = None
    average: float | None = None
    range_excursion: float | None = None
    slope_excursion: float | None = None
    drive_writes: float | None = None


@dataclass(frozen=True)
class PhaseResult:
    """How one phase was judged. `window` is the first and last of the values that its result is averaged over.

    A value is a round, or with `by_interval` an interval. `variables` are the tracked ones, by name.
    """

    by_interval: bool
    window: tuple[int, int]
    variables: dict[str, SteadyStateResult]
    saturation: SteadyStateResult | None = None
