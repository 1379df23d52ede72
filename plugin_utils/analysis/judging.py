"""What every kind of gate does: it checks each thing that it selects, and passes only if all of those have."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ..campaign import figures
from ..campaign.gates import Gate
from ..methods.base import IMPORTED
from ..plan import stored_steps
from ..plan.compile import PlannedCase, PlannedResult, define_tests, list_test_loads
from ..results.load import selectors
from ..results.result import Result, selectors_of_test
from ..run.folder import RunFolder
from ..run.manifest import GateResult, GateStatus, LevelRecord, worst
from ..run.test_record import TestRecord
from . import comparability, doubts, repeats, summary, trust, words
from .baseline import Baseline
from .history import Gap, StoredRun
from .repeats import Repeats
from .results import FOR_GATES, Results
from .rolling import RollingBaseline


@dataclass(frozen=True)
class Check:
    """One thing that a gate was held against, and what was found.

    `place` is the host and the name of the drive that it is about, and `subject` names its result. `loss` is the share
    by which a figure is worse than what it was held against, less what the gate allows. A check without a figure has
    the least. The `remedies` would settle a doubt.
    """

    status: GateStatus
    place: tuple[str, str] | None
    text: str
    loss: float = -math.inf
    subject: tuple[str, ...] = ()
    remedies: tuple[str, ...] = ()

    @classmethod
    def on(cls, one: Repeats, status: GateStatus, text: str, loss: float = -math.inf) -> Check:
        drive, test = one.first.drive, one.first.test
        return cls(status, (drive.host, drive.name), text, loss, (test.setup, test.case, words.name(one.first)))

    def with_remedies(self, *remedies: str) -> Check:
        return replace(self, remedies=remedies) if remedies else self

    @classmethod
    def unmeasured(cls, one: Repeats, metric: str) -> Check:
        if (fewest := figures.fewest_ios(metric)) and one.mean(re.sub(r"p\d+$", "mean", metric)) is not None:
            return cls.on(one, "inconclusive", f"{metric} takes {fewest:,} I/Os, and it had fewer; lengthen its `step`")
        return cls.on(one, "inconclusive", f"{metric} was not measured; if this load has none, narrow the gate")

    @classmethod
    def on_test(cls, test: TestRecord, status: GateStatus, text: str, part: str = "") -> Check:
        subject = (test.setup, test.case + test.which_repeat, *filter(None, [part]))
        return cls(status, (test.host, test.device), text, subject=subject)

    def __str__(self) -> str:
        if not self.place:
            return self.text
        return f"{', '.join([f'{self.place[1]} on {self.place[0]}', *self.subject])}: {self.text}"


@dataclass
class Evidence:
    """All that the gates of a run are judged on. Each part is read when a gate first needs it."""

    run: RunFolder
    results: Results
    gates: list[Gate]
    base: str | None
    elsewhere: Iterable[StoredRun | Gap]

    @cached_property
    def levels(self) -> dict[str, dict[str, LevelRecord]]:
        """Return the records that the gates with a rolling baseline fill in."""
        return defaultdict(dict)

    @cached_property
    def loads(self) -> list[Repeats]:
        return repeats.group_by_load(self.results)

    def remedy_of_resuming(self, how: str = "") -> str:
        """Return the advice to resume the run. `how` follows "again", and begins with a space."""
        run_id = self.results.manifest.run_id
        return f"Run the review again{how} under `-e lab_run_id={run_id}`, which measures only what is missing."

    @cached_property
    def unfinished(self) -> list[tuple[TestRecord, list[PlannedResult]]]:
        """Return each test that did not run to its end, with the results that it was planned to give."""
        manifest = self.results.manifest
        tests = [test for test in manifest.tests if test.status != "ok" and test.method != IMPORTED]
        return [(test, list_test_loads(manifest, test, self._define(test))) for test in tests]

    def in_order(self, checks: Iterable[Check]) -> list[Check]:
        """Return checks in the order in which they are listed, which in a large run is from the worst on."""
        return sorted(checks, key=lambda one: -one.loss) if summary.is_large(self.results.manifest) else list(checks)

    def _define(self, test: TestRecord) -> PlannedCase:
        """A run that comes from a database has no stored steps."""
        if (self.run.path / stored_steps.FOLDER).exists():
            return stored_steps.define(self.run, self.results.manifest, test)
        return define_tests(self.results.manifest, [test])[0]

    @cached_property
    def fixed_baseline(self) -> tuple[str, Baseline]:
        earlier = Results.read([RunFolder(Path(self.base or ""))], FOR_GATES)
        drives = comparability.pair_runs(earlier.drives, self.results.drives, {})
        return earlier.manifest.run_id, Baseline(repeats.group_by_load(earlier), self.loads, drives)

    @cached_property
    def rolling_baseline(self) -> RollingBaseline:
        metrics = dict.fromkeys(metric for gate in self.gates if gate.needs_baseline for metric in gate.metrics)
        return RollingBaseline(self.run, metrics, self.elsewhere)


class Judging:
    """One gate, and the measured results that it selects. Each kind of gate has its own `check_measured`."""

    NOTHING = "It matches no result."

    def __init__(self, gate: Gate, evidence: Evidence) -> None:
        self.gate, self.evidence, self.accepted = gate, evidence, gate.accept or []
        self.manifest = evidence.results.manifest
        self._selected: dict[Hashable, bool] = {}
        self.chosen = [one for one in evidence.loads if one.measured and self._selects(one.first)]
        self.notes: list[str] = []

    def _selects(self, result: Result) -> bool:
        """Ask the gate once about each test and once about each load, since a run has far more results than either."""
        test, load = result.test.id, (id(result.position), id(result.load))
        if test not in self._selected:
            self._selected[test] = self.gate.selects(selectors_of_test(result.test))
        if load not in self._selected:
            self._selected[load] = self.gate.selects(selectors(result.position, result.load))
        return self._selected[test] and self._selected[load]

    @cached_property
    def checks(self) -> list[Check]:
        found = [*self._check_unmeasured(), *self.check_measured()]
        return found or [Check("inconclusive", None, self.NOTHING)]

    def conclude(self) -> GateResult:
        lines: dict[GateStatus, dict[str, None]] = defaultdict(dict)
        for one in self.evidence.in_order(one for one in self.checks if one.status != "passed"):
            lines[one.status][str(one)] = None
        marked = {code for one in self.chosen if self.accepted for code in trust.marks_on(*one.measured).codes}
        passed_over = [code.value for code in self.accepted if code in marked]
        notes = [f"It accepts {' and '.join(passed_over)}."] if passed_over else []
        if any(doubts.HAS_THE_CAUTION in one for one in lines["inconclusive"]):
            notes.append("To pass over a caution knowingly, list its code in the gate's `accept`.")
        counts = Counter(one.status for one in self.checks if one.place)
        return GateResult(
            title=self.gate.title,
            status=worst(one.status for one in self.checks),
            checked=counts.total() - counts["skipped"],
            counts=dict(counts),
            failures=list(lines["failed"]),
            doubts=list(lines["inconclusive"]),
            notes=list(dict.fromkeys([*notes, *self.notes, *lines["skipped"]])),
        )

    def checks_by_drive(self) -> Iterator[Check]:
        """A doubt about the whole gate is one about each drive that it selects and could not check."""
        yield from (one for one in self.checks if one.place)
        checked = {one.place for one in self.checks if one.status != "skipped"}
        places = dict.fromkeys((one.first.drive.host, one.first.drive.name) for one in self.chosen)
        for doubt in (one for one in self.checks if not one.place and one.status == "inconclusive"):
            yield from (replace(doubt, place=place) for place in places if place not in checked)

    def check_measured(self) -> Iterator[Check]:
        raise NotImplementedError

    def would_check(self, result: Result | PlannedResult) -> bool:
        return self.gate.selects(result.selectors)

    def _check_unmeasured(self) -> Iterator[Check]:
        """Name what the gate would have checked, had it been measured."""
        for test, planned in self.evidence.unfinished:
            if any(map(self.would_check, planned)):
                reason = f": {test.reason}" if test.reason else ""
                lack = "not all measured" if self.evidence.results.measured(test) else "not measured"
                yield Check.on_test(test, "inconclusive", f"{lack}, since the test's status is {test.status}{reason}")
        for test in self.manifest.tests:
            if test.status != "ok" and test.method != IMPORTED:
                continue
            for one in self.evidence.results.with_jobs(test):
                if not one.is_ok and self.would_check(one):
                    text = f"not measured, since the step's status is {one.status}"
                    check = Check.on_test(test, "inconclusive", text, words.name(one))
                    yield check.with_remedies("Remove the cause that the step's notes give, and measure it again.")
