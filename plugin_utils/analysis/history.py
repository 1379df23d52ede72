"""Each result of each drive, followed through many runs. Trends and rolling baselines are made from this."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from ...module_utils.schema.errors import LabError
from ..fio.workloads import TOTAL
from ..results import counted, frames, load, store, timing
from ..results.columns import TABLES
from ..results.conditions import Drive
from ..results.result import Result, ResultReader
from ..run import attempts, listing
from ..run.folder import RunFolder
from ..run.manifest import Manifest, Order
from . import comparability, summary
from .comparability import Likeness

# The column `load` is needed only for the cells of stored runs, and `notes` for their cautions.
_LABELS = (*load.LABELS, "step", "load")
_OF_CAUTIONS = ("cautions", "steady", "saturated")
_IS_MEASURED = (pl.col("status") == "ok") & (pl.col("generator").fill_null(TOTAL) == TOTAL)


@dataclass(frozen=True)
class StoredRun:
    """A run in a folder or in a database. `read_table` returns some columns, or raises if the table is damaged."""

    manifest: Manifest
    read_table: Callable[[str, Collection[str]], pl.DataFrame]

    def __post_init__(self) -> None:
        attempts.join(self.manifest)

    def read(self, table: str, columns: Collection[str]) -> pl.DataFrame:
        """Return some columns of the rows that count. Each has the number of its test's last attempt."""
        if not any(test.kept for test in self.manifest.earlier_attempts):
            return self.read_table(table, columns)
        needed = [name for name in ("test", "attempt", "step") if name in TABLES[table]]
        frame = self.read_table(table, dict.fromkeys([*columns, *needed]))
        return counted.select(frame, self.manifest).select(*columns)

    @property
    def name(self) -> str:
        return self.manifest.run_id

    @property
    def order(self) -> Order:
        return self.manifest.order

    @classmethod
    def from_folder(cls, run: RunFolder) -> StoredRun:
        manifest = run.manifest()
        return cls(manifest, partial(_read_whole_table, run, manifest))


@dataclass(frozen=True)
class Gap:
    """A run that cannot be read. Its `drives` are None if not even those are known.

    Unless it `is_dated`, its `order` is only the time of a file.
    """

    name: str
    order: Order
    why: str
    drives: list[Drive] | None = None
    is_dated: bool = True


class WholeRuns:
    """Tells the runs that count in a history from the parts of merged ones, which come after those in time."""

    def __init__(self) -> None:
        self._merged: set[str] = set()

    def admit(self, manifest: Manifest) -> bool:
        self._merged.update(part.nonce for part in manifest.merged_from)
        return not manifest.is_slice and manifest.nonce not in self._merged


def _read_whole_table(run: RunFolder, manifest: Manifest, table: str, columns: Collection[str]) -> pl.DataFrame:
    store.check_tables(run, manifest, [table])
    return frames.read(run, table, columns)


def runs_in(results_dir: Path) -> Iterator[StoredRun | Gap]:
    """Yield the runs of a folder, the oldest first."""
    for run, order in listing.list_in_order(results_dir):
        try:
            yield StoredRun.from_folder(run)
        except (LabError, OSError) as error:
            yield Gap(run.path.name, order, str(error), is_dated=listing.read_order(run.manifest_path) is not None)


@dataclass(eq=False)
class DriveHistory:
    """One drive through the runs, as it was last seen. `tracks` are by the keys of their results."""

    drive: Drive
    tracks: dict[Hashable, Track] = field(default_factory=dict)


@dataclass(eq=False)
class Track:
    """One load of one drive through the runs. `variants` has a result for each way in which it was measured."""

    number: int
    owner: DriveHistory
    is_main: bool
    variants: list[Result] = field(default_factory=list)
    places: dict[Hashable, int] = field(default_factory=dict)

    @property
    def result(self) -> Result:
        return self.variants[-1]


@dataclass(eq=False)
class _Placement:
    """The track and the variant of each row of those tests that are alike in their drive, conditions and loads."""

    tracks: array[int] = field(default_factory=lambda: array("I"))
    variants: array[int] = field(default_factory=lambda: array("I"))


@dataclass(frozen=True)
class Averages:
    """A run's averages. `by_test` has the numbers of each attempt's measured rows, with a digest of their labels."""

    frame: pl.DataFrame
    by_test: dict[tuple[str, int], tuple[list[int], list[int]]]


