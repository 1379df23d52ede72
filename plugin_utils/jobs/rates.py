"""What the options that pace a job come to in fio: the rates that they allow, and those that fio cannot run."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from contextlib import suppress

from ...module_utils.schema.job_file import JobFile
from ...module_utils.schema.labels import Labels
from . import fio_syntax
from .steps import PlannedJob

_DIRECTIONS = ("read", "write", "trim")
# Earlier versions take a sync for a direction with a rate of its own, and divide by that rate.
_FIRST_TO_PACE_SYNCS = (3, 42)
# Earlier versions turn `rate_iops` into bytes by the least size of a mix.
_FIRST_TO_COUNT_IOPS = (3, 42)
# In earlier versions, a thread that the host holds up in its spin has a negative time left, and sleeps for good.
_FIRST_TO_SPIN_SAFELY = (3, 36)


def most_bytes_per_s(labels: Labels, options: Mapping[str, str], mean_size: float) -> dict[str, float]:
    """Return the limits on a job's reads and writes, as far as it has any that are known."""
    limits = {direction: _limit(labels, options, mean_size, direction) for direction in ("read", "write")}
    return {direction: limit for direction, limit in limits.items() if math.isfinite(limit)}


def _limit(labels: Labels, options: Mapping[str, str], mean_size: float, direction: str) -> float:
    read_share = (labels.read_pct or 0) / 100
    share = read_share if direction == "read" else 1 - read_share
    limits = [labels.offered_iops * share * mean_size if labels.offered_iops else math.inf]
    # fio also takes spellings that ssdlab cannot read, and such a limit is not known.
    with suppress(ValueError):
        limits.append((_rate(options, direction, mean_size) or math.inf) * labels.threads)
    with suppress(ValueError):
        pause_s = fio_syntax.seconds(options.get("thinktime", "0"), bare_unit="us")
        if pause_s and "thinktime_iotime" not in options:
            # A thread rests once so many I/Os have completed, and by then it has filled its queue again.
            ios = fio_syntax.size(options.get("thinktime_blocks", "1")) + (labels.queue_depth or 1) - 1
            limits.append(ios * labels.threads / pause_s * share * mean_size)
    return min(limits)


def _rate(options: Mapping[str, str], direction: str, size: float) -> float:
    """Return a thread's limit in bytes a second, or 0. The last value of a list holds for the directions after it."""
    for name, factor in (("rate", 1), ("rate_iops", size)):
        values = re.split("[,:-]", options.get(name, ""))
        if value := values[min(_DIRECTIONS.index(direction), len(values) - 1)].strip():
            return fio_syntax.size(value) * factor
    return 0


def without_risky_spin(job_file: JobFile, fio_version: str | None) -> JobFile:
    """Have a job sleep through all of its pauses, if its fio would hang on spinning through a part of them."""
    return job_file.without_option("thinktime_spin") if _is_before(fio_version, _FIRST_TO_SPIN_SAFELY) else job_file


def with_true_iops(job_file: JobFile, job: PlannedJob, fio_version: str | None) -> JobFile:
    """Return the job with the `rate_iops` that this fio needs to run a mix of sizes at the one asked for."""
    options, factor = job_file.options, job.mean_size / min(job.sizes)
    is_even = "rate_iops" in options and options.get("rate_process") != "poisson"
    if not (is_even and factor > 1 and _is_before(fio_version, _FIRST_TO_COUNT_IOPS)):
        return job_file
    values = re.split("[,:-]", options["rate_iops"])
    with suppress(ValueError):
        return job_file.with_option(
            "rate_iops", ",".join(one.strip() and str(round(fio_syntax.size(one) * factor)) for one in values)
        )
    return job_file


def _is_before(version: str | None, first: tuple[int, int]) -> bool:
    return version is not None and tuple(map(int, re.findall(r"\d+", version)[:2])) < first


def check(options: Mapping[str, str], job: PlannedJob, fio_version: str | None) -> None:
    """Raise ValueError for rates that fio parses and then cannot run. `fio_version` is None if it is not known."""
    for pair in (("rate", "rate_iops"), ("rate_min", "rate_iops_min")):
        if all(options.get(name, "0") != "0" for name in pair):
            raise ValueError(f"fio takes either {pair[0]} or {pair[1]}, and not both")
    if options.get("rate_process") != "poisson" or not {"rate", "rate_iops", "rate_min", "rate_iops_min"} & {*options}:
        return
    least = min(job.sizes)
    used = {"read": job.read_pct > 0, "write": job.writes and not job.trim, "trim": job.trim}
    for direction in filter(used.get, used):
        if _rate(options, direction, least) < least:
            raise ValueError(f"fio crashes on Poisson arrivals unless each thread may do one {direction} a second")
    syncs = [name for name in ("fsync", "fdatasync") if used["write"] and options.get(name, "0") != "0"]
    if syncs and _is_before(fio_version, _FIRST_TO_PACE_SYNCS):
        raise ValueError(
            f"fio {fio_version} crashes on Poisson arrivals with {syncs[0]}; use even arrivals, "
            "`sync: o_dsync`, or fio 3.42 or later"
        )
