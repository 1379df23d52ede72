"""Each result of each drive over many runs, and where it changed. Only manifests and averages are read."""

from __future__ import annotations

from array import array
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import compress
from typing import Any

import polars as pl

from ...module_utils.schema.errors import LabError
from ..campaign import figures
from ..fio.workloads import TOTAL
from ..results import load
from ..results.conditions import Drive
from ..results.metrics import charted
from ..results.result import Result, ResultReader
from ..run import differences
from ..run.manifest import Manifest
from ..run.test_record import TestRecord
from . import change_points, comparability, repeats, summary, words
from .repeats import METRICS

# The column `load` is needed only for the cells of stored runs.
_LABELS = (*load.LABELS, "step", "load")
_DIGEST = pl.struct(_LABELS).hash().alias("labels")
_IS_MEASURED = (pl.col("status") == "ok") & (pl.col("generator").fill_null(TOTAL) == TOTAL)
_IN_JSON = (
    *("format", "driver", "method", "workload", "phase", "job"),
    *("threads", "queue_depth", "block_size", "read_pct"),
)


@dataclass(frozen=True)
class Run:
    name: str
    time: datetime


@dataclass(eq=False)
class History:
    """One drive through the runs, as it was last seen.

    `facts` are what else could explain a change, by the number of the run. `tracks` are by the keys of their results.
    """

    drive: Drive
    facts: dict[int, dict[str, object]] = field(default_factory=dict)
    tracks: dict[Hashable, Track] = field(default_factory=dict)


@dataclass(eq=False)
class Track:
    """One load of one drive through the runs. `variants` has a result for each way in which it was measured."""

    number: int
    history: History
    is_main: bool
    variants: list[Result]

    @property
    def result(self) -> Result:
        return self.variants[-1]


@dataclass(eq=False)
class Series:
    """One figure of a track, with the mean, the lowest and the highest of its repeats in each comparable run.

    The `runs` are in the order of time. The values are packed, because a year has millions of them.
    """

    track: Track
    metric: str
    runs: array[int]
    means: array[float]
    lows: array[float]
    highs: array[float]
    changes: list[LevelChange] = field(default_factory=list)


@dataclass(frozen=True)
class LevelChange:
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
        return repeats.loss(self.series.metric, self.after, self.before) > 0

    def as_mapping(self) -> dict[str, object]:
        metric, result, drive = self.series.metric, self.series.track.result, self.series.track.history.drive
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


@dataclass(eq=False)
class _Placement:
    """The track and the variant of each row of those tests that are alike in their drive, conditions and loads."""

    tracks: list[int] = field(default_factory=list)
    variants: list[int] = field(default_factory=list)


