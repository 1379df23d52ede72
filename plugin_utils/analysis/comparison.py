"""What `ssdlab compare` finds."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from ...module_utils.schema.errors import LabError
from .. import cautions, terminal
from ..results.conditions import Drive
from ..run import differences
from . import baseline, comparability, repeats, trends, trust, words
from .baseline import Baseline, Change
from .merging import Merger
from .noise import Level
from .repeats import METRICS, Repeats
from .results import Results, Table

# From the worst on.
DriveWord = Literal["worse", "inconclusive", "better", "as good"]

_CHANGES = ("Drive", "Result", "Figure", "Before", "Now", "Change", "Spread", "Verdict")
_OF_TWO_DRIVES = ("Drive", "Result", "Figure", "Reference", "Own", "Change", "Spread", "Verdict")
_WORSE, _BETTER, _TOO_NOISY, _INCONCLUSIVE = "WORSE", "better", "baseline too noisy", "inconclusive"
_WITHIN_ERROR = "too imprecise to tell"
_FLEETS = ("Model", "Result", "Figure", "Drives", "Lowest", "Median", "Highest", "Deviation", "Outliers")
_MOST_DECIDING = 3
_OF_FIOS_LATENCY = (
    "An import has no response times, so latency is fio's own on both sides. For a load with a rate, that leaves out "
    "the wait of the I/Os that came due during a stall."
)


@dataclass(frozen=True)
class ComparedDrive:
    """How one drive did against its earlier self, or against other drives, which are then its `rivals`.

    `deciding` are the figures that gave it its `verdict`, from the largest change on.
    """

    drive: Drive
    rivals: list[Drive]
    verdict: DriveWord
    words: str
    deciding: list[ComparedFigure]
    also_changed: list[str]

    def text(self) -> str:
        heading = f"{self.drive.title} against {' and '.join(one.title for one in self.rivals)}: {self.words}."
        figures = (f"{one.now.what}: {one.describe('the reference')}" for one in self.deciding[:_MOST_DECIDING])
        return "\n  ".join([heading, *figures])


@dataclass(frozen=True)
class Comparison:
    """`pairs` are the comparable results that both sides have, and `remarks` say what else differs or is missing.

    `sides` name the reference and what is held against it, and `times` say when each began.
    """

    sides: tuple[str, str]
    times: tuple[datetime, datetime]
    is_one_run: bool
    heading: str
    remarks: list[str]
    pairs: list[tuple[Repeats, Repeats]]
    changes: Table
    drives: list[ComparedDrive]
    conclusion: str
    fleets: Table

    def text(self) -> str:
        without_marks = self.changes.with_columns(list(range(len(_CHANGES))))
        changes, fleets = (
            terminal.table(one.headings, [list(map(str, row)) for row in one.rows], one.numeric) if one.rows else ""
            for one in (without_marks, self.fleets)
        )
        verdicts = (one.text() for one in self.drives if one.rivals)
        blocks = (
            self.heading,
            "\n".join(self.remarks),
            changes,
            "\n".join(verdicts),
            self.conclusion,
            fleets and f"{self.fleets.caption}:\n{fleets}",
        )
        return "\n\n".join(filter(None, blocks))


@dataclass(frozen=True)
class ComparedFigure:
    """One figure of one result beside the reference's. Its `verdict` is empty if the two are alike."""

    before: Repeats
    now: Repeats
    change: Change
    verdict: str

    def describe(self, reference: str) -> str:
        text = self.change.as_ratio_to(reference)
        return text if self.verdict in (_WORSE, _BETTER, "") else f"{text} ({self.verdict})"

    @property
    def cells(self) -> tuple[object, ...]:
        change = self.change
        figure = "p99 ms" if change.metric == "p99" else METRICS[change.metric].unit
        numbers = (words.number(change.before.mean), words.number(change.now), change.words)
        spread = "" if change.spread is None else f"{change.spread:.1%}"
        marks = trust.marks_on(*self.before.measured, *self.now.measured)
        return self.now.who, self.now.what, figure, *numbers, spread, self.verdict, marks


