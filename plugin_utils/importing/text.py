"""Reading fio's text report, and its terse output of versions 3 to 5, into the layout of its JSON."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from ...module_utils.fio.groups import Job, Side
from ...module_utils.fio.metrics import DIRECTIONS
from ...module_utils.fio.output import Output
from ...module_utils.schema.errors import LabError

REPORT_JOB = re.compile(r"(.+?): \(groupid=(\d+), jobs=(\d+)\): err= *(-?\d+)(?:.*pid=(\d+))?(?:: *(.*))?")

_SECTION = re.compile(r"(?:<\S+> )?(.+?): \(g=(\d+)\): rw=(\w+), bs=(.*), ioengine=(\S+), iodepth=(\d+)")
_VERSION = re.compile(r"fio[- ](\d+\.\d+\S*)$")
_NUMBER = r"\d+(?:\.\d+)?"
_SIZE = rf"({_NUMBER}) ?([kKMGTP]?i?)"
_DIRECTION = re.compile(r"(read|write|trim|mixed) ?: +(?=IOPS=|io=)")
_FROM_3 = re.compile(rf"IOPS=({_NUMBER}[kMG]?), BW=(.*/(\d+)msec\))")
_BEFORE_3 = re.compile(rf"(io=.*), iops= *({_NUMBER} ?[KkMG]?) *, runt= *(\d+)msec")
_LATENCY = re.compile(r"(c?lat|sync|fsync|datasync) \((.)sec\): ")
_MOMENT = rf" *({_NUMBER} ?[kKMG]?) *"
_MOMENTS = re.compile(rf"min={_MOMENT}, max={_MOMENT}, avg={_MOMENT}, stdev={_MOMENT}$")
_PERCENTILES = re.compile(r"(.*?) ?percentiles \((.)sec\):")
_PERCENTILE = re.compile(rf"({_NUMBER})th=\[ *(\d+)\]")
_CPU = re.compile(rf"cpu +: usr=({_NUMBER})%, sys=({_NUMBER})%")
_ISSUED = re.compile(r"issued.*?: total=(?:r=)?(\d+)[,/](?:w=)?(\d+)(?:[,/](?:d=)?(\d+))?(?:,(\d+))?")
_DISK = re.compile(r"(\S+): ios=\d+/\d+")
_NANOSECONDS = {"n": 1, "u": 1000, "m": 1_000_000}
# The jobs of one report are printed within a moment of each other.
_ONE_REPORT_S = 2

TERSE_LINE = re.compile(r"^[ \t]*[345];fio-", re.MULTILINE)

_HEAD, _TERSE_PERCENTILES = 5, 20
_DIRECTIONS = {3: ("read", "write"), 4: ("read", "write", "trim"), 5: ("read", "write", "trim")}
_FIELDS_OF_A_DIRECTION = {3: 41, 4: 41, 5: 47}
_SIZES = [2**power for power in range(9, 31)]
# A job's mean bandwidth comes from samples, and only its share of the total is exact.
_WHOLE = 0.98


@dataclass
class _Report:
    """What has been read of one report. `sections` are the options in its heading, by group and job."""

    sections: dict[tuple[int, str], dict[str, str]] = field(default_factory=dict)
    version: str | None = None
    jobs: list[Job] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    disks: list[str] = field(default_factory=list)
    time: float | None = None
    has_ended: bool = False
    follows_a_dump: bool = False


def read_report(text: str) -> Iterator[Output]:
    """Yield a document for each report, which is a run's totals or a status dump."""
    reader = _Reader()
    for number, line in enumerate(text.splitlines(), 1):
        try:
            reader.take(" ".join(line.split()))
        except ValueError as error:
            raise LabError(f"line {number} of fio's report is damaged: {error}") from None
    for report in (one for one in reader.reports if one.jobs):
        jobs = [_finished(report, job) for job in report.jobs]
        disks = [{"name": name} for name in report.disks[:1] if len(report.disks) == 1]
        document = {"fio version": report.version, "timestamp": report.time, "jobs": jobs, "disk_util": disks}
        yield Output(document, report.notices)


