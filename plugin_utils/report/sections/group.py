"""The tests that one section compares, and the charts and tables that sections share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter

import polars as pl

from ... import cautions
from ...analysis import trust, words
from ...analysis.results import Results, Table
from ...methods import precondition
from ...results import frames
from ...results.columns import TABLES
from ...results.metrics import BANDWIDTH, IOPS, Metric
from ...results.result import Result
from ...run import migrations
from .. import charts, series
from ..charts import Axis, Chart, Curve, Theme, Title
from ..selection import TitleOfResults, steps_of
from ..series import Series
from ..standing import Standing

_MOST_SINGLED_OUT = 4
# By method: the phase that goes from the erased drive to its steady level, and its name in charts.
_SETTLING = {
    "enterprise": ("precondition", "preconditioning"),
    "matrix": ("precondition", "preconditioning"),
    "shared": ("fixed", "fixed load"),
    "snia-wsat": ("measure", ""),
}


@dataclass(frozen=True)
class Charts:
    """The `caption` names these charts in the page's menu. They `are_published` if they are a method's own."""

    charts: list[Chart]
    caption: str = ""
    are_published: bool = False


@dataclass(frozen=True)
class Listing:
    caption: str
    items: list[str]


# A string is a paragraph.
Block = Charts | Table | Listing | str
Frames = list[tuple[Series, pl.DataFrame]]


def curve_of_results(
    label: str, look: int, results: list[Result], metric: Metric, place: Callable[[Result], str | float]
) -> Curve:
    """Return a curve with a point for each result, which has that result's note and error."""
    points = [(place(one), one.figure(metric)) for one in results]
    return Curve(label, look, points, words.notes(results), errors=[one.error(metric) for one in results])


def figures(caption: str, *drawn: list[Chart]) -> Charts:
    """Gather charts that a published method calls for."""
    return Charts([chart for some in drawn for chart in some], caption, are_published=True)


