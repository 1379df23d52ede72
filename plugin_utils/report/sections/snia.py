"""The sections of SNIA's tests. Each shows convergence, the measurement window and the departures."""

from __future__ import annotations

import math
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import polars as pl

from ....module_utils.schema import display
from ....module_utils.schema.events import SteadyStateResult
from ....module_utils.schema.spec import Tracked
from ....module_utils.steady_state import RULES
from ...analysis import summary, trust, words
from ...analysis.results import Table
from ...results.metrics import BANDWIDTH, IOPS, MAXIMUM, MEAN, METRICS, P99, P9999, P99999, Metric
from ...results.result import Result
from .. import charts
from ..charts import GREY, Axis, Chart, Curve, Title
from ..series import Series
from .group import Block, Group, Listing, curve_of_results, figures

_ROUNDS = Axis("Round", "whole")
_NUMERIC = ("Average", "Range", "Allowed range", "Slope", "Allowed slope")

_AVERAGED = (
    "Figures are averages over the measurement window, and maxima its highest. A mix is reads/writes in percent."
)
_SIZES = Axis("Block size", "names")
_MIXES = Axis("Reads/writes (%)", "names")

_RECOVERED_SHARE = 0.9
_SMOOTHED_INTERVALS = 5

Figure = Callable[[Result], float | None]

_OUTSTANDING = Axis("Outstanding I/Os (threads x depth)", "log")


@dataclass(frozen=True)
class Variable:
    """A tracked figure of one test, with a value for each round, and the `steps` that those are from."""

    member: Series
    name: str
    metric: Metric
    values: list[float]
    steps: list[Result]
    verdict: SteadyStateResult | None

    @property
    def window(self) -> dict[int, float]:
        if not self.verdict or self.verdict.range_excursion is None:
            return {}
        return dict(list(enumerate(self.values, 1))[(self.verdict.window_start or 1) - 1 : self.verdict.window_end])

    def fit(self) -> statistics.LinearRegression:
        return statistics.linear_regression(list(self.window), list(self.window.values()))


def steady_blocks(group: Group) -> list[Block]:
    variables = [variable for member in group.members for variable in _variables(group, member) if variable.values]
    drawn, singled_out = [], {member.test.id for member in group.singled_out}
    for name in dict.fromkeys(variable.name for variable in variables):
        alike = [variable for variable in variables if variable.name == name]
        curves = [Curve(one.member.label, one.member.look, list(enumerate(one.values, 1))) for one in alike]
        drawn.append(
            charts.lines(
                group.title(f"{name} by round", "convergence", _rounds_of(alike), "points", about=group.measured),
                _ROUNDS,
                Axis(alike[0].metric.unit),
                curves,
            )
        )
        drawn += [_window_chart(group, one) for one in alike if one.window and one.member.test.id in singled_out]
    headings = ("Series", "Variable", "Rounds", *_NUMERIC, "Fitted line", "Steady")
    table = Table(headings, list(map(_row, variables)), _NUMERIC, "Steady state")
    return [table, figures("Convergence", *drawn), *group.explain_singling_out(), *departures(group)]


def departures(group: Group) -> Iterator[Block]:
    """Members that depart in the same way share a list."""
    names: dict[tuple[str, ...], list[str]] = {}
    for member in group.members:
        names.setdefault(tuple(member.test.departures), []).append(member.context)
    for items, subjects in names.items():
        caption = f"Departures from SNIA's settings: {'; '.join(dict.fromkeys(subjects))}"
        yield Listing(caption, list(items) or ["None that ssdlab can see. That is no certification."])


def _variables(group: Group, member: Series) -> Iterator[Variable]:
    for phase, stop_rule in member.test.stop_rules.items():
        result = member.test.phase_results.get(phase)
        if not stop_rule.rule:
            continue
        for tracked in stop_rule.tracked:
            metric = METRICS[tracked.metric]
            steps = _tracked_steps(group, member, phase, tracked)[: result.window[1] if result else None]
            values = _values(group, member, phase, tracked, stop_rule.every)[: result.window[1] if result else None]
            verdict = result.variables[tracked.name] if result else None
            yield Variable(member, tracked.name, metric, [value / metric.divisor for value in values], steps, verdict)


def _values(group: Group, member: Series, phase: str, tracked: Tracked, every: int | None) -> list[float]:
    if every:
        frames = (frame for one, frame in group.intervals(phase) if one is member)
        return [value for frame in frames for value in frame[tracked.metric].gather_every(every, every - 1)]
    found = (one.figures.get(tracked.metric) for one in _tracked_steps(group, member, phase, tracked))
    return [value for value in found if value is not None]