class _Reader:
    def __init__(self) -> None:
        self.reports = [_Report()]
        self._side: Side | None = None
        self._percentiles: tuple[dict[str, float], int] | None = None

    def take(self, line: str) -> None:
        report = self.reports[-1]
        if found := _SECTION.match(line):
            self._heading().sections[int(found[2]), found[1]] = _options(*found.groups()[2:])
        elif found := _VERSION.match(line):
            self._heading().version = found[1]
        elif found := REPORT_JOB.match(line):
            self._begin_job(found)
        elif line.startswith("fio: "):
            (self._heading() if report.has_ended else report).notices.append(line)
        elif line.startswith(("Run status group", "Disk stats")):
            report.has_ended = bool(report.jobs)
        elif found := _DISK.match(line):
            report.disks.append(found[1])
        elif report.jobs and not report.has_ended:
            self._take_figures(report.jobs[-1], line)

    def _heading(self) -> _Report:
        """Return the report that a line of a heading belongs to."""
        if self.reports[-1].jobs:
            self.reports.append(_Report())
        return self.reports[-1]

    def _begin_job(self, found: re.Match[str]) -> None:
        report, time = self.reports[-1], _time(found[6] or "")
        job: Job = {"jobname": found[1], "groupid": int(found[2]), "threads": int(found[3]), "error": int(found[4])}
        job["pid"] = found[5]
        is_later = time and report.time and abs(time - report.time) > _ONE_REPORT_S
        is_again = any(all(one[key] == job[key] for key in ("jobname", "groupid", "pid")) for one in report.jobs)
        if report.has_ended or is_later or is_again:
            # Only a status dump of the same processes shares the heading.
            is_dump = report.jobs[0]["pid"] == job["pid"]
            report = _Report(report.sections, report.version, follows_a_dump=True) if is_dump else _Report()
            self.reports.append(report)
        report.time = time
        report.jobs.append(job)
        self._side = self._percentiles = None

    def _take_figures(self, job: Job, line: str) -> None:
        if found := _DIRECTION.match(line):
            self._side = job[found[1]] = _side(line)
        elif line.startswith("fsync/fdatasync"):
            self._side = job["sync"] = {}
        elif self._side is not None and (found := _LATENCY.match(line)):
            block = self._side.setdefault("clat_ns" if found[1] == "clat" else "lat_ns", {})
            block.update(_moments(line[found.end() :], _NANOSECONDS[found[2]]))
        elif self._side is not None and (found := _PERCENTILES.match(line)):
            is_wanted = found[1] in ("lat", "clat")
            block = self._side.setdefault(f"{found[1]}_ns", {}) if is_wanted else {}
            self._percentiles = block.setdefault("percentile", {}), _NANOSECONDS[found[2]]
        elif self._percentiles and line.startswith("|"):
            listed, scale = self._percentiles
            listed.update({percent: int(value) * scale for percent, value in _PERCENTILE.findall(line)})
        elif found := _CPU.match(line):
            job["usr_cpu"], job["sys_cpu"] = float(found[1]), float(found[2])
        elif found := _ISSUED.match(line):
            job["issued"] = [int(count or 0) for count in found.groups()]


def _time(text: str) -> float | None:
    """Read the time of a report. It does not name its zone, and is taken for UTC."""
    with suppress(ValueError):
        return datetime.strptime(text, "%a %b %d %H:%M:%S %Y").replace(tzinfo=UTC).timestamp()
    return None


def _options(pattern: str, sizes: str, engine: str, depth: str) -> dict[str, str]:
    """Return what a job's heading says. Its sizes are the least and the most of each direction."""
    ends = [round(float(number) * _factor(prefix, is_binary=True)) for number, prefix in re.findall(_SIZE, sizes)]
    ranges = list(zip(ends[::2], ends[1::2], strict=False))
    options = {"rw": pattern, "ioengine": engine, "iodepth": depth}
    return {**options, "bsrange": ",".join(f"{least}-{most}" for least, most in ranges)}


