"""Holding a run's results against those of its baseline."""

from __future__ import annotations

from collections.abc import Iterator

from ..config.gates import Gate
from . import baseline
from .rolling import Pooled
from .samples import METRICS, Sample, shown


def checks(gate: Gate, chosen: list[Sample], earlier: Pooled | None, notes: dict[str, None]) -> Iterator[str | None]:
    """Yield None for each figure that passes, and otherwise what is wrong."""
    if earlier is None:
        yield "It has no baseline; name one with lab_baseline, or with --baseline."
        return
    if earlier.is_rolling:
        notes[f"The baseline is {earlier.name}."] = None
    for sample in chosen:
        before = earlier.of(sample)
        if before is None or not before.rows:
            notes[f"The baseline {earlier.name} has no such result for {sample.who}, in {sample.test.case}."] = None
        elif obstacle := earlier.obstacle(before, sample):
            yield f"{sample.who}, {sample.test.case}: not comparable with {earlier.name}: {obstacle}"
        else:
            yield from (_of_figure(gate.regression or 0, before, sample, metric, notes) for metric in gate.metrics)
    for lost in earlier.lost:
        if gate.selects({**lost.first, "host": lost.drive.host, "device": lost.drive.name}):
            yield f"{lost.who}, {lost.what}: not measured, although the baseline {earlier.name} has it"


def _of_figure(tolerance_pct: float, before: Sample, now: Sample, metric: str, notes: dict[str, None]) -> str | None:
    where, change = f"{now.who}, {now.what}", baseline.change(before, now, metric)
    if change is None:
        return f"{where}: {metric} was not measured in both runs"
    if change.spread is None:
        notes[baseline.ONE_REPEAT] = None
    words = f"{where}: {METRICS[metric].title.lower()} {shown(metric, change.now)}, was {shown(metric, change.before)}"
    if change.is_regression(tolerance_pct):
        spread = "" if change.spread is None else f", spread {change.spread:.1%}"
        return f"{words} ({change.words}{spread})"
    if change.is_too_noisy(tolerance_pct):
        return (
            f"{words}, and the baseline is too noisy to show a loss of {2 * tolerance_pct:g}%: "
            f"its spread is {change.spread:.1%}"
        )
    return None