def _tracked_steps(group: Group, member: Series, phase: str, tracked: Tracked) -> list[Result]:
    rounds: dict[object, list[Result]] = {}
    for row in group.results.points[member.test.id]:
        if row.phase == phase:
            rounds.setdefault(row.round, []).append(row)
    return [rows[tracked.slot] for rows in rounds.values() if len(rows) > tracked.slot]


def _rounds_of(variables: list[Variable]) -> list[Result]:
    return [step for variable in variables for step in variable.steps]


def _window_chart(group: Group, variable: Variable) -> list[Chart]:
    window, (slope, intercept) = variable.window, variable.fit()
    mean, ends = statistics.fmean(window.values()), (min(window), max(window))

    def level(label: str, look: int, share: float) -> Curve:
        return Curve(label, look, [(end, mean * share) for end in ends], is_guide=True, is_level=look != GREY)

    curves = [
        Curve("Measured", variable.member.look, list(window.items())),
        Curve("Fitted line", 0, [(end, intercept + slope * end) for end in ends], is_guide=True, is_level=True),
        level("Average", 1, 1),
        *(level("Average ± 10%", GREY, share) for share in (0.9, 1.1)),
    ]
    what = f"{variable.name} in the measurement window"
    title = group.title(what, variable.member.name, _rounds_of([variable]), "points", about=group.measured)
    if variable.verdict:
        measured = "Range {}, allowed {}. Slope {}, allowed {}.".format(*map(_percent, _excursions(variable.verdict)))
        title = replace(title, remarks=(measured, *title.remarks))
    return charts.lines(title, _ROUNDS, Axis(variable.metric.unit, "close"), curves)


def _excursions(verdict: SteadyStateResult) -> tuple[float, float, float, float]:
    """Return the range and the slope, each as measured and as allowed."""
    rule = RULES[verdict.rule]
    return verdict.range_excursion or 0, rule.max_range, verdict.slope_excursion or 0, rule.max_slope


def _percent(share: float) -> str:
    return f"{share:.1%}" if share < math.inf else "any"


def _row(variable: Variable) -> tuple[object, ...]:
    verdict, window, member = variable.verdict, variable.window, variable.member
    unit = "" if variable.metric is IOPS else f" ({variable.metric.unit})"
    names = (member.context + member.test.which_repeat, variable.name + unit)
    if not verdict or not window:
        return (*names, f"only {len(variable.values)}", *[""] * 6, "not steady" if verdict else "not judged")
    mean, (slope, intercept) = statistics.fmean(window.values()), variable.fit()
    excursions = (
        f"{words.number(share * mean)} ({share:.1%})" if share < math.inf else "any" for share in _excursions(verdict)
    )
    line = f"{words.number(intercept)} {'-' if slope < 0 else '+'} {words.number(abs(slope))} R"
    steady = words.yes_or_not(verdict.steady, "steady")
    return (*names, f"{min(window)} to {max(window)}", words.number(mean), *excursions, line, steady)


def histogram_chart(group: Group, phase: str, what: str) -> list[Chart]:
    curves = []
    for member in group.members:
        bins = group.results.histograms.get(member.test.id)
        if bins is None or not (total := (bins := bins.filter(phase=phase))["ios"].sum()):
            continue
        points: list[charts.Point] = [
            (latency_us / 1000, 100 * count / total) for latency_us, count in bins.select("latency_us", "ios").rows()
        ]
        depth = words.threads_and_depth(bins["threads"][0], bins["queue_depth"][0])
        curves.append(Curve(f"{member.label}, {depth}", member.look, points))
    title = group.title(
        "Latency histogram",
        what,
        [row for member in group.members for row in group.points(member, phase=phase)],
        "histograms",
    )
    return charts.lines(title, Axis("Latency (ms)", "log"), Axis("% of I/Os", "log"), curves, markers=False)


def iops(group: Group) -> list[Block]:
    drawn = []
    for member in group.singled_out:
        drawn.append(_by_mix(group, member, IOPS, "log"))
        drawn.append(
            charts.heat_map(
                _title_of(group, member, "IOPS by size and mix"), _SIZES, _MIXES, IOPS.unit, _mixes(group, member, IOPS)
            )
        )
    tables = (_grid(group, member, IOPS) for member in group.singled_out)
    return [
        f"Random I/O. {_AVERAGED}",
        figures("The devices compared", *_overlaid(group, IOPS)),
        *tables,
        figures("By size and mix", *drawn),
        *steady_blocks(group),
    ]


