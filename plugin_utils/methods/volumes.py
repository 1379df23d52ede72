"""A test's `volume`: its devices, tested as one."""

from __future__ import annotations

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from ...module_utils.schema.layout import SMALLEST_CAPACITY
from ...module_utils.schema.volumes import STRIPE
from ..validation.models import Name, Schema, Whole, first_mistake
from ..validation.units import Size

_CHUNKS = [2**power for power in range(14, 25)]
_LOWER = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)


class VolumeItem(Schema):
    layout: Annotated[Literal["stripe", "jbod"], _LOWER] = "stripe"
    name: Name = Field(default_factory=lambda data: data["layout"])
    chunk: Size | None = Field(default_factory=lambda data: 65536 if data["layout"] == STRIPE else None)
    file_size: Size | None = None
    filesystem: Annotated[Literal["auto", "ext4", "xfs", "ntfs"], _LOWER] | None = Field(
        default_factory=lambda data: "auto" if data["file_size"] else None
    )
    files: Annotated[Whole, Field(ge=1, le=64)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _layout_alone(cls, data: Any) -> Any:
        return {"layout": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        mistakes = {
            "`chunk` is for a stripe": self.layout != STRIPE and self.chunk,
            "`chunk` must be a power of two from 16k to 16M": self.layout == STRIPE and self.chunk not in _CHUNKS,
            "`filesystem` and `file_size` go together": bool(self.filesystem) != bool(self.file_size),
            "`files` needs a `file_size`": self.files and not self.file_size,
            "`file_size` must be at least 1MiB; give its unit": self.file_size is not None
            and self.file_size < SMALLEST_CAPACITY,
        }
        if mistake := first_mistake(mistakes):
            raise ValueError(mistake)
        return self
