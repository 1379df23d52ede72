"""A matrix: its loads against each of its axes, latency against load, and jobs with and without their neighbours."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import cast

from ....module_utils.schema import display
from ....module_utils.schema.layout import Layout
from ...analysis import comparability, neighbours, summary, trust, words
from ...analysis.neighbours import Reader
from ...analysis.results import Table
from ...fio.workloads import TOTAL
from ...methods.matrix import Matrix
from ...results.columns import CONSISTENCY, OF_THE_DRIVE, STALL
from ...results.metrics import BANDWIDTH, IOPS, MAXIMUM, MEAN, P99, P9999, Metric, charted
from ...results.result import Result
from .. import charts
from ..charts import Axis, Chart, Curve
from ..series import Series
from . import fill, readers, telemetry
from .group import Block, Charts, Group, curve_of_results

Measured = list[tuple[Series, Result]]

_SYNCS = charted("sync_lat_p99_us")
_OF_MIXES = ("read_bytes_per_s", "trim_bytes_per_s", "read_lat_p9999_us", "write_lat_p9999_us")
# The table has so many columns that their headings must be short.
_LISTED = {
    "Offered IOPS": charted("offered_iops"),
    "MB/s": BANDWIDTH,
    "Mean ms": MEAN,
    "p99 ms": P99,
    "p99.99 ms": P9999,
    "p99.9999 ms": charted("lat_p999999_us"),
    "Max ms": MAXIMUM,
    "Sync mean ms": charted("sync_lat_mean_us"),
    "Sync p99 ms": _SYNCS,
    "Consistency %": charted(CONSISTENCY),
    "Longest stall s": charted(STALL),
}
_OF_THE_DRIVE = {f"{metric.title} ({metric.unit})": metric for metric in map(charted, OF_THE_DRIVE)}

_FEWEST_CAPACITIES = 3

Sweep = list[tuple[Series, Result]]


def section(group: Group) -> list[Block]:
    measured = _measured(group)
    if not measured:
        return [group.explain_lack_of_results()]
    plain = [(member, row) for member, row in measured if _is_plain(group, row)]
    return [
        Charts([*readers.chart_tails(group), *_against_neighbours_load(group, measured)], readers.CAPTION),
        _overprovisioning_charts(group),
        Charts(_by_workload(group, measured), "By workload"),
        Charts(_against_size(group, plain), "By block size"),
        Charts(_against_reads(group, plain), "By share of reads"),
        Charts(_against_depth(group, measured), "By threads and depth"),
        Charts(_against_load(group, measured), "Latency against load"),
    ]


def closing(group: Group) -> list[Block]:
    """Return what follows the charts of the results: their table, and how the drives were prepared."""
    if not (measured := _measured(group)):
        return []
    return [
        _table(measured),
        *words.explain_timing(_rows(measured)),
        Charts([*group.over_time(IOPS, *group.settling()), *_settling(group)], "Preconditioning and settling"),
        *fill.section(group),
    ]


def _measured(group: Group) -> Measured:
    return [(member, row) for member in group.members for row in group.results.with_jobs(member.test) if row.is_ok]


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
    group: Group, measured: Measured, metric: Metric, x: Axis, place: Callable[[Result], str], by: str, detail: str
) -> list[Chart]:
    """Chart a metric with a curve for each series, unless there is only one place on the axis."""
    curves = _curves(measured, metric, place)
    places = max(len(curve.points) for curve in curves)
    if places == 1:
        return []
    title = group.title(f"{metric.title} by {by}", detail, _rows(measured))
    return (charts.lines if places > 2 else charts.bars)(title, x, Axis(metric.unit), curves)


def _rows(measured: Measured) -> list[Result]:
    return [row for _, row in measured]


def _sorted(measured: Measured, value: Callable[[Result], float | None]) -> Measured:
    return sorted(measured, key=lambda pair: (pair[0].look, value(pair[1]) or 0))


def _by_workload(group: Group, measured: Measured) -> list[Chart]:
    """Chart the heaviest load of each named workload. Those with several jobs are charted by direction."""
    named = [
        (member, one)
        for member, one in measured
        if not (one.position.is_one_of_several_jobs or one.load.rate or _is_plain(group, one))
    ]
    rows = [pair for part in _divided(named, lambda one: one.pattern) for pair in _heaviest(part)]
    single, mixes = ([pair for pair in rows if pair[1].job == job] for job in (None, TOTAL))
    # A reader that was also measured alone has charts of its own, which leave only the writers' speed to be shown.
    plain_mixes = [pair for pair in mixes if not any(one.alone for one in _readers(group, pair[1]))]
    parts = [(metric, [pair for pair in single if pair[1].load.speed is metric]) for metric in (BANDWIDTH, IOPS)]
    parts += [(P99, single), (_SYNCS, single), (charted("write_bytes_per_s"), mixes)]
    parts += [(charted(name), plain_mixes) for name in _OF_MIXES]
    drawn: list[Chart] = []
    for metric, part in parts:
        own = [(member, row) for member, row in part if row.figure(metric)]
        are_several = len({row.pattern for _, row in own}) > 1
        # The tail's chart has the latency of a single workload, but not always that of its syncs.
        if are_several or (own and metric is _SYNCS):
            title = group.title(metric.title + " by workload" * are_several, "", _rows(own))
            drawn += charts.bars(title, Axis("", "names"), Axis(metric.unit), _curves(own, metric, words.pattern))
    return drawn


def _readers(group: Group, total: Result) -> list[Reader]:
    return neighbours.find_readers(group.results, total)


def _against_size(group: Group, plain: Measured) -> list[Chart]:
    drawn: list[Chart] = []
    for part in _divided(plain, lambda one: (one.load.access, one.load.read_pct)):
        rows = _sorted(_heaviest(part), lambda one: one.load.block_size)
        detail = f"at {words.depth(rows[0][1])}"
        for metric in (BANDWIDTH, IOPS):
            drawn += _across(group, rows, metric, Axis("Block size", "names"), words.block, "block size", detail)
    return drawn


def _against_reads(group: Group, plain: Measured) -> list[Chart]:
    drawn: list[Chart] = []
    for part in _divided(plain, lambda one: (one.load.access, one.load.sizes)):
        rows = _sorted(_heaviest(part), lambda one: one.load.read_pct)
        detail = f"at {words.depth(rows[0][1])}"
        x = Axis("Reads / writes", "names")
        drawn += _across(group, rows, rows[0][1].load.speed, x, words.mix, "share of reads", detail)
    return drawn


def _against_depth(group: Group, measured: Measured) -> list[Chart]:
    drawn: list[Chart] = []
    single = [(member, row) for member, row in measured if not row.job and not row.load.rate]
    for part in _divided(single, lambda one: one.pattern):
        name, rows = words.pattern(part[0][1]), _sorted(part, lambda one: one.load.outstanding)
        x = Axis("Threads / queue depth", "names")
        drawn += _across(group, rows, rows[0][1].load.speed, x, words.depth, "depth", name)
    return drawn


def _offered(result: Result) -> float | None:
    return result.figures.get("offered_iops")


def _by_rate(paced: Measured) -> list[tuple[str, Measured]]:
    """Return the results that differ only in their rate, with their name."""
    return [(words.step(part[0][1], with_rate=False), part) for part in _divided(paced, lambda one: one.position)]


def _against_load(group: Group, measured: Measured) -> list[Chart]:
    """The peak is left out: its latency is that of a full queue, which would flatten the rest.

    So are the jobs that only load the drive beside a reader.
    """
    drawn: list[Chart] = []
    beside = {id(job) for _, row in measured for one in _readers(group, row) for job in one.neighbours}
    paced = [
        (member, one)
        for member, one in measured
        if one.load.rate and one.load.arrival and one.job != TOTAL and (one.load.only_reads or id(one) not in beside)
    ]
    for name, part in _by_rate(paced):
        if _keeps_its_rate(part):
            continue
        for metric in (MEAN, P99):
            curves = _curves(_sorted(part, _offered), metric, lambda one: one.figure(IOPS) or 0)
            title = group.title(f"{metric.title} against load", name, _rows(part))
            y = Axis(f"{words.as_timed(metric.title, _rows(part))} ({metric.unit})")
            drawn += charts.lines(title, Axis("IOPS achieved"), y, curves)
    return drawn


def _keeps_its_rate(paced: Measured) -> bool:
    return all(len(set(map(_offered, rows))) == 1 for _, rows in _by_member(paced))


def _against_neighbours_load(group: Group, measured: Measured) -> list[Chart]:
    """Chart a job that keeps its own rate, while the test's `rates` change those of the others."""
    drawn: list[Chart] = []
    paced = [(member, one) for member, one in measured if one.load.rate and one.position.is_one_of_several_jobs]
    for name, part in _by_rate(paced):
        if _keeps_its_rate(part):
            x = Axis("Rate of the other jobs", "names")
            drawn += _across(group, part, P99, x, lambda one: str(one.load.rate), "the others' rate", name)
    return drawn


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
    """Return a row for each result, with the series of one load side by side."""
    listed = {**_LISTED, **(_OF_THE_DRIVE if any(row.load.is_buffered for _, row in measured) else {})}
    columns = {
        title: metric for title, metric in listed.items() if any(row.figure(metric) is not None for _, row in measured)
    }
    rows: list[tuple[object, ...]] = [
        (
            member.name,
            words.name(row),
            words.number(row.figure(IOPS)),
            words.error(row.error(IOPS)),
            *(words.number(row.figure(metric)) for metric in columns.values()),
            display.duration(row.figures["duration_s"]),
            words.yes_or_not(row.steady, "steady"),
            trust.marks_on(row),
        )
        for part in _divided(measured, lambda one: one.key_in_test)
        for member, row in part
    ]
    numeric = ("IOPS", "Error", *columns, "Ran for")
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
    row, shown = sweeps[0][0][1], [one for sweep in sweeps for _, one in sweep]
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
        heading = group.title(f"{title} against over-provisioning", words.step(row), shown)
        drawn += charts.lines(heading, x, Axis(unit), curves)
    return drawn


def _name(largest: Series) -> str:
    """Name the drive without a format. Its line has the colour of the largest."""
    return largest.context.replace(f", {largest.test.format}", "", 1)


def _place(layout: Layout, *, has_raw: bool) -> float:
    given_up = round(100 * (1 - layout.capacity / (layout.factory_capacity or layout.capacity)), 2)
    return (layout.overprovisioning_of_usable_pct or 0.0) if has_raw else given_up
