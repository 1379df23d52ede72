"""The allowed fio options that change a step's load, and how they show in its labels."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from ...module_utils.schema.job_file import JobFile
from . import syntax

MIXED = "mixed"
_DIRECTIONS = ("read", "write", "trim")
_RATES = ("rate", "rate_iops")
# The options that hold a job back.
LIMITS = (*_RATES, "thinktime", "thinkcycles", "flow", "latency_target")
_OF_LIMITS = ("rate_process", "rate_ignore_thinktime", "latency_window", "latency_percentile")
# A job's own `rate` takes the place of these.
OF_RATES = (*_RATES, "rate_process")
_OF_THINKING = ("thinktime_spin", "thinktime_blocks", "thinktime_blocks_type", "thinktime_iotime")
_OF_WRITES = ("fsync", "fdatasync", "sync", "write_hint", "sync_file_range", "fsync_on_close")
# ssdlab itself sets these, for what no other label says of a job.
_OF_FILES_AND_ORDER = ("buffered", "bsrange", "nrfiles", "startdelay", "file_service_type", "rw_sequencer")
OF_RANDOM_IO = ("percentage_random", "percentage_sequential", "random_distribution")
_OF_THE_QUEUE = (
    *("iodepth_low", "iodepth_batch", "iodepth_batch_submit", "iodepth_batch_complete", "iodepth_batch_complete_min"),
    *("iodepth_batch_complete_max", "serialize_overlap", "cmdprio_percentage", "cmdprio_bssplit", "prioclass"),
)
# The values with which an option does nothing, where that is not 0.
_NEUTRAL = {"percentage_random": "100", "random_distribution": "random", "sync": "none", "write_hint": "none"}
_MOST_SHARE_ERROR_PCT = 2.5


def keep_read_share(job: JobFile, read_pct: int) -> JobFile:
    """Divide a job's limits on the rate between its reads and writes. Raise ValueError if that cannot be done.

    fio applies a limit to each direction, and gives the time that one may not use to the other. Undivided, any mix
    would therefore run as 50/50.
    """
    options = job.options
    for name in _RATES:
        if name in options and 0 < read_pct < 100:
            job = job.with_option(name, _divided(name, options[name], read_pct))
    return job


def _divided(name: str, value: str, read_pct: int) -> str:
    limits = [_amount(name, part.strip()) for part in value.split(",")[:2]]
    if not any(limits):
        return value
    if len(limits) == 1:
        reads = round(limits[0] * read_pct / 100)
        limits = [reads, limits[0] - reads]
    if not all(limits) or abs(100 * limits[0] / sum(limits) - read_pct) > _MOST_SHARE_ERROR_PCT:
        raise ValueError(
            f"{name}={value} would change the mix of a step with {read_pct}% reads, because fio limits reads and "
            "writes apart; give one limit that is large enough to be divided in that ratio"
        )
    return f"{limits[0]},{limits[1]}"


def _amount(name: str, text: str) -> int:
    """Read a number as fio does: k is 1024, Ki is 1000, and nothing means no limit."""
    try:
        return syntax.size(text or "0")
    except ValueError:
        raise ValueError(f"{name} has the value {text!r}; write a whole number, such as 5000 or 100m") from None


def directions_of(read_pct: int | None) -> list[str]:
    """Return the directions of a job's I/O. One without a read share trims."""
    return {100: ["read"], 0: ["write"], None: ["trim"]}.get(read_pct, ["read", "write"])


def rate_of(options: Mapping[str, str], direction: str, size: float) -> float:
    """Return a thread's limit in bytes a second, or 0. The last value of a list holds for the directions after it."""
    for name, factor in (("rate", 1), ("rate_iops", size)):
        values = re.split("[,:-]", options.get(name, ""))
        if value := values[min(_DIRECTIONS.index(direction), len(values) - 1)].strip():
            return syntax.size(value) * factor
    return 0


def find_unlimited(options: Mapping[str, str], read_pct: int | None) -> list[str]:
    """Return the directions of a job's I/O for which its `rate` or `rate_iops` has no value, as in `rate=,10m`."""
    try:
        unlimited = [direction for direction in directions_of(read_pct) if not rate_of(options, direction, 1)]
    except ValueError:  # Only fio can read the spelling of some values.
        return []
    return unlimited if options.keys() & set(_RATES) else []


def in_effect(options: Mapping[str, str], read_pct: int | None, access: str | None) -> dict[str, str]:
    """Return those of a job's options that make its load differ from what its other labels say."""
    names = [*LIMITS, *_OF_LIMITS, *_OF_THINKING, *_OF_THE_QUEUE]
    if read_pct != 100:
        names += _OF_WRITES
    if access == "random":
        names += OF_RANDOM_IO
    found = {name: options[name] for name in names if options.get(name, "0") not in ("0", _NEUTRAL.get(name))}
    if read_pct is not None and find_unlimited(found, read_pct) == directions_of(read_pct):
        found = {name: value for name, value in found.items() if name not in OF_RATES}
    if access == "random" and options.get("percentage_random") == "0":
        found["percentage_random"] = "0"
    # Here 0 is a handle like any other.
    if read_pct != 100 and "plids" in options:
        found["plids"] = options["plids"]
    # The default template sets this, and it keeps the queue as full as fio's own default does.
    low, depth = found.get("iodepth_low", ""), options.get("iodepth", "")
    if low.isdecimal() and depth.isdecimal() and int(low) >= int(depth) - 1:
        del found["iodepth_low"]
    return found


def of_files_and_order(options: Mapping[str, str]) -> dict[str, str]:
    """Return the options of a rendered job that say how it reaches its files, and in which sizes and order."""
    found = {name: options[name] for name in _OF_FILES_AND_ORDER if name in options}
    return {**found, "rw": options["rw"]} if ":" in options.get("rw", "") else found


def has_syncs(options: Mapping[str, str]) -> bool:
    """Tell whether a job with these options waits for its writes to reach the drive as it goes."""
    return any(options.get(name, "0") not in ("0", "none") for name in ("fsync", "fdatasync", "sync"))


def access_with(shaping: Mapping[str, str], access: str | None) -> str | None:
    """Return the label `access` of a step that has these options in effect."""
    if set(shaping.get("percentage_random", "").split(",")) == {"0"} or shaping.get("percentage_sequential") == "100":
        return "sequential"
    has_runs = re.match(r"rand\w+:", shaping.get("rw", ""))
    return MIXED if has_runs or {"percentage_random", "percentage_sequential"} & set(shaping) else access


def as_text(shaping: Mapping[str, str]) -> str | None:
    """Return the label `load_options`. No allowed value has a semicolon."""
    return "; ".join(f"{name}={value}" for name, value in shaping.items()) or None


def from_text(text: str | None) -> list[str]:
    """Return the options in a label `load_options`, each as `name=value`. Several jobs can have one name twice."""
    return text.split("; ") if text else []


def limits_in(options: Iterable[str]) -> list[str]:
    """Return those of the options that limit the rate."""
    return [option for option in options if option.partition("=")[0] in LIMITS]