def throughput(group: Group) -> list[Block]:
    rounds = [
        (member, rows)
        for member in group.members
        if (rows := [one for one in group.points(member, "measure") if one.load.only_reads])
    ]
    reads = [curve_of_results(one.label, one.look, rows, BANDWIDTH, lambda row: row.round or 0) for one, rows in rounds]
    shown = [row for _, rows in rounds for row in rows]
    return [
        f"{group.description()} Figures are averages over the measurement window.",
        group.results_table("Results", (BANDWIDTH, IOPS, MEAN, MAXIMUM)),
        figures(
            "Bandwidth",
            group.compared(BANDWIDTH, Axis("Direction", "names"), words.direction, "measurement window"),
            charts.lines(
                group.title("Read throughput by round", "convergence", shown, "points", about=group.measured),
                Axis("Round", "whole"),
                Axis("MB/s"),
                reads,
            ),
        ),
        *steady_blocks(group),
    ]


def latency(group: Group) -> list[Block]:
    return [
        f"Random I/O. {_AVERAGED}",
        group.results_table("Results", (MEAN, P99, P9999, P99999, MAXIMUM, IOPS)),
        figures("The devices compared", *_overlaid(group, MEAN)),
        figures(
            "By size and mix",
            *(_by_mix(group, member, metric, "linear") for member in group.singled_out for metric in (MEAN, MAXIMUM)),
            histogram_chart(group, "histogram", "4 KiB writes"),
        ),
        *steady_blocks(group),
    ]


def _grid(group: Group, member: Series, metric: Metric) -> Table:
    cells: dict[str, dict[str, str]] = {}
    for row in group.results.averages[member.test.id]:
        text = words.number(row.figure(metric)) if row.is_ok else row.status
        if row.is_ok and row.note:
            text = f"* {text}"
        cells.setdefault(words.block(row), {})[words.mix(row)] = text
    mixes = tuple(dict.fromkeys(mix for line in cells.values() for mix in line))
    rows: list[tuple[object, ...]] = [(size, *(line.get(mix, "") for mix in mixes)) for size, line in cells.items()]
    tags = trust.marks(member.test, group.averages(member))
    return Table(("Block size", *mixes), rows, mixes, f"{metric.unit}: {member.name}", tags)


def _overlaid(group: Group, metric: Metric) -> list[list[Chart]]:
    """Return the charts that compare the devices, since each grid shows only one."""
    if len(group.members) == 1:
        return []
    return [
        group.compared(metric, _MIXES, words.mix, "4 KiB by reads/writes", _is_of_small_blocks),
        group.compared(metric, _SIZES, words.block, "writes by size", _is_of_writes),
    ]


def _is_of_small_blocks(result: Result) -> bool:
    return result.phase == "measure" and result.load.block_size == 4096


def _is_of_writes(result: Result) -> bool:
    return result.phase == "measure" and result.load.read_pct == 0


def _mixes(group: Group, member: Series, metric: Metric) -> list[Curve]:
    lines: dict[str, list[Result]] = {}
    for row in sorted(group.averages(member, phase="measure"), key=lambda row: row.load.block_size or 0):
        lines.setdefault(words.mix(row), []).append(row)
    return [
        replace(curve_of_results(mix, level, rows, metric, words.block), is_level=True)
        for level, (mix, rows) in enumerate(lines.items())
    ]


def _title_of(group: Group, member: Series, figure: str) -> Title:
    return group.title(figure, member.name, group.averages(member, "measure"))


def _by_mix(group: Group, member: Series, metric: Metric, scale: str) -> list[Chart]:
    curves = _mixes(group, member, metric)
    return charts.lines(_title_of(group, member, f"{metric.title} by mix"), _SIZES, Axis(metric.unit, scale), curves)


def wsat(group: Group) -> list[Block]:
    data = group.intervals("measure")
    amounts = [
        (one, frame.with_columns(x=pl.col("drive_writes") * (one.test.layout.capacity / 1e9))) for one, frame in data
    ]
    return [
        f"{group.description()} The drive was not preconditioned.",
        group.results_table("Averages over the measurement window", (IOPS, BANDWIDTH, MEAN, P99, P9999, MAXIMUM)),
        figures(
            "Saturation",
            group.over_time(IOPS, data),
            group.over_x(IOPS, amounts, Axis("GB written"), against="data written"),
            group.over_capacities(data),
            *(group.over_time(metric, data) for metric in (MEAN, MAXIMUM, P99, P9999)),
        ),
        *steady_blocks(group),
    ]


