"""Findings between series that differ in one thing, and between the depths of a sweep.

Each needs a difference beyond the measured variation.
"""

from __future__ import annotations

import itertools
import statistics
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property

from ....module_utils.schema import display
from ....module_utils.schema.survey import OVERWRITE
from ...analysis import comparability, doubts, neighbours, noise, summary, trust, words
from ...analysis.comparability import Aspect
from ...analysis.noise import Level
from ...analysis.results import Results
from ...campaign.gates import FEWEST_DRIVES
from ...results.conditions import Drive
from ...results.metrics import IOPS, MEAN
from ...results.result import Result
from ...run.test_record import TestRecord
from .. import charts, variation
from ..charts import Axis, Chart
from ..sections import latency
from ..sections.group import Group, curve_of_results
from ..series import FEWEST_IN_A_BAND, Series
from .model import Finding, is_a_drive, quoted, weight

_LEAST_SHRINK = 0.01
# Drives, formats and systems bring their own conditions. What was asked of them must be the same.
_OF_THE_RIG = set(Aspect) - {Aspect.SETTINGS}

_NEAR_PEAK, _FALLEN = 0.95, 0.9
_LEAST_LATENCY_RATIO = 1.5


@dataclass(frozen=True)
class _Side:
    """One series' result under one load, with all its repeats."""

    member: Series
    repeats: list[Result]
    results: Results

    @cached_property
    def level(self) -> Level:
        return variation.measure_level(self.results, self.repeats)

    @property
    def mean(self) -> float:
        """Return the mean of its `level`, without the work of measuring its variation."""
        return statistics.fmean(one.speed or 0 for one in self.repeats)

    @property
    def result(self) -> Result:
        return self.repeats[0]

    @property
    def test(self) -> TestRecord:
        return self.member.test

    @property
    def drive(self) -> Drive:
        return self.result.drive

    @property
    def system(self) -> str | None:
        return self.result.conditions.system


class _Field:
    """The results of all series under one of a group's main loads."""

    def __init__(self, group: Group, results: list[tuple[Series, Result]]) -> None:
        self.group, self._results, self.row = group, results, results[0][1]
        self.has_readers = bool(neighbours.find_readers(group.results, self.row))
        by_look: dict[int, list[tuple[Series, Result]]] = {}
        for member, result in results:
            by_look.setdefault(member.look, []).append((member, result))
        self.sides = []
        for own in by_look.values() if len(by_look) > 1 else ():
            repeats = [result for _, result in own]
            self.sides.append(_Side(own[0][0], repeats, group.results))

    @cached_property
    def chart(self) -> Chart:
        metric, load = self.row.load.speed, words.name(self.row)
        curves = [curve_of_results(one.label, one.look, [row], metric, lambda _: load) for one, row in self._results]
        title = self.group.title(metric.title, load, [row for _, row in self._results])
        return charts.bars(title, Axis("", "names"), Axis(metric.unit), curves)[0]

    def alike(self, key: Callable[[_Side], object]) -> list[list[_Side]]:
        found: dict[object, list[_Side]] = {}
        for side in self.sides:
            found.setdefault(key(side), []).append(side)
        return list(found.values())

    def is_banded(self, side: _Side) -> bool:
        return self.group.theme.style(side.member.look).band is not None

    def pooled(self, sides: list[_Side]) -> tuple[str, Level]:
        """Return the name and the level of one series, or of the band that these drives make."""
        if not self.is_banded(sides[0]):
            return sides[0].member.context, sides[0].level
        means = [side.mean for side in sides]
        (drawn,) = (row for row in self.chart.rows if row["series"] == self._band_of(sides[0]))
        median = statistics.median(means)
        scatter = noise.scatter([mean / median - 1 for mean in means])
        return drawn["series"], Level(drawn["y"][0], scatter)

    def _band_of(self, side: _Side) -> str | None:
        return self.group.theme.style(side.member.look).band

    def entrants(self) -> list[list[_Side]]:
        """Return the sides as the chart shows them: each alone, or the drives of a band together."""
        found = self.alike(lambda side: self._band_of(side) or side.member.look)
        return [own for own in found if not self.is_banded(own[0]) or len(own) >= FEWEST_IN_A_BAND]

    def compared(
        self, kind: str, importance: float, one: list[_Side], other: list[_Side], lead: str
    ) -> Iterator[Finding]:
        """Yield a finding if the two differ, and no caution could account for that.

        `lead` begins its sentence, with {one} and {other} for their names.
        """
        (name, level), (other_name, base) = self.pooled(one), self.pooled(other)
        is_comparable = comparability.differ_only_in(one[0].result, other[0].result, _OF_THE_RIG)
        doubt = doubts.between(_find_doubts(other), _find_doubts(one))
        is_sound = not doubts.rule(doubt, is_met=level.mean > base.mean).is_in_doubt
        if is_comparable and is_sound and variation.are_shown_to_differ(level, base):
            yield self.finding(
                kind, importance, lead.format(one=quoted(name), other=quoted(other_name)), level, base, [*one, *other]
            )

    def finding(
        self, kind: str, importance: float, lead: str, level: Level, base: Level, sides: list[_Side]
    ) -> Finding:
        share = level.mean / base.mean - 1
        load = _named(self.group, self.row, words.name_in_full(self.row)) + ", for all jobs" * self.has_readers
        text = (
            f"In {load}, {lead}: {words.number(level.mean)} {self.row.load.speed.unit} "
            f"against {words.number(base.mean)}, {abs(share):.0%} {'more' if share > 0 else 'less'}."
        )
        marks = trust.marks_on(*(result for side in sides for result in side.repeats))
        return Finding(kind, text, weight(importance, level.mean, base.mean), self.chart, marks)


