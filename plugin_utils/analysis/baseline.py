"""A run against an earlier one, or against the last few that passed."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ...module_utils.schema.errors import LabError
from ..results.conditions import Drive
from ..results.result import Result
from ..run import listing
from ..run.folder import RunFolder
from . import comparability, noise, repeats, summary
from .noise import Level
from .repeats import Repeats
from .results import FOR_GATES, Results

ONE_REPEAT = "With one repeat in the baseline the spread is unknown, so the tolerance alone decides."


@dataclass(frozen=True)
class Change:
    """How one figure differs from the baseline's.

    The new run's scatter does not count, or a drive that collapses in some repeats would excuse itself.
    """

    metric: str
    before: Level
    now: float

    @classmethod
    def between(cls, before: Repeats, now: Repeats, metric: str) -> Change | None:
        """Return None unless both have measured the figure."""
        old, new = before.values(metric), now.mean(metric)
        return cls(metric, Level.from_values(old), new) if old and new is not None else None

    def is_beyond(self, tolerance_pct: float) -> bool:
        return noise.is_beyond_noise(self.before, Level(self.now), tolerance_pct / 100)

    def is_too_noisy(self, tolerance_pct: float) -> bool:
        """Tell whether the spread would hide a loss of twice the tolerance."""
        return round(self.before.spread or 0, 9) > 2 * tolerance_pct / 100

    def is_regression(self, tolerance_pct: float) -> bool:
        return repeats.loss(self.metric, self.now, self.before.mean) > 0 and self.is_beyond(tolerance_pct)

    @property
    def words(self) -> str:
        return f"{self.now / self.before.mean - 1:+z.1%}" if self.before.mean else "from 0"


class Baseline:
    """An earlier run, matched to a new one drive by drive.

    `drives` gives a new drive's earlier self or its rival, starting from those that were `chosen`.
    `lost` are the baseline's results that the new run lacks for the same drive. Each has the new run's drive.
    """

    def __init__(self, base: Results, new: Results, chosen: Mapping[Drive, Drive] | None = None) -> None:
        self.name = base.manifest.run_id
        self.drives = _pair_drives(base.drives, new.drives, chosen or {})
        self.lost: list[Repeats] = []
        self._earlier: dict[Hashable, Repeats] = {}
        before, now = (_by_drive(repeats.group_by_load(one)) for one in (base, new))
        for drive, earlier in self.drives.items():
            pairs = comparability.pair_results(list(before[earlier]), list(now[drive]))
            self._earlier |= {(drive, one.key): before[earlier][old] for one, old in pairs.items()}
            present = set(map(_purpose, [*now[drive], *pairs.values()]))
            self.lost += [
                replace(one, first=replace(first, drive=drive))
                for first, one in before[earlier].items()
                if one.measured and _purpose(first) not in present
            ]

    def find(self, now: Repeats) -> Repeats | None:
        """Return the earlier results of a load, if any of them succeeded."""
        before = self._earlier.get((now.first.drive, now.first.key))
        return before if before and before.measured else None


def _pair_drives(old: list[Drive], new: list[Drive], chosen: Mapping[Drive, Drive]) -> dict[Drive, Drive]:
    if len(old) == len(new) == 1:
        return {new[0]: old[0]}
    free, waiting = [one for one in old if one not in chosen.values()], [one for one in new if one not in chosen]
    pairs = {**chosen, **comparability.pair_drives(free, waiting, by_name_alone=True)}
    return {drive: pairs[drive] for drive in new if drive in pairs}


def _by_drive(found: Iterable[Repeats]) -> dict[Drive, dict[Result, Repeats]]:
    drives: dict[Drive, dict[Result, Repeats]] = defaultdict(dict)
    for one in found:
        drives[one.first.drive][one.first] = one
    return drives


def _purpose(result: Result) -> Hashable:
    """Return what every run of the test measures. The load of a histogram is chosen by earlier results."""
    return (result.case, result.setup, result.phase) if result.phase.startswith("histogram") else result.key


def find_obstacle(before: Repeats, now: Repeats) -> str | None:
    """Say why the two are not comparable, or return None."""
    for difference in comparability.list_differences(before.first, now.first):
        return ": ".join([difference.aspect.value, *itertools.islice(difference.sentences(), 1)])
    return None


class Pool:
    """A gate's baseline: runs whose results count as the repeats of one, the newest first."""

    def __init__(self, runs: list[Baseline], *, is_rolling: bool) -> None:
        self._runs, self.is_rolling = runs, is_rolling
        self.name = ", ".join(run.name for run in runs)
        self.lost = runs[0].lost

    def find(self, now: Repeats) -> Repeats | None:
        found = [earlier for run in self._runs if (earlier := run.find(now))]
        return replace(found[0], measured=[result for one in found for result in one.measured]) if found else None


def read_pool(name: str, run: RunFolder, results: Results) -> Pool | None:
    """Return the baseline that a manifest names, or None if it is a rolling one and no run qualifies."""
    if (count := listing.rolling_count(name)) is None:
        return Pool([Baseline(Results.read([RunFolder(Path(name))], FOR_GATES), results)], is_rolling=False)
    found = list(itertools.islice(_qualified(run, results), count))
    return Pool(found, is_rolling=True) if found else None


def _qualified(run: RunFolder, results: Results) -> Iterator[Baseline]:
    """Yield the earlier runs of the campaign that passed and are comparable, the newest first."""
    new, own = results.manifest, repeats.group_by_load(results)
    for folder in listing.newest_first(run.path.parent, before=new.created):
        try:
            old = folder.manifest()
            is_judged = bool(old.gates) or not old.campaign.gates
            if old.campaign.name != new.campaign.name or not is_judged or summary.verdict(old) != "passed":
                continue
            earlier = Baseline(Results.read([folder], FOR_GATES), results)
        except (LabError, OSError):
            continue  # One damaged folder must not fail every later night. The gate names the runs that it used.
        pairs = [(before, now) for now in own if (before := earlier.find(now))]
        if pairs and not any(find_obstacle(*pair) for pair in pairs):
            yield earlier
