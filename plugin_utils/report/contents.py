"""The report's sections, charts and findings, before they are a page or files."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..analysis import spread
from ..analysis.results import Results, Table
from . import claims, facts, findings, series
from .charts import Chart
from .sections import SECTIONS, efficiency, health, latency
from .sections.group import Block, Charts, Group
from .series import Series


@dataclass(frozen=True)
class Section:
    title: str
    anchor: str
    blocks: list[Block]
    points: Table | None = None

    @property
    def noted(self) -> int:
        return sum(bool(row[-1]) for row in self.points.rows) if self.points else 0

    @property
    def charts(self) -> list[Chart]:
        return [chart for block in self.blocks if isinstance(block, Charts) for chart in block.charts]


@dataclass(frozen=True)
class Finding:
    """A sentence for the report's list of findings.

    `chart` is the name of the one that shows it.
    """

    text: str
    caution: str
    chart: str


@dataclass
class Contents:
    """The sections and findings of a report.

    `findings` are by kind. `anchors`, by a chart's name, are also the names of its files.
    """

    series: list[Series]
    sections: list[Section] = field(default_factory=list)
    findings: dict[str, list[Finding]] = field(default_factory=dict)
    anchors: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, results: Results) -> Contents:
        contents = cls(series.of_tests(results), findings={rule.heading: [] for rule in findings.RULES})
        if blocks := claims.section(results, contents.series):
            contents.sections.append(Section("Claimed against measured", "claims", blocks))
        for number, group in enumerate(_groups(results, contents.series), 1):
            own = SECTIONS[group.members[0].test.method](group)
            repeats = spread.table((member.test for member in group.members), results.measured)
            blocks = [*own, latency.charts_of(group), health.charts_of(group), *efficiency.section(group), repeats]
            section = Section(group.name, f"workload-{number}", blocks, facts.points(results, group.members))
            contents.sections.append(section)
            contents._add_findings(group, section)
        contents.findings = {heading: found for heading, found in contents.findings.items() if found}
        for number, chart in enumerate(contents.charts, 1):
            slug = re.sub(r"[^a-z0-9]+", "-", f"{chart.title.subtitle} {chart.title.text}".lower())[:80].strip("-")
            contents.anchors[chart.name] = f"{number:03}-{slug}"
        return contents

    @property
    def charts(self) -> list[Chart]:
        return [chart for section in self.sections for chart in section.charts]

    def _add_findings(self, group: Group, section: Section) -> None:
        """A finding whose chart the section lacks brings it along."""
        brought = Charts([], "Behind the findings")
        section.blocks.append(brought)
        for rule in findings.RULES:
            found = list(rule.find(group))
            if found and (drawn := rule.chart(group)):
                chart = drawn[0]
                if chart.name not in (one.name for one in section.charts):
                    brought.charts.append(chart)
                self.findings[rule.heading] += [
                    Finding(f"{group.name}: {one.text}", one.caution(), chart.name) for one in found
                ]


def _groups(results: Results, members: list[Series]) -> Iterator[Group]:
    groups: dict[tuple[str, int], list[Series]] = {}
    for member in members:
        groups.setdefault(results.merger.group_of(member.test), []).append(member)
    counts = Counter(case for case, _ in groups)
    for (case, _), group in groups.items():
        item = results.merger.item_of(group[0].test)
        yield Group(f"{case} (test {item + 1})" if counts[case] > 1 else case, group, results)
