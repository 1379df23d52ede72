"""Rates and places on a device, either of which a user may give as a share."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import GetPydanticSchema
from pydantic_core import core_schema

from ...module_utils.schema import display
from ..validation import units

_LEAST_IOPS, _MOST_IOPS = 0.1, 1e9
_MOST_BYTES_PER_S = 1e13
_LEAST_PLACE = 4096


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
