"""What the drives said of themselves: their speed for each watt, and their write amplification."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import polars as pl

from ....module_utils import amplification
from ...analysis import trust, words
from ...analysis.results import Table
from ...results.frames import COUNTS_OF_BYTES
from ...results.metrics import BANDWIDTH, IOPS, charted
from ...results.result import Result
from .. import charts
from ..charts import Axis, Curve
from ..series import Series
from .group import Block, Charts, Group

WHOLE = "whole test"
TEMPERATURE = charted("temperature_c")

_AMPLIFICATION = "Write amplification"
_FIGURES = ("Power (W)", "IOPS for each watt", "MB/s for each watt")


def mean_watts(group: Group, member: Series, row: Result) -> float | None:
    """Return the mean power of all of a test's drives together, if each of them measures it."""
    drives = _by_drive(group, member, row, ["power_w"])
    means = [[watts for (watts,) in drive if watts is not None] for drive in drives]
    return sum(sum(values) / len(values) for values in means) if means and all(means) else None


def write_amplification(group: Group, member: Series, row: Result) -> float | None:
    """Return the flash's bytes for each of the host's during a step, if each of the test's drives tells them."""
    drives = list(map(amplification.measure, _by_drive(group, member, row, COUNTS_OF_BYTES)))
    if not drives or not all(drives):
        return None
    return amplification.Written(*map(sum, zip(*filter(None, drives), strict=True))).amplification


def _by_drive(group: Group, member: Series, row: Result, columns: Sequence[str]) -> list[list[Any]]:
    """Return for each drive the values of these columns in each of its samples during a step."""
    samples, intervals = (table.get(member.test.id) for table in (group.results.telemetry, group.results.intervals))
    if samples is None or intervals is None:
        return []
    is_own = intervals["step"] == row.step
    times, durations = (intervals[name].filter(is_own) for name in ("time", "duration_s"))
    if times.is_empty():
        return []
    found = []
    for drive in split_by_drive(samples).values():
        is_during = (drive["time"] >= times[0] - durations[0]) & (drive["time"] <= times[-1])
        found.append(list(zip(*(drive[name].filter(is_during).to_list() for name in columns), strict=True)))
    return found


def split_by_drive(samples: pl.DataFrame) -> dict[str | None, pl.DataFrame]:
    if samples["drive"].n_unique() == 1:
        return {samples["drive"][0]: samples}
    return {drive: own for (drive,), own in samples.partition_by("drive", as_dict=True).items()}


def efficiency_section(group: Group) -> list[Block]:
    return [*_for_each_watt(group), *_amplification_by_load(group)]


def _amplification_by_load(group: Group) -> list[Block]:
    """Set the write amplification of each load that writes beside its speed. One that is not known stays empty."""
    counting = [
        (member, [(row, write_amplification(group, member, row)) for row in rows if not row.load.only_reads])
        for member in group.members
        if member.test.id in group.results.telemetry
        and group.results.telemetry[member.test.id]["flash_bytes_written"].count()
        and (rows := group.averages(member))
    ]
    known = [(member, [(row, ratio) for row, ratio in results if ratio]) for member, results in counting]
    if not any(results for _, results in known):
        return []
    curves = [
        Curve(member.label, member.look, [(words.name(row), ratio) for row, ratio in own], words.notes(loads))
        for member, own in known
        if (loads := [row for row, _ in own])
    ]
    table: list[tuple[object, ...]] = [
        (
            member.name,
            words.name(row),
            *map(words.number, (ratio, row.figure(IOPS), row.figure(BANDWIDTH))),
            trust.marks_on(row),
        )
        for member, results in counting
        for row, ratio in results
    ]
    title, caption = (
        group.title(_AMPLIFICATION, "by load", [row for _, own in known for row, _ in own]),
        f"{_AMPLIFICATION} by load",
    )
    drawn = charts.bars(title, Axis("", "names"), Axis("Flash bytes for each of the host's"), curves)
    figures = (_AMPLIFICATION, "IOPS", "MB/s")
    return [Charts(drawn, caption), Table(("Series", "Load", *figures, "Warnings"), table, figures, caption)]


def _for_each_watt(group: Group) -> list[Block]:
    powered = [
        (member, [(row, watts) for row in group.averages(member) if (watts := mean_watts(group, member, row))])
        for member in group.members
        if member.test.id in group.results.telemetry and group.results.telemetry[member.test.id]["power_w"].count()
    ]
    rows: list[tuple[object, ...]] = [
        (
            member.name,
            words.name(row),
            words.number(watts),
            *(words.number((row.figure(metric) or 0) / watts) for metric in (IOPS, BANDWIDTH)),
            trust.marks_on(row),
        )
        for member, results in powered
        for row, watts in results
    ]
    if not rows:
        return []
    drawn = []
    for metric in (IOPS, BANDWIDTH):
        curves = []
        for member, results in powered:
            if own := [(row, watts) for row, watts in results if row.load.speed is metric]:
                points: list[charts.Point] = [
                    (words.name(row), (row.figure(metric) or 0) / watts) for row, watts in own
                ]
                curves.append(Curve(member.label, member.look, points, words.notes([row for row, _ in own])))
        shown = [row for _, results in powered for row, _ in results if row.load.speed is metric]
        title = group.title(f"{metric.title} for each watt", rows=shown)
        drawn += charts.bars(title, Axis("", "names"), Axis(f"{metric.unit} for each watt"), curves)
    return [Charts(drawn, "Efficiency"), Table(("Series", "Load", *_FIGURES, "Warnings"), rows, _FIGURES, "Efficiency")]
