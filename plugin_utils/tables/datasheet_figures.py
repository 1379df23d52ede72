"""The figures that datasheets give, and which results were measured under their conditions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from .columns import Row
from .metrics import BANDWIDTH, IOPS, MEAN, Metric, speed


@dataclass(frozen=True)
class Figure:
    title: str
    metric: Metric
    fits: Callable[[Row], bool]

    @property
    def name(self) -> str:
        """Return the metric's name in a gate."""
        return {IOPS: "iops", BANDWIDTH: "bandwidth", MEAN: "mean"}[self.metric]

    def chosen(self, rows: list[Row]) -> Row | None:
        """Return the best of each test's best loads, or for random writes the slowest of them."""
        fitting = (row for row in rows if self.fits(row) and self.metric.of(row))
        ranked = sorted(fitting, key=lambda row: self.metric.of(row) or 0, reverse=self.metric is MEAN)
        bests = list({row["test"]: row for row in ranked}.values())
        is_lowest = self.metric is MEAN or (self.metric is IOPS and any(row["read_pct"] != 100 for row in bests))
        return (min if is_lowest else max)(bests, key=lambda row: self.metric.of(row) or 0, default=None)


def _is_plain(row: Row) -> bool:
    """Tell whether the load is one job on the whole drive, as fast as it goes, and without syncs or pauses."""
    is_shaped = row.get("load") and row.get("load_options")
    return not (row.get("job") or row.get("rate") or row.get("arrival") or row.get("range") or is_shaped)


def _small(read_pct: int, *, alone: bool = False) -> Callable[[Row], bool]:
    """A burst, and writes with pauses between them, are not what a datasheet means."""
    wanted = {"access": "random", "block_size": 4096, "read_pct": read_pct, "idle_s": None}
    wanted |= {"threads": 1, "queue_depth": 1} if alone else {}
    return lambda row: (
        _is_plain(row)
        and all(row[key] == wanted[key] for key in wanted)
        and (read_pct == 100 or row["method"] != "burst")
    )


def _large(read_pct: int) -> Callable[[Row], bool]:
    return lambda row: (
        _is_plain(row) and row["access"] == "sequential" and row["read_pct"] == read_pct and speed(row) is BANDWIDTH
    )


FIGURES = {
    "read_iops": Figure("Random 4 KiB reads", IOPS, _small(100)),
    "write_iops": Figure("Random 4 KiB writes", IOPS, _small(0)),
    "mixed_iops": Figure("Random 4 KiB, 70% reads", IOPS, _small(70)),
    "read_bandwidth": Figure("Sequential reads", BANDWIDTH, _large(100)),
    "write_bandwidth": Figure("Sequential writes", BANDWIDTH, _large(0)),
    "read_latency": Figure("Latency of one 4 KiB read", MEAN, _small(100, alone=True)),
    "write_latency": Figure("Latency of one 4 KiB write", MEAN, _small(0, alone=True)),
}


def keys_for(row: Row, metrics: list[str]) -> list[str]:
    """Return the figures of these metrics that are measured under the load of this row."""
    return [key for key, figure in FIGURES.items() if figure.name in metrics and figure.fits(row)]
