"""A matrix: its loads against each of its axes, latency against load, and jobs with and without their neighbours."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import cast

from ....module_utils.schema import display
from ....module_utils.schema.layout import Layout
from ...analysis import comparability, summary, trust, words
from ...analysis.results import Table
from ...fio.workloads import TOTAL
from ...methods.matrix import ALONE, Matrix
from ...results.columns import OF_THE_DRIVE
from ...results.metrics import BANDWIDTH, IOPS, MAXIMUM, MEAN, P99, P9999, Metric, charted
from ...results.result import Result
from .. import charts
from ..charts import Axis, Chart, Curve
from ..series import Series
from . import fill, telemetry
from .group import Block, Charts, Group, curve_of_results

Measured = list[tuple[Series, Result]]

_ALWAYS_LISTED = (IOPS, BANDWIDTH, MEAN, P99, P9999)
_OF_MIXES = ("read_bytes_per_s", "write_bytes_per_s", "trim_bytes_per_s", "read_lat_p9999_us", "write_lat_p9999_us")
_OF_SYNCS = ("sync_lat_mean_us", "sync_lat_p99_us")
_LISTED_IF_MEASURED = ("lat_p999999_us", MAXIMUM.column, "offered_iops", *_OF_SYNCS)

_FEWEST_CAPACITIES = 3

Sweep = list[tuple[Series, Result]]


def section(group: Group) -> list[Block]:
    measured = [(member, row) for member in group.members for row in _measured(group, member)]
    if not measured:
        return ["No step was measured."]
    plain = [(member, row) for member, row in measured if _is_plain(group, row)]
    before = group.intervals("precondition")
    return [
        _overprovisioning_charts(group),
        Charts(_by_workload(group, measured), "By workload"),
        Charts(_against_size(group, plain), "Against block size"),
        Charts(_against_reads(group, plain), "Against the share of reads"),
        Charts(_against_depth(group, measured), "Against threads and depth"),
        Charts(_against_load(group, measured), "Latency against load"),
        Charts(_against_neighbours_load(group, measured), "Against the load of the other jobs"),
        Charts(_with_neighbours(group, measured), "With and without the other jobs"),
        *words.explain_timing(_rows(measured)),
        _table(measured),
        Charts([*group.over_time(IOPS, before, "preconditioning"), *_settling(group)], "Before the measurements"),
        *fill.section(group),
    ]


def _measured(group: Group, member: Series) -> list[Result]:
    return [row for row in group.results.with_jobs(member.test) if row.is_ok]


def _is_plain(group: Group, result: Result) -> bool:
    """Tell whether a load comes from the matrix's own lists, and so has nothing but its pattern and depth."""
    named = cast(Matrix, group.results.manifest.method_of(result.test)).workloads or []
    return result.position.workload not in named and not result.load.rate


def _divided(measured: Measured, key: Callable[[Result], Hashable]) -> list[Measured]:
    parts: dict[Hashable, Measured] = {}
    for member, result in measured:
        parts.setdefault(key(result), []).append((member, result))
    return list(parts.values())


def _by_member(measured: Measured) -> list[tuple[Series, list[Result]]]:
    return [(own[0][0], _rows(own)) for own in _divided(measured, lambda one: one.test.id)]


def _heaviest(measured: Measured) -> Measured:
    heaviest = max((result.load for _, result in measured), key=lambda load: load.outstanding)
    return [(member, result) for member, result in measured if result.load.depth == heaviest.depth]


def _curves(measured: Measured, metric: Metric, place: Callable[[Result], str | float]) -> list[Curve]:
    """Return a curve for each series. `place` says where a row lies on the horizontal axis."""
    return [curve_of_results(member.label, member.look, rows, metric, place) for member, rows in _by_member(measured)]


def _across(
    group: Group, measured: Measured, metric: Metric, x: Axis, place: Callable[[Result], str], detail: str
) -> list[Chart]:
    """Chart a metric with a curve for each series, unless there is only one place on the axis."""
    curves = _curves(measured, metric, place)
    places = max(len(curve.points) for curve in curves)
    draw = charts.lines if places > 2 else charts.bars
    return draw(group.title(metric.title, detail, _rows(measured)), x, Axis(metric.unit), curves) if places > 1 else []


def _rows(measured: Measured) -> list[Result]:
    return [row for _, row in measured]


def _sorted(measured: Measured, value: Callable[[Result], float | None]) -> Measured:
    return sorted(measured, key=lambda pair: value(pair[1]) or 0)


