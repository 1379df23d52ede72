"""One section of a user's job file, as a job that does what fio would do with it.

Each option defines the job, or is replaced or ignored with a reason, or must pass the allow-list.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from ...module_utils.schema import display
from ...module_utils.schema.io_paths import PASSTHROUGH
from ..validation.models import unknown
from . import options, shaping, syntax, workloads
from .files import NEEDS_A_FILE_SYSTEM, Medium
from .steps import AsWritten, Blocks, OwnFiles, PlannedJob
from .syntax import JobSection, LineError, LineNumber
from .workloads import MOST_FILES, START, Place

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
_ENGINES = (*syntax.BUFFERED_ENGINES, PASSTHROUGH, "xnvme", "libblkio")
# Linux does their buffered I/O within the call that submits it.
_WITHOUT_A_BUFFERED_QUEUE = ("libaio", "aio")
_OF_VERIFYING = re.compile(r"verify.*|do_verify|experimental_verify|trim_(percentage|verify_zero|backlog.*)")
_REPLACED = {
    "ioengine cmd_type": "the test's `engine` is used",
    "randseed randrepeat": "the campaign's `seed` is used",
}
_IGNORED = {
    "name description comm group_reporting new_group stats unified_rw_reporting percentile_list lat_percentiles "
    "clat_percentiles slat_percentiles gtod_reduce gtod_cpu disable_lat disable_clat disable_slat disable_bw "
    "significant_figures unit_base bwavgtime iopsavgtime job_start_clock_id block_error_percentiles": (
        "ssdlab reports each section in its own way"
    ),
    "log_compression log_compression_cpus log_store_compressed log_issue_time log_alternate_epoch "
    "log_alternate_epoch_clock_id": "logs are kept in their plain form",
    "thread": "jobs are always threads",
    "allow_file_create create_on_open create_serialize create_fsync unlink unlink_each_loop file_append filetype "
    "unique_filename allow_mounted_write lockfile": "ssdlab provides the target and any files before the first step",
    "pre_read": "the cache is dropped before reads",
    "lockmem mem hugepage-size": "fio's buffers are ordinary memory, and no other is taken",
    "ioscheduler cgroup cgroup_weight cgroup_nodelete uid gid": "a job file does not change the host or the user",
    "steadystate steadystate_duration steadystate_ramp_time steadystate_check_interval": "the job runs to its end",
    "io_submit_mode": "each thread submits its own I/O",
    "exitall_on_error exit_what continue_on_error ignore_error error_dump": "any error fails the test",
    "offset_align": "offsets are aligned to the sectors",
    "dedupe_global": "each thread makes its own data",
    "block threads numruns dir": "fio takes it only for its profile tiobench, and otherwise ignores it too",
    "atomic rwmixcycle flow_watermark use_os_rand": "fio itself has dropped it",
}
_REFUSED = {
    "exec_prerun exec_postrun exec_prerun_once": "a job file cannot run commands",
    "opendir": "it names files that ssdlab has not made; give the job `nrfiles` and a `size`",
    "fdp dataplacement plids plid_select dp_scheme": "give the jobs a `placement` in the campaign",
    "read_iolog replay_redirect": "to replay a trace, use the method `replay`",
    "zonemode zonesize zonerange zoneskip zonecapacity max_open_zones job_max_open_zones zone_reset_threshold "
    "zone_reset_frequency read_beyond_wp": "ssdlab can neither label zones nor keep them within a range",
    "bs_is_seq_rand num_range sprandom ramp_size md_per_io_size write_mode readfua writefua uncached end_syncfs": (
        "ssdlab cannot label a job that has it"
    ),
}
INSTEAD_OF_VERIFY = (
    "fio's check would miss a lost write, so the loads are measured without it, and ssdlab's own follows them, as with "
    "`verify: true`. For a thorough one in its place, add `- {method: integrity}` to the campaign's `tests`"
)
_OF_RATES = {"rate", "rate_min", "rate_iops", "rate_iops_min"}
_OFF = ("", "0", "none")
_MOST_THREADS, _MOST_DEPTH = 1024, 4096
_USUAL_FORMAT = "$jobname.$jobnum.$filenum"
# fio takes a pattern in single quotes for the name of a file.
_PATTERN_OF_BUFFERS = re.compile(r'0x[0-9a-fA-F]{1,200}|-?\d{1,9}|"[\w ]{1,200}"')


def _by_option(table: Mapping[str, str]) -> dict[str, str]:
    return {name: reason for names, reason in table.items() for name in names.split()}


_CHANGES = {
    **{name: f"replaced: {reason}" for name, reason in _by_option(_REPLACED).items()},
    **{name: f"ignored: {reason}" for name, reason in _by_option(_IGNORED).items()},
}
_REASONS_TO_REFUSE = _by_option(_REFUSED)


@dataclass(frozen=True)
class Surroundings:
    """What a job file's meaning depends on: its `medium`, and the host's values for fio's keywords."""

    medium: Medium = "any"
    cpus: int = 8
    memory_bytes: int = 16 * 2**30

    @property
    def keywords(self) -> dict[str, int]:
        return {"ncpus": self.cpus, "mb_memory": self.memory_bytes // 2**20, "pagesize": 4096}


@dataclass(frozen=True)
class Target:
    """What fio would open for a section: the `count` files of this `name`, or a device.

    It is `named_by` an option, unless fio makes up its name or takes it from the command line.
    """

    name: str
    named_by: str
    count: int = 1
    is_device: bool = False
    is_shared: bool = True


class SectionReader:
    """Take a section's options one by one. `changes` has a line and a sentence for each that differs from fio."""

    def __init__(self, section: JobSection, variables: Mapping[str, str], origin: str, around: Surroundings) -> None:
        self.section, self.medium = section, around.medium
        self.changes: set[tuple[LineNumber, str]] = set()
        self._left, self._variables, self._origin, self._around = dict(section.options), variables, origin, around
        self._kb_base = self.take("kb_base", _kb_base, 1024)
        self._size = partial(syntax.size, kb_base=self._kb_base)
        self.target = self._target()
        self.verifies = self._known("verify").lower() not in (*_OFF, "null")

    def take(self, name: str, read: Callable[[str], T], default: T) -> T:
        if (option := self._left.pop(name, None)) is None:
            return default
        try:
            typed = "1" if option.value is None else syntax.substituted(option.value, self._variables)
            return read(syntax.evaluated(name, typed, self._around.keywords))
        except ValueError as error:
            raise LineError(option.line, f"{name}: {error}") from None

    def flag(self, name: str) -> bool:
        return bool(self.take(name, lambda text: syntax.size(text or "1"), 0))

    def note(self, names: str, change: str) -> None:
        """Say what becomes of those of these options that the section has."""
        for option in filter(None, map(self.section.options.get, names.split())):
            typed = option.name if option.value is None else f"{option.name}={option.value[:60]}"
            self.changes.add((option.line, f"{typed} is {change}"))

    def refuse(self, name: str, problem: str) -> LineError:
        option = self.section.options.get(name)
        return LineError(option.line if option else self.section.line, problem)

    def job(self) -> PlannedJob:
        """Call this last, since it refuses any option that nothing has taken."""
        self._leave_out_refusable_options()
        pattern, sequence = self.take("rw", self._pattern, ("read", 0))
        named_access, directions = _PATTERNS[pattern]
        access = self._access(named_access, directions)
        blocks = self._blocks(directions)
        buffered = self._is_buffered(blocks, directions)
        depth = self.take("iodepth", partial(syntax.count, most=_MOST_DEPTH), 1)
        read_pct = self._read_pct(directions)
        is_plain = blocks[0] == blocks[-1] and not blocks[0].is_range
        job = PlannedJob(
            name=self.section.name,
            threads=self.take("numjobs", partial(syntax.count, most=_MOST_THREADS), 1),
            queue_depth=depth if self._has_a_queue(depth, buffered=buffered) else 1,
            read_pct=read_pct,
            sizes=_combine_sizes(blocks, read_pct),
            blocks=[] if is_plain else blocks,
            access=access,
            sequence=sequence if access == named_access else 0,
            align=math.gcd(*(one.align for one in blocks)),
            trim=directions == [2],
            buffered=buffered,
            start=self.take("offset", self._place, START),
        )
        return self._at_its_rates(self._with_other_options(self._with_extent(job)), blocks)

    def _leave_out_refusable_options(self) -> None:
        """Refuse those that are in effect, and pass over those that are switched off."""
        if self.verifies:
            del self._left["verify"]
            self.note("verify", f"replaced: {INSTEAD_OF_VERIFY}")
        for name in list(self._left):
            if _OF_VERIFYING.fullmatch(name):
                self._ignore(name, "ssdlab checks the data in its own way" if self.verifies else "nothing is verified")
            elif name in _REASONS_TO_REFUSE:
                if self._known(name).lower() not in _OFF:
                    raise self.refuse(name, f"{name} is not allowed: {_REASONS_TO_REFUSE[name]}")
                self._ignore(name, "it is switched off")

    def _ignore(self, name: str, reason: str) -> None:
        if self._left.pop(name, None):
            self.note(name, f"ignored: {reason}")

    def _known(self, name: str) -> str:
        """Return an option's value with its variables filled in, or as it is if one of them has no value."""
        if (option := self.section.options.get(name)) is None:
            return ""
        try:
            return "1" if option.value is None else syntax.substituted(option.value, self._variables)
        except ValueError:
            return option.value or ""

    def _target(self) -> Target:
        """Unless a section names its file, fio gives each thread files that are named after the section."""
        count = self.take("nrfiles", partial(syntax.count, most=MOST_FILES), 1)
        folders, names = (_split_names(self._known(name)) for name in ("directory", "filename"))
        form = self._known("filename_format") or _USUAL_FORMAT
        for name in ("directory", "filename", "filename_format"):
            self._left.pop(name, None)
        names = names or ([self.section.name] if _is_device(self.section.name) else [])
        if len(folders) > 1 or (len(names) > 1 and any(map(_is_device, names))):
            name = "directory" if len(folders) > 1 else "filename"
            raise self.refuse(name, f"{name} names a second target, and a test has one device")
        if names and _is_device(names[0]):
            return Target(names[0], "filename", is_device=True)
        if names:
            return Target("/".join([*folders, ":".join(names)]), "filename", len(names))
        name = "/".join([*folders, form.replace("$jobname", self.section.name)])
        return Target(name, "", count if "$filenum" in form else 1, is_shared="$jobnum" not in form)

    def _pattern(self, text: str) -> tuple[str, int]:
        """A number after the pattern is the bytes to skip, or for random I/O the I/Os of each run."""
        name, _, number = text.lower().partition(":")
        if name not in _PATTERNS:
            raise ValueError(f"ssdlab cannot label the pattern {text!r}; it takes {', '.join(_PATTERNS)}")
        is_neutral = not number or self._size(number) == (1 if name.startswith("rand") else 0)
        return name, 0 if is_neutral else self._size(number)

    def _blocks(self, directions: list[int]) -> list[Blocks]:
        """Return those of each direction. A `bssplit` goes before a `bsrange`, and that before `bs`."""
        unset: list[dict[int, int] | None] = [None] * len(directions)
        sizes, ranges, mixes, aligns = (
            self.take(name, partial(_read_each, directions, read=read), unset)
            for name, read in (
                ("bs", self._one_size),
                ("bsrange", self._range),
                ("bssplit", self._mix),
                ("ba", self._one_size),
            )
        )
        found = []
        for size, ends, mix, align in zip(sizes, ranges, mixes, aligns, strict=True):
            own = mix or ends or size or {syntax.DEFAULT_BLOCK_SIZE: 100}
            found.append(Blocks(own, min(align or own), is_range=not mix and len(own) > 1))
        if any(one.is_range for one in found) and any(len(one.sizes) > 1 and not one.is_range for one in found):
            raise self.refuse("bsrange", "give reads and writes either a bsrange or a bssplit, and not one of each")
        if self.flag("bs_unaligned") and any(one.is_range for one in found):
            self.note("bs_unaligned", "ignored: the sizes of a range are multiples of its least")
        return found

    def _one_size(self, text: str) -> dict[int, int]:
        return workloads.size_mix(self._size(text))

    def _range(self, text: str) -> dict[int, int]:
        least, most = syntax.parse_size_range(text, self._kb_base)
        return workloads.size_mix({least: 50, most: 50} if least < most else least)

    def _mix(self, text: str) -> dict[int, int]:
        """As in fio, the commonest size gets what the shares leave over."""
        mix = syntax.parse_size_mix(text, self._kb_base)
        if mix and sum(mix.values()) < 100:
            mix[max(reversed(mix), key=mix.__getitem__)] += 100 - sum(mix.values())
        return workloads.size_mix(mix)

    def _is_buffered(self, blocks: list[Blocks], directions: list[int]) -> bool:
        """Tell whether the job goes through the page cache here. To fio it does, unless it says otherwise."""
        wanted, said_by = directions != [2] and self._known("ioengine") != PASSTHROUGH, None
        for name in [name for name in self._left if name in ("direct", "buffered")]:
            wanted, said_by = self.flag(name) == (name == "buffered") and directions != [2], name
        try:
            workloads.check_whole_sectors(size for one in blocks for size in one.sizes)
        except ValueError as error:
            if wanted and self.medium != "raw":
                return True
            name = next(name for name in ("bssplit", "bsrange", "bs") if name in self.section.options)
            advice = f"such I/O {NEEDS_A_FILE_SYSTEM}" if wanted else "only buffered I/O can have any size"
            raise self.refuse(name, f"{name}: {error}; {advice}") from None
        if wanted and self.medium == "raw":
            reason = "I/O to a raw device is direct; to test through the page cache, give the test `filesystem: auto`"
            if said_by:
                self.note(said_by, f"replaced: {reason}")
            else:
                self.changes.add((self.section.line, f"without direct=1, fio would buffer its I/O, but {reason}"))
        return wanted and self.medium in ("file", "filesystem")

    def _has_a_queue(self, depth: int, *, buffered: bool) -> bool:
        """Tell whether the file's engine keeps several I/Os in flight. An engine whose name is not given may."""
        engine = self._known("ioengine") or syntax.DEFAULT_ENGINE
        if engine not in _ENGINES and "${" not in engine:
            raise self.refuse("ioengine", f"the engine {engine!r} does not do plain block I/O")
        has_none = engine in (*syntax.SYNCHRONOUS_ENGINES, "splice")
        if has_none or (buffered and engine in _WITHOUT_A_BUFFERED_QUEUE):
            if depth > 1:
                which = "" if has_none else " for buffered I/O"
                self.note("iodepth", f"ignored: as in fio, the engine {engine} has no queue{which}")
            return False
        return True

    def _read_pct(self, directions: list[int]) -> int:
        shares = {"rwmixread": lambda share: share, "rwmixwrite": lambda share: 100 - share}
        read_pct = 50
        for name in [name for name in self._left if name in shares]:
            read_pct = shares[name](self.take(name, lambda text: _percent(text.removesuffix("%")), 0))
        return read_pct if len(directions) > 1 else 100 if directions == [0] else 0

    def _access(self, access: str, directions: list[int]) -> str:
        """fio's random patterns are sequential with `percentage_random=0`."""
        option = self._left.get("percentage_random")
        given: list[int | None] = self.take("percentage_random", partial(_read_each, directions, read=_percent), [])
        shares = [100 if one is None else one for one in given]
        if option and access == "random" and set(shares) not in ({0}, {100}):
            self._left[option.name] = replace(option, value=",".join(map(str, shares)))
        return "sequential" if set(shares) == {0} else access

    def _place(self, text: str) -> Place:
        if text.endswith("%"):
            return Place(percent=syntax.count(text.rstrip("%"), least=0, most=10**6))
        return Place(size=self._size(text))

    def _amount(self, text: str) -> Place | None:
        """To fio, a size of 0 is none."""
        return place if (place := self._place(text)) != START else None

    def _file_size(self, text: str) -> int:
        least, most = syntax.parse_size_range(text, self._kb_base)
        if least != most:
            self.note("filesize", f"replaced: each file has the mean of that, {display.size((least + most) // 2)}")
        return (least + most) // 2

    def _with_extent(self, job: PlannedJob) -> PlannedJob:
        """Add how far and how long each thread goes, and on which files.

        A `filesize` includes the offset. A `size` beside it is the most that a thread moves.
        """
        size, io_size = self.take("size", self._amount, None), self.take("io_size", self._amount, None)
        if file_size := self.take("filesize", self._file_size, 0):
            if (total := (file_size - job.start.size) * self.target.count) <= 0 or job.start.percent:
                raise self.refuse("filesize", "the offset must be a number of bytes, and lie within the filesize")
            if size and size.within(total) < total:
                io_size, total = (io_size, size.within(total)) if size.percent else (io_size or size, total)
            size = Place(size=total)
        if self.flag("fill_device"):
            self.note("fill_device", "replaced: the job ends at its size, or else at the end of the format")
        runtime_s, is_time_based = self.take("runtime", syntax.seconds, 0.0), self.flag("time_based")
        written = AsWritten(
            origin=f"{self._origin}: line {self.section.line}",
            size=size,
            stride=self.take("offset_increment", self._place, START),
            io_size=io_size,
            loops=self.take("loops", partial(syntax.count, least=0, most=10**9), 1) or 1,
            ios=self.take("number_ios", self._size, 0) or None,
            runtime_s=runtime_s or None,
            is_time_based=is_time_based and runtime_s > 0,
        )
        return self._with_files(replace(job, as_written=written), written)

    def _with_files(self, job: PlannedJob, written: AsWritten) -> PlannedJob:
        """A job has files of its own if fio could make them: it names no device, and has all its places in bytes."""
        target, size = self.target, written.size
        allocated, overwrites = self.take("fallocate", str.lower, "native") not in _OFF, self.flag("overwrite")
        if target.count > 1 and self.medium == "raw":
            name = "nrfiles" if "nrfiles" in self.section.options else "filename"
            raise self.refuse(name, f"{name}: more than one file for a thread {NEEDS_A_FILE_SYSTEM}")
        if target.is_device or job.trim or not (size and size.size) or job.start.percent or written.stride.percent:
            self.note("filename directory filename_format nrfiles", "replaced: the device is the target")
            self.note("fallocate overwrite", "ignored: no file is made")
            return job
        is_real = self.medium == "filesystem"
        reason = "ssdlab makes and names the files" if is_real else "each file is a region of the device"
        self.note("filename directory filename_format", f"replaced: {reason}")
        if not is_real:
            self.note("fallocate overwrite", "ignored: no file is made")
            if job.sequence and job.access == "sequential" and not written.is_time_based:
                self.note(
                    "rw", "ended at the end of its region, as on a device; on its own file, fio may go round again"
                )
        if target.is_shared and not target.named_by and job.threads > 1:
            self.note("numjobs", "ignored: as in fio, only the first thread gets a filename_format without $jobnum")
            job = replace(job, threads=1)
        # Threads that an increment keeps apart need no further regions.
        is_shared = target.is_shared or (written.stride.size >= size.size and not is_real)
        if not is_shared and not is_real and job.threads > 1:
            text = f"each of its {job.threads} threads has a region of the device in place of its own file"
            self.changes.add((self.section.line, text))
        files = OwnFiles(target.name, target.count, is_shared, allocated, needs_data=overwrites or job.read_pct > 0)
        return replace(job, files=files, as_written=written if is_shared else replace(written, stride=START))

    def _leave_out_replaced_options(self, job: PlannedJob) -> None:
        for name in [name for name in self._left if name in _CHANGES]:
            del self._left[name]
            self.note(name, _CHANGES[name])
        if self._known("invalidate") != "1":
            reason = "the cache is always dropped" if job.buffered else "direct I/O leaves no cache"
            self.note("invalidate", f"replaced: {reason}")
        self._left.pop("invalidate", None)
        if job.buffered and job.writes and self._known("end_fsync") in _OFF:
            self.changes.add((self.section.line, "it ends with a sync that counts in its time, as with end_fsync=1"))
        if not job.files or job.files.count == 1 or self.medium != "filesystem":
            for name in ("openfiles", "file_service_type"):
                self._ignore(name, "each thread has one file")

    def _with_other_options(self, job: PlannedJob) -> PlannedJob:
        self._leave_out_replaced_options(job)
        for name, option in self._left.items():
            if name in options.LOGS and not option.value:
                self._left[name] = replace(option, value="log")
        found = {name: self.take(name, partial(_allowed, name), "") for name in list(self._left)}
        for name in _OF_RATES & found.keys() if self._kb_base != 1024 else ():
            found[name] = re.sub(r"\w+", lambda number: str(self._size(number[0])), found[name])
        shape = {name: found.pop(name) for name in list(found) if name in options.OF_JOB_FILES}
        found.update(self._syncs_in_place_of_closing(job, shape))
        if "latency_target" in shape:  # The runner would otherwise put its mark there.
            shape.setdefault("latency_window", "0")
        if job.access == "random" and found.get("norandommap", "0") == "0":
            found["norandommap"] = "0" if self._keeps_a_map(job, is_asked="norandommap" in found) else "1"
        return replace(job, shape={**job.shape, **shape}, fio_options=found)

    def _syncs_in_place_of_closing(self, job: PlannedJob, shape: dict[str, str]) -> dict[str, str]:
        """Where a thread's files are one region, none is closed. So a sync follows as many writes as a file takes."""
        is_one_region = self.medium != "filesystem" and self.target.count > 1
        if not is_one_region or shape.get("fsync_on_close", "0") == "0" or not job.writes:
            return {}
        if not (job.as_written and job.as_written.size and job.as_written.size.size):
            raise self.refuse("fsync_on_close", "fsync_on_close needs a `size` or a `filesize` in bytes")
        writes = max(
            1, round(job.as_written.size.size / self.target.count / job.mean_size * (100 - job.read_pct) / 100)
        )
        del shape["fsync_on_close"]
        if self._known("fsync") not in _OFF:
            writes = min(writes, self._size(self._known("fsync")))
        self.note("fsync_on_close", f"replaced by fsync={writes}: its files are one region, and none is closed")
        return {"fsync": str(writes)}

    def _keeps_a_map(self, job: PlannedJob, *, is_asked: bool) -> bool:
        """Tell whether a random job visits each block once, as it does in fio.

        A timed one does so only if that is asked for, or if it is buffered, since fio drops the cache after each round.

        fio's map has blocks of the least size of any direction, also of one that the job does not use.
        """
        text = "its offsets are drawn independently, as with norandommap"
        is_timed = job.as_written is not None and job.as_written.is_time_based
        is_on_the_map = all(one.align == min(one.sizes) for one in job.blocks_by_direction)
        if is_on_the_map and (is_asked or job.buffered or not is_timed):
            if not any("," in self._known(name) for name in ("bs", "bsrange", "bssplit")):
                return True
            text += "; with sizes by direction, fio's map of visited blocks could end it before its size"
        self.changes.add((self.section.line, text))
        return False

    def _at_its_rates(self, job: PlannedJob, blocks: list[Blocks]) -> PlannedJob:
        """Label a mix by its limits if both directions have one, since fio gives one the time that the other leaves."""
        if not 0 < job.read_pct < 100:
            return job
        try:
            reads, writes = (
                shaping.rate_of(job.fio_options, side, one.mean_size) / one.mean_size
                for side, one in zip(("read", "write"), blocks, strict=True)
            )
        except ValueError:  # Only fio can read the spelling of some values.
            return job
        if (
            not (reads and writes)
            or (read_pct := min(99, max(1, round(100 * reads / (reads + writes))))) == job.read_pct
        ):
            return job
        text = f"as in fio, its limits are for each direction, so it does {read_pct}% reads and not {job.read_pct}%"
        self.changes.add((self.section.line, text))
        shape = {**job.shape, "rwmixread": str(job.read_pct)}
        return replace(job, read_pct=read_pct, sizes=_combine_sizes(blocks, read_pct), shape=shape)


def _combine_sizes(blocks: list[Blocks], read_pct: int) -> dict[int, int]:
    """Return each size's share of all I/Os, in whole percents. The commonest makes up for the rounding."""
    shares: Counter[int] = Counter()
    for one, weight in ((blocks[0], read_pct), (blocks[-1], 100 - read_pct)):
        shares.update({size: share * weight for size, share in one.sizes.items()})
    found = {size: round(share / 100) for size, share in sorted(shares.items())}
    found[max(found, key=found.__getitem__)] += 100 - sum(found.values())
    return found


def _split_names(text: str) -> list[str]:
    """A colon parts two names, unless it is escaped or follows the letter of a Windows drive."""
    return [name for name in re.split(r"(?<!\\)(?<!^[A-Za-z]):", text) if name]


def _is_device(name: str) -> bool:
    """A name that a variable would have given is taken for a device's."""
    return name.startswith(("/dev/", "\\\\.\\")) or "${" in name


def _read_each(directions: list[int], text: str, read: Callable[[str], T]) -> list[T | None]:
    """Read the parts of a list for reads, writes and trims that the job uses."""
    parts = syntax.split_by_direction(text)
    return [read(parts[place]) if parts[place] else None for place in directions]


def _allowed(name: str, value: str) -> str:
    if name not in options.ALLOWED | options.OF_JOB_FILES:
        known = sorted({*options.ALLOWED, *options.OF_JOB_FILES, *_CHANGES, *options.INSTEAD})
        raise ValueError(
            unknown("or unsupported option", name, known, "docs/job-files.md says what a job file may have")
        )
    if name == "buffer_pattern":
        if not _PATTERN_OF_BUFFERS.fullmatch(value):
            raise ValueError("give one number, or one word in double quotes")
        return value
    options.check_value(name, value)
    if name == "thinktime":
        syntax.seconds(value, bare_unit="us")
    return value


def _percent(text: str) -> int:
    return syntax.count(text, least=0, most=100)


def _kb_base(text: str) -> int:
    if text not in ("1000", "1024"):
        raise ValueError("it is 1000 or 1024")
    return int(text)
