"""Holding a run against its gates."""

from __future__ import annotations

from collections.abc import Iterator

from ..config import figures
from ..config.gates import FEWEST_DRIVES, Gate
from ..jobs.workloads import terabytes
from ..methods.imported import IMPORTED
from ..planning import loads, recipes
from ..runs.folder import RunFolder
from ..runs.manifest import NO_BASELINE, GateResult
from ..runs.test_record import TestRecord
from ..tables import datasheet_figures
from ..tables.columns import Row
from . import fleet, regressions, rolling, samples, words
from .results import Results
from .samples import METRICS, Sample, shown

# For each thing that was checked, None if it passed, or else what is wrong.
Checks = Iterator[str | None]


def judge(results: Results, wanted: list[Gate], base: str | None, run: RunFolder) -> list[GateResult]:
    """`base` is the folder of the baseline, or a rolling one, which is looked for beside the `run`."""
    needs_base = base != NO_BASELINE and any(gate.regression is not None for gate in wanted)
    earlier = rolling.baseline(base, run, results) if base and needs_base else None
    every, judged = samples.of(results), []
    unfinished = _unfinished(results) if wanted else []
    for gate in wanted:
        notes: dict[str, None] = {}
        chosen = [sample for sample in every if sample.rows and gate.selects(sample.first)]
        if gate.regression is not None and base and earlier is None:
            why = f"No earlier run of this campaign has passed and is comparable, so {base} is no baseline yet."
            note = "The run was told that it has no baseline." if base == NO_BASELINE else why
            judged.append(GateResult(title=gate.title, status="skipped", notes=[note]))
            continue
        if gate.regression is not None:
            checks = regressions.checks(gate, chosen, earlier, notes)
        elif gate.outlier is not None:
            checks = _outliers(gate, chosen, results, notes)
        else:
            checks = (_steady if gate.steady else _claimed if gate.of_claimed is not None else _limits)(
                gate, chosen, results
            )
        found = [*_unmeasured(gate, results, unfinished), *checks]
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


def _unfinished(results: Results) -> list[tuple[TestRecord, list[Row]]]:
    """Return each test that did not run to its end, with the results that it was planned to give."""
    manifest = results.manifest
    tests = [test for test in manifest.tests if test.status != "ok" and test.method != IMPORTED]
    planned = zip(tests, recipes.of(manifest, tests) if tests else [], strict=True)
    return [(test, loads.of_test(manifest, test, recipe)) for test, recipe in planned]


def _unmeasured(gate: Gate, results: Results, unfinished: list[tuple[TestRecord, list[Row]]]) -> Iterator[str]:
    """Name what the gate would have checked, had it been measured."""
    for test, rows in unfinished:
        if any(_would_check(gate, results, row) for row in rows):
            reason = f": {test.reason}" if test.reason else ""
            yield f"{test.title}: not measured, since the test's status is {test.status}{reason}"
    for test in results.manifest.tests:
        if test.status != "ok" and test.method != IMPORTED:
            continue
        for row in results.with_jobs(test):
            if row["status"] != "ok" and _would_check(gate, results, row):
                yield f"{test.title}, {words.result(row)}: not measured, since the step's status is {row['status']}"


def _would_check(gate: Gate, results: Results, row: Row) -> bool:
    if gate.steady:
        return gate.selects(row) and bool(row.get("is_judged"))
    if gate.of_claimed is not None:
        claimed = results.manifest.claims.get(str(row["host"]), {}).get(str(row["device"]))
        return gate.selects(row) and any(
            getattr(claimed, key, None) for key in datasheet_figures.keys_for(row, gate.metrics)
        )
    return gate.selects(row)


def _limits(gate: Gate, chosen: list[Sample], _: Results) -> Checks:
    (metric,) = gate.metrics
    low, high = (
        figures.amount(metric, limit) / METRICS[metric].divisor if limit else None for limit in (gate.min, gate.max)
    )
    for sample in chosen:
        value, remark = sample.mean(metric), ""
        if value is None and metric.endswith("p999999") and low is None:
            value, remark = sample.mean(metric.replace("p999999", "max")), ", the maximum of under a million I/Os"
        factor = terabytes(sample.test.layout.capacity) if gate.per_tb else 1
        remark += f" on {factor:g} TB" if gate.per_tb else ""
        passes = (
            value is not None and (low is None or value >= low * factor) and (high is None or value <= high * factor)
        )
        yield (
            None if passes else f"{sample.who}, {sample.what}: {shown(metric, value)}{'' if value is None else remark}"
        )


def _steady(gate: Gate, chosen: list[Sample], results: Results) -> Checks:
    """Check that each selected test was steady and saturated. A method that judges neither has nothing to meet."""
    tests = {row["test"] for sample in chosen for row in (sample.first, *sample.rows)}
    for test in (test for test in results.manifest.tests if test.id in tests and test.stop_rules):
        lacks = "not steady" if not test.steady else "not saturated" if test.saturated is False else None
        if test.steady is not None:
            yield lacks and f"{test.title}: {lacks}"
    for sample in chosen:
        # A load of a matrix can have a verdict of its own.
        if sample.first["load"] and any(row["steady"] is not None for row in sample.rows):
            is_steady = all(row["steady"] is not False for row in sample.rows)
            yield None if is_steady else f"{sample.who}, {sample.what}: not steady"


def _claimed(gate: Gate, chosen: list[Sample], results: Results) -> Checks:
    """Check each figure of each drive and format, as the report's table of claims has it."""
    by_series: dict[tuple[str, str, str], list[Sample]] = {}
    for sample in chosen:
        by_series.setdefault((sample.drive.host, sample.drive.name, sample.test.setup), []).append(sample)
    for (host, name, setup), own in by_series.items():
        for key, figure in datasheet_figures.FIGURES.items():
            metric = figure.name
            claim = getattr(results.manifest.claims.get(host, {}).get(name), key, None)
            row = figure.chosen([row for sample in own for row in sample.rows])
            if claim and row and metric in gate.metrics:
                value, claim = figure.metric.of(row) or 0, claim / figure.metric.divisor
                share = claim / value if metric == "mean" else value / claim
                text = f"{name} on {host}, {setup}, {figure.title}: {shown(metric, value)} is {share:.0%} of the claim"
                yield None if round(share * 100, 6) >= (gate.of_claimed or 0) else f"{text} of {shown(metric, claim)}"


def _outliers(gate: Gate, chosen: list[Sample], results: Results, notes: dict[str, None]) -> Checks:
    fleets = [one for metric in gate.metrics for one in fleet.of(results, chosen, metric)]
    if not fleets:
        notes[f"It takes {FEWEST_DRIVES} drives of one model."] = None
    for one in fleets:
        losses = {id(sample): loss for sample, loss in one.outliers(gate.outlier or 0)}
        for sample, value in one.members:
            text = f"{sample.who}, {sample.what}: {shown(one.metric, value)}"
            median = f"the median of {len(one.members)} drives, {shown(one.metric, one.median)}"
            yield f"{text} is {losses[id(sample)]:.1%} worse than {median}" if id(sample) in losses else None
