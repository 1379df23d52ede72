"""Combining the rows of a measurement window."""

from __future__ import annotations

import statistics

from .columns import FIGURES, Row

_AVERAGED = (*FIGURES, "depth_achieved", "cpu_pct", "host_cpu_pct")


def combine(rows: list[Row]) -> Row:
    """Maxima are the highest of the rows', and other figures their plain mean."""
    combined: Row = {}
    for column in _AVERAGED:
        if values := [value for row in rows if isinstance(value := row.get(column), int | float)]:
            combined[column] = max(values) if column.endswith("lat_max_us") else round(statistics.fmean(values), 4)
    durations = [value for row in rows if isinstance(value := row["duration_s"], int | float)]
    return {**combined, "duration_s": round(sum(durations), 6) if durations else None}
