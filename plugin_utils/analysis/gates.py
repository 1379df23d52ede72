"""Holding a run against its gates."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ..campaign import figures
from ..campaign.gates import FEWEST_DRIVES, Gate
from ..fio.workloads import terabytes
from ..methods.base import IMPORTED
from ..plan import checks
from ..plan.compile import PlannedResult, define_tests, list_test_loads
from ..results import datasheet_figures
from ..results.conditions import Drive
from ..results.result import Result
from ..run.folder import RunFolder
from ..run.manifest import NO_BASELINE, GateResult
from ..run.test_record import TestRecord
from . import baseline, repeats, words
from .baseline import Change, Pool
from .repeats import METRICS, Repeats, shown
from .results import Results


@dataclass(frozen=True)
class Check:
    """One thing that a gate was held against, and what was found."""

    has_passed: bool
    evidence: str


def judge(results: Results, wanted: list[Gate], base: str | None, run: RunFolder) -> list[GateResult]:
    """`base` is the folder of the baseline, or a rolling one, which is looked for beside the `run`."""
    if not wanted:
        return []
    needs_base = base != NO_BASELINE and any(gate.regression is not None for gate in wanted)
    pool = baseline.read_pool(base, run, results) if base and needs_base else None
    measured, unfinished = [one for one in repeats.group_by_load(results) if one.measured], _unfinished(results)
    judged = []
    for gate in wanted:
        if gate.regression is not None and base and pool is None:
            why = f"No earlier run of this campaign has passed and is comparable, so {base} is no baseline yet."
            note = "The run was told that it has no baseline." if base == NO_BASELINE else why
            judged.append(GateResult(title=gate.title, status="skipped", notes=[note]))
        else:
            chosen = [one for one in measured if gate.selects(one.first.selectors)]
            judged.append(_Judging(gate, results, chosen, pool).conclude(unfinished))
    return judged


def _unfinished(results: Results) -> list[tuple[TestRecord, list[PlannedResult]]]:
    """Return each test that did not run to its end, with the results that it was planned to give."""
    manifest = results.manifest
    tests = [test for test in manifest.tests if test.status != "ok" and test.method != IMPORTED]
    planned = zip(tests, define_tests(manifest, tests) if tests else [], strict=True)
    return [(test, list_test_loads(manifest, test, definition)) for test, definition in planned]


class _Judging:
    """One gate, and the measured results that it selects."""

    def __init__(self, gate: Gate, results: Results, chosen: list[Repeats], pool: Pool | None) -> None:
        self._gate, self._results, self._chosen, self._pool = gate, results, chosen, pool
        self._notes: list[str] = []

    def conclude(self, unfinished: list[tuple[TestRecord, list[PlannedResult]]]) -> GateResult:
        checks = [*self._check_unmeasured(unfinished), *self._check_measured()]
        failures = [one.evidence for one in checks if not one.has_passed] if checks else ["It matches no result."]
        return GateResult(
            title=self._gate.title,
            status="failed" if failures else "passed",
            checked=len(checks),
            failures=list(dict.fromkeys(failures)),
            notes=list(dict.fromkeys(self._notes)),
        )

    def _check_measured(self) -> Iterator[Check]:
        gate = self._gate
        if gate.regression is not None:
            return self._check_regressions(gate.regression)
        if gate.outlier is not None:
            return self._check_outliers(gate.outlier)
        if gate.of_claimed is not None:
            return self._check_claims(gate.of_claimed)
        return self._check_steadiness() if gate.steady else self._check_limits()

    def _check_unmeasured(self, unfinished: list[tuple[TestRecord, list[PlannedResult]]]) -> Iterator[Check]:
        """Name what the gate would have checked, had it been measured."""
        for test, planned in unfinished:
            if any(self._would_check(one, is_judged=one.is_judged) for one in planned):
                reason = f": {test.reason}" if test.reason else ""
                yield Check(False, f"{test.title}: not measured, since the test's status is {test.status}{reason}")
        for test in self._results.manifest.tests:
            if test.status != "ok" and test.method != IMPORTED:
                continue
            for one in self._results.with_jobs(test):
                if not one.is_ok and self._would_check(one, is_judged=False):
                    where = f"{test.title}, {words.name(one)}"
                    yield Check(False, f"{where}: not measured, since the step's status is {one.status}")

    def _would_check(self, result: Result | PlannedResult, *, is_judged: bool) -> bool:
        gate = self._gate
        if not gate.selects(result.selectors):
            return False
        if gate.of_claimed is not None:
            return checks.has_claim(self._results.manifest, gate, result)
        return is_judged or not gate.steady

    def _check_limits(self) -> Iterator[Check]:
        gate, (metric,) = self._gate, self._gate.metrics
        low, high = (
            figures.amount(metric, limit) / METRICS[metric].divisor if limit else None for limit in (gate.min, gate.max)
        )
        for one in self._chosen:
            value, remark = one.mean(metric), ""
            if value is None and metric.endswith("p999999") and low is None:
                value, remark = one.mean(metric.replace("p999999", "max")), ", the maximum of under a million I/Os"
            evidence = f"{one.who}, {one.what}: {shown(metric, value)}"
            if value is None:
                yield Check(False, evidence)
                continue
            factor = terabytes(one.first.conditions.capacity) if gate.per_tb else 1
            remark += f" on {factor:g} TB" if gate.per_tb else ""
            is_within = (low is None or value >= low * factor) and (high is None or value <= high * factor)
            yield Check(is_within, evidence + remark)

    def _check_steadiness(self) -> Iterator[Check]:
        """Check that each selected test was steady and saturated. A method that judges neither has nothing to meet."""
        tests = {result.test.id for one in self._chosen for result in (one.first, *one.measured)}
        for test in self._results.manifest.tests:
            if test.id in tests and test.stop_rules and test.steady is not None:
                lack = "not steady" if not test.steady else "not saturated" if test.saturated is False else None
                yield Check(lack is None, f"{test.title}: {lack or 'steady'}")
        for one in self._chosen:
            # A load of a matrix can have a verdict of its own.
            verdicts = [result.steady for result in one.measured if result.steady is not None]
            if one.first.position.cell and verdicts:
                yield Check(all(verdicts), f"{one.who}, {one.what}: {'steady' if all(verdicts) else 'not steady'}")

    def _check_claims(self, least_pct: float) -> Iterator[Check]:
        """Check each figure of each drive and format, as the report's table of claims has it."""
        by_series: dict[tuple[Drive, str], list[Result]] = {}
        for one in self._chosen:
            by_series.setdefault((one.first.drive, one.first.test.setup), []).extend(one.measured)
        for (drive, setup), own in by_series.items():
            claimed = self._results.manifest.claims.get(drive.host, {}).get(drive.name)
            for key, figure in datasheet_figures.FIGURES.items():
                metric, claim, result = figure.name, getattr(claimed, key, None), figure.choose(own)
                if claim and result and metric in self._gate.metrics:
                    value, claim = result.figure(figure.metric) or 0, claim / figure.metric.divisor
                    share = claim / value if metric == "mean" else value / claim
                    yield Check(
                        round(share * 100, 6) >= least_pct,
                        f"{drive.title}, {setup}, {figure.title}: {shown(metric, value)} is {share:.0%} "
                        f"of the claim of {shown(metric, claim)}",
                    )

    def _check_outliers(self, tolerance_pct: float) -> Iterator[Check]:
        fleets = [one for metric in self._gate.metrics for one in repeats.group_by_model(self._chosen, metric)]
        if not fleets:
            self._notes.append(f"It takes {FEWEST_DRIVES} drives of one model.")
        for fleet in fleets:
            losses = {one.first: loss for one, loss in fleet.outliers(tolerance_pct)}
            median = f"the median of {len(fleet.members)} drives, {shown(fleet.metric, fleet.median)}"
            for one, value in fleet.members:
                relation = f"{losses[one.first]:.1%} worse than" if one.first in losses else "no outlier beside"
                yield Check(
                    one.first not in losses,
                    f"{one.who}, {one.what}: {shown(fleet.metric, value)} is {relation} {median}",
                )

    def _check_regressions(self, tolerance_pct: float) -> Iterator[Check]:
        if (pool := self._pool) is None:
            yield Check(False, "It has no baseline; name one with lab_baseline, or with --baseline.")
            return
        if pool.is_rolling:
            self._notes.append(f"The baseline is {pool.name}.")
        for now in self._chosen:
            case = now.first.test.case
            if (before := pool.find(now)) is None:
                self._notes.append(f"The baseline {pool.name} has no such result for {now.who}, in {now.what}.")
            elif obstacle := baseline.find_obstacle(before, now):
                yield Check(False, f"{now.who}, {case}: not comparable with {pool.name}: {obstacle}")
            else:
                yield from (self._check_change(before, now, metric, tolerance_pct) for metric in self._gate.metrics)
        for lost in pool.lost:
            drive = lost.first.drive
            if self._gate.selects({**lost.first.selectors, "host": drive.host, "device": drive.name}):
                yield Check(False, f"{lost.who}, {lost.what}: not measured, although the baseline {pool.name} has it")

    def _check_change(self, before: Repeats, now: Repeats, metric: str, tolerance_pct: float) -> Check:
        where, change = f"{now.who}, {now.what}", Change.between(before, now, metric)
        if change is None:
            return Check(False, f"{where}: {metric} was not measured in both runs")
        if (spread := change.before.spread) is None:
            self._notes.append(baseline.ONE_REPEAT)
        title = METRICS[metric].title.lower()
        evidence = f"{where}: {title} {shown(metric, change.now)}, was {shown(metric, change.before.mean)}"
        if change.is_too_noisy(tolerance_pct) and not change.is_regression(tolerance_pct):
            return Check(
                False,
                f"{evidence}, and the baseline is too noisy to show a loss of {2 * tolerance_pct:g}%: "
                f"its spread is {spread:.1%}",
            )
        size = change.words if spread is None else f"{change.words}, spread {spread:.1%}"
        return Check(not change.is_regression(tolerance_pct), f"{evidence} ({size})")
