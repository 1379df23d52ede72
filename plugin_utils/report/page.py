"""report.html: one file, with no scripts and nothing to fetch."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import jinja2

from . import facts, series, spread, summary
from .results import Results, Table
from .sections import SECTIONS
from .sections.group import Block, Group
from .series import Series


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[Block]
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
        summary=summary.table(results),
        warnings=summary.warnings(manifest),
        history=summary.history(manifest),
        problems=summary.problems(manifest),
        sections=list(_sections(results)),
        hosts=facts.hosts(manifest),
        devices=facts.devices(manifest),
        volumes=facts.volumes(manifest),
        settings=facts.settings(manifest),
        formats=facts.formats(manifest),
        conditions=facts.conditions(manifest),
    )


def _sections(results: Results) -> Iterator[Section]:
    intervals = series.intervals(results.run, results.manifest)
    groups: dict[tuple[int, str], list[Series]] = {}
    for member in series.of_tests(results.manifest).values():
        groups.setdefault((member.test.item, member.test.case), []).append(member)
    for (item, case), members in groups.items():
        name = f"{case} (test {item + 1})" if sum(other == case for _, other in groups) > 1 else case
        blocks = SECTIONS[members[0].test.method](Group(name, members, results, intervals))
        repeats = spread.table((member.test for member in members), results.measured)
        points = facts.points(results, members)
        yield Section(name, [*blocks, repeats], points, sum(bool(row[-1]) for row in points.rows))
