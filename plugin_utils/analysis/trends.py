"""Each result of each drive over many runs, and where it changed. Only manifests and averages are read."""

from __future__ import annotations

import itertools
import json
import operator
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from ...module_utils.schema.errors import LabError
from ..config import figures
from ..jobs.workloads import TOTAL
from ..runs import differences
from ..runs.manifest import DeviceRecord, Manifest
from ..runs.test_record import TestRecord
from ..tables.columns import Row
from . import change_points, merging, samples, summary, words
from .samples import METRICS

_LABELS = ("test", "attempt", "status", "generator", "method", "workload", "access", "rate", "load_options")
_IN_JSON = (
    "format",
    "driver",
    "method",
    "workload",
    "phase",
    "job",
    "threads",
    "queue_depth",
    "block_size",
    "read_pct",
)
_NUMBERS_OF_A_POINT = 5


@dataclass(frozen=True)
class Run:
    name: str
    time: datetime


@dataclass
class Drive:
    """One drive through the runs. `facts` are what else could explain a change, by the number of the run."""

    host: str
    name: str
    model: str
    facts: dict[int, dict[str, object]] = field(default_factory=dict)

    @property
    def who(self) -> str:
        return f"{self.name} on {self.host}"


class Point(NamedTuple):
    """The mean, the lowest and the highest of a result's repeats in one run."""

    run: int
    mean: float
    low: float
    high: float


@dataclass
class Series:
    """One figure of one result of one drive. `load` is the same for other drives' series of that result."""

    drive: Drive
    load: object
    what: str
    row: Row
    metric: str
    is_main: bool
    changes: list[Change] = field(default_factory=list)
    # A run, its settings and the three values of each point, packed because a year has millions of them.
    numbers: array[float] = field(default_factory=lambda: array("d"))


@dataclass(frozen=True)
class Change:
    series: Series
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
        return samples.loss(self.series.metric, self.after, self.before) > 0

    def as_mapping(self) -> dict[str, object]:
        series, drive = self.series, self.series.drive
        found = {"metric": series.metric, "run": self.run.name, "change": round(self.size, 4)}
        levels = {"before": round(self.before, 6), "after": round(self.after, 6), "unit": METRICS[series.metric].unit}
        labels = {"host": drive.host, "device": drive.name, "model": drive.model, "load": words.result(series.row)}
        return {
            **found,
            **levels,
            **labels,
            **{key: series.row[key] for key in _IN_JSON},
            "also_changed": self.also_changed,
        }