class Trend:
    """The history of some runs. Without `metrics`, each result has its speed and its 99% latency.

    It reads these `columns` of the averages. `series` are there once it is concluded.
    """

    def __init__(self, metrics: list[str]) -> None:
        self.runs: list[Run] = []
        self.left_out: dict[str, str] = {}
        self.series: list[Series] = []
        self._metrics = metrics
        self._figures = [figures.COLUMNS[name] for name in metrics or ("iops", "bandwidth", "p99")]
        self.columns = ["test", "attempt", "status", "generator", *_LABELS, *self._figures]
        self._histories: list[History] = []
        self._tracks: list[Track] = []
        self._rows: list[pl.DataFrame] = []
        self._row_count = 0
        self._placed = {name: array("I") for name in ("row", "run", "track", "variant")}
        self._seen: set[tuple[str, str]] = set()
        # A year of runs has the same tests again and again, so their rows become results only the first time.
        self._placements: dict[Hashable, _Placement] = {}

    def add(self, manifest: Manifest, averages: pl.DataFrame) -> None:
        """Take in a run, in any order. One that is given again, as through a link, counts once."""
        if (manifest.run_id, manifest.nonce) in self._seen:
            return
        self._seen.add((manifest.run_id, manifest.nonce))
        number, reader = len(self.runs), ResultReader(manifest)
        self.runs.append(Run(manifest.run_id, manifest.began))
        histories = self._find_histories(list(reader.drives.values()))
        stored = _index_by_test(averages)
        tests: list[tuple[_Placement, list[int]]] = []
        unknown: dict[History, dict[_Placement, list[Result]]] = {}
        for test in (test for test in manifest.tests if test.status == "ok" and (test.id, test.attempt) in stored):
            history, (indexes, labels) = histories[test.host, test.device], stored[test.id, test.attempt]
            if number not in history.facts:
                history.facts[number] = _facts(manifest, test, history.drive)
            cells = tuple((test.cells or {}).items())
            key = (history, reader.cases[test.id], test.format, reader.conditions[test.id], cells, tuple(labels))
            if (placement := self._placements.get(key)) is None:
                placement = self._placements[key] = _Placement()
                unknown.setdefault(history, {})[placement] = reader.read(test, averages[indexes].iter_rows(named=True))
            tests.append((placement, indexes))
        for history, own in unknown.items():
            self._place(history, own, taken={track for placement, _ in tests for track in placement.tracks})
        for placement, indexes in tests:
            self._placed["row"].extend([self._row_count + index for index in indexes])
            self._placed["run"].extend([number] * len(indexes))
            self._placed["track"].extend(placement.tracks)
            self._placed["variant"].extend(placement.variants)
        self._rows.append(pl.DataFrame([averages[column] for column in self._figures]))
        self._row_count += averages.height

    def _find_histories(self, drives: list[Drive]) -> dict[tuple[str, str], History]:
        known = {history.drive: history for history in self._histories}
        pairs = comparability.pair_drives(list(known), drives, by_name_alone=False)
        found = {drive: known[pairs[drive]] if drive in pairs else History(drive) for drive in drives}
        for drive, history in found.items():
            history.drive = drive
        self._histories += [history for drive, history in found.items() if drive not in pairs]
        return {(drive.host, drive.name): history for drive, history in found.items()}

    def _place(self, history: History, tests: dict[_Placement, list[Result]], taken: set[int]) -> None:
        """Find a track and a variant for each result of these tests. Other tests have `taken` some tracks."""
        fresh = {one.key: one for results in tests.values() for one in results}
        taken = taken | {history.tracks[key].number for key in fresh if key in history.tracks}
        idle = {track.result: track for track in history.tracks.values() if track.number not in taken}
        unseen = [one for key, one in fresh.items() if key not in history.tracks]
        for now, old in comparability.pair_results(list(idle), unseen).items():
            self._rename(idle[old], now.key)
        for placement, results in tests.items():
            totals = [one for one in results if not one.position.is_one_of_several_jobs]
            main = summary.choose_main(results[0].test.method, totals)
            for result in results:
                track, variant = self._follow(history, result, is_main=result in main)
                placement.tracks.append(track)
                placement.variants.append(variant)

    def _rename(self, track: Track, key: Hashable) -> None:
        """Give a track another key, and forget the old one, which a later run may use for something else."""
        history = track.history
        history.tracks = {**{old: one for old, one in history.tracks.items() if one is not track}, key: track}
        self._placements = {tests: one for tests, one in self._placements.items() if track.number not in one.tracks}

    def _follow(self, history: History, result: Result, *, is_main: bool) -> tuple[int, int]:
        """Return the numbers of the result's track and variant, either of which may be new."""
        if result.key not in history.tracks:
            history.tracks[result.key] = Track(len(self._tracks), history, is_main, [])
            self._tracks.append(history.tracks[result.key])
        track = history.tracks[result.key]
        ways = [(one.key, one.conditions, one.load) for one in track.variants]
        if (way := (result.key, result.conditions, result.load)) in ways:
            return track.number, ways.index(way)
        track.variants.append(result)
        return track.number, len(ways)

    def conclude(self) -> list[LevelChange]:
        """Leave out what is not comparable, and return the changes: the largest of the latest run first."""
        used: set[int] = set()
        unlike: dict[int, tuple[Result, Result]] = {}
        for points in self._points_by_track():
            track, runs, variants = self._tracks[points["track"]], points["run"], points["variant"]
            usual, others = _choose_usual(track, variants)
            unlike |= {
                run: (usual, track.variants[one]) for run, one in zip(runs, variants, strict=True) if one in others
            }
            for metric in self._metrics or (repeats.speed_metric(track.result.load), "p99"):
                levels = [points[f"{name} {figures.COLUMNS[metric]}"] for name in ("mean", "min", "max")]
                counts = [mean is not None and one not in others for mean, one in zip(levels[0], variants, strict=True)]
                if any(counts):
                    means, lows, highs = (array("d", compress(values, counts)) for values in levels)
                    series = Series(track, metric, array("I", compress(runs, counts)), means, lows, highs)
                    series.changes = list(self._find_changes(series))
                    self.series.append(series)
                    used.update(series.runs if len(means) > 1 else ())
        if self._metrics and self._tracks and not self.series:
            raise LabError(f"no result of these runs has a figure for {' or '.join(self._metrics)}")
        self._name_left_out(used, unlike)
        changes = (change for series in self.series for change in series.changes)
        return sorted(changes, key=lambda change: (change.run.time, abs(change.size)), reverse=True)

    def _points_by_track(self) -> Iterator[dict[str, Any]]:
        """Yield each track's runs in the order of time, with the mean and the extremes of each figure's repeats."""
        if not self._tracks:
            return iter(())
        placed = pl.DataFrame({name: pl.Series(values, dtype=pl.UInt32) for name, values in self._placed.items()})
        values = [pl.col(column).replace(0, None) / charted(column).divisor for column in self._figures]
        rows = placed.hstack(pl.concat(self._rows)[placed["row"]].select(values))
        each = pl.col(self._figures)
        levels = (each.mean().name.prefix("mean "), each.min().name.prefix("min "), each.max().name.prefix("max "))
        points = rows.group_by("track", "run").agg(pl.first("variant"), *levels)
        times = pl.lit(pl.Series([run.time for run in self.runs])).gather(pl.col("run"))
        by_track = points.sort("track", times, "run").group_by("track", maintain_order=True).agg(pl.all())
        return by_track.iter_rows(named=True, buffer_size=8)

    def _find_changes(self, series: Series) -> Iterator[LevelChange]:
        runs, facts = series.runs, series.track.history.facts
        for found in change_points.find(series.means):
            last, first = runs[found.index_after - 1], runs[found.index_after]
            others = list(differences.between(facts[last], facts[first], "the "))
            yield LevelChange(series, self.runs[first], first, found.before, found.after, others)

    def _name_left_out(self, used: set[int], unlike: dict[int, tuple[Result, Result]]) -> None:
        for number, run in enumerate(self.runs):
            if number in unlike:
                part = "some of its results are" if number in used else "it is"
                found = (line for one in comparability.list_differences(*unlike[number]) for line in one.sentences())
                self.left_out[run.name] = f"{part} not comparable with most others: {'; '.join(found)}"
            elif number not in used and len(self.runs) > 1:
                self.left_out[run.name] = "it has no result in common with another run"


