"""Judging a phase while it runs: whether it may end, and what its window showed."""

from __future__ import annotations

import math
import statistics
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import replace

from .. import steady_state
from ..precision import ADAPTING_SHARE, ExpectedSwings, PrecisionWatch, blame_on_writes, estimate_mean, least_phase_s
from ..schema.events import Figures, PhaseResult, SteadyStateResult, Swings
from ..schema.spec import Choice, Phase, Step, StopRule
from ..steady_state import (
    PRECISE,
    RULES,
    SATURATED_FAST,
    SATURATION_SPAN,
    WHOLE_SWINGS,
    SaturationTracker,
    SteadyStateTracker,
)
from ..swings import SwingWatch

# Garbage collection turns over once in about two spares. One more is left for the drive to settle before the window.
SPARES_TO_WRITE = 3
_SPARES_OF_THE_WINDOW = 2
_LEAST_SLOWDOWN = 1.3
_ROUNDING = 1e-9
# The window grows in steps of this factor, so that a drive that settles late is judged over more data.
_GROWTH = 1.25
# Writes that rewrite whole units cannot be faster than a fill. This allows for a fill that the host held back a little.
_MOST_OF_THE_FILLS_SPEED = 1.2

# A drive has regained a state if it is at most this much faster than it was in that state.
_MOST_OF_THE_FORMER_SPEED = 1.1

_DEFAULT_WINDOW = RULES["snia"].window


class FastSaturationTracker:
    """Pass a drive that has slowed down, and has then stayed level for as long as its spare calls for.

    The amounts are in capacities. Nothing passes before `least`, and from `usual` on, the usual rule alone decides.
    """

    def __init__(self, watch: SwingWatch, least: float, usual: float) -> None:
        self._fresh_iops = 0.0
        self._is_fully_graded = True
        self._written = 0.0
        self._least = least
        self._trackers: list[tuple[float, SaturationTracker]] = []
        minimum = least
        while minimum < usual:
            span = min(SATURATION_SPAN, minimum * _SPARES_OF_THE_WINDOW / SPARES_TO_WRITE)
            self._trackers.append((minimum, SaturationTracker(watch, minimum, span)))
            minimum *= _GROWTH
        self._trackers.append((usual, SaturationTracker(watch, usual)))

    def take_fresh(self, iops: float, *, is_whole: bool = True, missing: float = 0.0) -> None:
        """Take the speed of a step of graded writes. The fastest of them ran before garbage collection began.

        The amounts count on all of the graded writes, so after a step that was cut off, only the usual rule can pass.
        The even writes must make up for the capacities that are `missing` because its units did not count.
        """
        self._least += missing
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
        has_enough = (
            self._is_fully_graded
            and self._written + _ROUNDING >= self._least
            and self._fits_the_slowdown(verdict.average)
        )
        has_passed = verdict.steady and has_enough
        return replace(verdict, rule=SATURATED_FAST, steady=has_passed)

    def _fits_the_slowdown(self, level: float | None) -> bool:
        """Tell whether enough was written for the spare that the slowdown suggests, whatever the inventory says.

        A greedy collector slows a drive by about 0.5 / spare + 0.7 (Desnoyers, 2012).
        """
        slowdown = self._fresh_iops / level if level else 0.0
        return slowdown >= _LEAST_SLOWDOWN and self._written >= SPARES_TO_WRITE * 0.5 / (slowdown - 0.7)


class _UnitCounter:
    """Count writes in the indirection units that they touch.

    Some drives state a unit that they do not have, and counting that would end the wait on their plateau. So a unit
    that `is_doubted` counts only while the drive is as slow as such units would make it, which only a fill can show.
    """

    def __init__(self, *, is_doubted: bool) -> None:
        self.fill_bytes_per_s = 0.0
        self._is_doubted = is_doubted

    def count(self, bytes_per_s: float, unit_wear: float) -> float:
        """Return the bytes a second that count."""
        rewritten = bytes_per_s * unit_wear
        is_borne_out = rewritten <= self.fill_bytes_per_s * _MOST_OF_THE_FILLS_SPEED
        return rewritten if is_borne_out or not self._is_doubted else bytes_per_s


