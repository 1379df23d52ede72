"""One drive's results against those of its earlier self, or of another drive."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace

from ..campaign import figures
from ..cautions import Code
from ..results.caution_rules import POISSON_DEVIATIONS
from ..results.conditions import Drive
from ..results.result import Result
from . import comparability, doubts, noise, repeats
from .doubts import Doubts, Ruling
from .noise import Level
from .repeats import METRICS, Repeats, relate, shown

ONE_REPEAT = "Where the baseline has neither repeats nor an error, its noise is unknown and counts for nothing."


@dataclass(frozen=True)
class Change:
    """How one figure differs from the baseline's, and the `doubts` on that.

    The new run's scatter does not count, or a drive that collapses in some repeats would excuse itself. `chance` is
    the share by which the figure can differ only because arrivals were drawn at random. `errors` are those of the
    baseline and of the new figure, for a side that has no repeats.
    """

    metric: str
    before: Level
    now: float
    doubts: Doubts = doubts.NONE
    chance: float = 0.0
    errors: tuple[float | None, float | None] = (None, None)

    @classmethod
    def between(cls, before: Repeats, now: Repeats, metric: str, accepted: Collection[str] = ()) -> Change | None:
        """Return None unless both have measured the figure."""
        if before.mean(metric) is None or (value := now.mean(metric)) is None:
            return None
        if before.first.load.limits and now.first.load.limits:
            # Both have the limit, although a job file's own is no caution on its run as it is on an import.
            accepted = [*accepted, Code.RATE_LIMIT]
        theirs, own = (doubts.find(one.measured, metric, accepted) for one in (before, now))
        found = doubts.between(theirs, own, are_rivals=before.first.drive.identity != now.first.drive.identity)
        if doubts.goes_by_rate(now.first.load, metric, accepted):
            found |= doubts.between_rates(before.mean("iops"), now.mean("iops"))
        level, chance = Level.from_values(before.values(metric)), _find_chance(before, now, metric)
        return cls(metric, level, value, found, chance, (before.error(metric), now.error(metric)))

    @property
    def spread(self) -> float | None:
        """Return the share by which the two can differ by chance, or None if the baseline's noise is not known."""
        if self.before.spread is None and self.errors[0] is None:
            return None
        return math.hypot(self.before.spread or 0, self.error)

    @property
    def error(self) -> float:
        return math.hypot(*(one or 0 for one in self.errors))

    @property
    def loss(self) -> float:
        return repeats.loss(self.metric, self.now, self.before.mean)

    def is_beyond(self, tolerance_pct: float) -> bool:
        return noise.is_beyond_noise(self.before, Level(self.now), max(tolerance_pct / 100, self.chance))

    def is_too_noisy(self, tolerance_pct: float) -> bool:
        """Tell whether the spread could hide a loss of twice the tolerance. A gain beyond the spread hides nothing."""
        return round(self.before.spread or 0, 9) > 2 * tolerance_pct / 100 and not self.is_beyond(tolerance_pct)

    def rule(self, tolerance_pct: float) -> Ruling:
        if self.is_too_noisy(tolerance_pct):
            return Ruling("inconclusive")
        is_met = self.loss <= 0 or not self.is_beyond(tolerance_pct)
        ruling, error = doubts.rule(self.doubts, is_met=is_met), self.error
        # The error may neither explain a loss that fails, nor hide one of twice the tolerance.
        hidden = self.loss + error - max(2 * tolerance_pct / 100, 2 * self.chance, 2 * (self.before.spread or 0))
        is_open = error and (hidden > 0 if is_met else self.loss < error)
        if not is_open or ruling.status == "inconclusive":
            return ruling
        return Ruling("inconclusive", error=error, blames_the_reference=(self.errors[0] or 0) > (self.errors[1] or 0))

    def is_a_gain(self, tolerance_pct: float) -> bool:
        return self.is_beyond(tolerance_pct) and -self.loss > self.error

    @property
    def words(self) -> str:
        return f"{self.now / self.before.mean - 1:+z.1%}" if self.before.mean else "from 0"

    @property
    def figure(self) -> str:
        return f"{METRICS[self.metric].title.lower()} {shown(self.metric, self.now)}"

    def as_ratio_to(self, name: str) -> str:
        return (
            f"{self.figure} {relate(self.now, self.before.mean)} that of {name}, {shown(self.metric, self.before.mean)}"
        )


def _find_chance(before: Repeats, now: Repeats, metric: str) -> float:
    """Return how far two counts of Poisson arrivals can differ, where both sides kept up with one fixed rate."""
    results = (*before.measured, *now.measured)
    offered = {one.figures.get("offered_iops") for one in results}
    if now.first.load.arrival != "poisson" or len(offered) > 1 or None in offered or not figures.is_rate(metric):
        return 0.0
    counts = [
        sum(one.figures.get("iops", 0) * one.figures.get("duration_s", 0) for one in side.measured)
        for side in (before, now)
    ]
    if not all(counts) or any(Code.FELL_BEHIND in one.cautions for one in results):
        return 0.0
    return POISSON_DEVIATIONS * math.sqrt(sum(1 / count for count in counts))


class Baseline:
    """Some results, matched to the `new` ones drive by drive.

    `drives` gives each new drive its earlier self, or its rivals, whose results then count as the repeats of one.
    `lost` are the baseline's results that a new drive lacks. Each has the new drive.
    """

    def __init__(self, old: Iterable[Repeats], new: Iterable[Repeats], drives: Mapping[Drive, list[Drive]]) -> None:
        self.drives = drives
        self.lost: list[Repeats] = []
        self._earlier: dict[Hashable, list[Repeats]] = defaultdict(list)
        before, now = _by_drive(old), _by_drive(new)
        for drive, earlier in ((drive, one) for drive, own in drives.items() for one in own):
            pairs = comparability.pair_results(list(before[earlier]), list(now[drive]))
            for one, other in pairs.items():
                self._earlier[drive, one.key].append(before[earlier][other])
            present = set(map(_purpose, [*now[drive], *pairs.values()]))
            self.lost += [
                replace(one, first=replace(first, drive=drive))
                for first, one in before[earlier].items()
                if one.measured and _purpose(first) not in present
            ]

    def find(self, now: Repeats) -> Repeats | None:
        """Return the baseline's results of a load, which may all have failed. Comparable ones come before others."""
        found = self._earlier.get((now.first.drive, now.first.key), [])
        found = [one for one in found if not comparability.list_differences(one.first, now.first)] or found
        return replace(found[0], measured=[result for one in found for result in one.measured]) if found else None


def _by_drive(found: Iterable[Repeats]) -> dict[Drive, dict[Result, Repeats]]:
    drives: dict[Drive, dict[Result, Repeats]] = defaultdict(dict)
    for one in found:
        drives[one.first.drive][one.first] = one
    return drives


def _purpose(result: Result) -> Hashable:
    """Return what every run of the test measures. The load of a histogram is chosen by earlier results."""
    return (result.case, result.setup, result.phase) if result.phase.startswith("histogram") else result.key
