"""What every section shows of latency beyond the published charts: against IOPS, and its tail."""

from __future__ import annotations

from collections.abc import Hashable

from ...analysis import neighbours, summary, words
from ...methods.matrix import MATRIX
from ...results.metrics import IOPS, MEAN, P99, Metric, charted
from ...results.result import Result
from .. import charts
from ..charts import Axis, Chart, Curve, Title
from ..series import Series
from .group import Block, Charts, Group

_TAIL = {
    "50%": "p50",
    "90%": "p90",
    "95%": "p95",
    "99%": "p99",
    "99.9%": "p999",
    "99.99%": "p9999",
    "99.999%": "p99999",
    "99.9999%": "p999999",
    "Max": "max",
}
_FEWEST_DEPTHS = 3
_MOST_TAILS_OF_A_MATRIX = 4


def section(group: Group) -> list[Block]:
    """A matrix charts its speed by depth, and its mean latency follows from that."""
    metrics = (P99,) if group.members[0].test.method == MATRIX else (MEAN, P99)
    drawn = [against_iops(group, metric) for metric in metrics]
    sides = dict.fromkeys(side for own in drawn for side in own)
    return [
        Charts([own[side] for side in sides for own in drawn if side in own], "Latency against IOPS"),
        *_tails(group),
    ]


def sweeps(group: Group, member: Series) -> dict[Hashable, list[Result]]:
    """Return, for each pattern that has several effective depths, the fastest load at each of them."""
    found: dict[Hashable, dict[int, Result]] = {}
    for one in sorted(group.averages(member, "measure"), key=lambda one: one.figure(IOPS) or 0):
        if not one.job and not one.load.arrival:
            found.setdefault(one.pattern or (one.load.sizes, one.load.read_pct), {})[one.load.outstanding] = one
    return {side: [own[depth] for depth in sorted(own)] for side, own in found.items() if len(own) >= _FEWEST_DEPTHS}


def against_iops(group: Group, metric: Metric = MEAN) -> dict[Hashable, Chart]:
    """Return a chart for each side of the sweeps, with the load of each point."""
    found: dict[Hashable, list[tuple[Series, list[Result]]]] = {}
    for member in group.members:
        for side, rows in sweeps(group, member).items():
            found.setdefault(side, []).append((member, rows))
    drawn: dict[Hashable, Chart] = {}
    for side, own in found.items():
        curves = [
            Curve(
                member.label,
                member.look,
                [(row.figure(IOPS) or 0, row.figure(metric)) for row in rows],
                words.notes(rows),
                loads=list(map(words.depth, rows)),
            )
            for member, rows in own
        ]
        rows = [row for _, some in own for row in some]
        detail = f"{words.pattern(rows[0])}, by depth" if rows[0].pattern else "by depth"
        title = group.title(f"{metric.title} against IOPS", detail, rows)
        if found_chart := charts.lines(title, Axis("IOPS"), Axis(f"{metric.title} (ms)"), curves):
            drawn[side] = found_chart[0]
    return drawn


def _waits_for_syncs(result: Result) -> bool:
    """Tell whether a load only writes to the page cache and syncs, so that only its syncs wait for the drive."""
    is_buffered_writer = result.load.read_pct == 0 and result.load.is_buffered
    return is_buffered_writer and result.figure(charted("sync_lat_p99_us")) is not None


def _list_tails(group: Group, member: Series) -> list[Result]:
    """Return the main results, but for the sums of jobs whose readers have charts of their own.

    The latency at a peak is that of a full queue, so a load with rates has only the highest that it kept.
    """
    main = summary.headlines_with_rates(group.results, member.test)
    paced = {one.position for one in main if one.load.rate}
    wanted = (one for one in main if one.load.rate or one.position not in paced)
    return [one for one in wanted if not neighbours.find_readers(group.results, one)]


def _interest(result: Result) -> tuple[object, ...]:
    """Sort first the tails that someone waits for: that of syncs, those at a rate, and those of light loads."""
    return not _waits_for_syncs(result), not result.load.rate, result.load.outstanding


def _tails(group: Group) -> list[Block]:
    """Return a chart for each of the main results, or for a few of a matrix's."""
    found: dict[Hashable, list[tuple[Series, Result]]] = {}
    for member in group.members:
        for result in _list_tails(group, member):
            found.setdefault(result.key_in_test, []).append((member, result))
    shown = list(found.values())
    if group.members[0].test.method == MATRIX:
        shown = sorted(shown, key=lambda own: _interest(own[0][1]))[:_MOST_TAILS_OF_A_MATRIX]
    block = Charts([chart for own in shown for chart in _chart_tail(group, own)], "Tail latency")
    rest = "The table of results has the tails of the other loads, and the run's averages.csv every percentile."
    return [block, rest] if len(shown) < len(found) else [block]


def curve_of_tail(member: Series, result: Result) -> Curve:
    prefix = "sync_" if _waits_for_syncs(result) else ""
    values = {place: result.figure(charted(f"{prefix}lat_{name}_us")) for place, name in _TAIL.items()}
    points: list[charts.Point] = [
        (place, value) for place, value in values.items() if value is not None or place != "99.9999%"
    ]
    return Curve(member.label, member.look, points, [result.note] * len(points))


def draw_tails(title: Title, rows: list[Result], curves: list[Curve]) -> list[Chart]:
    y = Axis(f"{words.as_timed('Latency', rows)} (ms)", "log")
    return charts.lines(title, Axis("Percentile", "names"), y, curves)


def _chart_tail(group: Group, measured: list[tuple[Series, Result]]) -> list[Chart]:
    rows = [result for _, result in measured]
    what = "Tail latency of syncs" if _waits_for_syncs(rows[0]) else "Tail latency"
    return draw_tails(group.title(what, words.name(rows[0]), rows), rows, [curve_of_tail(*pair) for pair in measured])
