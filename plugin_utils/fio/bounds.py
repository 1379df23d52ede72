"""How far and how fast fio goes with a job file: its range, its most bytes and its rates.

All three follow from the file as it is rendered, so they hold whichever option or template had the last word.
"""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from contextlib import suppress

from ...module_utils.schema import display
from ...module_utils.schema.job_file import JobFile
from ...module_utils.schema.labels import Labels
from . import render, shaping, syntax
from .steps import Blocks, PlannedJob

_DISTRIBUTIONS_OF_BLOCKS = ("zipf", "pareto", "normal")
# fio's LFSR fails for one seed in about as many as it has blocks. On a small range, its map visits each block once too.
_FEWEST_BLOCKS_OF_LFSR = 2**20

# Earlier versions take a sync for a direction with a rate of its own, and divide by that rate.
_FIRST_TO_PACE_SYNCS = (3, 42)
# Earlier versions turn `rate_iops` into bytes by the least size of a mix.
_FIRST_TO_COUNT_IOPS = (3, 42)
# In earlier versions, a thread that the host holds up in its spin has a negative time left, and sleeps for good.
_FIRST_TO_SPIN_SAFELY = (3, 36)
# Earlier versions abort if the time runs out while a mix on several files waits for its rate.
_FIRST_TO_PACE_FILES = (3, 36)


