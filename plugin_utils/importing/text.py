"""Reading fio's text report into the layout of its JSON.

The report rounds its rates and amounts, and gives most of them more than once. Each is read as the range that it can
stand for, and the exact counts of I/Os are taken where they lie within those ranges. A report whose figures
contradict each other has lost lines or has been edited, and is left out.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from ...module_utils.fio.groups import MIXED, Job, Side
from ...module_utils.fio.metrics import DIRECTIONS
from ...module_utils.fio.output import Output
from ...module_utils.fio.timeline import ALL_CLIENTS

_JOB = re.compile(r"(.+?): \(groupid=(\d+), jobs=(\d+)\): err= *(-?\d+)(?:.*pid=(\d+))?(?:: *(.*))?")
_SECTION = re.compile(r"(.+?): \(g=(\d+)\): rw=(\w+), bs=(.*), ioengine=(\S+), iodepth=(\d+)")
_VERSION = re.compile(r"fio[- ](\d+\.\d+\S*)$")
_SERVER = re.compile(r"hostname=\S+, be=.*fio=fio-(\S+),")
_SERVERS_NAME = re.compile(r"<([^<>/ ]+)>(?: |$)")
_STARTING = re.compile(r"Starting (\d+) (?:thread|process)(?:\w* and (\d+) )?")
_NUMBER = r"\d{1,20}(?:\.\d{1,9})?"
_FIGURE = rf"({_NUMBER}) ?([kKMGTP]?i?)"
_DIRECTION = re.compile(r"(read|write|trim|mixed) ?: +(?=IOPS=|io=)")
_FROM_3 = re.compile(rf"IOPS=(?P<iops>{_NUMBER}[kMG]?), BW=(?P<rates>[^,]*)\((?P<io>[^(]*)/(?P<ms>\d+)msec\)")
_BEFORE_3 = re.compile(
    rf"io=(?P<io>[^,]*), bw=(?P<rates>[^,]*), iops= *(?P<iops>{_NUMBER} ?[KkMG]?) *, runt= *(?P<ms>\d+)msec"
)
_LATENCY = re.compile(r"(c?lat|sync|fsync|datasync) \(([num])sec\): (?!\d+=)")
_MOMENT = rf" *({_NUMBER} ?[kKMG]?) *"
_MOMENTS = re.compile(rf"min={_MOMENT}, max={_MOMENT}, avg={_MOMENT}, stdev={_MOMENT}$")
_PERCENTILES = re.compile(r"(.*?) ?percentiles \(([num])sec\):")
_PERCENTILE = re.compile(rf"({_NUMBER})th=\[ *(\d+)\]")
_SAMPLES = re.compile(r"bw \(.*samples=(\d+)$")
_CPU = re.compile(rf"cpu +: usr=({_NUMBER})%, sys=({_NUMBER})%")
_ISSUED = re.compile(r"issued.*?: total=(?:r=)?(\d+)[,/](?:w=)?(\d+)(?:[,/](?:d=)?(\d+))?(?:,(\d+) short=(\d+),(\d+))?")
_GROUP = re.compile(r"Run status group (\d+)")
_GROUP_TOTAL = re.compile(r"(READ|WRITE|TRIM|MIXED): (.*)io=([^,(]*)[,(]")
_DISK = re.compile(r"(\S+): ios=(\d+)/(\d+)(?:.*? merge=(\d+)/(\d+))?")
_NANOSECONDS = {"n": 1, "u": 1000, "m": 1_000_000}
_SIDES = (*DIRECTIONS, MIXED)
# The jobs of one report are printed within a moment of each other.
_ONE_REPORT_S = 2
_SAMPLE_MS = 500
# Figures that are further apart than this, beyond their rounding, contradict each other.
_SLACK = 0.01
# fio rounds IOPS down to a whole number. Below this rate, that leaves room for more than one usual block size.
FEWEST_IOPS_FOR_A_SIZE = 10
MOST_DEPTHS_PCT = 101
# fio reads the disks' counters four times a second, so they miss much of a shorter job than this.
_SHORTEST_COUNTED_MS = 1000
_MOST_UNCACHED_SHARE = 0.1
# The key of a job that holds the evidence, in words, that its I/O did not reach the disks.
CACHE_EVIDENCE = "cache evidence"
UNTIMED_SYNCS = "fio made syncs, whose latency this output does not give"


class Report(NamedTuple):
    """What fio printed of one run. It is of no use if it has `damage`, or if it is a status dump."""

    output: Output
    damage: str | None = None
    is_dump: bool = False


class Bounds(NamedTuple):
    """The range that a rounded figure stands for."""

    low: float
    high: float

    def times(self, factor: float) -> Bounds:
        return Bounds(self.low * factor, self.high * factor)

    def holds(self, value: float) -> bool:
        return self.low <= value <= self.high

    def meets(self, other: Bounds) -> bool:
        return max(self.low, other.low) <= min(self.high, other.high) * (1 + _SLACK)


@dataclass
class _Block:
    """The jobs that one fio listed at one time, with the bytes that it gave as the `totals` of their groups.

    `disk_ios` are the reads and the writes that reached any of the `disks`, with those that were merged into others.
    """

    host: str | None = None
    jobs: list[Job] = field(default_factory=list)
    totals: dict[tuple[int, str], Bounds] = field(default_factory=dict)
    disks: list[str] = field(default_factory=list)
    disk_ios: Counter[str] = field(default_factory=Counter)
    time: float | None = None
    has_ended: bool = False
    damage: str | None = None
    is_dump: bool = False

    @property
    def is_total(self) -> bool:
        return bool(self.jobs[0]["jobname"] == ALL_CLIENTS)


@dataclass
class _Run:
    """A heading, and the blocks below it. `sections` has the group, the name and the options of each job."""

    sections: list[tuple[int, str, dict[str, str]]] = field(default_factory=list)
    version: str | None = None
    threads: int = 0
    is_client: bool = False
    notices: list[str] = field(default_factory=list)
    blocks: list[_Block] = field(default_factory=list)


def read_reports(text: str) -> Iterator[Report]:
    reader = _Reader()
    for number, line in enumerate(text.splitlines(), 1):
        reader.take(number, " ".join(line.split()))
    for run in reader.runs:
        for block in run.blocks:
            try:
                _finish(run, block)
            except ValueError as error:
                block.damage = block.damage or str(error)
        _mark_dumps(run)
        yield from (_report(run, [block]) for block in run.blocks if block.is_dump)
        yield from _final_reports(run)


class _Reader:
    def __init__(self) -> None:
        self.runs = [_Run()]
        self._host: str | None = None
        self._group = 0
        self._side: Side | None = None
        self._percentiles: tuple[dict[str, float], int] | None = None

    def take(self, number: int, line: str) -> None:
        if found := _SERVERS_NAME.match(line):
            self._host, line = found[1], line[found.end() :]
        if self._take_heading(line):
            return
        blocks = self.runs[-1].blocks
        if found := _JOB.match(line):
            self._begin_job(found)
        elif line.startswith("fio: "):
            is_next_runs = blocks and blocks[-1].has_ended and not self.runs[-1].is_client
            (self._heading() if is_next_runs and "signal" not in line else self.runs[-1]).notices.append(line)
        elif blocks:
            try:
                self._take_result(blocks[-1], line)
            except ValueError as error:
                blocks[-1].damage = blocks[-1].damage or f"line {number} of fio's report is damaged: {error}"

    def _take_heading(self, line: str) -> bool:
        if found := _SECTION.match(line):
            # The heading before is that of a run which gave no result, unless it is another server's.
            if self.runs[-1].threads and not (self.runs[-1].is_client or self._host):
                self.runs.append(_Run())
            self._heading().sections.append((int(found[2]), found[1], _options(*found.groups()[2:])))
        elif found := _VERSION.match(line) or _SERVER.match(line):
            self._heading().version = found[1]
            self._heading().is_client |= found.re is _SERVER
        elif found := _STARTING.match(line):
            self._heading().threads += int(found[1]) + int(found[2] or 0)
        return bool(found)

    def _heading(self) -> _Run:
        """Return the run that a line of a heading belongs to."""
        if self.runs[-1].blocks:
            self.runs.append(_Run())
        return self.runs[-1]

    def _begin_job(self, found: re.Match[str]) -> None:
        if self.runs[-1].blocks and self.runs[-1].blocks[-1].is_total:
            self.runs.append(_Run())
        run, time = self.runs[-1], _time(found[6] or "")
        job: Job = {"jobname": found[1], "groupid": int(found[2]), "threads": int(found[3]), "error": int(found[4])}
        job["pid"] = int(found[5]) if found[5] else None
        last = run.blocks[-1] if run.blocks else None
        if (
            not last
            or last.has_ended
            or job["jobname"] == ALL_CLIENTS
            or (time and last.time and abs(time - last.time) > _ONE_REPORT_S)
            or _identity(job) in map(_identity, last.jobs)
        ):
            run.blocks.append(_Block(self._host if run.is_client else None))
        run.blocks[-1].time = time
        run.blocks[-1].jobs.append(job)
        self._side = self._percentiles = None

    def _take_result(self, block: _Block, line: str) -> None:
        if found := _GROUP.match(line):
            block.has_ended, self._group = True, int(found[1])
        elif line.startswith("Disk stats"):
            block.has_ended = True
        elif found := _DISK.match(line):
            block.disks.append(found[1])
            reads, writes, merged_reads, merged_writes = (int(count or 0) for count in found.groups()[1:])
            block.disk_ios.update(read=reads + merged_reads, write=writes + merged_writes)
        elif block.has_ended and (found := _GROUP_TOTAL.match(line)):
            block.totals.setdefault((self._group, found[1].lower()), _bytes(found[3], is_old=not found[2])[0])
        elif not block.has_ended and "issued" not in block.jobs[-1]:
            self._take_figures(block.jobs[-1], line)

    def _take_figures(self, job: Job, line: str) -> None:
        if found := _DIRECTION.match(line):
            if found[1] in job:
                raise ValueError(f"the job {job['jobname']} has had a line for {found[1]} already")
            self._side = job[found[1]] = _side(line)
        elif line.startswith("fsync/fdatasync"):
            self._side = job["sync"] = {}
        elif found := _CPU.match(line):
            job["usr_cpu"], job["sys_cpu"] = float(found[1]), float(found[2])
        elif line.startswith("IO depths"):
            # These shares count the syncs, and are relative to a total that does not.
            job["has_syncs"] = sum(map(float, re.findall(rf"=({_NUMBER})%", line))) > MOST_DEPTHS_PCT
        elif found := _ISSUED.match(line):
            job["issued"] = [int(count or 0) for count in found.groups()]
        elif self._side is not None:
            self._take_latency(self._side, line)

    def _take_latency(self, side: Side, line: str) -> None:
        if found := _LATENCY.match(line):
            latency = side.setdefault("clat_ns" if found[1] == "clat" else "lat_ns", {})
            if "mean" in latency:
                raise ValueError("the line that names the direction of this latency is missing")
            latency.update(_moments(line[found.end() :], _NANOSECONDS[found[2]]))
        elif found := _PERCENTILES.match(line):
            name = {"clat": "clat_ns", "lat": "lat_ns", "sync": "lat_ns"}.get(found[1])
            latency = side.setdefault(name, {}) if name else {}
            self._percentiles = latency.setdefault("percentile", {}), _NANOSECONDS[found[2]]
        elif self._percentiles and line.startswith("|"):
            listed, scale = self._percentiles
            for percent, value in _PERCENTILE.findall(line):
                listed.setdefault(percent, int(value) * scale)
        elif found := _SAMPLES.match(line):
            side["bw_samples"] = int(found[1])


def _identity(job: Job) -> tuple[object, ...]:
    return job["jobname"], job["groupid"], job["pid"]


def _time(text: str) -> float | None:
    """Read the time of a report. It does not name its zone, and is taken for UTC."""
    with suppress(ValueError):
        return datetime.strptime(text, "%a %b %d %H:%M:%S %Y").replace(tzinfo=UTC).timestamp()
    return None


def _options(pattern: str, sizes: str, engine: str, depth: str) -> dict[str, str]:
    """Return what a job's heading says. Its sizes are the least and the most of each direction."""
    options = {"rw": pattern, "ioengine": engine, "iodepth": depth}
    ends = [_block_size(*figure, is_old="(R)" not in sizes) for figure in re.findall(_FIGURE, sizes)]
    if "bs_is_seq_rand" in sizes or len(ends) < 2:
        return options
    return {
        **options,
        "bsrange": ",".join(f"{least}-{most}" for least, most in zip(ends[::2], ends[1::2], strict=False)),
    }


