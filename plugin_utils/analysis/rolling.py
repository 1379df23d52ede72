"""A rolling baseline: the earlier results of each drive, in a folder and in a database."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import polars as pl

from ...module_utils.schema.errors import LabError
from ..campaign import figures
from ..results import frames
from ..results.conditions import Drive
from ..results.result import Result
from ..run import listing
from ..run.folder import RunFolder
from ..run.manifest import Acceptance, Judged, Manifest, Order, order_of
from . import comparability, doubts, history
from .comparability import Likeness
from .history import DriveHistory, Gap, History, StoredRun, Track
from .levels import Levels, Reading
from .repeats import METRICS, Repeats

_OF_A_TEST = ("test", "attempt")


@dataclass(frozen=True)
class EarlierRun:
    name: str
    order: Order
    judged: Judged | None
    accepted: Acceptance | None


@dataclass(frozen=True)
class Past:
    """The history of one figure of one result.

    `unlike` names the latest run that has the result under other conditions, and says what differs.
    `gaps` are the runs that cannot be read, and that would have had a part in the level.
    """

    levels: Levels
    unlike: tuple[str, str] | None
    gaps: list[Gap]
    accepted: EarlierRun | None


def place_of(result: Result) -> str:
    """Return the key of a result in a manifest's `held_levels`."""
    return f"{result.test.id}/{result.step}/{result.job or ''}"


