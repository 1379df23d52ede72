"""The metric columns, computed the same way for a step, an interval and any fio output."""

from __future__ import annotations

import base64
import functools
import json
import operator
import zlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ..schema.events import Figures
from .tally import Tally

DIRECTIONS = ("read", "write", "trim")
PERCENTILES = {
    "lat_p50_us": 50.0,
    "lat_p90_us": 90.0,
    "lat_p95_us": 95.0,
    "lat_p99_us": 99.0,
    "lat_p999_us": 99.9,
    "lat_p9999_us": 99.99,
    "lat_p99999_us": 99.999,
    "lat_p999999_us": 99.9999,
}
# With fewer I/Os than this, none lies beyond the last percentile, which would only repeat the maximum.
SIX_NINES, _FEWEST_FOR_SIX_NINES = "lat_p999999_us", 10**6
METRICS = ("iops", "bytes_per_s", "lat_mean_us", "lat_max_us", "lat_stddev_us", *PERCENTILES)
# Published reviews take the plain average of the read and the write figure.
PLAIN_AVERAGES = {"lat_mean_rw_avg_us": "lat_mean_us", "lat_stddev_rw_avg_us": "lat_stddev_us"}
# fio times each fsync or fdatasync apart from the writes that it follows.
SYNC_COLUMNS = {f"sync_{name}": name for name in METRICS if name != "bytes_per_s"}


@dataclass(frozen=True)
class Traffic:
    """The rates and latencies of some I/O."""

    iops: float = 0.0
    bytes_per_s: float = 0.0
    tally: Tally = field(default_factory=Tally)

    def __add__(self, other: Traffic) -> Traffic:
        return Traffic(self.iops + other.iops, self.bytes_per_s + other.bytes_per_s, self.tally + other.tally)

    def scaled(self, factor: float) -> Traffic:
        """Return the same I/O over another time."""
        return Traffic(self.iops * factor, self.bytes_per_s * factor, self.tally)

    def packed(self) -> str:
        """Return the traffic as compressed text, for a journal."""
        return base64.b64encode(zlib.compress(json.dumps({**vars(self), "tally": vars(self.tally)}).encode())).decode()

    @classmethod
    def unpacked(cls, text: str) -> Traffic:
        data = json.loads(zlib.decompress(base64.b64decode(text)))
        bins = Counter({int(value): count for value, count in data["tally"]["bins"].items()})
        return cls(**{**data, "tally": Tally(**{**data["tally"], "bins": bins})})


class Sides(NamedTuple):
    """All the traffic of a job, or of several."""

    read: Traffic
    write: Traffic
    trim: Traffic
    sync: Traffic


def summed(parts: Iterable[Sides]) -> Sides:
    return Sides(*(functools.reduce(operator.add, side) for side in zip(*parts)))


def unmeasured() -> Figures:
    return dict.fromkeys(METRICS)


def figures(traffic: Traffic) -> Figures:
    """Return the metrics of some I/O. Without completions the rates are a measured 0, and there is no latency."""
    found = {**unmeasured(), "iops": round(traffic.iops, 3), "bytes_per_s": round(traffic.bytes_per_s, 3)}
    tally = traffic.tally
    if tally.count:
        nanoseconds = {"lat_mean_us": tally.mean, "lat_max_us": tally.longest, "lat_stddev_us": tally.stddev}
        nanoseconds.update(zip(PERCENTILES, tally.percentiles(list(PERCENTILES.values()))))
        found.update({name: round(ns / 1000, 4) for name, ns in nanoseconds.items() if ns is not None})
    return supported(found, tally.count)


def supported(found: Figures, count: float) -> Figures:
    """Return the figures without any that so few I/Os cannot support."""
    return found if count >= _FEWEST_FOR_SIX_NINES else {**found, SIX_NINES: None}


def sync_figures(sync: Traffic) -> Figures:
    """Return no figure at all for a load that has no syncs."""
    return figures(sync) if sync.tally.count else unmeasured()


def of_all(read: Traffic, write: Traffic, trim: Traffic, sync: Traffic) -> Figures:
    return columns(figures(read + write + trim), figures(read), figures(write), figures(trim), sync_figures(sync))


def columns(both: Figures, read: Figures, write: Figures, trim: Figures, sync: Figures) -> Figures:
    """Lay five sets of figures out as the columns of one row."""
    row = dict(both)
    for column, metric in PLAIN_AVERAGES.items():
        values = [value for value in (read[metric], write[metric]) if value is not None]
        row[column] = round(sum(values) / len(values), 4) if values else None
    for direction, side in zip(DIRECTIONS, (read, write, trim)):
        row.update({f"{direction}_{name}": value for name, value in side.items()})
    return {**row, **{column: sync[name] for column, name in SYNC_COLUMNS.items()}}
