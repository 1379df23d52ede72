"""How far fio goes with a job file: the range that its I/O stays in, and the most bytes that it moves.

Both follow from the file as it is rendered, so they hold whichever option or template had the last word.
"""

from __future__ import annotations

import math
from collections.abc import Mapping

from ...module_utils.schema import display
from ...module_utils.schema.job_file import JobFile
from . import fio_syntax, shaping
from .steps import PlannedJob

_DISTRIBUTIONS_OF_BLOCKS = ("zipf", "pareto", "normal")
# fio's LFSR fails for one seed in about as many as it has blocks. On a small range, its map visits each block once too.
_FEWEST_BLOCKS_OF_LFSR = 2**20


def confined(job_file: JobFile, job: PlannedJob, targets: int) -> JobFile:
    """Return the job file so that its I/O reaches all of its range and never leaves it, or raise ValueError.

    fio checks where an I/O begins, and where it ends only in a mix of sizes. So an I/O of one size that follows
    another can reach past `size`, which is therefore cut to the last place at which a whole one fits.
    """
    options, least = job_file.options, min(job.sizes)
    size = whole = int(options["size"]) // targets
    align = least
    if job.access == "random":
        align = _alignment(job, options)
        job_file = job_file.with_option("blockalign", str(align))
        _check_zones(options, size)
    is_partly_sequential = shaping.access_with(shaping.in_effect(options, job.read_pct, job.access), None)
    if len(job.sizes) == 1 and (job.access == "sequential" or is_partly_sequential or _numbers_its_blocks(options)):
        grain = math.gcd(least, align)
        size = size // grain * grain - (least - grain)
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


def _alignment(job: PlannedJob, options: Mapping[str, str]) -> int:
    """Return the alignment of a random job's offsets.

    fio multiplies a block's number by the alignment. With less than a block, it would use only the start of the
    range, and with more, most offsets would lie beyond its end.
    """
    least, option = min(job.sizes), _numbers_its_blocks(options)
    if option and least % job.align:
        raise ValueError(
            f"with {option}, fio cannot align blocks of {display.size(least)} to {display.size(job.align)}; "
            f"give the workload `align: {least}`"
        )
    return least if option else job.align


def _check_zones(options: Mapping[str, str], size: int) -> None:
    kind, _, lists = options.get("random_distribution", "").partition(":")
    if kind.startswith("zoned") and options.get("random_generator") == "lfsr":
        raise ValueError(f"random_generator=lfsr cannot keep to the zones of random_distribution={kind}")
    for zones in lists.split(",") if kind == "zoned_abs" else []:
        if (end := sum(fio_syntax.size(zone.partition("/")[2]) for zone in zones.split(":") if zone)) > size:
            raise ValueError(
                f"the zones of random_distribution reach to {display.size(end)}, "
                f"and the job's range holds {display.size(size)}"
            )


def cuts_sizes_short(job_file: JobFile) -> bool:
    """Tell whether fio keeps a map of visited blocks for a mix of sizes. It then ends an I/O at the first of those."""
    options = job_file.options
    has_a_map = options.get("norandommap", "0") == "0" and options.get("random_generator") != "lfsr"
    return "bssplit" in options and has_a_map and options.get("blockalign") == options["bs"]


def most_seconds(job_file: JobFile) -> float | None:
    """Return the longest time for which a job runs after its ramp, or None if only its size ends it."""
    runtime = job_file.options.get("runtime")
    return fio_syntax.seconds(runtime) if runtime else None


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
