"""Rules that decide whether a series of measurements has settled."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

from .lab_error import LabError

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


@dataclass(frozen=True)
class Verdict:
    """The judgement of one window. Figures that cannot be computed are None."""

    steady: bool
    rule: str
    window_start: int | None = None
    window_end: int | None = None
    average: float | None = None
    range_excursion: float | None = None
    slope_excursion: float | None = None


class Judge:
    """Judges the newest window of a growing series, in constant memory."""

    def __init__(self, rule: str, window: int | None = None) -> None:
        if rule not in RULES:
            raise LabError(f"unknown rule {rule!r}; the rules are {', '.join(RULES)}")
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

    def verdict(self) -> Verdict:
        size = self._size
        if len(self._values) < size:
            return Verdict(False, self._name)
        start, end = self._seen - size + 1, self._seen
        average = math.fsum(value / size for value in self._values)
        if average <= 0:
            return Verdict(False, self._name, start, end, average)
        shares = [value / average for value in self._values]
        offsets = [index - (size - 1) / 2 for index in range(size)]
        slope = math.fsum(x * y for x, y in zip(offsets, shares)) / sum(x * x for x in offsets)
        spread = max(shares) - min(shares)
        drift = abs(slope) * (size - 1)
        steady = spread <= self._rule.max_range + _ROUNDING and drift <= self._rule.max_slope + _ROUNDING
        return Verdict(steady, self._name, start, end, average, spread, drift)


def first_steady(values: Iterable[object], rule: str = "snia", window: int | None = None) -> Verdict:
    """Return the first window that passes, else the last one."""
    numbers = [_measurement(value, position) for position, value in enumerate(values, 1)]
    judge = Judge(rule, window)
    for number in numbers:
        judge.add(number)
        if judge.verdict().steady:
            break
    return judge.verdict()


def _measurement(value: object, position: int) -> float:
    number = math.nan
    if isinstance(value, (int, float, str)) and not isinstance(value, bool):
        try:
            number = float(value)
        except (ValueError, OverflowError):
            number = math.nan
    if not math.isfinite(number) or number < 0:
        raise LabError(f"value {position} is {value!r}; every value must be a finite number, 0 or more")
    return number
