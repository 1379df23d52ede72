"""Settings for fio that a campaign gives for all its tests, or a test for itself."""

from __future__ import annotations

from typing import Literal, Self

from pydantic import Field

from ..inputs.validation import Schema
from .options import FioOptions

# Only engines that do their I/O on the named file, or none at all.
Engine = Literal["auto", "io_uring", "libaio", "posixaio", "psync", "pvsync2", "sync", "null"]


class JobSettings(Schema):
    engine: Engine = "auto"
    data: Literal["random", "reused"] = "random"
    fio_options: FioOptions = Field(default_factory=dict)
    job_template: str | None = None

    def inheriting(self, parent: JobSettings) -> Self:
        unset = {key: getattr(parent, key) for key in JobSettings.model_fields if key not in self.model_fields_set}
        return self.model_copy(update={**unset, "fio_options": {**parent.fio_options, **self.fio_options}})
