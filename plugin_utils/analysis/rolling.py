"""A rolling baseline: the earlier results of each drive, in a folder and in a database.

The levels follow from going through those results in their order. Each run also records the levels as it left them, and
the latest such record counts too. So a level is not lost with the runs that it came from.
"""

from __future__ import annotations

import itertools
import json
from collections.abc import Collection, Hashable, Iterable, Iterator
from dataclasses import astuple, dataclass
from datetime import datetime
from functools import cache
from typing import Any

import polars as pl

from ...module_utils.schema.errors import LabError
from ..campaign import figures
from ..campaign.gates import Gate
from ..results import frames
from ..results.columns import ERROR
from ..results.conditions import Drive
from ..results.result import Result, ResultReader
from ..run import listing
from ..run.folder import RunFolder
from ..run.manifest import Acceptance, LevelRecord, Manifest, Order, StoredLevel
from . import comparability, doubts, history
from .comparability import Likeness
from .history import Averages, Gap, History, StoredRun, Track
from .levels import Levels, Reading
from .repeats import METRICS, Repeats

_OF_A_TEST = ("test", "attempt")


@dataclass(frozen=True)
class EarlierRun:
    name: str
    order: Order
    accepted: Acceptance | None


@dataclass
class _Line:
    """The levels of a figure under the conditions of one `result`. The rest is as in `Past`."""

    result: Result
    levels: Levels
    unlike: tuple[str, str] | None
    accepted: EarlierRun | None = None


