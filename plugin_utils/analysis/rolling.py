"""A rolling baseline: the earlier results of each drive, in a folder and in a database.

The levels follow from going through those results in their order. Each run also records the levels as it left them, and
the latest such record counts too. So a level is not lost with the runs that it came from.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any

import polars as pl

from ...module_utils.schema.errors import LabError
from ..campaign import figures
from ..campaign.gates import Gate
from ..results import frames
from ..results.conditions import Drive
from ..results.result import Result, ResultReader
from ..run import listing
from ..run.folder import RunFolder
from ..run.manifest import Acceptance, LevelRecord, Manifest, Order, StoredLevel
from . import comparability, doubts, history
from .comparability import Likeness
from .history import Averages, DriveHistory, Gap, History, StoredRun, Track
from .levels import Levels, Reading
from .repeats import METRICS, Repeats

_OF_A_TEST = ("test", "attempt")


@dataclass(frozen=True)
class EarlierRun:
    name: str
    order: Order
    accepted: Acceptance | None


@dataclass(frozen=True)
class Past:
    """The history of one figure of one result.

    `unlike` names the latest run that has the result under other conditions, and says what differs.
    `gaps` are the runs that cannot be read, and that would have had a part in the level.
    `accepted` is the run with which the levels begin anew, and `since` is when the latest such run was accepted.
    """

    levels: Levels
    unlike: tuple[str, str] | None
    gaps: list[Gap]
    accepted: EarlierRun | None
    since: datetime | None

    def record_after(self, reading: Reading) -> LevelRecord | None:
        """Take in the present run's reading, and return the levels as that leaves them."""
        self.levels.take(reading)
        if (level := self.levels.level(reading.doubts)) is None:
            return None
        return LevelRecord(level=_store(level), held=list(map(_store, self.levels.held.values())), since=self.since)


def _store(level: Reading) -> StoredLevel:
    return StoredLevel(run=level.run, value=level.value, cautions=sorted(one.code for one in level.doubts))


def key_of_record(result: Result, metric: str, gate: Gate) -> str:
    """Return the key of a figure's levels among those of its test. What a gate accepts bears on them."""
    return " ".join([metric, str(result.step), *filter(None, [result.job]), *sorted(gate.accept or ())])


