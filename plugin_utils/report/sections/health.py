"""What the drives said of themselves, beside what they did, over the whole of each test."""

from __future__ import annotations

from dataclasses import replace

import polars as pl

from ...tables.metrics import BANDWIDTH, Metric, charted
from ..charts import Chart
from ..series import Series
from .group import Charts, Group

WHOLE = "whole test"
TEMPERATURE = charted("temperature_c")
_OTHERS = (charted("power_w"), charted("write_amplification"))


def charts_of(group: Group) -> Charts:
    drawn = [chart for metric in (TEMPERATURE, *_OTHERS) for chart in over_time(group, metric)]
    beside = group.over_time(BANDWIDTH, group.intervals(whole=True), WHOLE) if drawn else []
    return Charts([*beside, *drawn], "Telemetry")


def over_time(group: Group, metric: Metric) -> list[Chart]:
    """Return a chart of a reading on the time axis of the tests' intervals."""
    data: list[tuple[Series, pl.DataFrame]] = []
    spans = group.intervals(whole=True)
    for member, intervals in spans:
        if (samples := group.results.telemetry.get(member.test.id)) is None:
            continue
        began = intervals["time"][0] - intervals["elapsed_s"][0]
        for (drive,), own in samples.partition_by("drive", as_dict=True).items():
            name = replace(member, subject=f"{member.subject}: {drive}") if member.test.volume else member
            data.append((name, own.with_columns(elapsed_s=(pl.col("time") - began).clip(0))))
    return group.over_time(metric, data, WHOLE, scaled_as=spans)
