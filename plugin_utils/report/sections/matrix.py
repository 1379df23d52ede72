"""A matrix: its loads against each of its axes, latency against load, and jobs with and without their neighbours."""

from __future__ import annotations

from collections.abc import Callable

from ...analysis import trust, words
from ...analysis.results import Table
from ...jobs.workloads import TOTAL
from ...methods import patterns
from ...methods.matrix import ALONE, alone_load
from ...tables.columns import Row, number
from ...tables.metrics import BANDWIDTH, IOPS, MAXIMUM, MEAN, P99, P9999, Metric, charted, speed
from .. import charts
from ..charts import Axis, Chart, Curve
from ..series import Series
from . import fill, overprovisioning
from .group import Block, Charts, Group

Measured = list[tuple[Series, Row]]

_ALWAYS_LISTED = (IOPS, BANDWIDTH, MEAN, P99, P9999, MAXIMUM)
_OF_MIXES = ("read_bytes_per_s", "write_bytes_per_s", "trim_bytes_per_s", "read_lat_p9999_us", "write_lat_p9999_us")
_LISTED_IF_MEASURED = ("offered_iops", "lat_p999999_us", "sync_lat_mean_us", "sync_lat_p99_us")


def section(group: Group) -> list[Block]:
    measured = [(member, row) for member in group.members for row in _measured(group, member)]
    if not measured:
        return ["No step was measured."]
    plain = [(member, row) for member, row in measured if _is_plain(row)]
    before = group.intervals("precondition")
    return [
        overprovisioning.charts_of(group),
        Charts(_by_workload(group, measured), "By workload"),
        Charts(_against_size(group, plain), "Against block size"),
        Charts(_against_reads(group, plain), "Against the share of reads"),
        Charts(_against_depth(group, measured), "Against threads and depth"),
        Charts(_against_load(group, measured), "Latency against load"),
        Charts(_against_neighbours_load(group, measured), "Against the load of the other jobs"),
        Charts(_with_neighbours(group, measured), "With and without the other jobs"),
        _table(measured),
        Charts([*group.over_time(IOPS, before, "preconditioning"), *_settling(group)], "Before the measurements"),
        *fill.section(group),
    ]


def _measured(group: Group, member: Series) -> list[Row]:
    return [row for row in group.results.with_jobs(member.test) if row["status"] == "ok"]


def _is_plain(row: Row) -> bool:
    """Tell whether a load is told from the others by its access, block size, read share and depth alone."""
    return row["block_size"] is not None and row["workload"] == _grid_name(row)


def _grid_name(row: Row) -> str | None:
    if row["job"] or row["rate"] or row["read_pct"] is None:
        return None
    return patterns.grid_name(str(row["access"]), int(number(row, "block_size")), int(number(row, "read_pct")))


def _divided(measured: Measured, key: Callable[[Row], str]) -> dict[str, Measured]:
    parts: dict[str, Measured] = {}
    for member, row in measured:
        parts.setdefault(key(row), []).append((member, row))
    return parts


def _by_member(measured: Measured) -> list[tuple[Series, list[Row]]]:
    members = {member.test.id: member for member, _ in measured}
    return [(member, [row for one, row in measured if one is member]) for member in members.values()]


def _heaviest(measured: Measured) -> Measured:
    load = words.depth(max((row for _, row in measured), key=words.outstanding))
    return [(member, row) for member, row in measured if words.depth(row) == load]


def _curves(measured: Measured, metric: Metric, place: Callable[[Row], str | float]) -> list[Curve]:
    """Return a curve for each series. `place` says where a row lies on the horizontal axis."""
    return [
        Curve(member.label, member.look, [(place(row), metric.of(row)) for row in rows], words.notes(rows))
        for member, rows in _by_member(measured)
    ]


def _across(
    group: Group, measured: Measured, metric: Metric, x: Axis, place: Callable[[Row], str], detail: str
) -> list[Chart]:
    """Chart a metric with a curve for each series, unless there is only one place on the axis."""
    curves = _curves(measured, metric, place)
    places = max(len(curve.points) for curve in curves)
    draw = charts.lines if places > 2 else charts.bars
    return draw(group.title(metric.title, detail, _rows(measured)), x, Axis(metric.unit), curves) if places > 1 else []


def _rows(measured: Measured) -> list[Row]:
    return [row for _, row in measured]


def _sorted(measured: Measured, *columns: str) -> Measured:
    return sorted(measured, key=lambda pair: [number(pair[1], column) for column in columns])


def _mix(row: Row) -> str:
    return f"{words.direction(row)}s" if words.direction(row) else words.mix(row)


def _by_workload(group: Group, measured: Measured) -> list[Chart]:
    """Chart the heaviest load of each named workload. Those with several jobs are charted by direction."""
    named = [
        pair for pair in measured if pair[1]["job"] in (None, TOTAL) and not pair[1]["rate"] and not _is_plain(pair[1])
    ]
    rows = [pair for part in _divided(named, words.pattern).values() for pair in _heaviest(part)]
    single, mixes = ([pair for pair in rows if pair[1]["job"] == job] for job in (None, TOTAL))
    parts = [(metric, [pair for pair in single if speed(pair[1]) is metric]) for metric in (BANDWIDTH, IOPS)]
    parts += [(P99, single), (charted("sync_lat_p99_us"), single), *((charted(name), mixes) for name in _OF_MIXES)]
    drawn: list[Chart] = []
    for metric, part in parts:
        if own := [(member, row) for member, row in part if metric.of(row)]:
            curves = _curves(own, metric, words.pattern)
            if sum(len(curve.points) for curve in curves) > 1:
                drawn += charts.bars(
                    group.title(metric.title, "by workload", _rows(own)), Axis("", "names"), Axis(metric.unit), curves
                )
    return drawn


