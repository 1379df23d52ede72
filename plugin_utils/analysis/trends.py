"""Each result of each drive over many runs, and where it changed. Only manifests and averages are read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from datetime import datetime

import polars as pl

from ...module_utils.schema.errors import LabError
from ..config import figures
from ..jobs.workloads import TOTAL
from ..runs import differences
from ..runs.manifest import Manifest
from ..runs.test_record import TestRecord
from ..tables import load
from ..tables.conditions import Drive
from ..tables.metrics import charted
from ..tables.result import Result, ResultReader
from . import change_points, comparability, repeats, summary, words
from .repeats import METRICS

# The column `load` is needed only for the cells of stored runs.
_LABELS = (*load.LABELS, "step", "load")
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
    """One figure of a track. Its `points` have the `mean`, `low` and `high` of each comparable `run`, by time."""

    track: Track
    metric: str
    points: pl.DataFrame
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
        self._seen: set[tuple[str, str]] = set()
        # A year of runs has the same tests again and again, so their rows become results only the first time.
        self._places: dict[Hashable, list[tuple[int, int]]] = {}

    def add(self, manifest: Manifest, averages: pl.DataFrame) -> None:
        """Take in a run, in any order. One that is given again, as through a link, counts once."""
        if (manifest.run_id, manifest.nonce) in self._seen:
            return
        self._seen.add((manifest.run_id, manifest.nonce))
        number, reader = len(self.runs), ResultReader(manifest)
        self.runs.append(Run(manifest.run_id, manifest.began))
        histories = self._find_histories(list(reader.drives.values()))
        rows = averages.filter(pl.col("status") == "ok", pl.col("generator").fill_null(TOTAL) == TOTAL)
        by_test = rows.with_row_index().group_by("test", "attempt").agg("index", labels=pl.struct(_LABELS).hash())
        stored = {(test_id, attempt): own for test_id, attempt, *own in by_test.iter_rows()}
        kinds: dict[Hashable, list[int]] = {}
        unknown: dict[History, dict[Hashable, list[Result]]] = {}
        for test in (test for test in manifest.tests if test.status == "ok" and (test.id, test.attempt) in stored):
            drive, (indexes, labels) = reader.drives[test.host, test.device], stored[test.id, test.attempt]
            history, cells = histories[drive], tuple((test.cells or {}).items())
            if number not in history.facts:
                history.facts[number] = _facts(manifest, test, drive)
            kind = (history, reader.cases[test.id], test.format, reader.conditions[test.id], cells, tuple(labels))
            if kind not in self._places and kind not in kinds:
                unknown.setdefault(history, {})[kind] = reader.read(test, rows[indexes].iter_rows(named=True))
            kinds.setdefault(kind, []).extend(indexes)
        for history, own in unknown.items():
            taken = {track for kind in kinds for track, _ in self._places.get(kind, ())}
            self._place(history, own, taken)
        # The repeats of a test are of one kind.
        places = [
            place for kind, own in kinds.items() for place in self._places[kind] * (len(own) // len(self._places[kind]))
        ]
        if places:
            tracks, variants = map(pl.Series, zip(*places, strict=True))
            chosen = rows.select(self._figures)[[index for own in kinds.values() for index in own]]
            self._rows.append(chosen.with_columns(track=tracks, variant=variants, run=pl.lit(number)))

    def _find_histories(self, drives: list[Drive]) -> dict[Drive, History]:
        known = {history.drive: history for history in self._histories}
        pairs = comparability.pair_drives(list(known), drives, by_name_alone=False)
        found = {drive: known[pairs[drive]] if drive in pairs else History(drive) for drive in drives}
        for drive, history in found.items():
            history.drive = drive
        self._histories += [history for drive, history in found.items() if drive not in pairs]
        return found

    def _place(self, history: History, tests: dict[Hashable, list[Result]], taken: set[int]) -> None:
        """Find a track and a variant for each result of these kinds of test. Other tests have `taken` some tracks."""
        fresh = {one.key: one for results in tests.values() for one in results}
        taken = taken | {history.tracks[key].number for key in fresh if key in history.tracks}
        idle = {track.result: track for track in history.tracks.values() if track.number not in taken}
        unseen = [one for key, one in fresh.items() if key not in history.tracks]
        history.tracks |= {now.key: idle[old] for now, old in comparability.pair_results(list(idle), unseen).items()}
        for kind, results in tests.items():
            totals = [one for one in results if not one.position.is_one_of_several_jobs]
            main = summary.choose_main(results[0].test.method, totals)
            self._places[kind] = [self._follow(history, one, is_main=one in main) for one in results]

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
        for (number,), points in self._points_by_track().items():
            track = self._tracks[number]
            usual, others = _choose_usual(track, points["variant"].to_list())
            is_other = pl.col("variant").is_in(others)
            for run, variant in points.filter(is_other).select("run", "variant").iter_rows() if others else ():
                unlike[run] = usual, track.variants[variant]
            for metric in self._metrics or (repeats.speed_metric(track.result.load), "p99"):
                own = (points.filter(~is_other) if others else points).select("run", figures.COLUMNS[metric])
                own = own.unnest(figures.COLUMNS[metric]).drop_nulls()
                if own.height:
                    self.series.append(series := Series(track, metric, own))
                    series.changes = list(self._find_changes(series))
                    used.update(own["run"].to_list() if own.height > 1 else ())
        if self._metrics and self._tracks and not self.series:
            raise LabError(f"no result of these runs has a figure for {' or '.join(self._metrics)}")
        self._name_left_out(used, unlike)
        changes = (change for series in self.series for change in series.changes)
        return sorted(changes, key=lambda change: (change.run.time, abs(change.size)), reverse=True)

    def _points_by_track(self) -> dict[tuple[int], pl.DataFrame]:
        """Return each track's runs in the order of time, with the mean and the extremes of each figure's repeats."""
        if not self._rows:
            return {}
        levels = []
        for column in self._figures:
            values = pl.col(column).replace(0, None) / charted(column).divisor
            levels.append(pl.struct(mean=values.mean(), low=values.min(), high=values.max()).alias(column))
        times = pl.Series([run.time for run in self.runs])
        points = pl.concat(self._rows).group_by("track", "run").agg(pl.first("variant"), *levels)
        in_order = points.sort("track", pl.lit(times).gather(pl.col("run")), "run")
        return in_order.partition_by("track", as_dict=True)

    def _find_changes(self, series: Series) -> Iterator[LevelChange]:
        runs, facts = series.points["run"], series.track.history.facts
        for found in change_points.find(series.points["mean"].to_list()):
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
