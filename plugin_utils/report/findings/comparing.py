"""Findings between two series that differ in one thing. Repeats count with their mean."""

from __future__ import annotations

import itertools
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, field

from ....module_utils.schema import display
from ...analysis import summary, words
from ...runs.test_record import TestRecord
from ...tables.columns import Row
from ...tables.metrics import DEVIATION, Metric, speed
from .. import charts
from ..charts import Axis, Chart, Curve
from ..sections.group import Group
from .model import Found

_LEAST_SHRINK = 0.01
_SAME = 0.02


@dataclass
class _Side:
    """One of two setups that are compared.

    `rows` are the main results of all repeats, by load.
    """

    subject: str
    tests: list[TestRecord] = field(default_factory=list)
    rows: dict[str, list[Row]] = field(default_factory=dict)

    def mean(self, load: str, metric: Metric) -> float:
        return statistics.fmean(metric.of(row) or 0 for row in self.rows[load])


def overprovisioning(group: Group) -> Iterator[Found]:
    def setting(side: _Side) -> tuple[object, ...]:
        test = side.tests[0]
        device = group.results.manifest.device_of(test).found
        system = group.results.manifest.hosts[test.host].platform["os"]
        place = device.serial or (group.results.merger.place_of(test)[1], test.device)
        return (
            place,
            system,
            device.firmware,
            test.driver,
            test.origin,
            test.layout.sector_size,
            test.layout.write_cache,
            test.layout.power_state,
        )

    sides = sorted(_sides(group), key=lambda side: -side.tests[0].layout.capacity)
    for side in sides:
        base = next(other for other in sides if setting(other) == setting(side))
        small, large = side.tests[0].layout.capacity, base.tests[0].layout.capacity
        if small < large * (1 - _LEAST_SHRINK) and (changes := _changes(side, base, with_deviation=True)):
            given_up = f"{1 - small / large:.0%} of the capacity ({display.decimal_size(large - small)})"
            yield _found(f"{side.subject} gives up {given_up} against {base.tests[0].format}. {changes}", side, base)


def systems(group: Group) -> Iterator[Found]:
    manifest = group.results.manifest

    def drive(side: _Side) -> tuple[object, ...]:
        test = side.tests[0]
        found = manifest.device_of(test).found
        return found.model or test.device, float(f"{test.layout.capacity:.2g}"), test.format, test.origin

    def on(system: str) -> list[_Side]:
        return [side for side in _sides(group) if manifest.hosts[side.tests[0].host].platform["os"] == system]

    for windows, linux in itertools.product(on("windows"), on("linux")):
        serials = [manifest.device_of(side.tests[0]).found.serial for side in (windows, linux)]
        is_one = serials[0] and serials[0] == serials[1] and drive(windows)[1:] == drive(linux)[1:]
        if (is_one or drive(windows) == drive(linux)) and (changes := _changes(windows, linux, with_deviation=False)):
            yield _found(f"{windows.subject} against {linux.subject}. {changes}", windows, linux)


def chart(group: Group) -> list[Chart]:
    rows = [(member, summary.headlines(group.results, member.test)) for member in group.members]
    metric = speed(next(own[0] for _, own in rows if own))
    curves = [
        Curve(member.label, member.look, [(words.result(row), metric.of(row)) for row in own], words.notes(own))
        for member, own in rows
    ]
    return charts.bars(group.title(metric.title, "main results"), Axis("Load", "names"), Axis(metric.unit), curves)


def _sides(group: Group) -> list[_Side]:
    sides: dict[int, _Side] = {}
    for member in (member for member in group.members if member.test.status == "ok"):
        side = sides.setdefault(member.look, _Side(member.subject))
        side.tests.append(member.test)
        for row in summary.headlines(group.results, member.test):
            side.rows.setdefault(words.result(row), []).append(row)
    return list(sides.values())


def _changes(side: _Side, base: _Side, *, with_deviation: bool) -> str:
    sentences = []
    for load in (load for load in side.rows if load in base.rows):
        metric = speed(side.rows[load][0])
        if before := base.mean(load, metric):
            now = side.mean(load, metric)
            share = now / before - 1
            verdict = "about the same" if abs(share) < _SAME else f"{abs(share):.0%} {'more' if share > 0 else 'less'}"
            spreads = (words.number(one.mean(load, DEVIATION)) for one in (side, base))
            calm = "; latency deviation {} ms against {}".format(*spreads) * with_deviation
            sentences.append(
                f"At {load}: {words.number(now)} {metric.unit} against {words.number(before)}, {verdict}{calm}."
            )
    return " ".join(sentences)


def _found(text: str, *sides: _Side) -> Found:
    return Found(text, [(test, [*itertools.chain(*side.rows.values())]) for side in sides for test in side.tests])
