"""From a test's journal to its rows."""

from __future__ import annotations

import bisect
import statistics
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from ...module_utils.runner import journal
from ...module_utils.runner.journal import Record
from ..config.sharing import TOTAL
from ..jobs import shaping
from ..methods.imported import IMPORTED
from ..runs.folder import RunFolder
from ..runs.manifest import Manifest
from ..runs.test_record import TestRecord
from ..runs.volumes import Generator
from . import averages, caveats, histograms, label_checks
from .columns import Row
from .overlap import Overlap

_UNFINISHED: Record = {"status": "interrupted", "notes": ["the step's end was not recorded"]}


def moment(record: Record) -> datetime:
    return datetime.fromtimestamp(record["time"], UTC)


def rows_of(run: RunFolder, manifest: Manifest, test: TestRecord, table: str) -> Iterator[Row]:
    """Yield the test's own rows, which are the total if it has generators, and then each generator's."""
    if test.method == IMPORTED:
        yield from _imported(run, manifest, test, table)
        return
    for generator in (None, *test.generators):
        for row in TestRows(run, manifest, test, generator).of(table):
            yield _superseded(row) if test.superseded else row


def _imported(run: RunFolder, manifest: Manifest, test: TestRecord, table: str) -> Iterator[Row]:
    for record in journal.read(run.raw(test)) if table in ("points", "averages") else ():
        yield {**manifest.identity_of(test), **record, "time": moment(record), "in_result": record["status"] == "ok"}


def _superseded(row: Row) -> Row:
    """Mark a row of a replaced attempt.

    It keeps its figures, which InfluxDB could not give back, and counts for nothing.
    """
    notes = "; ".join(filter(None, ("this attempt was replaced by a later one", str(row.get("notes") or ""))))
    status = "interrupted" if row.get("status") == "ok" else row.get("status")
    return {**row, "status": status, "in_result": False, "notes": notes}