def _block_size(number: str, prefix: str, *, is_old: bool) -> int:
    """Return the roundest size that fio prints like this, as 131kB is 128 KiB and 977KiB is 1,000,000 bytes."""
    factor = _factor(prefix, is_binary=is_old or "i" in prefix)
    size = float(number) * factor
    half = factor * 10.0 ** -len(number.partition(".")[2]) / 2
    units = [base**power for base in (2, 10) for power in range(40) if base**power <= size + half]
    multiples = [(round(size / unit), unit) for unit in units]
    return math.prod(min((one for one in multiples if abs(math.prod(one) - size) <= half), default=(round(size), 1)))


def _factor(prefix: str, *, is_binary: bool) -> int:
    base: int = 1024 if is_binary else 1000
    return int(base ** " KMGTP".index(prefix[:1].upper() or " "))


def _count(text: str) -> float:
    digits = text.rstrip("kKMG")
    return float(digits) * _factor(text[len(digits) :], is_binary=False)


def _bounds(number: str, prefix: str, *, is_binary: bool, is_old: bool) -> Bounds:
    """Return what a figure can stand for.

    Until 3.25 fio lost the carry of its rounding, so that 12.97k came out as 12.0k. The decimals of fio 2 lack their
    leading zeros.
    """
    whole, _, decimals = number.partition(".")
    half = 10.0 ** -len(decimals) / 2
    if not prefix.rstrip("i"):
        return Bounds(float(number), float(number) + 1)
    if is_old:
        found = Bounds(int(whole) - 0.5, int(whole) + 1)
    else:
        found = Bounds(float(number) - half, float(number) + half + 0.001 + bool(decimals and not int(decimals)))
    return found.times(_factor(prefix, is_binary=is_binary))


