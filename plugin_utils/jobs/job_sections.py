"""One section of a job file as a job of ssdlab's own. Its other options must pass the allow-list."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TypeVar

from . import fio_syntax, options, workloads
from .amounts import START, Place
from .fio_syntax import LineError, Option, Section
from .steps import AsWritten, PlannedJob

T = TypeVar("T")

# The access of each pattern, and its directions as places in fio's lists of reads, writes and trims.
_PATTERNS = {
    "read": ("sequential", [0]),
    "write": ("sequential", [1]),
    "trim": ("sequential", [2]),
    "rw": ("sequential", [0, 1]),
    "readwrite": ("sequential", [0, 1]),
    "randread": ("random", [0]),
    "randwrite": ("random", [1]),
    "randtrim": ("random", [2]),
    "randrw": ("random", [0, 1]),
}
_REPLACED = {
    "filename directory": "the device is the target",
    "ioengine": "the test's `engine` is used",
    "direct buffered invalidate": "I/O is always direct",
    "randseed randrepeat": "the campaign's `seed` is used",
}
_IGNORED = {
    "name description group_reporting new_group stats unified_rw_reporting percentile_list lat_percentiles "
    "clat_percentiles slat_percentiles gtod_reduce disable_lat disable_clat disable_slat disable_bw "
    "significant_figures unit_base": "ssdlab reports each section in its own way",
    "thread": "jobs are always threads",
    "allow_file_create create_on_open create_serialize create_fsync fallocate overwrite unlink "
    "allow_mounted_write": "no file is made",
    "startdelay": "the jobs of a step start together",
    "steadystate steadystate_duration steadystate_ramp_time steadystate_check_interval": "the job runs to its end",
    "io_submit_mode": "each thread submits its own I/O",
    "do_verify": "nothing is verified",
    "exitall_on_error continue_on_error": "any error fails the test",
    "offset_align": "offsets are aligned to the sectors",
}
_REFUSED = {
    "exec_prerun exec_postrun exec_prerun_once": "a job file cannot run commands",
    "opendir filename_format": "it names other targets, and a test has one",
    "read_iolog replay_redirect": "to replay a trace, use the method `replay`",
}
_MOST_THREADS, _MOST_DEPTH = 1024, 4096


def _by_option(table: Mapping[str, str]) -> dict[str, str]:
    return {name: reason for names, reason in table.items() for name in names.split()}


class SectionReader:
    """Take a section's options one by one. `changes` lists, by line, each that is replaced or ignored."""

    def __init__(self, section: Section, variables: Mapping[str, str], origin: str) -> None:
        self.section = section
        self.changes: dict[int, str] = {}
        self._left, self._variables, self._origin = dict(section.options), variables, origin
        self._kb_base = self.take("kb_base", _kb_base, 1024)
        self._size = partial(fio_syntax.size, kb_base=self._kb_base)

    def take(self, name: str, read: Callable[[str], T], default: T) -> T:
        if (option := self._left.pop(name, None)) is None:
            return default
        try:
            return read("1" if option.value is None else fio_syntax.substituted(option.value, self._variables))
        except ValueError as error:
            raise LineError(option.line, f"{name}: {error}") from None

    def flag(self, name: str) -> bool:
        return bool(self.take(name, fio_syntax.size, 0))

    def job(self) -> PlannedJob:
        """Call this last, since it refuses any option that nothing has taken."""
        for name, reason in _by_option(_REFUSED).items():
            if option := self._left.get(name):
                raise LineError(option.line, f"{name} is not allowed: {reason}")
        if (files := self._left.get("nrfiles")) and self.take("nrfiles", fio_syntax.size, 1) != 1:
            raise LineError(files.line, "nrfiles is not allowed: it names other targets, and a test has one")
        access, directions = self.take("rw", _pattern, _PATTERNS["read"])
        sizes = self._sizes(directions)
        depth = self.take("iodepth", partial(fio_syntax.count, most=_MOST_DEPTH), 1)
        job = PlannedJob(
            name=self.section.name,
            threads=self.take("numjobs", partial(fio_syntax.count, most=_MOST_THREADS), 1),
            queue_depth=depth if self._has_a_queue(depth) else 1,
            read_pct=self._read_pct(directions),
            sizes=sizes,
            access=self._access(access, directions),
            align=self.take("ba", lambda text: _of(directions, text, self._block) or min(sizes), min(sizes)),
            trim=directions == [2],
            start=self.take("offset", self._place, START),
            as_written=self._as_written(),
        )
        return replace(job, fio_options=self._other_options(job))

    def _has_a_queue(self, depth: int) -> bool:
        """Tell whether the file's engine keeps several I/Os in flight. An engine whose name is not given may."""
        option, given = self._left.get("ioengine"), self.section.options.get("iodepth")
        engine = self.known(option) if option else fio_syntax.DEFAULT_ENGINE
        if option and engine not in fio_syntax.BLOCK_ENGINES and "${" not in engine:
            raise LineError(option.line, f"the engine {engine!r} does not do plain block I/O")
        if engine in fio_syntax.SYNCHRONOUS_ENGINES and given and depth > 1:
            self.changes[given.line] = f"iodepth={depth} is ignored: as in fio, the engine {engine} has no queue"
        return engine not in fio_syntax.SYNCHRONOUS_ENGINES

    def known(self, option: Option) -> str:
        """Return an option's value with its variables filled in, or as it is if one of them has no value."""
        try:
            return fio_syntax.substituted(option.value or "", self._variables)
        except ValueError:
            return option.value or ""

    def _read_pct(self, directions: list[int]) -> int:
        shares = {"rwmixread": lambda share: share, "rwmixwrite": lambda share: 100 - share}
        read_pct = 50
        for name in [name for name in self._left if name in shares]:
            read_pct = shares[name](self.take(name, partial(fio_syntax.count, least=0, most=100), 0))
        return read_pct if len(directions) > 1 else 100 if directions == [0] else 0

    def _access(self, access: str, directions: list[int]) -> str:
        """fio's random patterns are sequential with `percentage_random=0`."""
        option = self._left.get("percentage_random")
        share = partial(fio_syntax.count, least=0, most=100)
        given: list[int | None] = self.take("percentage_random", lambda text: _each(directions, text, share), [])
        shares = [100 if one is None else one for one in given]
        if option and access == "random" and set(shares) not in ({0}, {100}):
            self._left[option.name] = replace(option, value=",".join(map(str, shares)))
        return "sequential" if set(shares) == {0} else access

    def _sizes(self, directions: list[int]) -> dict[int, int]:
        size = self.take("bs", lambda text: _of(directions, text, self._block), None) or fio_syntax.DEFAULT_BLOCK_SIZE
        size = self.take("bsrange", lambda text: _of(directions, text, self._one_size), None) or size
        return self.take("bssplit", lambda text: _of(directions, text, self._mix), None) or {size: 100}

    def _block(self, text: str) -> int:
        return next(iter(workloads.size_mix(self._size(text))))

    def _one_size(self, text: str) -> int:
        least, most = fio_syntax.parse_size_range(text, self._kb_base)
        if least != most:
            raise ValueError("ssdlab cannot label a range of sizes; give their shares with bssplit")
        return next(iter(workloads.size_mix(least)))

    def _mix(self, text: str) -> dict[int, int]:
        """As in fio, the commonest size gets what the shares leave over."""
        mix = fio_syntax.parse_size_mix(text, self._kb_base)
        if mix and sum(mix.values()) < 100:
            mix[max(reversed(mix), key=mix.__getitem__)] += 100 - sum(mix.values())
        return workloads.size_mix(mix)

    def _place(self, text: str) -> Place:
        if text.endswith("%"):
            return Place(percent=fio_syntax.count(text[:-1], least=0, most=10**6))
        return Place(size=self._size(text))

    def _amount(self, text: str) -> Place | None:
        """To fio, a size of 0 is none."""
        return place if (place := self._place(text)) != START else None

    def _as_written(self) -> AsWritten:
        file_size = self.take("filesize", self._amount, None)
        runtime_s, is_time_based = self.take("runtime", fio_syntax.seconds, 0.0), self.flag("time_based")
        return AsWritten(
            origin=f"{self._origin}: line {self.section.line}",
            size=self.take("size", self._amount, None) or file_size,
            stride=self.take("offset_increment", self._place, START),
            io_size=self.take("io_size", self._amount, None),
            loops=self.take("loops", partial(fio_syntax.count, most=10**9), 1),
            ios=self.take("number_ios", self._size, 0) or None,
            runtime_s=runtime_s or None,
            is_time_based=is_time_based and runtime_s > 0,
        )

    def _other_options(self, job: PlannedJob) -> dict[str, str]:
        for verb, table in (("replaced", _REPLACED), ("ignored", _IGNORED)):
            for name, reason in _by_option(table).items():
                if option := self._left.pop(name, None):
                    typed = name if option.value is None else f"{name}={option.value[:60]}"
                    self.changes[option.line] = f"{typed} is {verb}: {reason}"
        for name, option in self._left.items():
            if name in options.LOGS and not option.value:
                self._left[name] = replace(option, value="log")
        found = {name: self.take(name, partial(_allowed, name), "") for name in list(self._left)}
        if job.access == "random" and "norandommap" not in found and job.as_written:
            if job.as_written.is_time_based or job.align != min(job.sizes):
                self.changes[self.section.line] = "its offsets are drawn independently, as with norandommap"
            else:
                found["norandommap"] = "0"
        return found


