"""Reading the groups of jobs in a fio document, from fio 2.x onwards."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

from ..schema.errors import LabError
from ..schema.events import Figures, Status
from . import metrics, output
from .metrics import DIRECTIONS, Sides, Traffic
from .output import Document
from .tally import Tally

# One job in fio's JSON, and a part of it such as its reads.
Job = dict[str, Any]
Side = dict[str, Any]

_SIDES = (*DIRECTIONS, "mixed")
_SECONDS = {"": 1, "s": 1, "sec": 1, "ms": 1e-3, "msec": 1e-3, "us": 1e-6, "usec": 1e-6, "m": 60, "h": 3600, "d": 86400}
_COMPLETE_SHARE = 0.9


@dataclass(frozen=True)
class Group:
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


def from_text(text: str) -> list[Group]:
    parsed = output.parse(text)
    return from_document(parsed.document, parsed.notices)


def from_document(document: Document, notices: list[str], *, stopped_early: bool = False) -> list[Group]:
    """`stopped_early` says that the caller ended fio on purpose, so a short run time is no fault."""
    try:
        groups = [_group(document, jobs, notices, stopped_early) for jobs in jobs_by_group(document)]
    except (KeyError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise LabError(f"the JSON is not laid out as fio's: {type(error).__name__} {error}") from None
    if not groups:
        raise LabError("fio's output lists no jobs" + "".join(f". It said: {line}" for line in notices[:1]))
    return groups


def of_all_jobs(document: Document, notices: list[str], *, stopped_early: bool = False) -> Group:
    """Return the total of groups that ran side by side."""
    as_one = {**document, "jobs": [{**job, "groupid": 0} for job in document["jobs"]]}
    return from_document(as_one, notices, stopped_early=stopped_early)[0]


def runtime_s(job: Job) -> float:
    return float(max(job[name]["runtime"] for name in _SIDES if name in job) / 1000)


def sides(job: Job, runtime_s: float) -> Sides:
    return Sides(traffic(job["read"]), traffic(job["write"]), traffic(job["trim"]), sync_traffic(job, runtime_s))


def jobs_by_group(document: Document) -> list[list[Job]]:
    grouped: dict[int, list[Job]] = {}
    for job in document.get("jobs") or document.get("client_stats") or []:
        if job.get("jobname") != "All clients":
            grouped.setdefault(job["groupid"], []).append(job)
    return list(grouped.values())


def tally(side: Side) -> Tally:
    """Return the total latencies of one direction of one job."""
    latency, scale = _latency(side, "lat")
    # Before 3.18 there is no sample count; with latency measurement off, the maximum is 0.
    count: Any = latency.get("N", side["total_ios"]) if latency["max"] else 0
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


def _group(document: Document, jobs: list[Job], notices: list[str], stopped_early: bool) -> Group:
    sides = {name: [job[name] for job in jobs if name in job and job[name]["total_ios"]] for name in _SIDES}
    active = [side for name in _SIDES for side in sides[name]]
    runtime_s = max((side["runtime"] for side in active), default=0) / 1000
    cpu_pct = max((job["usr_cpu"] + job["sys_cpu"] for job in jobs if "usr_cpu" in job), default=None)
    status, reason = _status(document, jobs, notices, stopped_early)
    if status != "ok":
        blank = metrics.unmeasured
        return Group(status, [reason, *notices], blank(), blank(), blank(), blank(), blank(), runtime_s, cpu_pct)
    read, write, trim = (metrics.unmeasured() if sides["mixed"] else _figures(sides[name]) for name in DIRECTIONS)
    warnings = [*notices, *_limits(document, jobs, active)]
    sync = metrics.sync_figures(sum((sync_traffic(job, runtime_s) for job in jobs), Traffic()))
    return Group(status, warnings, _figures(active), read, write, trim, sync, runtime_s, cpu_pct)


def _status(document: Document, jobs: list[Job], notices: list[str], stopped_early: bool) -> tuple[Status, str]:
    for job in jobs:
        if job["error"]:
            return "failed", f"fio's job ended with error {job['error']}"
    if not any(job[name]["io_bytes"] or job[name]["iops"] for job in jobs for name in _SIDES if name in job):
        return "failed", "fio completed no reads or writes"
    # An error in the text belongs to this group unless some other job owns up to it.
    claimed = any(job.get("error") for job in document.get("jobs", []))
    if not claimed and any(map(output.reports_error, notices)):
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
    return {**for_all, **job.get("job options", {})}


def _asked_seconds(document: Document, job: Job) -> float | None:
    """Return the time that a job was to run, or None.

    Older versions do not list an option that was given without a value.
    """
    options = options_of(document, job)
    runtime = re.fullmatch(r"(\d+)([a-z]*)", options.get("runtime", "").lower())
    if options.get("time_based", "0") == "0" or not runtime or runtime[2] not in _SECONDS:
        return None
    return int(runtime[1]) * _SECONDS[runtime[2]]


def _figures(sides: list[Side]) -> Figures:
    pooled = sum(map(traffic, sides), Traffic())
    found = metrics.figures(pooled)
    if len(sides) == 1 and pooled.tally.count and not pooled.tally.bins:
        # Without a histogram percentiles cannot be pooled, but those of a lone direction can be read off.
        listed = {float(percent): value for percent, value in _distribution(sides[0]).get("percentile", {}).items()}
        scale = _latency(sides[0], "lat")[1]
        for name, percent in metrics.PERCENTILES.items():
            found[name] = listed[percent] * scale / 1000 if listed.get(percent) else None
    return metrics.supported(found, pooled.tally.count)


def traffic(side: Side) -> Traffic:
    """Return the rates and latencies of one direction of one job."""
    # fio's own `iops` counts submissions, so after a ramp it misses a queue's worth of completions.
    completed = _latency(side, "lat")[0].get("N")
    iops = completed * 1000 / side["runtime"] if completed and side["runtime"] else side["iops"]
    # `bw` is KiB/s in every version, unlike `io_bytes`.
    return Traffic(iops, side.get("bw_bytes", side["bw"] * 1024), tally(side))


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
