"""Where the results of some runs moved to another level. Only manifests and averages are read."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime

import polars as pl

from ...module_utils.schema.errors import LabError
from ..campaign import figures
from ..results.conditions import Drive
from ..results.metrics import charted
from ..results.result import Result
from ..run import differences
from ..run.manifest import Manifest
from ..run.test_record import TestRecord
from . import change_points, comparability, repeats, trust, words
from .comparability import Likeness
from .history import Averages, DriveHistory, History, Track
from .repeats import METRICS

_IN_JSON = (
    *("format", "driver", "method", "workload", "phase", "job"),
    *("threads", "queue_depth", "block_size", "read_pct"),
)


@dataclass(frozen=True)
class Run:
    name: str
    time: datetime


@dataclass(eq=False)
class TrendLine:
    """One figure of a track under one set of conditions: the mean, the lowest and the highest of each run's repeats.

    `result` stands for those conditions, and `begins_with` says how they differ from those of the track's line before.
    The `runs` are in the order of time, and the `marks` are the cautions that any of them has.
    The values are packed, because a year has millions of them.
    """

    track: Track
    result: Result
    begins_with: str | None
    metric: str
    runs: array[int]
    means: array[float]
    lows: array[float]
    highs: array[float]
    marks: trust.Marks
    changes: list[LevelChange] = field(default_factory=list)


@dataclass(frozen=True)
class LevelChange:
    series: TrendLine
    run: Run
    run_number: int
    before: float
    after: float
    also_changed: list[str]

    @property
    def size(self) -> float:
        return self.after / self.before - 1

    @property
    def is_worse(self) -> bool:
        return repeats.loss(self.series.metric, self.after, self.before) > 0

    def as_mapping(self) -> dict[str, object]:
        metric, result, drive = self.series.metric, self.series.result, self.series.track.owner.drive
        return {
            "metric": metric,
            "run": self.run.name,
            "change": round(self.size, 4),
            "before": round(self.before, 6),
            "after": round(self.after, 6),
            "unit": METRICS[metric].unit,
            "host": drive.host,
            "device": drive.name,
            "model": drive.model_or_name,
            "load": words.name(result),
            **{key: result.selectors[key] for key in _IN_JSON},
            "also_changed": self.also_changed,
        }


class Trend:
    """The series of some runs. Without `metrics`, each result has its speed and its 99% latency.

    It reads these `columns` of the averages. `series` are there once it is concluded. `facts` are what else could
    explain a change of a drive, by the number of the run. `left_out` says why a run cannot be read.
    """

    def __init__(self, metrics: list[str]) -> None:
        self.runs: list[Run] = []
        self.left_out: dict[str, str] = {}
        self.series: list[TrendLine] = []
        self.facts: dict[DriveHistory, dict[int, dict[str, object]]] = defaultdict(dict)
        self._metrics = metrics
        self._figures = [figures.COLUMNS[name] for name in metrics or ("iops", "bandwidth", "p99")]
        self._history = History(self._figures, Likeness.MODEL_AND_PLACE, with_cautions=True)
        self.columns = [*self._history.columns, *self._figures]
        self.index = self._history.index
        self._seen: set[tuple[str, str]] = set()

    def add(self, manifest: Manifest, averages: Averages) -> None:
        """Take in a run, in any order. One that is given again, as through a link, counts once."""
        if (manifest.run_id, manifest.nonce) in self._seen:
            return
        self._seen.add((manifest.run_id, manifest.nonce))
        owners, number = self._history.add(manifest, averages), len(self.runs)
        self.runs.append(Run(manifest.run_id, manifest.began))
        for test in manifest.tests:
            owner = owners[test.host, test.device]
            if test.status == "ok" and number not in (own := self.facts[owner]):
                facts, last = list_facts(manifest, test, owner.drive), own.get(number - 1)
                # Most nights have the facts of the night before, which then take no further memory.
                own[number] = last if last and facts == last else facts

    def conclude(self) -> list[LevelChange]:
        """Make the series, and return their changes: the largest of the latest run first."""
        values = {column: pl.col(column).replace(0, None) / charted(column).divisor for column in self._figures}
        summaries = (
            getattr(value, name)().alias(f"{name} {column}")
            for column, value in values.items()
            for name in ("mean", "min", "max")
        )
        for track, points in self._history.points([run.time for run in self.runs], pl.first("variant"), *summaries):
            self.series += self._find_series(track, points)
        for series in self.series:
            series.changes = list(self._find_changes(series))
        if self._metrics and self._history.tracks and not self.series:
            raise LabError(f"no result of these runs has a figure for {' or '.join(self._metrics)}")
        changes = (change for series in self.series for change in series.changes)
        return sorted(changes, key=lambda change: (change.run.time, abs(change.size)), reverse=True)

    def _find_series(self, track: Track, points: pl.DataFrame) -> Iterator[TrendLine]:
        """Yield a line for each metric and each set of conditions, in the order in which those first came."""
        variants = points["variant"].unique(maintain_order=True).to_list() if track.variants[1:] else [0]
        lines, before = comparability.group_alike(variants, track.variants.__getitem__, but_for=()), None
        for line in lines:
            result = track.variants[line[-1]]
            own = points.filter(pl.col("variant").is_in(line)) if lines[1:] else points
            begins_with = before and comparability.describe_difference(before, track.variants[line[0]])
            before, marks = track.variants[line[0]], trust.marks_on(*(track.variants[one] for one in line))
            for metric in self._metrics or (repeats.speed_metric(result.load), "p99"):
                names = [f"{name} {figures.COLUMNS[metric]}" for name in ("mean", "min", "max")]
                measured = own.drop_nulls(names[0]) if own[names[0]].has_nulls() else own
                if measured.height:
                    means, lows, highs = (array("d", measured[name].to_list()) for name in names)
                    runs = array("I", measured["run"].to_list())
                    yield TrendLine(track, result, begins_with, metric, runs, means, lows, highs, marks)

    def _find_changes(self, series: TrendLine) -> Iterator[LevelChange]:
        runs, facts = series.runs, self.facts[series.track.owner]
        for found in change_points.find(series.means):
            last, first = runs[found.index_after - 1], runs[found.index_after]
            others = list(differences.between(facts[last], facts[first], "the "))
            yield LevelChange(series, self.runs[first], first, found.before, found.after, others)


def list_facts(manifest: Manifest, test: TestRecord, drive: Drive) -> dict[str, object]:
    """Return all that is recorded of a drive and its host, and could explain a change in its results."""
    host, found = manifest.hosts[test.host], manifest.device_of(test).found
    driver = (test.conditions.get(key) or getattr(found, key) for key in ("driver", "driver_version"))
    return {
        "firmware": drive.firmware,
        "kernel": host.platform.get("kernel"),
        "driver": " ".join(map(str, filter(None, driver))) or None,
        "PCIe link": test.conditions.get("pcie_link"),
        "narrower link above it": test.conditions.get("pcie_uplink"),
        "I/O scheduler": test.conditions.get("io_scheduler"),
        "CPU governor": test.conditions.get("cpu_governor"),
        "model": drive.model,
        "serial": drive.serial,
        "host": test.host,
        "device's cpus": manifest.device_of(test).entry.cpus,
        "fio": host.fio.version,
        "ssdlab": manifest.versions.get("ssdlab"),
        **{f"tag {name}": value for name, value in manifest.tags.items()},
    }