def _bytes(text: str, *, is_old: bool) -> list[Bounds]:
    """Read the amounts or the rates in a text. Before fio 3, all units were binary."""
    found = [
        _bounds(number, prefix, is_binary=is_old or "i" in prefix, is_old=is_old).times(1 / 8 if bits else 1)
        for number, prefix, bits in re.findall(rf"{_FIGURE}(bit)?", text)
    ]
    if not found:
        raise ValueError("it lacks the bytes")
    return found


def _side(line: str) -> Side:
    """Read the first line of a direction."""
    if not (found := _FROM_3.search(line) or _BEFORE_3.search(line)):
        raise ValueError("it lacks the IOPS, the bandwidth or the time")
    is_old, seconds = found.re is _BEFORE_3, int(found["ms"]) / 1000
    rates = [rate.times(seconds) for rate in _bytes(found["rates"], is_old=is_old)]
    lows, highs = zip(*_bytes(found["io"], is_old=is_old), *rates, strict=True)
    if max(lows) > min(highs) * (1 + _SLACK):
        raise ValueError("its bandwidth and its time do not make its bytes")
    number, prefix = re.findall(_FIGURE, found["iops"])[0]
    return {
        "iops": _count(found["iops"]) + (0 if prefix else 0.5),
        "ios": _bounds(number, prefix, is_binary=False, is_old=is_old).times(seconds),
        "bytes": Bounds(*sorted((max(lows), min(highs)))),
        "runtime": int(found["ms"]),
    }


