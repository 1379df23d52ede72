"""Findings in a sweep. A depth here is threads times each one's depth, at the fastest load that has it."""

from __future__ import annotations

from collections.abc import Iterator

from ...analysis import trust, words
from ...tables.metrics import IOPS, MEAN
from ...tables.result import Result
from .. import variation
from ..charts import Chart
from ..sections import latency
from ..sections.group import Group
from ..series import Series
from .model import Finding, quoted, weight

_NEAR_PEAK, _FALLEN = 0.95, 0.9
_LEAST_LATENCY_RATIO = 1.5


def find(group: Group) -> Iterator[Finding]:
    drawn = latency.against_iops(group)
    for member in (member for member in group.members if member.test.status == "ok"):
        for side, rows in latency.sweeps(group, member).items():
            # A drive in a band has no points of its own in the chart.
            if side in drawn and any(row["series"] == member.label for row in drawn[side].rows):
                yield from _of_sweep(group, member, rows, drawn[side])


def _of_sweep(group: Group, member: Series, rows: list[Result], chart: Chart) -> Iterator[Finding]:
    peak, deepest = max(rows, key=_iops), rows[-1]
    knee = next(row for row in rows if _iops(row) >= _NEAR_PEAK * _iops(peak))
    top, end = (variation.measure_level(group.results, [row]) for row in (peak, deepest))
    name = f"In {words.subject(rows) or group.name}, {quoted(member.name)}"
    if _iops(deepest) < _FALLEN * _iops(peak) and variation.are_shown_to_differ(end, top):
        text = (
            f"{name} falls by {1 - _iops(deepest) / _iops(peak):.0%}, from {words.number(_iops(peak))} IOPS at "
            f"{_depth(peak)} to {words.number(_iops(deepest))} at {_depth(deepest)}."
        )
        importance, marks = weight(1.5, top.mean, end.mean), trust.marks_on(peak, deepest)
        yield Finding("Throughput that falls with depth", text, importance, chart, marks)
    own, deep = knee.figure(MEAN), deepest.figure(MEAN)
    # Where the peak itself varies by more than the margin, any of several depths could be the best.
    is_sharp = top.variation is not None and top.variation < 1 - _NEAR_PEAK
    if is_sharp and own and deep and deep >= _LEAST_LATENCY_RATIO * own:
        text = (
            f"{name} is best at {_depth(knee)}: {words.number(_iops(knee))} IOPS, "
            f"{_iops(knee) / _iops(peak):.0%} of its peak, at {words.number(own)} ms. "
            f"At {deepest.load.outstanding}, latency is {deep / own:.1f} times that."
        )
        yield Finding("The best depth", text, weight(0.5, own, deep), chart, trust.marks_on(knee, deepest))


def _iops(row: Result) -> float:
    return row.figure(IOPS) or 0


def _depth(row: Result) -> str:
    return f"depth {row.load.outstanding} ({words.depth(row)})"
