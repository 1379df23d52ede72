"""What every section shows of latency beyond the published charts: against IOPS, and its tail."""

from __future__ import annotations

from ...analysis import summary, words
from ...tables.columns import Row
from ...tables.metrics import IOPS, MEAN, P99, Metric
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


def sweeps(group: Group, member: Series) -> dict[str, list[Row]]:
    """Return, for each direction that has several effective depths, the fastest load at each of them."""
    found: dict[str, dict[int, Row]] = {}
    for row in sorted(group.averages(member, phase="measure"), key=lambda row: IOPS.of(row) or 0):
        if not row["job"] and not row["arrival"]:
            found.setdefault(_side(row), {})[words.outstanding(row)] = row
    return {
        side: [rows[depth] for depth in sorted(rows)] for side, rows in found.items() if len(rows) >= _FEWEST_DEPTHS
    }


def _side(row: Row) -> str:
    """Return the words, without their plural's s, for the loads that differ from this one only in depth."""
    return f"{words.pattern(row)} I/O" if row["load"] else words.direction(row)


def against_iops(group: Group, metric: Metric = MEAN) -> dict[str, Chart]:
    """Return a chart for each side of the sweeps, with the load of each point."""
    found: dict[str, list[tuple[Series, list[Row]]]] = {}
    for member in group.members:
        for side, rows in sweeps(group, member).items():
            found.setdefault(side, []).append((member, rows))
    drawn: dict[str, Chart] = {}
    for side, own in found.items():
        curves = [
            Curve(
                member.label,
                member.look,
                [(IOPS.of(row) or 0, metric.of(row)) for row in rows],
                words.notes(rows),
                loads=list(map(words.depth, rows)),
            )
            for member, rows in own
        ]
        rows = own[0][1]
        title = group.title(
            f"{metric.title} against IOPS",
            f"{words.pattern(rows[0])} by depth" if rows[0]["load"] else "by depth",
            rows,
        )
        if found_chart := charts.lines(title, Axis("IOPS"), Axis(f"{metric.title} (ms)"), curves):
            drawn[side] = found_chart[0]
    return drawn


def _tails(group: Group) -> list[Chart]:
    """Return a chart for each of the main results."""
    curves: dict[str, list[Curve]] = {}
    results: dict[str, Row] = {}
    for member in group.members:
        for row in summary.headlines(group.results, member.test):
            values = (row[f"lat_{name}_us"] for name in _TAIL.values())
            points: list[charts.Point] = [
                (place, value / 1000 if isinstance(value, float) else None)
                for place, value in zip(_TAIL, values, strict=True)
                if value is not None or place != "99.9999%"
            ]
            results[words.result(row)] = row
            curves.setdefault(words.result(row), []).append(Curve(member.label, member.look, points))
    axes = (Axis("Percentile", "names"), Axis("Latency (ms)", "log"))
    return [
        chart
        for load, own in curves.items()
        for chart in charts.lines(group.title("Tail latency", load, [results[load]]), *axes, own)
    ]
