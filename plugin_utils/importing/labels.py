"""The labels of imported jobs. They come from the listed options as far as the counts bear those out.

fio merges all [global] sections into one list, and gives a group the options of its last job alone.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from dataclasses import dataclass, field, replace

from ...module_utils.fio import groups, timeline
from ...module_utils.fio.groups import Job
from ...module_utils.fio.metrics import DIRECTIONS
from ...module_utils.fio.output import Document
from ...module_utils.schema import display
from ...module_utils.schema.labels import Labels
from ..fio import shaping, syntax

UNKNOWN = "unknown"
UNLABELLED = Labels(threads=0, queue_depth=None, read_pct=None, access="", range_bytes=0)

# The labels that fio's output can give.
_KNOWN_LABELS = ("access", "read_pct", "engine", "threads", "queue_depth", "block_size", "size_mix", "load_options")

_DIRECTIONS = {
    "read": {"read"},
    "write": {"write"},
    "trim": {"trim"},
    "rw": {"read", "write"},
    "readwrite": {"read", "write"},
    "trimwrite": {"trim", "write"},
}
# Options that say where a job runs, when, or how it reports.
_NO_PART_OF_THE_LOAD = re.compile(
    r"name|description|filename.*|directory|stonewall|new_group|wait_for|startdelay|group_reporting|randseed|"
    r"write_.*log|log_.*|per_job_logs|.*percentile.*|disk_util|unified_rw_reporting|exitall.*|exec_.*|kb_base|stats"
)
_SIZE_OPTIONS = ("bs", "bsrange", "bssplit")
_IN_THE_LABELS = ("rw", "rwmixread", "rwmixwrite", "iodepth", "numjobs", *_SIZE_OPTIONS)
_STANDARD_ERRORS = 5
_LEAST_SHARE_ERROR = 0.02
_SECTOR = 512
# Terse output rounds its IOPS, and the end of a ramp counts the I/Os in flight in one figure and not in the other.
_ROUNDING = 0.01


@dataclass(frozen=True)
class Sizes:
    """The sizes of one direction. `shares` has the percent of each, if they are listed one by one."""

    least: int
    most: int
    shares: dict[int, int] = field(default_factory=dict)

    @classmethod
    def fixed(cls, size: int) -> Sizes:
        return cls(size, size, {size: 100})

    @property
    def words(self) -> str:
        return " to ".join(map(display.size, dict.fromkeys((self.least, self.most))))

    def allow(self, count: Count) -> bool:
        # To some versions of fio, 4KiB is 4,000 bytes.
        slack = 0.03 + count.in_flight / count.ios
        return self.least * (1 - slack) <= count.mean <= self.most * (1 + slack)


@dataclass(frozen=True)
class Count:
    """The I/Os of one direction, and their bytes. `in_flight` of them may be counted in only one of the two.

    With `is_estimate`, they are rounded too far to give a size.
    """

    ios: int
    moved: int
    in_flight: int = 0
    is_estimate: bool = False

    @property
    def mean(self) -> float:
        return self.moved / self.ios

    def size(self) -> int | None:
        """Return the one size that all the I/Os seem to have had, or None."""
        if self.is_estimate or not self.moved:
            return None
        nearest = int(2 ** round(math.log2(max(1, self.mean))))
        is_near = abs(self.mean / nearest - 1) <= _ROUNDING + min(0.1, (self.in_flight - 1) / self.ios)
        if is_near and self.moved % nearest == 0:
            return nearest
        return self.moved // self.ios if self.moved % (self.ios * _SECTOR) == 0 else None


@dataclass(frozen=True)
class ListedJob:
    """One job of a document, which may stand for a whole group.

    `options` are those that can be trusted, and with `is_complete` any other has fio's default. `doubt` says why
    some are left out.
    """

    job: Job
    options: dict[str, str]
    is_complete: bool
    threads: int | None
    doubt: str | None = None

    @property
    def in_flight(self) -> int:
        return (self.threads or 1) * (_whole(self.options.get("iodepth", "")) or 1)

    @property
    def settings(self) -> dict[str, str]:
        """Return the options that shape the load, without those that are switched off."""
        kept = ((name, value) for name, value in self.options.items() if not _NO_PART_OF_THE_LOAD.fullmatch(name))
        return {name: value for name, value in kept if value != "0" or name in (*_IN_THE_LABELS, *shaping.OF_RANDOM_IO)}

    @property
    def likeness(self) -> object:
        """Return what is the same for jobs that are counted as threads of one."""
        if "rw" in self.options or self.is_complete:
            return frozenset(self.settings.items())
        shown = frozenset((name, count.size()) for name, count in _counts([self]).items())
        return self.job.get("jobname"), shown


@dataclass(frozen=True)
class AlikeJobs:
    """What some alike jobs did. `settings` has whatever else shapes it, or is None if that is not known."""

    name: str
    labels: Labels
    settings: dict[str, str] | None
    doubts: list[str] = field(default_factory=list)

    @property
    def traits(self) -> dict[str, str]:
        """Return all that can tell these jobs from others, as words."""
        known = {**vars(self.labels), "threads": self.labels.threads or None, "access": self.labels.access or None}
        return {**{name: str(known[name]) for name in _KNOWN_LABELS}, **(self.settings or {})}


def read_jobs(document: Document, jobs: list[Job], *, is_json: bool) -> list[ListedJob]:
    names = Counter((job.get("hostname"), job.get("port"), job.get("jobname")) for job in jobs)
    is_clone = (names[job.get("hostname"), job.get("port"), job.get("jobname")] > 1 for job in jobs)
    return [_read_job(document, job, is_json, clone) for job, clone in zip(jobs, is_clone, strict=True)]


def _read_job(document: Document, job: Job, is_json: bool, is_clone: bool) -> ListedJob:
    # fio lists an option that was given without a value with an empty one.
    options = {syntax.canonical(name): str(value or 1) for name, value in groups.options_of(document, job).items()}
    is_complete, seconds = is_json and bool(options), groups.runtime_s(job)
    running = job["job_runtime"] / 1000 / seconds if "job_runtime" in job and seconds else None
    counted = round(running) if running and abs(running - round(running)) < 0.1 else None
    is_clone = is_clone and counted in (None, 1)
    if job.get(timeline.LOST_OPTIONS):
        targets = {name: value for name, value in options.items() if name in ("filename", "directory")}
        doubt = "fio's client lists the wrong options behind a group of threads, so its labels come from the counts"
        return ListedJob(job, targets, False, 1 if is_clone else counted, doubt)
    listed = _whole(options.get("numjobs", "1" if running is not None and is_complete else ""))
    entry = ListedJob(job, options, is_complete, 1 if is_clone else listed or counted)
    if not is_clone and is_complete and _has_several_sections(job, listed, running):
        own = {syntax.canonical(name) for name in job.get("job options", {})}
        shared = {name: value for name, value in options.items() if name not in own}
        doubt = "fio reports several jobs as one, and lists the options of only the last"
        # The time of all threads gives their number only if they ran equally long.
        counted = None if "runtime" in own else counted
        entry = ListedJob(job, shared, not own & {*_IN_THE_LABELS, "direct", "buffered"}, counted, doubt)
    if _contradicts(entry):
        doubt = "its counts contradict the options that fio lists, so its labels come from the counts"
        return ListedJob(job, {}, False, 1 if is_clone else counted, doubt)
    return entry


def _has_several_sections(job: Job, listed: int | None, running: float | None) -> bool:
    """`running` is the time of all threads over that of the longest, which is their number if they are alike."""
    own = job.get("job options", {})
    if own.get("name", job.get("jobname")) != job.get("jobname"):
        return True
    if not listed or not running:
        return False
    # Sections with times of their own leave a fraction, or outlast the time that the last one asks for.
    asked_s = None if "end_fsync" in own else groups.seconds(own.get("runtime", ""))
    is_uneven = asked_s and (running > listed * 1.05 or (running < listed and groups.runtime_s(job) > asked_s * 1.4))
    return bool(running > listed + 0.5 or (is_uneven and abs(running / listed - 1) > 0.01))


def _whole(text: str) -> int | None:
    return int(text) if re.fullmatch(r"\d{1,9}", text, re.ASCII) else None


def _pattern(entry: ListedJob) -> str:
    return entry.options.get("rw", "read" if entry.is_complete else "").partition(":")[0]


def _asked_sizes(entry: ListedJob) -> dict[str, Sizes]:
    """Return the sizes of each direction, or nothing if they are not listed or cannot be read."""
    options = entry.options
    if not entry.is_complete and not set(_SIZE_OPTIONS) & set(options):
        return {}
    name = next((name for name in reversed(_SIZE_OPTIONS) if options.get(name)), "bs")
    base = 1000 if options.get("kb_base") == "1000" else 1024
    try:
        each = [_parse_sizes(name, part, base) for part in syntax.split_by_direction(options.get(name, ""))]
    except ValueError:
        return {}
    least, most = min(one.least for one in each), max(one.most for one in each)
    mixed = each[0] if each.count(each[0]) == len(each) else Sizes(least, most)
    return {**dict(zip(DIRECTIONS, each, strict=True)), groups.MIXED: mixed}


def _parse_sizes(option: str, text: str, base: int) -> Sizes:
    if not text:
        return Sizes.fixed(syntax.DEFAULT_BLOCK_SIZE)
    if option != "bssplit":
        least, most = syntax.parse_size_range(text, base)
        return Sizes.fixed(least) if least == most else Sizes(least, most)
    shares = {size: share for size, share in syntax.parse_size_mix(text, base).items() if share}
    return Sizes(min(shares), max(shares), shares if sum(shares.values()) == 100 else {})


def _confirm_sizes(wanted: Sizes | None, count: Count) -> Sizes | None:
    """Return the sizes of one direction: those that were asked for, unless the counts say otherwise."""
    is_exact = wanted and (wanted.least % _SECTOR == 0 or count.moved % wanted.least == 0)
    if wanted and wanted.allow(count) and (wanted.least < wanted.most or is_exact):
        return wanted
    if size := count.size():
        return Sizes.fixed(size)
    return wanted if wanted and wanted.allow(count) else None


def _counts(alike: list[ListedJob]) -> dict[str, Count]:
    found: dict[str, Count] = {}
    for entry in alike:
        for name, side in groups.active_sides(entry.job).items():
            held = found.get(name, Count(0, 0))
            found[name] = Count(
                held.ios + groups.ios(side),
                held.moved + groups.bytes_moved(side),
                held.in_flight + entry.in_flight,
                held.is_estimate or bool(side.get("is_estimate")),
            )
    return found


def _contradicts(entry: ListedJob) -> bool:
    """Tell whether a job did I/O of a direction or of a size that its options rule out."""
    counts, wanted = _counts([entry]), _asked_sizes(entry)
    if "read_iolog" in entry.options:
        return False
    allowed = _DIRECTIONS.get(_pattern(entry).removeprefix("rand"))
    if allowed and not set(counts) <= {*allowed, groups.MIXED}:
        return True
    return any(name in wanted and not wanted[name].allow(count) for name, count in counts.items())


def label_jobs(alike: list[ListedJob]) -> AlikeJobs:
    first, counts = alike[0], _counts(alike)
    is_replay = "read_iolog" in first.options
    pattern, wanted = ("", {}) if is_replay else (_pattern(first), _asked_sizes(first))
    each = {name: _confirm_sizes(wanted.get(name), count) for name, count in counts.items()}
    read_pct = _read_pct(first, pattern, counts)
    access = ("random" if pattern.startswith("rand") else "sequential") if pattern else None
    shaped_by = shaping.in_effect(first.options, read_pct, access)
    threads = [entry.threads for entry in alike]
    mix = _size_mix(each, read_pct)
    labels = Labels(
        threads=sum(filter(None, threads)) if all(threads) else 0,
        queue_depth=_whole(first.options.get("iodepth", "1" if first.is_complete else "")),
        read_pct=read_pct,
        access="trace" if is_replay else shaping.access_with(shaped_by, access) or "",
        range_bytes=0,
        block_size=min(mix) if len(mix) == 1 else None,
        size_mix=syntax.format_size_mix(mix) if len(mix) > 1 else None,
        engine=first.options.get("ioengine"),
    )
    if not labels.block_size and not _is_one_mix(each) and first.is_complete:
        shaped_by |= _size_options(first, wanted)
    labels = replace(labels, load_options=shaping.as_text(shaped_by))
    settings = {name: value for name, value in first.settings.items() if name not in _IN_THE_LABELS}
    if not labels.block_size:
        settings |= {name: first.options[name] for name in _SIZE_OPTIONS if name in first.options}
    name = _name(labels, each) or str(first.job.get("jobname") or UNKNOWN)
    doubts = list(dict.fromkeys(entry.doubt for entry in alike if entry.doubt))
    return AlikeJobs(name, labels, settings if first.is_complete and not doubts else None, doubts)


def _size_options(entry: ListedJob, wanted: dict[str, Sizes]) -> dict[str, str]:
    """Return the options that give a job's sizes. A `bsrange` is in bytes, as ssdlab's own runs label it."""
    listed = {name: entry.options[name] for name in _SIZE_OPTIONS if name in entry.options}
    if "bsrange" not in listed or "bssplit" in listed or not wanted:
        return listed
    directions = _DIRECTIONS.get(_pattern(entry).removeprefix("rand"), set(DIRECTIONS))
    ranges = (f"{wanted[name].least}-{wanted[name].most}" for name in DIRECTIONS if name in directions)
    return {"bsrange": ",".join(dict.fromkeys(ranges))}


def label_total(jobs: list[Labels]) -> Labels:
    """Return the labels of unlike jobs together. They are those that all of them share."""
    shared = {name: value for name, value in vars(jobs[0]).items() if all(vars(job)[name] == value for job in jobs)}
    threads = [job.threads for job in jobs]
    shared["threads"] = sum(threads) if all(threads) else 0
    shared.setdefault("access", shaping.MIXED if all(job.access for job in jobs) else "")
    return replace(UNLABELLED, **shared)


def _read_pct(entry: ListedJob, pattern: str, counts: dict[str, Count]) -> int | None:
    """Return the share of reads that was asked for, or the measured one where that is further off than by chance."""
    asked = {"read": 100, "write": 0, "rw": 50, "readwrite": 50}.get(pattern.removeprefix("rand"))
    is_given = asked != 50 or entry.is_complete
    for name, value in entry.options.items() if asked == 50 else ():
        if name in ("rwmixread", "rwmixwrite") and (share := _whole(value)) is not None:
            asked, is_given = min(100, share) if name == "rwmixread" else max(0, 100 - share), True
    is_mix = pattern.removeprefix("rand") in ("rw", "readwrite")
    # fio limits the rate of each direction apart, which overrides the mix, and a unified report hides the outcome.
    if is_mix and groups.MIXED in counts and {"rate", "rate_iops"} & set(entry.settings):
        return None
    if not counts or groups.MIXED in counts:
        return asked if is_given else None
    if "trim" in counts:
        return None
    total = sum(count.ios for count in counts.values())
    measured = counts["read"].ios / total if "read" in counts else 0.0

    def error(percent: int) -> float:
        return _STANDARD_ERRORS * math.sqrt(percent * (100 - percent) / total) / 100

    if is_given and asked is not None and abs(measured - asked / 100) <= _LEAST_SHARE_ERROR + error(asked):
        return asked
    # People ask for round shares, and runs of one load must get the same label.
    usual = 5 * round(measured * 20)
    return usual if abs(measured - usual / 100) <= error(usual) else round(measured * 100)


def _is_one_mix(each: dict[str, Sizes | None]) -> bool:
    found = list(each.values())
    return bool(found and found[0] and found[0].shares and found.count(found[0]) == len(found))


def _size_mix(each: dict[str, Sizes | None], read_pct: int | None) -> dict[int, int]:
    """Return the percent of the I/Os that have each size, or nothing if that is not known."""
    first = next(iter(each.values()), None)
    shares = first.shares if first and _is_one_mix(each) else {}
    read, write = each.get("read"), each.get("write")
    if not shares and read and write and read_pct and len(read.shares) == len(write.shares) == 1:
        shares = {read.least: read_pct, write.least: 100 - read_pct}
    return shares


def _name(labels: Labels, each: dict[str, Sizes | None]) -> str | None:
    """Name a load by its labels, or return None if they say too little."""
    known = {direction: one.words for direction, one in each.items() if one}
    if labels.access in ("", "trace") or not known or len(known) < len(each):
        return None
    reads = labels.read_pct
    mix = " and ".join(each) if reads is None else {100: "read", 0: "write"}.get(reads, f"{reads}/{100 - reads}")
    if len(set(known.values())) == 1:
        return f"{next(iter(known.values()))} {labels.access} {mix}"
    return f"{labels.access} {mix}, " + " and ".join(f"{words} {direction}s" for direction, words in known.items())