def _index_by_test(averages: pl.DataFrame) -> dict[tuple[str, int], tuple[list[int], list[int]]]:
    """Return the numbers of each attempt's measured rows, and a digest of the labels of each."""
    measured = averages.lazy().with_row_index().filter(_IS_MEASURED)
    by_test = measured.group_by("test", "attempt").agg("index", _DIGEST).collect()
    return {(test_id, attempt): (indexes, labels) for test_id, attempt, indexes, labels in by_test.iter_rows()}


def _choose_usual(track: Track, variants: list[int]) -> tuple[Result, list[int]]:
    """Return the result with which most runs are comparable, and the variants that are not.

    `variants` are those of the runs, in the order of time. Of equals, the newest wins.
    """
    counts, results = Counter(reversed(variants)), track.variants
    unlike = {
        one: [other for other in counts if comparability.list_differences(results[one], results[other])]
        for one in counts
    }
    usual = min(counts, key=lambda one: sum(counts[other] for other in unlike[one]))
    return results[usual], unlike[usual]


def _facts(manifest: Manifest, test: TestRecord, drive: Drive) -> dict[str, object]:
    host, found = manifest.hosts[test.host], manifest.device_of(test).found
    driver = (test.conditions.get(key) or getattr(found, key) for key in ("driver", "driver_version"))
    return {
        "firmware": drive.firmware,
        "kernel": host.platform.get("kernel"),
        "driver": " ".join(map(str, filter(None, driver))) or None,
        "model": drive.model,
        "serial": drive.serial,
        "host": test.host,
        "fio": host.fio.version,
        "ssdlab": manifest.versions.get("ssdlab"),
        **{f"tag {name}": value for name, value in manifest.tags.items()},
    }
