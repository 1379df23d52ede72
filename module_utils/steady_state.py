"""Rules that decide whether a series of measurements has settled."""

from __future__ import annotations

import functools
import itertools
import math
import statistics
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from .schema.errors import LabError
from .schema.events import SteadyStateResult
from .swings import SwingWatch

# A series that sits exactly on a limit passes, whatever rounding its unit brings.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Rule:
    """Limits over a window of values, as shares of the window's average."""

    window: int
    max_range: float
    max_slope: float


RULES = {
    "snia": Rule(window=5, max_range=0.2, max_slope=0.1),
    # A fitted line passes through the mean, so "within 90% and 110%" is a rise or fall of 20%.
    "band": Rule(window=4, max_range=math.inf, max_slope=0.2),
}

SATURATED = "saturated"
SATURATED_FAST = "saturated-fast"
WHOLE_SWINGS = "whole-swings"
PRECISE = "precise"
MIN_DRIVE_WRITES = 4.0
SATURATION_SPAN = 2.0
MAX_DRIFT = 0.03
# A dip and its recovery have a level fitted line, so the window's quarters must also agree this well.
_QUARTERS_APART = 0.1
# Noise can level the line for a moment, so it must stay level while this share of the window is written.
_HOLD = 0.125
# Parts of swings tilt the line up and down by turns. So unless the swings are known, it must stay level for longer if
# the values have a standard deviation of more than this share.
_WILD_DEVIATION, _HOLD_WHEN_WILD = 0.1, 0.5
_FEWEST_VALUES = 5
_MOST_STRETCHES = 200


class SteadyStateTracker:
    """Judge the newest window of a growing series, in constant memory."""

    def __init__(self, rule: str, window: int | None = None) -> None:
        if rule not in RULES:
            raise LabError(f"unknown rule {rule!r}; the rules are {', '.join((*RULES, SATURATED))}")
        self._name = rule
        self._rule = RULES[rule]
        self._size = self._rule.window if window is None else window
        if self._size < 2:
            raise LabError(f"a window needs at least 2 values, not {self._size}")
        self._values: deque[float] = deque(maxlen=self._size)
        self._seen = 0

    def add(self, value: float) -> None:
        self._values.append(value)
        self._seen += 1

    def verdict(self) -> SteadyStateResult:
        size = self._size
        if len(self._values) < size:
            return SteadyStateResult(False, self._name)
        start, end = self._seen - size + 1, self._seen
        average = math.fsum(value / size for value in self._values)
        if average <= 0:
            return SteadyStateResult(False, self._name, start, end, average)
        shares = [value / average for value in self._values]
        offsets = [index - (size - 1) / 2 for index in range(size)]
        slope = math.fsum(x * y for x, y in zip(offsets, shares)) / sum(x * x for x in offsets)
        spread = max(shares) - min(shares)
        drift = abs(slope) * (size - 1)
        steady = spread <= self._rule.max_range + _ROUNDING and drift <= self._rule.max_slope + _ROUNDING
        return SteadyStateResult(steady, self._name, start, end, average, spread, drift)


class _Stretch(NamedTuple):
    """Successive values, from number `first` on. `began` and `middle` are in capacities written, or in seconds."""

    first: int
    began: float
    middle: float
    weight: float
    mean: float
    low: float
    high: float

    def joined(self, other: _Stretch) -> _Stretch:
        share = other.weight / (self.weight + other.weight)
        middle, mean = self.middle + (other.middle - self.middle) * share, self.mean + (other.mean - self.mean) * share
        low, high = min(self.low, other.low), max(self.high, other.high)
        return _Stretch(self.first, self.began, middle, self.weight + other.weight, mean, low, high)


