"""The gates that compare each result with a baseline, with its own history, or with that of another drive."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from ...module_utils.schema.errors import LabError
from ..run import listing
from ..run.manifest import NO_BASELINE
from . import baseline, comparability, doubts, levels, rolling
from .baseline import Baseline, Change
from .judging import Check, Judging
from .levels import Finding, Reading
from .repeats import Repeats, shown
from .rolling import Past


class Regressions(Judging):
    @property
    def tolerance_pct(self) -> float:
        return self.gate.regression or 0

    @cached_property
    def checks(self) -> list[Check]:
        if self.gate.needs_baseline and self.evidence.base == NO_BASELINE:
            return [Check("skipped", None, "The run was told that it has no baseline.")]
        return super().checks

    def check_measured(self) -> Iterator[Check]:
        base = self.evidence.base
        if self.gate.against:
            yield from self._check_rivals(self.gate.against)
        elif not base:
            yield Check("inconclusive", None, "It has no baseline; name one with lab_baseline, or with --baseline.")
        elif count := listing.rolling_count(base):
            yield from _RollingChecks(self, count).check_all()
        else:
            yield from self._check_fixed()

    def _check_rivals(self, name: str) -> Iterator[Check]:
        drives = self.evidence.results.drives
        if not (rivals := [one for one in drives if one.is_named(name)]):
            yield Check("inconclusive", None, f"The run has no device {name}.")
            return
        tested = {one.first.drive for one in self.chosen}
        pairs = comparability.pair_rivals((one for one in drives if one in tested and one not in rivals), rivals)
        matched = Baseline(self.evidence.loads, self.evidence.loads, pairs)
        yield from self._check_pairs(matched, name, [one for one in self.chosen if one.first.drive in pairs])

    def _check_fixed(self) -> Iterator[Check]:
        try:
            name, matched = self.evidence.fixed_baseline
        except (LabError, OSError) as error:
            yield Check("inconclusive", None, f"The baseline cannot be read: {error}")
            return
        found = list(self._check_pairs(matched, f"the baseline {name}", self.chosen))
        yield from found
        if found and all(one.status == "skipped" for one in found):
            yield Check("inconclusive", None, f"The baseline {name} has no result in common with this run.")

    def _check_pairs(self, matched: Baseline, name: str, chosen: list[Repeats]) -> Iterator[Check]:
        for now in chosen:
            if (before := matched.find(now)) is None:
                yield Check.on(now, "inconclusive" if self.gate.against else "skipped", f"{name} has no such result")
            elif not before.measured:
                yield Check.on(now, "inconclusive", f"{name} did not succeed in measuring it")
            elif why := comparability.describe_difference(before.first, now.first):
                yield Check.on_test(now.first.test, "inconclusive", f"not comparable with {name}: {why}")
            else:
                self.notes += filter(None, [comparability.describe_unknowns(before.first, now.first)])
                yield from (self._check_change(before, now, metric, name) for metric in self.gate.metrics)
        for lost in matched.lost:
            drive = lost.first.drive
            if self.gate.selects({**lost.first.selectors, "host": drive.host, "device": drive.name}):
                yield Check.on(lost, "inconclusive", f"not measured, although {name} has it")

    def _check_change(self, before: Repeats, now: Repeats, metric: str, name: str) -> Check:
        if (change := Change.between(before, now, metric, self.accepted)) is None:
            return Check.on(now, "inconclusive", f"{metric} was not measured both here and in {name}")
        if (spread := change.before.spread) is None:
            self.notes.append(baseline.ONE_REPEAT)
        ruling = change.rule(self.tolerance_pct)
        text = change.as_ratio_to(name) if self.gate.against else _describe(change)
        text += f" ({change.words})" if spread is None else f" ({change.words}, spread {spread:.1%})"
        if change.is_too_noisy(self.tolerance_pct):
            text += f", but {name} is too noisy to show a loss of {2 * self.tolerance_pct:g}%"
        return Check.on(now, ruling.status, text + ruling.explain(name), change.loss - self.tolerance_pct / 100)


class _RollingChecks:
    """The checks of one gate against the last `count` results of each drive."""

    def __init__(self, judging: Regressions, count: int) -> None:
        self._judging, self._count, self._baseline = judging, count, judging.evidence.rolling_baseline
        self._used: set[int] = set()

    def check_all(self) -> list[Check]:
        judging, runs = self._judging, self._baseline.runs
        found = [
            check for now in judging.chosen for metric in judging.gate.metrics for check in self._check(now, metric)
        ]
        if used := sorted((runs[number] for number in self._used), key=lambda one: one.order, reverse=True):
            judging.notes.insert(0, f"The baseline is {', '.join(one.name for one in used)}.")
        if self._baseline.outage and used:
            judging.notes.append(f"Only the runs in the folder count, since {self._baseline.outage}")
        return found

    def _check(self, now: Repeats, metric: str) -> Iterator[Check]:
        judging = self._judging
        if (value := now.mean(metric)) is None:
            yield Check.on(now, "inconclusive", f"{metric} was not measured")
            return
        past = self._baseline.find(now, metric, self._count, judging.tolerance_pct, judging.accepted)
        reading = Reading(len(self._baseline.runs), value, doubts.find(now.measured, metric, judging.accepted))
        found = past.levels.judge(reading)
        if best := past.levels.best_held(reading.doubts):
            judging.evidence.held_levels[metric].setdefault(rolling.place_of(now.first), best.value)
        for gap in past.gaps:
            remedy = "Mend or remove that run, or take a later one as the level with `ssdlab accept`."
            yield Check("inconclusive", None, f"The earlier run {gap.name} cannot be read: {gap.why}. {remedy}")
        if found:
            self._note_origin(past, found)
            yield self._describe(now, found, is_incomplete=bool(past.gaps))
        elif past.gaps or self._baseline.outage:
            cause = "" if past.gaps else f": {self._baseline.outage}"
            yield Check.on(now, "inconclusive", f"its history cannot be read{cause}")
        elif past.unlike:
            yield Check.on(
                now, "skipped", "it has no history under these conditions. Since {}, {}".format(*past.unlike)
            )
        else:
            yield Check.on(now, "skipped", "no earlier run has this result of this drive")

    def _note_origin(self, past: Past, found: Finding) -> None:
        notes, runs = self._judging.notes, self._baseline.runs
        used = {one.run for one in found.window}
        self._used |= used
        if (run := past.accepted) and run.accepted and any(runs[number] is run for number in used):
            notes.append(run.accepted.describe(run.name))
        if past.levels.overruled and len(used) < self._count:
            name = runs[past.levels.overruled.run].name
            notes.append(
                f"The level of {name} no longer counts: {levels.OVERRULING} runs in a row did not bear it out."
            )

    def _describe(self, now: Repeats, found: Finding, *, is_incomplete: bool) -> Check:
        change, allowed = found.change, self._judging.tolerance_pct / 100
        text = f"{_describe(change)} ({change.words})"
        if found.is_decline:
            name, allowed = self._baseline.runs[found.reference.run].name, allowed * levels.DECLINE
            text = f"{change.figure} has declined from the best level that was held, "
            text += f"{shown(change.metric, change.before.mean)} as of {name} ({change.words})"
        text += ", but a part of its history cannot be read" if is_incomplete else found.ruling.explain()
        return Check.on(now, "inconclusive" if is_incomplete else found.ruling.status, text, change.loss - allowed)


def _describe(change: Change) -> str:
    return f"{change.figure}, was {shown(change.metric, change.before.mean)}"
