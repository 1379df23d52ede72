"""The block sizes that a job's options ask for, and those that its counts show."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from ...module_utils.fio.metrics import DIRECTIONS
from ...module_utils.schema import display
from ..jobs import fio_syntax

OPTIONS = ("bs", "bsrange", "bssplit")

_SECTOR = 512
# Text rounds its bytes, and the end of a ramp counts the I/Os in flight in one figure and not in the other.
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
    """The I/Os of one direction, and their bytes. `in_flight` of them may be counted in only one of the two."""

    ios: int
    moved: int
    in_flight: int = 0

    @property
    def mean(self) -> float:
        return self.moved / self.ios

    def size(self) -> int | None:
        """Return the one size that all the I/Os seem to have had, or None."""
        if self.moved and self.moved % (self.ios * _SECTOR) == 0:
            return self.moved // self.ios
        nearest = int(2 ** round(math.log2(max(1, self.mean))))
        return nearest if abs(self.mean / nearest - 1) <= _ROUNDING + min(0.1, self.in_flight / self.ios) else None


def asked(options: Mapping[str, str]) -> dict[str, Sizes]:
    """Return the sizes of each direction, or nothing if they cannot be read. fio's default is 4 KiB."""
    name = next((name for name in reversed(OPTIONS) if options.get(name)), "bs")
    parts = (options.get(name) or "4k").split(",")
    base = 1000 if options.get("kb_base") == "1000" else 1024
    try:
        # The last part also holds for the directions after it, and an empty one stands for the default.
        each = [_read(name, part, base) if part.strip() else Sizes.fixed(4096) for part in parts]
    except ValueError:
        return {}
    found = {direction: each[min(place, len(each) - 1)] for place, direction in enumerate(DIRECTIONS)}
    least, most = min(one.least for one in each), max(one.most for one in each)
    return {**found, "mixed": each[0] if each.count(each[0]) == len(each) else Sizes(least, most)}


def _read(name: str, text: str, base: int) -> Sizes:
    if name != "bssplit":
        ends = [fio_syntax.size(end, base) for end in text.replace(":", "-").split("-")]
        return Sizes.fixed(ends[0]) if min(ends) == max(ends) else Sizes(min(ends), max(ends))
    given = [part.partition("/")[::2] for part in text.split(":") if part]
    # Sizes without a share divide what the others leave.
    rest = (100 - sum(int(share or 0) for _, share in given)) // max(1, sum(not share for _, share in given))
    shares: dict[int, int] = {}
    for size, share in ((fio_syntax.size(size, base), int(share or rest)) for size, share in given):
        if share:
            shares[size] = shares.get(size, 0) + share
    return Sizes(min(shares), max(shares), shares if sum(shares.values()) == 100 else {})


def confirmed(wanted: Sizes | None, count: Count) -> Sizes | None:
    """Return the sizes of one direction: those that were asked for, unless the counts say otherwise."""
    if wanted and wanted.allow(count) and (wanted.least < wanted.most or wanted.least % _SECTOR == 0):
        return wanted
    if size := count.size():
        return Sizes.fixed(size)
    return wanted if wanted and wanted.allow(count) else None
