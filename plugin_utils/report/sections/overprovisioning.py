"""What a drive gains from over-provisioning, where it was tested at three capacities or more."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable

from ....module_utils.schema.layout import Layout
from ...analysis import words
from ...tables.columns import Row
from ...tables.metrics import P9999, speed
from .. import charts
from ..charts import Axis, Chart, Curve
from ..series import Series
from . import readings
from .group import Charts, Group

_FEWEST_CAPACITIES = 3

Sweep = list[tuple[Series, Row]]


def charts_of(group: Group) -> Charts:
    """Chart the heaviest load of each pattern that writes at random."""
    heaviest: dict[str, dict[str, tuple[Series, Row]]] = defaultdict(dict)
    for member in group.members:
        for row in sorted(group.averages(member, access="random", rate=None), key=words.outstanding):
            if row["read_pct"] not in (100, None):
                heaviest[str(row["workload"])][member.test.id] = (member, row)
    drawn = [chart for results in heaviest.values() for chart in _of_pattern(group, list(results.values()))]
    return Charts(drawn, "Against over-provisioning")


def _of_pattern(group: Group, results: Sweep) -> list[Chart]:
    drives: dict[tuple[object, ...], Sweep] = defaultdict(list)
    for member, row in sorted(results, key=lambda pair: -pair[0].test.layout.capacity):
        test, layout = member.test, member.test.layout
        settings = (layout.sector_size, layout.protection, layout.write_cache, layout.power_state)
        drives[test.host, test.device, test.driver, test.repeat, settings].append((member, row))
    sweeps = [one for one in drives.values() if len({m.test.layout.capacity for m, _ in one}) >= _FEWEST_CAPACITIES]
    if not sweeps:
        return []
    has_raw = all(one[0][0].test.layout.overprovisioning_of_usable_pct is not None for one in sweeps)
    x = Axis("Over-provisioning (% of the usable capacity)" if has_raw else "Capacity given up (% of the factory's)")
    row = sweeps[0][0][1]
    figures: dict[tuple[str, str], Callable[[Series, Row], float | None]] = {
        (speed(row).title, speed(row).unit): lambda _, row: speed(row).of(row),
        (P9999.title, P9999.unit): lambda _, row: P9999.of(row),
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
            group.title(f"{title} against over-provisioning", words.load(row), [row]), x, Axis(unit), curves
        )
    return drawn


def _name(largest: Series) -> str:
    """Name the drive without a format. Its line has the colour of the largest."""
    return largest.subject.replace(f", {largest.test.format}", "", 1)


def _place(layout: Layout, *, has_raw: bool) -> float:
    given_up = round(100 * (1 - layout.capacity / (layout.factory_capacity or layout.capacity)), 2)
    return (layout.overprovisioning_of_usable_pct or 0.0) if has_raw else given_up
