"""A group of fio's jobs as a step. What its output does not say is None."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from ...module_utils.fio import groups
from ...module_utils.fio.groups import Group, Job
from ...module_utils.fio.output import Document, Output
from ...module_utils.schema import display
from ...module_utils.schema.errors import LabError
from ...module_utils.schema.events import Cells
from ..jobs import shaping
from ..runs import cautions
from ..runs.cautions import Caution, Code
from ..tables import caveats, label_checks
from ..tables.columns import Row, number

UNKNOWN = "unknown"

_SYSTEMS = {"windowsaio": "windows", "libaio": "linux", "io_uring": "linux"}
_UNQUEUED = ("sync", "psync", "vsync", "pvsync", "pvsync2", "mmap")
_READ_PCT = {"read": 100, "write": 0}
_LATEST_TIME = 2**33


@dataclass(frozen=True)
class Step:
    """One group of jobs in a file of fio's output.

    `time` is its start, in seconds.
    """

    source: Path
    host: str
    system: str | None
    target: str | None
    version: str
    workload: str
    time: float | None
    row: Cells

    @property
    def device(self) -> str:
        return PureWindowsPath(self.target or "").name or self.target or UNKNOWN


def of(source: Path, parsed: Output) -> list[Step]:
    document = parsed.document
    try:
        found = groups.from_document(document, parsed.notices)
        return list(_steps(source, document, found))
    except LabError as error:
        raise LabError(f"{source}: {error}") from None
    except (KeyError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise LabError(f"{source}: the JSON is not laid out as fio's: {type(error).__name__} {error}") from None


def _steps(source: Path, document: Document, found: list[Group]) -> Iterator[Step]:
    """fio tells only when the last group ended."""
    ended = document.get("timestamp")
    for index, (jobs, group) in enumerate(zip(groups.jobs_by_group(document), found, strict=True)):
        each = [groups.options_of(document, job) for job in jobs]
        shared = {key: str(value) for key, value in each[0].items() if all(one.get(key) == value for one in each)}
        row = {**_pattern(shared), **_load(jobs, each, shared, group), **_result(group)}
        row |= cautions.columns(group.warnings, _cautions({**row}, shared) if group.status == "ok" else [])
        began = ended - sum(one.runtime_s for one in found[index:]) if ended and 0 < ended < _LATEST_TIME else None
        host = "+".join(dict.fromkeys(str(job["hostname"]) for job in jobs if job.get("hostname"))) or UNKNOWN
        target = shared["filename"].replace("\\:", ":") if "filename" in shared else None
        version = str(document.get("fio version", UNKNOWN)).removeprefix("fio-")
        system = _SYSTEMS.get(shared.get("ioengine", ""))
        yield Step(source, host, system, target, version, _name(row, jobs[0]), began, row)


def _pattern(options: dict[str, str]) -> Cells:
    pattern = options.get("rw", options.get("readwrite", "")).partition(":")[0]
    side = pattern.removeprefix("rand")
    mixed = _whole(options.get("rwmixread"))
    if mixed is None and (writes := _whole(options.get("rwmixwrite"))) is not None:
        mixed = 100 - writes
    access = ("random" if side != pattern else "sequential") if pattern else None
    read_pct = (50 if mixed is None else mixed) if side in ("rw", "readwrite") else _READ_PCT.get(side)
    # fio lists an option that was given without a value with an empty one.
    shaped_by = shaping.in_effect({name: value or "1" for name, value in options.items()}, read_pct, access)
    return {
        "access": shaping.access_with(shaped_by, access),
        "load_options": shaping.as_text(shaped_by),
        "read_pct": read_pct,
        "block_size": None
        if {"bssplit", "bsrange"} & set(options)
        else _size(options.get("bs", options.get("blocksize"))),
        "engine": options.get("ioengine"),
    }


def _load(jobs: list[Job], each: list[dict[str, str]], shared: dict[str, str], group: Group) -> Cells:
    """Return the threads and the depth of a group.

    With group_reporting, one entry stands for all jobs of its group, and has the options of only the first.
    """
    entries = [(job.get("hostname"), job.get("jobname")) for job in jobs]
    counts = [_whole(options.get("numjobs", "1")) or 1 for options in each]
    threads: int | None = sum(
        1 if entries.count(entry) > 1 else count for entry, count in zip(entries, counts, strict=True)
    )
    running = sum(job.get("job_runtime", 0) for job in jobs) / 1000 / group.runtime_s if group.runtime_s else 0
    if (not any(each) and len(jobs) == 1) or running > (threads or 0) + 0.5:
        threads = None
    return {
        "threads": threads,
        "queue_depth": _whole(
            shared.get("iodepth", "1" if shared and all("iodepth" not in one for one in each) else None)
        ),
    }


def _result(group: Group) -> Cells:
    row: Cells = {"status": group.status}
    if group.status == "ok":
        row |= group.columns()
        depth = (group.both["iops"] or 0) * (group.both["lat_mean_us"] or 0) / 1e6
        row |= {"duration_s": group.runtime_s, "cpu_pct": group.cpu_pct, "depth_achieved": round(depth, 2) or None}
    return row


def _cautions(row: Row, options: dict[str, str]) -> list[Caution]:
    is_paced = any(key.startswith(("rate", "thinktime")) for key in options)
    depth = 1 if row["engine"] in _UNQUEUED else number(row, "queue_depth")
    found = list(
        caveats.of_point(
            depth_asked=0 if is_paced or not row["depth_achieved"] else int(number(row, "threads") * depth),
            depth=number(row, "depth_achieved"),
            cpu_pct=number(row, "cpu_pct"),
            host_cpu_pct=0,
            unwritten_pct=0,
            waited_ms=0,
        )
    )
    if options.get("direct") == "0" or options.get("buffered") == "1":
        found.append(Caution(Code.CACHED, "its I/O was not direct, so it may have come from the page cache"))
    for limit in shaping.limits_in(str(row["load_options"] or "")):
        found.append(Caution(Code.RATE_LIMIT, f"its rate was limited by {limit}"))
    return [*found, *label_checks.disagreements(row), *caveats.of_syncs(row)]


def _name(row: Cells, job: Job) -> str:
    if not row["access"] or not row["block_size"] or row["read_pct"] is None:
        return str(job.get("jobname") or UNKNOWN)
    reads = int(row["read_pct"])
    mix = {100: "read", 0: "write"}.get(reads, f"{reads}/{100 - reads}")
    return f"{display.size(int(row['block_size']))} {row['access']} {mix}"


def _whole(text: str | None) -> int | None:
    return int(text) if text and re.fullmatch(r"\d{1,9}", text, re.ASCII) else None


def _size(text: str | None) -> int | None:
    """Read a block size, or return None.

    To fio, k and kB are 1024 bytes. KiB has meant both, and a size for each direction is not one.
    """
    found = re.fullmatch(r"(\d{1,10})([km]?)b?", (text or "").lower(), re.ASCII)
    return int(found[1]) * 1024 ** " km".index(found[2] or " ") or None if found else None
