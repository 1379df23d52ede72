"""The job file of a step: the options that define its jobs, its template, and a check of every line."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping
from functools import cache

from jinja2 import StrictUndefined, Template, TemplateSyntaxError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from ...module_utils.runner.workdir import INPUT
from ...module_utils.schema.io_paths import PASSTHROUGH
from ...module_utils.schema.job_file import JobFile, Kind, Line, Pace, escape_filename, spell_runtime
from ..traces.store import Replay
from ..validation.models import is_one_line
from . import options, syntax
from .steps import PlannedJob, PlannedStep

# The section's name ends up in the shell command of fio's hooks.
_SECTION = re.compile(r"\[([A-Za-z0-9][A-Za-z0-9_.-]{0,99})\]")
# fio reads a long line in pieces, and would take the end of a comment for an option.
_LONGEST_LINE = 2000
_MARKED: dict[str, Kind] = {
    "filename": "targets",
    "directory": "folder",
    "replay_redirect": "replay target",
    "randseed": "seed",
}

_PATTERNS = {
    "random": {0: "randwrite", 100: "randread", None: "randrw"},
    "sequential": {0: "write", 100: "read", None: "rw"},
}


def job(template: str, name: str, required: dict[str, str], context: Mapping[str, object]) -> JobFile:
    """Return a job file with one job, in which the `required` options hold. Raise ValueError otherwise."""
    try:
        text = _compile(template).render(name=name, required=required, **context)
    except TemplateSyntaxError as error:
        raise ValueError(f"line {error.lineno}: {error.message}") from None
    except Exception as error:  # A template can raise whatever its expressions do.
        raise ValueError(f"it cannot be rendered: {error}") from None
    lines = [line.strip() for line in text.strip().splitlines()]
    sections = [line for line in lines if line.startswith("[")]
    has_job = bool(sections) and not sections[-1].startswith("[global")
    if not has_job or sections[:-1] not in ([], ["[global]"]):
        raise ValueError("it must give exactly one job section, after at most one [global] section")
    missing = dict(required)
    checked = []
    in_section = False
    for line in lines:
        in_section = in_section or line.startswith("[")
        checked.append(_check_line(line, name, required, missing, in_section=in_section))
    return JobFile([*checked, *(_option(option, value, required) for option, value in missing.items())])


def with_logs(job: JobFile, logs: list[str]) -> JobFile:
    """Make a job the settings of one job for each log. fio's own clones crash when they replay to a file."""
    lines = [Line("section", "global") if line.kind in ("section", "step section") else line for line in job.lines]
    for log in logs:
        lines += [Line("comment"), Line("step section"), Line("option", "read_iolog", f"{INPUT}/{log}")]
    return JobFile(lines)


def with_marked_rate(job_file: JobFile) -> JobFile:
    """Mark the job's one `rate` as a place that the runner fills in."""
    plain = job_file.without_option("rate")
    return JobFile([*plain.lines, Line("rate", "rate", job_file.options["rate"])])


def side_by_side(jobs: list[JobFile]) -> JobFile:
    """Join the files of several jobs. Each becomes one section, so that none inherits another's options."""
    lines: list[Line] = []
    for number, job_file in enumerate(jobs, 1):
        lines += [Line("step section", value=f".job{number}"), Line("option", "new_group", "1")]
        lines += [*(line for line in job_file.lines if line.kind not in ("section", "step section")), Line("comment")]
    return JobFile(lines)


@cache
def _compile(template: str) -> Template:
    environment = ImmutableSandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(template)


def _check_line(line: str, step: str, required: dict[str, str], missing: dict[str, str], *, in_section: bool) -> Line:
    if len(line.encode()) > _LONGEST_LINE or not is_one_line(line.replace("\t", " ")):
        raise ValueError(f"the line starting {line[:40]!r} is too long, or holds a control character")
    if not line or line.startswith((";", "#")):
        return Line("comment", line)
    if section := _SECTION.fullmatch(line):
        title = section[1]
        return Line("step section", value=title[len(step) :]) if title.startswith(step) else Line("section", title)
    if line.startswith("["):
        raise ValueError(f"the section name {line} may hold only letters, digits and ._-")
    if not in_section:
        raise ValueError(f"{line!r} stands before the first section")
    name, equals, value = (part.strip() for part in line.partition("="))
    value = value if equals else "1"
    if name in required:
        if value != required[name]:
            raise ValueError(f"it sets {name}={value}, which is not allowed: this step needs {name}={required[name]}")
        missing.pop(name, None)
    else:
        options.check(name, value)
    return _option(name, value, required)