def confined(job_file: JobFile, job: PlannedJob, targets: int) -> JobFile:
    """Return the job file so that its I/O reaches all of its range and never leaves it, or raise ValueError.

    fio checks where an I/O begins, and where it ends only in a mix of sizes. So an I/O of one size that follows
    another can reach past `size`, which is therefore cut to the last place at which a whole one fits.
    A job with files of its own has those as its `targets`.
    """
    options, directions = job_file.options, job.blocks_by_direction
    least = max(min(blocks.sizes) for blocks in directions)
    size = whole = int(options["size"]) // targets
    aligns = [min(blocks.sizes) for blocks in directions]
    if job.access == "random":
        aligns = [_alignment(blocks, options) for blocks in directions]
        job_file = render.with_alignments(job_file, aligns)
        _check_zones(options, size)
    in_effect = {**shaping.in_effect(options, job.read_pct, job.access), **shaping.of_files_and_order(options)}
    skip = job.sequence if job.access == "sequential" else 0
    if job.access == "sequential" or shaping.access_with(in_effect, None) or _numbers_its_blocks(options):
        for (block, *others), align in zip((blocks.sizes for blocks in directions), aligns, strict=True):
            grain = math.gcd(block, align, skip)
            size = size if others else min(size, whole // grain * grain - (block - grain))
    if size < least:
        raise ValueError(f"a range of {display.size(whole)} is too small for blocks of {display.size(least)}")
    if options.get("random_generator") == "lfsr" and size < least * _FEWEST_BLOCKS_OF_LFSR:
        job_file = job_file.with_option("random_generator", "tausworthe64")
        job_file = job_file.with_option("norandommap", "0" if len(job.sizes) == 1 else "1")
    return job_file.with_option("size", str(size * targets))


def _numbers_its_blocks(options: Mapping[str, str]) -> str | None:
    """Return the option, if there is one, with which fio draws from the range's blocks of the least size."""
    if (distribution := options.get("random_distribution", "")).startswith(_DISTRIBUTIONS_OF_BLOCKS):
        return f"random_distribution={distribution}"
    return "random_generator=lfsr" if options.get("random_generator") == "lfsr" else None


def _alignment(blocks: Blocks, options: Mapping[str, str]) -> int:
    """Return the alignment of a random job's offsets.

    fio multiplies a block's number by the alignment. With less than a block, it would use only the start of the
    range, and with more, most offsets would lie beyond its end.
    """
    least, option = min(blocks.sizes), _numbers_its_blocks(options)
    if option and least % blocks.align:
        raise ValueError(
            f"with {option}, fio cannot align blocks of {display.size(least)} to {display.size(blocks.align)}; "
            f"give the workload `align: {least}`"
        )
    return least if option else blocks.align


def _check_zones(options: Mapping[str, str], size: int) -> None:
    kind, _, lists = options.get("random_distribution", "").partition(":")
    if kind.startswith("zoned") and options.get("random_generator") == "lfsr":
        raise ValueError(f"random_generator=lfsr cannot keep to the zones of random_distribution={kind}")
    for zones in lists.split(",") if kind == "zoned_abs" else []:
        if (end := sum(syntax.size(zone.partition("/")[2]) for zone in zones.split(":") if zone)) > size:
            raise ValueError(
                f"the zones of random_distribution reach to {display.size(end)}, "
                f"and the job's range holds {display.size(size)}"
            )


def cuts_sizes_short(job_file: JobFile, job: PlannedJob) -> bool:
    """Tell whether fio keeps a map of visited blocks for a mix of sizes. It then ends an I/O at the first of those."""
    options = job_file.options
    has_a_map = options.get("norandommap", "0") == "0" and options.get("random_generator") != "lfsr"
    is_on_the_map = all(blocks.align == min(blocks.sizes) for blocks in job.blocks_by_direction)
    return job.access == "random" and len(job.sizes) > 1 and has_a_map and is_on_the_map


def most_seconds(job_file: JobFile) -> float | None:
    """Return the longest time for which a job runs after its ramp, or None if only its size ends it."""
    runtime = job_file.options.get("runtime")
    return syntax.seconds(runtime) if runtime else None


def most_bytes(job_file: JobFile, job: PlannedJob) -> int | None:
    """Return the most bytes that all threads of a job move, or None if only its time ends it.

    A thread begins another I/O for as long as it has not reached its amount.
    """
    options, largest = job_file.options, max(job.sizes)
    if job.replay:
        return job.replay.total_bytes
    if "time_based" in options:
        return None
    amount = int(options.get("io_size", options["size"]))
    each = math.ceil(amount / largest) * largest if len(job.sizes) == 1 else amount + largest
    if "number_ios" in options:
        each = min(each, int(options["number_ios"]) * largest)
    return each * int(options.get("loops", 1)) * job.threads


def most_bytes_per_s(labels: Labels, options: Mapping[str, str], mean_size: float) -> dict[str, float]:
    """Return the limits on a job's reads and writes, as far as it has any that are known."""
    limits = {direction: _limit(labels, options, mean_size, direction) for direction in ("read", "write")}
    return {direction: limit for direction, limit in limits.items() if math.isfinite(limit)}


def _limit(labels: Labels, options: Mapping[str, str], mean_size: float, direction: str) -> float:
    read_share = (labels.read_pct or 0) / 100
    share = read_share if direction == "read" else 1 - read_share
    limits = [labels.offered_iops * share * mean_size if labels.offered_iops else math.inf]
    # fio also takes spellings that ssdlab cannot read, and such a limit is not known.
    with suppress(ValueError):
        limits.append((shaping.rate_of(options, direction, mean_size) or math.inf) * labels.threads)
    with suppress(ValueError):
        pause_s = syntax.seconds(options.get("thinktime", "0"), bare_unit="us")
        if pause_s and "thinktime_iotime" not in options:
            # A thread rests once so many I/Os have completed, and by then it has filled its queue again.
            ios = syntax.size(options.get("thinktime_blocks", "1")) + (labels.queue_depth or 1) - 1
            limits.append(ios * labels.threads / pause_s * share * mean_size)
    return min(limits)


def without_risky_spin(job_file: JobFile, fio_version: str | None) -> JobFile:
    """Have a job sleep through all of its pauses, if its fio would hang on spinning through a part of them."""
    return job_file.without_option("thinktime_spin") if is_before(fio_version, _FIRST_TO_SPIN_SAFELY) else job_file


def with_true_iops(job_file: JobFile, job: PlannedJob, fio_version: str | None) -> JobFile:
    """Return the job with the `rate_iops` that this fio needs to run a mix of sizes at the one asked for."""
    options, factors = job_file.options, [blocks.mean_size / min(blocks.sizes) for blocks in job.blocks_by_direction]
    is_even = "rate_iops" in options and options.get("rate_process") != "poisson"
    if not (is_even and max(factors) > 1 and is_before(fio_version, _FIRST_TO_COUNT_IOPS)):
        return job_file
    values = re.split("[,:-]", options["rate_iops"])
    values += values[-1:] * (len(factors) - len(values))
    scaled = zip(values, [*factors, *factors[-1:] * len(values)], strict=False)
    with suppress(ValueError):
        return job_file.with_option(
            "rate_iops", ",".join(one.strip() and str(round(syntax.size(one) * factor)) for one, factor in scaled)
        )
    return job_file


def is_before(version: str | None, first: tuple[int, int]) -> bool:
    return version is not None and tuple(map(int, re.findall(r"\d+", version)[:2])) < first


def check_rates(options: Mapping[str, str], job: PlannedJob, fio_version: str | None) -> None:
    """Raise ValueError for rates that fio parses and then cannot run. `fio_version` is None if it is not known."""
    for pair in (("rate", "rate_iops"), ("rate_min", "rate_iops_min")):
        if all(options.get(name, "0") != "0" for name in pair):
            raise ValueError(f"fio takes either {pair[0]} or {pair[1]}, and not both")
    is_paced_mix = 0 < job.read_pct < 100 and {"rate", "rate_iops"} & {*options} and "runtime" in options
    if is_paced_mix and "nrfiles" in options and is_before(fio_version, _FIRST_TO_PACE_FILES):
        raise ValueError(f"fio {fio_version} crashes on a mix with a rate and several files; use fio 3.36 or later")
    if options.get("rate_process") != "poisson" or not {"rate", "rate_iops", "rate_min", "rate_iops_min"} & {*options}:
        return
    least = min(job.sizes)
    used = {"read": job.read_pct > 0, "write": job.writes and not job.trim, "trim": job.trim}
    for direction in filter(used.get, used):
        if shaping.rate_of(options, direction, least) < least:
            raise ValueError(f"fio crashes on Poisson arrivals unless each thread may do one {direction} a second")
    syncs = [name for name in ("fsync", "fdatasync") if used["write"] and options.get(name, "0") != "0"]
    if syncs and is_before(fio_version, _FIRST_TO_PACE_SYNCS):
        raise ValueError(
            f"fio {fio_version} crashes on Poisson arrivals with {syncs[0]}; use even arrivals, "
            "`sync: o_dsync`, or fio 3.42 or later"
        )
