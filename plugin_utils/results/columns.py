"""The registry of columns. A table has those that name it, in the order in which they stand here."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from ...module_utils.fio import metrics

Value = str | int | float | bool | datetime | None
Row = dict[str, Value]

# The status of an interval whose test has not ended.
RUNNING = "running"
# The `timing` of a load whose latency is judged by its response times.
RESPONSE = "response"
# Half the width of the 95% interval of a result's IOPS.
ERROR = "iops_error_pct"
# The speed of the slowest intervals against the mean, and the longest time in which no I/O completed.
CONSISTENCY, STALL = "consistency_pct", "longest_stall_s"
# What reached the drive of a step on files.
OF_THE_DRIVE = ("drive_read_bytes_per_s", "drive_write_bytes_per_s")


@dataclass(frozen=True)
class Column:
    """One column, in all the tables that have it.

    `title` and `unit` are what a chart of it shows. `place` is what it is in InfluxDB.

    A field of the place `text` is written even when it is empty, so that a test that is collected again can take back
    its earlier words.
    """

    name: str
    type: type
    title: str
    tables: tuple[str, ...]
    unit: str = ""
    place: Literal["tag", "field", "text", "time"] = "field"


_ALL = ("points", "intervals", "averages", "telemetry", "histograms")
_RESULTS = ("points", "averages")
_MEASURED = (*_RESULTS, "intervals")
_OF_STEPS = (*_MEASURED, "histograms")
_TELEMETRY = ("telemetry",)

_METRICS = {
    "iops": ("Throughput", "IOPS"),
    "bytes_per_s": ("Bandwidth", "B/s"),
    "lat_mean_us": ("Average latency", "µs"),
    "lat_max_us": ("Maximum latency", "µs"),
    "lat_stddev_us": ("Latency standard deviation", "µs"),
    **{name: (f"{percent:g}% latency", "µs") for name, percent in metrics.PERCENTILES.items()},
}


def name_response_time(title: str) -> str:
    """Return the title of a latency as that of the response time."""
    return title.replace("latency", "response time").replace("Latency", "Response time")


def _figure(name: str, metric: str, qualifier: str = "") -> Column:
    title, unit = _METRICS[metric]
    return Column(name, float, title + qualifier, _MEASURED, unit)


_OF_FIO = (
    *(_figure(name, name) for name in metrics.METRICS),
    *(_figure(name, metric, ", reads and writes averaged") for name, metric in metrics.PLAIN_AVERAGES.items()),
    *(_figure(f"{side}_{name}", name, f" of {side}s") for side in metrics.DIRECTIONS for name in metrics.METRICS),
    *(_figure(name, metric, " of syncs") for name, metric in metrics.SYNC_COLUMNS.items()),
)
_FIGURES = (
    *_OF_FIO,
    *(
        replace(one, name=name, title=name_response_time(one.title))
        for one in _OF_FIO
        if (name := metrics.RESPONSE_COLUMNS.get(one.name))
    ),
)
_REGISTRY = (
    Column("run", str, "Run", _ALL, place="tag"),
    Column("test", str, "Test", _ALL, place="tag"),
    Column("host", str, "Host", _ALL, place="tag"),
    Column("os", str, "Operating system", _ALL, place="tag"),
    Column("device", str, "Device", _ALL, place="tag"),
    Column("serial", str, "Serial number", _ALL, place="tag"),
    Column("firmware", str, "Firmware", _ALL, place="tag"),
    Column("format", str, "Format", _ALL, place="tag"),
    Column("driver", str, "Driver", _ALL, place="tag"),
    Column("method", str, "Method", _ALL, place="tag"),
    Column("workload", str, "Workload", _ALL, place="tag"),
    Column("origin", str, "Origin", _ALL, place="tag"),
    Column("generator", str, "Generator", _ALL, place="tag"),
    Column("phase", str, "Phase", _ALL, place="tag"),
    Column("repeat", int, "Repeat", _ALL, place="tag"),
    Column("attempt", int, "Attempt", _ALL, place="tag"),
    Column("round", int, "Round", ("points", "intervals", "histograms"), place="tag"),
    Column("step", int, "Step", _OF_STEPS, place="tag"),
    Column("job", str, "Job", _OF_STEPS, place="tag"),
    Column("threads", int, "Threads", _OF_STEPS, place="tag"),
    Column("queue_depth", int, "Queue depth", _OF_STEPS, place="tag"),
    Column("block_size", int, "Block size", _OF_STEPS, "B", place="tag"),
    Column("read_pct", int, "Share of reads", _OF_STEPS, "%", place="tag"),
    Column("drive", str, "Drive", _TELEMETRY, place="tag"),
    Column("load", str, "Load", _MEASURED),
    Column("rate", str, "Rate", _MEASURED),
    Column("offered_iops", float, "Offered load", _MEASURED, "IOPS"),
    Column("timing", str, "Timing", _MEASURED),
    Column("size_mix", str, "Mix of block sizes", _MEASURED),
    Column("load_options", str, "Options that change the load", _MEASURED),
    Column("status", str, "Status", _MEASURED),
    Column("shortened", bool, "Shortened", _MEASURED),
    Column("steady", bool, "Steady", _MEASURED),
    Column("saturated", bool, "Saturated", _MEASURED),
    Column("in_result", bool, "Part of the result", ("points", "intervals")),
    Column("together", str, "Other devices under load", _MEASURED),
    Column("time", datetime, "Time", _ALL, place="time"),
    Column("elapsed_s", float, "Elapsed time", ("points", "intervals", "telemetry"), "s"),
    Column("duration_s", float, "Duration", (*_MEASURED, *_TELEMETRY), "s"),
    Column("drive_writes", float, "Data written", _MEASURED, "Capacities"),
    *_FIGURES,
    Column(ERROR, float, "Error of the throughput", _RESULTS, "%"),
    Column(CONSISTENCY, float, "Consistency", _RESULTS, "%"),
    Column(STALL, float, "Longest stall", _RESULTS, "s"),
    Column(OF_THE_DRIVE[0], float, "Read from the drive", _RESULTS, "B/s"),
    Column(OF_THE_DRIVE[1], float, "Written to the drive", _RESULTS, "B/s"),
    Column("depth_achieved", float, "Depth achieved", _RESULTS, "I/Os in flight"),
    Column("cpu_pct", float, "CPU of a fio thread", _RESULTS, "%"),
    Column("busiest_thread_pct", float, "CPU that the busiest fio thread used or waited for", _RESULTS, "%"),
    Column("busiest_cpu_pct", float, "Use of the busiest CPUs under fio", _RESULTS, "%"),
    Column("link_pct", float, "Use of the fullest PCIe link", _RESULTS, "%"),
    Column("temperature_c", float, "Temperature", _TELEMETRY, "°C"),
    Column("throttled", bool, "Throttled", _TELEMETRY),
    Column("power_w", float, "Power", _TELEMETRY, "W"),
    Column("wear_pct", float, "Wear", _TELEMETRY, "%"),
    Column("media_errors", int, "Media errors", _TELEMETRY),
    Column("critical_warning", int, "Critical warning", _TELEMETRY),
    Column("host_bytes_written", int, "Written by the host", _TELEMETRY, "B"),
    Column("flash_bytes_written", int, "Written to the flash", _TELEMETRY, "B"),
    Column(
        "write_amplification",
        float,
        "Write amplification since the start",
        _TELEMETRY,
        "Flash bytes for each of the host's",
    ),
    Column("host_cpu_pct", float, "CPU of the host", (*_RESULTS, *_TELEMETRY), "%"),
    Column("host_memory_pct", float, "Memory of the host", _TELEMETRY, "%"),
    Column("unwritten_pct", float, "Unwritten share of the range", _RESULTS, "%"),
    Column("idle_s", float, "Pause after the step", _RESULTS, "s"),
    Column("start_spread_ms", float, "Spread of the generators' starts", _RESULTS, "ms"),
    Column("transport", str, "Transport", _RESULTS),
    Column("engine", str, "Engine", _RESULTS),
    Column("filesystem", str, "File system", _RESULTS),
    Column("data", str, "Data", _RESULTS),
    Column("buffers", str, "Buffers", _RESULTS),
    Column("access", str, "Access", _RESULTS),
    Column("arrival", str, "Arrivals", _RESULTS),
    Column("range", str, "Range", _RESULTS),
    Column("align", int, "Alignment", _RESULTS, "B"),
    Column("seed", int, "Seed", ("points",)),
    Column("capacity_bytes", int, "Capacity", _RESULTS, "B"),
    Column("indirection_unit", int, "Indirection unit", _RESULTS, "B"),
    Column("model", str, "Model", _RESULTS),
    Column("overprovisioning_of_raw_pct", float, "Spare, of the raw capacity", _RESULTS, "%"),
    Column("overprovisioning_of_usable_pct", float, "Spare, of the usable capacity", _RESULTS, "%"),
    Column("preparation", str, "Preparation", _RESULTS),
    Column("notes", str, "Notes", _RESULTS, place="text"),
    Column("cautions", str, "Codes of the notes", _RESULTS, place="text"),
    Column("window_start", int, "Start of the window", ("averages",)),
    Column("window_end", int, "End of the window", ("averages",)),
    Column("bin", int, "Bin", ("histograms",), place="tag"),
    Column("latency_us", float, "Latency", ("histograms",), "µs"),
    Column("ios", int, "I/Os", ("histograms",)),
)

COLUMNS = {column.name: column for column in _REGISTRY}
FIGURES = tuple(column.name for column in _FIGURES)
# The types of each table's columns, by name.
TABLES = {table: {one.name: one.type for one in _REGISTRY if table in one.tables} for table in _ALL}
# The columns that tell a step's rows from any others.
IDENTITY = {name: kind for name, kind in TABLES["points"].items() if COLUMNS[name].place == "tag"}


def number(row: Row, column: str) -> float:
    """Return a cell for use in a calculation, in which an empty one counts as 0. Never show the result as measured."""
    value = row.get(column)
    return value if isinstance(value, int | float) else 0
