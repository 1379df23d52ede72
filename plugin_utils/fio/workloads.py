"""Workloads: what kind of I/O, whatever the method does with it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, GetPydanticSchema, model_validator
from pydantic_core import core_schema

from ...module_utils.schema import display
from ..validation import limits, units
from ..validation.models import Many, Name, Schema, Some, Text, Whole, first_mistake, is_one_line, refuse_repeats
from .options import FioOptions

T = TypeVar("T")

_LEAST_IOPS, _MOST_IOPS = 0.1, 1e9
_MOST_BYTES_PER_S = 1e13
_LEAST_PLACE = 4096
USUAL_ALIGN = 4096

_MOST_SIZES = 64  # fio's limit for bssplit
_LARGEST_BLOCK = 2**30
_LARGEST_TRIM = 2**32 - 2**20
MOST_DEPTH = 4096
MOST_JOBS = 64
MOST_PLACEMENTS = 128  # fio's limit for plids
# The name of the row that sums a step's jobs, or a test's generators.
TOTAL = "total"


@dataclass(frozen=True)
class Rate:
    """A number of IOPS, of bytes a second, or of percent of a peak."""

    amount: float
    unit: Literal["IOPS", "B/s", "%"]

    @classmethod
    def parse(cls, value: object) -> Rate:
        text = str(value).strip()
        if isinstance(value, bool | list | dict):
            raise ValueError(f"{value!r} is not a rate; write it like 20k (IOPS), 500MB/s or 50%")
        if text.endswith("%"):
            rate, least, most = cls(units.percent(text), "%"), 0.01, 100.0
        elif "/" in text:
            rate, least, most = cls(units.bandwidth(text), "B/s"), 1000, _MOST_BYTES_PER_S
        elif isinstance(value, float) and 0 < value < 1:
            raise ValueError(f"{value!r} could mean {value * 100:g}% or IOPS; write {value * 100:g}% or {value:g} IOPS")
        else:
            try:
                rate, least, most = cls(units.iops(text), "IOPS"), _LEAST_IOPS, _MOST_IOPS
            except ValueError:
                raise ValueError(f"{value!r} is not a rate; write it like 20k (IOPS), 500MB/s or 50%") from None
        if not least <= rate.amount <= most:
            raise ValueError(f"the rate {value} is not between {cls(least, rate.unit)} and {cls(most, rate.unit)}")
        return rate

    @property
    def is_share(self) -> bool:
        return self.unit == "%"

    def iops(self, mean_size: float) -> float:
        return self.amount / mean_size if self.unit == "B/s" else self.amount

    def __str__(self) -> str:
        amount = self.amount / 1e6 if self.unit == "B/s" else self.amount
        number = f"{amount:.6f}".rstrip("0").removesuffix(".")
        return number + {"%": "%", "IOPS": " IOPS", "B/s": " MB/s"}[self.unit]


@dataclass(frozen=True)
class Place:
    """An offset in a format: so many percent of its capacity, and so many bytes more."""

    percent: float = 0.0
    size: int = 0

    @classmethod
    def parse(cls, value: object) -> Place:
        if str(value).strip().endswith("%"):
            if (percent := units.percent(value)) > 100:
                raise ValueError(f"{value} is more than the whole capacity")
            return cls(percent=percent)
        if 0 < (size := units.size(value)) < _LEAST_PLACE or isinstance(value, float):
            raise ValueError(f"{value!r} could be a percentage or bytes; write it like 90% or 100GiB")
        return cls(size=size)

    def within(self, capacity: int) -> int:
        return (capacity if self.percent == 100 else int(capacity * self.percent / 100)) + self.size

    def __str__(self) -> str:
        return f"{self.size}" if self.size else f"{self.percent:.10g}%"

    @property
    def words(self) -> str:
        return display.size(self.size) if self.size else str(self)


START, END = Place(), Place(percent=100)


def _typed_as_text(kind: type[Rate | Place]) -> GetPydanticSchema:
    """Read the type from what people type, and store it as such text."""

    def read(value: object) -> object:
        return value if isinstance(value, kind) else kind.parse(value)

    stored = core_schema.plain_serializer_function_ser_schema(str)
    schema = core_schema.no_info_before_validator_function(read, core_schema.any_schema(), serialization=stored)
    return GetPydanticSchema(lambda *_: schema)


TypedRate = Annotated[Rate, _typed_as_text(Rate)]
TypedPlace = Annotated[Place, _typed_as_text(Place)]


def _whole_sectors(size: int, largest: int = _LARGEST_BLOCK) -> int:
    if not 0 < size <= largest or size % 512:
        raise ValueError(f"{size} bytes is not a multiple of 512, up to 1GiB; note that 4k is 4096 and 4kB is 4000")
    return size


def _whole_percent(value: object) -> int:
    number = units.percent(value)
    if number != int(number) or number > 100:
        raise ValueError(f"{value!r} is not a whole percentage from 0 to 100, which fio needs")
    return int(number)


def check_whole_sectors(sizes: Iterable[int]) -> None:
    """Raise ValueError for a size that direct I/O cannot have."""
    for size in sizes:
        _whole_sectors(size, _LARGEST_TRIM)


def _any_size(size: int) -> int:
    return size if 0 < size <= _LARGEST_TRIM else _whole_sectors(size)


def size_mix(value: object) -> dict[int, int]:
    shares = value if isinstance(value, dict) else {value if isinstance(value, str | int) else str(value): 100}
    pairs = [(_any_size(units.size(size)), _whole_percent(share)) for size, share in shares.items()]
    refuse_repeats((size for size, _ in pairs), "the size")
    total = sum(share for _, share in pairs)
    if total != 100:
        raise ValueError(f"the shares of the size mix add up to {total}%, not 100%")
    if len(pairs) > _MOST_SIZES:
        raise ValueError(f"fio takes at most {_MOST_SIZES} sizes in a mix")
    return {size: share for size, share in sorted(pairs) if share}


BlockSize = Annotated[units.Size, AfterValidator(_whole_sectors)]
Threads = Annotated[Whole, Field(ge=1, le=1024)]
Depth = Annotated[Whole, Field(ge=1, le=MOST_DEPTH)]
PlacementHandle = Annotated[Whole, Field(ge=0, lt=MOST_PLACEMENTS)]
RatedFigure = Literal["read_iops", "write_iops", "mixed_iops", "read_latency", "write_latency"]
ReadShare = Annotated[int, BeforeValidator(_whole_percent)]

# The fio options that complete a built-in workload. CBW's zones are those of JESD219.
_SHAPES = {"workstation": {"percentage_random": "80"}, "cbw": {"random_distribution": "zoned:50/5:30/15:20/80"}}
_TWO_WAY = ("4k", "2m-sequential", "2m-random")
_SYNCS = {
    "fsync": {"fsync": "1"},
    "fdatasync": {"fdatasync": "1"},
    "o_sync": {"sync": "1"},
    "o_dsync": {"sync": "dsync"},
}
_OF_A_PATTERN = ("read_pct", "block_size", "access", "align", "sync", "placement")
_OF_OWN_FILES = ("files", "allocate", "once")
_OF_A_JOB = ("threads", "queue_depth", "rate", "burst", "range", "trim", "buffered", "file_size", *_OF_OWN_FILES)
_OF_A_MATRIX = ("jobs", "job_file", "per_tb", "rates")
MOST_FILES = 100_000


def terabytes(capacity: int) -> float:
    """Return what `per_tb` multiplies by: the capacity to a tenth of a terabyte, as FioSynth takes it."""
    return max(0.1, round(capacity / 1e12, 1))


def _two_places(value: object) -> object:
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise ValueError("must be a start and an end, like [0%, 90%]")
    return value


def distinct_loads(values: list[T]) -> list[T]:
    """Check a list whose values each give a load."""
    if len(values) > limits.LIST_OF_LOADS:
        raise ValueError(f"it has {len(values):,} values, and the limit is {limits.LIST_OF_LOADS}")
    refuse_repeats(values, "the value")
    return values


def _in_order(handles: list[int]) -> list[int]:
    refuse_repeats(handles, "the handle")
    return sorted(handles)


def _variable(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float) or not is_one_line(str(value)):
        raise ValueError("must be one number or one line of text")
    return str(value)


class BurstItem(Schema):
    """Each thread does so many `ios`, and then rests for the `pause`."""

    ios: Annotated[Whole, Field(ge=1, le=10**9)]
    pause: Annotated[units.Seconds, Field(ge=1e-6, le=3600)]


class JobItem(Schema):
    """A pattern of I/O. What it does not say of its threads, depth and rate, the test does.

    `block_size` is one size, or a mapping of sizes to their shares of the I/O count. Without `align`, its offsets
    follow the drive's indirection unit.
    Its writes go in turn to the handles of its `placement`, on a drive with Flexible Data Placement.
    With a `file_size`, each thread has so many `files` of its own, for which the file system may `allocate` the space
    beforehand. A job that goes through them `once` ends then, and not with its step's time.
    """

    name: Name
    read_pct: ReadShare | None = None
    block_size: Annotated[dict[int, int], BeforeValidator(size_mix)] | None = None
    access: Literal["random", "sequential"] = "random"
    align: BlockSize | None = None
    sync: Literal["fsync", "fdatasync", "o_sync", "o_dsync"] | None = None
    placement: Annotated[Some[PlacementHandle], AfterValidator(_in_order)] | None = None
    fio_options: FioOptions = Field(default_factory=dict)
    threads: Threads | None = None
    queue_depth: Depth | None = None
    rate: TypedRate | None = None
    burst: BurstItem | None = None
    range: Annotated[tuple[TypedPlace, TypedPlace], BeforeValidator(_two_places)] = (START, END)
    trim: bool = False
    buffered: bool = False
    file_size: units.Size | None = None
    files: Annotated[Whole, Field(ge=1, le=MOST_FILES)] = 1
    allocate: bool = True
    once: bool = False

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        try:
            check_whole_sectors(() if self.buffered else self.block_size or ())
        except ValueError as error:
            raise ValueError(f"block_size: {error}. Only `buffered` I/O can have any size") from None
        if mistake := first_mistake(self._mistakes()):
            raise ValueError(mistake)
        return self

    def _mistakes(self) -> dict[str, object]:
        start, end = self.range
        is_empty = start.percent >= end.percent and start.size >= end.size
        return {
            "`read_pct` is required": self.read_pct is None and not self.trim,
            "`block_size` is required": self.block_size is None,
            "a job with `trim` does nothing else, so it has no `read_pct`": self.trim and self.read_pct,
            "`block_size`: only a trim can be larger than 1GiB": (
                not self.trim and max(self.block_size or [0]) > _LARGEST_BLOCK
            ),
            "a job with `trim` is neither `buffered` nor has files": self.trim and (self.buffered or self.file_size),
            f"`{'`, `'.join(self._given(_OF_OWN_FILES))}` needs a `file_size`": (
                self.file_size is None and self._given(_OF_OWN_FILES)
            ),
            "`file_size` is less than one block": (
                self.file_size is not None and self.file_size < max(self.block_size or [0])
            ),
            "a job with a `file_size` has no `range`": self.file_size and self._given(("range",)),
            "`once` is for a job with `access: sequential`": self.once and self.access != "sequential",
            "`sync` is for a job that writes": self.sync and (self.trim or self.read_pct == 100),
            "`placement` is for a job that writes": self.placement and (self.trim or self.read_pct == 100),
            "`rate` is in IOPS or bytes a second; shares of the peak go in `rates`": (self.rate and self.rate.is_share),
            f"`range` is empty: it must end after it starts, and it goes from {start.words} to {end.words}": is_empty,
        }

    def _given(self, keys: tuple[str, ...]) -> list[str]:
        return [key for key in keys if getattr(self, key) != JobItem.model_fields[key].default]

    def scaled(self, factor: float) -> Self:
        """Multiply the job's rate by the factor, and its depth if it has a rate. Divide its pauses by the factor."""
        changes: dict[str, object] = {}
        if self.rate:
            changes["rate"] = replace(self.rate, amount=self.rate.amount * factor)
            changes["queue_depth"] = self.queue_depth and min(MOST_DEPTH, max(1, int(self.queue_depth * factor)))
        if self.burst:
            changes["burst"] = self.burst.model_copy(update={"pause": max(1e-6, self.burst.pause / factor)})
        return self.model_copy(update=changes)

    @property
    def read_share(self) -> int:
        return self.read_pct or 0

    @property
    def shape(self) -> dict[str, str]:
        """Return the fio options that define it, beyond its pattern."""
        shape = dict(_SYNCS[self.sync]) if self.sync else {}
        if self.burst:
            shape.update(thinktime=f"{round(self.burst.pause * 1e6)}us", thinktime_blocks=str(self.burst.ios))
        return shape


