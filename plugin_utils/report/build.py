"""Writing a report's files: the page, and each chart by itself."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path

import vl_convert

from ...module_utils.schema import display
from ...module_utils.system import atomic
from .. import garbage
from ..analysis import summary
from ..analysis.results import Results
from ..run.folder import RunFolder
from . import report_page, verdict
from .charts.model import Chart
from .contents import Contents
from .excerpts import Excerpts, chart_as_csv
from .style import Publication

_PNG_SCALE = 2


@garbage.left_alone()
def build(runs: list[RunFolder], report: Path | None = None, publication: Publication | None = None) -> str:
    """Return the summary for the terminal. Without `report`, the page and the verdict go to the first run's folder."""
    results = Results.read(runs)
    if report is None:
        report = runs[0].path / "report.html"
        verdict.write(runs[0], results)
    contents = Contents.from_results(results, publication)
    excerpts = Excerpts(contents, report.with_name(f"{report.stem}-in-full"))
    text = report_page.render(results, contents, publication.title if publication else None, excerpts)
    excerpts.write()
    atomic.write_text(report, text)
    findings = f", with {display.count(len(contents.findings), 'finding')}" if contents.findings else ""
    return f"{summary.text(results)}\n\nReport{findings}: {report}"


def export(runs: list[RunFolder], folder: Path, formats: Iterable[str], publication: Publication) -> str:
    contents = Contents.from_results(Results.read(runs), publication)
    anchors = contents.anchors()
    charts = {anchors[id(chart)]: chart for chart in contents.charts}
    chosen = publication.chosen({name: (name, one.whole_title) for name, one in charts.items()})
    folder.mkdir(parents=True, exist_ok=True)
    for ending in formats:
        for name in chosen:
            (folder / f"{name}.{ending}").write_bytes(FORMATS[ending](charts[name]))
    return f"Wrote {display.count(len(chosen), 'chart')} to {folder}"


FORMATS: dict[str, Callable[[Chart], bytes]] = {
    "svg": lambda chart: vl_convert.vegalite_to_svg(chart.whole_spec()).encode(),
    "png": lambda chart: vl_convert.vegalite_to_png(chart.whole_spec(), scale=_PNG_SCALE),
    "csv": lambda chart: chart_as_csv(chart).encode(),
}
