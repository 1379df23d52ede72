"""The tests that one section compares, and the charts and tables that sections share."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import polars as pl

from ....module_utils import display
from ...results.columns import Row
from .. import charts, series, words
from ..charts import Axis, Curve, Title
from ..results import Results, Table
from ..series import Metric, Series


@dataclass(frozen=True)
class Charts:
    svgs: list[str]


@dataclass(frozen=True)
class Listing:
    caption: str
    items: list[str]


# A string is a paragraph.
Block = Charts | Table | Listing | str


def figures(*drawn: list[str]) -> Charts:
    return Charts([svg for chart in drawn for svg in chart])


@dataclass(frozen=True)
class Group:
    """One case of one item in the campaign's `tests`, on each device and in each format."""

    name: str
    members: list[Series]
    results: Results
    all_intervals: dict[str, pl.DataFrame]

    def title(self, text: str, detail: str = "") -> Title:
        shortened = " (shortened method)" if self.members[0].test.shortened else ""
        return Title(text, ", ".join(filter(None, (self.name, detail))) + shortened)

    def averages(self, member: Series, **wanted: object) -> list[Row]:
        return _matching(self.results.measured(member.test), wanted)

    def points(self, member: Series, **wanted: object) -> list[Row]:
        return _matching(self.results.points[member.test.id], {"status": "ok", **wanted})

    def intervals(self, phase: str | None = None) -> list[tuple[Series, pl.DataFrame]]:
        """Without a phase, `elapsed_s` runs on through all."""
        found = []
        for member in (member for member in self.members if member.test.id in self.all_intervals):
            frame = self.all_intervals[member.test.id]
            began = (pl.col("time") - pl.col("duration_s")).min()
            frame = frame.filter(phase=phase) if phase else frame.with_columns(elapsed_s=pl.col("time") - began)
            found += [(member, frame)] if frame.height else []
        return found

    def over_time(self, metric: Metric, data: list[tuple[Series, pl.DataFrame]], what: str = "") -> list[str]:
        longest = max((frame["elapsed_s"][-1] for _, frame in data), default=0)
        unit, seconds = ("hours", 3600) if longest > 7200 else ("minutes", 60) if longest > 300 else ("seconds", 1)
        scaled = [(member, frame.with_columns(x=pl.col("elapsed_s") / seconds)) for member, frame in data]
        return self.over_x(metric, scaled, Axis(f"{what} time ({unit})".strip().capitalize()), what)

    def over_x(self, metric: Metric, data: list[tuple[Series, pl.DataFrame]], x: Axis, detail: str = "") -> list[str]:
        """The frames have the column `x`."""
        scale = pl.col(metric.column) / metric.divisor
        curves = [
            Curve(member.label, member.look, list(series.thinned(frame.with_columns(scale), metric.column, "x")))
            for member, frame in data
        ]
        return charts.lines(self.title(metric.title, detail), x, Axis(metric.unit), curves)

    def compared(
        self, metric: Metric, x: Axis, place: Callable[[Row], str], detail: str, **wanted: object
    ) -> list[str]:
        """The averages of all members: a line across many places, or bars for a few."""
        curves = [
            Curve(member.label, member.look, [(place(row), metric.of(row)) for row in self.averages(member, **wanted)])
            for member in self.members
        ]
        draw = charts.lines if max(len(curve.points) for curve in curves) > 2 else charts.bars
        return draw(self.title(metric.title, detail), x, Axis(metric.unit), [one for one in curves if one.points])

    def results_table(self, caption: str, metrics: Iterable[Metric], prefix: str = "") -> Table:
        """A row for each average whose phase starts with `prefix`."""
        columns = {f"{metric.title} ({metric.unit})": metric for metric in metrics}
        rows: list[tuple[object, ...]] = [
            (member.name, words.result(row), *(words.number(metric.of(row)) for metric in columns.values()))
            for member in self.members
            for row in self.averages(member)
            if str(row["phase"]).startswith(prefix)
        ]
        return Table(("Series", "Load", *columns), rows, tuple(columns), caption)

    def description(self) -> str:
        """Of a section with one workload."""
        rows = [row for member in self.members for row in self.averages(member)]
        if not rows:
            return "No step was measured."
        mix = [part.split("/") for part in str(rows[0]["size_mix"] or "").split(":") if part]
        sizes = ", ".join(f"{share}% {display.size(int(size))}" for size, share in mix)
        shares = " and ".join(dict.fromkeys(f"{row['read_pct']}%" for row in rows))
        before = {row["read_pct"] for member in self.members for row in self.points(member, phase="precondition")}
        return (
            f"{str(rows[0]['access']).capitalize()} I/O of {sizes or display.size(int(str(rows[0]['block_size'])))}, "
            f"measured with {shares} reads"
            + "".join(f" after preconditioning with {share}% reads" for share in before)
            + "."
        )


def _matching(rows: list[Row], wanted: dict[str, object]) -> list[Row]:
    return [row for row in rows if all(row[column] == value for column, value in wanted.items())]
