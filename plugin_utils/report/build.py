"""Writing a report's files."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from ...module_utils import atomic
from ..results.folder import RunFolder
from . import junit, page, summary
from .charts.export import FORMATS
from .contents import Contents
from .results import Results


def build(runs: list[RunFolder], report: Path | None = None) -> str:
    """Return the summary for the terminal. Without `report`, the page and junit.xml go to the first run's folder."""
    results = Results.read(runs)
    if report is None:
        report = runs[0].path / "report.html"
        atomic.write_text(runs[0].path / "junit.xml", junit.render(results.manifest))
    contents = Contents.of(results)
    atomic.write_text(report, page.render(results, contents))
    count = sum(map(len, contents.findings.values()))
    findings = f", with {count} finding{'s' * (count > 1)}" * bool(count)
    return f"{summary.text(results)}\n\nReport{findings}: {report}"


def export(runs: list[RunFolder], folder: Path, formats: Iterable[str]) -> str:
    contents = Contents.of(Results.read(runs))
    folder.mkdir(parents=True, exist_ok=True)
    for name in formats:
        for chart in contents.charts:
            (folder / f"{contents.anchors[chart.name]}.{name}").write_bytes(FORMATS[name](chart))
    return f"Wrote {len(contents.charts)} charts to {folder}"
