"""The level of one figure of one drive, as it follows from that figure's earlier values.

The level is the median of the last few values that counted. A value counts unless it failed or was in doubt, so a gain
becomes the level and a loss does not. A level is *held* once it comes from more than one value. The best level that was
held is remembered, so that a decline cannot take the level with it in small steps.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass

from ..campaign import figures
from ..run.manifest import worst
from . import doubts
from .baseline import Change
from .doubts import Doubts, Ruling
from .noise import Level

# A decline fails when it adds up to this many tolerances.
DECLINE = 2
# So many values in a row overrule a level that has no good evidence.
OVERRULING = 3


@dataclass(frozen=True)
class Reading:
    """The figure in one run, with the doubts on it. Runs are numbered in the order of time."""

    run: int
    value: float
    doubts: Doubts = doubts.NONE


@dataclass(frozen=True)
class Finding:
    """How a reading stands to its `reference`, which is the best level that was held if it `is_decline`.

    The `window` has the readings from which the present level comes.
    """

    ruling: Ruling
    change: Change
    reference: Reading
    window: list[Reading]
    is_decline: bool = False


class Levels:
    """Give it the readings in their order. `overruled` is the latest level that later readings have overruled."""

    def __init__(self, metric: str, count: int, tolerance_pct: float) -> None:
        self._metric, self._count, self._tolerance_pct = metric, count, tolerance_pct
        self._sign = 1 if figures.is_better_higher(metric) else -1
        self._counted: list[Reading] = []
        self._against_the_level: list[Reading] = []
        self._held: dict[Doubts, Reading] = {}
        self.overruled: Reading | None = None

    def accept(self, reading: Reading) -> None:
        """Forget all before this reading, and take it as a level that is held."""
        self._counted, self._against_the_level, self._held = [reading], [], {reading.doubts: reading}
        self.overruled = None

    def hold(self, level: Reading) -> None:
        """Remember a level that was held."""
        best = self._held.setdefault(level.doubts, level)
        if self._merit(level) > self._merit(best):
            self._held[level.doubts] = level

    def best_held(self, own: Doubts) -> Reading | None:
        """Return the best level that was held with just these doubts."""
        return self._held.get(own)

    def take(self, reading: Reading) -> None:
        found = self.judge(reading)
        if found is None or found.ruling.status == "passed":
            self._count_in([reading])
        elif any(not one.is_of_the_reference for one in found.ruling.doubts):
            return
        elif found.ruling.doubts and found.change.loss <= self._tolerance_pct / 100:
            # Only the level is in doubt, and this reading is no worse.
            self._count_in([reading])
        elif found.ruling.doubts or (not found.window[1:] and found.reference not in self._held.values()):
            self._against_the_level.append(reading)
            if len(self._against_the_level) == OVERRULING:
                self._counted, self.overruled = [], found.reference
                self._count_in(self._against_the_level)

    def judge(self, reading: Reading) -> Finding | None:
        """Return None if there is nothing to compare it with."""
        if not (window := self.window(reading.doubts)):
            return None
        found = [self._compare(reading, self._median(window), window, is_decline=False)]
        for level in self._held.values():
            decline = self._compare(reading, level, window, is_decline=True)
            # A level that was held under other cautions can prove a loss, but may not cast doubt for good.
            if decline.ruling.status == "failed" or level.doubts <= reading.doubts:
                found.append(decline)
        status = worst(one.ruling.status for one in found)
        return next(one for one in found if one.ruling.status == status)

    def _compare(self, reading: Reading, level: Reading, window: list[Reading], *, is_decline: bool) -> Finding:
        change = Change(self._metric, Level(level.value), reading.value, doubts.between(level.doubts, reading.doubts))
        return Finding(
            change.rule(self._tolerance_pct * (DECLINE if is_decline else 1)), change, level, window, is_decline
        )

    def window(self, own: Doubts) -> list[Reading]:
        """Return the latest readings that counted. Those with other doubts than these are a last resort."""
        sound = (one for one in reversed(self._counted) if one.doubts <= own)
        found = list(itertools.islice(sound, self._count)) or self._counted[: -self._count - 1 : -1]
        return found or list(self._held.values())

    def _median(self, window: list[Reading]) -> Reading:
        """Of two in the middle it takes the worse, so that one lucky reading never raises the level."""
        return sorted(window, key=self._merit)[(len(window) - 1) // 2]

    def _count_in(self, readings: list[Reading]) -> None:
        self._counted += readings
        self._against_the_level = []
        if len(window := self.window(readings[-1].doubts)) >= min(2, self._count):
            self.hold(self._median(window))

    def _merit(self, reading: Reading) -> float:
        return self._sign * reading.value