class Workload(JobItem):
    """One job, or several `jobs` that run side by side, or the jobs of a `job_file` of fio's.

    On a drive whose datasheet gives a size for the figure that it is `rated_as`, it has that size.
    With `read_back`, a second load reads the files that it has written. Its `rates` take the place of its test's.
    """

    jobs: Annotated[Many[JobItem], Field(max_length=MOST_JOBS)] = Field(default_factory=list)
    job_file: Text | None = None
    per_tb: bool = False
    read_back: bool = False
    rated_as: RatedFigure | None = None
    rates: Annotated[Some[TypedRate], AfterValidator(distinct_loads)] | None = None
    variables: dict[str, Annotated[str, BeforeValidator(_variable)]] = Field(default_factory=dict)

    def _mistakes(self) -> dict[str, object]:
        if not self.jobs and not self.job_file:
            return {
                "`variables` are for a `job_file`": self.variables,
                **super()._mistakes(),
                "`read_back` is for a job that writes its files `once`, and does not read": (
                    self.read_back and (self.read_pct or not self.once)
                ),
            }
        refuse_repeats((job.name for job in self.jobs), "jobs: the name")
        stray = self._given((*_OF_A_PATTERN, *_OF_A_JOB))
        place = "each of its `jobs`" if self.jobs else "its `job_file`"
        return {
            "`per_tb` cannot scale a `job_file`": self.per_tb and self.job_file,
            "`rated_as` is for a workload of one job": self.rated_as,
            "`once` and `read_back` are for a workload of one job": (
                self.read_back or any(job.once for job in self.jobs)
            ),
            "give `jobs` or a `job_file`, not both": self.jobs and self.job_file,
            f"`{'`, `'.join(stray)}` must be given in {place}": stray,
            "`variables` are for a `job_file`": self.variables and not self.job_file,
            f"jobs: {TOTAL!r} is the name of their sum; use another": any(
                job.name.lower() == TOTAL for job in self.jobs
            ),
        }

    def at_rated_size(self, sizes: Mapping[RatedFigure, int]) -> Self:
        size = self.rated_as and sizes.get(self.rated_as)
        return self.model_copy(update={"block_size": {size: 100}}) if size else self

    @property
    def keys_for_matrix(self) -> list[str]:
        """Return those of its keys that only the method `matrix` can follow."""
        return [*self._given(_OF_A_JOB), *(key for key in _OF_A_MATRIX if getattr(self, key))]

    @property
    def shape(self) -> dict[str, str]:
        return {**_SHAPES.get(self.name, {}), **super().shape}

    @property
    def is_two_way(self) -> bool:
        """Tell whether it is measured once as reads and once as writes."""
        return self.name in _TWO_WAY