class History:
    """The `figures` of some runs, by track. Runs are numbered as they are added.

    It needs these `columns` of the averages, besides the figures. Drives with that much `likeness` count as one.
    `with_cautions`, results that differ in their cautions are different variants.
    """

    def __init__(self, figures: Sequence[str], likeness: Likeness, *, with_cautions: bool = False) -> None:
        self._figures, self._likeness, self._with_cautions = figures, likeness, with_cautions
        self._labels = [*_LABELS, *(_OF_CAUTIONS if with_cautions else ())]
        self.columns = ["test", "attempt", "status", "generator", *self._labels, *(["notes"] if with_cautions else [])]
        self.columns += [name for name in timing.with_response_columns(figures) if name not in (*figures, "timing")]
        self.tracks: list[Track] = []
        self._drives: list[DriveHistory] = []
        self._rows: list[pl.DataFrame] = []
        self._row_count = 0
        self._placed = {name: array("I") for name in ("row", "run", "track", "variant")}
        # A year of runs has the same tests again and again, so their rows become results only the first time.
        self._placements: dict[Hashable, _Placement] = {}

    def index(self, averages: pl.DataFrame) -> Averages:
        """Prepare a run's averages for `add`. Another thread may do that meanwhile."""
        measured = averages.lazy().with_row_index().filter(_IS_MEASURED)
        by_test = measured.group_by("test", "attempt").agg("index", labels=pl.struct(self._labels).hash()).collect()
        return Averages(
            timing.as_judged(averages),
            {(test, attempt): (rows, labels) for test, attempt, rows, labels in by_test.rows()},
        )

    def add(self, manifest: Manifest, indexed: Averages) -> dict[tuple[str, str], DriveHistory]:
        """Take in a run, and return the history of each of its drives, by host and name."""
        number, reader = len(self._rows), ResultReader(manifest)
        owners = self._find_owners(list(reader.drives.values()))
        averages, stored, workloads = indexed.frame, indexed.by_test, tuple(reader.own_workloads.items())
        tests: list[tuple[_Placement, list[int]]] = []
        unknown: dict[DriveHistory, dict[_Placement, list[Result]]] = {}
        for test in (test for test in manifest.tests if test.status == "ok" and (test.id, test.attempt) in stored):
            owner, (indexes, labels) = owners[test.host, test.device], stored[test.id, test.attempt]
            conditions = (reader.conditions[test.id], workloads, self._with_cautions and tuple(test.cautions))
            cells = tuple((test.cells or {}).items())
            key = (owner, reader.cases[test.id], test.format, conditions, cells, tuple(labels))
            if (placement := self._placements.get(key)) is None:
                placement = self._placements[key] = _Placement()
                unknown.setdefault(owner, {})[placement] = reader.read(test, averages[indexes].iter_rows(named=True))
            tests.append((placement, indexes))
        for owner, own in unknown.items():
            self._place(owner, own, taken={track for placement, _ in tests for track in placement.tracks})
        for placement, indexes in tests:
            self._placed["row"].extend([self._row_count + index for index in indexes])
            self._placed["run"].extend([number] * len(indexes))
            self._placed["track"].extend(placement.tracks)
            self._placed["variant"].extend(placement.variants)
        self._rows.append(pl.DataFrame([averages[column] for column in self._figures]))
        self._row_count += averages.height
        return owners

    def points(self, ranks: Sequence[Any], *summaries: pl.Expr) -> Iterator[tuple[Track, pl.DataFrame]]:
        """Yield each track, with a row for each `run` that has it. The runs are sorted by their `ranks`.

        The other columns are the `summaries` of a run's repeats, which can use the figures and `variant`.
        """
        if not self.tracks:
            return
        placed = pl.DataFrame({name: pl.Series(values, dtype=pl.UInt32) for name, values in self._placed.items()})
        rows = placed.hstack(pl.concat(self._rows)[placed["row"]])
        rank = pl.lit(pl.Series(ranks)).gather(pl.col("run"))
        points = rows.group_by("track", "run").agg(*summaries).sort("track", rank, "run")
        start = 0
        for length, number in points["track"].rle().struct.unnest().iter_rows():
            yield self.tracks[number], points.slice(start, length)
            start += length

    def _find_owners(self, drives: list[Drive]) -> dict[tuple[str, str], DriveHistory]:
        known = {one.drive: one for one in self._drives}
        pairs = comparability.pair_drives(list(known), drives, self._likeness)
        found = {drive: known[pairs[drive]] if drive in pairs else DriveHistory(drive) for drive in drives}
        for drive, owner in found.items():
            owner.drive = drive
        self._drives += [owner for drive, owner in found.items() if drive not in pairs]
        return {(drive.host, drive.name): owner for drive, owner in found.items()}

    def _place(self, owner: DriveHistory, tests: dict[_Placement, list[Result]], taken: set[int]) -> None:
        """Find a track and a variant for each result of these tests. Other tests have `taken` some tracks."""
        fresh = {one.key: one for results in tests.values() for one in results}
        taken = taken | {owner.tracks[key].number for key in fresh if key in owner.tracks}
        idle = {track.result: track for track in owner.tracks.values() if track.number not in taken}
        unseen = [one for key, one in fresh.items() if key not in owner.tracks]
        for now, old in comparability.pair_results(list(idle), unseen).items():
            if old in idle:
                self._rename(idle.pop(old), now.key)
        for placement, results in tests.items():
            totals = [one for one in results if not one.position.is_one_of_several_jobs]
            main = summary.choose_main(results[0].test.method, totals)
            for result in results:
                track, variant = self._follow(owner, result, is_main=result in main)
                placement.tracks.append(track)
                placement.variants.append(variant)

    def _rename(self, track: Track, key: Hashable) -> None:
        """Give a track another key, and forget the old one, which a later run may use for something else."""
        owner = track.owner
        owner.tracks = {**{old: one for old, one in owner.tracks.items() if one is not track}, key: track}
        self._placements = {tests: one for tests, one in self._placements.items() if track.number not in one.tracks}

    def _follow(self, owner: DriveHistory, result: Result, *, is_main: bool) -> tuple[int, int]:
        """Return the numbers of the result's track and variant, either of which may be new."""
        if result.key not in owner.tracks:
            owner.tracks[result.key] = Track(len(self.tracks), owner, is_main)
            self.tracks.append(owner.tracks[result.key])
        track = owner.tracks[result.key]
        codes = (tuple(result.test.cautions), tuple(result.cautions), result.steady, result.saturated)
        way = (result.key, result.conditions, result.load, self._with_cautions and codes)
        if track.places.setdefault(way, len(track.variants)) == len(track.variants):
            track.variants.append(result)
        return track.number, track.places[way]
