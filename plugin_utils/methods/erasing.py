"""How devices are erased."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

from pydantic import BeforeValidator, Field

from ...module_utils.schema.erasure import NONE, Limits, Request
from ...module_utils.schema.survey import ERASE_METHODS, RESIZE_METHODS
from ..validation.models import Schema, unknown
from ..validation.units import Seconds


def _one_of(kind: str, known: Sequence[str]) -> BeforeValidator:
    def check(value: object) -> str:
        word = str(value).strip().lower()
        if word not in known:
            raise ValueError(unknown(kind, value, known))
        return word

    return BeforeValidator(check)


EraseMethod = Annotated[str, _one_of("erase method", ("auto", *ERASE_METHODS))]
ResizeMethod = Annotated[str, _one_of("resize method", ("auto", *RESIZE_METHODS, "range"))]


class EraseSettings(Schema):
    erase: Annotated[str, _one_of("erase method", ("auto", NONE, *ERASE_METHODS))] = "auto"
    require_purge: bool = False
    erase_timeout: Annotated[Seconds, Field(ge=1)] = Limits.timeout_s
    erase_stall: Annotated[Seconds, Field(ge=1)] = Limits.stall_s

    def erase_request(self, *, whole: bool) -> Request:
        return Request(self.erase, self.require_purge, whole, Limits(self.erase_timeout, self.erase_stall))
