"""The steps of a run of fio: for each device, the jobs that ran on it at the same time."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

from ...module_utils.fio import groups, timeline
from ...module_utils.fio.groups import Group
from ...module_utils.fio.output import Document
from ...module_utils.fio.timeline import Timed
from ...module_utils.schema.events import Cells
from ..jobs import shaping
from ..jobs.workloads import TOTAL
from ..runs import cautions
from ..runs.cautions import Caution, Code
from ..tables import caveats, label_checks
from ..tables.columns import Row, number
from . import labels
from .files import Run
from .labels import UNKNOWN, Entry, Load

_SYSTEMS = {"windowsaio": "windows", "libaio": "linux", "io_uring": "linux"}
_UNQUEUED = ("sync", "psync", "vsync", "pvsync", "pvsync2", "mmap")
_BUFFERED_BY_DEFAULT = (*_UNQUEUED, *_SYSTEMS, "posixaio", "splice")
_MOST_NOTICES, _LONGEST_NOTICE = 5, 300

Members = list[tuple[Timed, Entry]]


@dataclass
class Step:
    """What ran on one device at one time.

    - `rows` has the total first, and then any unlike jobs. `time` is its start, in seconds.
    - `targets` are the files or devices that its jobs name.
    - `settings` are the options that shape the load and have no label, or None where fio does not list them.
    - `logs` has the names that its jobs gave their logs, each with the numbers of its threads if those are known.
    """

    source: Path
    workload: str
    rows: list[Cells]
    host: str = UNKNOWN
    targets: tuple[str, ...] = ()
    version: str = UNKNOWN
    time: float | None = None
    settings: dict[str, str] | None = None
    is_rounded: bool = False
    logs: dict[str, set[int] | None] = field(default_factory=dict)
    intervals: list[Cells] = field(default_factory=list)

    @property
    def row(self) -> Cells:
        return self.rows[0]

    @property
    def system(self) -> str | None:
        return _SYSTEMS.get(str(self.row.get("engine")))


def of(run: Run, *, is_one_device: bool = False) -> list[Step]:
    document = run.output.document
    with groups.expecting_fios_layout():
        found = timeline.steps(document)
        found = _concurrent(document, found) if run.is_json else found
        members = [list(zip(one, _entries(run, one), strict=True)) for one in found]
        threads = _thread_numbers([member for step in members for member in step])
        # fio tells only when the last step ended.
        end, lengths = timeline.printed_at(document), [timeline.span_s(one) for one in found]
        left_s = reversed(list(itertools.accumulate(reversed(lengths))))
        return [
            step
            for own, to_go_s in zip(members, left_s, strict=True)
            for step in _by_device(run, own, end and end - to_go_s, threads, is_one_device)
        ]


def _entries(run: Run, step: list[Timed]) -> list[Entry]:
    return labels.entries(run.output.document, [one.job for one in step], is_json=run.is_json)


def _concurrent(document: Document, steps: list[list[Timed]]) -> list[list[Timed]]:
    """Join groups that ran side by side, as `new_group` makes them. Only the time of the whole run shows that."""
    if len(steps) == 1 or len({step[0].job["groupid"] for step in steps}) < len(steps):
        return steps
    lengths, elapsed_s = [timeline.span_s(step) for step in steps], steps[0][0].job.get("elapsed")
    starts = [step[0].job.get("job_start", 0) / 1000 for step in steps]
    began_at_once = all(starts) and "jobs" in document and max(starts) - min(starts) < min(lengths) / 2
    if began_at_once or (elapsed_s and min(lengths) + max(lengths) > elapsed_s):
        return [[one for step in steps for one in step]]
    return steps


def _thread_numbers(members: Members) -> dict[int, set[int]]:
    """Return the numbers that fio gave the threads of each job, or nothing unless all can be counted."""
    found, first = {}, 1
    for timed, entry in sorted(members, key=lambda member: member[0].number):
        if not entry.threads:
            return {}
        found[timed.number] = set(range(first, first + min(entry.threads, 2**16)))
        first += entry.threads
    return found


def _targets(document: Document, entry: Entry) -> tuple[str, ...]:
    """Return the files that a job names, or else its folders, or else the one disk that fio watched."""
    files, folders = (
        [part.replace("\\:", ":") for part in re.split(r"(?<!\\):", entry.options.get(name, "")) if part]
        for name in ("filename", "directory")
    )
    if files and len(folders) == 1:
        files = [name if PureWindowsPath(name).root else f"{folders[0].rstrip('/')}/{name}" for name in files]
    disks = [str(disk["name"]) for disk in document.get("disk_util", [])]
    return tuple(files or folders or disks[: len(disks) == 1])


def _by_device(
    run: Run, members: Members, time: float | None, threads: dict[int, set[int]], is_one_device: bool
) -> Iterator[Step]:
    document = run.output.document
    devices: dict[tuple[str, ...], Members] = {}
    for member in members:
        devices.setdefault(_targets(document, member[1]), []).append(member)
    # The servers of one client are a total, unless each of their jobs names a drive of its own.
    if "client_stats" in document and () in devices:
        devices = {(): members}
    if is_one_device:
        devices = {tuple(dict.fromkeys(name for names in devices for name in names)): members}
    for targets, own in devices.items():
        name, rows, settings = _rows(run, own)
        others = (PureWindowsPath(name).name or name for names in devices if names != targets for name in names)
        together = ", ".join(others) or None
        hosts = dict.fromkeys(str(timed.job["hostname"]) for timed, _ in own if timed.job.get("hostname"))
        yield Step(
            source=run.source,
            workload=name,
            rows=[{**row, "together": together} for row in rows],
            host="+".join(sorted(hosts)) or UNKNOWN,
            targets=targets,
            version=str(document.get("fio version") or UNKNOWN).removeprefix("fio-"),
            time=time,
            settings=settings if settings is None or not together else {**settings, "together": together},
            is_rounded=not run.is_json,
            logs=_logs(run, own, threads),
        )


def _logs(run: Run, members: Members, threads: dict[int, set[int]]) -> dict[str, set[int] | None]:
    """A log is named by its option, or without a value after its job. Text lists no options, and may lend its name."""
    found: dict[str, set[int] | None] = {}
    for timed, _ in members:
        options, job_name = groups.options_of(run.output.document, timed.job), str(timed.job.get("jobname"))
        if options.get("log_max_value", options.get("log_window_value", "0")) not in ("0", "avg"):
            continue
        given = [options[name] for kind in ("bw", "iops", "lat") if (name := f"write_{kind}_log") in options]
        for name in (PureWindowsPath(one).name or job_name for one in given or [job_name, run.source.stem]):
            found[name] = (found.get(name) or set()) | threads[timed.number] if threads else None
    return found


def _rows(run: Run, members: Members) -> tuple[str, list[Cells], dict[str, str] | None]:
    """Return the name, the rows and the settings of a step."""
    kinds: dict[object, Members] = {}
    for member in members:
        kinds.setdefault(member[1].likeness, []).append(member)
    loads = [labels.load([entry for _, entry in own]) for own in kinds.values()]
    rows = [_row(run, own, load, own[0][1]) for own, load in zip(kinds.values(), loads, strict=True)]
    if len(rows) == 1:
        return loads[0].name, rows, loads[0].settings
    names = _job_names(list(kinds.values()))
    shared: Cells = {key: value for key, value in loads[0].row.items() if all(one.row[key] == value for one in loads)}
    threads = [int(str(load.row["threads"] or 0)) for load in loads]
    shared |= {"threads": sum(threads) if all(threads) else None, "job": TOTAL}
    shared.setdefault("access", shaping.MIXED if all(load.row["access"] for load in loads) else None)
    settings = {
        f"{name}'s {key}": str(value)
        for name, load in zip(names, loads, strict=True)
        for key, value in {**load.row, **(load.settings or {})}.items()
    }
    jobs = sorted(
        ({**row, "job": name} for name, row in zip(names, rows, strict=True)), key=lambda row: str(row["job"])
    )
    total = _row(run, members, Load("", shared, None), None, jobs)
    is_known = all(load.settings is not None for load in loads)
    return " + ".join(dict.fromkeys(load.name for load in loads)), [total, *jobs], settings if is_known else None


def _job_names(kinds: list[Members]) -> list[str]:
    """Return fio's name for each kind of job, with its host or a number where that is needed to tell them apart."""
    jobs = [own[0][0].job for own in kinds]
    names = ["".join(filter(str.isprintable, str(job.get("jobname"))))[:80].strip("\\ ") or UNKNOWN for job in jobs]
    counts = Counter([*names, TOTAL])
    return [f"{name} {number}" if counts[name] > 1 else name for number, name in enumerate(names, 1)]


