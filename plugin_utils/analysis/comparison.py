"""What `ssdlab compare` finds."""

from __future__ import annotations

import statistics
from collections.abc import Iterator
from dataclasses import dataclass

from ...module_utils.schema.errors import LabError
from .. import terminal
from ..runs.manifest import DeviceRecord, Manifest
from . import baseline, fleet, samples, words
from .baseline import Baseline, Place
from .results import Results, Table
from .samples import METRICS, Sample

_CHANGES = ("Drive", "Result", "Figure", "Before", "Now", "Change", "Spread", "Verdict")
_TOO_NOISY = "baseline too noisy"
_FLEETS = ("Model", "Result", "Figure", "Drives", "Lowest", "Median", "Highest", "Deviation", "Outliers")


@dataclass(frozen=True)
class Comparison:
    """`pairs` are the results that both runs have, and `remarks` say what else differs or is missing."""

    heading: str
    remarks: list[str]
    pairs: list[tuple[Sample, Sample]]
    changes: Table
    conclusion: str
    fleets: Table

    def text(self) -> str:
        changes, fleets = (
            terminal.table(one.headings, [list(map(str, row)) for row in one.rows], one.numeric) if one.rows else ""
            for one in (self.changes, self.fleets)
        )
        blocks = (
            self.heading,
            "\n".join(self.remarks),
            changes,
            self.conclusion,
            fleets and f"{self.fleets.caption}:\n{fleets}",
        )
        return "\n\n".join(filter(None, blocks))


def of(base: Results, new: Results, tolerance_pct: float, pairings: list[str], *, every: bool) -> Comparison:
    """Compare two runs. Without `every`, the table has only the main results and those whose speed has changed."""
    earlier, found = Baseline(base, new, _chosen(base.manifest, new.manifest, pairings)), samples.of(new)
    pairs = [(before, now) for now in found if (before := earlier.of(now)) and before.rows]
    obstacles = dict.fromkeys(
        f"Not comparable: {now.who}, {now.test.case}: {why}."
        for before, now in pairs
        if (why := earlier.obstacle(before, now))
    )
    rows = [row for before, now in pairs for row in _changes(earlier, before, now, tolerance_pct, every=every)]
    lacking = [*(now for _, now in pairs if not now.rows), *earlier.lost]
    remarks = [*_drives(earlier, base, new), *earlier.differences, *obstacles]
    return Comparison(
        heading=f"{new.manifest.run_id} against {earlier.name}, with a tolerance of {tolerance_pct:g}%",
        remarks=[*remarks, *(f"Not measured now: {one.who}, {one.what}." for one in lacking)],
        pairs=[(before, now) for before, now in pairs if now.rows and not earlier.obstacle(before, now)],
        changes=Table(_CHANGES, list(map(tuple, rows)), _CHANGES[3:7]),
        conclusion=_conclusion(rows, tolerance_pct, has_pairs=bool(earlier.pairs)),
        fleets=Table(
            _FLEETS, list(map(tuple, _fleets(new, found, tolerance_pct))), _FLEETS[3:8], "Drives of one model, now"
        ),
    )


def _conclusion(rows: list[list[str]], tolerance_pct: float, *, has_pairs: bool) -> str:
    if not rows:
        advice = "" if has_pairs else " To set one drive against another, give --pair OLD=NEW."
        return f"Not comparable: the runs have no result in common.{advice}"
    worse, better, noisy = (sum(row[-1] == word for row in rows) for word in ("WORSE", "better", _TOO_NOISY))
    sentences = [f"Worse: {worse}. Better: {better}."]
    if noisy:
        sentences.append(f"With a baseline too noisy to show a loss of {2 * tolerance_pct:g}%: {noisy}.")
    if any(not row[-2] for row in rows):
        sentences.append(baseline.ONE_REPEAT)
    return " ".join(sentences)


def _chosen(base: Manifest, new: Manifest, pairings: list[str]) -> dict[Place, DeviceRecord]:
    """Read the values of --pair. A name can hold an equals sign, so each of those is tried as the divide."""
    chosen: dict[Place, DeviceRecord] = {}
    for text in pairings:
        divides = (at for at, letter in enumerate(text) if letter == "=")
        sides = ((_named(base, text[:at]), _named(new, text[at + 1 :])) for at in divides)
        old, now = next((pair for pair in sides if len(pair[0]) == 1 and pair[1]), ([], []))
        if not old:
            known = (", ".join(f"{one.host}/{one.name}" for one in run.devices) for run in (base, new))
            raise LabError("--pair {!r} must be OLD=NEW, with one of {} before one of {}".format(text, *known))
        chosen |= {(one.host, one.name): old[0] for one in now}
    return chosen


def _named(run: Manifest, name: str) -> list[DeviceRecord]:
    return [one for one in run.devices if name.strip() in (one.name, f"{one.host}/{one.name}")]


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


def _changes(
    earlier: Baseline, before: Sample, now: Sample, tolerance_pct: float, *, every: bool
) -> Iterator[list[str]]:
    for metric in (samples.speed_of(now.first), "p99"):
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
        for one in fleet.of(new, (sample for sample in found if samples.speed_of(sample.first) == metric), metric):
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
