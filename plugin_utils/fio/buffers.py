"""How a job gets data that neither compresses nor deduplicates, without a core's time for each 5 GB.

Small blocks get new random data for every write. For large ones that is slower than a drive, so fio fills each buffer
once, and before each write puts the time and the sector's offset into every sector. It chooses the place of the offset
by the last three bits of the time in nanoseconds. Old offsets thus pile up in eight places, and the data comes to
shrink by 10% to 20%. With a clock that counts whole microseconds there is one place, and it shrinks by 3%.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping

from ...module_utils.schema.job_file import TIME_OF_DAY, JobFile

STAMPED = "stamped"
# Windows' time of day moves in steps of 16 ms. Its other clock counts tenths of a microsecond, which gives two places.
_CLOCKS = {"linux": TIME_OF_DAY, "windows": "clock_gettime"}
# A compressor that sees this much at once then never sees one buffer twice.
_LEAST_BLOCK = 64 * 1024
_OF_DATA = (
    *("refill_buffers", "scramble_buffers", "zero_buffers", "buffer_compress_percentage", "dedupe_percentage"),
    *("buffer_pattern", "clocksource"),
)


def choose_clock(defining: Mapping[str, str], given: Collection[str], system: str) -> str | None:
    """Return the clock with which a job can stamp its buffers, or None if it must fill them for each write.

    `given` names the options that users have given any job of the step, since all of those share one clock.
    """
    is_left_to_us = not any(name in given for name in _OF_DATA)
    return _CLOCKS[system] if is_left_to_us and _only_writes_large_blocks(defining) else None


def _only_writes_large_blocks(options: Mapping[str, str]) -> bool:
    """A read would put the drive's own data in the buffers. In a mix of sizes, `bs` is the least."""
    return options.get("rw", "").partition(":")[0] in ("write", "randwrite") and int(options["bs"]) >= _LEAST_BLOCK


def are_stamped(job_file: JobFile) -> bool:
    options = job_file.options
    is_stamping = options.get("scramble_buffers") == "1" and options.get("refill_buffers", "0") == "0"
    return is_stamping and options.get("clocksource") in _CLOCKS.values() and _only_writes_large_blocks(options)
