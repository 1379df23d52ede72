"""Findings between series that differ in one thing. Each needs a difference beyond the measured variation."""

from __future__ import annotations

import itertools
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from ....module_utils.schema import display
from ....module_utils.schema.devices import Device
from ....module_utils.schema.survey import OVERWRITE
from ...analysis import summary, trust, variation, words
from ...analysis.trust import Marks
from ...analysis.variation import Evidence, Level
from ...runs.test_record import TestRecord
from ...tables.columns import Row
from ...tables.metrics import speed
from .. import charts
from ..charts import Axis, Chart, Curve
from ..sections.group import Group
from ..series import FEWEST_IN_A_BAND, Series
from .model import Finding, is_a_drive, quoted, weight

_LEAST_SHRINK = 0.01
_FEWEST_OF_A_MODEL = 3


@dataclass(frozen=True)
class _Side:
    """One series' result under one load, with all its repeats."""

    member: Series
    device: Device
    system: object
    evidence: Evidence
    level: Level

    @property
    def test(self) -> TestRecord:
        return self.member.test

    @property
    def model(self) -> str:
        return self.device.model or self.test.device


class _Load:
    """The results of all series under one of a group's main loads."""

    def __init__(self, group: Group, results: list[tuple[Series, Row]]) -> None:
        self.group, self._results, self.row = group, results, results[0][1]
        manifest, by_look = group.results.manifest, dict[int, list[tuple[Series, Row]]]()
        for member, row in results:
            by_look.setdefault(member.look, []).append((member, row))
        self.sides = []
        for own in by_look.values() if len(by_look) > 1 else ():
            test, evidence = own[0][0].test, [(member.test, row) for member, row in own]
            system, level = manifest.hosts[test.host].platform["os"], variation.level(group.results, evidence)
            self.sides.append(_Side(own[0][0], manifest.device_of(test).found, system, evidence, level))

    @cached_property
    def chart(self) -> Chart:
        metric, load = speed(self.row), words.result(self.row)
        curves = [
            Curve(one.label, one.look, [(load, metric.of(row))], words.notes([row])) for one, row in self._results
        ]
        title = self.group.title(metric.title, words.result(self.row), [self.row])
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
            return sides[0].member.subject, sides[0].level
        means = [side.level.mean for side in sides]
        (drawn,) = (row for row in self.chart.rows if row["series"] == self._band_of(sides[0]))
        scatter = 1.4826 * statistics.median(abs(mean / statistics.median(means) - 1) for mean in means)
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
        """Yield a finding if the two differ. `lead` begins its sentence, with {one} and {other} for their names."""
        (name, level), (other_name, base) = self.pooled(one), self.pooled(other)
        if level.differs_from(base):
            yield self.finding(
                kind, importance, lead.format(one=quoted(name), other=quoted(other_name)), level, base, [*one, *other]
            )

    def finding(
        self, kind: str, importance: float, lead: str, level: Level, base: Level, sides: list[_Side]
    ) -> Finding:
        share = level.mean / base.mean - 1
        text = (
            f"In {words.described(self.row)}, {lead}: {words.number(level.mean)} {speed(self.row).unit} "
            f"against {words.number(base.mean)}, {abs(share):.0%} {'more' if share > 0 else 'less'}."
        )
        marks = Marks.joined(trust.marks(test, [row]) for side in sides for test, row in side.evidence)
        return Finding(kind, text, weight(importance, level.mean, base.mean), self.chart, marks)


def find(group: Group) -> Iterator[Finding]:
    loads: dict[str, list[tuple[Series, Row]]] = {}
    for member in (member for member in group.members if member.test.status == "ok"):
        for row in summary.headlines(group.results, member.test):
            if speed(row).of(row):
                loads.setdefault(words.result(row), []).append((member, row))
    for load in (_Load(group, results) for results in loads.values()):
        for rule in (_drives, _outliers, _overprovisioning, _systems):
            yield from rule(load)


