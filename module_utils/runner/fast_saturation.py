"""Judging saturation over a window that follows from the drive's spare, for a drive that was filled and graded."""

from __future__ import annotations

from dataclasses import replace

from ..schema.verdicts import SteadyStateResult
from ..steady_state import SATURATED_FAST, SATURATION_SPAN, SaturationTracker

# Garbage collection turns over once in about two spares. One more is left for the drive to settle before the window.
SPARES_TO_WRITE = 3
_SPARES_OF_THE_WINDOW = 2
_LEAST_SLOWDOWN = 1.3
# The window grows in steps of this factor, so that a drive that settles late is judged over more data.
_GROWTH = 1.25


class FastSaturationTracker:
    """Pass a drive that has slowed down, and has then stayed level for as long as its spare calls for.

    The amounts are in capacities. Nothing passes before `least`, and from `usual` on, the usual rule alone decides.
    """

    def __init__(self, least: float, usual: float) -> None:
        self._fresh_iops = 0.0
        self._is_fully_graded = True
        self._written = 0.0
        self._trackers: list[tuple[float, SaturationTracker]] = []
        minimum = least
        while minimum < usual:
            span = min(SATURATION_SPAN, minimum * _SPARES_OF_THE_WINDOW / SPARES_TO_WRITE)
            self._trackers.append((minimum, SaturationTracker(minimum, span)))
            minimum *= _GROWTH
        self._trackers.append((usual, SaturationTracker(usual)))

    def take_fresh(self, iops: float, *, is_whole: bool = True) -> None:
        """Take the speed of a step of graded writes. The fastest of them ran before garbage collection began.

        The amounts count on all of the graded writes, so after a step that was cut off, only the usual rule can pass.
        """
        self._is_fully_graded = self._is_fully_graded and is_whole
        self._fresh_iops = max(self._fresh_iops, iops)

    def add(self, value: float, written: float, seconds: float = 1.0) -> None:
        self._written = written
        while len(self._trackers) > 1 and self._trackers[1][0] <= written:
            del self._trackers[0]
        for _, tracker in self._trackers:
            tracker.add(value, written, seconds)

    def has_passed(self) -> bool:
        return self.verdict().steady

    def verdict(self) -> SteadyStateResult:
        verdict = self._trackers[0][1].verdict()
        if len(self._trackers) == 1:
            return verdict
        has_passed = verdict.steady and self._is_fully_graded and self._fits_the_slowdown(verdict.average)
        return replace(verdict, rule=SATURATED_FAST, steady=has_passed)

    def _fits_the_slowdown(self, level: float | None) -> bool:
        """Tell whether enough was written for the spare that the slowdown suggests, whatever the inventory says.

        A greedy collector slows a drive by about 0.5 / spare + 0.7 (Desnoyers, 2012).
        """
        slowdown = self._fresh_iops / level if level else 0.0
        return slowdown >= _LEAST_SLOWDOWN and self._written >= SPARES_TO_WRITE * 0.5 / (slowdown - 0.7)
