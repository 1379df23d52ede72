"""What `ssdlab compare` finds."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ...module_utils.schema.errors import LabError
from .. import terminal
from ..results.conditions import Drive
from . import baseline, repeats, words
from .baseline import Baseline, Change
from .merging import Merger
from .noise import Level
from .repeats import METRICS, Repeats
from .results import Results, Table

_CHANGES = ("Drive", "Result", "Figure", "Before", "Now", "Change", "Spread", "Verdict")
_TOO_NOISY = "baseline too noisy"
_FLEETS = ("Model", "Result", "Figure", "Drives", "Lowest", "Median", "Highest", "Deviation", "Outliers")


@dataclass(frozen=True)
class Comparison:
    """`pairs` are the results that both runs have, and `remarks` say what else differs or is missing."""

    heading: str
    remarks: list[str]
    pairs: list[tuple[Repeats, Repeats]]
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


def compare(base: Results, new: Results, tolerance_pct: float, pairings: list[str], *, every: bool) -> Comparison:
    """Compare two runs. Without `every`, the table has only the main results and those whose speed has changed."""
    differences = Merger([base.manifest, new.manifest]).differences
    earlier, found = Baseline(base, new, _read_pairings(base, new, pairings)), repeats.group_by_load(new)
    pairs = [(before, now) for now in found if (before := earlier.find(now))]
    obstacles = dict.fromkeys(
        f"Not comparable: {now.who}, {now.first.test.case}: {why}."
        for before, now in pairs
        if (why := baseline.find_obstacle(before, now))
    )
    rows = [row for before, now in pairs for row in _changes(before, now, tolerance_pct, every=every)]
    lacking = [*(now for _, now in pairs if not now.measured), *earlier.lost]
    remarks = [*_drives(earlier, base, new), *differences, *obstacles]
    return Comparison(
        heading=f"{new.manifest.run_id} against {earlier.name}, with a tolerance of {tolerance_pct:g}%",
        remarks=[*remarks, *(f"Not measured now: {one.who}, {one.what}." for one in lacking)],
        pairs=[(before, now) for before, now in pairs if now.measured and not baseline.find_obstacle(before, now)],
        changes=Table(_CHANGES, list(map(tuple, rows)), _CHANGES[3:7]),
        conclusion=_conclusion(rows, tolerance_pct, has_pairs=bool(earlier.drives)),
        fleets=Table(_FLEETS, list(_fleets(found, tolerance_pct)), _FLEETS[3:8], "Drives of one model, now"),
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


def _read_pairings(base: Results, new: Results, pairings: list[str]) -> dict[Drive, Drive]:
    """Read the values of --pair. A name can hold an equals sign, so each of those is tried as the divide."""
    chosen: dict[Drive, Drive] = {}
    for text in pairings:
        divides = (at for at, letter in enumerate(text) if letter == "=")
        sides = ((_named(base, text[:at]), _named(new, text[at + 1 :])) for at in divides)
        old, now = next((pair for pair in sides if len(pair[0]) == 1 and pair[1]), ([], []))
        if not old:
            known = (", ".join(f"{one.host}/{one.name}" for one in run.drives) for run in (base, new))
            raise LabError("--pair {!r} must be OLD=NEW, with one of {} before one of {}".format(text, *known))
        chosen |= dict.fromkeys(now, old[0])
    return chosen


def _named(run: Results, name: str) -> list[Drive]:
    return [one for one in run.drives if name.strip() in (one.name, f"{one.host}/{one.name}")]


def _drives(earlier: Baseline, base: Results, new: Results) -> Iterator[str]:
    for drive in new.drives:
        if (before := earlier.drives.get(drive)) is None:
            yield f"{drive.title} is only in {new.manifest.run_id}."
            continue
        if (before.name, before.host) != (drive.name, drive.host):
            yield f"{drive.title} is compared with {before.title}."
        for key in ("model", "serial", "firmware", "driver_version"):
            old, now = getattr(before, key), getattr(drive, key)
            if old != now:
                yield f"{drive.title}: its {key.replace('_', ' ')} was {old or 'unknown'} and is {now or 'unknown'}."
    yield from (f"{one.title} is only in {earlier.name}." for one in base.drives if one not in earlier.drives.values())


def _changes(before: Repeats, now: Repeats, tolerance_pct: float, *, every: bool) -> Iterator[list[str]]:
    for metric in (repeats.speed_metric(now.first.load), "p99"):
        if (change := Change.between(before, now, metric)) is None:
            continue
        verdict = _verdict(change, tolerance_pct)
        if every or now.is_main or (verdict and metric != "p99"):
            verdict = "not comparable" if baseline.find_obstacle(before, now) else verdict
            numbers = (words.number(change.before.mean), words.number(change.now), change.words)
            spread = "" if change.before.spread is None else f"{change.before.spread:.1%}"
            yield [now.who, now.what, "p99 ms" if metric == "p99" else METRICS[metric].unit, *numbers, spread, verdict]


def _verdict(change: Change, tolerance_pct: float) -> str:
    if change.is_regression(tolerance_pct):
        return "WORSE"
    if change.is_too_noisy(tolerance_pct):
        return _TOO_NOISY
    return "better" if change.is_beyond(tolerance_pct) else ""


def _fleets(found: list[Repeats], tolerance_pct: float) -> Iterator[tuple[object, ...]]:
    for metric in ("iops", "bandwidth"):
        judged_by_it = (one for one in found if repeats.speed_metric(one.first.load) == metric)
        for fleet in repeats.group_by_model(judged_by_it, metric):
            first = fleet.members[0][0]
            outliers = ", ".join(f"{one.who} ({-loss:+.1%})" for one, loss in fleet.outliers(tolerance_pct))
            if (outliers or first.is_main) and fleet.median:
                levels = map(words.number, (min(fleet.values), fleet.median, max(fleet.values)))
                deviation = f"{Level.from_values(fleet.values).variation:.1%}"
                yield (
                    fleet.model,
                    first.what,
                    METRICS[metric].unit,
                    str(len(fleet.members)),
                    *levels,
                    deviation,
                    outliers,
                )
