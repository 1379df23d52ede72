"""The report's sections, charts and findings, before they are a page or files."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ..analysis import summary
from ..analysis.results import Results, Table
from ..methods.integrity import INTEGRITY
from ..methods.matrix import MATRIX
from . import facts, findings, overview, selection, series
from .charts import Chart, Theme
from .findings import Finding
from .sections import SECTIONS, datasheet, integrity, latency, matrix, telemetry, timeline
from .sections.group import Block, Charts, Group
from .series import Series
from .standing import Standing
from .style import Publication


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


@dataclass
class Contents:
    """What a page shows. `devices` has the name of each series or band that can be hidden, by its first look.

    Only a large run has a `standing`.
    """

    theme: Theme
    devices: dict[int, str]
    headline: list[Chart] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    members: list[Series] = field(default_factory=list)
    standing: Standing | None = None
    publication: Publication = field(default_factory=Publication)

    @classmethod
    def from_results(cls, results: Results, publication: Publication | None = None) -> Contents:
        publication = publication or Publication()
        members, theme = series.styled(results, series.make_series(results), publication)
        standing = Standing.from_results(results) if summary.is_large(results.manifest) else None
        groups = list(_groups(results, members, theme, standing))
        firsts = {theme.style(one.look).number: one for one in reversed(members)}
        devices = {one.look: theme.style(one.look).band or one.context for _, one in sorted(firsts.items())}
        contents = cls(theme, devices, members=members, standing=standing, publication=publication)
        contents.headline = contents._without_single_values(overview.headline(groups, theme))
        if blocks := integrity.describe_faults(results.manifest):
            contents.sections.append(Section("Wrong data", "wrong-data", blocks))
        if blocks := datasheet.section(results, members, theme):
            contents._add(Section("Claimed against measured", "claims", blocks), [])
        # A group keeps the intervals that it has selected, and a copy lets go of them after its section.
        for number, group in enumerate(map(replace, groups), 1):
            section = Section(group.name, f"workload-{number}", _blocks(group), facts.points(results, group.members))
            contents._add(section, findings.find_all(group))
        if blocks := integrity.describe_health(results.manifest):
            contents.sections.append(Section("Health", "health", blocks))
        contents.findings = _ranked(contents.findings)
        if not contents.headline:
            contents._lead_with_the_course()
        return contents

    @property
    def charts(self) -> list[Chart]:
        return [*self.headline, *(chart for section in self.sections for chart in section.charts)]

    def anchors(self) -> dict[int, str]:
        """Return each chart's place in the page, which also names its files, by the chart's `id`."""
        names = ((chart, slug(f"{chart.title.text} {chart.title.subtitle}")) for chart in self.charts)
        return {id(chart): f"{number:03}-{name}" for number, (chart, name) in enumerate(names, 1)}

    def _lead_with_the_course(self) -> None:
        """Move the first chart over time to the top of a page that has no other chart there, such as a soak's."""
        blocks = (block for section in self.sections for block in section.blocks if isinstance(block, Charts))
        if first := next((one for one in blocks if one.caption.startswith(timeline.CAPTION) and one.charts), None):
            self.headline.append(first.charts.pop(0))

    def _is_asked_for(self, chart: Chart) -> bool:
        return self.publication.asks_for(chart.whole_title)

    def _without_single_values(self, drawn: list[Chart]) -> list[Chart]:
        return [one for one in drawn if not selection.has_one_value(one) or self._is_asked_for(one)]

    def _add(self, section: Section, found: list[Finding]) -> None:
        """Add a section with its findings, and with those of their charts that are worth their place.

        Each finding then points to the chart that has its figures, wherever that is.
        """
        behind = Charts(list({id(one.chart): one.chart for one in found}.values()), "Behind the findings")
        whole = [
            replace(block, charts=self._without_single_values(block.charts)) if isinstance(block, Charts) else block
            for block in section.blocks
        ]
        groups = [block for block in (*whole, behind) if isinstance(block, Charts)]
        published = {id(chart) for block in groups if block.are_published for chart in block.charts}
        repeats = selection.find_repeats(self.headline, [one for block in groups for one in block.charts], published)
        for one in (one for block in groups for one in block.charts if id(one) in repeats):
            if self._is_asked_for(one) and one.name != repeats[id(one)].name:
                del repeats[id(one)]
        for block in groups:
            block.charts[:] = [one for one in block.charts if id(one) not in repeats]
        self.sections.append(replace(section, blocks=[*whole, behind]))
        self.findings += [replace(one, chart=repeats.get(id(one.chart), one.chart)) for one in found]


def _blocks(group: Group) -> list[Block]:
    method = group.members[0].test.method
    return [
        *group.describe_swings(),
        *SECTIONS[method](group),
        *latency.section(group),
        *(matrix.closing(group) if method == MATRIX else []),
        *timeline.section(group),
        *telemetry.efficiency_section(group),
        summary.spread_table(group.measured),
        integrity.tabulate_passes((one for one in group.members if one.test.method != INTEGRITY), "Verify"),
    ]


def slug(text: str) -> str:
    """Return the start of a text as it can stand in the name of a file."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:80].strip("-")


def _ranked(found: list[Finding]) -> list[Finding]:
    """Sort by weight. Each further finding of one kind counts half, so that the first few say different things."""
    seen: Counter[str] = Counter()
    weighed = []
    for finding in sorted(found, key=lambda one: -one.weight):
        weighed.append((finding.weight / 2 ** min(seen[finding.kind], 20), finding))
        seen[finding.kind] += 1
    return [finding for _, finding in sorted(weighed, key=lambda pair: -pair[0])]


def _groups(results: Results, members: list[Series], theme: Theme, standing: Standing | None) -> Iterator[Group]:
    groups: dict[tuple[str, int], list[Series]] = {}
    for member in members:
        groups.setdefault(results.merger.case_of(member.test), []).append(member)
    counts = Counter(case for case, _ in groups)
    for (case, _), group in groups.items():
        item = results.merger.item_of(group[0].test)
        yield Group(f"{case} (test {item + 1})" if counts[case] > 1 else case, group, results, theme, standing)
