"""StorageReview's synthetic workload analysis: precondition with the workload itself, then measure at once."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, TypeAdapter, model_validator

from ...module_utils.devices.layout import Layout
from ...module_utils.runner.spec import UntilSteady
from ..campaigns.workloads import BUILT_IN, BlockSize, Workload
from ..inputs.units import Seconds
from ..inputs.validation import Name, Schema, Some, refuse_repeats
from .base import Depth, Method, Span, Threads
from .steps import PlannedPhase, PlannedStep

_PUBLISHED_PRECONDITION_S = 6 * 3600.0
# The reviews give no step length; this one is ssdlab's choice.
_FULL_STEP_S = 60.0
_FULL_RAMP_S = 5.0
_SWEEP = (2, 4, 8, 16)


class Fill(Schema):
    """`when: files` is what leaving `fill` out means."""

    when: Literal["always", "never", "files"] = "always"
    threads: Threads = 1
    queue_depth: Depth = 32
    block_size: BlockSize = 128 * 1024


def _fill(value: Any) -> Any:
    if isinstance(value, bool | str):
        return {"when": "always" if TypeAdapter(bool).validate_python(value) else "never"}
    return value


def _after(key: str, derive: Callable[[float], float]) -> Any:
    """A default that follows an earlier key."""
    return Field(default_factory=lambda data: derive(data[key]))


class Precondition(Schema):
    duration: Span = _PUBLISHED_PRECONDITION_S
    max_duration: Span = _after("duration", lambda duration: 2 * duration)
    interval: Span = _after("duration", lambda duration: min(60.0, max(0.1, duration / 10)))
    threads: Threads = 16
    queue_depth: Depth = 16
    rule: Literal["snia", "band"] = "snia"

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.max_duration < self.duration:
            raise ValueError(f"max_duration ({self.max_duration:g} s) is less than duration ({self.duration:g} s)")
        return self


class Enterprise(Method):
    workloads: Some[Name] = Field(default_factory=lambda: list(BUILT_IN))
    fill: Annotated[Fill, BeforeValidator(_fill)] = Fill(when="files")
    precondition: Precondition = Precondition()
    threads: Some[Threads] = Field(default_factory=lambda: list(_SWEEP))
    queue_depths: Some[Depth] = Field(default_factory=lambda: list(_SWEEP))
    step: Span = _FULL_STEP_S
    ramp: Annotated[Seconds, Field(le=86400)] = _after("step", lambda step: min(_FULL_RAMP_S, step / 10))
    interval: Span = _after("step", lambda step: min(1.0, step))

    @model_validator(mode="after")
    def _distinct_loads(self) -> Self:
        refuse_repeats(self.threads, "threads:")
        refuse_repeats(self.queue_depths, "queue_depths:")
        return self

    def is_shortened(self) -> bool:
        return self.precondition.duration < _PUBLISHED_PRECONDITION_S or self.step < _FULL_STEP_S

    def phases(self, workload: Workload, layout: Layout, *, on_file: bool) -> list[PlannedPhase]:
        # Reads of a file's holes never reach the disk.
        fills = self.fill.when == "always" or (self.fill.when == "files" and on_file)
        return [
            *([PlannedPhase("fill", [self._fill_step(layout)])] if fills else []),
            PlannedPhase("precondition", [self._precondition_step(workload)]),
            PlannedPhase("measure", self._measured_steps(workload)),
        ]

    def _fill_step(self, layout: Layout) -> PlannedStep:
        fill = self.fill
        size = math.ceil(fill.block_size / layout.sector_size) * layout.sector_size
        return PlannedStep(
            fill.threads, fill.queue_depth, 0, {size: 100}, "sequential", 4096, self.precondition.interval
        )

    def _precondition_step(self, workload: Workload) -> PlannedStep:
        settings = self.precondition
        return replace(
            _step(workload, settings.threads, settings.queue_depth, settings.interval),
            read_pct=0 if workload.read_pct == 100 else workload.read_pct,
            runtime_s=settings.max_duration,
            until_steady=UntilSteady(settings.rule, settings.duration),
        )

    def _measured_steps(self, workload: Workload) -> list[PlannedStep]:
        if workload.name == "4k":
            loads = [(max(self.threads), max(self.queue_depths), read_pct) for read_pct in (0, 100)]
        else:
            loads = [(threads, depth, workload.read_pct) for threads in self.threads for depth in self.queue_depths]
        return [
            replace(
                _step(workload, threads, depth, self.interval), read_pct=read, runtime_s=self.step, ramp_s=self.ramp
            )
            for threads, depth, read in loads
        ]


def _step(workload: Workload, threads: int, depth: int, interval_s: float) -> PlannedStep:
    return PlannedStep(
        threads, depth, workload.read_pct, workload.block_size, workload.access, workload.align, interval_s
    )
