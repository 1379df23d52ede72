"""The first screen of a page: the answer, and for each drive the few results that gave it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from ...module_utils.schema import display
from .. import cautions
from ..analysis import summary
from ..analysis.results import Results
from ..methods.integrity import INTEGRITY
from ..results.conditions import Drive
from ..run.manifest import GATES_CHANGED, STATUSES, DriveVerdict, GateResult, Ground, Manifest

# These fit on one screen of 800 pixels, and on one printed page.
_MOST_CARDS, _MOST_LINES, _MOST_NOTES = 4, 10, 3
_TONES = {
    **dict.fromkeys(("failed", "broken", "worse"), "bad"),
    **dict.fromkeys(("inconclusive", "not judged"), "warn"),
    **dict.fromkeys(("passed", "better"), "good"),
}


@dataclass(frozen=True)
class Line:
    """What was found of one `topic`, such as a gate. Only a line that is folded away says its `verdict`."""

    topic: str
    text: str
    verdict: str = ""


@dataclass(frozen=True)
class Card:
    """The `verdict` on one drive. `lines` gave it, from the weightiest on, and `others` did not or have no room."""

    verdict: str
    title: str
    details: list[str]
    lines: list[Line]
    others: list[Line] = field(default_factory=list)
    notes_title: str = ""
    notes: list[str] = field(default_factory=list)

    @property
    def tone(self) -> str:
        return _TONES.get(self.verdict, "")

    @property
    def about_others(self) -> str:
        counts = Counter(one.verdict for one in self.others)
        return "Not shown: " + ", ".join(f"{count} {word}" for word, count in counts.items())

    def cut_to(self, most: int) -> Card:
        folded = [replace(one, verdict=self.verdict) for one in self.lines[most:]]
        more = (
            [f"And {len(self.notes) - _MOST_NOTES} more."]
            if self.notes[_MOST_NOTES + 1 :]
            else self.notes[_MOST_NOTES:]
        )
        notes = [*self.notes[:_MOST_NOTES], *more]
        return replace(self, lines=self.lines[:most], others=[*folded, *self.others], notes=notes)


@dataclass(frozen=True)
class Decision:
    """The `headline` is the answer. The rest of the page has `unshown` cards, at the `anchor`."""

    verdict: str
    headline: str
    cards: list[Card]
    remarks: list[str]
    unshown: int
    anchor: str

    @property
    def tone(self) -> str:
        return _TONES.get(self.verdict, "")

    @classmethod
    def fitting(
        cls, verdict: str, headline: str, cards: Sequence[Card], remarks: Iterable[str], anchor: str
    ) -> Decision:
        """Keep the first cards, and as many of their lines as there is room for."""
        shown = cards[:_MOST_CARDS]
        most = count_lines_of_each(len(cards))
        return cls(
            verdict, headline, [one.cut_to(most) for one in shown], list(remarks), len(cards) - len(shown), anchor
        )


def count_lines_of_each(cards: int) -> int:
    return _MOST_LINES // max(1, min(cards, _MOST_CARDS))


def describe_drive(drive: Drive) -> str:
    """Return what a buyer knows a drive by."""
    parts = (drive.model, drive.firmware and f"firmware {drive.firmware}", drive.serial and f"serial {drive.serial}")
    return ", ".join(filter(None, parts))


def as_notes(changes: list[str]) -> list[str]:
    """Return what else changed as sentences, or say that nothing did."""
    return [f"{one[0].upper()}{one[1:]}." for one in changes] or [
        "Nothing in the firmware, kernel, driver, link, tools or tags."
    ]


def decide(results: Results) -> Decision | None:
    """Return the decision on some runs, or None if they have no gates."""
    runs = [run for run in results.runs if run.gates or run.lacks_judgement]
    if not runs:
        return None
    verdicts = [(number, one) for number, run in enumerate(results.runs) for one in run.drive_verdicts]
    verdicts.sort(key=lambda pair: STATUSES.index(pair[1].status))
    room = count_lines_of_each(len(verdicts))
    cards = [_make_card(results, number, one, room) for number, one in verdicts]
    cards += [_card_of_gates(run) for run in runs if run.gates and not run.drive_verdicts]
    order = ("failed", "broken", "inconclusive", "not judged", "passed")
    verdict = min((run.verdict for run in results.runs if _has_verdict(run)), key=order.index)
    remarks = [remark for run in results.runs for remark in _list_remarks(run, is_one_of_several=len(results.runs) > 1)]
    return Decision.fitting(verdict, _headline(verdict, [one for _, one in verdicts]), cards, remarks, "drives")


def _has_verdict(run: Manifest) -> bool:
    """A faulty drive fails even a run without gates."""
    return bool(run.gates or run.lacks_judgement or run.faults)


def _headline(verdict: str, drives: list[DriveVerdict]) -> str:
    """Give the run's verdict, unless that of its only drive says the same."""
    words = {"inconclusive": "is inconclusive", "skipped": "had nothing to be held against"}
    lead = {"broken": "The run is incomplete", "not judged": "The gates have not been judged"}.get(verdict)
    lead = lead or verdict.capitalize()
    if len(drives) == 1:
        (one,) = drives
        text = f"{one.title} {words.get(one.status, one.status)}"
        return text if one.status == verdict else f"{lead}: {text}"
    counts = Counter(one.status for one in drives)
    if len(counts) == 1 and verdict in counts:
        return f"{lead}: {'both' if len(drives) == 2 else f'all {len(drives):,}'} drives"
    parts = [f"{count:,} {'not yet compared' if status == 'skipped' else status}" for status, count in counts.items()]
    return f"{lead}: of {len(drives):,} drives, {', '.join(parts)}" if drives else lead


