"""The figures that datasheets give, and which results were measured under their conditions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ...module_utils.schema import display
from ..campaign.datasheet import Datasheet
from ..fio.workloads import USUAL_ALIGN, RatedFigure
from .load import Load, Position
from .metrics import BANDWIDTH, IOPS, MEAN, Metric
from .result import Result


@dataclass(frozen=True)
class DatasheetFigure:
    """`is_its_load` tells whether a plain load has the figure's pattern. Random I/O is rated at one `size`."""

    title: str
    metric: Metric
    is_its_load: Callable[[Load], bool]
    size: int | None = None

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

        fitting = (one for one in results if self.fits(one.position, one.load) and is_aligned(one) and value(one))
        bests = list({one.test.id: one for one in sorted(fitting, key=value, reverse=self.metric is MEAN)}.values())
        is_lowest = self.metric is MEAN or (self.metric is IOPS and not all(one.load.only_reads for one in bests))
        return (min if is_lowest else max)(bests, key=value, default=None)


def is_aligned(result: Result) -> bool:
    """Tell whether its random I/O keeps to the drive's indirection units, as a datasheet presumes."""
    load, unit = result.load, result.conditions.unit
    return unit <= USUAL_ALIGN or not load.align or load.align % min(load.block_size or unit, unit) == 0


def _small(read_pct: int, size: int, *, alone: bool = False) -> Callable[[Load], bool]:
    return lambda load: (
        (load.access, load.block_size, load.read_pct, load.idle_s) == ("random", size, read_pct, None)
        and (not alone or load.depth == (1, 1))
    )


def _large(read_pct: int) -> Callable[[Load], bool]:
    return lambda load: (load.access, load.read_pct, load.speed) == ("sequential", read_pct, BANDWIDTH)


def rated_by(datasheet: Datasheet | None) -> dict[str, DatasheetFigure]:
    """Return each figure, for the size of I/O at which this datasheet gives it."""

    def small(key: RatedFigure, title: str, read_pct: int, *, alone: bool = False) -> dict[str, DatasheetFigure]:
        size = (datasheet or Datasheet()).rated_size(key)
        metric, is_its_load = MEAN if alone else IOPS, _small(read_pct, size, alone=alone)
        return {key: DatasheetFigure(title.format(display.size(size)), metric, is_its_load, size)}

    return {
        **small("read_iops", "Random {} reads", 100),
        **small("write_iops", "Random {} writes", 0),
        **small("mixed_iops", "Random {}, 70% reads", 70),
        "read_bandwidth": DatasheetFigure("Sequential reads", BANDWIDTH, _large(100)),
        "write_bandwidth": DatasheetFigure("Sequential writes", BANDWIDTH, _large(0)),
        **small("read_latency", "Latency of one {} read", 100, alone=True),
        **small("write_latency", "Latency of one {} write", 0, alone=True),
    }


def keys_for(datasheet: Datasheet | None, position: Position, load: Load, metrics: list[str]) -> list[str]:
    """Return the figures of these metrics that are measured under this load."""
    return [key for key, one in rated_by(datasheet).items() if one.name in metrics and one.fits(position, load)]
