"""Writing the whole device before a method's own phases."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, TypeAdapter

from ..campaigns.workloads import BlockSize
from ..inputs.validation import Schema, Whole
from .base import Depth, Subject, Threads
from .steps import PlannedPhase, PlannedStep, whole_sectors


class Fill(Schema):
    """`when: files` is there because reads of a file's holes never reach the disk."""

    when: Literal["always", "never", "files"] = "always"
    passes: Annotated[Whole, Field(ge=1, le=100)] = 1
    threads: Threads = 1
    queue_depth: Depth = 32
    block_size: BlockSize = 128 * 1024

    def phases(
        self, subject: Subject, interval_s: float, name: str = "fill", range_pct: float = 100
    ) -> list[PlannedPhase]:
        if self.when == "never" or (self.when == "files" and not subject.on_file):
            return []
        load = (self.threads, self.queue_depth, 0, {whole_sectors(self.block_size, subject.layout): 100}, "sequential")
        step = PlannedStep(*load, 4096, interval_s, passes=self.passes, range_pct=range_pct, measured=False)
        return [PlannedPhase(name, [step])]


def _flag(value: Any) -> Any:
    if isinstance(value, bool | str):
        return {"when": "always" if TypeAdapter(bool).validate_python(value) else "never"}
    return value


FLAG_OR_MAPPING = BeforeValidator(_flag)
