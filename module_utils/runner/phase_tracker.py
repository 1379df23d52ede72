"""Judging a phase while it runs: whether it may end, and what its window showed."""

from __future__ import annotations

import math
import statistics
from collections import defaultdict, deque
from dataclasses import replace

from ..schema.events import Figures, PhaseResult, SteadyStateResult
from ..schema.spec import Choice, Phase, Step, StopRule
from ..steady_state import RULES, SATURATED_FAST, SATURATION_SPAN, SaturationTracker, SteadyStateTracker

# Garbage collection turns over once in about two spares. One more is left for the drive to settle before the window.
SPARES_TO_WRITE = 3
_SPARES_OF_THE_WINDOW = 2
_LEAST_SLOWDOWN = 1.3
# The window grows in steps of this factor, so that a drive that settles late is judged over more data.
_GROWTH = 1.25

_DEFAULT_WINDOW = RULES["snia"].window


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


class PhaseTracker:
    """Apply a phase's stop rule to the intervals of its step, or to the points of its rounds, which come in order.

    `is_over` becomes true once the phase may end, and `is_complete` once it has all that belongs to its result.
    `graded_s` is the time that the graded writes before it took.
    """

    def __init__(self, phase: Phase, stop_rule: StopRule, capacity: int) -> None:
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
        self._saturation = _saturation_tracker(stop_rule)
        self._recent: dict[int, deque[Figures]] = defaultdict(lambda: deque(maxlen=self._size))
        self._intervals = self._values = 0
        self._written = self._seconds = 0.0

    def excludes(self, round_number: int) -> bool:
        """Tell whether a round lies beyond the phase's end."""
        return self.is_over and not self.by_interval and round_number > self._values

    def take_other(self, phase: str, step: Step, figures: Figures, seconds: float) -> None:
        """Take in the point of a step that has no rule, in case this rule refers to its phase."""
        if phase == self._stop_rule.graded_in and isinstance(self._saturation, FastSaturationTracker):
            self.graded_s += seconds
            # fio's times are whole milliseconds.
            is_whole = seconds + 0.0005 < (step.jobs[0].most_s or math.inf)
            self._saturation.take_fresh(figures["iops"] or 0.0, is_whole=is_whole)

    def take_interval(self, figures: Figures, seconds: float, tolerance_s: float) -> int | None:
        """Return the number of the value that the interval gave, if it gave one."""
        self._intervals += 1
        self._count_writes(figures, seconds)
        is_value = self._intervals % (self._stop_rule.every or 1) == 0
        if is_value:
            self._recent[0].append(figures)
            self._add_value()
        self.is_over = self._seconds >= self._stop_rule.after_s - tolerance_s and self._may_end()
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
            variables={tracked.name: tracker.verdict() for tracked, tracker in self._trackers},
            saturation=self._saturation.verdict() if self._saturation else None,
        )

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
        self._written += (figures["write_bytes_per_s"] or 0.0) * seconds / self._capacity
        if self._saturation:
            self._saturation.add(figures["iops"] or 0.0, self._written, seconds)

    def _add_value(self) -> None:
        self._values += 1
        for tracked, tracker in self._trackers:
            tracker.add(self._recent[tracked.slot][-1][tracked.metric] or 0.0)

    def _may_end(self) -> bool:
        stop_rule = self._stop_rule
        reached = {
            "steady": all(tracker.verdict().steady for _, tracker in self._trackers),
            "saturated": bool(self._saturation and self._saturation.has_passed()),
            "written": self._written >= stop_rule.drive_writes,
        }
        return (
            bool(stop_rule.until) and self._values >= stop_rule.after_values and all(map(reached.get, stop_rule.until))
        )


def _saturation_tracker(stop_rule: StopRule) -> SaturationTracker | FastSaturationTracker | None:
    if stop_rule.min_drive_writes and stop_rule.fast_drive_writes:
        return FastSaturationTracker(stop_rule.fast_drive_writes, stop_rule.min_drive_writes)
    return SaturationTracker(stop_rule.min_drive_writes) if stop_rule.min_drive_writes else None