def _each(directions: list[int], text: str, read: Callable[[str], T]) -> list[T | None]:
    """Read the parts of a list for reads, writes and trims that the job uses."""
    parts = fio_syntax.split_by_direction(text)
    return [read(parts[place]) if parts[place] else None for place in directions]


def _of(directions: list[int], text: str, read: Callable[[str], T]) -> T | None:
    """Return the one value that a list has for all directions of the job."""
    values = _each(directions, text, read)
    if any(value != values[0] for value in values):
        raise ValueError("reads and writes differ in it, which ssdlab cannot label; give each a section of its own")
    return values[0]


def _allowed(name: str, value: str) -> str:
    if name not in options.ALLOWED:
        raise ValueError("ssdlab cannot label a job with this option, or it is not one of fio's")
    options.check(name, value)
    if name == "thinktime":
        fio_syntax.seconds(value, bare_unit="us")
    return value


def _pattern(text: str) -> tuple[str, list[int]]:
    if text.lower() not in _PATTERNS:
        raise ValueError(f"ssdlab cannot label the pattern {text!r}; it takes {', '.join(_PATTERNS)}")
    return _PATTERNS[text.lower()]


def _kb_base(text: str) -> int:
    if text not in ("1000", "1024"):
        raise ValueError("it is 1000 or 1024")
    return int(text)