def _against_size(group: Group, plain: Measured) -> list[Chart]:
    drawn: list[Chart] = []
    for part in _divided(plain, lambda row: f"{row['access']} {_mix(row)}").values():
        rows = _sorted(_heaviest(part), "block_size")
        detail = f"by block size, at {words.depth(rows[0][1])}"
        for metric in (BANDWIDTH, IOPS):
            drawn += _across(group, rows, metric, Axis("Block size", "names"), words.block, detail)
    return drawn


def _against_reads(group: Group, plain: Measured) -> list[Chart]:
    drawn: list[Chart] = []
    for part in _divided(plain, lambda row: f"{words.block(row)} {row['access']}").values():
        rows = _sorted(_heaviest(part), "read_pct")
        detail = f"by share of reads, at {words.depth(rows[0][1])}"
        drawn += _across(group, rows, speed(rows[0][1]), Axis("Reads / writes", "names"), words.mix, detail)
    return drawn


def _against_depth(group: Group, measured: Measured) -> list[Chart]:
    drawn: list[Chart] = []
    single = [(member, row) for member, row in measured if not row["job"] and not row["rate"]]
    for name, part in _divided(single, words.pattern).items():
        rows = sorted(part, key=lambda pair: words.outstanding(pair[1]))
        x = Axis("Threads / queue depth", "names")
        drawn += _across(group, rows, speed(rows[0][1]), x, words.depth, f"{name}, by depth")
    return drawn


def _without_rate(row: Row) -> str:
    load = str(row["load"]).removesuffix(f", at {row['rate']}")
    return f"{load}, {row['job']}" if row["job"] else load


def _against_load(group: Group, measured: Measured) -> list[Chart]:
    """The peak is left out: its latency is that of a full queue, which would flatten the rest."""
    drawn: list[Chart] = []
    paced = [(member, row) for member, row in measured if row["rate"] and row["arrival"] and row["job"] != TOTAL]
    for name, part in _divided(paced, _without_rate).items():
        if len({row["offered_iops"] for _, row in part}) == 1:
            continue
        for metric in (MEAN, P99, P9999):
            curves = _curves(_sorted(part, "offered_iops"), metric, lambda row: number(row, "iops"))
            title = group.title(f"{metric.title} against load", name, _rows(part))
            drawn += charts.lines(title, Axis("IOPS achieved"), Axis(f"{metric.title} ({metric.unit})"), curves)
    return drawn


def _against_neighbours_load(group: Group, measured: Measured) -> list[Chart]:
    """Chart a job that keeps its own rate, while the test's `rates` change those of the others."""
    drawn: list[Chart] = []
    paced = [(member, row) for member, row in measured if row["rate"] and row["job"] not in (None, TOTAL)]
    for name, part in _divided(paced, _without_rate).items():
        if len({row["offered_iops"] for _, row in part}) == 1:
            for metric in (MEAN, P99, P9999):
                x = Axis("Rate of the other jobs", "names")
                drawn += _across(group, part, metric, x, lambda row: str(row["rate"]), f"{name}, by the others' rate")
    return drawn


def _with_neighbours(group: Group, measured: Measured) -> list[Chart]:
    drawn: list[Chart] = []
    for name, part in _divided([pair for pair in measured if pair[1]["job"]], words.load).items():
        pairs: Measured = []
        for member, row in part:
            if alone := group.points(member, phase=ALONE, load=alone_load(str(row["load"]), str(row["job"]))):
                pairs += [(member, alone[0]), (member, row)]
        for metric in (MEAN, P99, P9999):
            if pairs:
                drawn += _across(group, pairs, metric, Axis("", "names"), _company, name)
    return drawn


def _company(row: Row) -> str:
    return "Alone" if row["phase"] == ALONE else "With the others"


def _settling(group: Group) -> list[Chart]:
    loads = {
        str(row["phase"]): str(row["load"])
        for member in group.members
        for row in group.results.points[member.test.id]
        if str(row["phase"]) in member.test.stop_rules and row["load"]
    }
    drawn = (group.over_time(IOPS, group.intervals(phase), f"{load}, settling") for phase, load in loads.items())
    return [chart for some in drawn for chart in some]


def _table(measured: Measured) -> Table:
    optional = (metric for metric in map(charted, _LISTED_IF_MEASURED) if any(metric.of(row) for _, row in measured))
    columns = {f"{metric.title} ({metric.unit})": metric for metric in (*_ALWAYS_LISTED, *optional)}
    rows: list[tuple[object, ...]] = [
        (
            member.name,
            words.result(row),
            *(words.number(metric.of(row)) for metric in columns.values()),
            words.yes_or_not(None if row["steady"] is None else bool(row["steady"]), "steady"),
            trust.marks(member.test, [row]),
        )
        for member, row in measured
    ]
    return Table(("Series", "Load", *columns, "Steady", "Warnings"), rows, tuple(columns), "Results")
