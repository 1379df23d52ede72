"""Figures from datasheets: a device's `claimed`, and the inventory variable `lab_rivals`."""

from __future__ import annotations

import re
from typing import Annotated, Self, get_args

from pydantic import BeforeValidator, Field, PlainSerializer, model_validator

from ..fio.workloads import BlockSize, RatedFigure
from ..validation import units, yaml_file
from ..validation.models import Name, Schema, Some, refuse_repeats, validate

USUAL_RATED_SIZE = 4096
_MICROSECONDS = {"us": 1, "µs": 1, "μs": 1, "ms": 1000, "s": 1_000_000}


def latency(value: object) -> float:
    found = re.fullmatch(r"(\d+(?:\.\d+)?)\s*(\w+)", str(value).strip().lower())
    if not found or found[2] not in _MICROSECONDS:
        raise ValueError(f"{value!r} is not a latency; write it like 80us or 0.08ms")
    return float(found[1]) * _MICROSECONDS[found[2]]


Iops = Annotated[float, BeforeValidator(units.iops), Field(gt=0)]
Bandwidth = Annotated[
    float, BeforeValidator(units.bandwidth), Field(gt=0), PlainSerializer(lambda rate: f"{rate / 1e6:f}MB/s")
]
Latency = Annotated[float, BeforeValidator(latency), Field(gt=0), PlainSerializer(lambda time: f"{time:f}us")]


class Datasheet(Schema):
    """A datasheet's figures, in IOPS, bytes a second and microseconds.

    `endurance` is the bytes that may be written in the drive's life. With `power_loss_protection`, it must keep
    every write that it has acknowledged. `rated_at` has the size of the I/Os of each figure that is not for 4 KiB.
    """

    read_iops: Iops | None = None
    write_iops: Iops | None = None
    mixed_iops: Iops | None = None
    read_bandwidth: Bandwidth | None = None
    write_bandwidth: Bandwidth | None = None
    read_latency: Latency | None = None
    write_latency: Latency | None = None
    endurance: Annotated[units.Size, Field(ge=10**9)] | None = None
    power_loss_protection: bool | None = None
    rated_at: dict[RatedFigure, BlockSize] = Field(default_factory=dict)

    def rated_size(self, figure: RatedFigure) -> int:
        return self.rated_at.get(figure, USUAL_RATED_SIZE)

    @classmethod
    def rating_all_at(cls, size: int | None) -> Datasheet:
        return cls(rated_at=dict.fromkeys(get_args(RatedFigure), size or USUAL_RATED_SIZE))


class Rival(Schema):
    name: Name
    claimed: Datasheet


class _Rivals(Schema):
    lab_rivals: Some[Rival]

    @model_validator(mode="after")
    def _distinct_names(self) -> Self:
        refuse_repeats((rival.name for rival in self.lab_rivals), "lab_rivals: the name")
        return self


def rivals(value: object, host: str) -> list[Rival]:
    return (
        validate(
            _Rivals, {"lab_rivals": yaml_file.structured(value, f"host {host}: lab_rivals")}, f"host {host}"
        ).lab_rivals
        if value
        else []
    )