def _moments(text: str, scale: int) -> dict[str, float]:
    if not (found := _MOMENTS.match(text)):
        raise ValueError("it lacks the minimum, the maximum, the mean or the deviation")
    least, most, mean, stddev = (_count(one) * scale for one in found.groups())
    # The extremes are cut to whole units, so a lone latency has a maximum below its mean.
    if not least * (1 - _SLACK) <= mean <= (most + scale) * (1 + _SLACK):
        raise ValueError("its mean is not between its minimum and its maximum")
    return {"min": least, "max": max(most, mean), "mean": mean, "stddev": stddev}


def _finish(run: _Run, block: _Block) -> None:
    """Give the jobs their options and their counts, and check those against the totals that the report gives."""
    for job in block.jobs:
        if any(name in job for name in DIRECTIONS):
            job.pop(MIXED, None)
        options = _options_of(run, block, job)
        _check_whole(run, job, options)
        _take_counts(job, options)
        if job.get("has_syncs") and "sync" not in job and "write" in job:
            run.notices.append(UNTIMED_SYNCS)
        if options.get("rw") in ("write", "randwrite") and "read" in job:
            # Only a verification makes a job read that is to write. The timeline holds this against the counts.
            options["verify"] = "1"
        job["job options"] = options
        if not block.is_total or _has_a_thread_each(job):
            job["job_runtime"] = _runtime_ms(job) * job["threads"]
            options |= {"numjobs": str(job["threads"])} if options else {}
    _note_caching(block)
    for (group, name), total in block.totals.items():
        own = [job for job in block.jobs if job["groupid"] == group]
        amounts = [job[name]["bytes"] for job in own if name in job]
        summed = Bounds(sum(one.low for one in amounts), sum(one.high for one in amounts))
        if own and (amounts or name != MIXED) and total.low and not summed.meets(total):
            raise ValueError(f"the jobs that fio's report lists do not add up to the {name.upper()} of group {group}")
    listed = sum(job["threads"] for job in block.jobs)
    if not block.has_ended and not run.is_client and not block.is_total and listed < run.threads:
        raise ValueError(f"fio's report is cut short after {listed} of its {run.threads} threads")


