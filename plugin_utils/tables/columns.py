"""The columns of the tables, and their types, which InfluxDB's fields share."""

from __future__ import annotations

from datetime import datetime

from ...module_utils.fio import metrics

Value = str | int | float | bool | datetime | None
Row = dict[str, Value]

# What identifies a row.
_OF_PHASE: dict[str, type] = {
    **dict.fromkeys(("run", "test", "host", "os", "device", "serial", "firmware", "format"), str),
    **dict.fromkeys(("driver", "method", "workload", "origin", "generator", "phase"), str),
    **dict.fromkeys(("repeat", "attempt"), int),
}
IDENTITY: dict[str, type] = {
    **_OF_PHASE,
    **dict.fromkeys(("round", "step", "threads", "queue_depth", "block_size", "read_pct"), int),
}
TAGS = (*IDENTITY, "drive", "bin")
# The status of an interval whose test has not ended.
RUNNING = "running"
FIGURES = tuple(metrics.of_all(metrics.Traffic(), metrics.Traffic(), metrics.Traffic()))
_BOTH: dict[str, type] = {
    **IDENTITY,
    "size_mix": str,
    "load_options": str,
    "status": str,
    "shortened": bool,
    "steady": bool,
    "saturated": bool,
    "in_result": bool,
    "together": str,
    "time": datetime,
    "elapsed_s": float,
    "duration_s": float,
    "drive_writes": float,
    **dict.fromkeys(FIGURES, float),
}
_POINTS: dict[str, type] = {
    **_BOTH,
    "depth_achieved": float,
    "cpu_pct": float,
    "host_cpu_pct": float,
    "unwritten_pct": float,
    "idle_s": float,
    "start_spread_ms": float,
    "transport": str,
    "engine": str,
    "data": str,
    "access": str,
    "align": int,
    "seed": int,
    "capacity_bytes": int,
    "notes": str,
}
_OF_ONE_STEP = ("round", "seed", "in_result", "elapsed_s")
TABLES: dict[str, dict[str, type]] = {
    "points": _POINTS,
    "intervals": _BOTH,
    "averages": {
        **{column: kind for column, kind in _POINTS.items() if column not in _OF_ONE_STEP},
        "window_start": int,
        "window_end": int,
    },
    "telemetry": {
        **_OF_PHASE,
        "drive": str,
        "time": datetime,
        **dict.fromkeys(("elapsed_s", "duration_s", "temperature_c"), float),
        "throttled": bool,
        **dict.fromkeys(("power_w", "wear_pct"), float),
        **dict.fromkeys(("media_errors", "critical_warning", "host_bytes_written", "flash_bytes_written"), int),
        **dict.fromkeys(("write_amplification", "host_cpu_pct", "host_memory_pct"), float),
    },
    "histograms": {**IDENTITY, "time": datetime, "bin": int, "latency_us": float, "ios": int},
}
