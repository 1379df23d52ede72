"""A run's results by drive and load with the repeats of each, and the drives of one model beside each other."""

from __future__ import annotations

import statistics
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

from ..campaign import figures
from ..campaign.gates import FEWEST_DRIVES
from ..results import evenness
from ..results.load import Load
from ..results.metrics import BANDWIDTH, charted
from ..results.result import Result
from . import comparability, noise, summary, words
from .results import Results

METRICS = {name: charted(column) for name, column in figures.COLUMNS.items()}


@dataclass
class Repeats:
    """One load on one drive. The `first` of its results stands for all, and `measured` are those that succeeded."""

    first: Result
    is_main: bool = False
    measured: list[Result] = field(default_factory=list)

    @property
    def who(self) -> str:
        return self.first.drive.title

    @cached_property
    def what(self) -> str:
        return words.name_in_run(self.first)

    def values(self, metric: str) -> list[float]:
        return [value for one in self.measured if (value := one.figure(METRICS[metric])) is not None]

    def mean(self, metric: str) -> float | None:
        """Return None unless every repeat has the figure, since one that lacks it may have been the worst."""
        values = self.values(metric)
        return statistics.fmean(values) if values and len(values) == len(self.measured) else None

    def against_a_limit(self, metric: str) -> float | None:
        """Return the mean, or the worst repeat of a figure that is itself the worst moment of a step."""
        worst = evenness.WORST_OF.get(METRICS[metric].column)
        mean = self.mean(metric)
        return worst(self.values(metric)) if worst and mean is not None else mean

    def error(self, metric: str) -> float | None:
        """Return the error of a figure that was measured once. Of repeats, their own scatter tells more."""
        return self.measured[0].error(METRICS[metric]) if len(self.measured) == 1 else None


def group_by_load(results: Results) -> list[Repeats]:
    """Return each load that has a row. One that was skipped or failed every time has nothing `measured`."""
    found: dict[Hashable, Repeats] = {}
    for test in results.manifest.tests:
        main = summary.headlines(results, test)
        for result in results.with_jobs(test):
            repeats = found.setdefault((result.drive, result.key), Repeats(result))
            repeats.is_main |= result in main
            if result.is_ok:
                repeats.measured.append(result)
    return list(found.values())


@dataclass(frozen=True)
class Fleet:
    """The drives of one model under one load, each with its mean."""

    model: str
    metric: str
    members: list[tuple[Repeats, float]]

    @property
    def values(self) -> list[float]:
        return [value for _, value in self.members]

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    @property
    def middle(self) -> list[Repeats]:
        """Return the one or two members from which the median comes."""
        ranked = [one for one, _ in sorted(self.members, key=lambda member: member[1])]
        return ranked[(len(ranked) - 1) // 2 : len(ranked) // 2 + 1]

    def outliers(self, tolerance_pct: float) -> list[tuple[Repeats, float]]:
        """Return the outliers, each with the share by which it is worse than the median."""
        median = self.median
        losses = [loss(self.metric, value, median) for value in self.values]
        return [(self.members[at][0], losses[at]) for at in noise.find_outliers(losses, tolerance_pct / 100)]


def group_by_model(found: Iterable[Repeats], metric: str) -> list[Fleet]:
    """Group the comparable results of each model, where there are enough of them."""
    by_model: dict[tuple[str, Hashable], list[tuple[Repeats, float]]] = {}
    for one in found:
        if (value := one.mean(metric)) is not None:
            by_model.setdefault((one.first.drive.model_or_name, one.first.key), []).append((one, value))
    return [
        Fleet(model, metric, members)
        for (model, _), own in by_model.items()
        for members in comparability.group_alike(own, lambda member: member[0].first, but_for=())
        if len(members) >= FEWEST_DRIVES
    ]


def loss(metric: str, value: float, reference: float) -> float:
    """Return the share by which a value is worse. Most figures other than rates are worse when they are higher."""
    change = value / reference - 1 if reference else float("inf") if value else 0.0
    return -change if figures.is_better_higher(metric) else change


def shown(metric: str, value: float | None) -> str:
    unit = "" if metric == "write_amplification" else METRICS[metric].unit
    return "not measured" if value is None else f"{words.number(value)} {unit}".strip()


def relate(value: float, reference: float) -> str:
    """Return the words between a figure and what it is held against."""
    if not reference:
        return "against"
    ratio = value / reference
    if ratio < 0.01:
        return "is far below"
    return f"is {f'{ratio:.2f}' if ratio < 10 else words.number(ratio)} times"


def speed_metric(load: Load) -> str:
    """Name the figure by which the speed of a load is judged."""
    return "bandwidth" if load.speed is BANDWIDTH else "iops"
