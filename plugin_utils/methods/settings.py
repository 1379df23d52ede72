"""Settings that a campaign gives for all its tests, or a test for itself."""

from __future__ import annotations

from typing import Annotated, Self

from pydantic import BeforeValidator, Field

from ..jobs.settings import JobSettings
from ..validation.models import Whole
from ..validation.units import Seconds, celsius
from .erasing import EraseSettings


class Settings(JobSettings, EraseSettings):
    repeats: Annotated[Whole, Field(ge=1, le=100)] = 1
    together: bool = False
    verify: bool = False
    watchdog: Annotated[Seconds, Field(ge=1, le=7 * 86400)] = 600.0
    telemetry: bool = True
    telemetry_interval: Annotated[Seconds, Field(ge=0.1, le=3600)] = 10.0
    max_temperature: Annotated[float, BeforeValidator(celsius), Field(gt=0, le=150)] | None = None

    def inheriting(self, parent: Settings) -> Self:
        unset = {key: getattr(parent, key) for key in Settings.model_fields if key not in self.model_fields_set}
        return self.model_copy(update={**unset, "fio_options": {**parent.fio_options, **self.fio_options}})
