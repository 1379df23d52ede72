"""Reading fio's terse output, of versions 3 to 5, into the layout of its JSON."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator

from ...module_utils.fio.groups import Job, Side
from ...module_utils.fio.output import Output
from ...module_utils.schema.errors import LabError

LINE = re.compile(r"^[ \t]*[345];fio-", re.MULTILINE)

_HEAD, _PERCENTILES = 5, 20
_DIRECTIONS = {3: ("read", "write"), 4: ("read", "write", "trim"), 5: ("read", "write", "trim")}
_FIELDS_OF_A_DIRECTION = {3: 41, 4: 41, 5: 47}
_SIZES = [2**power for power in range(9, 31)]
# A job's mean bandwidth comes from samples, and only its share of the total is exact.
_WHOLE = 0.98


def documents(text: str) -> Iterator[Output]:
    """Yield a document for each set of lines that fio printed for one group.

    Nothing marks where one run ends and the next begins. But each line has its share of its group's bandwidth, so
    lines belong together until they make up that bandwidth.
    """
    jobs: list[Job] = []
    version = ""
    for number, line in enumerate(text.splitlines(), 1):
        if not LINE.match(line):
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
    count, width = sum("%=" in one for one in fields) // _PERCENTILES, _FIELDS_OF_A_DIRECTION[version]
    job: Job = {"jobname": fields[2], "groupid": int(fields[3]), "error": int(fields[4])}
    # `unified_rw_reporting` has one block in place of the directions, or one more behind them.
    for place, name in enumerate(("mixed",) if count == 1 else _DIRECTIONS[version]):
        job[name] = _side(fields[_HEAD + place * width :][:width])
    user, system = fields[_HEAD + count * width :][:2]
    if not (user.endswith("%") and system.endswith("%")):
        raise ValueError("the use of the CPU is missing")
    return {**job, "usr_cpu": _number(user), "sys_cpu": _number(system)}


def _number(text: str) -> float:
    if not math.isfinite(value := float(text.removesuffix("%"))) or value < 0:
        raise ValueError("it is no figure")
    return value


def _side(fields: list[str]) -> Side:
    """Read one direction. Its amounts are in KiB, and its latencies in microseconds."""
    kib, _, iops, runtime = map(_number, fields[:4])
    listed = (one.split("%=") for one in fields[12 : 12 + _PERCENTILES])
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