def published(name: str, read_pct: int, block_size: object, access: str = "random") -> Workload:
    """Return a workload of a published method, which has the same alignment on any drive."""
    pattern = {"read_pct": read_pct, "block_size": block_size, "access": access, "align": USUAL_ALIGN}
    return Workload.model_validate({"name": name, **pattern})


BUILT_IN = {
    workload.name: workload
    for workload in (
        published("4k", 100, "4k"),
        published("8k-70-30", 70, "8k"),
        published("fileserver", 80, {512: 10, "1k": 5, "2k": 5, "4k": 60, "8k": 2, "16k": 4, "32k": 4, "64k": 10}),
        published(
            "webserver",
            100,
            {512: 22, "1k": 15, "2k": 8, "4k": 23, "8k": 15, "16k": 2, "32k": 6, "64k": 7, "128k": 1, "512k": 1},
        ),
        published("database", 67, "8k"),
        published("workstation", 80, "8k"),
        published("2m-sequential", 100, "2M", "sequential"),
        published("2m-random", 100, "2M"),
        published("4k-write", 0, "4k"),
        published(
            "cbw",
            40,
            {512: 4, **dict.fromkeys(range(1024, 4096, 512), 1), 4096: 67, 8192: 10, 16384: 7, 32768: 3, 65536: 3},
        ),
    )
}
