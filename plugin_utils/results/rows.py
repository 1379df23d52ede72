"""From a test's journal to its rows."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from ...module_utils.runner import journal
from ...module_utils.runner.journal import Record
from . import caveats
from .columns import Row
from .folder import RunFolder
from .manifest import Manifest, TestRecord

_UNFINISHED: Record = {"status": "interrupted", "notes": ["the step's end was not recorded"]}


def moment(record: Record) -> datetime:
    return datetime.fromtimestamp(record["time"], UTC)


class TestRows:
    """Steps and points are few and held in memory. Intervals are streamed."""

    def __init__(self, run: RunFolder, manifest: Manifest, test: TestRecord) -> None:
        self._folder = run.raw(test.id)
        self._test = test
        records: dict[str, dict[int, Record]] = {"step": {}, "point": {}}
        for record in journal.read(self._folder):
            if record["kind"] in records:
                records[record["kind"]][record["step"]] = record
        self._steps, self._points = records["step"], records["point"]
        self._identity: Row = {**manifest.identity_of(test), "shortened": test.shortened, "steady": test.steady}

    def of(self, table: str) -> Iterator[Row]:
        return self.points() if table == "points" else self.intervals()

    def points(self) -> Iterator[Row]:
        test = self._test
        unwritten = 1.0
        for number, step in sorted(self._steps.items()):
            point, labels = self._points.get(number, _UNFINISHED), step["labels"]
            notes = [*point["notes"], *filter(None, [labels["note"]])]
            row = {**self._base(number), **_span(point), "time": moment(step), "capacity_bytes": test.layout.capacity}
            row.update(engine=test.engine, data=test.data)
            if figures := point.get("figures"):
                written = figures["write_bytes_per_s"] * point["duration_s"] / test.layout.capacity
                unwritten = (
                    0 if labels["covers_device"] else caveats.still_unwritten(unwritten, written, labels["access"])
                )
                # Little's law: the I/Os in flight are their rate times the time that each takes.
                depth = figures["iops"] * (figures["lat_mean_us"] or 0) / 1e6
                row.update(depth_achieved=round(depth, 2), cpu_pct=point["cpu_pct"])
                row.update(unwritten_pct=round(unwritten * 100, 2))
                notes += caveats.of_point(
                    depth_asked=labels["threads"] * labels["queue_depth"],
                    depth=depth,
                    cpu_pct=point["cpu_pct"] or 0,
                    unwritten_pct=unwritten * 100 if labels["read_pct"] else 0,
                    waited_ms=point["waited_ms"] or 0,
                )
            yield {**row, "notes": "; ".join(notes) or None}

    def intervals(self) -> Iterator[Row]:
        for record in journal.read(self._folder):
            if record["kind"] == "interval":
                yield {**self._base(record["step"]), **_span(record), "time": moment(record)}

    def _base(self, number: int) -> Row:
        step = self._steps[number]
        status = self._points.get(number, _UNFINISHED)["status"]
        return {**self._identity, **step["labels"], "phase": step["phase"], "step": number, "status": status}


def _span(record: Record) -> dict[str, Any]:
    return {"elapsed_s": record.get("elapsed_s"), "duration_s": record.get("duration_s"), **record.get("figures", {})}
