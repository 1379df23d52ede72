"""Replaying a recorded trace on a filled drive."""

from __future__ import annotations

import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, TypeAdapter, model_validator

from .. import collection
from ..jobs.steps import PlannedJob, PlannedPhase, PlannedStep, whole_sectors
from ..jobs.workloads import BlockSize, Depth
from ..traces.facts import TraceFacts
from ..traces.iolog import LOADING_S_PER_IO, Replay
from ..traces.trace_file import TraceFile
from ..validation import lookup
from ..validation.models import Name, Some, refuse_repeats
from .base import Distinct, Method, Span, Subject, after
from .fill import FLAG_OR_MAPPING, Fill

_LIGHT, _HEAVY = 8, 48
_MOST_THREADS = 256
# The time in which fio's jobs get ready, apart from loading their logs.
_START_S = 1.5


class TraceReplay(Method):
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
        paths = (lookup.find("trace", one.file, collection.TRACES, ".csv.gz", folder) for one in self.traces)
        found = [one.at(str(path.absolute())) for one, path in zip(self.traces, paths, strict=True)]
        return self.model_copy(update={"traces": found})

    def trace_files(self) -> list[TraceFile]:
        return self.traces

    def cases(self) -> list[str]:
        return [one.name for one in self.traces]

    def is_shortened(self) -> bool:
        return False

    def phases(self, subject: Subject) -> list[PlannedPhase]:
        if subject.trace is None:
            raise ValueError("its trace has not been read")
        if self.timing == "recorded" and subject.trace.wild_time:
            raise ValueError(f"{subject.trace.wild_time}; mend that, or use `timing: fastest`")
        if self.timing == "recorded" and subject.trace.span_s is None:
            raise ValueError("the trace has no times, so `timing: recorded` is not possible")
        steps = [self._step(subject, subject.trace, depth) for depth in self.queue_depths]
        return [*self.fill.phases(subject, 60.0), PlannedPhase("measure", steps)]

    def _step(self, subject: Subject, trace: TraceFacts, depth: int) -> PlannedStep:
        sector = subject.layout.sector_size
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
            sizes={whole_sectors(trace.largest, subject.layout): 100},
            access="trace",
            align=replay.align,
            replay=replace(replay, has_writes=trace.writes > 0),
        )
        return PlannedStep([job], self.interval)