def _factor(prefix: str, *, is_binary: bool) -> int:
    base: int = 1024 if is_binary else 1000
    return int(base ** " KMGTP".index(prefix[:1].upper() or " "))


def _count(text: str) -> float:
    digits = text.rstrip("kKMG")
    return float(digits) * _factor(text[len(digits) :], is_binary=False)


def _side(line: str) -> Side:
    """Read the first line of a direction. Before fio 3, all its units were binary."""
    if found := _FROM_3.search(line):
        rate, amounts, runtime = found.groups()
    elif found := _BEFORE_3.search(line):
        amounts, rate, runtime = found.groups()
    else:
        raise ValueError("it lacks the IOPS, the bandwidth or the time")
    # The bytes are given as an amount and as rates, and the one with the most digits is the least rounded.
    given = re.findall(rf"{_SIZE}B(/s)?", amounts)
    if not given:
        raise ValueError("it lacks the bytes")
    number, prefix, is_rate = max(given, key=lambda one: int(one[0].replace(".", "")))
    size = float(number) * _factor(prefix, is_binary="i" in prefix or found.re is _BEFORE_3)
    moved = round(size * int(runtime) / 1000 if is_rate else size)
    return {"iops": _count(rate), "io_bytes": moved, "runtime": int(runtime)}


def _moments(text: str, scale: int) -> dict[str, float]:
    if not (found := _MOMENTS.match(text)):
        raise ValueError("it lacks the minimum, the maximum, the mean or the deviation")
    return dict(zip(("min", "max", "mean", "stddev"), (_count(one) * scale for one in found.groups()), strict=True))


def _finished(report: _Report, job: Job) -> Job:
    """Complete a job with its counts and its options."""
    if "usr_cpu" not in job and job is report.jobs[-1] and not report.has_ended and not _is_whole(report, job):
        raise LabError(f"fio's report is cut short in the job {job['jobname']}")
    issued = job.pop("issued", None)
    for place, name in enumerate((*DIRECTIONS, "mixed")):
        if side := job.get(name):
            _complete(side, issued and (issued[place] if name in DIRECTIONS else sum(issued[:3])))
    if sync := job.get("sync"):
        # fio counts no fdatasync here, and without a count a latency cannot be weighed.
        sync["total_ios"] = issued[3] if issued else 0
    options = _options_of(report, job)
    if options.get("rw") in ("write", "randwrite") and "read" in job:
        # Only a verification makes a job read that is to write.
        options["verify"] = "1"
    longest = max((job[name]["runtime"] for name in (*DIRECTIONS, "mixed") if name in job), default=0)
    numjobs = {"numjobs": str(job["threads"])} if options else {}
    # The times of reports are whole seconds, so a dump may seem later than the run is long.
    job["elapsed"] = longest / 1000 + _ONE_REPORT_S if report.follows_a_dump else 0
    return {**job, "job options": options | numjobs, "job_runtime": longest * job["threads"]}


def _is_whole(report: _Report, job: Job) -> bool:
    """Tell whether a job that ends early has the one direction that its heading promises, with its latency."""
    side = job.get(_options_of(report, job).get("rw", "").removeprefix("rand"), {})
    return "lat_ns" in side


def _complete(side: Side, issued: int | None) -> None:
    """Take the count of issued I/Os where it fits the rounded rate. Some versions count those of the ramp too."""
    seconds = side["runtime"] / 1000
    is_exact = issued and abs(issued - side["iops"] * seconds) <= (1 + side["iops"] * 0.01) * seconds
    side["total_ios"] = issued if is_exact else round(side["iops"] * seconds)
    nothing: dict[str, Any] = {"max": 0, "mean": 0, "stddev": 0}
    for name in ("lat_ns", "clat_ns"):
        side[name] = nothing | side.get(name, {})