def _option(name: str, value: str, required: dict[str, str]) -> Line:
    names_own_files = name == "filename" and "directory" in required
    if name in _MARKED and not names_own_files:
        return Line(_MARKED[name], name)
    return Line("log" if name in options.LOGS else "option", name, value)


# The fio options that define a job. Neither a campaign nor a template can change them.


def required_options(
    step: PlannedStep, job: PlannedJob, path: str, capacity: int, engine: str, seed: int, targets: int = 1
) -> dict[str, str]:
    """Sizes are plain byte counts, because to fio `1MiB` is 1,000,000 bytes. `capacity` is each target's."""
    found = {
        **_files(job, path),
        "allow_file_create": 0,
        "ioengine": engine,
        **_cache(job, engine),
        **(_replay(job, job.replay, path) if job.replay else _synthetic(step, job, capacity, targets)),
        "iodepth": job.queue_depth,
        **_time(step, job),
        **_rate(job),
        # fio 3.33 ignores the seed unless randrepeat is off.
        "randrepeat": 0,
        "randseed": seed,
        "thread": 1,
        "group_reporting": 1,
        "exitall_on_error": 1,
        "lat_percentiles": 1,
        "clat_percentiles": 0,
    }
    if found.get("io_size") == 0:
        raise ValueError("a job would move no bytes at all, which fio takes for its whole range")
    # Windows has one kind of write that is synced by itself.
    if engine == "windowsaio" and found.get("sync") == "dsync":
        found["sync"] = 1
    return {name: str(value) for name, value in found.items()}


def _files(job: PlannedJob, path: str) -> dict[str, object]:
    """A job's own files lie beside the target, and the runner has made them."""
    if not (job.files and job.file_set):
        return {"filename": escape_filename(path)}
    names = {"filename_format": job.file_set.name_file("$jobnum", "$filenum")}
    if job.files.shared and job.threads > 1:  # From a format, fio gives a file only to the first thread that names it.
        names = {"filename": ":".join(job.file_set.name_file(0, number) for number in range(job.files.count))}
    return {"directory": ".", **names, **({"nrfiles": job.files.count} if job.files.count > 1 else {})}


def _cache(job: PlannedJob, engine: str) -> dict[str, object]:
    """A generic device has no cache, and cannot be opened for direct I/O."""
    if engine == PASSTHROUGH:
        return {"cmd_type": "nvme", "direct": 0}
    return {"buffered": 1} if job.buffered else {"direct": 1}


def through_the_cache(job_file: JobFile, job: PlannedJob) -> JobFile:
    """Have a buffered job drop the cache whenever it begins its files again, and end with a sync that fio times."""
    job_file = job_file.with_option("invalidate", "1")
    return job_file.with_option("end_fsync", "1") if job.writes else job_file


def region_bytes(job: PlannedJob, capacity: int) -> int:
    """Return the distance between the threads of a sequential job, which would otherwise share their offsets."""
    grain = math.lcm(max(job.sizes) if len(job.sizes) == 1 else job.align, job.unit)
    return job.range_bytes(capacity) // grain // job.threads * grain


def least_bytes(job: PlannedJob, capacity: int) -> int:
    """Return what a job that ends by size must have moved."""
    if job.replay:
        return job.replay.total_bytes
    return _share_of_passes(job, capacity) * job.threads


def _replay(job: PlannedJob, replay: Replay, path: str) -> dict[str, object]:
    # When fio runs into the end of its log, it drops the I/Os in flight from its figures. `io_size` stops it first.
    limit = {"io_size": replay.total_bytes} if replay.parts == 1 else {}
    # With `--readonly`, fio refuses a job whose pattern has writes, whatever its log holds.
    pattern = "rw" if replay.has_writes else "read"
    return {"replay_redirect": path, "rw": pattern, "bs": max(job.sizes), **limit, "numjobs": 1}


def _synthetic(step: PlannedStep, job: PlannedJob, capacity: int, targets: int) -> dict[str, object]:
    """fio divides its sizes among the targets, and applies its offsets to each."""
    span = {
        name: size * (targets if name.endswith("size") else 1) for name, size in _range(step, job, capacity).items()
    }
    return {**_pattern(job), **job.shape, **span, **_counts(job), "numjobs": job.threads}


def _by_direction(values: Iterable[object]) -> str:
    """Return fio's list for reads and writes, or the one value that both have."""
    return ",".join(dict.fromkeys(map(str, values)))


def with_alignments(job_file: JobFile, aligns: list[int]) -> JobFile:
    return job_file.with_option("blockalign", _by_direction(aligns))


