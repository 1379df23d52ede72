"""The level of one figure of one drive, as it follows from that figure's earlier values.

The level is the median of the last few values that counted. A value counts unless it failed or was in doubt, so a gain
becomes the level and a loss does not. A level is *held* once it comes from more than one value. The best level that was
held is remembered, so that a decline cannot take the level with it in small steps.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass, replace

from ..campaign import figures
from ..run.manifest import worst
from . import doubts
from .baseline import Change
from .doubts import Doubts, Ruling
from .noise import Level

# A decline fails when it adds up to this many tolerances.
DECLINE = 2
# So many values in a row, if they agree, overrule a level that has no good evidence.
OVERRULING = 3


@dataclass(frozen=True)
class Reading:
    """The figure in the `run` of this name, with the doubts on it, and the IOPS of its load if those matter.

    `error` is that of a figure without repeats.
    """

    run: str
    value: float
    doubts: Doubts = doubts.NONE
    rate: float | None = None
    error: float | None = None


@dataclass(frozen=True)
class Standing:
    """How a reading stands to its `reference`, which is the best level that was held if it `is_decline`."""

    ruling: Ruling
    change: Change
    reference: Reading
    is_decline: bool


class Levels:
    """Give it the readings in their order.

    `held` has the best level that was held under each set of doubts. `overruled` is the latest level that later
    readings have overruled. `inherited` is the level from before the conditions changed.
    """

    def __init__(self, metric: str, count: int, tolerance_pct: float, inherited: Reading | None = None) -> None:
        self.inherited = inherited
        self._metric, self._count, self._tolerance_pct = metric, count, tolerance_pct
        self._sign = 1 if figures.is_better_higher(metric) else -1
        self._counted: list[Reading] = []
        self._misses: list[Reading] = []
        self._recalled: Reading | None = None
        self.held: dict[Doubts, Reading] = {}
        self.overruled: Reading | None = None

    def accept(self, reading: Reading) -> None:
        """Forget all before this reading, and take it as a level that is held."""
        self._counted, self._misses, self.held, self.overruled = [reading], [], {reading.doubts: reading}, None

    def recall(self, level: Reading, held: list[Reading]) -> None:
        """Take in what the last run knew, since the readings that it knew it from may be gone.

        Its level stands beside the one that follows from the readings, until a further reading counts.
        """
        self._recalled = level
        for one in held:
            self._hold(one)

    def judge(self, reading: Reading) -> Standing | None:
        """Return None if there is nothing to compare it with.

        Other conditions may explain a loss, but nothing shows that they do.
        """
        if (level := self.level(reading.doubts)) is None:
            found_before = self.inherited and self._compare(reading, self.inherited, is_decline=False)
            is_loss = found_before and found_before.change.loss > self._tolerance_pct / 100
            return replace(found_before, ruling=Ruling("inconclusive")) if found_before and is_loss else None
        found = [self._compare(reading, level, is_decline=False)]
        for best in self.held.values():
            decline = self._compare(reading, best, is_decline=True)
            # A level that was held under other cautions can prove a loss, but may not cast doubt for good.
            if decline.ruling.status == "failed" or best.doubts <= reading.doubts:
                found.append(decline)
        status = worst(one.ruling.status for one in found)
        return next(one for one in found if one.ruling.status == status)

    def take(self, reading: Reading) -> None:
        found = self.judge(reading)
        if found is None or found.ruling.status == "passed":
            self._count_in([reading])
        elif found.reference is self.inherited or found.ruling.is_about_its_own_figure:
            return
        elif found.ruling.is_in_doubt and found.change.loss <= self._tolerance_pct / 100:
            # Only the level is in doubt, and this reading is no worse.
            self._count_in([reading])
        elif found.ruling.is_in_doubt or self._misses_only_one_reading(reading):
            self._misses = [*self._misses, reading][-OVERRULING:]
            values = [one.value for one in self._misses]
            if len(values) == OVERRULING and max(values) <= min(values) * (1 + DECLINE * self._tolerance_pct / 100):
                self._counted, self.overruled = [], found.reference
                self._count_in(self._misses)

    def level(self, own: Doubts) -> Reading | None:
        """Return the level for a reading with these doubts."""
        window, recalled = self.window(own), self._recalled
        found = [self._median(window)] if window else []
        found += [recalled] if recalled and (recalled.doubts <= own or not window) else []
        return max(found, key=self._merit, default=None)

    def window(self, own: Doubts, count: int | None = None) -> list[Reading]:
        """Return the latest readings that counted, the newest first. Those with other doubts are a last resort."""
        count, sound = count or self._count, (one for one in reversed(self._counted) if one.doubts <= own)
        return list(itertools.islice(sound, count)) or self._counted[: -count - 1 : -1]

    def _misses_only_one_reading(self, reading: Reading) -> bool:
        """Tell whether the level is one lucky reading, as an earlier level or a small miss suggests."""
        if len(window := self.window(reading.doubts)) != 1:
            return False
        others = [one for one in self.held.values() or self._counted[:1] if one not in window]
        is_borne_out = any(self._compare(reading, one, is_decline=False).ruling.status == "passed" for one in others)
        is_near = not self.held and self._compare(reading, window[0], is_decline=True).ruling.status == "passed"
        return is_borne_out or is_near

    def _compare(self, reading: Reading, level: Reading, *, is_decline: bool) -> Standing:
        found = doubts.between(level.doubts, reading.doubts) | doubts.between_rates(level.rate, reading.rate)
        change = Change(self._metric, Level(level.value), reading.value, found, errors=(level.error, reading.error))
        return Standing(change.rule(self._tolerance_pct * (DECLINE if is_decline else 1)), change, level, is_decline)

    def _count_in(self, readings: list[Reading]) -> None:
        self._counted += readings
        self._misses, self._recalled = [], None
        if len(window := self.window(readings[-1].doubts, max(2, self._count))) > 1:
            self._hold(self._median(window))

    def _hold(self, level: Reading) -> None:
        self.held[level.doubts] = max(self.held.get(level.doubts, level), level, key=self._merit)

    def _median(self, window: list[Reading]) -> Reading:
        """Of two in the middle it takes the worse, so that one lucky reading never raises the level."""
        return sorted(window, key=self._merit)[(len(window) - 1) // 2]

    def _merit(self, reading: Reading) -> float:
        return self._sign * reading.value
