"""report.html: one file, with no scripts and nothing to fetch."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import jinja2

from ...module_utils import display
from ..results.manifest import TestRecord
from . import charts, facts, series, summary
from .facts import Table
from .summary import Results


@dataclass(frozen=True)
class Section:
    """One workload. Charts are SVG, in pairs: preconditioning, then the measured steps."""

    title: str
    description: str
    charts: list[str]
    points: Table
    noted: int


def render(results: Results) -> str:
    manifest = results.manifest
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html.j2").render(
        manifest=manifest,
        title=summary.title(manifest),
        summary=Table(summary.HEADINGS, list(summary.rows(results)), summary.NUMERIC),
        warnings=summary.warnings(manifest),
        problems=summary.problems(manifest),
        sections=list(_sections(results)),
        hosts=facts.hosts(manifest),
        devices=facts.devices(manifest),
        settings=facts.settings(manifest),
        formats=facts.formats(manifest),
        conditions=facts.conditions(manifest),
    )


def _sections(results: Results) -> Iterator[Section]:
    all_series = series.of_tests(results.manifest)
    intervals = series.preconditioning(results.run)
    groups: dict[tuple[int, str], list[TestRecord]] = {}
    for test in results.manifest.tests:
        groups.setdefault((test.item, test.workload), []).append(test)
    for (item, workload), tests in groups.items():
        is_repeated = sum(name == workload for _, name in groups) > 1
        heading = charts.Heading(f"{workload} (test {item + 1})" if is_repeated else workload, tests[0].shortened)
        curves = [(all_series[test.id], intervals[test.id]) for test in tests if test.id in intervals]
        sweeps = [(all_series[test.id], rows) for test in tests if (rows := results.measured(test))]
        drawn = []
        for metric in series.METRICS:
            drawn += [charts.over_time(heading, metric, curves)] if curves else []
            drawn += [charts.over_loads(heading, metric, sweeps)] if sweeps else []
        points = facts.points(results, {test.id: all_series[test.id].label for test in tests})
        noted = sum(bool(row[-1]) for row in points.rows)
        yield Section(heading.workload, _describe(results, tests), drawn, points, noted)


def _describe(results: Results, tests: list[TestRecord]) -> str:
    rows = [row for test in tests for row in results.measured(test)]
    if not rows:
        return "No step was measured."
    first = rows[0]
    mix = [part.split("/") for part in str(first["size_mix"] or "").split(":") if part]
    sizes = ", ".join(f"{share}% {display.size(int(size))}" for size, share in mix)
    shares = " and ".join(dict.fromkeys(f"{row['read_pct']}%" for row in rows))
    before = {row["read_pct"] for test in tests for row in results.points[test.id] if row["phase"] == "precondition"}
    return (
        f"{str(first['access']).capitalize()} I/O of {sizes or display.size(int(str(first['block_size'])))}, "
        f"measured with {shares} reads"
        + "".join(f" after preconditioning with {share}% reads" for share in before)
        + "."
    )
