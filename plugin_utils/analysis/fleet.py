"""Drives of one model against each other."""

from __future__ import annotations

import statistics
from collections.abc import Iterable
from dataclasses import dataclass

from ..config.gates import FEWEST_DRIVES
from . import samples
from .results import Results
from .samples import Sample

# Iglewicz and Hoaglin's limit of 3.5 on the modified z-score, in median absolute deviations.
_DEVIATIONS = 3.5 / 0.6745


@dataclass(frozen=True)
class Fleet:
    """The drives of one model under one load, each with its mean."""

    model: str
    metric: str
    members: list[tuple[Sample, float]]

    @property
    def values(self) -> list[float]:
        return [value for _, value in self.members]

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    def outliers(self, tolerance_pct: float) -> list[tuple[Sample, float]]:
        """Return the drives that are worse than the median by more than both the tolerance and the scatter, with their
        loss.

        Scatter excuses at most twice the tolerance, or several slow drives would hide each other.
        """
        scatter = _DEVIATIONS * statistics.median(abs(value - self.median) for value in self.values)
        losses = ((one, samples.loss(self.metric, value, self.median), value) for one, value in self.members)
        return [
            (one, loss)
            for one, loss, value in losses
            if loss > tolerance_pct / 100 and (abs(value - self.median) > scatter or loss > 2 * tolerance_pct / 100)
        ]


def of(results: Results, found: Iterable[Sample], metric: str) -> list[Fleet]:
    """Group the results by model and load. A device that tells no model goes by its name."""
    fleets: dict[tuple[str, object, object], list[tuple[Sample, float]]] = {}
    for sample in found:
        if (value := sample.mean(metric)) is not None:
            system = results.manifest.hosts[sample.drive.host].platform["os"]
            key = (sample.drive.found.model or sample.drive.name, system, sample.load)
            fleets.setdefault(key, []).append((sample, value))
    return [Fleet(key[0], metric, members) for key, members in fleets.items() if len(members) >= FEWEST_DRIVES]
