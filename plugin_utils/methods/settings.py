"""What a campaign sets for all its tests, or a test for itself: the erase, fio's settings and the volume."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from ...module_utils.schema.erasure import NONE, Limits, Request
from ...module_utils.schema.layout import SMALLEST_CAPACITY
from ...module_utils.schema.survey import ERASE_METHODS, RESIZE_METHODS
from ...module_utils.schema.volumes import STRIPE
from ..fio.options import JobSettings
from ..validation.models import Name, Schema, Whole, first_mistake, unknown
from ..validation.units import Seconds, Size, celsius
from .filesystem import FileSystemItem

_CHUNKS = [2**power for power in range(14, 25)]
_LOWER = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)


def one_of(kind: str, known: Sequence[str]) -> BeforeValidator:
    def check(value: object) -> str:
        word = str(value).strip().lower()
        if word not in known:
            raise ValueError(unknown(kind, value, known))
        return word

    return BeforeValidator(check)


EraseMethod = Annotated[str, one_of("erase method", ("auto", *ERASE_METHODS))]
ResizeMethod = Annotated[str, one_of("resize method", ("auto", *RESIZE_METHODS, "range"))]


class EraseSettings(Schema):
    erase: Annotated[str, one_of("erase method", ("auto", NONE, *ERASE_METHODS))] = "auto"
    require_purge: bool = False
    erase_timeout: Annotated[Seconds, Field(ge=1)] = Limits.timeout_s
    erase_stall: Annotated[Seconds, Field(ge=1)] = Limits.stall_s

    def erase_request(self, *, whole: bool) -> Request:
        return Request(self.erase, self.require_purge, whole, Limits(self.erase_timeout, self.erase_stall))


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


class CommonSettings(JobSettings, EraseSettings):
    repeats: Annotated[Whole, Field(ge=1, le=100)] = 1
    together: bool = False
    filesystem: Annotated[FileSystemItem | None, BeforeValidator(lambda value: value or None)] = None
    verify: bool = False
    align_to_unit: bool = True
    latency: Annotated[Literal["response", "fio"], _LOWER] = "response"
    watchdog: Annotated[Seconds, Field(ge=1, le=7 * 86400)] = 600.0
    telemetry: bool = True
    telemetry_interval: Annotated[Seconds, Field(ge=0.1, le=3600)] = 10.0
    max_temperature: Annotated[float, BeforeValidator(celsius), Field(gt=0, le=150)] | None = None

    def inheriting(self, parent: CommonSettings) -> Self:
        unset = {key: getattr(parent, key) for key in CommonSettings.model_fields if key not in self.model_fields_set}
        return self.model_copy(update={**unset, "fio_options": {**parent.fio_options, **self.fio_options}})