@dataclass(frozen=True)
class Past:
    """The history of one figure of one result.

    `unlike` names the last run before the conditions changed, and says what differs.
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
    codes = sorted(one.code for one in level.doubts)
    return StoredLevel(run=level.run, value=level.value, cautions=codes, rate=level.rate)


def key_of_record(result: Result, metric: str, gate: Gate) -> str:
    """Return the key of a figure's levels among those of its test. What a gate accepts bears on them.

    The number of a step would not do, since a load that a later attempt has measured has another.
    """
    load, cell = result.load, result.position.cell
    place = [result.phase, cell and astuple(cell), result.job, load.sizes, load.read_pct, load.depth, load.rate]
    return " ".join([metric, json.dumps(place, separators=(",", ":")), *sorted(gate.accept or ())])


class RollingBaseline:
    """The runs before one run, which lie beside it or `elsewhere`. `outage` says why the latter cannot be read."""

    def __init__(self, run: RunFolder, metrics: Collection[str], elsewhere: Iterable[StoredRun | Gap]) -> None:
        own = StoredRun.from_folder(run)
        self._manifest, self._drives = own.manifest, _drives_of(own.manifest)
        self._kinds = _kinds_of_tests(own.manifest)
        self._columns = [*dict.fromkeys(figures.COLUMNS[metric] for metric in (*metrics, "iops")), ERROR]
        self._history = History(self._columns, Likeness.IDENTITY, with_cautions=True)
        self.runs: list[EarlierRun] = []
        self.outage: str | None = None
        self._gaps: dict[str, Gap] = {}
        self._numbers: dict[Hashable, int] = {}
        self._records: dict[Hashable, tuple[Order, dict[str, LevelRecord]]] = {}
        self._whole_runs = history.WholeRuns()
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
        self._orders = {one.name: one.order for one in self.runs}
        ranks = {order: rank for rank, order in enumerate(sorted(one.order for one in self.runs))}
        in_order = [*(ranks[one.order] for one in self.runs), len(self.runs)]
        self._points = dict(self._history.points(in_order, *means, pl.col("variant")))

    def find(self, now: Repeats, metric: str, gate: Gate, count: int) -> Past:
        """Return the history of a figure, with what the latest run has recorded of it."""
        result, accepted = now.first, gate.accept or []
        line = self._replay(result, metric, gate, count)
        levels, restart = line.levels, line.accepted
        since = restart.accepted.time if restart and restart.accepted else None
        record = self._records.get(self._kinds[result.test.id], (None, {}))[1].get(key_of_record(result, metric, gate))
        record = record or self._recall_own(result, metric, gate)
        if record and (since is None or (record.since and record.since >= since)):
            level, *held = (
                Reading(one.run, one.value, doubts.from_codes(one.cautions, result.load, metric, accepted), one.rate)
                for one in (record.level, *record.held)
            )
            levels.recall(level, held)
            since = record.since
        window = levels.window(doubts.find(now.measured, metric, accepted))
        start = self._orders[window[-1].run] if len(window) >= count else restart.order if restart else None
        covered = restart.accepted.unreadable if restart and restart.accepted else []
        later = (gap for gap in self._gaps.values() if (start is None or gap.order > start) and gap.name not in covered)
        return Past(levels, line.unlike, [gap for gap in later if _has_drive(gap.drives, result.drive)], restart, since)

    def _recall_own(self, result: Result, metric: str, gate: Gate) -> LevelRecord | None:
        """Return the levels that this run recorded when it was last judged. The runs that had them may be gone."""
        record, name = (
            self._manifest.levels.get(result.test.id, {}).get(key_of_record(result, metric, gate)),
            self._manifest.run_id,
        )
        if record is None or record.level.run == name:
            return None
        return record.model_copy(update={"held": [one for one in record.held if one.run != name]})

    def _replay(self, result: Result, metric: str, gate: Gate, count: int) -> _Line:
        """Go through the earlier values of a figure as if each had been held against the gate in its time.

        Each set of conditions has a line of its own. Return that of the result.
        """
        track, accepted, lines = self._choose_track(result), gate.accept or [], list[_Line]()
        last: tuple[_Line, Reading] | None = None

        def line_of(one: Result) -> _Line:
            if line := next((line for line in lines if not comparability.list_differences(line.result, one)), None):
                return line
            inherited = last and (last[0].levels.level(last[1].doubts) or last[0].levels.inherited)
            unlike = last and (last[1].run, str(comparability.describe_difference(last[0].result, one)))
            lines.append(_Line(one, Levels(metric, count, gate.regression or 0, inherited), unlike))
            return lines[-1]

        line_at = cache(lambda variant: line_of(track.variants[variant]))
        doubts_on = cache(lambda variant: doubts.find([track.variants[variant]], metric, accepted))
        has_rate = doubts.goes_by_rate(result.load, metric, accepted)
        follows_iops = result.follows_iops(METRICS[metric])
        for number, variants, value, iops, error_pct in self._earlier(track, figures.COLUMNS[metric], "iops", ERROR):
            if value is not None:
                run, line, own = self.runs[number], line_at(variants[0]), doubts.NONE.union(*map(doubts_on, variants))
                error = error_pct / 100 if error_pct and len(variants) == 1 and follows_iops else None
                reading = Reading(run.name, value / METRICS[metric].divisor, own, iops if has_rate else None, error)
                (line.levels.accept if run.accepted else line.levels.take)(reading)
                line.accepted, last = run if run.accepted else line.accepted, (line, reading)
        return line_of(result)

    def _earlier(self, track: Track, *columns: str) -> Iterator[tuple[Any, ...]]:
        """Yield the number of each earlier run that has a track, the variants of its repeats, and these columns."""
        rows = zip(*(self._points[track][name].to_list() for name in ("run", "variant", *columns)), strict=True)
        return (row for row in rows if row[0] < len(self.runs))

    def _choose_track(self, result: Result) -> Track:
        """Return the track with a result's history. Where names have changed places, that is the one of another key."""
        owner, role = self._owners[result.drive.host, result.drive.name], comparability.role_of(result)
        own = owner.tracks[result.key]
        others = (one for one in owner.tracks.values() if one is not own and one.result.load == result.load)
        with_history = []
        for track in [own] if result.conditions.is_imported else itertools.chain([own], others):
            earlier = [track.variants[place] for place in {variants[0] for _, variants in self._earlier(track)}]
            alike = [one for one in earlier if comparability.role_of(one) == role]
            if any(not comparability.list_differences(one, result) for one in alike):
                return track
            # A track that this run goes on with has the history of another result.
            if alike and (track is own or self._points[track]["run"][-1] < len(self.runs)):
                with_history.append(track)
        return next(iter(with_history), own)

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
        is_earlier = listing.is_earlier(run.order, self._manifest.order)
        if not self._whole_runs.admit(manifest) or is_own or not is_related or not is_earlier:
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