def _named(group: Group, result: Result, load: str) -> str:
    """Put the campaign's name for a workload before the words for its load, unless they have it."""
    workload = result.position.workload
    return f"{workload} ({load})" if workload in group.own_workloads and not load.startswith(workload) else load


def _find_doubts(sides: list[_Side]) -> doubts.Doubts:
    """Return the doubts on the speed of a series, or those that all drives of a band have."""
    return frozenset.intersection(*(doubts.find(side.repeats, "iops") for side in sides))


def find(group: Group) -> Iterator[Finding]:
    loads: dict[Hashable, list[tuple[Series, Result]]] = {}
    for member in (member for member in group.ranked if member.test.status == "ok"):
        for row in summary.headlines(group.results, member.test):
            if row.speed:
                loads.setdefault(row.key_in_test, []).append((member, row))
    sound = (own for own in loads.values() if not trust.is_host_limited(result for _, result in own))
    for field in (_Field(group, results) for results in sound):
        for rule in (_drives, _outliers, _overprovisioning, _systems):
            yield from rule(field)


def _grouped(entrants: list[list[_Side]], key: Callable[[_Side], object]) -> list[list[list[_Side]]]:
    found: dict[object, list[list[_Side]]] = {}
    for own in entrants:
        found.setdefault(key(own[0]), []).append(own)
    return list(found.values())


def _drives(field: _Field) -> Iterator[Finding]:
    """Set the fastest drive against the next of another model, or failing that against the slowest.

    A drive can raise the sum of several jobs by starving their reader, so that sum ranks none.
    """
    if field.has_readers:
        return
    drives = [own for own in field.entrants() if is_a_drive(field.group.results, own[0].test)]
    for compared in _grouped(drives, lambda side: (side.test.setup, side.system)):
        best, *rest = sorted(compared, key=lambda own: -field.pooled(own)[1].mean)
        others = [own for own in rest if own[0].drive.model_or_name != best[0].drive.model_or_name]
        tries = (
            field.compared("Drive against drive", 4, best, other, "{one} beats {other}")
            for other in others[:1] + others[1:][-1:]
        )
        yield from itertools.islice(itertools.chain(*tries), 1)


