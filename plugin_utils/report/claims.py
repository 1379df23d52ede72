"""Figures from datasheets beside those that were measured under the conditions that datasheets use."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ..inputs.claims import Claims
from ..results.columns import Row
from . import charts, words
from .charts import GREY, Axis, Curve, Title
from .metrics import BANDWIDTH, IOPS, MEAN, Metric, speed
from .results import Results, Table, caution
from .sections.group import Block, figures
from .series import Series

_NUMERIC = ("Claimed", "Measured", "Share of the claim")
_ONLY = "datasheet only"


@dataclass(frozen=True)
class Figure:
    title: str
    metric: Metric
    fits: Callable[[Row], bool]

    def chosen(self, rows: list[Row]) -> Row | None:
        """Each test's best load, and of those the best, or for random writes the slowest."""
        fitting = (row for row in rows if self.fits(row) and self.metric.of(row))
        ranked = sorted(fitting, key=lambda row: self.metric.of(row) or 0, reverse=self.metric is MEAN)
        bests = list({row["test"]: row for row in ranked}.values())
        is_lowest = self.metric is MEAN or (self.metric is IOPS and any(row["read_pct"] != 100 for row in bests))
        return (min if is_lowest else max)(bests, key=lambda row: self.metric.of(row) or 0, default=None)


def _small(read_pct: int, *, alone: bool = False) -> Callable[[Row], bool]:
    """A burst, and writes with pauses between them, are not what a datasheet means."""
    wanted = {"access": "random", "block_size": 4096, "read_pct": read_pct, "idle_s": None}
    wanted |= {"threads": 1, "queue_depth": 1} if alone else {}
    return lambda row: all(row[key] == wanted[key] for key in wanted) and (read_pct == 100 or row["method"] != "burst")


def _large(read_pct: int) -> Callable[[Row], bool]:
    return lambda row: row["access"] == "sequential" and row["read_pct"] == read_pct and speed(row) is BANDWIDTH


FIGURES = {
    "read_iops": Figure("Random 4 KiB reads", IOPS, _small(100)),
    "write_iops": Figure("Random 4 KiB writes", IOPS, _small(0)),
    "mixed_iops": Figure("Random 4 KiB, 70% reads", IOPS, _small(70)),
    "read_bandwidth": Figure("Sequential reads", BANDWIDTH, _large(100)),
    "write_bandwidth": Figure("Sequential writes", BANDWIDTH, _large(0)),
    "read_latency": Figure("Latency of one 4 KiB read", MEAN, _small(100, alone=True)),
    "write_latency": Figure("Latency of one 4 KiB write", MEAN, _small(0, alone=True)),
}


def section(results: Results, members: list[Series]) -> list[Block]:
    rows: list[tuple[object, ...]] = []
    drawn = []
    for key, figure in FIGURES.items():
        entries = list(_entries(results, members, key))
        if any(curve.is_guide for _, curves, _ in entries for curve in curves):
            rows += [(f"{figure.title} ({figure.metric.unit})", *cells) for cells, _, _ in entries]
            tags = ", ".join(dict.fromkeys(tag for _, _, found in entries for tag in found))
            title = Title(figure.title, "Claimed against measured", (f"Caution: {tags}.",) * bool(tags))
            curves = [curve for _, own, _ in entries for curve in own]
            drawn.append(charts.bars(title, Axis("", "names"), Axis(figure.metric.unit), curves))
    if not rows:
        return []
    return [
        "Pale bars are a datasheet's figures, and were not measured. A measured figure is the best load of a test. Of "
        "several tests the best counts, but for random writes the lowest, since a drive slows down until it is "
        "saturated.",
        Table(("Figure", "Series", *_NUMERIC, "Measured by", "Warnings"), rows, _NUMERIC),
        figures(*drawn),
    ]


def _entries(
    results: Results, members: list[Series], key: str
) -> Iterator[tuple[tuple[str, ...], list[Curve], list[str]]]:
    """A row's cells, its bars and its warnings."""
    figure = FIGURES[key]

    def claim(claims: Claims | None) -> float | None:
        return value / figure.metric.divisor if claims and (value := getattr(claims, key)) else None

    for look, subject in {member.look: member.subject for member in members}.items():
        own = [member for member in members if member.look == look]
        claimed = claim(results.manifest.claims.get(own[0].test.host, {}).get(own[0].test.device))
        bars = [Curve(f"{subject}, claimed", look, [(figure.title, claimed)], is_guide=True)] * bool(claimed)
        row = figure.chosen([row for member in own for row in results.measured(member.test)])
        if not row:
            if claimed:
                yield (subject, words.number(claimed), "", "", "no test measures it", ""), bars, []
            continue
        test = next(member.test for member in own if row in results.measured(member.test))
        value, tags = figure.metric.of(row) or 0, caution(test, [row])
        numbers = (words.number(claimed), words.number(value), f"{value / claimed:.0%}" if claimed else "")
        cells = (subject, *numbers, f"{test.case}, {words.depth(row)}", ", ".join(tags))
        yield cells, [Curve(subject, look, [(figure.title, value)]), *bars], tags
    for rival in results.manifest.rivals:
        if claimed := claim(rival.claimed):
            bar = Curve(f"{rival.name} ({_ONLY})", GREY, [(figure.title, claimed)], is_guide=True)
            yield (bar.label, words.number(claimed), "", "", _ONLY, ""), [bar], []
