"""Which runs a text of fio's holds, and which of a run's jobs ran at the same time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from ..schema.errors import LabError
from . import groups, output
from .groups import Job, JobGroup
from .output import Document, Output

# fio starts its threads one by one, so jobs that begin closer together than this begin at once.
_STAGGER_S = 0.5
_OVERLAP_S = 0.05
_ONLY_WRITING = ("write", "randwrite", "trimwrite", "randtrimwrite")


@dataclass(frozen=True)
class Timed:
    """A job, with the seconds from the start of its group to its own start and end.

    `number` is its place in the document, and `remarks` say how its figures differ from those that fio lists.
    """

    number: int
    job: Job
    start_s: float
    end_s: float
    remarks: list[str] = field(default_factory=list)


def from_text(text: str) -> list[JobGroup]:
    """Return the figures of each step of each run."""
    with groups.expecting_fios_layout():
        return [total(run, step) for run in runs(output.documents(text)) for step in steps(run.document)]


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
    return [job for job in jobs if job.get("jobname") != "All clients"] if isinstance(jobs, list) else []


def steps(document: Document) -> list[list[Timed]]:
    """Divide each of a run's groups into the sets of jobs that overlapped in time."""
    by_group: dict[int, list[Timed]] = {}
    for number, job in enumerate(_without_clients_dumps(document)):
        by_group.setdefault(job["groupid"], []).append(_timed(document, number, job))
    found: list[list[Timed]] = []
    for group in by_group.values():
        end_s = None
        for one in sorted(_placed(document, group), key=lambda one: one.start_s):
            if end_s is None or (one.start_s > found[-1][0].start_s and one.start_s >= end_s - _OVERLAP_S):
                found.append([])
            found[-1].append(one)
            end_s = max(one.end_s, end_s or 0)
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
    """Return a job as if it began with its group. Reads that only verify its writes are left out."""
    options, sides, remarks = groups.options_of(document, job), groups.active_sides(job), []
    verifies = options.get("verify", "0") not in ("0", "null") and options.get("do_verify") != "0"
    if verifies and {"read", "write"} <= set(sides):
        if options.get("rw", options.get("readwrite", "")).partition(":")[0] in _ONLY_WRITING:
            remarks.append(f"the {groups.ios(sides['read']):,} reads that verified its writes are left out")
            job = {name: value for name, value in job.items() if name != "read"}
            # The time of the threads includes that of the verification.
            if "job_runtime" in job:
                job["job_runtime"] = sides["write"]["runtime"] * _clones(document, job)
        else:
            remarks.append("its reads include those that verified its writes")
    return Timed(number, job, 0.0, groups.runtime_s(job), remarks)


def _placed(document: Document, group: list[Timed]) -> list[Timed]:
    """Move each job of a group to its start. fio lists that from 3.36 on, and before it follows from the options."""
    if len(group) == 1:
        return [_stretched(document, group[0])]
    starts = [one.job.get("job_start", 0) / 1000 for one in group]
    if "jobs" in document and all(starts) and max(starts) - min(starts) > _STAGGER_S:
        return [_moved(one, start - min(starts)) for one, start in zip(group, starts)]
    placed: list[Timed] = []
    ends: dict[object, float] = {}
    for one in group:
        options, host = groups.options_of(document, one.job), one.job.get("hostname")
        delay_s, ramp_s = (groups.seconds(options.get(name, "")) or 0.0 for name in ("startdelay", "ramp_time"))
        placed.append(_moved(one, max(delay_s, ends.get((host, options.get("wait_for", "")), 0.0)) + ramp_s))
        name = (host, one.job.get("jobname"))
        ends[name] = max(ends.get(name, 0.0), placed[-1].end_s)
    return placed


def _moved(one: Timed, start_s: float) -> Timed:
    return replace(one, start_s=start_s, end_s=start_s + one.end_s)


def _stretched(document: Document, one: Timed) -> Timed:
    """With `group_reporting`, fio gives jobs that waited for each other the time of the longest alone."""
    summed_s = one.job.get("job_runtime", 0) / 1000 / _clones(document, one.job)
    if not groups.options_of(document, one.job).get("wait_for") or summed_s <= one.end_s * 1.01:
        return one
    remark = "fio reports jobs that waited for each other as one, so its time is taken to be the sum of theirs"
    return replace(one, end_s=min(summed_s, one.job.get("elapsed") or summed_s), remarks=[*one.remarks, remark])