class Trend:
    """The history of some runs. Without `metrics`, each result has its speed and its 99% latency."""

    def __init__(self, metrics: list[str]) -> None:
        self.runs: list[Run] = []
        self.left_out: dict[str, str] = {}
        self._metrics = metrics
        wanted = (figures.COLUMNS[name] for name in metrics or ("iops", "bandwidth", "p99"))
        self.columns = list(dict.fromkeys([*_LABELS, *samples.LOAD, *wanted]))
        self._series: dict[object, list[Series]] = {}
        self._drives: dict[object, Drive] = {}
        self._settings: dict[str, int] = {}
        self._usual: dict[int, float] = {}
        self._seen: set[tuple[str, str]] = set()

    @property
    def series(self) -> list[Series]:
        return [one for own in self._series.values() for one in own if one.numbers]

    def add(self, manifest: Manifest, averages: Iterable[Row]) -> None:
        """Take in a run, in any order. One that is given again, as through a link, counts once."""
        if (manifest.run_id, manifest.nonce) in self._seen:
            return
        self._seen.add((manifest.run_id, manifest.nonce))
        by_test: dict[object, list[Row]] = defaultdict(list)
        for row in averages:
            if row["status"] == "ok" and row["generator"] in (None, TOTAL):
                by_test[row["test"], row["attempt"]].append(row)
        number = len(self.runs)
        self.runs.append(Run(manifest.run_id, manifest.began))
        drives, items, settings = self._drives_of(manifest), merging.items_by_case(manifest), _Settings(manifest)
        repeats: dict[object, tuple[int, list[Row]]] = {}
        load_of = operator.itemgetter(*samples.LOAD)
        for test in (test for test in manifest.tests if test.status == "ok"):
            drive, rows = drives[test.host, test.device], by_test[test.id, test.attempt]
            drive.facts.setdefault(number, _facts(manifest, test))
            setting = self._settings.setdefault(settings.of(test), len(self._settings))
            group = (test.case, items[test.case].index(test.item))
            for row in rows:
                if (key := (id(drive), group, load_of(row))) not in self._series:
                    self._series[key] = self._new_series(drive, key[1:], test, row, rows)
                repeats.setdefault(key, (setting, []))[1].append(row)
        for found, (setting, rows) in repeats.items():
            for series in self._series[found]:
                if values := [value for value in map(METRICS[series.metric].of, rows) if value]:
                    series.numbers.extend((number, setting, sum(values) / len(values), min(values), max(values)))

    def _new_series(self, drive: Drive, load: object, test: TestRecord, row: Row, rows: list[Row]) -> list[Series]:
        totals = [one for one in rows if one["job"] in (None, TOTAL)]
        is_main = any(row is one for one in summary.main_rows(test.method, totals))
        what = f"{test.setup}, {test.case}, {words.result(row)}"
        return [
            Series(drive, load, what, row, name, is_main) for name in self._metrics or (samples.speed_of(row), "p99")
        ]

    def _drives_of(self, manifest: Manifest) -> dict[tuple[str, str], Drive]:
        """Know each drive again by its serial, or else by its host and name."""

        def keys(device: DeviceRecord) -> list[object]:
            found = device.found
            return [found.serial and ("serial", found.serial.lower(), found.namespace), (device.host, device.name)]

        known: dict[tuple[str, str], Drive] = {}
        for place, device in itertools.product(range(2), manifest.devices):
            drive = self._drives.get(keys(device)[place])
            if drive and not any(drive is taken for taken in known.values()):
                known.setdefault((device.host, device.name), drive)
        for device in manifest.devices:
            new = Drive(device.host, device.name, device.found.model or device.name)
            self._drives |= dict.fromkeys(filter(None, keys(device)), known.setdefault((device.host, device.name), new))
        return known

    def points(self, series: Series) -> list[Point]:
        """Return the comparable points of a series, in the order of time."""
        runs, settings, *values = (series.numbers[place::_NUMBERS_OF_A_POINT] for place in range(_NUMBERS_OF_A_POINT))
        usual = self._usual[id(series)]
        found = (
            Point(int(run), *own)
            for run, setting, *own in zip(runs, settings, *values, strict=True)
            if setting == usual
        )
        return sorted(found, key=lambda point: self.runs[point.run].time)

    def conclude(self) -> list[Change]:
        """Leave out what is not comparable, and return the changes: the largest of the latest run first."""
        if self._metrics and self._series and not self.series:
            raise LabError(f"no result of these runs has a figure for {' or '.join(self._metrics)}")
        used: set[int] = set()
        unlike: dict[int, tuple[float, float]] = {}
        for series in self.series:
            runs, settings = (series.numbers[place::_NUMBERS_OF_A_POINT] for place in range(2))
            counts = Counter(settings)
            newest = (
                settings[max(range(len(runs)), key=lambda at: self.runs[int(runs[at])].time)]
                if len(counts) > 1
                else None
            )
            usual = self._usual[id(series)] = max(counts, key=lambda one: (counts[one], one == newest))
            unlike |= {int(run): (usual, one) for run, one in zip(runs, settings, strict=True) if one != usual}
            points = self.points(series)
            used.update(point.run for point in points if len(points) > 1)
            series.changes = list(self._changes(series, points))
        self._name_left_out(used, unlike)
        changes = (change for series in self.series for change in series.changes)
        return sorted(changes, key=lambda change: (change.run.time, abs(change.size)), reverse=True)

    def _changes(self, series: Series, points: list[Point]) -> Iterator[Change]:
        for found in change_points.find([point.mean for point in points]):
            last, first = points[found.index_after - 1].run, points[found.index_after].run
            others = list(differences.between(series.drive.facts[last], series.drive.facts[first], "the "))
            yield Change(series, self.runs[first], first, found.before, found.after, others)

    def _name_left_out(self, used: set[int], unlike: dict[int, tuple[float, float]]) -> None:
        settings = list(self._settings)
        for number, run in enumerate(self.runs):
            if number in unlike:
                usual, own = (json.loads(settings[int(one)]) for one in unlike[number])
                part = "some of its results are" if number in used else "it is"
                found = "; ".join(differences.between(usual, own))
                self.left_out[run.name] = f"{part} not comparable with most others: {found}"
            elif number not in used and len(self.runs) > 1:
                self.left_out[run.name] = "it has no result in common with another run"


class _Settings:
    """What must be equal for the results of two runs' tests to be comparable, as text."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest, self._campaign = manifest, manifest.campaign.resolved()
        self._of_cases: dict[object, dict[str, object]] = {}

    def of(self, test: TestRecord) -> str:
        if (case := (test.item, test.workload)) not in self._of_cases:
            self._of_cases[case] = merging.settings_of(self._manifest, self._campaign, test)
        layout = test.layout
        own = {
            "capacity": float(f"{layout.capacity:.3g}"),
            "sector_size": layout.sector_size,
            "power_state": layout.power_state,
            "filled": test.is_filled,
            "os": self._manifest.hosts[test.host].platform["os"],
        }
        return json.dumps({**self._of_cases[case], **own}, sort_keys=True)


def _facts(manifest: Manifest, test: TestRecord) -> dict[str, object]:
    host, found = manifest.hosts[test.host], manifest.device_of(test).found
    driver = (test.conditions.get(key) or getattr(found, key) for key in ("driver", "driver_version"))
    return {
        "firmware": found.firmware,
        "kernel": host.platform.get("kernel"),
        "driver": " ".join(map(str, filter(None, driver))) or None,
        "model": found.model,
        "serial": found.serial,
        "host": test.host,
        "fio": host.fio.version,
        "ssdlab": manifest.versions.get("ssdlab"),
        **{f"tag {name}": value for name, value in manifest.tags.items()},
    }
