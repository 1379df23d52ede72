"""`ssdlab compare`, as it is printed."""

from __future__ import annotations

import statistics
from collections.abc import Iterator

from .. import terminal
from ..tables.metrics import BANDWIDTH, speed
from . import baseline, fleet, samples, words
from .baseline import Baseline
from .results import Results
from .samples import METRICS, Sample

_CHANGES = ("Drive", "Result", "Figure", "Before", "Now", "Change", "Spread", "")
_TOO_NOISY = "baseline too noisy"
_FLEETS = ("Model", "Result", "Figure", "Drives", "Lowest", "Median", "Highest", "Deviation", "Outliers")


def describe(base: Results, new: Results, tolerance_pct: float, *, every: bool) -> str:
    """Return the comparison as text.

    Without `every`, it has only the main results and those whose speed has changed.
    """
    earlier, found = Baseline(base, new), samples.of(new)
    pairs = [(before, now) for now in found if (before := earlier.of(now)) and before.rows]
    obstacles = dict.fromkeys(
        f"Not comparable: {now.who}, {now.test.case}: {why}."
        for before, now in pairs
        if (why := earlier.obstacle(before, now))
    )
    rows = [row for before, now in pairs for row in _changes(earlier, before, now, tolerance_pct, every=every)]
    lacking = [*(now for _, now in pairs if not now.rows), *earlier.lost]
    fleets = list(_fleets(new, found, tolerance_pct))
    worse = sum(row[-1] == "WORSE" for row in rows)
    noisy = sum(row[-1] == _TOO_NOISY for row in rows)
    blocks = (
        f"{new.manifest.run_id} against {earlier.name}, with a tolerance of {tolerance_pct:g}%",
        "\n".join(_drives(earlier, base, new)),
        "\n".join([*earlier.differences, *obstacles]),
        "\n".join(f"Not measured now: {one.who}, {one.what}." for one in lacking),
        terminal.table(_CHANGES, rows, _CHANGES[3:7]) if rows else "Not comparable: the runs have no result in common.",
        rows
        and f"Worse: {worse}. "
        + (f"With a baseline too noisy to show a loss of {2 * tolerance_pct:g}%: {noisy}. " if noisy else "")
        + (baseline.ONE_REPEAT if any(not row[-2] for row in rows) else ""),
        fleets and f"Drives of one model, now:\n{terminal.table(_FLEETS, fleets, _FLEETS[3:8])}",
    )
    return "\n\n".join(str(block).rstrip() for block in blocks if block)


def _drives(earlier: Baseline, base: Results, new: Results) -> Iterator[str]:
    for device in new.manifest.devices:
        who, before = f"{device.name} on {device.host}", earlier.pairs.get((device.host, device.name))
        if before is None:
            yield f"{who} is only in {new.manifest.run_id}."
            continue
        if (before.name, before.host) != (device.name, device.host):
            yield f"{who} is compared with {before.name} on {before.host}."
        for key in ("model", "serial", "firmware", "driver_version"):
            old, now = getattr(before.found, key), getattr(device.found, key)
            if old != now:
                yield f"{who}: its {key.replace('_', ' ')} was {old or 'unknown'} and is {now or 'unknown'}."
    left = (one for one in base.manifest.devices if not any(one is paired for paired in earlier.pairs.values()))
    yield from (f"{one.name} on {one.host} is only in {earlier.name}." for one in left)


def _speed(sample: Sample) -> str:
    return "bandwidth" if speed(sample.first) is BANDWIDTH else "iops"


def _changes(
    earlier: Baseline, before: Sample, now: Sample, tolerance_pct: float, *, every: bool
) -> Iterator[list[str]]:
    for metric in (_speed(now), "p99"):
        change = baseline.change(before, now, metric)
        if change is None:
            continue
        verdict = _verdict(change, tolerance_pct)
        if every or now.is_main or (verdict and metric != "p99"):
            verdict = "not comparable" if earlier.obstacle(before, now) else verdict
            numbers = (words.number(change.before), words.number(change.now), change.words)
            spread = "" if change.spread is None else f"{change.spread:.1%}"
            yield [now.who, now.what, "p99 ms" if metric == "p99" else METRICS[metric].unit, *numbers, spread, verdict]


def _verdict(change: baseline.Change, tolerance_pct: float) -> str:
    if change.is_regression(tolerance_pct):
        return "WORSE"
    if change.is_too_noisy(tolerance_pct):
        return _TOO_NOISY
    return "better" if change.is_beyond(tolerance_pct) else ""


def _fleets(new: Results, found: list[Sample], tolerance_pct: float) -> Iterator[list[str]]:
    for metric in ("iops", "bandwidth"):
        for one in fleet.of(new, (sample for sample in found if _speed(sample) == metric), metric):
            outliers = ", ".join(f"{sample.who} ({-loss:+.1%})" for sample, loss in one.outliers(tolerance_pct))
            if (outliers or one.members[0][0].is_main) and one.median:
                levels = map(words.number, (min(one.values), one.median, max(one.values)))
                deviation = f"{statistics.stdev(one.values) / statistics.fmean(one.values):.1%}"
                yield [
                    one.model,
                    one.members[0][0].what,
                    METRICS[metric].unit,
                    str(len(one.members)),
                    *levels,
                    deviation,
                    outliers,
                ]