def _grouped(entrants: list[list[_Side]], key: Callable[[_Side], object]) -> list[list[list[_Side]]]:
    found: dict[object, list[list[_Side]]] = {}
    for own in entrants:
        found.setdefault(key(own[0]), []).append(own)
    return list(found.values())


def _drives(load: _Load) -> Iterator[Finding]:
    """Set the fastest drive against the next of another model, or failing that against the slowest."""
    drives = [own for own in load.entrants() if is_a_drive(load.group.results, own[0].test)]
    for rivals in _grouped(drives, lambda side: (side.test.setup, side.system)):
        best, *rest = sorted(rivals, key=lambda own: -load.pooled(own)[1].mean)
        others = [own for own in rest if own[0].model != best[0].model]
        tries = (
            load.compared("Drive against drive", 4, best, other, "{one} beats {other}")
            for other in others[:1] + others[1:][-1:]
        )
        yield from itertools.islice(itertools.chain(*tries), 1)


def _outliers(load: _Load) -> Iterator[Finding]:
    """Name the drives that are slower than the others of their model, by more than those differ among themselves."""
    for own in load.alike(lambda side: (side.device.model, side.test.setup, side.system)):
        if len(own) < _FEWEST_OF_A_MODEL or not own[0].device.model or not is_a_drive(load.group.results, own[0].test):
            continue
        median = statistics.median(side.level.mean for side in own)
        scatter = 1.4826 * statistics.median(abs(side.level.mean / median - 1) for side in own)
        drawn = {row["series"] for row in load.chart.rows}
        usual = Level(load.pooled(own)[1].mean if len(own) >= FEWEST_IN_A_BAND else median, 2 * scatter)
        for side in own:
            if side.level.mean < median and side.level.differs_from(usual) and side.member.label in drawn:
                lead = f"{quoted(side.member.subject)} falls behind the median of its model"
                yield load.finding("Drive against drive", 5, lead, side.level, usual, [side])


def _overprovisioning(load: _Load) -> Iterator[Finding]:
    """Only a drive that collects garbage gains from spare flash, and only if the erase has freed that flash."""

    def setting(side: _Side) -> object:
        test, layout = side.test, side.test.layout
        drive = (
            side.model
            if load.is_banded(side)
            else side.device.serial or (load.group.results.merger.place_of(test)[1], test.device)
        )
        return (
            drive,
            side.system,
            side.device.firmware,
            test.driver,
            test.origin,
            layout.sector_size,
            layout.write_cache,
            layout.power_state,
        )

    if load.row["read_pct"] == 100 or load.row["method"] == "burst":
        return
    for formats in _grouped(load.entrants(), setting):
        base = max(formats, key=lambda own: own[0].test.layout.capacity)
        best = max(formats, key=lambda own: load.pooled(own)[1].mean)
        test, large = best[0].test, base[0].test.layout.capacity
        is_freed = test.layout.is_resized or (test.erase is not None and test.erase.method != OVERWRITE)
        if test.layout.capacity < large * (1 - _LEAST_SHRINK) and is_freed and is_a_drive(load.group.results, test):
            spare = large - test.layout.capacity
            given_up = f"{spare / large:.0%} of the capacity ({display.decimal_size(spare)})"
            yield from load.compared(
                "Over-provisioning", 3.5, best, base, f"{{one}} gives up {given_up} and beats {{other}}"
            )


def _systems(load: _Load) -> Iterator[Finding]:
    def drive(side: _Side) -> tuple[object, ...]:
        return side.model, float(f"{side.test.layout.capacity:.2g}"), side.test.format, side.test.origin

    windows, linux = ([own for own in load.entrants() if own[0].system == system] for system in ("windows", "linux"))
    for one, other in itertools.product(windows, linux):
        is_one = one[0].device.serial and one[0].device.serial == other[0].device.serial
        if drive(one[0]) == drive(other[0]) or (is_one and drive(one[0])[1:] == drive(other[0])[1:]):
            yield from load.compared("Windows against Linux", 3, one, other, "{one} differs from {other}")
