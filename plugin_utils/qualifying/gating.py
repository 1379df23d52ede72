"""Holding a run against its gates."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from ..campaigns import gates
from ..campaigns.gates import Gate
from ..report import claims
from ..report.results import Results
from ..results.folder import RunFolder
from ..results.manifest import NO_BASELINE, GateResult
from . import baseline, fleet, samples
from .baseline import Baseline
from .samples import METRICS, Sample, shown

# For each thing that was checked, None if it passed, or else what is wrong.
Checks = Iterator[str | None]


def judge(results: Results, wanted: list[Gate], base: str | None) -> list[GateResult]:
    """`base` is the folder of the baseline."""
    needs_base = base not in (None, NO_BASELINE) and any(gate.regression is not None for gate in wanted)
    earlier = Baseline(Results.read([RunFolder(Path(str(base)))]), results) if needs_base else None
    every, judged = samples.of(results), []
    for gate in wanted:
        notes: dict[str, None] = {}
        chosen = [sample for sample in every if gate.selects(sample.first)]
        if gate.regression is not None and base == NO_BASELINE:
            judged.append(
                GateResult(title=gate.title, status="skipped", notes=["The run was told that it has no baseline."])
            )
            continue
        if gate.regression is not None:
            checks = _regressions(gate, chosen, earlier, notes)
        elif gate.outlier is not None:
            checks = _outliers(gate, chosen, results, notes)
        else:
            checks = (_steady if gate.steady else _claimed if gate.of_claimed is not None else _limits)(
                gate, chosen, results
            )
        found = list(checks)
        failures = list(dict.fromkeys(filter(None, found))) if found else ["It matches no result."]
        judged.append(
            GateResult(
                title=gate.title,
                status="failed" if failures else "passed",
                checked=len(found),
                failures=failures,
                notes=list(notes),
            )
        )
    return judged


def _limits(gate: Gate, chosen: list[Sample], _: Results) -> Checks:
    (metric,) = gate.metrics
    low, high = (
        gates.amount(metric, limit) / METRICS[metric].divisor if limit else None for limit in (gate.min, gate.max)
    )
    for sample in chosen:
        value = sample.mean(metric)
        passes = value is not None and (low is None or value >= low) and (high is None or value <= high)
        yield None if passes else f"{sample.who}, {sample.what}: {shown(metric, value)}"


def _steady(gate: Gate, chosen: list[Sample], results: Results) -> Checks:
    """A method that judges neither has nothing to meet."""
    tests = {row["test"] for sample in chosen for row in (sample.first, *sample.rows)}
    for test in (test for test in results.manifest.tests if test.id in tests and test.judging):
        lacks = "not steady" if not test.steady else "not saturated" if test.saturated is False else None
        if test.steady is not None or not test.has_succeeded:
            yield lacks and f"{test.title}: {lacks}"


def _claimed(gate: Gate, chosen: list[Sample], results: Results) -> Checks:
    """Each figure of each drive and format, as the report's table of claims has it."""
    by_series: dict[tuple[str, str, str], list[Sample]] = {}
    for sample in chosen:
        by_series.setdefault((sample.drive.host, sample.drive.name, sample.test.setup), []).append(sample)
    for (host, name, setup), own in by_series.items():
        for key, figure in claims.FIGURES.items():
            metric = next(metric for metric in METRICS if METRICS[metric].column == figure.metric.column)
            claim = getattr(results.manifest.claims.get(host, {}).get(name), key, None)
            row = figure.chosen([row for sample in own for row in sample.rows])
            if claim and row and metric in gate.metrics:
                value, claim = figure.metric.of(row) or 0, claim / figure.metric.divisor
                share = claim / value if metric == "mean" else value / claim
                words = f"{name} on {host}, {setup}, {figure.title}: {shown(metric, value)} is {share:.0%} of the claim"
                yield None if round(share * 100, 6) >= (gate.of_claimed or 0) else f"{words} of {shown(metric, claim)}"


def _regressions(gate: Gate, chosen: list[Sample], earlier: Baseline | None, notes: dict[str, None]) -> Checks:
    if earlier is None:
        yield "It has no baseline; name one with lab_baseline, or with --baseline."
        return
    for sample in chosen:
        before, where = earlier.of(sample), f"{sample.who}, {sample.what}"
        if before is None or not before.rows:
            notes[f"The baseline {earlier.name} has no such result for {sample.who}, in {sample.test.case}."] = None
        elif obstacle := earlier.obstacle(before, sample):
            yield f"{sample.who}, {sample.test.case}: not comparable with {earlier.name}: {obstacle}"
        else:
            for metric in gate.metrics:
                change = baseline.change(before, sample, metric)
                if change is None:
                    yield f"{where}: {metric} was not measured in both runs"
                    continue
                notes.update({baseline.ONE_REPEAT: None} if change.spread is None else {})
                spread = "" if change.spread is None else f", spread {change.spread:.1%}"
                now, was = shown(metric, change.now), shown(metric, change.before)
                words = f"{where}: {METRICS[metric].title.lower()} {now}, was {was}"
                yield f"{words} ({change.words}{spread})" if change.is_regression(gate.regression or 0) else None


def _outliers(gate: Gate, chosen: list[Sample], results: Results, notes: dict[str, None]) -> Checks:
    fleets = [one for metric in gate.metrics for one in fleet.of(results, chosen, metric)]
    if not fleets:
        notes[f"It takes {fleet.FEWEST} drives of one model."] = None
    for one in fleets:
        losses = {id(sample): loss for sample, loss in one.outliers(gate.outlier or 0)}
        for sample, value in one.members:
            words = f"{sample.who}, {sample.what}: {shown(one.metric, value)}"
            median = f"the median of {len(one.members)} drives, {shown(one.metric, one.median)}"
            yield f"{words} is {losses[id(sample)]:.1%} worse than {median}" if id(sample) in losses else None