def compare(base: Results, new: Results, tolerance_pct: float, pairings: list[str], *, every: bool) -> Comparison:
    """Compare two runs, or the drives of one that `pairings` name.

    Without `every`, the table has only the main results and those that have changed.
    """
    found, chosen = repeats.group_by_load(new), _read_pairings(base, new, pairings)
    if base is new:
        earlier, remarks = Baseline(found, found, chosen), []
        sides = (_list_names([one for own in chosen.values() for one in own]), _list_names(list(chosen)))
    else:
        earlier = Baseline(repeats.group_by_load(base), found, comparability.pair_runs(base.drives, new.drives, chosen))
        remarks = [*_drives(earlier, base, new), *Merger([base.manifest, new.manifest]).differences]
        sides = (base.manifest.run_id, new.manifest.run_id)
    pairs = [(before, now) for now in found if (before := earlier.find(now)) and before.measured]
    obstacles = {now.first: comparability.describe_difference(before.first, now.first) for before, now in pairs}
    comparable = [(before, now) for before, now in pairs if now.measured and not obstacles[now.first]]
    judged = [line for pair in pairs for line in _judge(*pair, tolerance_pct, obstacles[pair[1].first])]
    lines = [line for line in judged if every or line.now.is_main or line.verdict]
    lacking = [*(now for _, now in pairs if not now.measured), *earlier.lost]
    remarks = [
        *remarks,
        *(f"Not comparable: {one.drive.title}, {one.test.case}: {why}." for one, why in obstacles.items() if why),
        *filter(None, (comparability.describe_unknowns(before.first, now.first) for before, now in comparable)),
        *_explain_timing(new, [now for _, now in comparable]),
        *(f"Not measured{'' if base is new else ' now'}: {one.who}, {one.what}." for one in lacking),
    ]
    headings = _OF_TWO_DRIVES if base is new else _CHANGES
    advice = "" if earlier.drives else " To set one drive against another, give --pair OLD=NEW."
    lack = "no result was measured alike on both sides" if pairs else "there is no result in common"
    return Comparison(
        sides=sides,
        times=(base.manifest.began, new.manifest.began),
        is_one_run=base is new,
        heading=f"{sides[1]} against {sides[0]}, with a tolerance of {tolerance_pct:g}%",
        remarks=list(dict.fromkeys(remarks)),
        pairs=comparable,
        changes=Table((*headings, "Warnings"), [line.cells for line in lines], headings[3:7]),
        drives=list(_judge_drives(earlier, judged, {one.first.drive for one in lacking}, (base, new))),
        conclusion=_conclusion(lines, tolerance_pct) if comparable else f"Not comparable: {lack}.{advice}",
        fleets=Table(_FLEETS, list(_fleets(found, tolerance_pct)), _FLEETS[3:8], "Drives of one model, now"),
    )


def _explain_timing(results: Results, compared: list[Repeats]) -> list[str]:
    if results.keeps_fios and any(one.first.load.is_held_to_a_rate for one in compared):
        return [_OF_FIOS_LATENCY]
    return words.explain_timing(one.first for one in compared)


def _list_names(drives: list[Drive]) -> str:
    return " and ".join(dict.fromkeys(one.name for one in drives))


def _conclusion(lines: list[ComparedFigure], tolerance_pct: float) -> str:
    counts = Counter(line.verdict.partition(":")[0] for line in lines)
    sentences = [f"Worse: {counts[_WORSE]}. Better: {counts[_BETTER]}."]
    if counts[_INCONCLUSIVE]:
        sentences.append(f"Inconclusive, because of a caution: {counts[_INCONCLUSIVE]}.")
    if counts[_TOO_NOISY]:
        sentences.append(f"With a baseline too noisy to show a loss of {2 * tolerance_pct:g}%: {counts[_TOO_NOISY]}.")
    if counts[_WITHIN_ERROR]:
        sentences.append(f"With an error too large to tell: {counts[_WITHIN_ERROR]}.")
    if any(line.change.spread is None for line in lines):
        sentences.append(baseline.ONE_REPEAT)
    return " ".join(sentences)


