"""The figures that datasheets give, and which results were measured under their conditions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from .load import Load, Position
from .metrics import BANDWIDTH, IOPS, MEAN, Metric
from .result import Result


@dataclass(frozen=True)
class DatasheetFigure:
    """`is_its_load` tells whether a plain load has the figure's pattern."""

    title: str
    metric: Metric
    is_its_load: Callable[[Load], bool]

    @property
    def name(self) -> str:
        """Return the metric's name in a gate."""
        return {IOPS: "iops", BANDWIDTH: "bandwidth", MEAN: "mean"}[self.metric]

    def fits(self, position: Position, load: Load) -> bool:
        """Tell whether a result stands for the figure. A burst of random writes is not what a datasheet means."""
        is_a_burst = position.method == "burst" and load.access == "random" and not load.only_reads
        return self.is_loaded_alike(position, load) and not is_a_burst

    def is_loaded_alike(self, position: Position, load: Load) -> bool:
        """Tell whether it is one job on the whole drive, as fast as it goes, and without syncs or pauses."""
        is_shaped = position.cell and load.options
        return not (position.job or load.rate or load.arrival or load.range or is_shaped) and self.is_its_load(load)

    def choose(self, results: list[Result]) -> Result | None:
        """Return the best of each test's best loads, or for random writes the slowest of them."""

        def value(result: Result) -> float:
            return result.figure(self.metric) or 0

        fitting = (one for one in results if self.fits(one.position, one.load) and value(one))
        bests = list({one.test.id: one for one in sorted(fitting, key=value, reverse=self.metric is MEAN)}.values())
        is_lowest = self.metric is MEAN or (self.metric is IOPS and not all(one.load.only_reads for one in bests))
        return (min if is_lowest else max)(bests, key=value, default=None)


def _small(read_pct: int, *, alone: bool = False) -> Callable[[Load], bool]:
    return lambda load: (
        (load.access, load.block_size, load.read_pct, load.idle_s) == ("random", 4096, read_pct, None)
        and (not alone or load.depth == (1, 1))
    )


def _large(read_pct: int) -> Callable[[Load], bool]:
    return lambda load: (load.access, load.read_pct, load.speed) == ("sequential", read_pct, BANDWIDTH)


FIGURES = {
    "read_iops": DatasheetFigure("Random 4 KiB reads", IOPS, _small(100)),
    "write_iops": DatasheetFigure("Random 4 KiB writes", IOPS, _small(0)),
    "mixed_iops": DatasheetFigure("Random 4 KiB, 70% reads", IOPS, _small(70)),
    "read_bandwidth": DatasheetFigure("Sequential reads", BANDWIDTH, _large(100)),
    "write_bandwidth": DatasheetFigure("Sequential writes", BANDWIDTH, _large(0)),
    "read_latency": DatasheetFigure("Latency of one 4 KiB read", MEAN, _small(100, alone=True)),
    "write_latency": DatasheetFigure("Latency of one 4 KiB write", MEAN, _small(0, alone=True)),
}


def keys_for(position: Position, load: Load, metrics: list[str]) -> list[str]:
    """Return the figures of these metrics that are measured under this load."""
    return [key for key, figure in FIGURES.items() if figure.name in metrics and figure.fits(position, load)]
