"""The inventory variable `lab_tags`: the user's own labels for a run."""

from __future__ import annotations

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from ..tables.columns import COLUMNS
from ..validation.models import Name, validate

_MOST = 20
# The tags and fields of the history that are no columns, and the names that Flux gives to columns of its own.
_TAKEN = {*COLUMNS, "campaign", "gate", "number", "passed", "checked", "failures", "kernel", "driver_version"}
_TAKEN |= {"result", "table"}


def _key(name: str) -> str:
    if name.lower() in _TAKEN or name.startswith("_"):
        raise ValueError(
            f"ssdlab or InfluxDB uses the name {name!r} itself; choose another, such as my_{name.strip('_')}"
        )
    return name


def _flag_as_text(value: object) -> object:
    return str(value).lower() if isinstance(value, bool) else value


Tags = Annotated[
    dict[Annotated[Name, AfterValidator(_key)], Annotated[Name, BeforeValidator(_flag_as_text)]],
    Field(max_length=_MOST),
]


def parse(value: object, host: str) -> dict[str, str]:
    found: dict[str, str] = validate(Tags, value, f"host {host}", "lab_tags")
    return found
