"""What the drives' telemetry read while one step ran."""

from __future__ import annotations

import polars as pl

from ...tables.result import Result
from ..series import Series
from .group import Group


def watts(group: Group, member: Series, row: Result) -> float | None:
    """Return the mean power of all of a test's drives together, if each of them measures it."""
    means = [drive["power_w"].drop_nulls().to_list() for drive in _by_drive(group, member, row)]
    return sum(sum(values) / len(values) for values in means) if means and all(means) else None


def write_amplification(group: Group, member: Series, row: Result) -> float | None:
    """Return the flash's bytes for each of the host's, between the step's first sample and its last."""
    counters = ["flash_bytes_written", "host_bytes_written"]
    drives = [drive.select(counters).drop_nulls() for drive in _by_drive(group, member, row)]
    if not drives or any(drive.height < 2 for drive in drives):
        return None
    flash, host = (sum(drive[name][-1] - drive[name][0] for drive in drives) for name in counters)
    return float(flash / host) if flash > 0 and host > 0 else None


def _by_drive(group: Group, member: Series, row: Result) -> list[pl.DataFrame]:
    samples, intervals = (table.get(member.test.id) for table in (group.results.telemetry, group.results.intervals))
    if samples is None or intervals is None or (own := intervals.filter(step=row.step)).is_empty():
        return []
    is_during = pl.col("time").is_between(own["time"][0] - own["duration_s"][0], own["time"][-1])
    return [drive.filter(is_during) for drive in samples.partition_by("drive")]
