"""What cautions do to a verdict.

A figure that meets its mark passes only if no caution could have flattered it. One that misses fails only if no caution
could have understated it. Anything else is inconclusive.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cache, lru_cache

from .. import cautions
from ..campaign import figures
from ..cautions import Code, Effect, Figure
from ..results.load import Load
from ..results.result import Result
from ..run.manifest import GateStatus
from . import noise, trust, words

HAS_THE_CAUTION = "has the caution"
_MORE_PRECISE = "Make the error smaller, with a longer `step`, a finer `precision`, or `repeats`."
_SAME_RATE = 0.05
# One host makes two drives look alike, and two that have not settled may be on their way to different levels.
_NOT_CANCELLED_BETWEEN_RIVALS = (Code.HOST_CPU, Code.NOT_STEADY, Code.NOT_SATURATED)
_OPPOSITE = {Effect.FLATTERS: Effect.UNDERSTATES, Effect.UNDERSTATES: Effect.FLATTERS}


@dataclass(frozen=True)
class Doubt:
    """A caution that bears on a figure. One that `is_of_the_reference` is on what the figure is compared with."""

    code: str
    effect: Effect
    is_of_the_reference: bool = False

    def turned_round(self) -> Doubt:
        return replace(self, effect=_OPPOSITE.get(self.effect, self.effect))

    def as_of_the_reference(self) -> Doubt:
        """What flatters a reference understates the drive that is held against it. A faulty one proves nothing."""
        effect = Effect.EITHER if self.code == Code.FAULTY_DRIVE else self.turned_round().effect
        return Doubt(self.code, effect, is_of_the_reference=True)


Doubts = frozenset[Doubt]
NONE: Doubts = frozenset()


def find(results: Iterable[Result], metric: str | None, accepted: Collection[str] = ()) -> Doubts:
    """Return the doubts on a metric of these results, or with None on their verdict on steady state."""
    return NONE.union(*(from_codes(trust.marks_on(one).codes, one.load, metric, accepted) for one in results))


def from_codes(codes: Iterable[str], load: Load, metric: str | None, accepted: Collection[str]) -> Doubts:
    """Return the doubts that these cautions on a load cast on one of its metrics."""
    return _from_codes(tuple(codes), load, metric, tuple(accepted))


@lru_cache(maxsize=4096)
def _from_codes(codes: tuple[str, ...], load: Load, metric: str | None, accepted: tuple[str, ...]) -> Doubts:
    figure = figures.figure_of(metric) if metric else Figure.STEADINESS
    bearing = (code for code in codes if code not in accepted and not _spares(code, load, metric or ""))
    return frozenset(Doubt(code, effect) for code in bearing if (effect := cautions.kind_of(code).effect_on(figure)))


def _spares(code: str, load: Load, metric: str) -> bool:
    """Tell whether this load or this direction is an exception to what a caution bears on."""
    if code in (Code.SYNCS_APART, Code.BUFFERED_WRITES):
        return metric.startswith(("sync_", "read_", "trim_"))
    if code == Code.LOW_DEPTH:
        # A single I/O waits in no queue, however long the host takes to send the next.
        return load.outstanding == 1 and not figures.is_rate(metric or "iops")
    return cautions.kind_of(code).needs_writes and load.only_reads


@cache
def between(reference: Doubts, own: Doubts, *, are_rivals: bool = False) -> Doubts:
    """Return the doubts on a comparison. What both sides share cancels, and what flatters one understates the other.

    If the two sides are different drives, they `are_rivals`, and fewer cautions cancel.
    """
    kept = _NOT_CANCELLED_BETWEEN_RIVALS if are_rivals else ()
    shared = {one for one in reference & own if cautions.kind_of(one.code).cancels and one.code not in kept}
    theirs = (one.as_of_the_reference() for one in reference - shared)
    return (own - shared).union(theirs)


def goes_by_rate(load: Load, metric: str, accepted: Collection[str]) -> bool:
    """Tell whether a comparison of this figure depends on the IOPS that the load came to."""
    return load.is_share_of_peak and bool(from_codes([Code.OTHER_RATE], load, metric, accepted))


def between_rates(reference: float | None, own: float | None) -> Doubts:
    """Return the doubt on latencies at two rates. The drive with the higher peak has had the heavier load."""
    if not reference or not own or abs(own / reference - 1) <= _SAME_RATE:
        return NONE
    return frozenset([Doubt(Code.OTHER_RATE, Effect.UNDERSTATES if own > reference else Effect.FLATTERS)])


@dataclass(frozen=True)
class Ruling:
    """The status of one check, and the `doubts` that made it inconclusive, or else the `error` that did.

    It `blames_the_reference` if most of that error is of what the figure is compared with.
    """

    status: GateStatus
    doubts: Doubts = NONE
    error: float | None = None
    blames_the_reference: bool = False

    def allowing_for(self, error: float | None, value: float, mark: float) -> Ruling:
        """A figure has neither met nor missed a mark that lies within its error."""
        is_open = self.status != "inconclusive" and noise.is_within_error(value, error, mark)
        return Ruling("inconclusive", error=error) if is_open else self

    @property
    def is_about_its_own_figure(self) -> bool:
        has_the_error = self.error is not None and not self.blames_the_reference
        return has_the_error or any(not one.is_of_the_reference for one in self.doubts)

    @property
    def is_in_doubt(self) -> bool:
        return bool(self.doubts) or self.error is not None

    @property
    def remedies(self) -> tuple[str, ...]:
        """Return a sentence for each way to settle it."""
        if self.error is not None:
            return (_MORE_PRECISE,)
        codes = sorted({one.code for one in self.doubts} & cautions.REMEDIES.keys())
        return tuple(f"{cautions.REMEDIES[code]}." for code in codes)

    def explain(self, reference: str = "the baseline") -> str:
        """Return the end of a sentence about the figure, which is empty unless there are doubts."""
        if self.error is not None:
            which = reference if self.blames_the_reference else "it"
            return f", but an error of {words.error(self.error)} leaves that open; measure {which} for longer"
        named = (
            f"{reference if one.is_of_the_reference else 'it'} {HAS_THE_CAUTION} {one.code} "
            f"({cautions.clause(one.code)})"
            for one in sorted(self.doubts, key=lambda one: (one.is_of_the_reference, one.code))
        )
        return f", but {', and '.join(named)}" if self.doubts else ""


@cache
def rule(doubts: Doubts, *, is_met: bool) -> Ruling:
    """Judge a figure that has met its mark or missed it."""
    in_the_way = frozenset(one for one in doubts if one.effect & (Effect.FLATTERS if is_met else Effect.UNDERSTATES))
    return Ruling("inconclusive", in_the_way) if in_the_way else Ruling("passed" if is_met else "failed")


def on_a_limit(doubts: Doubts, metric: str, *, is_minimum: bool) -> Doubts:
    """Return the doubts as a limit sees them. To a `max` on IOPS, a figure that is too low looks better than it is."""
    return doubts if is_minimum == figures.is_better_higher(metric) else frozenset(map(Doubt.turned_round, doubts))
