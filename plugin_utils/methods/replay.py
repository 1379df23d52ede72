"""Replaying a recorded trace on a filled drive."""

from __future__ import annotations

import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, TypeAdapter, model_validator

from .. import collection
from ..fio.steps import PlannedJob, PlannedPhase, PlannedStep, whole_sectors
from ..fio.workloads import BlockSize, Depth
from ..traces.reading import TraceFacts, TraceFile
from ..traces.store import LOADING_S_PER_IO, Replay
from ..validation import models
from ..validation.models import Name, Some, refuse_repeats
from .base import Distinct, Method, MethodContext, Span, after
from .fill import FLAG_OR_MAPPING, Fill

_LIGHT, _HEAVY = 8, 48
_MOST_THREADS = 256
# The time in which fio's jobs get ready, apart from loading their logs.
_START_S = 1.5


class TraceReplay(Method):
    KEEPS_LOADS = IS_CUMULATIVE = True

    traces: Some[TraceFile] = Field(default_factory=lambda: [TraceFile(file="synthetic-mail")])
    timing: Literal["fastest", "recorded"] = "fastest"
    queue_depths: Distinct[Depth] = after(
        "timing", lambda timing: [_HEAVY] if timing == "recorded" else [_LIGHT, _HEAVY]
    )
    align: BlockSize = 4096
    fill: Annotated[Fill, FLAG_OR_MAPPING] = Fill()
    interval: Span = 1.0

    @model_validator(mode="after")
    def _possible(self) -> Self:
        refuse_repeats((TypeAdapter(Name).validate_python(one.name) for one in self.traces), "traces: the name")
        if self.timing == "recorded" and max(self.queue_depths) > _MOST_THREADS:
            raise ValueError(f"with `timing: recorded`, a depth can be at most {_MOST_THREADS}")
        return self

    def located(self, folder: Path) -> Self:
        paths = (models.find_file("trace", one.file, collection.TRACES, ".csv.gz", folder) for one in self.traces)
        found = [one.at(str(path.absolute())) for one, path in zip(self.traces, paths, strict=True)]
        return self.model_copy(update={"traces": found})

    def trace_files(self) -> list[TraceFile]:
        return self.traces

    def cases(self) -> list[str]:
        return [one.name for one in self.traces]

    def is_shortened(self) -> bool:
        return False

    def phases(self, context: MethodContext) -> list[PlannedPhase]:
        if context.trace is None:
            raise ValueError("its trace has not been read")
        if self.timing == "recorded" and context.trace.wild_time:
            raise ValueError(f"{context.trace.wild_time}; mend that, or use `timing: fastest`")
        if self.timing == "recorded" and context.trace.span_s is None:
            raise ValueError("the trace has no times, so `timing: recorded` is not possible")
        steps = [self._step(context, context.trace, depth) for depth in self.queue_depths]
        return [*self.fill.phases(context, 60.0), PlannedPhase("measure", steps)]

    def _step(self, context: MethodContext, trace: TraceFacts, depth: int) -> PlannedStep:
        sector = context.layout.sector_size
        amounts = (trace.ios, trace.bytes_by_sector[sector], math.lcm(self.align, sector))
        if self.timing == "recorded":
            # A thread that sleeps until its next I/O is due takes no completions, so each has only one in flight.
            lead_s = round(_START_S + trace.ios * LOADING_S_PER_IO, 1)
            replay = Replay(*amounts, parts=min(depth, trace.ios), lead_s=lead_s, span_s=trace.span_s)
        else:
            replay = Replay(*amounts)
        job = PlannedJob(
            threads=replay.parts,
            queue_depth=1 if replay.lead_s else depth,
            read_pct=round(100 * trace.reads / trace.ios),
            sizes={whole_sectors(trace.largest, context.layout): 100},
            access="trace",
            align=replay.align,
            replay=replace(replay, has_writes=trace.writes > 0),
        )
        return PlannedStep([job], self.interval)