def _read_pairings(base: Results, new: Results, pairings: list[str]) -> dict[Drive, list[Drive]]:
    """Read the values of --pair. A name can hold an equals sign, so each of those is tried as the divide."""
    chosen: dict[Drive, list[Drive]] = {}
    for text in pairings:
        divides = (at for at, letter in enumerate(text) if letter == "=")
        sides = ((_named(base, text[:at]), _named(new, text[at + 1 :])) for at in divides)
        old, now = next((pair for pair in sides if all(pair)), ([], []))
        if not old:
            known = (", ".join(f"{one.host}/{one.name}" for one in run.drives) for run in (base, new))
            raise LabError("--pair {!r} must be OLD=NEW, with one of {} before one of {}".format(text, *known))
        candidates = [one for one in now if base is not new or one not in old]
        if not candidates:
            raise LabError(f"--pair {text!r} holds a drive against itself")
        chosen |= comparability.pair_rivals(candidates, old)
    return chosen


def _named(run: Results, name: str) -> list[Drive]:
    return [one for one in run.drives if one.is_named(name)]


def _drives(earlier: Baseline, base: Results, new: Results) -> Iterator[str]:
    for drive in new.drives:
        if (own := earlier.drives.get(drive)) is None:
            yield f"{drive.title} is only in {new.manifest.run_id}."
            continue
        if [one.title for one in own] != [drive.title]:
            yield f"{drive.title} is compared with {' and '.join(one.title for one in own)}."
        for key in ("model", "serial", "firmware", "driver_version"):
            old, now = getattr(own[0], key), getattr(drive, key)
            if old != now:
                yield f"{drive.title}: its {key.replace('_', ' ')} was {old or 'unknown'} and is {now or 'unknown'}."
    paired = {one for own in earlier.drives.values() for one in own}
    yield from (f"{one.title} is only in {base.manifest.run_id}." for one in base.drives if one not in paired)


def _judge(before: Repeats, now: Repeats, tolerance_pct: float, obstacle: str | None) -> Iterator[ComparedFigure]:
    for metric in (repeats.speed_metric(now.first.load), "p99"):
        if change := Change.between(before, now, metric):
            yield ComparedFigure(before, now, change, "not comparable" if obstacle else _verdict(change, tolerance_pct))


def _verdict(change: Change, tolerance_pct: float) -> str:
    ruling = change.rule(tolerance_pct)
    if ruling.status == "inconclusive":
        if ruling.error is not None:
            return _WITHIN_ERROR
        codes = sorted(one.code for one in ruling.doubts)
        return f"{_INCONCLUSIVE}: {', '.join(cautions.words(codes))}" if codes else _TOO_NOISY
    return _WORSE if ruling.status == "failed" else _BETTER if change.is_a_gain(tolerance_pct) else ""


def _judge_drives(
    earlier: Baseline, lines: list[ComparedFigure], incomplete: set[Drive], sides: tuple[Results, Results]
) -> Iterator[ComparedDrive]:
    by_drive: dict[Drive, list[ComparedFigure]] = {}
    for line in lines:
        by_drive.setdefault(line.now.first.drive, []).append(line)
    for drive, own in by_drive.items():
        worse, better = ([one for one in own if one.verdict == word] for word in (_WORSE, _BETTER))
        unsure = [one for one in own if one.verdict not in (_WORSE, _BETTER, "")]
        verdict: DriveWord
        if worse:
            verdict, deciding = "worse", worse
            text = f"worse in {len(worse)} of {len(own)} figures, and better in {len(better) or 'none'}"
        elif unsure or drive in incomplete:
            verdict, deciding, text = "inconclusive", unsure, _INCONCLUSIVE
        elif better:
            verdict, deciding = "better", better
            text = f"better in {len(better)} of {len(own)} figures, and worse in none"
        else:
            verdict, deciding, text = "as good", own, "as good"
        is_itself = all(one.identity == drive.identity for one in earlier.drives[drive])
        results = (own[0].before.first, own[0].now.first)
        facts = (trends.list_facts(run.manifest, one.test, one.drive) for run, one in zip(sides, results, strict=True))
        yield ComparedDrive(
            drive=drive,
            rivals=[] if is_itself else earlier.drives[drive],
            verdict=verdict,
            words=text,
            deciding=sorted(deciding, key=lambda one: -abs(one.change.loss)),
            also_changed=list(differences.between(next(facts), next(facts), "the ")),
        )
    yield from (
        ComparedDrive(drive, [], "inconclusive", "nothing was measured that could be compared", [], [])
        for drive in sorted(incomplete - by_drive.keys(), key=lambda one: one.title)
    )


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
