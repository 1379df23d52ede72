"""A gate's baseline: one run, or the last few that passed."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ...module_utils.schema.errors import LabError
from ..planning import baselines
from ..runs import listing
from ..runs.folder import RunFolder
from . import samples, summary
from .baseline import Baseline
from .results import FOR_GATES, Results
from .samples import Sample


class Pooled:
    """Runs whose results count as the repeats of one, the newest first."""

    def __init__(self, runs: list[Baseline], *, is_rolling: bool) -> None:
        self._runs, self.is_rolling = runs, is_rolling
        self.name = ", ".join(run.name for run in runs)
        self.lost = runs[0].lost

    def of(self, sample: Sample) -> Sample | None:
        found = [earlier for run in self._runs if (earlier := run.of(sample))]
        return replace(found[0], rows=[row for one in found for row in one.rows]) if found else None

    def obstacle(self, before: Sample, now: Sample) -> str | None:
        """Say why the two are not comparable. Only comparable runs are ever part of a rolling baseline."""
        return None if self.is_rolling else self._runs[0].obstacle(before, now)


def baseline(name: str, run: RunFolder, results: Results) -> Pooled | None:
    """Return the baseline that a manifest names, or None if it is a rolling one and no run qualifies."""
    if (count := baselines.rolling_count(name)) is None:
        return Pooled([Baseline(Results.read([RunFolder(Path(name))], FOR_GATES), results)], is_rolling=False)
    found = list(itertools.islice(_qualified(run, results), count))
    return Pooled(found, is_rolling=True) if found else None


def _qualified(run: RunFolder, results: Results) -> Iterator[Baseline]:
    """Yield the earlier runs of the campaign that passed and are comparable, the newest first."""
    new, own = results.manifest, samples.of(results)
    for folder in listing.newest_first(run.path.parent, before=new.created):
        try:
            old = folder.manifest()
            is_judged = bool(old.gates) or not old.campaign.gates
            if old.campaign.name != new.campaign.name or not is_judged or summary.verdict(old) != "passed":
                continue
            earlier = Baseline(Results.read([folder], FOR_GATES), results)
        except (LabError, OSError):
            continue  # One damaged folder must not fail every later night. The gate names the runs that it used.
        pairs = [(before, now) for now in own if (before := earlier.of(now)) and before.rows]
        if pairs and not any(earlier.obstacle(*pair) for pair in pairs):
            yield earlier
