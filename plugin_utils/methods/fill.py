"""The fill before a method's own phases."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, TypeAdapter

from ..fio.steps import PlannedJob, PlannedPhase, PlannedStep, whole_sectors
from ..fio.workloads import BlockSize, Depth, Place, Threads
from ..validation.models import Schema, Whole
from .base import MethodContext, Span

FILL = "fill"


class Fill(Schema):
    """The sequential writes that come before a method's own phases.

    Reads of a file's holes never reach the disk, and so `files` and `auto` always fill a file.
    """

    when: Literal["always", "never", "files", "auto"] = "always"
    passes: Annotated[Whole, Field(ge=1, le=100)] = 1
    threads: Threads = 1
    queue_depth: Depth = 32
    block_size: BlockSize = 128 * 1024
    interval: Span | None = None

    def phases(
        self,
        context: MethodContext,
        interval_s: float,
        name: str = FILL,
        range_pct: float = 100,
        *,
        needed: bool = True,
    ) -> list[PlannedPhase]:
        """`needed` says whether the method would otherwise read blocks that were never written."""
        if not {"always": True, "never": False, "files": context.on_file, "auto": context.on_file or needed}[self.when]:
            return []
        job = PlannedJob(
            threads=self.threads,
            queue_depth=self.queue_depth,
            read_pct=0,
            sizes={whole_sectors(self.block_size, context.layout): 100},
            access="sequential",
            align=4096,
            passes=self.passes,
            end=Place(percent=range_pct),
        )
        return [PlannedPhase(name, [PlannedStep([job], self.interval or interval_s, measured=False)])]


def _flag(value: Any) -> Any:
    if isinstance(value, str) and value.strip().lower() == "auto":
        return {"when": "auto"}
    if isinstance(value, bool | str):
        return {"when": "always" if TypeAdapter(bool).validate_python(value) else "never"}
    return value


FLAG_OR_MAPPING = BeforeValidator(_flag)
