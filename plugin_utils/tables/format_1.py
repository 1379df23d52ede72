"""The columns that the tables of every stored run have. Never add to them, since older runs lack a later column."""

from __future__ import annotations

_PHASE = (
    *("run", "test", "host", "os", "device", "serial", "firmware", "format", "driver", "method", "workload"),
    *("origin", "generator", "phase", "repeat", "attempt", "time"),
)
_STEP = (*_PHASE, "step", "threads", "queue_depth", "block_size", "read_pct")
_LATENCIES = ("mean", "max", "stddev", "p50", "p90", "p95", "p99", "p999", "p9999", "p99999")
_FIGURES = ("iops", "bytes_per_s", *(f"lat_{name}_us" for name in _LATENCIES))
_MEASUREMENT = (
    *_STEP,
    *("size_mix", "status", "shortened", "steady", "saturated", "together", "duration_s", "drive_writes"),
    *(direction + figure for direction in ("", "read_", "write_") for figure in _FIGURES),
    *("lat_mean_rw_avg_us", "lat_stddev_rw_avg_us"),
)
_RESULT = (
    *_MEASUREMENT,
    *("depth_achieved", "cpu_pct", "host_cpu_pct", "unwritten_pct", "idle_s", "start_spread_ms", "transport"),
    *("engine", "data", "access", "align", "capacity_bytes", "notes"),
)
COLUMNS = {
    "points": (*_RESULT, "round", "in_result", "elapsed_s", "seed"),
    "intervals": (*_MEASUREMENT, "round", "in_result", "elapsed_s"),
    "averages": (*_RESULT, "window_start", "window_end"),
    "telemetry": (
        *_PHASE,
        *("drive", "elapsed_s", "duration_s", "temperature_c", "throttled", "power_w", "wear_pct", "media_errors"),
        *("critical_warning", "host_bytes_written", "flash_bytes_written", "write_amplification"),
        *("host_cpu_pct", "host_memory_pct"),
    ),
    "histograms": (*_STEP, "round", "bin", "latency_us", "ios"),
}
