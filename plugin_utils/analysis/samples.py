"""A run's results by drive and load, with the repeats of each."""

from __future__ import annotations

import statistics
from dataclasses import dataclass, field

from ..config import figures
from ..config.gates import LOADS
from ..runs.manifest import DeviceRecord
from ..runs.test_record import TestRecord
from ..tables import histograms
from ..tables.columns import Row
from ..tables.metrics import BANDWIDTH, charted, speed
from . import summary, words
from .results import Results

METRICS = {name: charted(column) for name, column in figures.COLUMNS.items()}
_SETUP = ("format", "driver", "origin", "phase")
LOAD = (*_SETUP, "size_mix", *LOADS, "load", "job")


@dataclass
class Sample:
    """One load on one drive, with all its repeats.

    `load` is the same for results that can be compared. `rows` are the repeats that succeeded.
    """

    drive: DeviceRecord
    test: TestRecord
    load: tuple[object, ...]
    first: Row
    is_main: bool = False
    rows: list[Row] = field(default_factory=list)

    @property
    def who(self) -> str:
        return f"{self.drive.name} on {self.drive.host}"

    @property
    def what(self) -> str:
        return f"{self.test.setup}, {self.test.case}, {words.result(self.first)}"

    @property
    def purpose(self) -> tuple[object, ...]:
        """Return what every run of the test measures: the `load`, but for one that is chosen by earlier results."""
        return self.load[: 1 + len(_SETUP)] if str(self.first["phase"]).startswith(histograms.PHASE) else self.load

    def values(self, metric: str) -> list[float]:
        return [value for row in self.rows if (value := METRICS[metric].of(row)) is not None]

    def mean(self, metric: str) -> float | None:
        return statistics.fmean(values) if (values := self.values(metric)) else None


def of(results: Results) -> list[Sample]:
    """Return a sample for each load that has a row. One that was skipped or failed every time has no `rows`."""
    found: dict[object, Sample] = {}
    for test in results.manifest.tests:
        main, drive = summary.headlines(results, test), results.manifest.device_of(test)
        for row in results.with_jobs(test):
            load = (results.merger.group_of(test), *(row[key] for key in LOAD))
            sample = found.setdefault((drive.host, drive.name, load), Sample(drive, test, load, row))
            sample.is_main |= row in main
            if row["status"] == "ok":
                sample.rows.append(row)
    return list(found.values())


def loss(metric: str, value: float, reference: float) -> float:
    """Return the share by which a value is worse. Most figures other than rates are worse when they are higher."""
    change = value / reference - 1 if reference else float("inf") if value else 0.0
    return -change if figures.is_better_higher(metric) else change


def shown(metric: str, value: float | None) -> str:
    unit = "" if metric == "write_amplification" else METRICS[metric].unit
    return "not measured" if value is None else f"{words.number(value)} {unit}".strip()


def speed_of(row: Row) -> str:
    """Name the figure by which the speed of a load is judged."""
    return "bandwidth" if speed(row) is BANDWIDTH else "iops"
