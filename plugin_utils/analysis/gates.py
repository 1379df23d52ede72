"""Holding a run against its gates."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from ...module_utils.fio import metrics
from .. import garbage
from ..campaign import figures
from ..campaign.gates import FEWEST_DRIVES, Gate
from ..cautions import Code
from ..fio.workloads import terabytes
from ..plan import checks
from ..plan.compile import PlannedResult
from ..results import datasheet_figures
from ..results.conditions import Drive
from ..results.result import Result
from ..run.folder import RunFolder
from ..run.manifest import GateStatus, Judgement, worst
from ..run.soundness import HealthRecord
from ..run.test_record import TestRecord
from . import doubts, drive_verdicts, repeats, trust, words
from .history import Gap, StoredRun
from .judging import Check, Evidence, Judging
from .regressions import Regressions
from .repeats import METRICS, Repeats, relate, shown
from .results import Results

_READABLE = "Attach the drive so that its health can be read, or give it a vendor's profile that reads it."


@garbage.left_alone()
def judge(
    run: RunFolder, results: Results, gates: list[Gate], base: str | None, elsewhere: Iterable[StoredRun | Gap] = ()
) -> Judgement:
    """`base` is the folder of the baseline, or a rolling one, which is looked for beside the run and `elsewhere`."""
    evidence = Evidence(run, results, gates, base, elsewhere)
    judgings = [_judging_for(gate)(gate, evidence) for gate in gates]
    return Judgement(
        gates=[one.conclude() for one in judgings],
        drive_verdicts=drive_verdicts.judge(evidence, judgings),
        levels=evidence.levels,
    )


class _Limits(Judging):
    def check_measured(self) -> Iterator[Check]:
        gate, (metric,) = self.gate, self.gate.metrics
        for one in self.chosen:
            value, remark = one.against_a_limit(metric), ""
            if value is None and metric.endswith("p999999") and not gate.min:
                value, remark = one.mean(metric.replace("p999999", "max")), ", the maximum of under a million I/Os"
            if value is None:
                yield Check.unmeasured(one, metric)
                continue
            if one.first.load.timing and METRICS[metric].column in metrics.RESPONSE_COLUMNS:
                remark += ", as a response time"
            each = [
                self._check_limit(one, value, limit, remark, is_minimum=is_minimum)
                for limit, is_minimum in ((gate.min, True), (gate.max, False))
                if limit
            ]
            status = worst(check.status for check in each)
            yield max((check for check in each if check.status == status), key=lambda check: check.loss)

    def _check_limit(self, one: Repeats, value: float, typed: str, remark: str, *, is_minimum: bool) -> Check:
        (metric,) = self.gate.metrics
        factor = terabytes(one.first.conditions.capacity) if self.gate.per_tb else 1
        limit = figures.amount(metric, typed) / METRICS[metric].divisor * factor
        found = doubts.on_a_limit(doubts.find(one.measured, metric, self.accepted), metric, is_minimum=is_minimum)
        ruling = doubts.rule(found, is_met=value >= limit if is_minimum else value <= limit)
        ruling = ruling.allowing_for(one.error(metric), value, limit)
        text = f"{shown(metric, value)} {relate(value, limit)} the limit of {shown(metric, limit)}"
        text += f" on {factor:g} TB" if self.gate.per_tb else ""
        excess = value / limit - 1 if limit else 0.0
        check = Check.on(one, ruling.status, text + remark + ruling.explain(), -excess if is_minimum else excess)
        return check.with_remedies(*ruling.remedies)


class _LimitsOfStalls(_Limits):
    """A rare stall is likelier in the hours that prepare a drive than in the minutes that measure it, so those count.

    So do steps that were stopped, even after a resume. The fill does not, since a drive may still be at work on its
    erase when that begins.
    """

    def check_measured(self) -> Iterator[Check]:
        yield from super().check_measured()
        (metric,), limit = self.gate.metrics, self.gate.max or ""
        stalled = self.evidence.results.read_stalls_outside_results(self.evidence.run, figures.amount(metric, limit))
        for point in stalled:
            if point.phase != "fill" and self.gate.selects(point.selectors):
                value = point.figure(METRICS[metric]) or 0
                yield self._check_limit(Repeats(point, measured=[point]), value, limit, "", is_minimum=False)


class _Steadiness(Judging):
    """A load that only reads, and a burst, need no verdict. Any other load does."""

    NOTHING = "None of the results that it selects has a verdict on steady state."

    def would_check(self, result: Result | PlannedResult) -> bool:
        return super().would_check(result) and (not isinstance(result, PlannedResult) or result.is_judged)

    def check_measured(self) -> Iterator[Check]:
        """Loads that have their test's verdict share one check."""
        found = (self._check_result(result) for one in self.chosen for result in one.measured)
        return iter(dict.fromkeys(filter(None, found)))

    def _check_result(self, result: Result) -> Check | None:
        test, is_written = result.test, trust.has_lasting_writes(result.test, [result])
        if result.steady is None and not is_written:
            return None
        part = words.name(result) if result.position.cell else ""
        needs_saturation = result.saturated is False and Code.NOT_SATURATED not in self.accepted
        is_unsaturated = needs_saturation and test.saturation is not None and test.saturation.drive_writes is not None
        lack = "not steady" if result.steady is False else "not saturated" if is_unsaturated else None
        is_unjudged = result.steady is None or (needs_saturation and is_written)
        if not lack and is_unjudged and Code.NOT_JUDGED not in self.accepted:
            what = "steady" if result.steady is None else "saturated"
            check = Check.on_test(test, "inconclusive", f"nothing judged whether it was {what}", part)
            return check.with_remedies("Give the test a preconditioning that runs until it is saturated.")
        ruling = doubts.rule(doubts.find([result], None, self.accepted), is_met=lack is None)
        text = lack or ("steady" if result.steady else "not judged")
        return Check.on_test(test, ruling.status, text + ruling.explain(), part).with_remedies(*ruling.remedies)