def _by_workload(group: Group, measured: Measured) -> list[Chart]:
    """Chart the heaviest load of each named workload. Those with several jobs are charted by direction."""
    named = [
        (member, one)
        for member, one in measured
        if not (one.position.is_one_of_several_jobs or one.load.rate or _is_plain(group, one))
    ]
    rows = [pair for part in _divided(named, lambda one: one.pattern) for pair in _heaviest(part)]
    single, mixes = ([pair for pair in rows if pair[1].job == job] for job in (None, TOTAL))
    parts = [(metric, [pair for pair in single if pair[1].load.speed is metric]) for metric in (BANDWIDTH, IOPS)]
    parts += [(P99, single), (charted("sync_lat_p99_us"), single), *((charted(name), mixes) for name in _OF_MIXES)]
    drawn: list[Chart] = []
    for metric, part in parts:
        if own := [(member, row) for member, row in part if row.figure(metric)]:
            curves = _curves(own, metric, words.pattern)
            if sum(len(curve.points) for curve in curves) > 1:
                drawn += charts.bars(
                    group.title(metric.title, "by workload", _rows(own)), Axis("", "names"), Axis(metric.unit), curves
                )
    return drawn


def _against_size(group: Group, plain: Measured) -> list[Chart]:
    drawn: list[Chart] = []
    for part in _divided(plain, lambda one: (one.load.access, one.load.read_pct)):
        rows = _sorted(_heaviest(part), lambda one: one.load.block_size)
        detail = f"by block size, at {words.depth(rows[0][1])}"
        for metric in (BANDWIDTH, IOPS):
            drawn += _across(group, rows, metric, Axis("Block size", "names"), words.block, detail)
    return drawn


def _against_reads(group: Group, plain: Measured) -> list[Chart]:
    drawn: list[Chart] = []
    for part in _divided(plain, lambda one: (one.load.access, one.load.sizes)):
        rows = _sorted(_heaviest(part), lambda one: one.load.read_pct)
        detail = f"by share of reads, at {words.depth(rows[0][1])}"
        drawn += _across(group, rows, rows[0][1].load.speed, Axis("Reads / writes", "names"), words.mix, detail)
    return drawn


def _against_depth(group: Group, measured: Measured) -> list[Chart]:
    drawn: list[Chart] = []
    single = [(member, row) for member, row in measured if not row.job and not row.load.rate]
    for part in _divided(single, lambda one: one.pattern):
        name, rows = words.pattern(part[0][1]), _sorted(part, lambda one: one.load.outstanding)
        x = Axis("Threads / queue depth", "names")
        drawn += _across(group, rows, rows[0][1].load.speed, x, words.depth, f"{name}, by depth")
    return drawn


def _offered(result: Result) -> float | None:
    return result.figures.get("offered_iops")


def _by_rate(paced: Measured) -> list[tuple[str, Measured]]:
    """Return the results that differ only in their rate, with their name."""
    return [(words.step(part[0][1], with_rate=False), part) for part in _divided(paced, lambda one: one.position)]


def _against_load(group: Group, measured: Measured) -> list[Chart]:
    """The peak is left out: its latency is that of a full queue, which would flatten the rest."""
    drawn: list[Chart] = []
    paced = [(member, one) for member, one in measured if one.load.rate and one.load.arrival and one.job != TOTAL]
    for name, part in _by_rate(paced):
        if len(set(map(_offered, _rows(part)))) == 1:
            continue
        for metric in (MEAN, P99, P9999):
            curves = _curves(_sorted(part, _offered), metric, lambda one: one.figure(IOPS) or 0)
            title = group.title(f"{metric.title} against load", name, _rows(part))
            y = Axis(f"{words.as_timed(metric.title, _rows(part))} ({metric.unit})")
            drawn += charts.lines(title, Axis("IOPS achieved"), y, curves)
    return drawn


def _against_neighbours_load(group: Group, measured: Measured) -> list[Chart]:
    """Chart a job that keeps its own rate, while the test's `rates` change those of the others."""
    drawn: list[Chart] = []
    paced = [(member, one) for member, one in measured if one.load.rate and one.position.is_one_of_several_jobs]
    for name, part in _by_rate(paced):
        if len(set(map(_offered, _rows(part)))) == 1:
            for metric in (MEAN, P99, P9999):
                x = Axis("Rate of the other jobs", "names")
                drawn += _across(group, part, metric, x, lambda one: str(one.load.rate), f"{name}, by the others' rate")
    return drawn


def _with_neighbours(group: Group, measured: Measured) -> list[Chart]:
    drawn: list[Chart] = []
    jobs = [(member, one) for member, one in measured if one.job and not one.load.rate]
    for part in _divided(jobs, lambda one: one.position):
        pairs: Measured = []
        for member, result in part:
            cell = result.position.cell and replace(result.position.cell, alone=result.job)
            if alone := next((one for one in group.points(member, ALONE) if one.position.cell == cell), None):
                pairs += [(member, alone), (member, result)]
        for metric in (MEAN, P99, P9999):
            if pairs:
                drawn += _across(group, pairs, metric, Axis("", "names"), _company, words.step(part[0][1]))
    return drawn


