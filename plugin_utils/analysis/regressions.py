"""The gates that compare each result with a baseline, with its own history, or with that of another drive."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from ...module_utils.schema.errors import LabError
from ..run import listing
from ..run.manifest import NO_BASELINE
from . import baseline, comparability, doubts, levels, rolling
from .baseline import Baseline, Change
from .judging import Check, Judging
from .levels import Reading, Standing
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
            yield self._check_lack_of(name)
            return
        tested = {one.first.drive for one in self.chosen}
        pairs = comparability.pair_rivals((one for one in drives if one in tested and one not in rivals), rivals)
        matched = Baseline(self.evidence.loads, self.evidence.loads, pairs)
        yield from self._check_pairs(matched, name, [one for one in self.chosen if one.first.drive in pairs])

    def _check_lack_of(self, rival: str) -> Check:
        """An incumbent is optional, unless it may be on a host that the run lacks."""
        if not self.gate.is_against_incumbent:
            return Check("inconclusive", None, f"The run has no device {rival}.")
        if hosts := ", ".join([*self.manifest.left_out_incumbents, *self.manifest.absent()]):
            check = Check("inconclusive", None, f"The run has no device {rival}, and lacks {hosts}.")
            return check.with_remedies(self.evidence.remedy_of_resuming(f" with {hosts} in it"))
        return Check("skipped", None, f"The run has no device {rival}.")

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
        alike = "Measure both under the same conditions."
        for now in chosen:
            if (before := matched.find(now)) is None:
                check = Check.on(now, "inconclusive" if self.gate.against else "skipped", f"{name} has no such result")
                yield check.with_remedies(alike) if self.gate.against else check
            elif not before.measured:
                yield Check.on(now, "inconclusive", f"{name} did not succeed in measuring it").with_remedies(alike)
            elif why := comparability.describe_difference(before.first, now.first):
                check = Check.on_test(now.first.test, "inconclusive", f"not comparable with {name}: {why}")
                yield check.with_remedies(alike)
            else:
                self.notes += filter(None, [comparability.describe_unknowns(before.first, now.first)])
                yield from (self._check_change(before, now, metric, name) for metric in self.gate.metrics)
        for lost in matched.lost:
            drive = lost.first.drive
            if self.gate.selects({**lost.first.selectors, "host": drive.host, "device": drive.name}):
                yield Check.on(lost, "inconclusive", f"not measured, although {name} has it").with_remedies(alike)

    def _check_change(self, before: Repeats, now: Repeats, metric: str, name: str) -> Check:
        if now.mean(metric) is None:
            return Check.unmeasured(now, metric)
        if (change := Change.between(before, now, metric, self.accepted)) is None:
            check = Check.on(now, "inconclusive", f"{name} has no figure for {metric}")
            return check.with_remedies(f"Measure {name} again, or narrow the gate.")
        if (spread := change.spread) is None:
            self.notes.append(baseline.ONE_REPEAT)
        ruling = change.rule(self.tolerance_pct)
        text = change.as_ratio_to(name) if self.gate.against else _describe(change)
        text += f" ({change.words})" if spread is None else f" ({change.words}, spread {spread:.1%})"
        remedies = ruling.remedies
        if change.is_too_noisy(self.tolerance_pct):
            text += f", but {name} is too noisy to show a loss of {2 * self.tolerance_pct:g}%"
            remedies = (f"Measure {name} with longer steps, or widen the gate's tolerance.",)
        check = Check.on(now, ruling.status, text + ruling.explain(name), change.loss - self.tolerance_pct / 100)
        return check.with_remedies(*remedies)


class _RollingChecks:
    """The checks of one gate against the last `count` results of each drive."""

    def __init__(self, judging: Regressions, count: int) -> None:
        self._judging, self._count, self._baseline = judging, count, judging.evidence.rolling_baseline
        self._used: set[str] = set()

    def check_all(self) -> list[Check]:
        """A test that did not succeed is in doubt already, and what it measured has no part in any level."""
        judging, earlier = self._judging, self._baseline
        whole = (one for one in judging.chosen if all(result.test.status == "ok" for result in one.measured))
        found = [check for now in whole for metric in judging.gate.metrics for check in self._check(now, metric)]
        used = sorted((one for one in earlier.runs if one.name in self._used), key=lambda one: one.order, reverse=True)
        if used:
            judging.notes.insert(0, f"The baseline is {', '.join(one.name for one in used)}.")
        if earlier.outage:
            found.insert(
                0, Check("inconclusive", None, f"The history in the database cannot be read: {earlier.outage}")
            )
        elif any(one.status in ("failed", "inconclusive") for one in found):
            judging.notes.append(f"To take this run as the new level: ssdlab accept {judging.manifest.run_id}")
        return found

    def _check(self, now: Repeats, metric: str) -> Iterator[Check]:
        judging = self._judging
        if (value := now.mean(metric)) is None:
            yield Check.unmeasured(now, metric)
            return
        past = self._baseline.find(now, metric, judging.gate, self._count)
        rate = now.mean("iops") if doubts.goes_by_rate(now.first.load, metric, judging.accepted) else None
        reading = Reading(judging.manifest.run_id, value, doubts.find(now.measured, metric, judging.accepted), rate)
        reading = replace(reading, error=now.error(metric))
        for gap in past.gaps:
            yield Check("inconclusive", None, f"The run {gap.name} cannot be read: {gap.why}")
        is_incomplete = bool(past.gaps or self._baseline.outage)
        if found := past.levels.judge(reading):
            self._note_origin(past, reading)
            yield self._describe(now, past, found, is_incomplete=is_incomplete)
        elif is_incomplete:
            yield Check.on(now, "inconclusive", "its history cannot be read")
        elif past.unlike:
            name, why = past.unlike
            yield Check.on(now, "skipped", f"it has no history under these conditions. Since {name}, {why}")
        else:
            yield Check.on(now, "skipped", "no earlier run has this result of this drive")
        if record := past.record_after(reading):
            key = rolling.key_of_record(now.first, metric, judging.gate)
            judging.evidence.levels[now.first.test.id].setdefault(key, record)

    def _note_origin(self, past: Past, reading: Reading) -> None:
        notes, used = self._judging.notes, {one.run for one in past.levels.window(reading.doubts)}
        self._used |= used
        if (run := past.accepted) and run.accepted and run.name in used:
            notes.append(run.accepted.describe(run.name))
        if (old := past.levels.overruled) and len(used) < self._count:
            notes.append(f"The level of {old.run} no longer counts: {levels.OVERRULING} runs agreed on a worse one.")

    def _describe(self, now: Repeats, past: Past, found: Standing, *, is_incomplete: bool) -> Check:
        change, allowed = found.change, self._judging.tolerance_pct / 100
        text = f"{_describe(change)} ({change.words})"
        if found.is_decline:
            allowed *= levels.DECLINE
            text = f"{change.figure} has declined from the best level that was held, "
            text += f"{shown(change.metric, change.before.mean)} as in {found.reference.run} ({change.words})"
        if past.unlike and found.reference is past.levels.inherited:
            text += ", but since {}, {}".format(*past.unlike)
        text += ", but a part of its history cannot be read" if is_incomplete else found.ruling.explain()
        check = Check.on(now, "inconclusive" if is_incomplete else found.ruling.status, text, change.loss - allowed)
        if check.status != "inconclusive":
            return check
        accept = f"If this is the drive's true level, run `ssdlab accept {self._judging.manifest.run_id}`."
        return check.with_remedies(*found.ruling.remedies or [accept])


def _describe(change: Change) -> str:
    return f"{change.figure}, was {shown(change.metric, change.before.mean)}"
