"""The fio options that define a job. Neither a campaign nor a template can change them."""

from __future__ import annotations

from ...module_utils.schema import fio_filename
from ...module_utils.schema.pacing import Pace
from ..traces.iolog import Replay
from . import fio_syntax
from .steps import PlannedJob, PlannedStep

_PATTERNS = {
    "random": {0: "randwrite", 100: "randread", None: "randrw"},
    "sequential": {0: "write", 100: "read", None: "rw"},
}


def options(
    step: PlannedStep, job: PlannedJob, path: str, capacity: int, engine: str, seed: int, targets: int = 1
) -> dict[str, str]:
    """Sizes are plain byte counts, because to fio `1MiB` is 1,000,000 bytes. `capacity` is each target's."""
    found = {
        "filename": fio_filename.escape(path),
        "allow_file_create": 0,
        "ioengine": engine,
        "direct": 1,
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


def region_bytes(job: PlannedJob, capacity: int) -> int:
    """Return the distance between the threads of a sequential job, which would otherwise share their offsets."""
    grain = max(job.sizes) if len(job.sizes) == 1 else job.align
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


def _sizes(sizes: dict[int, int]) -> dict[str, object]:
    """Return the options for one size or for a mix.

    In a mix, fio before 3.29 takes `bs` for the least size when it draws Poisson arrivals. Every version rounds each
    size down to a multiple of the least, unless it is told not to.
    """
    least = min(sizes)
    mix = {"bssplit": fio_syntax.format_size_mix(sizes)} if len(sizes) > 1 else {}
    return {"bs": least, **mix, **({"bs_unaligned": 1} if any(size % least for size in sizes) else {})}


def _pattern(job: PlannedJob) -> dict[str, object]:
    patterns = _PATTERNS[job.access]
    found: dict[str, object] = {"rw": patterns.get(job.read_pct, patterns[None])}
    if job.trim:
        found["rw"] = "randtrim" if job.access == "random" else "trim"
    if job.read_pct not in patterns:
        found["rwmixread"] = job.read_pct
    found.update(_sizes(job.sizes))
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
        found["runtime"] = f"{round(runtime_s * 1000)}ms"
    if step.ramp_s:
        found["ramp_time"] = f"{round(step.ramp_s * 1000)}ms"
    return found


def pace(job: PlannedJob) -> Pace:
    share = job.rate.amount / 100 if job.rate and job.rate.is_share else None
    return Pace(job.threads, job.read_pct, job.mean_size, min(job.sizes), job.is_poisson, share)


def limit(job: PlannedJob) -> tuple[str, float] | None:
    """Return the value of fio's `rate` and the IOPS that it offers, if they are known before the test runs."""
    return pace(job).limit(job.rate.iops(job.mean_size)) if job.rate and not job.rate.is_share else None


def _rate(job: PlannedJob) -> dict[str, object]:
    """A share of the peak has a stand-in here, whose place is marked later."""
    if job.rate is None:
        return {}
    value, _ = limit(job) or pace(job).limit(job.threads * 100)
    return {"rate": value, "rate_process": "poisson" if job.is_poisson else "linear"}