def _outliers(field: _Field) -> Iterator[Finding]:
    """Name the drives that are slower than the others of their model, by more than those differ among themselves."""
    for own in field.alike(lambda side: (side.drive.model, side.test.setup, side.system)):
        if len(own) < FEWEST_DRIVES or not own[0].drive.model or not is_a_drive(field.group.results, own[0].test):
            continue
        median = statistics.median(side.mean for side in own)
        drawn = {row["series"] for row in field.chart.rows}
        usual = Level(field.pooled(own)[1].mean if len(own) >= FEWEST_IN_A_BAND else median, 0.0)
        losses = [1 - side.mean / median for side in own]
        for side in (own[at] for at in noise.find_outliers(losses, variation.LEAST_DIFFERENCE)):
            if variation.are_shown_to_differ(side.level, usual) and side.member.label in drawn:
                lead = f"{quoted(side.member.located)} falls behind the median of its model"
                yield field.finding("Drive against drive", 5, lead, side.level, usual, [side])


def _overprovisioning(field: _Field) -> Iterator[Finding]:
    """Only a drive that collects garbage gains from spare flash, and only if the erase has freed that flash."""

    def drive(side: _Side) -> object:
        return side.drive.model if field.is_banded(side) else side.drive.identity, side.drive.firmware

    if field.row.load.only_reads or field.row.position.method == "burst":
        return
    alike = (
        comparability.group_alike(own, lambda sides: sides[0].result, but_for=comparability.OF_OVERPROVISIONING)
        for own in _grouped(field.entrants(), drive)
    )
    for formats in itertools.chain(*alike):
        base = max(formats, key=lambda own: own[0].test.layout.capacity)
        best = max(formats, key=lambda own: field.pooled(own)[1].mean)
        test, large = best[0].test, base[0].test.layout.capacity
        is_freed = test.layout.is_resized or (test.erase is not None and test.erase.method != OVERWRITE)
        if test.layout.capacity < large * (1 - _LEAST_SHRINK) and is_freed and is_a_drive(field.group.results, test):
            spare = large - test.layout.capacity
            given_up = f"{spare / large:.0%} of the capacity ({display.decimal_size(spare)})"
            yield from field.compared(
                "Over-provisioning", 3.5, best, base, f"{{one}} gives up {given_up} and beats {{other}}"
            )


def _systems(field: _Field) -> Iterator[Finding]:
    def are_alike(one: _Side, other: _Side) -> bool:
        is_one = one.drive.identity == other.drive.identity or one.drive.model_or_name == other.drive.model_or_name
        conditions = one.result.conditions, other.result.conditions
        aspects = {one.aspect for one in comparability.list_differences_of_conditions(*conditions, is_one_model=True)}
        return is_one and one.test.format == other.test.format and not aspects & {Aspect.CAPACITY, Aspect.ORIGIN}

    windows, linux = ([own for own in field.entrants() if own[0].system == system] for system in ("windows", "linux"))
    for one, other in itertools.product(windows, linux):
        if are_alike(one[0], other[0]):
            yield from field.compared("Windows against Linux", 3, one, other, "{one} differs from {other}")


# Findings in a sweep. A depth here is threads times each one's depth, at the fastest load that has it.


def find_in_sweeps(group: Group) -> Iterator[Finding]:
    drawn = latency.against_iops(group)
    labels = {side: {row["series"] for row in chart.rows} for side, chart in drawn.items()}
    # A drive in a band has no points of its own in the chart.
    shown = {label for own in labels.values() for label in own}
    for member in (member for member in group.ranked if member.test.status == "ok" and member.label in shown):
        for side, rows in latency.sweeps(group, member).items():
            if member.label in labels.get(side, ()) and not trust.is_host_limited(rows):
                yield from _judge_sweep(group, member, rows, drawn[side])


def _judge_sweep(group: Group, member: Series, rows: list[Result], chart: Chart) -> Iterator[Finding]:
    peak, deepest = max(rows, key=_iops), rows[-1]
    knee = next(row for row in rows if _iops(row) >= _NEAR_PEAK * _iops(peak))
    top, end = (variation.measure_level(group.results, [row]) for row in (peak, deepest))
    name = f"In {_named(group, peak, words.context(rows) or group.name)}, {quoted(member.name)}"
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