def hir(group: Group) -> list[Block]:
    numeric = ("IOPS with idle", "IOPS without, afterwards", "Ratio")
    data = group.intervals()
    rows: list[tuple[object, ...]] = []
    for member in group.members:
        by_phase = {row.phase: row for row in group.averages(member)}
        for phase, row in by_phase.items():
            if (idle := row.load.idle_s) is not None:
                after = by_phase.get(phase.replace("idle", "baseline"))
                rested, busy = row.figure(IOPS), after.figure(IOPS) if after else None
                ratio = f"{rested / busy:.2f}" if rested and busy else ""
                rows.append((member.name, display.duration(idle), words.number(rested), words.number(busy), ratio))
    return [
        f"{group.description()} Bursts of writes with pauses alternate with writes without pauses.",
        Table(("Series", "Idle", *numeric), rows, numeric, "Recovery"),
        figures("Bursts and pauses", *(group.over_time(metric, data) for metric in (IOPS, MEAN))),
        *steady_blocks(group),
    ]


def xsr(group: Group) -> list[Block]:
    data = group.intervals()
    rows = [(member.name, *_recovery(frame)) for member, frame in data if _has_all_segments(group, member)]
    return [
        "Sequential writes of 1 MiB, then random writes of 8 KiB, then the sequential writes again. The drive has "
        f"recovered at the first interval that reaches {_RECOVERED_SHARE:.0%} of the level before, and keeps it on "
        f"average for {_SMOOTHED_INTERVALS} intervals. That level is the mean of the first segment's last tenth.",
        Table(("Series", "MB/s before", "Recovery time"), list(rows), ("MB/s before",), "Recovery"),
        group.results_table("Averages of the segments", (BANDWIDTH, IOPS, MEAN, MAXIMUM)),
        figures("The segments", *(group.over_time(metric, data) for metric in (BANDWIDTH, MEAN, MAXIMUM))),
        *departures(group),
    ]


def _has_all_segments(group: Group, member: Series) -> bool:
    return bool(group.averages(member, phase="sequential-2"))


def _recovery(frame: pl.DataFrame) -> tuple[str, str]:
    before = frame.filter(phase="sequential-1")["bytes_per_s"].to_list()
    level = statistics.fmean(before[-max(1, len(before) // 10) :])
    last = frame.filter(phase="sequential-2")
    rates, durations = last["bytes_per_s"].to_list(), last["duration_s"].to_list()
    for index in range(max(1, len(rates) - _SMOOTHED_INTERVALS + 1)):
        stretch = rates[index : index + _SMOOTHED_INTERVALS]
        if min(stretch[0], statistics.fmean(stretch)) >= level * _RECOVERED_SHARE:
            return words.number(level, 1e6), display.duration(sum(durations[:index])) if index else "at once"
    return words.number(level, 1e6), f"not within {display.duration(sum(durations))}"


def demand(group: Group) -> list[Block]:
    drawn = []
    for member in group.singled_out:
        drawn += [
            _by_threads(group, member, "Demand variation", (_OUTSTANDING, _outstanding), (Axis("IOPS"), _iops)),
            _by_threads(
                group,
                member,
                "Demand intensity",
                (Axis("IOPS"), _iops),
                (Axis("Average latency (ms)", "log"), lambda one: one.figure(MEAN)),
            ),
            _by_threads(group, member, "CPU used by fio", (_OUTSTANDING, _outstanding), (Axis("% of one core"), _cpu)),
        ]
    drawn += [histogram_chart(group, f"histogram-{point}", f"{point.title()} point") for point in ("min", "mid", "max")]
    return [
        f"{group.description()} Max is the load with the most IOPS under the latency limit, Min the lightest, and Mid "
        "the one nearest halfway between their IOPS.",
        group.results_table("The three points", (IOPS, BANDWIDTH, MEAN, P99, P99999, MAXIMUM), "histogram"),
        figures("Demand", *drawn),
        *steady_blocks(group),
    ]


def _outstanding(result: Result) -> int:
    return result.load.outstanding


def _iops(result: Result) -> float | None:
    return result.figure(IOPS)


def _cpu(result: Result) -> float | None:
    each = result.figures.get("cpu_pct")
    return None if each is None else each * (result.load.threads or 0)


def _by_threads(group: Group, member: Series, what: str, x: tuple[Axis, Figure], y: tuple[Axis, Figure]) -> list[Chart]:
    lines: dict[int, list[Result]] = {}
    for row in summary.by_outstanding(group.averages(member, "measure")):
        lines.setdefault(row.load.threads or 0, []).append(row)
    curves = [
        Curve(
            display.count(count, "thread"),
            look,
            [(x[1](row) or 0, y[1](row)) for row in rows],
            words.notes(rows),
            is_level=True,
        )
        for look, (count, rows) in enumerate(sorted(lines.items()))
    ]
    return charts.lines(_title_of(group, member, what), x[0], y[0], curves)