def _options_of(report: _Report, job: Job) -> dict[str, str]:
    """Return a job's own options or, where it stands for its whole group, those that all its sections share."""
    group = job["groupid"]
    is_whole_group = job["threads"] > 1 and sum(one["groupid"] == group for one in report.jobs) == 1
    found = [
        options
        for (number, name), options in report.sections.items()
        if number == group and (is_whole_group or name == job["jobname"])
    ]
    if not found:
        return {}
    shared = {name: value for name, value in found[0].items() if all(one[name] == value for one in found)}
    return shared if "rw" in shared else {}


def read_terse(text: str) -> Iterator[Output]:
    """Yield a document for each set of lines that fio printed for one group.

    Nothing marks where one run ends and the next begins. But each line has its share of its group's bandwidth, so
    lines belong together until they make up that bandwidth.
    """
    jobs: list[Job] = []
    version = ""
    for number, line in enumerate(text.splitlines(), 1):
        if not TERSE_LINE.match(line):
            continue
        try:
            job = _job(fields := line.strip().split(";"))
        except (ValueError, IndexError, OverflowError):
            raise LabError(f"line {number} of fio's terse output is cut short or damaged") from None
        if jobs and not _lacks(jobs, job):
            yield Output({"fio version": version, "jobs": jobs}, [])
            jobs = []
        jobs.append(job)
        version = fields[1]
    if jobs:
        yield Output({"fio version": version, "jobs": jobs}, [])


def _lacks(jobs: list[Job], job: Job) -> bool:
    """Tell whether the job is one of those that these lines still lack."""
    for name in ("read", "write", "trim", "mixed"):
        sides = [one[name] for one in jobs if name in one and one[name]["runtime"]]
        if sides and job["groupid"] == jobs[0]["groupid"]:
            so_far = sum(side["io_bytes"] for side in sides) / 1.024 / max(side["runtime"] for side in sides)
            if so_far < _WHOLE * max(side["group_kib_per_s"] for side in sides):
                return True
    return False


def _job(fields: list[str]) -> Job:
    version = int(fields[0])
    count, width = sum("%=" in one for one in fields) // _TERSE_PERCENTILES, _FIELDS_OF_A_DIRECTION[version]
    job: Job = {"jobname": fields[2], "groupid": int(fields[3]), "error": int(fields[4])}
    # `unified_rw_reporting` has one block in place of the directions, or one more behind them.
    for place, name in enumerate(("mixed",) if count == 1 else _DIRECTIONS[version]):
        job[name] = _terse_side(fields[_HEAD + place * width :][:width])
    user, system = fields[_HEAD + count * width :][:2]
    if not (user.endswith("%") and system.endswith("%")):
        raise ValueError("the use of the CPU is missing")
    return {**job, "usr_cpu": _number(user), "sys_cpu": _number(system)}


def _number(text: str) -> float:
    if not math.isfinite(value := float(text.removesuffix("%"))) or value < 0:
        raise ValueError("it is no figure")
    return value


def _terse_side(fields: list[str]) -> Side:
    """Read one direction. Its amounts are in KiB, and its latencies in microseconds."""
    kib, _, iops, runtime = map(_number, fields[:4])
    listed = (one.split("%=") for one in fields[12 : 12 + _TERSE_PERCENTILES])
    share_pct, mean_kib_per_s = map(_number, fields[38:40])
    return {
        "io_bytes": int(kib) * 1024,
        "iops": iops,
        "runtime": runtime,
        "total_ios": _ios(kib * 1024, iops, runtime / 1000),
        "lat_ns": dict(
            zip(("min", "max", "mean", "stddev"), (_number(one) * 1000 for one in fields[32:36]), strict=True)
        ),
        "clat_ns": {"percentile": {percent: _number(value) * 1000 for percent, value in listed if _number(percent)}},
        "group_kib_per_s": mean_kib_per_s * 100 / share_pct if 0 < share_pct < 100 else 0,
    }


def _ios(moved: float, iops: float, seconds: float) -> int:
    """Return the count of I/Os. fio rounds their rate down, so their bytes decide where they fit one usual size."""
    fitting = [moved // size for size in _SIZES if iops * seconds <= moved / size < (iops + 1) * seconds]
    return int(fitting[0]) if len(fitting) == 1 else round((iops + 0.5) * seconds) if moved else 0
