"""What every item of a campaign's `tests` has, whatever its method."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field

from ...module_utils.schema.layout import Layout
from ...module_utils.steady_state import MIN_DRIVE_WRITES
from ..fio.job_files import JobFilePlan
from ..fio.steps import PlannedJob, PlannedPhase, PlannedStep
from ..fio.workloads import USUAL_ALIGN, Workload, distinct_loads
from ..traces.reading import TraceFacts, TraceFile
from ..validation.models import Name, Some
from ..validation.units import Seconds
from .settings import CommonSettings, VolumeItem

T = TypeVar("T")

# The reviews give no step length; this one is ssdlab's choice.
FULL_STEP_S = 60.0
FULL_RAMP_S = 5.0

IMPORTED = "imported"


# fio looks for a status request every 10 ms, so shorter spans cannot be timed.
Span = Annotated[Seconds, Field(ge=0.1, le=365 * 86400)]
Ramp = Annotated[Seconds, Field(le=86400)]
DriveWrites = Annotated[float, Field(gt=0, le=1000, strict=True)]
Distinct = Annotated[Some[T], AfterValidator(distinct_loads)]


def after(key: str, derive: Callable[[Any], object]) -> Any:
    """Return a default that follows an earlier key."""
    return Field(default_factory=lambda data: derive(data[key]))


def tenth(seconds: float) -> float:
    """Return the sampling interval of a long step."""
    return min(60.0, max(0.1, seconds / 10))


@dataclass(frozen=True)
class MethodContext:
    """One test of a method. `name` is one of its `cases`. A drive that `is_reused` is already saturated.

    `job_files` are those of the test's workloads that have one, by the workload's name.
    """

    name: str
    workloads: Mapping[str, Workload]
    layout: Layout
    on_file: bool
    trace: TraceFacts | None = None
    is_reused: bool = False
    job_files: Mapping[str, JobFilePlan] = field(default_factory=dict)
    is_read_only: bool = False

    @property
    def workload(self) -> Workload:
        return self.workloads[self.name]

    def fit_to_unit(self, job: PlannedJob, method: Method) -> PlannedJob:
        """Align a job to a large indirection unit, unless its workload or its test keeps another alignment."""
        unit = self.layout.indirection_unit or 0
        return job.aligned_to(unit) if method.align_to_unit and job.follows_unit and unit > USUAL_ALIGN else job

    def drive_writes_needed(self, given: float | None) -> float:
        """Return the capacities to write before the drive can count as saturated.

        The plateau lasts until all flash is written, which is many times a small format's capacity.
        """
        factory = self.layout.factory_capacity or self.layout.capacity
        return given or max(MIN_DRIVE_WRITES, round(2 * factory / self.layout.capacity, 1))


class Method(CommonSettings):
    """An item of a campaign's `tests`.

    With `KEEPS_LOADS`, a later attempt measures only the loads that an earlier one has not finished. The `LOAD_LISTS`
    are the keys that only say which loads there are, where each load is a result by itself. Where a load finds the
    drive as the loads before it have left it, the method `IS_CUMULATIVE`.
    """

    KEEPS_LOADS: ClassVar[bool] = False
    IS_CUMULATIVE: ClassVar[bool] = False
    LOAD_LISTS: ClassVar[tuple[str, ...]] = ()

    method: str
    formats: Some[Name] | None = None
    drivers: Some[Name] | None = None
    devices: Some[Name] | None = None
    volume: VolumeItem | None = None
    small_blocks: Literal["skip", "round_up"] = "skip"

    def named_workloads(self) -> list[str]:
        """Return the workloads that the campaign must know."""
        return list(getattr(self, "workloads", []))

    def located(self, folder: Path) -> Self:
        """Return a copy with the full path of each file that it names. `folder` is the campaign's."""
        return self

    def trace_files(self) -> list[TraceFile]:
        """Return the traces that its cases replay."""
        return []

    def cases(self) -> list[str]:
        """Return the names of its cases. Each is a test of its own, and that test's `workload` in the results."""
        return self.named_workloads()

    def driven_from(self) -> list[str]:
        """Return the origins of its generators, each a test of its own.

        Most methods have one runner and no generators.
        """
        return []

    def preferred_write_cache(self) -> bool | None:
        """Return the setting of the cache that holds where the format sets none and the drive can switch it."""
        return None

    @abstractmethod
    def phases(self, context: MethodContext) -> list[PlannedPhase]:
        """Return the phases of one test, which begins on an erased device."""

    @abstractmethod
    def is_shortened(self) -> bool:
        """Tell whether it runs for less time than the published method."""


def _refuse_precision(step: object) -> object:
    if isinstance(step, dict):
        raise ValueError(
            "a published method has steps of a fixed length; only `matrix` can end them by their precision"
        )
    return step


class Sweeping(Method):
    KEEPS_LOADS = True

    step: Annotated[Span, BeforeValidator(_refuse_precision)] = FULL_STEP_S
    ramp: Ramp = after("step", lambda step: min(FULL_RAMP_S, step / 10))
    interval: Span = after("step", lambda step: min(1.0, step))

    def sweep(self, workload: Workload, loads: Iterable[tuple[int, int, int]]) -> PlannedPhase:
        """Return the measured phase, with a step for each load. Each load is a read share, threads and a depth."""
        steps = [
            PlannedStep.from_workload(workload, threads, depth, self.step, self.interval).with_each_job(read_pct=read)
            for read, threads, depth in loads
        ]
        return PlannedPhase("measure", [replace(step, ramp_s=self.ramp) for step in steps])


class Imported(Method):
    def phases(self, context: MethodContext) -> list[PlannedPhase]:
        raise ValueError("imported results cannot be run")

    def is_shortened(self) -> bool:
        return False