class _Claims(Judging):
    def would_check(self, result: Result | PlannedResult) -> bool:
        return super().would_check(result) and checks.has_claim(self.manifest, self.gate, result)

    def check_measured(self) -> Iterator[Check]:
        """Check each figure of each drive and format, as the report's table of claims has it."""
        by_series: dict[tuple[Drive, str], list[Result]] = {}
        for one in self.chosen:
            by_series.setdefault((one.first.drive, one.first.test.setup), []).extend(one.measured)
        for (drive, setup), own in by_series.items():
            claimed = self.manifest.claims.get(drive.host, {}).get(drive.name)
            for key, figure in datasheet_figures.rated_by(claimed).items():
                fitting = [one for one in own if figure.fits(one.position, one.load)]
                if fitting and figure.name in self.gate.metrics and (claim := getattr(claimed, key, None)):
                    check = self._check_claim(figure, fitting, claim / figure.metric.divisor)
                    yield replace(check, place=(drive.host, drive.name), subject=(setup, figure.title))
        if self.gate.incumbent:
            yield from self._check_candidates()

    def _check_candidates(self) -> Iterator[Check]:
        """A candidate may do without a datasheet only if it is held against the incumbent."""
        chosen = [one.first for one in self.chosen]
        lacks = checks.find_unjudged_speeds(self.manifest, self.evidence.gates, self.gate, chosen)
        remedy = f"Give it its datasheet's figures as `claimed`, or add a drive named {self.gate.incumbent}."
        for place, lack in lacks.items():
            yield Check("inconclusive", place, f"there is nothing to judge {lack} by", remedies=(remedy,))
        claiming = {one.drive for one in chosen if checks.has_claim(self.manifest, self.gate, one)}
        for drive in dict.fromkeys(one.drive for one in chosen if one.drive not in claiming):
            yield Check("skipped", (drive.host, drive.name), "it has no `claimed` figure that was measured")

    def _check_claim(self, figure: datasheet_figures.DatasheetFigure, fitting: list[Result], claim: float) -> Check:
        """After a miss, any of the loads could have been the best but for a caution."""
        metric, least, result = figure.name, (self.gate.of_claimed or 0) / 100, figure.choose(fitting)
        if result is None or not (value := result.figure(figure.metric)):
            how = "" if any(map(datasheet_figures.is_aligned, fitting)) else " aligned to the drive's indirection unit"
            return Check("inconclusive", None, f"{metric} was not measured{how}")
        share = claim / value if metric == "mean" else value / claim
        is_met = round(share - least, 8) >= 0
        ruling = doubts.rule(doubts.find([result] if is_met else fitting, metric, self.accepted), is_met=is_met)
        has_repeats = len({one.test.id for one in fitting if one.key == result.key}) > 1
        mark = claim / least if metric == "mean" and least else claim * least
        ruling = ruling.allowing_for(None if has_repeats else result.error(figure.metric), value, mark)
        relation = relate(value, claim) if metric == "mean" else f"is {share:.0%} of"
        text = f"{shown(metric, value)} {relation} the claim of {shown(metric, claim)}"
        return Check(ruling.status, None, text + ruling.explain(), least - share, remedies=ruling.remedies)


