"""The figures of jobs in a fio document, from fio 2.1 onwards."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from ..schema.errors import LabError
from ..schema.events import Figures, Status
from . import metrics, output
from .metrics import DIRECTIONS, Sides, Tally, Traffic
from .output import Document

# One job in fio's JSON, and a part of it such as its reads.
Job = dict[str, Any]
Side = dict[str, Any]

MIXED = "mixed"
_SECONDS = {"": 1, "s": 1, "sec": 1, "ms": 1e-3, "msec": 1e-3, "us": 1e-6, "usec": 1e-6, "m": 60, "h": 3600, "d": 86400}
_COMPLETE_SHARE = 0.9


@dataclass(frozen=True)
class JobGroup:
    """Jobs that ran together. Unless the status is `ok`, the figures are None."""

    status: Status
    warnings: list[str]
    both: Figures
    read: Figures
    write: Figures
    trim: Figures
    sync: Figures
    runtime_s: float
    cpu_pct: float | None

    def as_mapping(self) -> dict[str, object]:
        sides = {"read": self.read, "write": self.write, "trim": self.trim, "sync": self.sync}
        return {"status": self.status, "warnings": self.warnings, **self.both, **sides}

    def columns(self) -> Figures:
        return metrics.columns(self.both, self.read, self.write, self.trim, self.sync)


@contextmanager
def expecting_fios_layout() -> Iterator[None]:
    """Turn whatever goes wrong while a document is read into a message."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise LabError(f"the JSON is not laid out as fio's: {type(error).__name__} {error}") from None


def sum_jobs(document: Document, notices: list[str], *, stopped_early: bool = False) -> JobGroup:
    """Return the total of jobs that all began at once.

    `stopped_early` says that the caller ended fio on purpose, so a short run time is no fault.
    """
    with expecting_fios_layout():
        jobs = document["jobs"]
        return total(document, jobs, notices, max(map(runtime_s, jobs)), stopped_early=stopped_early)


def runtime_s(job: Job) -> float:
    return float(max((side["runtime"] for side in active_sides(job).values()), default=0) / 1000)


def active_sides(job: Job) -> dict[str, Side]:
    """Return the directions in which a job did I/O.

    With `unified_rw_reporting`, fio adds them up as `mixed`, either in their place or beside them.
    """
    found = {name: job[name] for name in (*DIRECTIONS, MIXED) if name in job and ios(job[name])}
    return {name: side for name, side in found.items() if name != MIXED} or found


def sides(job: Job, runtime_s: float) -> Sides:
    """Return a job's I/O as rates over this time."""
    read, write, trim = (traffic(job[name], runtime_s) for name in DIRECTIONS)
    return Sides(read, write, trim, sync_traffic(job, runtime_s))


def ios(side: Side) -> int:
    """Return the I/Os of one direction.

    fio's `total_ios` counts submissions, so after a ramp it misses a queue's worth of completions. fio 2.1 has only
    a rate.
    """
    return int(_latency(side, "lat")[0].get("N") or _submitted(side))


def _submitted(side: Side) -> int:
    return int(side["total_ios"] if "total_ios" in side else round(side["iops"] * side["runtime"] / 1000))


def bytes_moved(side: Side) -> int:
    """Return the bytes of one direction. Before 2.21, `io_bytes` was in KiB."""
    return int(side["io_bytes"]) * (1 if "io_kbytes" in side or "lat_ns" in side else 1024)


def tally(side: Side) -> Tally:
    """Return the total latencies of one direction of one job."""
    latency, scale = _latency(side, "lat")
    # Before 3.18 there is no sample count; with latency measurement off, the maximum is 0.
    count: Any = latency.get("N", _submitted(side)) if latency["max"] else 0
    bins = _distribution(side).get("bins", {}) if scale == 1 else {}
    return Tally.from_moments(
        count,
        latency["mean"] * scale,
        latency["stddev"] * scale,
        latency["max"] * scale,
        Counter({int(value): n for value, n in bins.items()}),
    )


def sync_tally(job: Job, *, from_bins: bool = False) -> Tally:
    """Return the latencies of a job's syncs, which fio reports from 3.5 on.

    Its `total_ios` leaves out fdatasync. A ramp's end resets the histogram and not the moments, so where the two
    disagree, the histogram decides.
    """
    latency = job.get("sync", {}).get("lat_ns", {})
    count: Any = latency.get("N", job.get("sync", {}).get("total_ios", 0)) if latency.get("max") else 0
    bins = Counter({int(value): n for value, n in latency.get("bins", {}).items()})
    if not count:
        return Tally()
    if "bins" in latency and (from_bins or sum(bins.values()) != count):
        return Tally.from_bins(bins, latency["max"])
    return Tally.from_moments(count, latency["mean"], latency["stddev"], latency["max"], bins)


def sync_traffic(job: Job, runtime_s: float) -> Traffic:
    syncs = sync_tally(job)
    return Traffic(syncs.count / runtime_s if runtime_s else 0.0, 0.0, syncs)


def total(
    document: Document, jobs: list[Job], notices: list[str], span_s: float, *, stopped_early: bool = False
) -> JobGroup:
    """Return the figures of jobs that ran within `span_s`. Each rate is their I/Os over that time."""
    each = [active_sides(job) for job in jobs]
    active = [side for own in each for side in own.values()]
    cpu_pct = max((job["usr_cpu"] + job["sys_cpu"] for job in jobs if "usr_cpu" in job), default=None)
    status, reason = _status(document, jobs, notices, stopped_early)
    if status != "ok":
        blank = metrics.unmeasured
        return JobGroup(status, [reason, *notices], blank(), blank(), blank(), blank(), blank(), span_s, cpu_pct)
    is_unified = any(MIXED in own for own in each)
    read, write, trim = (
        metrics.unmeasured() if is_unified else _figures([own[name] for own in each if name in own], span_s)
        for name in DIRECTIONS
    )
    warnings = [*notices, *_limits(document, jobs, active)]
    sync = _sync_figures([job for job in jobs if sync_tally(job).count], span_s)
    return JobGroup(status, warnings, _figures(active, span_s), read, write, trim, sync, span_s, cpu_pct)


