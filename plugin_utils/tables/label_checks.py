"""Holding a step's labels against the I/O that fio counted."""

from __future__ import annotations

import math

from ..runs.cautions import Caution, Code
from .columns import Row, number

# fio draws each I/O's direction and size at random, so few of them may stray by some standard errors.
_STANDARD_ERRORS = 5
_READ_SHARE_ERROR = 0.03
_SIZE_ERROR = 0.05


def disagreements(row: Row) -> list[Caution]:
    """Return a caution for each label of a measured row that its own figures contradict."""
    count = number(row, "iops") * number(row, "duration_s")
    if count < 1:
        return []
    return [Caution(Code.WRONG_LABEL, text) for text in (_of_read_share(row, count), _of_size(row, count)) if text]


def _of_read_share(row: Row, count: float) -> str | None:
    if row.get("read_pct") is None or row.get("read_iops") is None:
        return None
    labelled, found = number(row, "read_pct") / 100, number(row, "read_iops") / number(row, "iops")
    if abs(found - labelled) <= _READ_SHARE_ERROR + _STANDARD_ERRORS * math.sqrt(labelled * (1 - labelled) / count):
        return None
    return f"it is labelled {labelled:.0%} reads, and {found:.0%} of its I/Os were reads"


def _of_size(row: Row, count: float) -> str | None:
    mix = row.get("size_mix") or (row.get("block_size") and f"{row['block_size']}/100")
    if not mix:
        return None
    shares = [(int(size), int(share) / 100) for size, share in (part.split("/") for part in str(mix).split(":"))]
    labelled = sum(size * share for size, share in shares)
    deviation = math.sqrt(sum((size - labelled) ** 2 * share for size, share in shares))
    # At the end of a ramp, fio counts the I/Os in flight in one of its figures and not in the other.
    in_flight = (number(row, "threads") or 1) * (number(row, "queue_depth") or 1)
    allowed = labelled * (_SIZE_ERROR + in_flight / count) + _STANDARD_ERRORS * deviation / math.sqrt(count)
    found = number(row, "bytes_per_s") / number(row, "iops")
    if abs(found - labelled) <= allowed:
        return None
    return f"it is labelled with a mean size of {labelled:,.0f} bytes, and its I/Os had {found:,.0f}"
