"""Findings in a sweep. A depth here is threads times each one's depth, at the fastest load that has it."""

from __future__ import annotations

from collections.abc import Iterator

from ...analysis import words
from ...tables.columns import Row
from ...tables.metrics import IOPS, MEAN
from ..charts import Chart
from ..sections import latency
from ..sections.group import Group
from ..series import Series
from .model import Found

_NEAR_PEAK, _FALLEN = 0.95, 0.9


def best(group: Group) -> Iterator[Found]:
    for member, name, rows, peak in _sweeps(group):
        knee, deepest = next(row for row in rows if _iops(row) >= _NEAR_PEAK * _iops(peak)), rows[-1]
        if knee is not deepest and (own := MEAN.of(knee)) and (deep := MEAN.of(deepest)):
            text = (
                f"{name} is best at {_depth(knee)}: {words.number(_iops(knee))} IOPS, "
                f"{_iops(knee) / _iops(peak):.0%} of its peak, at {words.number(own)} ms. "
                f"At {words.outstanding(deepest)}, latency is {deep / own:.1f} times that."
            )
            yield Found(text, [(member.test, [knee, deepest])])


def falling(group: Group) -> Iterator[Found]:
    for member, name, rows, peak in _sweeps(group):
        if _iops(deepest := rows[-1]) < _FALLEN * _iops(peak):
            text = (
                f"{name} falls by {1 - _iops(deepest) / _iops(peak):.0%}, from {words.number(_iops(peak))} IOPS at "
                f"{_depth(peak)} to {words.number(_iops(deepest))} at {_depth(deepest)}."
            )
            yield Found(text, [(member.test, [peak, deepest])])


def chart(group: Group) -> list[Chart]:
    return latency.against_iops(group)


def _sweeps(group: Group) -> Iterator[tuple[Series, str, list[Row], Row]]:
    for member in (member for member in group.members if member.test.status == "ok"):
        for side, rows in latency.sweeps(group, member).items():
            if _iops(peak := max(rows, key=_iops)):
                yield member, f"{member.name}, in {side}s," if side else member.name, rows, peak


def _iops(row: Row) -> float:
    return IOPS.of(row) or 0


def _depth(row: Row) -> str:
    return f"depth {words.outstanding(row)} ({words.depth(row)})"
