"""Writing a report's files."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from ...module_utils.schema import display
from ...module_utils.schema.errors import LabError
from ...module_utils.system import atomic
from ..analysis import gates, summary
from ..analysis.results import FOR_GATES, Results
from ..runs.folder import RunFolder
from ..runs.manifest import GateResult
from . import junit, markdown, page
from .charts.export import FORMATS
from .contents import Contents
from .publishing import Publication


def build(runs: list[RunFolder], report: Path | None = None, publication: Publication | None = None) -> str:
    """Return the summary for the terminal. Without `report`, the page and the verdict go to the first run's folder."""
    results = Results.read(runs)
    if report is None:
        report = runs[0].path / "report.html"
        write_verdict(runs[0], results)
    contents = Contents.of(results, publication)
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
    atomic.write_text(run.path / "junit.xml", junit.render(results.manifest))
    atomic.write_text(run.path / "summary.md", markdown.render(results))


def refresh_verdict(run: RunFolder) -> None:
    """Write junit.xml and summary.md again if the run has them, since they say what InfluxDB lacks."""
    if run.is_writable and (run.path / "junit.xml").exists():
        write_verdict(run, Results.read([run], FOR_GATES))


def export(runs: list[RunFolder], folder: Path, formats: Iterable[str], publication: Publication) -> str:
    contents = Contents.of(Results.read(runs), publication)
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
