"""Writing a report's files: the page, junit.xml, summary.md for a pipeline, and each chart by itself."""

from __future__ import annotations

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from xml.etree import ElementTree as ET

import vl_convert

from ...module_utils.schema import display
from ...module_utils.schema.errors import LabError
from ...module_utils.system import atomic
from ..analysis import gates, summary
from ..analysis.results import FOR_GATES, Results, Table
from ..results import store
from ..run.folder import RunFolder
from ..run.manifest import GateResult, Manifest
from . import page
from .charts.model import Chart
from .contents import Contents
from .style import Publication

_ELEMENTS = {"failed": "failure", "skipped": "skipped", "interrupted": "error", "pending": "error", "running": "error"}

_MARKUP = re.compile(r"([\\`*_\[\]<>|&~$@#!])")

_PNG_SCALE = 2


def build(runs: list[RunFolder], report: Path | None = None, publication: Publication | None = None) -> str:
    """Return the summary for the terminal. Without `report`, the page and the verdict go to the first run's folder."""
    results = Results.read(runs)
    if report is None:
        report = runs[0].path / "report.html"
        write_verdict(runs[0], results)
    contents = Contents.from_results(results, publication)
    atomic.write_text(report, page.report(results, contents, publication.title if publication else None))
    findings = f", with {display.count(len(contents.findings), 'finding')}" if contents.findings else ""
    return f"{summary.text(results)}\n\nReport{findings}: {report}"


def judge(run: RunFolder) -> None:
    """Hold a run against its own gates and baseline, and keep the outcome in its manifest."""
    if wanted := run.manifest().campaign.gates:
        results = Results.read([run], FOR_GATES)
        try:
            judged = gates.judge(results, wanted, results.manifest.baseline, run)
        except LabError as error:
            judged = [GateResult(title="all gates", status="failed", failures=[f"They cannot be judged: {error}"])]
        with run.editing() as manifest:
            manifest.note_gates(judged)


def write_verdict(run: RunFolder, results: Results) -> None:
    atomic.write_text(run.path / "junit.xml", render_junit(results.manifest))
    atomic.write_text(run.path / "summary.md", render_markdown(results))


def refresh_verdict(run: RunFolder) -> None:
    """Write junit.xml and summary.md again if the run has them, since they say what InfluxDB lacks."""
    if run.is_writable and (run.path / "junit.xml").exists():
        write_verdict(run, Results.read([run], FOR_GATES))


def export(runs: list[RunFolder], folder: Path, formats: Iterable[str], publication: Publication) -> str:
    contents = Contents.from_results(Results.read(runs), publication)
    anchors = contents.anchors()
    charts = {anchors[id(chart)]: chart for chart in contents.charts}
    chosen = publication.chosen(
        {name: (name, f"{one.title.text}, {one.title.subtitle}") for name, one in charts.items()}
    )
    folder.mkdir(parents=True, exist_ok=True)
    for ending in formats:
        for name in chosen:
            (folder / f"{name}.{ending}").write_bytes(FORMATS[ending](charts[name]))
    return f"Wrote {display.count(len(chosen), 'chart')} to {folder}"


def render_junit(manifest: Manifest) -> str:
    outcomes = [_ELEMENTS.get(test.status) for test in manifest.tests]
    every = [*outcomes, *["error"] * len(manifest.absent())]
    counts = {name: str(every.count(name.removesuffix("s"))) for name in ("failures", "errors", "skipped")}
    unpublished = {test.id for test in manifest.unpublished()}
    root = ET.Element("testsuites")
    suite = ET.SubElement(root, "testsuite", counts, name=summary.title(manifest), tests=str(len(every)))
    for test, outcome in zip(manifest.tests, outcomes, strict=True):
        name = f"{test.method} {test.workload} {test.setup}{test.which_repeat}"
        case = ET.SubElement(suite, "testcase", classname=f"{test.host}.{test.device}", name=name)
        if test.started and test.ended:
            case.set("time", f"{max(0.0, (test.ended - test.started).total_seconds()):.3f}")
        if outcome:
            ET.SubElement(case, outcome, message=_one_line(test.reason or manifest.missing.get(test.host, test.status)))
        remarks = [*test.warnings, *(f"Departure from SNIA: {departure}" for departure in test.departures)]
        if test.id in unpublished:
            remarks.append("Not published: InfluxDB lacks this test.")
        if remarks:
            ET.SubElement(case, "system-out").text = "\n".join(remarks)
    for host in manifest.absent():
        case = ET.SubElement(suite, "testcase", classname=host, name="all tests")
        ET.SubElement(case, "error", message=_one_line(manifest.missing[host]))
    if manifest.gates:
        _add_gates(root, manifest.gates)
    ET.indent(root)
    return ET.tostring(root, encoding="unicode", xml_declaration=True) + "\n"


def _add_gates(root: ET.Element, gates: list[GateResult]) -> None:
    statuses = [gate.status for gate in gates]
    counts = {
        "tests": len(gates),
        "failures": statuses.count("failed"),
        "errors": 0,
        "skipped": statuses.count("skipped"),
    }
    suite = ET.SubElement(root, "testsuite", {name: str(count) for name, count in counts.items()}, name="gates")
    for gate in gates:
        case = ET.SubElement(suite, "testcase", classname="gates", name=gate.title)
        if gate.status != "passed":
            lines = list(map(_one_line, gate.failures or gate.notes))
            ET.SubElement(case, _ELEMENTS[gate.status], message=lines[0]).text = "\n".join(lines)
        if gate.notes:
            ET.SubElement(case, "system-out").text = "\n".join(map(_one_line, gate.notes))


def _one_line(text: str) -> str:
    return "".join(filter(str.isprintable, text.replace("\n", " ")))


def render_markdown(results: Results) -> str:
    manifest = results.manifest
    blocks = (
        f"## {_text(summary.title(manifest))}: {summary.verdict(manifest)}",
        f"Run {_text(manifest.run_id)}",
        _list(summary.problems(manifest)),
        _list(summary.gates(manifest)),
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


def _csv(chart: Chart) -> bytes:
    """Return the points that are drawn as CSV. A long series is thinned as in the chart."""
    text = io.StringIO()
    lists = list(chart.columns)[1:]
    points = (
        (row["series"], *point) for row in chart.rows for point in itertools.zip_longest(*(row[name] for name in lists))
    )
    lines = (chart.columns.values(), *points)
    csv.writer(text, lineterminator="\n").writerows(map(store.cell, line) for line in lines)
    return text.getvalue().encode()


FORMATS: dict[str, Callable[[Chart], bytes]] = {
    "svg": lambda chart: vl_convert.vegalite_to_svg(chart.whole_spec()).encode(),
    "png": lambda chart: vl_convert.vegalite_to_png(chart.whole_spec(), scale=_PNG_SCALE),
    "csv": _csv,
}
