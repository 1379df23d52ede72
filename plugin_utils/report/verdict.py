"""A run's verdict: judging it, and writing it as junit.xml and summary.md for a pipeline."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from xml.etree import ElementTree as ET

from ...module_utils.schema.errors import LabError
from ...module_utils.system import atomic
from .. import garbage
from ..analysis import gates, summary
from ..analysis.history import Gap, StoredRun
from ..analysis.results import FOR_GATES, Results, Table
from ..run.folder import RunFolder
from ..run.manifest import GateResult, Judgement, Manifest, RunVerdict

_ELEMENTS = {
    **dict.fromkeys(("failed", "inconclusive"), "failure"),
    **dict.fromkeys(("interrupted", "pending", "running"), "error"),
    "skipped": "skipped",
}
_NOT_JUDGED = GateResult(title="all gates", status="inconclusive", doubts=["They have not been judged."])

_MARKUP = re.compile(r"([\\`*_\[\]<>|&~$@#!])")


@dataclass(frozen=True)
class SecondOpinion:
    """That a run was judged `against` other gates or another baseline than its own, and the `own` verdict."""

    against: str
    own: RunVerdict

    def __str__(self) -> str:
        return f"against {self.against}; the run's own verdict is {self.own}"


def describe(manifest: Manifest, opinion: SecondOpinion | None) -> str:
    return f"{manifest.verdict} {opinion}" if opinion else manifest.verdict


def judge_own(run: RunFolder, elsewhere: Iterable[StoredRun | Gap] = ()) -> Judgement:
    """Hold a run against its own gates and baseline. `elsewhere` are the runs in its database."""
    results = Results.read([run], FOR_GATES)
    try:
        return gates.judge(run, results, results.manifest.campaign.gates, results.manifest.baseline, elsewhere)
    except LabError as error:
        doubts = [f"They cannot be judged: {error}"]
        return Judgement(gates=[GateResult(title="all gates", status="inconclusive", doubts=doubts)])


@garbage.left_alone()
def judge(run: RunFolder, elsewhere: Iterable[StoredRun | Gap] = ()) -> None:
    """Judge a run, and keep the outcome in its manifest. A job slice is judged only once it has been merged."""
    if (own := run.manifest()).campaign.gates and not own.is_slice:
        judgement = judge_own(run, elsewhere)
        with run.editing() as manifest:
            manifest.note_judgement(judgement)


def write(run: RunFolder, results: Results, opinion: SecondOpinion | None = None) -> None:
    atomic.write_text(run.path / "junit.xml", render_junit(results.manifest, opinion))
    atomic.write_text(run.path / "summary.md", render_markdown(results, opinion))


def refresh(run: RunFolder) -> None:
    """Write junit.xml and summary.md again if the run has them, since they say what InfluxDB lacks."""
    if run.is_writable and (run.path / "junit.xml").exists():
        write(run, Results.read([run], FOR_GATES))


def render_junit(manifest: Manifest, opinion: SecondOpinion | None) -> str:
    outcomes = [_ELEMENTS.get(test.status) for test in manifest.tests]
    every = [*outcomes, *["error"] * len(manifest.absent())]
    counts = {name: str(every.count(name.removesuffix("s"))) for name in ("failures", "errors", "skipped")}
    unpublished = {test.id for test in manifest.unpublished()}
    root = ET.Element("testsuites")
    if manifest.faults:
        _add_faults(root, manifest)
    suite = ET.SubElement(root, "testsuite", counts, name=summary.title(manifest), tests=str(len(every)))
    own = {"judged_against": opinion.against, "own_verdict": opinion.own} if opinion else {}
    properties = ET.SubElement(suite, "properties")
    for name, value in {"verdict": manifest.verdict, **own}.items():
        ET.SubElement(properties, "property", name=name, value=_one_line(value))
    for test, outcome in zip(manifest.tests, outcomes, strict=True):
        name = f"{test.method} {test.workload} {test.setup}{test.which_repeat}"
        case = ET.SubElement(suite, "testcase", classname=f"{test.host}.{test.device}", name=name)
        if test.started and test.ended:
            case.set("time", f"{max(0.0, (test.ended - test.started).total_seconds()):.3f}")
        if outcome:
            kind = {"type": test.outcome} if test.outcome != test.status else {}
            message = _one_line(test.reason or manifest.missing.get(test.host, test.status))
            ET.SubElement(case, outcome, kind, message=message)
        remarks = [*test.warnings, *(f"Departure from SNIA: {departure}" for departure in test.departures)]
        if test.id in unpublished:
            remarks.append("Not published: InfluxDB lacks this test.")
        if remarks:
            ET.SubElement(case, "system-out").text = "\n".join(remarks)
    for host in manifest.absent():
        case = ET.SubElement(suite, "testcase", classname=host, name="all tests")
        ET.SubElement(case, "error", message=_one_line(manifest.missing[host]))
    if judged := [_NOT_JUDGED] if manifest.lacks_judgement else manifest.gates:
        _add_gates(root, judged, opinion)
    ET.indent(root)
    return ET.tostring(root, encoding="unicode", xml_declaration=True) + "\n"


def _add_faults(root: ET.Element, manifest: Manifest) -> None:
    count = str(len(manifest.faults))
    suite = ET.SubElement(root, "testsuite", name="faulty drives", tests=count, failures=count, errors="0", skipped="0")
    for test in manifest.tests:
        wrong = test.integrity and test.integrity.wrong_data
        for fault in test.faults:
            case = ET.SubElement(suite, "testcase", classname=f"{fault.host}.{fault.drive}", name="keeps its data")
            failure = ET.SubElement(case, "failure", type=test.outcome, message=_one_line(str(fault)))
            lines = [block.describe() for block in wrong.blocks] if wrong else []
            failure.text = "\n".join(map(_one_line, [*lines, f"The evidence is in raw/{test.folder}."]))


def _add_gates(root: ET.Element, gates: list[GateResult], opinion: SecondOpinion | None) -> None:
    """JUnit has nothing between a pass and a failure, so an inconclusive gate is a failure of that type."""
    statuses = [gate.status for gate in gates]
    counts = {
        "tests": len(gates),
        "failures": statuses.count("failed") + statuses.count("inconclusive"),
        "errors": 0,
        "skipped": statuses.count("skipped"),
    }
    suite = ET.SubElement(root, "testsuite", {name: str(count) for name, count in counts.items()}, name="gates")
    for gate in gates:
        case = ET.SubElement(suite, "testcase", classname="gates", name=gate.title)
        if gate.status != "passed":
            lines = list(map(_one_line, gate.reasons or gate.notes))
            lead = "Inconclusive: " if gate.status == "inconclusive" else ""
            kind: dict[str, str] = {"type": gate.status} if gate.reasons else {}
            ET.SubElement(case, _ELEMENTS[gate.status], kind, message=lead + lines[0]).text = "\n".join(lines)
        if notes := [*([f"Judged {opinion}."] if opinion else []), *gate.notes]:
            ET.SubElement(case, "system-out").text = "\n".join(map(_one_line, notes))


def _one_line(text: str) -> str:
    return "".join(filter(str.isprintable, text.replace("\n", " ")))


def render_markdown(results: Results, opinion: SecondOpinion | None) -> str:
    manifest = results.manifest
    blocks = (
        f"## {_text(summary.title(manifest))}: {_text(describe(manifest, opinion))}",
        f"Run {_text(manifest.run_id)}",
        _list(summary.fault_lines(manifest)),
        _list(summary.integrity(manifest)),
        _list(summary.health(manifest)),
        _list(summary.problems(manifest)),
        _list(summary.gates(manifest)),
        _list(summary.drives(manifest)),
        _list(summary.acceptance(manifest)),
        _list(summary.unpublished(manifest)),
        _table(summary.table(results, with_warnings=True)),
        _list(summary.warnings(manifest)),
    )
    return "\n\n".join(filter(None, blocks)) + "\n"


def _text(value: object) -> str:
    return _MARKUP.sub(r"\\\1", " ".join(str(value).split()))


def _list(lines: Iterable[str]) -> str:
    return "\n".join(f"  - {_text(line)}" if line.startswith(" ") else f"- {_text(line)}" for line in lines)


def _table(table: Table) -> str:
    rule = ("---:" if heading in table.numeric else "---" for heading in table.headings)
    return "\n".join(
        f"| {' | '.join(cells)} |" for cells in (table.headings, rule, *(map(_text, row) for row in table.rows))
    )
