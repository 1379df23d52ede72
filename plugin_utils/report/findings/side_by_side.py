"""What the jobs beside a reader do to its tail."""

from __future__ import annotations

from collections.abc import Iterator

from ...analysis import neighbours, trust, words
from ...analysis.neighbours import Reader
from ...cautions import Code
from ...results.metrics import IOPS, P99, Metric
from ..sections import readers
from ..sections.group import Group
from ..series import Series
from .model import Finding, quoted, weight

# This is what such a workload is run for, so it comes before every other kind.
_IMPORTANCE = 16


def find(group: Group) -> Iterator[Finding]:
    """Give the longest tail of each reader, and the shortest of any other series."""
    for own in readers.find_all(group):
        tail = neighbours.choose_tail(reader for _, reader in own)
        measured = (pair for pair in own if pair[0].test.status == "ok" and pair[1].beside.figure(tail) is not None)
        ranked = sorted(measured, key=lambda pair: -(pair[1].beside.figure(tail) or 0))
        others = [pair for pair in ranked if pair[0].look != ranked[0][0].look]
        if trust.is_host_limited(reader.beside for _, reader in ranked):
            others = []
        told = [*ranked[:1], *others[-1:]]
        if not (others or any(reader.alone for _, reader in told)):
            continue
        first = told[0][1]
        figure = words.as_timed("99% latency" if tail is P99 else "maximum latency", [first.beside])
        text = (
            f"In {words.step(first.beside, with_job=False)}, the {figure} of {quoted(str(first.beside.job))} beside "
            f"{readers.name_neighbours(first)} is {', and '.join(_describe(*pair, tail) for pair in told)}."
        )
        text += "".join(_shortfall(*pair) for pair in told)
        of_writes = (trust.Marks(tuple(reader.cautions_from_writes)) for _, reader in told)
        marks = trust.Marks.joined([*(trust.marks_on(*reader.results) for _, reader in told), *of_writes])
        has_a_band = any(group.theme.style(member.look).band for member, _ in own)
        (chart,) = (readers.chart_figure if has_a_band else readers.chart_tail)(group, own)
        yield Finding("Reads beside other jobs", text, weight(_IMPORTANCE, first.harm(tail) or 1, 1), chart, marks)


def _describe(member: Series, reader: Reader, tail: Metric) -> str:
    text = f"{words.number(reader.beside.figure(tail))} ms on {quoted(member.located)}"
    if reader.alone and (harm := reader.harm(tail)):
        text += f" ({words.times(harm)} times its {words.number(reader.alone.figure(tail))} ms alone)"
    return text


def _shortfall(member: Series, reader: Reader) -> str:
    offered, reached = reader.beside.figures.get("offered_iops"), reader.beside.figure(IOPS) or 0
    if Code.FELL_BEHIND not in reader.beside.cautions or not offered:
        return ""
    return f" On {quoted(member.located)} it gets only {words.number(reached)} of its {words.number(offered)} IOPS."