class RollingBaseline:
    """The runs before one run, which lie beside it or `elsewhere`. `outage` says why the latter cannot be read."""

    def __init__(self, run: RunFolder, metrics: Collection[str], elsewhere: Iterable[StoredRun | Gap]) -> None:
        own = StoredRun.from_folder(run)
        self._manifest, self._drives = own.manifest, _drives_of(own.manifest)
        self._kinds = _kinds_of_tests(own.manifest)
        self._columns = [figures.COLUMNS[metric] for metric in metrics]
        self._history = History(self._columns, Likeness.IDENTITY, with_cautions=True)
        self.runs: list[EarlierRun] = []
        self.outage: str | None = None
        self._gaps: dict[str, Gap] = {}
        self._numbers: dict[Hashable, int] = {}
        self._records: dict[Hashable, tuple[Order, dict[str, LevelRecord]]] = {}
        for one in history.runs_in(run.path.parent):
            self._take(one)
        try:
            for one in elsewhere:
                self._take(one)
        except LabError as error:
            self.outage = str(error)
        self._owners = self._history.add(own.manifest, self._read(own))
        # A figure counts only if every repeat has it.
        means = (pl.when(pl.col(name).null_count() == 0).then(pl.col(name).mean()) for name in self._columns)
        ranks = {order: rank for rank, order in enumerate(sorted(one.order for one in self.runs))}
        in_order = [*(ranks[one.order] for one in self.runs), len(self.runs)]
        self._points = dict(self._history.points(in_order, *means, pl.col("variant")))

    def find(self, now: Repeats, metric: str, gate: Gate, count: int) -> Past:
        """Go through the earlier values of a figure as if each had been held against the gate in its time."""
        result, accepted = now.first, gate.accept or []
        track, comparable, unlike = self._choose_track(self._owners[result.drive.host, result.drive.name], result)
        doubts_on = cache(lambda variant: doubts.find([track.variants[variant]], metric, accepted))
        levels, restart, since, orders = Levels(metric, count, gate.regression or 0), None, None, {}
        for number, variants, value in self._earlier(track, figures.COLUMNS[metric]):
            if value is not None and variants[0] in comparable:
                run, own = self.runs[number], doubts.NONE.union(*map(doubts_on, variants))
                orders[run.name] = run.order
                (levels.accept if run.accepted else levels.take)(
                    Reading(run.name, value / METRICS[metric].divisor, own)
                )
                restart, since = (run, run.accepted.time) if run.accepted else (restart, since)
        record = self._records.get(self._kinds[result.test.id], (None, {}))[1].get(key_of_record(result, metric, gate))
        if record and (since is None or (record.since and record.since >= since)):
            level, *held = (
                Reading(one.run, one.value, doubts.from_codes(one.cautions, result.load, metric, accepted))
                for one in (record.level, *record.held)
            )
            levels.recall(level, held)
            since = record.since
        window = levels.window(doubts.find(now.measured, metric, accepted))
        start = orders[window[-1].run] if len(window) >= count else restart.order if restart else None
        covered = restart.accepted.unreadable if restart and restart.accepted else []
        later = (gap for gap in self._gaps.values() if (start is None or gap.order > start) and gap.name not in covered)
        return Past(levels, unlike, [gap for gap in later if _has_drive(gap.drives, result.drive)], restart, since)

    def _earlier(self, track: Track, *columns: str) -> Iterator[tuple[Any, ...]]:
        """Yield the number of each earlier run that has a track, the variants of its repeats, and these columns."""
        rows = zip(*(self._points[track][name].to_list() for name in ("run", "variant", *columns)), strict=True)
        return (row for row in rows if row[0] < len(self.runs))

    def _choose_track(self, owner: DriveHistory, result: Result) -> tuple[Track, set[int], tuple[str, str] | None]:
        """Return the track with a result's history, its comparable variants, and what differs in the latest other one.

        Where names have changed places, that is the track of another key.
        """
        own, role, unlike = owner.tracks[result.key], comparability.role_of(result), None
        others = [one for one in owner.tracks.values() if one is not own and one.result.load == result.load]
        for track in [own] if result.conditions.is_imported else [own, *others]:
            latest = {variants[0]: number for number, variants in self._earlier(track)}
            differences = {
                place: comparability.describe_difference(track.variants[place], result)
                for place in latest
                if comparability.role_of(track.variants[place]) == role
            }
            if comparable := {place for place, why in differences.items() if not why}:
                return track, comparable, None
            if differences and not unlike:
                last = max(differences, key=lambda place: self.runs[latest[place]].order)
                unlike = self.runs[latest[last]].name, str(differences[last])
        return own, set(), unlike

    def _take(self, run: StoredRun | Gap) -> None:
        """A run counts once, from the first place where it can be read. It may have been accepted in either."""
        if isinstance(run, Gap):
            is_later = run.is_dated and not listing.is_earlier(run.order, self._manifest.order)
            if not is_later and run.name not in (self._manifest.run_id, *(one.name for one in self.runs)):
                self._gaps.setdefault(run.name, run)
            return
        manifest = run.manifest
        key, drives = (manifest.nonce, manifest.created), _drives_of(manifest)
        earlier = EarlierRun(run.name, run.order, manifest.accepted)
        if key in self._numbers:
            if manifest.accepted:
                self.runs[self._numbers[key]] = earlier
            return
        is_own = key == (self._manifest.nonce, self._manifest.created)
        is_related = any(_has_drive(drives, one) for one in self._drives)
        if is_own or not is_related or not listing.is_earlier(run.order, self._manifest.order):
            self._gaps.pop(run.name, None)
            return
        self._take_records(manifest)
        try:
            self._history.add(manifest, self._read(run))
        except (LabError, OSError) as error:
            self._gaps.setdefault(run.name, Gap(run.name, run.order, str(error), drives))
            return
        self._gaps.pop(run.name, None)
        self._numbers[key] = len(self.runs)
        self.runs.append(earlier)

    def _take_records(self, manifest: Manifest) -> None:
        """Keep the latest records of each kind of test. They need no table, so a damaged one loses none."""
        for test_id, kind in _kinds_of_tests(manifest).items() if manifest.levels else ():
            is_latest = kind not in self._records or manifest.order > self._records[kind][0]
            if is_latest and test_id in manifest.levels:
                self._records[kind] = manifest.order, manifest.levels[test_id]

    def _read(self, run: StoredRun) -> Averages:
        """Return a run's averages, with the readings of their tests' telemetry."""
        sampled = [name for name in self._columns if name in figures.OF_TELEMETRY]
        found = run.read("averages", [*self._history.columns, *(one for one in self._columns if one not in sampled)])
        if sampled:
            samples = run.read("telemetry", [*_OF_A_TEST, "drive", *figures.OF_TELEMETRY])
            found = found.join(frames.sum_up_telemetry(samples, _OF_A_TEST), _OF_A_TEST, "left", maintain_order="left")
        return self._history.index(found)


def _kinds_of_tests(manifest: Manifest) -> dict[str, Hashable]:
    """Return for each test what is equal for those of any run that have the same steps on the same drive."""
    reader = ResultReader(manifest)
    items = [(item.model_dump_json(), *reader.own_workloads.items()) for item in manifest.campaign.tests]
    return {
        test.id: (
            *(reader.drives[test.host, test.device].identity, test.host, test.device, test.format),
            *(reader.cases[test.id], reader.conditions[test.id], items[test.item]),
        )
        for test in manifest.tests
    }


def _drives_of(manifest: Manifest) -> list[Drive]:
    return list(map(Drive.from_record, manifest.devices))


def _has_drive(drives: list[Drive] | None, drive: Drive) -> bool:
    """Tell whether a run may have this drive."""
    return drives is None or any(one.identity == drive.identity for one in drives)