def _row(run: Run, members: Members, load: Load, entry: Entry | None, jobs: list[Cells] | None = None) -> Cells:
    """Return the row of alike jobs, of which `entry` is one, or else that of the total of the `jobs`."""
    group = timeline.total(run.output, [timed for timed, _ in members])
    row: Cells = {**load.row, **_result(group)}
    remarks = [*(line[:_LONGEST_NOTICE] for line in _most_telling(group.warnings, run.output.notices)), *load.doubts]
    if group.status != "ok":
        return row | cautions.columns(remarks, [])
    # Little's law bounds the depth. Only a later [global] section can make the listed one too low.
    if 0 < number({**row}, "threads") * number({**row}, "queue_depth") * 1.1 < number({**row}, "depth_achieved") - 0.5:
        row["queue_depth"] = None
    found = _cautions({**row}, entry) if entry else []
    for job in jobs or ():
        codes = [code for code in str(job["cautions"] or "").split() if code not in (Code.SEE_NOTES, Code.ROUNDED)]
        found += [Caution(Code(code), f"the job {job['job']} is marked {cautions.words([code])[0]}") for code in codes]
    if not run.is_json:
        found.append(Caution(Code.ROUNDED, "its figures are rounded, as fio prints them in text"))
    return row | cautions.columns(remarks, found)


