"""An item of a campaign's `traces`."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, SerializerFunctionWrapHandler, model_serializer, model_validator

from ..validation.models import Schema, Text, unknown
from . import presets
from .table import TableLayout

ACTIONS = {"queued": "Q", "issued": "D", "completed": "C"}


def _format(value: object) -> object:
    """Check a name or a mapping by itself, so that a mistake is reported once and not for both."""
    if isinstance(value, dict):
        return TableLayout.model_validate(value)
    if isinstance(value, TableLayout) or value is None:
        return value
    if str(value).lower() not in presets.NAMES:
        raise ValueError(unknown("format", value, presets.NAMES))
    return str(value).lower()


class TraceFile(Schema):
    """A trace, and how it is read. One with neither a `format` nor `requests` is written as its path alone."""

    file: Text
    format: Annotated[str | TableLayout | None, BeforeValidator(_format)] = None
    requests: Literal["queued", "issued", "completed"] | None = None

    @model_validator(mode="before")
    @classmethod
    def _path_alone(cls, data: Any) -> Any:
        return data if isinstance(data, dict | cls) else {"file": data}

    @model_serializer(mode="wrap")
    def _stored(self, whole: SerializerFunctionWrapHandler) -> Any:
        return whole(self) if self.format or self.requests else self.file

    @property
    def name(self) -> str:
        endings = r"(?i)(?<=.)(\.(csv|tsv|spc|iolog|log|txt|bin|trace|blktrace))?(\.gz)?$"
        return re.sub(endings, "", Path(self.file).name, count=1)

    def at(self, path: str) -> TraceFile:
        return self.model_copy(update={"file": path})