def _note_caching(block: _Block) -> None:
    """Mark the threads of a job whose random I/Os far outnumber those of the disks.

    Read-ahead and write-back join sequential I/Os, so their number shows nothing. Some devices count no I/O at all, and
    of several jobs one may have run on a file system that has no disk.
    """
    if not block.disk_ios.total() or len({job["jobname"] for job in block.jobs}) > 1:
        return
    if not all(job["job options"].get("rw", "").startswith("rand") for job in block.jobs):
        return
    for name in ("read", "write"):
        sides = [job[name] for job in block.jobs if name in job and job[name]["runtime"] >= _SHORTEST_COUNTED_MS]
        issued, reached = sum(side["total_ios"] for side in sides), block.disk_ios[name]
        if reached < issued * _MOST_UNCACHED_SHARE:
            evidence = f"the disks counted {reached:,} {name}s for its {issued:,}, so a cache probably took the rest"
            for job in block.jobs:
                job.setdefault(CACHE_EVIDENCE, evidence)


def _runtime_ms(job: Job) -> int:
    return int(max((job[name]["runtime"] for name in _SIDES if name in job), default=0))


def _has_a_thread_each(total: Job) -> bool:
    """A client's total counts the entries that it sums, and only its samples show whether each was one thread."""
    samples = max((total[name].get("bw_samples", 0) for name in _SIDES if name in total), default=0)
    return bool(samples and abs(samples / total["threads"] - _runtime_ms(total) / _SAMPLE_MS + 0.5) <= 1.5)


def _check_whole(run: _Run, job: Job, options: dict[str, str]) -> None:
    """A job that ends early is taken if it has the one direction that its heading promises."""
    if "usr_cpu" not in job and "issued" not in job:
        if options.get("rw", "").removeprefix("rand") not in DIRECTIONS or not _runtime_ms(job):
            raise ValueError(f"fio's report is cut short in the job {job['jobname']}")
        run.notices.append(f"the report ends early in the job {job['jobname']}, so any syncs are missing")


def _take_counts(job: Job, options: dict[str, str]) -> None:
    issued = job.get("issued")
    ranges = [part.split("-") for part in options.get("bsrange", "").split(",") if part]
    sizes = [int(least) if least == most else 0 for least, most in ranges] + [0] * len(DIRECTIONS)
    for place, name in enumerate(DIRECTIONS):
        if name in job:
            _count_side(job[name], issued[place] if issued else None, sizes[place])
        elif issued and issued[place] and MIXED not in job and not job["error"]:
            raise ValueError(f"the job {job['jobname']} issued {issued[place]:,} {name}s, and has no line for them")
    if MIXED in job:
        _count_side(job[MIXED], sum(issued[:3]) if issued else None, sizes[0] if sizes[0] == sizes[1] else 0)
    if "sync" in job:
        # Its counters of fdatasync and sync_file_range lie past the end of their array, in those of short I/Os.
        job["sync"]["total_ios"] = sum(issued[3:]) if issued else 0


def _count_side(side: Side, issued: int | None, size: int) -> None:
    """Give a direction its I/Os and its bytes. `size` is 0 unless the heading gives a single one."""
    ios, moved = side["ios"], side["bytes"]
    if issued is not None and not ios.meets(Bounds(issued, issued)):
        raise ValueError(f"a job's {issued:,} issued I/Os do not fit its IOPS and its time")
    count = round(side["iops"] * side["runtime"] / 1000) if issued is None else issued
    middle = (moved.low + moved.high) / 2
    if not size and count and middle >= 1 and (issued or side["iops"] >= FEWEST_IOPS_FOR_A_SIZE):
        size = 2 ** max(0, round(math.log2(middle / count)))
    if not size or not moved.meets((Bounds(issued, issued) if issued else ios).times(size)):
        side["io_bytes"], side["is_estimate"] = round(middle), True
    elif issued and moved.holds(issued * size):
        side["io_bytes"] = issued * size
    else:
        whole = round(middle / size) * size
        side["io_bytes"] = whole if moved.holds(whole) else round(middle)
        count = issued or round(min(max(middle / size, ios.low), ios.high))
    side["total_ios"] = count
    for name in ("lat_ns", "clat_ns"):
        side[name] = {"max": 0, "mean": 0, "stddev": 0} | side.get(name, {})


