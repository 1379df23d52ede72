"""What a drive gains from over-provisioning, where it was tested at three capacities or more."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable

from ....module_utils.schema.layout import Layout
from ...analysis import comparability, summary, words
from ...tables.metrics import P9999
from ...tables.result import Result
from .. import charts
from ..charts import Axis, Chart, Curve
from ..series import Series
from . import readings
from .group import Charts, Group

_FEWEST_CAPACITIES = 3

Sweep = list[tuple[Series, Result]]


def charts_of(group: Group) -> Charts:
    """Chart the heaviest load of each pattern that writes at random."""
    heaviest: dict[str, dict[str, tuple[Series, Result]]] = defaultdict(dict)
    for member in group.members:
        for row in summary.by_outstanding(group.averages(member)):
            if row.load.access == "random" and not row.load.rate and row.load.read_pct not in (100, None):
                heaviest[row.position.workload][member.test.id] = (member, row)
    drawn = [chart for results in heaviest.values() for chart in _of_pattern(group, list(results.values()))]
    return Charts(drawn, "Against over-provisioning")


def _of_pattern(group: Group, results: Sweep) -> list[Chart]:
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
            lambda member, row: readings.write_amplification(group, member, row)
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
            )
            for sweep in sweeps
        ]
        drawn += charts.lines(
            group.title(f"{title} against over-provisioning", words.step(row), [row]), x, Axis(unit), curves
        )
    return drawn


def _name(largest: Series) -> str:
    """Name the drive without a format. Its line has the colour of the largest."""
    return largest.subject.replace(f", {largest.test.format}", "", 1)


def _place(layout: Layout, *, has_raw: bool) -> float:
    given_up = round(100 * (1 - layout.capacity / (layout.factory_capacity or layout.capacity)), 2)
    return (layout.overprovisioning_of_usable_pct or 0.0) if has_raw else given_up
