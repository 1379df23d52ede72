"""Which runs a text of fio's holds, and which of a run's jobs ran at the same time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from ..schema.errors import LabError
from . import groups, output
from .groups import Job, JobGroup
from .output import Document, Output

ALL_CLIENTS = "All clients"
# The key that marks a job whose own options are not known.
LOST_OPTIONS = "lost options"

# fio starts its threads one by one, so jobs that begin closer together than this begin at once.
_STAGGER_S = 0.5
_OVERLAP_S = 0.05
# `elapsed` is rounded up to a second, and includes fio's start.
_UNCOUNTED_S = 2
_ONLY_WRITING = ("write", "randwrite", "trimwrite", "randtrimwrite")
# A verification that is cut short reads only some of a mix of sizes, so its mean size can differ by this factor.
_MOST_SIZE_RATIO = 1.5


@dataclass(frozen=True)
class Timed:
    """A job, with the seconds from the start of its step to its own start and end.

    `number` is its place in the document, and `remarks` say how its figures differ from those that fio lists.
    """

    number: int
    job: Job
    start_s: float
    end_s: float
    remarks: list[str] = field(default_factory=list)
    is_without_reads: bool = False


def from_text(text: str) -> list[JobGroup]:
    """Return the figures of each step of each group of each run."""
    with groups.expecting_fios_layout():
        found = runs(output.documents(text))
        return [total(run, step) for run in found for step in steps(run.document, by_group=True)]


def total(run: Output, jobs: list[Timed]) -> JobGroup:
    remarks = dict.fromkeys(remark for one in jobs for remark in one.remarks)
    return groups.total(run.document, [one.job for one in jobs], [*run.notices, *remarks], span_s(jobs))


def span_s(jobs: list[Timed]) -> float:
    return round(max(one.end_s for one in jobs) - min(one.start_s for one in jobs), 3)


def runs(documents: Iterable[Output]) -> Iterator[Output]:
    """Yield the last document of each run, with all its notices. The others are status dumps, or another tool's."""
    held: Output | None = None
    notices: list[str] = []
    has_dumps = False
    try:
        for one in documents:
            notices += one.notices
            if not listed(one.document):
                continue
            has_dumps = held is not None and _continues(held.document, one.document)
            if held and not has_dumps:
                yield held
            earlier = held.notices if held and has_dumps else []
            held, notices = Output(one.document, list(dict.fromkeys([*earlier, *notices]))), []
    except LabError:
        # Behind status dumps, the document that is damaged has the run's totals.
        if held and not has_dumps:
            yield held
        raise
    if held is None:
        raise LabError("fio's output lists no jobs" + "".join(f". It said: {line}" for line in notices[:1]))
    yield Output(held.document, [*held.notices, *notices])


def _continues(earlier: Document, later: Document) -> bool:
    """Tell whether both are of one run: they have the same jobs, and the later had begun when the first was printed."""
    before, after = (
        [(job.get("jobname"), job.get("pid"), groups.options_of(document, job)) for job in listed(document)]
        for document in (earlier, later)
    )
    if before != after:
        return False
    lengths = [max(map(groups.runtime_s, listed(document))) for document in (earlier, later)]
    first, second = printed_at(earlier), printed_at(later)
    if first is None or second is None:
        return False
    # `elapsed` includes ramps, and is rounded up to a second.
    return bool(0 <= second - first < max(lengths[1], listed(later)[0].get("elapsed", 0) - 1))


def printed_at(document: Document) -> float | None:
    """Return when fio printed a document, in seconds since 1970."""
    time = document["timestamp_ms"] / 1000 if "timestamp_ms" in document else document.get("timestamp")
    return float(time) if time and 0 < time < 2**33 else None


def listed(document: Document) -> list[Job]:
    """Return a document's jobs, without the total of a client's servers. Another tool's document has none."""
    jobs = document.get("jobs") or document.get("client_stats")
    return [job for job in jobs if job.get("jobname") != ALL_CLIENTS] if isinstance(jobs, list) else []


def by_server(jobs: list[Job]) -> list[list[Job]]:
    """Divide jobs by the fio that ran them. Only a client has more than one."""
    found: dict[object, list[Job]] = {}
    for job in jobs:
        found.setdefault((job.get("hostname"), job.get("port")), []).append(job)
    return list(found.values())


def steps(document: Document, *, by_group: bool = False) -> list[list[Timed]]:
    """Divide a run, or each of its groups, into the sets of jobs that overlapped in time.

    The servers of a client do not wait for each other, so each one's steps are found first and then joined.
    """
    found: dict[tuple[int, int], list[Timed]] = {}
    first = 0
    for jobs in _servers(document):
        placed = _placed(document, [_timed(document, number, job) for number, job in enumerate(jobs, first)])
        first += len(jobs)
        counts: Counter[int] = Counter()
        for step in (step for part in (_groups(placed) if by_group else [placed]) for step in _overlapping(part)):
            group = min(one.job["groupid"] for one in step)
            counts[group] += 1
            found.setdefault((group, counts[group]), []).extend(
                _moved(one, one.start_s - step[0].start_s) for one in step
            )
    return list(found.values())


