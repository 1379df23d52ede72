"""The formats of a campaign."""

from __future__ import annotations

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from ...module_utils.schema.layout import SMALLEST_CAPACITY, STOCK, Format
from ..validation import units
from ..validation.models import Name, Schema, Whole


def _capacity(value: object) -> int | str:
    if "%" in str(value):
        share = units.percent(value)
        if not 0 < share <= 200:
            raise ValueError(f"{value!r} must be over 0% and at most 200% of the factory capacity")
        return f"{share:.10g}%"
    size = units.size(value)
    if size < SMALLEST_CAPACITY:
        raise ValueError(f"{value!r} is under 1MiB; write a share such as 80%, or a size such as 80GB")
    return size


def _protection(value: object) -> object:
    """True is type 1."""
    words = {"true": 1, "yes": 1, "on": 1, "false": 0, "no": 0, "off": 0, **{str(kind): kind for kind in range(4)}}
    if str(value).strip().lower() not in words:
        raise ValueError("must be true, false, or the type of protection information: 1, 2 or 3")
    return words[str(value).strip().lower()]


class FormatItem(Schema):
    name: Name
    capacity: Annotated[int | str, BeforeValidator(_capacity)] | None = None
    overprovisioning: Annotated[units.Percent, Field(lt=100)] | None = None
    sector_size: Annotated[Literal[512, 4096], BeforeValidator(units.size)] | None = None
    protection: Annotated[int, BeforeValidator(_protection)] | None = None
    write_cache: bool | None = None
    power_state: Annotated[Whole, Field(ge=0, le=31)] | None = None
    preset: Name | None = None

    @model_validator(mode="before")
    @classmethod
    def _stock_by_name(cls, data: Any) -> Any:
        return {"name": data} if data == STOCK else data

    @model_validator(mode="after")
    def _one_capacity(self) -> Self:
        if self.capacity is not None and self.overprovisioning is not None:
            raise ValueError("give `capacity` or `overprovisioning`, not both")
        if self.name.lower() == STOCK and (self.capacity not in (None, "100%") or self.overprovisioning or self.preset):
            raise ValueError(f"the name {STOCK} means the factory capacity; give this format another")
        return self

    def wanted(self) -> Format:
        return Format(
            name=self.name,
            capacity_bytes=self.capacity if isinstance(self.capacity, int) else None,
            capacity_pct=units.percent(self.capacity) if isinstance(self.capacity, str) else None,
            overprovisioning_pct=self.overprovisioning,
            preset=self.preset,
            sector_size=self.sector_size,
            protection=self.protection,
            write_cache=self.write_cache,
            power_state=self.power_state,
        )
