"""Writing a run's report files."""

from __future__ import annotations

from ...module_utils import atomic
from ..results.folder import RunFolder
from . import junit, page, summary
from .results import Results


def build(run: RunFolder) -> str:
    """Write report.html and junit.xml, and return the summary for the terminal."""
    results = Results.read(run)
    report = run.path / "report.html"
    atomic.write_text(run.path / "junit.xml", junit.render(results.manifest))
    atomic.write_text(report, page.render(results))
    return f"{summary.text(results)}\n\nReport: {report}"