class RollingBaseline:
    """The runs before one run, which lie beside it or `elsewhere`. `outage` says why the latter cannot be read."""

    def __init__(self, run: RunFolder, metrics: Collection[str], elsewhere: Iterable[StoredRun | Gap]) -> None:
        own = StoredRun.from_folder(run)
        self._manifest, self._metrics = own.manifest, metrics
        self._drives = _drives_of(own.manifest)
        self._columns = [figures.COLUMNS[metric] for metric in metrics]
        kept = [*self._columns, *(f"held {metric}" for metric in metrics)]
        self._history = History(kept, Likeness.IDENTITY, with_cautions=True)
        self.runs: list[EarlierRun] = []
        self.outage: str | None = None
        self._gaps: dict[str, Gap] = {}
        self._numbers: dict[tuple[str, str], int] = {}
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
        held = pl.col("^held .*$").drop_nulls().first()
        ranks = {order: rank for rank, order in enumerate(sorted(one.order for one in self.runs))}
        in_order = [*(ranks[one.order] for one in self.runs), len(ranks)]
        self._points = dict(self._history.points(in_order, *means, held, pl.col("variant")))

    def find(self, now: Repeats, metric: str, count: int, tolerance_pct: float, accepted: Collection[str]) -> Past:
        """Go through the earlier values of a figure as if each had been held against the gate in its time."""
        track, comparable, unlike = self._choose_track(self._owners[now.first.drive.host, now.first.drive.name], now)
        doubts_on = cache(lambda variant: doubts.find([track.variants[variant]], metric, accepted))
        levels, restart, divisor = Levels(metric, count, tolerance_pct), None, METRICS[metric].divisor
        for number, variants, value, held in self._earlier(track, figures.COLUMNS[metric], f"held {metric}"):
            if value is None or variants[0] not in comparable:
                continue
            run, own = self.runs[number], doubts.NONE.union(*map(doubts_on, variants))
            if run.accepted:
                levels.accept(Reading(number, value / divisor, own))
                restart = run
                continue
            if held is not None and _is_judged_since(run, restart):
                levels.hold(Reading(number, held, own))
            levels.take(Reading(number, value / divisor, own))
        window = [self.runs[one.run].order for one in levels.window(doubts.find(now.measured, metric, accepted))]
        starts = [min(window)] if len(window) >= count else []
        # Whoever accepts a run also accepts that the runs which are there by then cannot be read.
        starts += [restart.order, order_of(restart.accepted.time, None)] if restart and restart.accepted else []
        later = (gap for gap in self._gaps.values() if all(gap.order > start for start in starts))
        gaps = [gap for gap in later if _has_drive(gap.drives, now.first.drive)]
        return Past(levels, unlike, gaps, restart)

    def _earlier(self, track: Track, *columns: str) -> Iterator[tuple[Any, ...]]:
        """Yield the number of each earlier run that has a track, the variants of its repeats, and these columns."""
        rows = zip(*(self._points[track][name].to_list() for name in ("run", "variant", *columns)), strict=True)
        return (row for row in rows if row[0] < len(self.runs))

    def _choose_track(self, owner: DriveHistory, now: Repeats) -> tuple[Track, set[int], tuple[str, str] | None]:
        """Return the track with a result's history, its comparable variants, and what differs in the latest other one.

        Where names have changed places, that is the track of another key.
        """
        own, role = owner.tracks[now.first.key], comparability.role_of(now.first)
        others = [one for one in owner.tracks.values() if one is not own and one.result.load == now.first.load]
        unlike = None
        for track in [own] if now.first.conditions.is_imported else [own, *others]:
            latest = {variants[0]: number for number, variants in self._earlier(track)}
            differences = {
                place: comparability.describe_difference(track.variants[place], now.first)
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
            if run.name not in (self._manifest.run_id, *(one.name for one in self.runs)):
                self._gaps.setdefault(run.name, run)
            return
        manifest = run.manifest
        key, drives = (manifest.nonce, manifest.created.isoformat()), _drives_of(manifest)
        earlier = EarlierRun(manifest.run_id, manifest.order, manifest.judged, manifest.accepted)
        if key in self._numbers:
            if manifest.accepted:
                self.runs[self._numbers[key]] = earlier
            return
        is_own = (manifest.nonce, manifest.created) == (self._manifest.nonce, self._manifest.created)
        is_related = any(_has_drive(drives, one) for one in self._drives)
        if is_own or not is_related or not listing.is_earlier(manifest.order, self._manifest.order):
            self._gaps.pop(manifest.run_id, None)
            return
        try:
            self._history.add(manifest, self._read(run))
        except (LabError, OSError) as error:
            self._gaps.setdefault(manifest.run_id, Gap(manifest.run_id, manifest.order, str(error), drives))
            return
        self._gaps.pop(manifest.run_id, None)
        self._numbers[key] = len(self.runs)
        self.runs.append(earlier)

    def _read(self, run: StoredRun) -> pl.DataFrame:
        """Return a run's averages, with its tests' readings and the levels that it knew to have been held."""
        sampled = [name for name in self._columns if name in figures.OF_TELEMETRY]
        found = run.read("averages", [*self._history.columns, *(one for one in self._columns if one not in sampled)])
        if sampled:
            samples = run.read("telemetry", [*_OF_A_TEST, "drive", *figures.OF_TELEMETRY])
            found = found.join(frames.sum_up_telemetry(samples, _OF_A_TEST), _OF_A_TEST, "left", maintain_order="left")
        place = pl.concat_str("test", "step", pl.col("job").fill_null(""), separator="/")
        held = {
            f"held {metric}": place.replace_strict(levels, default=None, return_dtype=pl.Float64)
            if (levels := run.manifest.held_levels.get(metric))
            else pl.lit(None, pl.Float64)
            for metric in self._metrics
        }
        return found.with_columns(**held)


def _drives_of(manifest: Manifest) -> list[Drive]:
    return list(map(Drive.from_record, manifest.devices))


def _has_drive(drives: list[Drive] | None, drive: Drive) -> bool:
    """Tell whether a run may have this drive."""
    return drives is None or any(one.identity == drive.identity for one in drives)


def _is_judged_since(run: EarlierRun, restart: EarlierRun | None) -> bool:
    """Tell whether a run knew, when it was judged, that an earlier one is accepted."""
    return not (restart and restart.accepted and run.judged) or run.judged.time > restart.accepted.time