class _Outliers(Judging):
    def check_measured(self) -> Iterator[Check]:
        for metric in self.gate.metrics:
            fleets = repeats.group_by_model(self.chosen, metric)
            for fleet in fleets:
                yield from self._check_fleet(fleet)
            compared = {one.first for fleet in fleets for one, _ in fleet.members}
            for one in (one for one in self.chosen if one.first not in compared):
                lack = f"it takes {FEWEST_DRIVES} drives of one model, under the same conditions"
                yield Check.unmeasured(one, metric) if one.mean(metric) is None else Check.on(one, "inconclusive", lack)

    def _check_fleet(self, fleet: repeats.Fleet) -> Iterator[Check]:
        metric, median, tolerance_pct = fleet.metric, fleet.median, self.gate.outlier or 0
        outliers = {one.first for one, _ in fleet.outliers(tolerance_pct)}
        usual = doubts.find((result for one in fleet.middle for result in one.measured), metric, self.accepted)
        reference = f"the median of {len(fleet.members)} drives, {shown(metric, median)}"
        worse = -1 if figures.is_better_higher(metric) else 1
        for one, value in fleet.members:
            found = doubts.between(usual, doubts.find(one.measured, metric, self.accepted))
            ruling, loss = doubts.rule(found, is_met=one.first not in outliers), repeats.loss(metric, value, median)
            if one.first in outliers or loss <= tolerance_pct / 100:
                ruling = ruling.allowing_for(one.error(metric), value, median * (1 + worse * tolerance_pct / 100))
            relation = f"is {loss:.1%} worse than" if one.first in outliers else relate(value, median)
            text = f"{shown(metric, value)} {relation} {reference}"
            check = Check.on(one, ruling.status, text + ruling.explain("the median"), loss - tolerance_pct / 100)
            yield check.with_remedies(*ruling.remedies)


class _LimitsOfTests(Judging):
    """A drive's health, and its way through interruptions. A test that did not end can miss a limit, and meet none."""

    def would_check(self, result: Result | PlannedResult) -> bool:
        return False

    def check_measured(self) -> Iterator[Check]:
        for test in (test for test in self.manifest.tests if checks.holds_test(self.gate, self.manifest, test)):
            is_of_cycles = self.gate.metrics[0] in figures.OF_CYCLES
            for drive in [test.device] if is_of_cycles else [one.name for one in test.prepared]:
                status, text, loss = self._check_drive(test, drive)
                check = replace(Check.on_test(test, status, text, "" if drive == test.device else drive), loss=loss)
                yield check.with_remedies(_READABLE) if (status, test.status) == ("inconclusive", "ok") else check

    def _check_drive(self, test: TestRecord, drive: str) -> tuple[GateStatus, str, float]:
        gate, (metric,) = self.gate, self.gate.metrics
        if (value := _find_figure(test, drive, metric)) is None:
            why = "the drive did not give it" if test.status == "ok" else f"the test's outcome is {test.outcome}"
            return "inconclusive", f"{metric} was not measured, since {why}", -math.inf
        limits = ((figures.amount(metric, typed), sign) for typed, sign in ((gate.min, -1), (gate.max, 1)) if typed)
        excess, limit = max((sign * (value - limit), limit) for limit, sign in limits)
        # A count of 0 under a limit of 0 is as far from missing it as a count can be.
        loss = excess / limit if limit else excess or -1
        text = f"{metric} is {value:,.6g}, with a limit of {limit:,.6g}"
        if excess > 0 or test.status == "ok":
            return "failed" if excess > 0 else "passed", text, loss
        return "inconclusive", f"{text}, in a test that did not succeed", loss


def _find_figure(test: TestRecord, drive: str, metric: str) -> float | None:
    """Return the growth or the last level of a counter, all writes that were lost, or the longest time to be ready."""
    if metric not in figures.OF_CYCLES:
        health = test.health.get(drive, HealthRecord())
        return health.growth.get(figures.OF_HEALTH[metric]) if metric in figures.OF_HEALTH else health.after.get(metric)
    cycles = test.integrity.cycles if test.integrity else []
    values = [value for one in cycles if (value := one.ready_s if metric == "ready_s" else one.lost) is not None]
    return (max(values) if metric == "ready_s" else sum(values)) if values else None


def _judging_for(gate: Gate) -> Callable[[Gate, Evidence], Judging]:
    if gate.is_about_tests:
        return _LimitsOfTests
    if gate.regression is not None:
        return Regressions
    if gate.outlier is not None:
        return _Outliers
    if gate.of_claimed is not None:
        return _Claims
    if gate.max and gate.metrics == ["longest_stall"]:
        return _LimitsOfStalls
    return _Steadiness if gate.steady else _Limits