class PhaseTracker:
    """Apply a phase's stop rule to the intervals of its step, or to the points of its rounds, which come in order.

    `is_over` becomes true once the phase may end, and `is_complete` once it has all that belongs to its result.
    `graded_s` is the time that the graded writes before it took. `earlier_swings` returns those of earlier phases.
    """

    def __init__(
        self,
        phase: Phase,
        stop_rule: StopRule,
        capacity: int,
        earlier_swings: Callable[[], Swings | None] = lambda: None,
    ) -> None:
        self.by_interval = stop_rule.every is not None
        self.is_over = False
        self.is_complete = False
        self.graded_s = 0.0
        self._stop_rule = stop_rule
        self._capacity = capacity
        self._most_rounds = phase.rounds
        self._last_slot = max((step.slot for step in phase.steps if not step.skip), default=0)
        self._size = RULES[stop_rule.rule].window if stop_rule.rule else _DEFAULT_WINDOW
        self._trackers = (
            [(tracked, SteadyStateTracker(stop_rule.rule)) for tracked in stop_rule.tracked] if stop_rule.rule else []
        )
        self._watch, self._has_glances = SwingWatch(), False
        self._saturation = _saturation_tracker(stop_rule, self._watch)
        self._units = _UnitCounter(is_doubted=stop_rule.doubts_the_unit)
        judged = next((step for step in phase.steps if step.slot == stop_rule.tracked[0].slot), None)
        self._jobs = [job.labels for job in judged.jobs] if judged else []
        self._unit_wear = judged.labels.unit_wear if judged else 1.0
        self._earlier_swings = earlier_swings
        self._precision = PrecisionWatch(stop_rule.precision) if stop_rule.precision else None
        self._is_precise = False
        self._recent: dict[int, deque[Figures]] = defaultdict(lambda: deque(maxlen=self._size))
        self._intervals = self._values = 0
        self._written = self._rewritten = self._seconds = 0.0

    def excludes(self, round_number: int) -> bool:
        """Tell whether a round lies beyond the phase's end."""
        return self.is_over and not self.by_interval and round_number > self._values

    def take_other(self, phase: str, step: Step, figures: Figures, seconds: float) -> None:
        """Take in the point of a step that has no rule, in case this rule refers to its phase."""
        written = figures["write_bytes_per_s"] or 0.0
        if step.labels.covers_range:
            self._units.fill_bytes_per_s = written
        if phase == self._stop_rule.graded_in and isinstance(self._saturation, FastSaturationTracker):
            self.graded_s += seconds
            # fio's times are whole milliseconds.
            is_whole = seconds + 0.0005 < (step.jobs[0].most_s or math.inf)
            uncounted = written * step.labels.unit_wear - self._units.count(written, step.labels.unit_wear)
            missing = uncounted * seconds / self._capacity
            self._saturation.take_fresh(figures["iops"] or 0.0, is_whole=is_whole, missing=missing)

    def take_glance(self, iops: float, seconds: float) -> None:
        """Take in a part of an interval, which shows swings that are too short for the intervals themselves."""
        self._has_glances = True
        self._watch.series.add(iops, seconds)

    def take_interval(self, figures: Figures, seconds: float, tolerance_s: float) -> int | None:
        """Return the number of the value that the interval gave, if it gave one."""
        self._intervals += 1
        if not self._has_glances:
            self._watch.series.add(figures["iops"] or 0.0, seconds)
        self._count_writes(figures, seconds)
        self._look_at_the_precision()
        is_value = self._intervals % (self._stop_rule.every or 1) == 0
        if is_value:
            self._recent[0].append(figures)
            self._add_value()
        self.is_over = self._seconds >= least_phase_s(self._stop_rule) - tolerance_s and self._may_end()
        return self._values if is_value else None

    def take_point(self, step: Step, figures: Figures, seconds: float) -> None:
        if self.by_interval:
            self.is_over = self.is_complete = True
            return
        tracked = self._stop_rule.tracked
        self._recent[step.slot].append(figures)
        if step.slot == tracked[0].slot:
            self._count_writes(figures, seconds)
        if step.slot == max(one.slot for one in tracked):
            self._add_value()
            self.is_over = step.round == self._most_rounds or self._may_end()
        self.is_complete = self.is_over and step.slot == self._last_slot

    def result(self) -> PhaseResult:
        return PhaseResult(
            by_interval=self.by_interval,
            window=(max(1, self._values - self._size + 1), self._values),
            variables={tracked.name: self._with_swings(self._judge(tracker)) for tracked, tracker in self._trackers},
            saturation=self._with_swings(self._saturation.verdict()) if self._saturation else None,
        )

    @property
    def swings(self) -> Swings | None:
        """Return the swings of a phase that writes. Those of rounds are not looked for."""
        watch = self._watch
        return blame_on_writes(watch.swings, self._jobs, watch.series.total, self._written * self._capacity)

    def choose(self, choice: Choice) -> int | None:
        """Return the index of the chosen one among the choice's slots."""
        iops = {
            index: self._average(slot, "iops")
            for index, slot in enumerate(choice.slots)
            if self._recent[slot] and self._average(slot, "lat_mean_us") < choice.latency_limit_us
        }
        if not iops:
            return None
        base = self._average(choice.base_slot, "iops")
        aim = base + (max(iops.values()) - base) * choice.share
        return min(iops, key=lambda index: abs(iops[index] - aim))

    def _average(self, slot: int, metric: str) -> float:
        return statistics.fmean(figures[metric] or 0.0 for figures in self._recent[slot])

    def _count_writes(self, figures: Figures, seconds: float) -> None:
        self._seconds += seconds
        written = figures["write_bytes_per_s"] or 0.0
        self._written += written * seconds / self._capacity
        self._rewritten += self._units.count(written, self._unit_wear) * seconds / self._capacity
        if self._saturation:
            self._saturation.add(figures["iops"] or 0.0, self._rewritten, seconds)

    def _look_at_the_precision(self) -> None:
        """The first third of the phase is left out, since the drive is expected to adapt in it."""
        series = self._watch.series
        if self._precision and self._precision.is_due(series, start := series.seconds * ADAPTING_SHARE):
            rates = series.mean(0, series.seconds), self._written * self._capacity / self._seconds
            estimate = estimate_mean(series, ExpectedSwings.for_load(self._earlier_swings(), self._jobs, *rates), start)
            self._is_precise = self._precision.take(estimate, series.seconds - start)

    def _judge(self, tracker: SteadyStateTracker) -> SteadyStateResult:
        verdict, rule = self._judge_level(tracker), self._stop_rule
        is_too_fast = (verdict.average or 0) > (rule.former_iops or math.inf) * _MOST_OF_THE_FORMER_SPEED
        is_rested = rule.regains and (is_too_fast or self._written < rule.drive_writes)
        return replace(verdict, steady=False) if is_rested else verdict

    def _judge_level(self, tracker: SteadyStateTracker) -> SteadyStateResult:
        """Return the verdict on steady state, by the first of the stop rule's ways that passes."""
        verdict = self._judge_after_adapting() if self._precision else tracker.verdict()
        is_final = self._is_precise if self._precision else verdict.steady
        if is_final or not (self._stop_rule.allows_swings and self._watch.swings):
            return verdict
        # A drive that is saturated has shown over more swings that they are level.
        if self._saturation and self._saturation.has_passed():
            return replace(self._saturation.verdict(), rule=WHOLE_SWINGS, drive_writes=None)
        by_swings = steady_state.judge_whole_swings(self._watch, self._values, self._window_s())
        return by_swings if by_swings and (by_swings.steady or not verdict.steady) else verdict

    def _window_s(self) -> float:
        """Return the time that the stop rule judges, which short swings must not cut down."""
        if precision := self._stop_rule.precision:
            return max(precision.least_s, self._seconds * (1 - ADAPTING_SHARE))
        return self._size * self._seconds / max(1, self._values)

    def _judge_after_adapting(self) -> SteadyStateResult:
        series, rule = self._watch.series, self._stop_rule.rule or ""
        if series.count < 2 * self._size:
            return SteadyStateResult(False, rule)
        parts = series.resample(series.seconds * ADAPTING_SHARE, series.seconds, self._size)
        verdict = steady_state.first_steady(parts, rule)
        verdict = replace(verdict, window_start=int(self._values * ADAPTING_SHARE) + 1, window_end=self._values)
        return replace(verdict, steady=True, rule=PRECISE) if self._is_precise else verdict

    def _is_steady(self) -> bool:
        """With a precision, the rule itself ends nothing."""
        verdicts = (self._judge(tracker) for _, tracker in self._trackers)
        return all(one.steady and not (self._precision and one.rule in RULES) for one in verdicts)

    def _with_swings(self, verdict: SteadyStateResult) -> SteadyStateResult:
        return replace(verdict, swings=self.swings)

    def _add_value(self) -> None:
        self._values += 1
        for tracked, tracker in self._trackers:
            tracker.add(self._recent[tracked.slot][-1][tracked.metric] or 0.0)

    def _may_end(self) -> bool:
        stop_rule = self._stop_rule
        reached: dict[str, Callable[[], bool]] = {
            "steady": self._is_steady,
            "saturated": lambda: bool(self._saturation and self._saturation.has_passed()),
            "written": lambda: self._written >= stop_rule.drive_writes,
        }
        has_the_values = self._values >= stop_rule.after_values
        return bool(stop_rule.until) and has_the_values and all(reached[name]() for name in stop_rule.until)


def _saturation_tracker(stop_rule: StopRule, watch: SwingWatch) -> SaturationTracker | FastSaturationTracker | None:
    if stop_rule.min_drive_writes and stop_rule.fast_drive_writes:
        return FastSaturationTracker(watch, stop_rule.fast_drive_writes, stop_rule.min_drive_writes)
    return SaturationTracker(watch, stop_rule.min_drive_writes) if stop_rule.min_drive_writes else None
