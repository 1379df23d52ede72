"""How the drives of a large run stand: the worst first, the spread of each model, and its outliers."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from ..analysis import repeats, trust, words
from ..analysis.repeats import Fleet, Repeats
from ..analysis.results import Results, Table
from ..run.manifest import STATUSES
from ..run.test_record import TestRecord
from . import variation

# The host and the name of a drive.
Place = tuple[str, str]

_OF_A_SPREAD = ("Drives", "Lowest", "Median", "Highest", "Outliers")
_OF_AN_OUTLIER = ("Behind by", "Speed", "Median of its model")


@dataclass(frozen=True)
class Standing:
    """`ranks` number all drives from the worst on. The two tables are of the speeds of the main results."""

    ranks: dict[Place, int]
    spread: Table
    outliers: Table

    @classmethod
    def from_results(cls, results: Results) -> Standing:
        by_metric: dict[str, list[Repeats]] = defaultdict(list)
        for one in (one for one in repeats.group_by_load(results) if one.is_main):
            by_metric[repeats.speed_metric(one.first.load)].append(one)
        fleets = [fleet for metric, own in by_metric.items() for fleet in repeats.group_by_model(own, metric)]
        found = [(fleet, fleet.outliers(100 * variation.LEAST_DIFFERENCE)) for fleet in fleets]
        outliers: dict[Place, list[_Outlier]] = defaultdict(list)
        for fleet, own in found:
            median = fleet.median
            for one, loss in own:
                outliers[_place_of(one.first.test)].append(_Outlier(one, fleet, median, loss))
        ranks = _rank(results, {place: max(one.loss for one in own) for place, own in outliers.items()})
        return cls(ranks, _tabulate_spread(found), _tabulate_outliers(list(outliers.values())))


@dataclass(frozen=True)
class _Outlier:
    result: Repeats
    fleet: Fleet
    median: float
    loss: float


def _place_of(test: TestRecord) -> Place:
    return test.host, test.device


def _rank(results: Results, losses: dict[Place, float]) -> dict[Place, int]:
    """A fault counts most, then the verdict of the gates, then a test that did not succeed, and then a lack of speed.

    Drives that are alike in all of those keep the order of their verdicts.
    """
    verdicts = {
        (name, one.host, one.device): (STATUSES.index(one.status), at)
        for name, run in zip(results.merger.names, results.runs, strict=True)
        for at, one in enumerate(run.drive_verdicts)
    }
    passed = STATUSES.index("passed")

    def key(test: TestRecord) -> tuple[float, ...]:
        status, at = verdicts.get((*results.merger.place_of(test), test.device), (passed, len(verdicts)))
        return not test.faults, min(status, passed), test.has_succeeded, -losses.get(_place_of(test), 0), at

    places = dict.fromkeys(map(_place_of, sorted(results.manifest.tests, key=key)))
    return {place: rank for rank, place in enumerate(places)}


def _name_load(one: Repeats) -> tuple[str, str, str]:
    return one.first.test.setup, one.first.test.case, words.name(one.first)


def _tabulate_spread(found: list[tuple[Fleet, list[tuple[Repeats, float]]]]) -> Table:
    rows: list[tuple[object, ...]] = [
        (
            fleet.model,
            *_name_load(fleet.members[0][0]),
            f"{len(fleet.members):,}",
            *(repeats.shown(fleet.metric, value) for value in (min(fleet.values), fleet.median, max(fleet.values))),
            f"{len(outliers):,}",
            trust.marks_on(*(result for one, _ in fleet.members for result in one.measured)),
        )
        for fleet, outliers in found
    ]
    headings = ("Model", "Format", "Workload", "Load", *_OF_A_SPREAD, "Warnings")
    return Table(headings, rows, _OF_A_SPREAD, "The drives of each model")


def _tabulate_outliers(by_drive: list[list[_Outlier]]) -> Table:
    """Return a row for each drive, with the result in which it is furthest behind."""
    rows: list[tuple[object, ...]] = []
    for own in by_drive:
        worst = max(own, key=lambda one: one.loss)
        result, metric = worst.result, worst.fleet.metric
        names = (*_place_of(result.first.test), worst.fleet.model, result.first.drive.serial or "")
        speeds = (repeats.shown(metric, value) for value in (result.mean(metric), worst.median))
        marks = trust.marks_on(*result.measured)
        rows.append((*names, f"{worst.loss:.1%}", *speeds, result.what, str(len(own)), marks))
    headings = ("Host", "Device", "Model", "Serial", *_OF_AN_OUTLIER, "Furthest behind in", "Slow results", "Warnings")
    return Table(headings, rows, (*_OF_AN_OUTLIER, "Slow results"), "Drives that are slower than their model")