def _company(row: Result) -> str:
    return "Alone" if row.phase == ALONE else "With the others"


def _settling(group: Group) -> list[Chart]:
    loads = {
        row.phase: words.step(row)
        for member in group.members
        for row in group.results.points[member.test.id]
        if row.phase in member.test.stop_rules and row.position.cell
    }
    drawn = (group.over_time(IOPS, group.intervals(phase), f"{load}, settling") for phase, load in loads.items())
    return [chart for some in drawn for chart in some]


def _table(measured: Measured) -> Table:
    names = (*_LISTED_IF_MEASURED, *(OF_THE_DRIVE if any(row.load.is_buffered for _, row in measured) else ()))
    optional = (metric for metric in map(charted, names) if any(row.figure(metric) for _, row in measured))
    columns = {f"{metric.title} ({metric.unit})": metric for metric in (*_ALWAYS_LISTED, *optional)}
    rows: list[tuple[object, ...]] = [
        (
            member.name,
            words.name(row),
            *(words.number(row.figure(metric)) for metric in columns.values()),
            words.error(row.error(IOPS)),
            display.duration(row.figures["duration_s"]),
            words.yes_or_not(row.steady, "steady"),
            trust.marks_on(row),
        )
        for member, row in measured
    ]
    numeric = (*columns, "Error of the IOPS", "Measured for")
    return Table(("Series", "Load", *numeric, "Steady", "Warnings"), rows, numeric, "Results")


def _overprovisioning_charts(group: Group) -> Charts:
    """Chart the heaviest load of each pattern that writes at random."""
    heaviest: dict[str, dict[str, tuple[Series, Result]]] = defaultdict(dict)
    for member in group.members:
        for row in summary.by_outstanding(group.averages(member)):
            if row.load.access == "random" and not row.load.rate and row.load.read_pct not in (100, None):
                heaviest[row.position.workload][member.test.id] = (member, row)
    drawn = [chart for results in heaviest.values() for chart in _chart_pattern(group, list(results.values()))]
    return Charts(drawn, "Against over-provisioning")


def _chart_pattern(group: Group, results: Sweep) -> list[Chart]:
    drives: dict[Hashable, Sweep] = defaultdict(list)
    for member, result in sorted(results, key=lambda pair: -pair[1].conditions.capacity):
        drives[member.test.host, member.test.device, member.test.repeat].append((member, result))
    sweeps = [
        sweep
        for own in drives.values()
        for sweep in comparability.group_alike(own, lambda pair: pair[1], but_for=comparability.OF_OVERPROVISIONING)
        if len({result.conditions.capacity for _, result in sweep}) >= _FEWEST_CAPACITIES
    ]
    if not sweeps:
        return []
    has_raw = all(one[0][0].test.layout.overprovisioning_of_usable_pct is not None for one in sweeps)
    x = Axis("Over-provisioning (% of the usable capacity)" if has_raw else "Capacity given up (% of the factory's)")
    row = sweeps[0][0][1]
    figures: dict[tuple[str, str], Callable[[Series, Result], float | None]] = {
        (row.load.speed.title, row.load.speed.unit): lambda _, row: row.speed,
        (P9999.title, P9999.unit): lambda _, row: row.figure(P9999),
        ("Write amplification", "Flash bytes for each of the host's"): (
            lambda member, row: telemetry.write_amplification(group, member, row)
        ),
    }
    drawn: list[Chart] = []
    for (title, unit), value in figures.items():
        curves = [
            Curve(
                _name(sweep[0][0]),
                sweep[0][0].look,
                [(_place(member.test.layout, has_raw=has_raw), value(member, one)) for member, one in sweep],
                words.notes([one for _, one in sweep]),
                errors=[one.error(row.load.speed) for _, one in sweep] if title == row.load.speed.title else [],
            )
            for sweep in sweeps
        ]
        drawn += charts.lines(
            group.title(f"{title} against over-provisioning", words.step(row), [row]), x, Axis(unit), curves
        )
    return drawn


def _name(largest: Series) -> str:
    """Name the drive without a format. Its line has the colour of the largest."""
    return largest.context.replace(f", {largest.test.format}", "", 1)


def _place(layout: Layout, *, has_raw: bool) -> float:
    given_up = round(100 * (1 - layout.capacity / (layout.factory_capacity or layout.capacity)), 2)
    return (layout.overprovisioning_of_usable_pct or 0.0) if has_raw else given_up