class SaturationTracker:
    """Judge a series over data written instead of time, so that the plateau before garbage collection does not pass.

    Values that wrote little are pooled, which keeps its memory constant however slow the drive.
    `span` is the capacities that the window holds. The caller gives the `watch` the same series, before each value and
    in finer intervals if it has those. Where that finds swings, the window grows to a whole number of them.
    """

    def __init__(self, watch: SwingWatch, minimum: float = MIN_DRIVE_WRITES, span: float | None = None) -> None:
        if not (math.isfinite(minimum) and minimum > 0):
            raise LabError(f"min_drive_writes is {minimum!r}; it must be a finite number above 0")
        self._watch, self._minimum = watch, minimum
        self._span = span or min(SATURATION_SPAN, minimum / 2)
        self._window: deque[_Stretch] = deque()
        self._seen = 0
        self._written = 0.0
        self._level_since, self._hold = math.inf, _HOLD

    def add(self, value: float, written: float, seconds: float = 1.0) -> None:
        """`written` is the capacities written by the value's end."""
        window, began = self._window, self._written
        self._seen += 1
        self._written = written
        stretch = _Stretch(self._seen, began, (began + written) / 2, seconds, value, value, value)
        if window and began - window[-1].began < self._span / _MOST_STRETCHES:
            stretch = window.pop().joined(stretch)
        window.append(stretch)
        while len(window) > _FEWEST_VALUES and written - window[1].began >= self._span - _ROUNDING:
            window.popleft()
        if written >= self._minimum - self._span:
            newest = self._newest()
            self._level_since = min(self._level_since, written) if newest.steady else math.inf
            self._hold = _HOLD_WHEN_WILD if newest.steady and newest.rule != WHOLE_SWINGS and self._is_wild() else _HOLD

    def has_passed(self) -> bool:
        return self._written + _ROUNDING >= max(self._minimum, self._level_since + self._span * self._hold)

    def verdict(self) -> SteadyStateResult:
        return replace(self._newest(), steady=self.has_passed(), rule=SATURATED)

    def _is_wild(self) -> bool:
        means = [stretch.mean for stretch in self._window]
        mean = statistics.fmean(means)
        return statistics.fmean((one / mean - 1) ** 2 for one in means) > _WILD_DEVIATION**2

    def _newest(self) -> SteadyStateResult:
        """Return the newest window, which is steady if it is level."""
        window, written = self._window, self._written
        if len(window) < _FEWEST_VALUES or written - window[0].began < self._span - _ROUNDING:
            return SteadyStateResult(False, SATURATED, drive_writes=written)
        whole = functools.reduce(_Stretch.joined, window)
        if whole.mean <= 0:
            return SteadyStateResult(False, SATURATED, whole.first, self._seen, whole.mean, drive_writes=written)
        swings = self._watch.swings
        found = replace(_judge_level(window, written, self._seen), swings=swings)
        if swings:
            # Parts of swings at the window's ends tilt its line, and could level that of a decline.
            found = replace(found, steady=False)
        return replace(judge_whole_swings(self._watch, self._seen, whole.weight) or found, drive_writes=written)


def judge_whole_swings(watch: SwingWatch, values: int, least_s: float) -> SteadyStateResult | None:
    """Judge whether the swings of the last `least_s` or more are level. Return None if there are too few of them.

    The window is given in the numbers of the `values` that the series has had so far.
    """
    seconds = watch.series.seconds
    stretches = [
        _Stretch(int(values * start / seconds) + 1, start, (start + end) / 2, end - start, mean, mean, mean)
        for start, end, mean in watch.average_out(least_s)
    ]
    if not any(one.mean > 0 for one in stretches):
        return None
    return replace(_judge_level(stretches, seconds, values), rule=WHOLE_SWINGS, swings=watch.swings)


def _judge_level(window: Sequence[_Stretch], end: float, last: int) -> SteadyStateResult:
    """Judge whether stretches are level. They reach to the place `end`, and to the value of the number `last`."""
    whole = functools.reduce(_Stretch.joined, window)
    length = end - whole.began
    places = [(stretch.middle - whole.middle) / length for stretch in window]
    rise = math.fsum(one.weight * x * (one.mean / whole.mean) for one, x in zip(window, places))
    drift = abs(rise / math.fsum(one.weight * x * x for one, x in zip(window, places)))
    quarters = itertools.groupby(window, lambda one: min(3, int(4 * (one.middle - whole.began) / length)))
    levels = [functools.reduce(_Stretch.joined, quarter).mean / whole.mean for _, quarter in quarters]
    steady = drift < MAX_DRIFT - _ROUNDING and max(levels) - min(levels) <= _QUARTERS_APART + _ROUNDING
    spread = (whole.high - whole.low) / whole.mean
    return SteadyStateResult(steady, SATURATED, whole.first, last, whole.mean, spread, drift)


def first_saturated(
    values: Iterable[object], drive_writes: Iterable[object], minimum: float = MIN_DRIVE_WRITES
) -> SteadyStateResult:
    """Return the first window that passes, else the last one. Each value counts as a second."""
    numbers, amounts = _measurements(values, "value"), _measurements(drive_writes, "drive_writes item")
    if len(numbers) != len(amounts):
        raise LabError(f"there are {len(numbers)} values and {len(amounts)} drive_writes; each value needs one")
    for position, (before, after) in enumerate(zip(amounts, amounts[1:]), 2):
        if after < before:
            raise LabError(f"drive_writes item {position} is less than the one before; give the total so far")
    watch = SwingWatch()
    judge = SaturationTracker(watch, minimum)
    for number, written in zip(numbers, amounts):
        watch.series.add(number, 1.0)
        judge.add(number, written)
        if judge.has_passed():
            break
    return judge.verdict()


def first_steady(values: Iterable[object], rule: str = "snia", window: int | None = None) -> SteadyStateResult:
    """Return the first window that passes, else the last one."""
    judge = SteadyStateTracker(rule, window)
    for number in _measurements(values, "value"):
        judge.add(number)
        if judge.verdict().steady:
            break
    return judge.verdict()


def _measurements(values: Iterable[object], kind: str) -> Sequence[float]:
    return [_measurement(value, f"{kind} {position}") for position, value in enumerate(values, 1)]


def _measurement(value: object, name: str) -> float:
    number = math.nan
    if isinstance(value, (int, float, str)) and not isinstance(value, bool):
        try:
            number = float(value)
        except (ValueError, OverflowError):
            number = math.nan
    if not math.isfinite(number) or number < 0:
        raise LabError(f"{name} is {value!r}; every value must be a finite number, 0 or more")
    return number
