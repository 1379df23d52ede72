"""Workloads: what kind of I/O, whatever the method does with it."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from ..validation import units
from ..validation.models import Name, Schema, refuse_repeats
from .options import FioOptions

_MOST_SIZES = 64  # fio's limit for bssplit
_LARGEST_BLOCK = 2**30


def _whole_sectors(size: int) -> int:
    if not 0 < size <= _LARGEST_BLOCK or size % 512:
        raise ValueError(f"{size} bytes is not a multiple of 512, up to 1GiB; note that 4k is 4096 and 4kB is 4000")
    return size


def _whole_percent(value: object) -> int:
    number = units.percent(value)
    if number != int(number) or number > 100:
        raise ValueError(f"{value!r} is not a whole percentage from 0 to 100, which fio needs")
    return int(number)


def _mix(value: object) -> dict[int, int]:
    shares = value if isinstance(value, dict) else {value if isinstance(value, str | int) else str(value): 100}
    pairs = [(_whole_sectors(units.size(size)), _whole_percent(share)) for size, share in shares.items()]
    refuse_repeats((size for size, _ in pairs), "the size")
    total = sum(share for _, share in pairs)
    if total != 100:
        raise ValueError(f"the shares of the size mix add up to {total}%, not 100%")
    if len(pairs) > _MOST_SIZES:
        raise ValueError(f"fio takes at most {_MOST_SIZES} sizes in a mix")
    return {size: share for size, share in sorted(pairs) if share}


BlockSize = Annotated[units.Size, AfterValidator(_whole_sectors)]
ReadShare = Annotated[int, BeforeValidator(_whole_percent)]

# The fio options that complete a built-in workload. CBW's zones are those of JESD219.
_SHAPES = {"workstation": {"percentage_random": "80"}, "cbw": {"random_distribution": "zoned:50/5:30/15:20/80"}}
_TWO_WAY = ("4k", "2m-sequential", "2m-random")


class Workload(Schema):
    """A pattern of I/O, without its threads and depth.

    `block_size` is one size, or a mapping of sizes to their shares of the I/O count.
    """

    name: Name
    read_pct: ReadShare
    block_size: Annotated[dict[int, int], BeforeValidator(_mix)]
    access: Literal["random", "sequential"] = "random"
    align: BlockSize = 4096
    fio_options: FioOptions = Field(default_factory=dict)

    @property
    def shape(self) -> dict[str, str]:
        return _SHAPES.get(self.name, {})

    @property
    def is_two_way(self) -> bool:
        """Tell whether it is measured once as reads and once as writes."""
        return self.name in _TWO_WAY


def _built_in(name: str, read_pct: int, block_size: object, access: str = "random") -> Workload:
    return Workload.model_validate({"name": name, "read_pct": read_pct, "block_size": block_size, "access": access})


BUILT_IN = {
    workload.name: workload
    for workload in (
        _built_in("4k", 100, "4k"),
        _built_in("8k-70-30", 70, "8k"),
        _built_in("fileserver", 80, {512: 10, "1k": 5, "2k": 5, "4k": 60, "8k": 2, "16k": 4, "32k": 4, "64k": 10}),
        _built_in(
            "webserver",
            100,
            {512: 22, "1k": 15, "2k": 8, "4k": 23, "8k": 15, "16k": 2, "32k": 6, "64k": 7, "128k": 1, "512k": 1},
        ),
        _built_in("database", 67, "8k"),
        _built_in("workstation", 80, "8k"),
        _built_in("2m-sequential", 100, "2M", "sequential"),
        _built_in("2m-random", 100, "2M"),
        _built_in("4k-write", 0, "4k"),
        _built_in(
            "cbw",
            40,
            {512: 4, **dict.fromkeys(range(1024, 4096, 512), 1), 4096: 67, 8192: 10, 16384: 7, 32768: 3, 65536: 3},
        ),
    )
}