@dataclass(frozen=True)
class Group:
    """One case of one item in the campaign's `tests`, on each device and in each format."""

    name: str
    members: list[Series]
    results: Results
    theme: Theme
    standing: Standing | None = None
    _intervals: dict[tuple[str | None, bool], Frames] = field(default_factory=dict, init=False)

    def title(
        self,
        figure: str,
        detail: str = "",
        rows: list[Result] | None = None,
        table: str = "averages",
        *,
        about: list[Result] | None = None,
    ) -> Title:
        """Return the title of a chart that shows these results, or all. It stands alone, with their cautions.

        It names what they have in common, or what those have that it is `about`.
        """
        rows = rows or self.measured
        by_test = trust.marks_by_test(rows)
        counts = Counter(code for test, marks in by_test for code in marks.codes if code in test.cautions)
        doubts = [
            cautions.explain(code) + (f" in {count} of {len(by_test)} tests" if count < len(by_test) else "")
            for code, count in counts.items()
        ]
        codes = trust.Marks.joined(marks for _, marks in by_test).codes
        merger = self.results.merger
        remarks = ["The settings differ between the runs."] * (merger.case_of(self.members[0].test) in merger.unlike)
        if table != "averages":
            # Such a chart has no hollow points, and the page explains only the cautions of results.
            doubts += [cautions.explain(code) for code in codes if code not in counts]
            if unexplained := [code for code in codes if code not in self._codes]:
                remarks.append(f"Cautions on its steps: {', '.join(cautions.words(unexplained))}.")
        context, timed = self.context(about or rows), words.as_timed(figure, rows)
        remarks += words.explain_timing(rows) if timed == figure and "latency" in figure.lower() else []
        lowered = timed if timed[1:2].isupper() else timed[0].lower() + timed[1:]
        said = context.split(", ")
        below = ", ".join(part for part in (self.name, *detail.split(", ")) if part and part not in (context, *said))
        return TitleOfResults(
            f"{context}: {lowered}", below, tuple(remarks), tuple(doubts), self.theme, table, codes, steps_of(rows)
        )

    def context(self, rows: list[Result]) -> str:
        """Say what some results have in common. A matrix's workload that the campaign has named keeps that name."""
        text, first = words.context(rows) or self.name, rows[0].position if rows else None
        if not first or first.workload not in self.own_workloads or first.workload in text.split(", "):
            return text
        is_one = all(one.position.cell and one.position.workload == first.workload for one in rows)
        return f"{first.workload}, {text}" if is_one else text

    @cached_property
    def own_workloads(self) -> set[str]:
        return {workload.name for run in self.results.runs for workload in run.campaign.workloads}

    @cached_property
    def _codes(self) -> set[str]:
        """Return the cautions of its tests and of their results."""
        results = (one for member in self.members for one in self.results.with_jobs(member.test) if one.is_ok)
        of_tests = {code for member in self.members for code in member.test.cautions}
        return of_tests | {code for one in results for code in one.cautions}

    def steps_in(self, data: Frames) -> list[Result]:
        """Return the points of the steps that these intervals belong to."""
        steps = ((member, set(frame["step"].to_list())) for member, frame in data if "step" in frame.columns)
        return [row for member, own in steps for row in self.results.points[member.test.id] if row.step in own]

    @cached_property
    def measured(self) -> list[Result]:
        return [one for member in self.members for one in self.averages(member)]

    def averages(self, member: Series, phase: str | None = None) -> list[Result]:
        return [one for one in self.results.measured(member.test) if phase in (None, one.phase)]

    def points(self, member: Series, phase: str) -> list[Result]:
        return [one for one in self.results.points[member.test.id] if one.is_ok and one.phase == phase]

    def intervals(self, phase: str | None = None, *, whole: bool = False) -> Frames:
        """Return the intervals of each test.

        Without a phase, `elapsed_s` runs on through all but a fill, or through the `whole` test.
        """
        if (phase, whole) not in self._intervals:
            self._intervals[phase, whole] = self._select_intervals(phase, whole=whole)
        return self._intervals[phase, whole]

    def _select_intervals(self, phase: str | None, *, whole: bool) -> Frames:
        members = [member for member in self.members if member.test.id in self.results.intervals]
        if not members:
            return []
        frame = frames.stack([self.results.intervals[member.test.id] for member in members])
        if not whole:
            left_out = ["fill", precondition.GRADED_PHASE, "wipc", *migrations.VERIFY_PHASES]
            frame = frame.filter(~pl.col("phase").is_in(left_out))
        began = (pl.col("time") - pl.col("duration_s")).min().over(frames.PART)
        frame = frame.filter(phase=phase) if phase else frame.with_columns(elapsed_s=pl.col("time") - began)
        parts = frame.partition_by(frames.PART, as_dict=True, include_key=False)
        return [(members[number], own) for (number,), own in parts.items()]

    def settling(self) -> tuple[Frames, str]:
        """Return the intervals from the erased drive to its steady level, with any graded writes, and their name."""
        phase, what = _SETTLING.get(self.members[0].test.method, ("", ""))
        if not self.intervals(precondition.GRADED_PHASE, whole=True):
            return self.intervals(phase) if phase else [], what
        began = (pl.col("time") - pl.col("duration_s")).min()
        both = (
            (member, frame.filter(pl.col("phase").is_in([precondition.GRADED_PHASE, phase])))
            for member, frame in self.intervals(whole=True)
        )
        return [
            (member, frame.with_columns(elapsed_s=pl.col("time") - began)) for member, frame in both if frame.height
        ], "graded writes and preconditioning"

    @property
    def ranked(self) -> list[Series]:
        """Return the members that may be called faster than others, which a faulty drive never is."""
        return [member for member in self.members if cautions.Code.FAULTY_DRIVE not in member.test.cautions]

    @cached_property
    def singled_out(self) -> list[Series]:
        """Return the members that get charts and tables of their own. In a large run, those are the worst few."""
        if self.standing is None:
            return self.members
        ranks = self.standing.ranks
        return sorted(self.members, key=lambda one: ranks[one.test.host, one.test.device])[:_MOST_SINGLED_OUT]

    def explain_singling_out(self) -> list[Block]:
        """Say that only some members have charts and tables of their own, if that is so."""
        text = (
            f"Charts and tables of a single series are shown for the worst {len(self.singled_out)} of "
            f"{len(self.members):,}. The run's averages.csv, points.csv and histograms.csv have the figures of all."
        )
        return [text] if len(self.singled_out) < len(self.members) else []

    def over_time(self, metric: Metric, data: Frames, what: str = "", scaled_as: Frames | None = None) -> list[Chart]:
        longest = max((frame["elapsed_s"][-1] for _, frame in scaled_as or data), default=0)
        unit, seconds = ("hours", 3600) if longest > 7200 else ("minutes", 60) if longest > 300 else ("seconds", 1)
        return self.over_x(metric, data, Axis(f"Time ({unit})"), what, across=lambda own: own["elapsed_s"] / seconds)

    def over_capacities(self, data: Frames, what: str = "") -> list[Chart]:
        """Return a chart against the capacities written, or nothing for a load that does not write."""
        written = [(member, frame) for member, frame in data if frame["drive_writes"].n_unique() > 1]
        x = Axis("Capacities written")
        return self.over_x(IOPS, written, x, what, "capacities written", across=itemgetter("drive_writes"))

    def over_x(
        self,
        metric: Metric,
        data: Frames,
        x: Axis,
        detail: str = "",
        against: str = "",
        *,
        across: Callable[[pl.DataFrame], pl.Series] = itemgetter("x"),
    ) -> list[Chart]:
        """Return a chart of a metric against the frames' column `x`, or against what `across` makes of each frame."""
        curves, table = [], "intervals" if metric.column in TABLES["intervals"] else "telemetry"
        for member, frame in data:
            whole = series.without_slivers(frame) if metric in (IOPS, BANDWIDTH) else frame
            points = series.thinned(across(whole), whole[metric.column] / metric.divisor)
            curves.append(Curve(member.label, member.look, list(points)))
        return charts.lines(
            self.title(f"{metric.title} against {against or 'time'}", detail, self.steps_in(data), table),
            x,
            Axis(metric.unit),
            curves,
        )

    def compared(
        self,
        metric: Metric,
        x: Axis,
        place: Callable[[Result], str],
        detail: str,
        where: Callable[[Result], bool] = bool,
    ) -> list[Chart]:
        """Chart the averages of all members, as a line across many places or as bars for a few."""
        found = [(member, list(filter(where, self.averages(member)))) for member in self.members]
        curves = [curve_of_results(member.label, member.look, rows, metric, place) for member, rows in found]
        draw = charts.lines if max(len(curve.points) for curve in curves) > 2 else charts.bars
        return draw(
            self.title(metric.title, detail, [row for _, rows in found for row in rows]),
            x,
            Axis(metric.unit),
            [one for one in curves if one.points],
        )

    def results_table(self, caption: str, metrics: Iterable[Metric], prefix: str = "") -> Table:
        """Return a table with a row for each average whose phase starts with `prefix`."""
        columns = {f"{metric.title} ({metric.unit})": metric for metric in metrics}
        rows: list[tuple[object, ...]] = [
            (
                member.name,
                words.name(row),
                *(words.number(row.figure(metric)) for metric in columns.values()),
                trust.marks_on(row),
            )
            for member in self.members
            for row in self.results.with_jobs(member.test)
            if row.is_ok and row.phase.startswith(prefix)
        ]
        return Table(("Series", "Load", *columns, "Warnings"), rows, tuple(columns), caption)

    def describe_swings(self) -> list[Block]:
        """Say how large and how long the swings were of each drive whose writes had any before they were measured."""
        lines = [f"{one.name}: {words.swings(swings)}." for one in self.members if (swings := one.test.swings)]
        return [Listing("Swings of the speed under lasting writes, which the errors allow for", lines)] if lines else []

    def explain_lack_of_results(self) -> str:
        if any(member.test.status == "running" for member in self.members):
            return "The test is still running, and no step has a result yet."
        has_begun = any(member.test.id in self.results.intervals for member in self.members)
        return "No step ran to its end." if has_begun else "No step was measured."

    def description(self) -> str:
        """Describe a section that has one workload."""
        loads = [one.load for one in self.measured]
        if not loads:
            return self.explain_lack_of_results()
        shares = " and ".join(dict.fromkeys(f"{load.read_pct}%" for load in loads))
        before = {one.load.read_pct for member in self.members for one in self.points(member, "precondition")}
        return (
            f"{str(loads[0].access).capitalize()} I/O of {words.sizes(loads[0])}, measured with {shares} reads"
            + "".join(f" after preconditioning with {share}% reads" for share in before)
            + "."
        )
