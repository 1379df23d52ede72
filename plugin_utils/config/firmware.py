"""The inventory variable `lab_firmware`."""

from __future__ import annotations

import shutil
import urllib.request
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from ...module_utils.schema.devices import Entry
from ...module_utils.schema.errors import LabError
from ..validation.models import Name, Schema, Some, Text, Whole, unknown, validate
from ..validation.sources import SourceItem

_TIMEOUT_S = 120


class FirmwareItem(Schema):
    model: Text
    revision: Text
    source: SourceItem
    slot: Annotated[Whole, Field(ge=0, le=7)] = 0
    devices: Some[Name] | None = None

    @model_validator(mode="after")
    def _has_a_checksum(self) -> Self:
        if not self.source.checksum:
            raise ValueError("`source` needs a `file` or a `url`, and its `checksum`")
        return self

    def drives(self, entries: list[Entry], host: str) -> list[Entry]:
        own = {entry.name: entry for entry in entries if not entry.file}
        if name := next((name for name in self.devices or [] if name not in own), None):
            raise LabError(
                f"host {host}: lab_firmware.devices: {unknown('drive', name, own, '' if own else 'it has none')}"
            )
        return [own[name] for name in dict.fromkeys(self.devices or own)]

    def fetched(self, scratch: Path) -> str:
        """Return the image's path on the controller, with its checksum verified."""
        source = self.source
        try:
            if source.url:
                with (
                    urllib.request.urlopen(source.url, timeout=_TIMEOUT_S) as reply,
                    (scratch / "image").open("wb") as copy,
                ):
                    shutil.copyfileobj(reply, copy)
                source = source.model_copy(update={"file": str(scratch / "image")})
            return str(source.located(Path()).file)
        except (OSError, ValueError) as error:
            raise LabError(f"lab_firmware.source: {self.source.url or 'the image'}: {error}") from None


def parse(value: object, host: str) -> FirmwareItem:
    return validate(FirmwareItem, value, f"host {host}", "lab_firmware")
