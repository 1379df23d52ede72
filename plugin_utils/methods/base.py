"""What every item of a campaign's `tests` has, whatever its method."""

from __future__ import annotations

from abc import abstractmethod
from typing import Annotated, Literal

from pydantic import Field

from ...module_utils.devices.layout import Layout
from ..campaigns.settings import Settings
from ..campaigns.workloads import Workload
from ..inputs.units import Seconds
from ..inputs.validation import Name, Some, Whole
from .steps import PlannedPhase

Threads = Annotated[Whole, Field(ge=1, le=1024)]
Depth = Annotated[Whole, Field(ge=1, le=4096)]
# fio looks for a status request every 10 ms, so shorter spans cannot be timed.
Span = Annotated[Seconds, Field(ge=0.1, le=365 * 86400)]


class Method(Settings):
    method: str
    workloads: Some[Name]
    formats: Some[Name] | None = None
    drivers: Some[Name] | None = None
    devices: Some[Name] | None = None
    small_blocks: Literal["skip", "round_up"] = "skip"

    @abstractmethod
    def phases(self, workload: Workload, layout: Layout, *, on_file: bool) -> list[PlannedPhase]:
        """The phases of one test, which begins on an erased device."""

    @abstractmethod
    def is_shortened(self) -> bool:
        """Whether it runs for less time than the published method."""
