"""The figures that gates and trends can name, each with its column."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import cache

from ...module_utils.fio import metrics
from ...module_utils.schema.health import COUNTERS
from ..cautions import Figure
from ..validation import units
from ..validation.models import unknown
from . import datasheet

_SHORT = {
    {"bytes_per_s": "bandwidth"}.get(column, column.removeprefix("lat_").removesuffix("_us")): column
    for column in metrics.METRICS
}
_OF_STEPS = (
    *metrics.PLAIN_AVERAGES,
    *("depth_achieved", "cpu_pct", "host_cpu_pct", "unwritten_pct", "drive_writes", "duration_s", "start_spread_ms"),
    *("busiest_thread_pct", "busiest_cpu_pct", "link_pct", "drive_read_bytes_per_s", "drive_write_bytes_per_s"),
)
OF_TELEMETRY = (
    *("write_amplification", "temperature_c", "power_w", "wear_pct", "media_errors", "critical_warning"),
    *("host_bytes_written", "flash_bytes_written", "host_memory_pct"),
)
COLUMNS = {
    **_SHORT,
    **{f"{side}_{short}": f"{side}_{column}" for side in metrics.DIRECTIONS for short, column in _SHORT.items()},
    **{f"sync_{short}": f"sync_{column}" for short, column in _SHORT.items() if short != "bandwidth"},
    **{column.removesuffix("_us"): column for column in metrics.RESPONSE_COLUMNS.values()},
    "consistency": "consistency_pct",
    "longest_stall": "longest_stall_s",
    **{column: column for column in (*_OF_STEPS, *OF_TELEMETRY)},
}
# These belong to a whole test, and not to one of its loads. A counter's name is that of its growth, or of a level.
OF_HEALTH = {f"new_{name}": name for name, counter in COUNTERS.items() if not counter.is_level or name == "wear_pct"}
HEALTH_LEVELS = [name for name, counter in COUNTERS.items() if counter.is_level and name not in COLUMNS]
OF_CYCLES = ("lost_writes", "ready_s")
OF_TESTS = (*OF_HEALTH, *HEALTH_LEVELS, *OF_CYCLES)
_OTHER_KINDS = {
    "write_amplification": Figure.WEAR,
    "flash_bytes_written": Figure.WEAR,
    "consistency": Figure.CONSISTENCY,
    "longest_stall": Figure.STALL,
}
_NAMES = {column: short for short, column in COLUMNS.items()}


def name_in_gate(value: object) -> str:
    """Return the name of a figure of a load or of a test."""
    word = str(value).strip().lower()
    if word in COUNTERS and f"new_{word}" in OF_HEALTH and word not in COLUMNS:
        raise ValueError(f"a gate holds the growth of {word} in each test; name it new_{word}")
    return word if word in OF_TESTS else name(value, also=OF_TESTS)


def name(value: object, also: Iterable[str] = ()) -> str:
    """Return the name of a figure that was typed by that name or as its column. `also` are suggested after a slip."""
    word = str(value).strip().lower().replace(".", "").replace("latency", "mean")
    if (found := _NAMES.get(word, word)) not in COLUMNS:
        examples = "use iops, bandwidth, mean, p99, max, or a column of the tables such as write_amplification"
        raise ValueError(unknown("metric", value, [*COLUMNS, *also], examples))
    return found


def fewest_ios(figure: str) -> int | None:
    """Return the I/Os that a percentile takes, or None for any other figure."""
    return metrics.FEWEST_IOS.get(f"lat_{figure.rpartition('_')[2]}_us")


def counted_by(figure: str) -> str:
    """Return the column of IOPS that counts the I/Os of a latency."""
    side = figure.partition("_")[0]
    return f"{side}_iops" if side in (*metrics.DIRECTIONS, "sync") else "iops"


def is_rate(figure: str) -> bool:
    return COLUMNS.get(figure, figure).endswith(("iops", "bytes_per_s"))


@cache
def is_better_higher(figure: str) -> bool:
    return is_rate(figure) or figure in ("depth_achieved", "consistency")


def figure_of(metric: str) -> Figure:
    """Return the kind of figure by which cautions say what they bear on."""
    if is_rate(metric):
        return Figure.SPEED
    if COLUMNS[metric].endswith("_us"):
        return Figure.LATENCY
    return _OTHER_KINDS.get(metric, Figure.NONE)


def amount(figure: str, value: object) -> float:
    """Return a limit in the unit of the figure's column."""
    readers = {
        "iops": units.iops,
        "bytes_per_s": units.bandwidth,
        "_us": datasheet.latency,
        "_pct": units.percent,
        "_c": units.celsius,
        "bytes_written": units.size,
        "duration_s": units.seconds,
        "stall_s": units.seconds,
        "ready_s": units.seconds,
    }
    column = COLUMNS.get(figure, figure)
    return float(next((read for end, read in readers.items() if column.endswith(end)), _number)(value))


def _number(value: object) -> float:
    try:
        if math.isfinite(number := float(str(value))):
            return number
    except ValueError:
        pass
    raise ValueError(f"{value!r} is not a plain number, such as 3.5")
