"""Settings that a campaign gives for all its tests, or a test for itself."""

from __future__ import annotations

from typing import Annotated, Self

from pydantic import Field

from ..inputs.erasing import EraseSettings
from ..inputs.units import Seconds
from ..inputs.validation import Whole
from ..jobs.settings import JobSettings


class Settings(JobSettings, EraseSettings):
    repeats: Annotated[Whole, Field(ge=1, le=100)] = 1
    together: bool = False
    watchdog: Annotated[Seconds, Field(ge=1, le=7 * 86400)] = 600.0

    def inheriting(self, parent: Settings) -> Self:
        unset = {key: getattr(parent, key) for key in Settings.model_fields if key not in self.model_fields_set}
        return self.model_copy(update={**unset, "fio_options": {**parent.fio_options, **self.fio_options}})