def _most_telling(warnings: list[str], notices: list[str]) -> list[str]:
    """Return a group's warnings with only the first few of the lines that stood around fio's output."""
    surplus = set(notices[_MOST_NOTICES:])
    return [line for line in warnings if line not in surplus]


def _result(group: Group) -> Cells:
    row: Cells = {"status": group.status}
    if group.status == "ok":
        row |= group.columns()
        depth = (group.both["iops"] or 0) * (group.both["lat_mean_us"] or 0) / 1e6
        row |= {"duration_s": group.runtime_s, "cpu_pct": group.cpu_pct, "depth_achieved": round(depth, 2) or None}
    return row


def _cautions(row: Row, entry: Entry) -> list[Caution]:
    options, engine = entry.options, row["engine"] or "psync"
    is_paced = not entry.is_complete or any(key.startswith(("rate", "thinktime")) for key in options)
    depth = 1 if engine in _UNQUEUED else number(row, "queue_depth")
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
    is_direct = options.get("direct", "0") != "0" or options.get("buffered") == "0"
    if not is_direct and (entry.is_complete or "direct" in options) and engine in _BUFFERED_BY_DEFAULT:
        found.append(Caution(Code.CACHED, "its I/O was not direct, so it may have come from the page cache"))
    for limit in shaping.limits_in(str(row["load_options"] or "")):
        found.append(Caution(Code.RATE_LIMIT, f"its rate was limited by {limit}"))
    return [*found, *label_checks.disagreements(row), *caveats.of_syncs(row)]
