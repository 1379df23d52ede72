"""The labels of imported jobs. They come from the listed options as far as the counts bear those out.

fio merges all [global] sections into one list, and gives a group the options of its last job alone.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from dataclasses import dataclass, field

from ...module_utils.fio import groups
from ...module_utils.fio.groups import Job
from ...module_utils.fio.output import Document
from ...module_utils.schema.events import Cells
from ..jobs import fio_syntax, required, shaping
from . import sizes
from .sizes import Count, Sizes

UNKNOWN = "unknown"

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
_IN_THE_LABELS = ("rw", "rwmixread", "rwmixwrite", "iodepth", "numjobs", *sizes.OPTIONS)
_STANDARD_ERRORS = 5
_LEAST_SHARE_ERROR = 0.02


@dataclass(frozen=True)
class Entry:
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
class Load:
    """What some alike jobs did. `settings` has whatever else shapes it, or is None if that is not known."""

    name: str
    row: Cells
    settings: dict[str, str] | None
    doubts: list[str] = field(default_factory=list)


def entries(document: Document, jobs: list[Job], *, is_json: bool) -> list[Entry]:
    names = Counter((job.get("hostname"), job.get("port"), job.get("jobname")) for job in jobs)
    is_clone = (names[job.get("hostname"), job.get("port"), job.get("jobname")] > 1 for job in jobs)
    return [_entry(document, job, is_json, clone) for job, clone in zip(jobs, is_clone, strict=True)]


def _entry(document: Document, job: Job, is_json: bool, is_clone: bool) -> Entry:
    # fio lists an option that was given without a value with an empty one.
    options = {fio_syntax.canonical(name): str(value or 1) for name, value in groups.options_of(document, job).items()}
    is_complete, seconds = is_json and bool(options), groups.runtime_s(job)
    running = job["job_runtime"] / 1000 / seconds if "job_runtime" in job and seconds else None
    counted = round(running) if running and abs(running - round(running)) < 0.1 else None
    listed = _whole(options.get("numjobs", "1" if running is not None and is_complete else ""))
    entry = Entry(job, options, is_complete, 1 if is_clone else listed or counted)
    if not is_clone and is_complete and _has_several_sections(job, listed, running):
        own = {fio_syntax.canonical(name) for name in job.get("job options", {})}
        shared = {name: value for name, value in options.items() if name not in own}
        doubt = "fio reports several jobs as one, and lists the options of only the last"
        entry = Entry(job, shared, not own & {*_IN_THE_LABELS, "direct", "buffered"}, counted, doubt)
    if _contradicts(entry):
        doubt = "its counts contradict the options that fio lists, so its labels come from the counts"
        return Entry(job, {}, False, 1 if is_clone else counted, doubt)
    return entry


def _has_several_sections(job: Job, listed: int | None, running: float | None) -> bool:
    last_name = job.get("job options", {}).get("name", job.get("jobname"))
    return bool(last_name != job.get("jobname") or (listed and running and running > listed + 0.5))


def _whole(text: str) -> int | None:
    return int(text) if re.fullmatch(r"\d{1,9}", text, re.ASCII) else None


def _pattern(entry: Entry) -> str:
    return entry.options.get("rw", "read" if entry.is_complete else "").partition(":")[0]


def _asked_sizes(entry: Entry) -> dict[str, Sizes]:
    return sizes.asked(entry.options) if entry.is_complete or set(sizes.OPTIONS) & set(entry.options) else {}


def _counts(alike: list[Entry]) -> dict[str, Count]:
    found: dict[str, Count] = {}
    for entry in alike:
        in_flight = (entry.threads or 1) * (_whole(entry.options.get("iodepth", "")) or 1)
        for name, side in groups.active_sides(entry.job).items():
            held = found.get(name, Count(0, 0))
            found[name] = Count(
                held.ios + groups.ios(side), held.moved + groups.bytes_moved(side), held.in_flight + in_flight
            )
    return found


def _contradicts(entry: Entry) -> bool:
    """Tell whether a job did I/O of a direction or of a size that its options rule out."""
    counts, wanted = _counts([entry]), _asked_sizes(entry)
    if "read_iolog" in entry.options:
        return False
    allowed = _DIRECTIONS.get(_pattern(entry).removeprefix("rand"))
    if allowed and not set(counts) <= {*allowed, groups.MIXED}:
        return True
    return any(name in wanted and not wanted[name].allow(count) for name, count in counts.items())


def load(alike: list[Entry]) -> Load:
    first, counts = alike[0], _counts(alike)
    is_replay = "read_iolog" in first.options
    pattern, wanted = ("", {}) if is_replay else (_pattern(first), _asked_sizes(first))
    each = {name: sizes.confirmed(wanted.get(name), count) for name, count in counts.items()}
    read_pct = _read_pct(first, pattern, counts)
    access = ("random" if pattern.startswith("rand") else "sequential") if pattern else None
    shaped_by = shaping.in_effect(first.options, read_pct, access)
    threads = [entry.threads for entry in alike]
    row: Cells = {
        "access": "trace" if is_replay else shaping.access_with(shaped_by, access),
        "read_pct": read_pct,
        "engine": first.options.get("ioengine"),
        "threads": sum(filter(None, threads)) if all(threads) else None,
        "queue_depth": _whole(first.options.get("iodepth", "1" if first.is_complete else "")),
        **_size_labels(each, read_pct),
    }
    if not row["block_size"] and not _is_one_mix(each):
        shaped_by |= {
            name: first.options[name] for name in sizes.OPTIONS if name in first.options and first.is_complete
        }
    row["load_options"] = shaping.as_text(shaped_by)
    settings = {name: value for name, value in first.settings.items() if name not in _IN_THE_LABELS}
    if not row["block_size"]:
        settings |= {name: first.options[name] for name in sizes.OPTIONS if name in first.options}
    name = _name(row, each) or str(first.job.get("jobname") or UNKNOWN)
    doubts = list(dict.fromkeys(entry.doubt for entry in alike if entry.doubt))
    return Load(name, row, settings if first.is_complete and not doubts else None, doubts)


def _read_pct(entry: Entry, pattern: str, counts: dict[str, Count]) -> int | None:
    """Return the share of reads that was asked for, or the measured one where that is further off than by chance."""
    asked = {"read": 100, "write": 0, "rw": 50, "readwrite": 50}.get(pattern.removeprefix("rand"))
    is_given = asked != 50 or entry.is_complete
    for name, value in entry.options.items() if asked == 50 else ():
        if name in ("rwmixread", "rwmixwrite") and (share := _whole(value)) is not None:
            asked, is_given = min(100, share) if name == "rwmixread" else max(0, 100 - share), True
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


def _size_labels(each: dict[str, Sizes | None], read_pct: int | None) -> Cells:
    first = next(iter(each.values()), None)
    shares = first.shares if first and _is_one_mix(each) else {}
    read, write = each.get("read"), each.get("write")
    if not shares and read and write and read_pct and len(read.shares) == len(write.shares) == 1:
        shares = {read.least: read_pct, write.least: 100 - read_pct}
    return {
        "block_size": min(shares) if len(shares) == 1 else None,
        "size_mix": required.size_mix(shares) if len(shares) > 1 else None,
    }


def _name(row: Cells, each: dict[str, Sizes | None]) -> str | None:
    """Name a load by its labels, or return None if they say too little."""
    known = {direction: one.words for direction, one in each.items() if one}
    if row["access"] in (None, "trace") or not known or len(known) < len(each):
        return None
    reads = row["read_pct"]
    mix = (
        " and ".join(each)
        if reads is None
        else {100: "read", 0: "write"}.get(int(reads), f"{reads}/{100 - int(reads)}")
    )
    if len(set(known.values())) == 1:
        return f"{next(iter(known.values()))} {row['access']} {mix}"
    return f"{row['access']} {mix}, " + " and ".join(f"{words} {direction}s" for direction, words in known.items())
