"""SNIA's write saturation, host idle recovery and cross stimulus recovery."""

from __future__ import annotations

import statistics

import polars as pl

from ....module_utils.schema import display
from ...analysis import words
from ...analysis.results import Table
from ...tables.metrics import BANDWIDTH, IOPS, MAXIMUM, MEAN, P99, P9999
from ..charts import Axis
from ..series import Series
from . import steady
from .group import Block, Group, figures

_RECOVERED_SHARE = 0.9
_SMOOTHED_INTERVALS = 5


def wsat(group: Group) -> list[Block]:
    data = group.intervals("measure")
    amounts = [
        (one, frame.with_columns(x=pl.col("drive_writes") * (one.test.layout.capacity / 1e9))) for one, frame in data
    ]
    return [
        f"{group.description()} The drive was not preconditioned.",
        group.results_table("Averages over the measurement window", (IOPS, BANDWIDTH, MEAN, P99, P9999, MAXIMUM)),
        figures(
            group.over_time(IOPS, data),
            group.over_x(IOPS, amounts, Axis("GB written"), against="data written"),
            group.over_capacities(data),
            *(group.over_time(metric, data) for metric in (MEAN, MAXIMUM, P99, P9999)),
        ),
        *steady.blocks(group),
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
        figures(*(group.over_time(metric, data) for metric in (IOPS, MEAN))),
        *steady.blocks(group),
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
        figures(*(group.over_time(metric, data) for metric in (BANDWIDTH, MEAN, MAXIMUM))),
        *steady.departures(group),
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