def _status(document: Document, jobs: list[Job], notices: list[str], stopped_early: bool) -> tuple[Status, str]:
    for job in jobs:
        if job["error"]:
            return "failed", f"fio's job ended with error {job['error']}"
    if not any(side["io_bytes"] or side["iops"] for job in jobs for side in active_sides(job).values()):
        return "failed", "fio completed no reads or writes"
    if not any(map(runtime_s, jobs)):
        return "failed", "fio's jobs were over within a millisecond, which gives no rate"
    # An error in the text belongs to this group unless some other job owns up to it.
    is_owned = any(job.get("error") for job in document.get("jobs", []))
    if not is_owned and any(map(output.reports_error, notices)):
        return "failed", "fio reported an error"
    if stopped_early:
        return "ok", ""
    if any(map(output.reports_signal, notices)):
        return "interrupted", "fio was ended by a signal"
    for job in jobs:
        asked = _asked_seconds(document, job)
        ran = runtime_s(job)
        if asked and ran < asked * _COMPLETE_SHARE and "steadystate" not in job:
            return "interrupted", f"fio ran for {ran:g} s of the {asked:g} s asked for"
    return "ok", ""


def options_of(document: Document, job: Job) -> dict[str, str]:
    """Return a job's options together with the global ones.

    With several clients, some versions list the global options of each.
    """
    shared = document.get("global options", {})
    for_all = (
        {key: value for key, value in shared[0].items() if all(one.get(key) == value for one in shared)}
        if isinstance(shared, list) and shared
        else shared or {}
    )
    own = job.get("job options", {})
    # The job's own come last, since of `rwmixread` and `rwmixwrite` the later one holds.
    return {**{key: value for key, value in for_all.items() if key not in own}, **own}


def seconds(value: str) -> float | None:
    """Read the value of an option such as `runtime`, or return None."""
    found = re.fullmatch(r"(\d+)([a-z]*)", value.lower())
    return int(found[1]) * _SECONDS[found[2]] if found and found[2] in _SECONDS else None


def _asked_seconds(document: Document, job: Job) -> float | None:
    """Return the time that a job was to run, or None.

    Older versions do not list an option that was given without a value.
    """
    options = options_of(document, job)
    return None if options.get("time_based", "0") == "0" else seconds(options.get("runtime", ""))


def _figures(sides: list[Side], span_s: float) -> Figures:
    pooled = sum((traffic(side, span_s) for side in sides), Traffic())
    # The histogram of only some of the I/Os would give the percentiles of those.
    if not all(_distribution(side).get("bins") for side in sides):
        pooled = replace(pooled, tally=replace(pooled.tally, bins=Counter()))
    found = metrics.figures(pooled)
    if len(sides) == 1 and pooled.tally.count and not pooled.tally.bins:
        # Without a histogram percentiles cannot be pooled, but those of a lone direction can be read off.
        found.update(_listed_percentiles(_distribution(sides[0]), _latency(sides[0], "lat")[1]))
    return metrics.supported(found, pooled.tally.count)


def _sync_figures(jobs: list[Job], span_s: float) -> Figures:
    pooled = sum((sync_traffic(job, span_s) for job in jobs), Traffic())
    found = metrics.sync_figures(pooled)
    if len(jobs) == 1 and not pooled.tally.bins:
        found.update(_listed_percentiles(jobs[0]["sync"]["lat_ns"], 1))
    if any(job["sync"].get("is_uncounted") for job in jobs):
        found.update(iops=None, lat_stddev_us=None)
    return metrics.supported(found, pooled.tally.count)


def _listed_percentiles(latency: Side, scale: int) -> Figures:
    listed = {float(percent): value for percent, value in latency.get("percentile", {}).items()}
    return {
        name: listed[percent] * scale / 1000 if listed.get(percent) else None
        for name, percent in metrics.PERCENTILES.items()
    }


def traffic(side: Side, span_s: float) -> Traffic:
    """Return the latencies of one direction of one job, and its rates over this time."""
    return Traffic(ios(side) / span_s, bytes_moved(side) / span_s, tally(side)) if span_s else Traffic()


def _latency(side: Side, kind: str) -> tuple[Side, int]:
    """Return one of fio's latency blocks, and the nanoseconds in its unit."""
    return (side[f"{kind}_ns"], 1) if f"{kind}_ns" in side else (side[kind], 1000)


def _distribution(side: Side) -> Side:
    """Return the latency block that holds percentiles: total latency where fio kept it."""
    total = _latency(side, "lat")[0]
    return total if "percentile" in total else _latency(side, "clat")[0]


def _limits(document: Document, jobs: list[Job], active: list[Side]) -> list[str]:
    found = []
    asked_total = all(options_of(document, job).get("lat_percentiles", "0") != "0" for job in jobs)
    of_completion = any(
        "percentile" in _distribution(side) and "percentile" not in _latency(side, "lat")[0] for side in active
    )
    if of_completion and not asked_total:
        found.append("percentiles are of completion latency; run fio with lat_percentiles=1 for total latency")
    return found