def _options_of(run: _Run, block: _Block, job: Job) -> dict[str, str]:
    """Return a job's own options or, where it stands for its whole group, those that all its sections share."""
    group = job["groupid"]
    is_whole_group = job["threads"] > 1 and sum(one["groupid"] == group for one in block.jobs) == 1
    found = [
        options
        for number, name, options in run.sections
        if number == group and (is_whole_group or name == job["jobname"])
    ]
    # A group has the name of its first job, whose heading fio prints elsewhere if --output comes after that job.
    if not any((number, name) == (group, job["jobname"]) for number, name, _ in run.sections):
        return {}
    shared = {name: value for name, value in found[0].items() if all(one.get(name) == value for one in found)}
    return shared if "rw" in shared else {}


def _mark_dumps(run: _Run) -> None:
    """A block is a status dump if a later one lists the same process, which has run for longer by then."""
    latest: dict[object, _Block] = {}
    for block in run.blocks:
        earlier = latest.get(key := (block.host, _identity(block.jobs[0])))
        latest[key] = block
        if not earlier:
            continue
        before_ms, after_ms = (sum(map(_runtime_ms, one.jobs)) for one in (earlier, block))
        if run.is_client or run.blocks[-1].is_total:
            # Servers in containers have the same process numbers. Unlike dumps, they add up to the total.
            summed = sum(_ios(job) for one in run.blocks[:-1] for job in one.jobs)
            earlier.is_dump = after_ms >= before_ms and summed != _ios(run.blocks[-1].jobs[0])
        else:
            # Without a heading, runs in containers have the same process numbers too.
            waited_s = (block.time or 0) - (earlier.time or 0)
            earlier.is_dump = bool(run.sections) or 0 <= waited_s <= (after_ms - before_ms) / 1000 + _ONE_REPORT_S


def _final_reports(run: _Run) -> Iterator[Report]:
    """Yield a report for each block, but only one for the servers of a client."""
    blocks = [block for block in run.blocks if not block.is_dump]
    total = blocks.pop() if blocks and blocks[-1].is_total else None
    first = _first_server(run, blocks, total)
    yield from (_report(run, [block]) for block in blocks[:first] if not run.is_client)
    if blocks[first:]:
        yield _report(run, blocks[first:])
    elif total:
        yield total_alone(_report(run, [total]))


def _first_server(run: _Run, blocks: list[_Block], total: _Block | None) -> int:
    """Return where the blocks begin that a client's total is the sum of, or their end if some are missing."""
    if not total:
        return 0 if run.is_client else len(blocks)
    # A client makes its total of the first figures that it gets, which may be status dumps.
    if any(block.is_dump for block in run.blocks) or (run.is_client and not _ios(total.jobs[0])):
        return 0
    counts = [sum(map(_ios, block.jobs)) for block in blocks]
    fitting = (first for first in range(len(blocks)) if sum(counts[first:]) == _ios(total.jobs[0]) > 0)
    return next(fitting, len(blocks))


def _ios(job: Job) -> int:
    return sum(job.get("issued", ())[:3])


def total_alone(report: Report) -> Report:
    """Return a client's total, where the jobs of its servers are not all there."""
    (job,) = report.output.document["jobs"]
    job["jobname"] = ALL_CLIENTS.lower()
    if job["groupid"] and not report.damage:
        damage = (
            "fio's total of all clients adds up groups that may have run one after another; import its whole output"
        )
        return report._replace(damage=damage)
    return report


def _report(run: _Run, blocks: list[_Block]) -> Report:
    """Return the report of one fio, or of a client. As in JSON, its servers differ in their `port`."""
    jobs = [{**job, "hostname": block.host, "port": port} for port, block in enumerate(blocks) for job in block.jobs]
    disks = [{"name": name} for name in blocks[0].disks if len(blocks) == len(blocks[0].disks) == 1]
    document = {"fio version": run.version, "timestamp": blocks[-1].time, "jobs": jobs, "disk_util": disks}
    damage = next((block.damage for block in blocks if block.damage), None)
    return Report(Output(document, list(dict.fromkeys(run.notices))), damage, blocks[0].is_dump)
