"""A replayed trace: what it holds, and how each device did."""

from __future__ import annotations

from dataclasses import replace
from typing import cast

import polars as pl

from ....module_utils.schema import display
from ...analysis import words
from ...analysis.results import Table
from ...methods.replay import TraceReplay
from ...results.metrics import BANDWIDTH, IOPS, MAXIMUM, MEAN, P99
from ...traces.reading import ACTIONS, BLKPARSE, BLKTRACE, TraceFacts
from .. import charts
from ..charts import GREY, Axis, Curve
from ..series import Series
from .group import Block, Group, figures


def section(group: Group) -> list[Block]:
    trace = group.results.manifest.trace_of(group.members[0].test)
    if trace is None:
        return []
    timing = cast(TraceReplay, group.results.manifest.method_of(group.members[0].test)).timing
    shares: list[charts.Point] = [(_size(size), 100 * count / trace.ios) for size, count in trace.sizes.items()]
    loads = Axis("Threads / queue depth", "names")
    return [
        f"Replayed {'with its recorded timing' if timing == 'recorded' else 'as fast as the device allows'}.",
        _description(trace, min(member.test.layout.capacity for member in group.members)),
        figures(
            "The replay",
            *(group.compared(metric, loads, words.depth, "measured steps") for metric in (BANDWIDTH, MEAN)),
            group.over_time(BANDWIDTH, _broken_between_steps(group), "replay"),
            charts.bars(
                replace(group.title("Sizes in the trace"), cautions=(), codes=()),
                Axis("Up to", "names"),
                Axis("% of I/Os"),
                [Curve(trace.name, GREY, shares)],
            ),
        ),
        group.results_table("Results", (IOPS, BANDWIDTH, MEAN, P99, MAXIMUM)),
    ]


def _broken_between_steps(group: Group) -> list[tuple[Series, pl.DataFrame]]:
    return [(member, part) for member, frame in group.intervals("measure") for part in frame.partition_by("step")]


def _description(trace: TraceFacts, capacity: int) -> Table:
    moved = trace.read_bytes + trace.write_bytes
    wraps = f", wrapped round at {display.size(capacity)}" if trace.extent > capacity else ""
    merged = f", over {trace.sources} files or disks that were laid on one" if trace.sources > 1 else ""
    requests = {action: word for word, action in ACTIONS.items()}[trace.action]
    stage = f", requests as {requests}" if trace.format in (BLKTRACE, BLKPARSE) else ""
    facts = {
        "Trace": f"{trace.name} ({trace.format}{stage}{', synthetic' if trace.synthetic else ''})",
        "I/Os": f"{trace.ios:,}, moving {display.decimal_size(moved)}",
        "Reads": f"{trace.reads / trace.ios:.1%} of the I/Os, {trace.read_bytes / moved:.1%} of the bytes",
        "Sizes": f"{_size(moved / trace.ios)} on average, {_size(trace.largest)} at most",
        "Time span": display.duration(trace.span_s) if trace.span_s else trace.wild_time or "not recorded",
        "Address span": f"{display.decimal_size(trace.extent)}{wraps}{merged}",
        "Not replayed": ", ".join(f"{count:,} {kind}" for kind, count in trace.left_out.items()) or "nothing",
        "SHA-256": trace.sha256,
    }
    return Table(("Property", "Value"), list(facts.items()), caption="The trace")


def _size(size: float) -> str:
    return f"{size / 1024:.3g} KiB" if size < 1000 * 1024 else f"{size / 2**20:.3g} MiB"
