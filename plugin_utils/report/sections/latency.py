"""What every section shows of latency beyond the published charts: against IOPS, and its tail."""

from __future__ import annotations

from collections.abc import Hashable

from ...analysis import summary, words
from ...results.metrics import IOPS, MEAN, P99, Metric, charted
from ...results.result import Result
from .. import charts
from ..charts import Axis, Chart, Curve
from ..series import Series
from .group import Charts, Group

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


def charts_of(group: Group) -> Charts:
    mean, tail = against_iops(group), against_iops(group, P99)
    pairs = [own[side] for side in mean for own in (mean, tail) if side in own]
    return Charts([*pairs, *_tails(group)], "Latency under load")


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
        rows = own[0][1]
        title = group.title(
            f"{metric.title} against IOPS",
            f"{words.pattern(rows[0])} by depth" if rows[0].pattern else "by depth",
            rows,
        )
        if found_chart := charts.lines(title, Axis("IOPS"), Axis(f"{metric.title} (ms)"), curves):
            drawn[side] = found_chart[0]
    return drawn


def _waits_for_syncs(result: Result) -> bool:
    """Tell whether a load only writes to the page cache and syncs, so that only its syncs wait for the drive."""
    is_buffered_writer = result.load.read_pct == 0 and result.load.is_buffered
    return is_buffered_writer and result.figure(charted("sync_lat_p99_us")) is not None


def _tails(group: Group) -> list[Chart]:
    """Return a chart for each of the main results."""
    curves: dict[Hashable, list[Curve]] = {}
    results: dict[Hashable, list[Result]] = {}
    for member in group.members:
        for result in summary.headlines_with_rates(group.results, member.test):
            prefix = "sync_" if _waits_for_syncs(result) else ""
            values = {place: result.figure(charted(f"{prefix}lat_{name}_us")) for place, name in _TAIL.items()}
            points: list[charts.Point] = [
                (place, value) for place, value in values.items() if value is not None or place != "99.9999%"
            ]
            results.setdefault(result.key_in_test, []).append(result)
            curve = Curve(member.label, member.look, points, [result.note] * len(points))
            curves.setdefault(result.key_in_test, []).append(curve)
    drawn: list[Chart] = []
    for key, own in results.items():
        what = "Tail latency of syncs" if _waits_for_syncs(own[0]) else "Tail latency"
        title, y = group.title(what, words.name(own[0]), own), f"{words.as_timed('Latency', own)} (ms)"
        drawn += charts.lines(title, Axis("Percentile", "names"), Axis(y, "log"), curves[key])
    return drawn