def shows_order(document: Document) -> bool:
    """Tell whether a document shows which of its groups ran in turn, and which side by side."""
    return all(
        all(job.get("job_start") for job in jobs)
        or _are_beside(document, _groups([Timed(0, job, 0.0, groups.runtime_s(job)) for job in jobs]))[1]
        for jobs in _servers(document)
    )


def _are_beside(document: Document, by_group: list[list[Timed]]) -> tuple[list[bool], bool]:
    """Return for each group whether it ran beside the one before, and whether that is certain.

    Old versions do not list a `stonewall` or a `new_group` that has no value. Then only the time of the whole run can
    show which it was.
    """
    walls, new = ([_is_set(document, own[0].job, flag) for own in by_group] for flag in ("stonewall", "new_group"))
    as_listed = [is_new and not is_wall for is_new, is_wall in zip(new, walls)]
    if all(is_new or is_wall for is_new, is_wall in zip(new[1:], walls[1:])):
        return as_listed, True
    elapsed_s = by_group[0][0].job.get("elapsed")
    if not elapsed_s:
        return as_listed, False
    without_walls = [not is_wall for is_wall in walls]
    in_turn_s, beside_s = (
        max(one.end_s for one in _by_options(document, by_group, flags)) for flags in (as_listed, without_walls)
    )
    are_long = min(map(span_s, by_group)) > _UNCOUNTED_S
    if in_turn_s <= elapsed_s:
        return as_listed, are_long
    is_certain = len(by_group) == 2 or (are_long and beside_s + _UNCOUNTED_S >= elapsed_s)
    return without_walls if is_certain else as_listed, is_certain


def _groups(jobs: list[Timed]) -> list[list[Timed]]:
    found: dict[int, list[Timed]] = {}
    for one in jobs:
        found.setdefault(one.job["groupid"], []).append(one)
    return list(found.values())


def _overlapping(jobs: list[Timed]) -> list[list[Timed]]:
    found: list[list[Timed]] = []
    end_s = 0.0
    for one in sorted(jobs, key=lambda one: one.start_s):
        if not found or (one.start_s > found[-1][0].start_s and one.start_s >= end_s - _OVERLAP_S):
            found.append([])
        found[-1].append(one)
        end_s = max(one.end_s, end_s)
    return found


def _is_set(document: Document, job: Job, flag: str) -> bool:
    return groups.options_of(document, job).get(flag, "0") != "0"


def _servers(document: Document) -> list[list[Job]]:
    """Return the jobs of each fio.

    A server sends options by the place of an entry, and the client looks them up by the number of its first thread.
    So behind an entry that stands for several threads, it lists the options of other jobs or none.
    """
    found = by_server(_without_clients_dumps(document))
    for jobs in found if "client_stats" in document else ():
        are_several = [job.get("job_runtime", 0) > 1500 * groups.runtime_s(job) > 0 for job in jobs]
        after = are_several.index(True) + 1 if any(are_several) else len(jobs)
        jobs[after:] = [{**job, "job options": {}, LOST_OPTIONS: True} for job in jobs[after:]]
    return found


def _without_clients_dumps(document: Document) -> list[Job]:
    """A client lists its servers' status dumps as further jobs, each of which has run for longer than the last."""
    jobs = listed(document)
    alike: dict[object, list[Job]] = {}
    for job in jobs if "client_stats" in document else ():
        alike.setdefault((job.get("hostname"), job.get("port"), job.get("jobname"), job["groupid"]), []).append(job)
    dumps: set[int] = set()
    for own in alike.values():
        times, clones = list(map(groups.runtime_s, own)), _clones(document, own[-1])
        last = 1 if own[-1].get("job_runtime", 0) / 1000 > 1.5 * times[-1] else clones
        if len(own) > last and times[-1] > 1.5 * times[0] and all(a <= b for a, b in zip(times, times[last:])):
            dumps.update(map(id, own[:-last]))
    return [job for job in jobs if id(job) not in dumps]


def _clones(document: Document, job: Job) -> int:
    count = str(groups.options_of(document, job).get("numjobs", ""))
    return max(1, int(count)) if count.isdecimal() else 1


def _timed(document: Document, number: int, job: Job) -> Timed:
    """Return a job as if it began with the run. Reads that only verify its writes are left out."""
    options, sides, remarks = groups.options_of(document, job), groups.active_sides(job), []
    is_without_reads = False
    if job.get("sync", {}).get("lat_ns", {}).get("max") and "bins" not in job["sync"]["lat_ns"]:
        has_ramp = bool(groups.seconds(options.get("ramp_time", "")))
        job = _with_counted_syncs(job) if has_ramp or "N" not in job["sync"]["lat_ns"] else job
        remarks += ["the mean and the maximum of its syncs include those of the ramp"] if has_ramp else []
    verifies = options.get("verify", "0") not in ("0", "null") and options.get("do_verify") != "0"
    if verifies and {"read", "write"} <= set(sides):
        if options.get("rw", options.get("readwrite", "")).partition(":")[0] not in _ONLY_WRITING:
            remarks.append("its reads include those that verified its writes")
        elif not _reads_fit_writes(job, options):
            remarks.append("its reads do not fit its writes in number or size, so they are not taken for verification")
        else:
            remarks.append(f"the {groups.ios(sides['read']):,} reads that verified its writes are left out")
            job, is_without_reads = {name: value for name, value in job.items() if name != "read"}, True
            # The time of the threads includes that of the verification.
            if "job_runtime" in job:
                job["job_runtime"] = sides["write"]["runtime"] * _clones(document, job)
    return Timed(number, job, 0.0, groups.runtime_s(job), remarks, is_without_reads)


