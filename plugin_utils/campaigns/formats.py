"""The formats of a campaign."""

from __future__ import annotations

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from ...module_utils.devices.layout import SMALLEST_CAPACITY, Format
from ..inputs import units
from ..inputs.validation import Name, Schema


def _capacity(value: object) -> int | str:
    if "%" in str(value):
        share = units.percent(value)
        if not 0 < share <= 100:
            raise ValueError(f"{value!r} must be over 0% and at most 100% of the factory capacity")
        return f"{share:.10g}%"
    size = units.size(value)
    if size < SMALLEST_CAPACITY:
        raise ValueError(f"{value!r} is under 1MiB; write a share such as 80%, or a size such as 80GB")
    return size


class FormatItem(Schema):
    name: Name
    capacity: Annotated[int | str, BeforeValidator(_capacity)] | None = None
    overprovisioning: Annotated[units.Percent, Field(lt=100)] | None = None
    sector_size: Annotated[Literal[512, 4096], BeforeValidator(units.size)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _stock_by_name(cls, data: Any) -> Any:
        return {"name": data} if data == "stock" else data

    @model_validator(mode="after")
    def _one_capacity(self) -> Self:
        if self.capacity is not None and self.overprovisioning is not None:
            raise ValueError("give `capacity` or `overprovisioning`, not both")
        return self

    def wanted(self) -> Format:
        return Format(
            name=self.name,
            capacity_bytes=self.capacity if isinstance(self.capacity, int) else None,
            capacity_pct=units.percent(self.capacity) if isinstance(self.capacity, str) else None,
            overprovisioning_pct=self.overprovisioning,
            sector_size=self.sector_size,
        )