def _share_of_passes(job: PlannedJob, capacity: int) -> int:
    """Return the bytes that each thread writes, in whole blocks.

    A pass is the whole capacity, also where the range is less.
    """
    block = max(job.sizes)
    return job.passes * (capacity // block) // job.threads * block


def share_of_amount(job: PlannedJob) -> int:
    """Return the bytes that each thread moves, in whole blocks. To fio, an `io_size` of 0 would be the whole range."""
    block = max(job.sizes)
    return round((job.amount or 0) / job.threads / block) * block


def _sizes(job: PlannedJob) -> dict[str, object]:
    """Return the options for one size, for a mix or for a range, in each direction.

    In a mix, fio before 3.29 takes `bs` for the least size when it draws Poisson arrivals. Every version rounds each
    size down to a multiple of the least, unless it is told not to.
    """
    each = [blocks.sizes for blocks in job.blocks_by_direction]
    least = min(map(min, each))
    if any(blocks.is_range for blocks in job.blocks):
        return {"bs": least, "bsrange": _by_direction(f"{min(sizes)}-{max(sizes)}" for sizes in each)}
    mix = {"bssplit": _by_direction(map(syntax.format_size_mix, each))} if len(job.sizes) > 1 or job.blocks else {}
    is_unaligned = any(size % min(sizes) for sizes in each for size in sizes)
    return {"bs": least, **mix, **({"bs_unaligned": 1} if is_unaligned else {})}


def _pattern(job: PlannedJob) -> dict[str, object]:
    patterns = _PATTERNS[job.access]
    found: dict[str, object] = {"rw": patterns.get(job.read_pct, patterns[None])}
    if job.trim:
        found["rw"] = "randtrim" if job.access == "random" else "trim"
    if job.sequence:
        found["rw"] = f"{found['rw']}:{job.sequence}"
    if job.read_pct not in patterns:
        found["rwmixread"] = job.read_pct
    found.update(_sizes(job))
    if job.access == "random":
        found["blockalign"] = job.align
    return found


def _range(step: PlannedStep, job: PlannedJob, capacity: int) -> dict[str, int]:
    first = job.first_byte(capacity)
    return {**({"offset": first} if first else {}), **_extent(step, job, capacity)}


def _extent(step: PlannedStep, job: PlannedJob, capacity: int) -> dict[str, int]:
    if written := job.as_written:
        size, stride = job.thread_extent(capacity)
        amount = {"io_size": written.io_size.within(size)} if written.io_size else {}
        return {"size": size, "offset_increment": stride, **amount}
    if job.access == "random":
        amount = {} if step.runtime_s else {"io_size": share_of_amount(job)}
        return {"size": job.range_bytes(capacity), **amount}
    region = region_bytes(job, capacity)
    if step.runtime_s is not None:
        return {"size": region, "offset_increment": region}
    # To cover everything, regions overlap by the few blocks that do not divide among the threads.
    whole_blocks = job.range_bytes(capacity) // max(job.sizes) * max(job.sizes)
    size = whole_blocks - region * (job.threads - 1)
    return {"size": size, "offset_increment": region, "io_size": max(size, _share_of_passes(job, capacity))}


def _counts(job: PlannedJob) -> dict[str, object]:
    written = job.as_written
    if written is None or written.is_time_based:
        return {}
    return {"loops": written.loops, **({"number_ios": written.ios} if written.ios else {})}


def _time(step: PlannedStep, job: PlannedJob) -> dict[str, object]:
    found: dict[str, object] = {}
    written = job.as_written
    if step.runtime_s or (written and written.is_time_based):
        found["time_based"] = 1
    if runtime_s := step.runtime_s or job.cut_off_s or (written and written.runtime_s):
        found["runtime"] = spell_runtime(runtime_s)
    if ramp_s := step.ramp_of(job):
        found["ramp_time"] = spell_runtime(ramp_s)
    if written and written.delay_s:
        found["startdelay"] = spell_runtime(written.delay_s)
    return found


def pace(job: PlannedJob) -> Pace:
    share = job.rate.amount / 100 if job.rate and job.rate.is_share else None
    return Pace(job.threads, job.read_pct, job.mean_size, min(job.sizes), job.is_poisson, share)


def rate_limit(job: PlannedJob) -> tuple[str, float] | None:
    """Return the value of fio's `rate` and the IOPS that it offers, if they are known before the test runs."""
    return pace(job).limit(job.rate.iops(job.mean_size)) if job.rate and not job.rate.is_share else None


def _rate(job: PlannedJob) -> dict[str, object]:
    """A share of the peak has a stand-in here, whose place is marked later."""
    if job.rate is None:
        return {}
    value, _ = rate_limit(job) or pace(job).limit(job.threads * 100)
    return {"rate": value, "rate_process": "poisson" if job.is_poisson else "linear"}