def _reads_fit_writes(job: Job, options: dict[str, str]) -> bool:
    """Tell whether the counts allow that a job's reads only verified its writes.

    The entry of a group can hold the reads of another job. The writes of a ramp are verified without being counted.
    A text report does not show a ramp, but it does show that an entry is one thread.
    """
    reads, writes = groups.ios(job["read"]), groups.ios(job["write"])
    read_size, write_size = groups.bytes_moved(job["read"]) / reads, groups.bytes_moved(job["write"]) / writes
    may_be_more = job.get("threads") == 1 or groups.seconds(options.get("ramp_time", ""))
    are_alike = max(read_size, write_size) <= min(read_size, write_size) * _MOST_SIZE_RATIO
    return are_alike and bool(may_be_more or reads <= writes * 1.01)


def _with_counted_syncs(job: Job) -> Job:
    """Count a job's syncs by those that it issued, where their samples are not counted or include the ramp.

    The counters of fdatasync and sync_file_range lie past the end of their array, in those of short I/Os. The syncs at
    the end of a job are not counted at all, and then there is a latency and no rate.
    """
    shorts = sum(job.get(name, {}).get("short_ios", 0) for name in ("read", "write", groups.MIXED))
    issued = job["sync"].get("total_ios", 0) + shorts
    return {**job, "sync": {"lat_ns": {**job["sync"]["lat_ns"], "N": issued or 1}, "is_uncounted": not issued}}


def _placed(document: Document, jobs: list[Timed]) -> list[Timed]:
    """Move each job of one fio to its start. fio lists that from 3.36 on, and before it follows from the options."""
    by_group = [[_stretched(document, own[0])] if len(own) == 1 else own for own in _groups(jobs)]
    if all(one.job.get("job_start") for one in jobs):
        return _as_listed(document, [one for own in by_group for one in own])
    return _by_options(document, by_group, _are_beside(document, by_group)[0])


def _by_options(document: Document, by_group: list[list[Timed]], is_beside: list[bool]) -> list[Timed]:
    placed: list[Timed] = []
    running: list[tuple[float, float]] = []
    ends: dict[object, float] = {}
    wall_s = 0.0
    for own, beside in zip(by_group, is_beside):
        # A stonewall falls as soon as nothing runs, even if a job before it is still to begin.
        for begin_s, end_s in () if beside else sorted(running):
            wall_s = max(wall_s, end_s) if begin_s <= wall_s else wall_s
        for one in own:
            options, name = groups.options_of(document, one.job), one.job.get("jobname")
            delay_s, ramp_s = (groups.seconds(options.get(key, "")) or 0.0 for key in ("startdelay", "ramp_time"))
            begin_s = max(wall_s, delay_s, ends.get(options.get("wait_for", ""), 0.0))
            placed.append(_moved(one, begin_s + ramp_s))
            # Even a job that did nothing has had its turn.
            running.append((begin_s, max(placed[-1].end_s, begin_s + _OVERLAP_S)))
            ends[name] = max(ends.get(name, 0.0), placed[-1].end_s)
    return placed


def _as_listed(document: Document, jobs: list[Timed]) -> list[Timed]:
    """Move each job to its `job_start`, or to that of the job that it began at once with."""
    placed: list[Timed] = []
    origin_ms, first = min(one.job["job_start"] for one in jobs), None
    for one in sorted(jobs, key=lambda one: one.job["job_start"]):
        start_s = (one.job["job_start"] - origin_ms) / 1000
        if first and start_s - first.start_s <= _STAGGER_S:
            has_waited = first.job["groupid"] != one.job["groupid"] or _is_set(document, one.job, "wait_for")
            if start_s < first.end_s or not has_waited:
                placed.append(_moved(one, first.start_s))
                continue
        placed.append(first := _moved(one, start_s))
    return sorted(placed, key=lambda one: one.number)


def _moved(one: Timed, start_s: float) -> Timed:
    return replace(one, start_s=start_s, end_s=start_s + one.end_s - one.start_s)


def _stretched(document: Document, one: Timed) -> Timed:
    """With `group_reporting`, fio gives jobs that waited for each other the time of the longest alone."""
    summed_s = one.job.get("job_runtime", 0) / 1000 / _clones(document, one.job)
    if not groups.options_of(document, one.job).get("wait_for") or summed_s <= one.end_s * 1.01:
        return one
    remark = "fio reports jobs that waited for each other as one, so its time is taken to be the sum of theirs"
    return replace(one, end_s=min(summed_s, one.job.get("elapsed") or summed_s), remarks=[*one.remarks, remark])
