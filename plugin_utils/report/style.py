"""The file that fits a report to a publication: its title, the names and colours of its series, and its charts."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Collection
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from ...module_utils.schema.errors import LabError
from ..validation import yaml_file
from ..validation.models import Many, Name, Schema, Text, Whole, unknown, validate


def _colour(value: object) -> str:
    if not re.fullmatch(r"#[0-9a-f]{6}|#[0-9a-f]{3}", str(value).strip().lower()):
        raise ValueError('write a colour like "#0072B2", in quotes, since YAML takes # for the start of a comment')
    return str(value).strip()


class Appearance(Schema):
    name: Name | None = None
    colour: Annotated[str | None, BeforeValidator(_colour)] = None


class Publication(Schema):
    """`series` are by the names that the report gives them. `charts` are patterns for the titles of those to export."""

    title: Name | None = None
    width: Annotated[Whole, Field(ge=320, le=4000)] = 640
    height: Annotated[Whole, Field(ge=100, le=4000)] = 260
    series: dict[Text, Appearance] = Field(default_factory=dict)
    charts: Many[Name] = Field(default_factory=list)

    @classmethod
    def read(cls, path: Path | None) -> Publication:
        return validate(cls, yaml_file.read(path) or {}, str(path)) if path else cls()

    def check_series(self, known: Collection[str]) -> None:
        for name in self.series:
            if name not in known:
                raise LabError(f"--style: series: {unknown('series', name, known, 'choose from ' + '; '.join(known))}")
        names = [(self.series.get(name) or Appearance()).name or name for name in known]
        if len(set(names)) < len(names):
            raise LabError("--style: series: two series would have the same name")

    def chosen(self, texts: dict[str, tuple[str, ...]]) -> list[str]:
        """Return the keys of the charts to export. A pattern may match anywhere in one of a chart's `texts`."""
        found: dict[str, None] = {}
        for pattern in self.charts or ["*"]:
            own = [key for key, its in texts.items() if any(_matches(pattern, text) for text in its)]
            if not own and self.charts:
                raise LabError(f"--style: charts: no chart's title or file name has {pattern!r}")
            found |= dict.fromkeys(own)
        return list(found)

    def asks_for(self, title: str) -> bool:
        return any(_matches(pattern, title) for pattern in self.charts)


def _matches(pattern: str, text: str) -> bool:
    return fnmatch.fnmatchcase(text.lower(), f"*{pattern.lower().replace('[', '[[]')}*")