def _make_card(results: Results, number: int, verdict: DriveVerdict, room: int) -> Card:
    """With `room` for all of them, the gates of a drive that passed stay in their order."""
    run, drive = results.runs[number], results.merger.readers[number].drives[verdict.host, verdict.device]
    own = [one for one in verdict.grounds if one.status == verdict.status]
    if len(own) > room:
        own = [*verdict.deciding, *(one for one in own if one not in verdict.deciding)]
    others = sorted((one for one in verdict.grounds if one not in own), key=lambda one: STATUSES.index(one.status))
    remedies = (remedy for one in own for remedy in one.remedies)
    plain = _find_plain_names(run, verdict)
    return Card(
        verdict=verdict.status,
        title=verdict.title,
        details=list(filter(None, [describe_drive(drive), f"Run {run.run_id}" if results.runs[1:] else ""])),
        lines=[_make_line(one, plain) for one in own],
        others=[replace(_make_line(one, plain), verdict=one.status) for one in others],
        notes_title="To settle it",
        notes=list(dict.fromkeys(remedies)),
    )


def _find_plain_names(run: Manifest, verdict: DriveVerdict) -> set[str]:
    """Return the setup and the case of a drive's tests where it has only one, since they then tell no result apart."""
    tests = [test for test in run.tests if test.host == verdict.host and test.device == verdict.device]
    setups, cases = {test.setup for test in tests}, {test.case for test in tests if test.method != INTEGRITY}
    return {name for names in (setups, cases) if len(names) == 1 for name in names}


def _make_line(ground: Ground, plain: set[str]) -> Line:
    subject = [*(name for name in ground.subject[:2] if name not in plain), *ground.subject[2:]]
    text = str(ground.model_copy(update={"subject": subject}))
    if ground.count > 1:
        which = {"passed": "the closest of {:,} results", "failed": "the worst of {:,} misses"}
        text += " (" + which.get(ground.status, "one of {:,} such results").format(ground.count) + ")"
    return Line(ground.gate, text)


def _card_of_gates(run: Manifest) -> Card:
    """Sum up the gates of a run that has no verdict on any drive, as one of an earlier release has not."""

    def line(gate: GateResult) -> Line:
        return Line(
            gate.title, next(iter([*gate.reasons, *gate.notes]), display.count(gate.checked, "result")), gate.status
        )

    status = min((gate.status for gate in run.gates), key=STATUSES.index)
    lines = [line(gate) for gate in run.gates]
    own, others = ([one for one in lines if (one.verdict == status) == is_own] for is_own in (True, False))
    return Card(status, f"Run {run.run_id}", [], own, others)


def _list_remarks(run: Manifest, *, is_one_of_several: bool) -> Iterator[str]:
    """Say what was changed or passed over on the way to the verdict, and which drives and gates have no card."""
    if is_one_of_several:
        yield f"Run {run.run_id}: {run.verdict if _has_verdict(run) else 'no gates were set'}."
    if run.lacks_judgement:
        yield from summary.gates(run)
    yield from (change for change in run.changes if change.startswith(GATES_CHANGED))
    if accepted := cautions.words(dict.fromkeys(code for gate in run.campaign.gates for code in gate.accept or ())):
        yield f"Some gates pass over these cautions: {', '.join(accepted)}."
    judged = {(one.host, one.device) for one in run.drive_verdicts}
    places = dict.fromkeys((test.host, test.device) for test in run.tests) if judged else {}
    unjudged = [(host, device) for host, device in places if (host, device) not in judged]
    is_incumbent = {place: any(gate.is_incumbent(*place) for gate in run.campaign.gates) for place in unjudged}
    for wanted, text in ((True, "Measured only as the incumbent"), (False, "Not selected by any gate")):
        if names := [f"{device} on {host}" for host, device in unjudged if is_incumbent[host, device] == wanted]:
            more = f", and {len(names) - _MOST_CARDS:,} more" if names[_MOST_CARDS:] else ""
            yield f"{text}: {', '.join(names[:_MOST_CARDS])}{more}."
    shown = {ground.gate for one in run.drive_verdicts for ground in one.grounds if ground.status == one.status}
    for gate in run.gates if judged else ():
        if gate.status != "passed" and gate.counts.keys() <= {"skipped"} and gate.title not in shown:
            yield f"{gate.status.capitalize()}: {gate.title}. {' '.join([*gate.reasons, *gate.notes][:1])}"