class TestRows:
    """Steps and points are few and held in memory. Intervals are streamed."""

    def __init__(self, run: RunFolder, manifest: Manifest, test: TestRecord, generator: Generator | None) -> None:
        self._folder = run.raw(test, generator)
        self._test = test
        self._whole: dict[int, Record] | None = None
        if generator:
            self._test = test.model_copy(update={"layout": test.generator_layout, "engine": generator.engine})
            self._whole = TestRows(run, manifest, test, None)._points
        records: dict[str, dict[int, Record]] = {"step": {}, "point": {}}
        self._samples: list[Record] = []
        for record in journal.read(self._folder):
            if record["kind"] == "telemetry":
                self._samples.append(record)
            elif record["kind"] in records:
                records[record["kind"]][record["step"]] = record
        self._steps = {number: step for number, step in sorted(records["step"].items()) if not self._is_surplus(step)}
        self._points: dict[int, Record] = {number: records["point"].get(number, _UNFINISHED) for number in self._steps}
        self._identity: Row = {**manifest.identity_of(test), "shortened": test.shortened}
        self._identity.update(steady=test.steady, saturated=test.saturated)
        self._overlap = Overlap(run, manifest, test)
        if test.generators:
            transports = dict.fromkeys(one.transport for one in ([generator] if generator else test.generators))
            self._identity["transport"] = "+".join(filter(None, transports)) or None
            self._identity["generator"] = generator.name if generator else TOTAL

    def of(self, table: str) -> Iterator[Row]:
        rows: Iterator[Row] = getattr(self, table)()
        return rows

    def points(self) -> Iterator[Row]:
        test = self._test
        unwritten, written = 0.0 if test.reused else 1.0, 0.0
        for number, step in self._steps.items():
            point, labels = self._points[number], step["labels"]
            notes = [*point["notes"], *filter(None, [labels["note"]])]
            row = {**self._base(number), **_span(point), "time": moment(step), "capacity_bytes": test.layout.capacity}
            row.update(engine=test.engine, data=test.data, in_result=self._counts(step) and point["status"] == "ok")
            if self._whole is None:
                row["start_spread_ms"] = step.get("lateness_ms")
                notes += caveats.of_start(step.get("lateness_ms"))
            elif point["status"] == "ok" and self._whole.get(number, _UNFINISHED)["status"] != "ok":
                row["in_result"] = False
                notes.append("another generator did not finish this step, so the load was less than asked")
            if figures := point.get("figures"):
                written += self._capacities(point)
                ranges = self._capacities(point) * test.layout.capacity / labels["range_bytes"]
                unwritten = (
                    0 if labels["covers_range"] else caveats.still_unwritten(unwritten, ranges, labels["access"])
                )
                # Little's law: the I/Os in flight are their rate times the time that each takes.
                depth = figures["iops"] * (figures["lat_mean_us"] or 0) / 1e6
                row.update(depth_achieved=round(depth, 2), cpu_pct=point["cpu_pct"])
                row["host_cpu_pct"] = host_cpu_pct = self._host_cpu_pct(step, point)
                row.update(unwritten_pct=round(unwritten * 100, 2), drive_writes=round(written, 6))
                beside = self._beside(number)
                row["together"] = ", ".join(beside) or None
                notes += [*self._overlap.notes(beside), *label_checks.disagreements(row), *caveats.of_syncs(row)]
                span_s = labels["recorded_span_s"]
                notes += caveats.of_replay(span_s, point["duration_s"]) if labels["access"] == "trace" else []
                notes += caveats.of_point(
                    depth_asked=0
                    if span_s or shaping.limits_in(labels.get("load_options"))
                    else labels["threads"] * labels["queue_depth"],
                    depth=depth,
                    cpu_pct=point["cpu_pct"] or 0,
                    host_cpu_pct=host_cpu_pct or 0,
                    unwritten_pct=unwritten * 100 if labels["read_pct"] else 0,
                    # While a generator waits, the others keep the device loaded.
                    waited_ms=(point["waited_ms"] or 0) if self._whole is None else 0,
                )
            yield {**row, "notes": "; ".join(notes) or None}

    def intervals(self) -> Iterator[Row]:
        written, total = {}, 0.0
        for number, point in self._points.items():
            written[number] = total
            total += self._capacities(point)
        for record in journal.read(self._folder):
            if record["kind"] == "interval" and (step := self._steps.get(record["step"])):
                written[record["step"]] += self._capacities(record)
                row = {**self._base(record["step"]), **_span(record), "time": moment(record)}
                beside = self._overlap.devices(record["time"] - record["duration_s"], record["time"])
                row["together"] = ", ".join(beside) or None
                counts = self._counts(step, record) and row["status"] == "ok"
                yield {**row, "drive_writes": round(written[record["step"]], 6), "in_result": counts}

    def averages(self) -> Iterator[Row]:
        """Yield a row for each measured load, with its figures over the measurement window."""
        loads: dict[tuple[str, int], list[Row]] = {}
        for step, row in zip(self._steps.values(), self.points(), strict=True):
            if self._counts(step):
                loads.setdefault((step["phase"], step["slot"]), []).append(row)
        for (phase, _), rows in loads.items():
            done = [row for row in rows if row["in_result"]]
            parts, window = done, (done[0]["round"], done[-1]["round"]) if done else (None, None)
            if done and (judged := self._interval_window(phase)):
                parts, window = [row for row in self.intervals() if row["phase"] == phase and row["in_result"]], judged
            row = {**(done[-1] if done else rows[0]), **averages.combine(parts)}
            if done and self._test.together:
                # The round with the fewest others beside it stands for the window.
                row["together"] = min((one["together"] for one in parts), key=lambda names: len(str(names or "")))
            yield {**row, "window_start": window[0], "window_end": window[1]}

    def telemetry(self) -> Iterator[Row]:
        """`elapsed_s` counts from the test's first step. The drives' samples are the test's own, and no generator's."""
        run = [step for step in self._steps.values() if "lateness_ms" in step]
        starts = [step["time"] for step in run]
        # Tables of the first release have negative times before the first step, and a rebuild keeps them.
        counts_back = not any("ramp_s" in step for step in run)
        for sample in (sample for sample in self._samples if self._whole is None or not sample["drive"]):
            begun = bisect.bisect(starts, sample["time"])
            is_placed = run and (sample["time"] >= starts[0] or counts_back)
            elapsed_s = round(sample["time"] - starts[0], 3) if is_placed else None
            place = {"time": moment(sample), "elapsed_s": elapsed_s}
            counts: Row = {key: int(sample[key]) for key in ("media_errors", "critical_warning") if key in sample}
            yield {**self._identity, **sample, **counts, **place, "phase": run[begun - 1]["phase"] if begun else None}

    def histograms(self) -> Iterator[Row]:
        for number, step in self._steps.items():
            if step["phase"].startswith(histograms.PHASE) and self._points[number]["status"] == "ok":
                yield from (
                    {**self._base(number), "time": moment(step), **one} for one in histograms.bins(self._folder, number)
                )

    def _beside(self, number: int) -> list[str]:
        step = self._steps[number]
        start = step["time"] + step.get("ramp_s", 0)
        return self._overlap.devices(start, start + self._points[number]["duration_s"])

    def _host_cpu_pct(self, step: Record, point: Record) -> float | None:
        """Return the host's use of its CPUs, from the samples that lie within the step."""
        first, last = (
            bisect.bisect(self._samples, step["time"] + offset, key=lambda one: one["time"])
            for offset in (0, point["duration_s"])
        )
        inside = (one for one in self._samples[first:last] if one["time"] - one.get("duration_s", 0) >= step["time"])
        shares = [one["host_cpu_pct"] for one in inside if one.get("host_cpu_pct") is not None]
        return round(statistics.fmean(shares), 1) if shares else None

    def _is_surplus(self, step: Record) -> bool:
        """Tell whether the step's round only kept the device loaded while the one before was judged."""
        judgement = self._test.judgements.get(step["phase"])
        return judgement is not None and not judgement.by_interval and step["round"] > judgement.window[1]

    def _interval_window(self, phase: str) -> tuple[int, int] | None:
        judgement = self._test.judgements.get(phase)
        if judgement and judgement.by_interval and judgement.variables and judgement.window[1]:
            return judgement.window
        return None

    def _counts(self, step: Record, interval: Record | None = None) -> bool:
        """Tell whether a step, or an interval of it, is part of the result."""
        judgement = self._test.judgements.get(step["phase"])
        if not step["labels"]["measured"] or (step["phase"] in self._test.judging and judgement is None):
            return False
        if interval and (window := self._interval_window(step["phase"])):
            return bool((interval.get("value") or 0) >= window[0])
        return judgement is None or judgement.by_interval or step["round"] >= judgement.window[0]

    def _capacities(self, record: Record) -> float:
        rate = record.get("figures", {}).get("write_bytes_per_s")
        return rate * record["duration_s"] / self._test.layout.capacity if rate else 0.0

    def _base(self, number: int) -> Row:
        step = self._steps[number]
        place = {key: step[key] for key in ("phase", "round", "step")}
        return {**self._identity, **step["labels"], **place, "status": self._points[number]["status"]}


def _span(record: Record) -> dict[str, Any]:
    return {"elapsed_s": record.get("elapsed_s"), "duration_s": record.get("duration_s"), **record.get("figures", {})}
