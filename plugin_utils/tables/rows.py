"""From a test's journal to its rows."""

from __future__ import annotations

import bisect
import statistics
from collections.abc import Iterator
from dataclasses import replace

from ...module_utils.schema.events import Imported, Interval, Point, Sample, Step
from ...module_utils.schema.labels import Labels
from ...module_utils.unwritten import Unwritten
from ..jobs import shaping
from ..jobs.workloads import TOTAL
from ..methods.imported import IMPORTED
from ..runs import cautions, journals
from ..runs.cautions import Caution, Code
from ..runs.folder import RunFolder
from ..runs.journals import moment
from ..runs.manifest import Manifest
from ..runs.test_record import TestRecord
from ..runs.volumes import Generator
from . import averages, caveats, histograms, label_checks
from .columns import Row, Value, number
from .overlap import Overlap


def rows_of(run: RunFolder, manifest: Manifest, test: TestRecord, table: str) -> Iterator[Row]:
    """Yield the test's own rows, which are the total if it has generators, and then each generator's."""
    if test.method != IMPORTED:
        for generator in (None, *test.generators):
            yield from TestRows(run, manifest, test, generator).of(table)
    elif table in ("points", "averages", "intervals"):
        identity = manifest.identity_of(test)
        for event in journals.read(run.raw(test)):
            if isinstance(event, Imported) and event.is_interval == (table == "intervals"):
                known: Row = {"time": moment(event), "in_result": event.row["status"] == "ok"}
                yield {**identity, **event.row, **known}


def of_step(step: Step) -> Row:
    """Return the columns that say which step a row is of."""
    job = TOTAL if step.jobs else None
    return {**_of_labels(step.labels), "phase": step.phase, "round": step.round, "step": step.step, "job": job}


def _of_labels(labels: Labels) -> Row:
    """A step has a workload only where its test has several."""
    return {name: value for name, value in vars(labels).items() if name != "workload" or value}


def of_span(event: Interval | Point) -> Row:
    """Return the columns that an interval or a point has measured."""
    return {"elapsed_s": event.elapsed_s, "duration_s": event.duration_s, **(event.figures or {})}


class TestRows:
    """The rows of one journal. Steps and points are few and held in memory, while intervals are streamed."""

    def __init__(self, run: RunFolder, manifest: Manifest, test: TestRecord, generator: Generator | None) -> None:
        self._folder = run.raw(test, generator)
        self._test = test
        self._total: dict[int, Point] | None = None
        if generator:
            self._test = test.model_copy(update={"layout": test.generator_layout, "engine": generator.engine})
            self._total = TestRows(run, manifest, test, None)._points
        steps: dict[int, Step] = {}
        points: dict[int, Point] = {}
        self._samples: list[Sample] = []
        for event in journals.read(self._folder):
            if isinstance(event, Sample):
                self._samples.append(event)
            elif isinstance(event, Step) and not self._is_surplus(event):
                steps[event.step] = event
            elif isinstance(event, Point):
                points[event.step] = event
        self._steps = dict(sorted(steps.items()))
        self._points: dict[int, Point] = {
            key: points.get(key) or _unfinished(step) for key, step in self._steps.items()
        }
        self._identity: Row = {**manifest.identity_of(test), "shortened": test.shortened}
        self._identity.update(steady=test.steady, saturated=test.saturated)
        self._is_read_only = manifest.device_of(test).entry.read_only
        self._overlap = Overlap(run, manifest, test)
        if test.generators:
            transports = dict.fromkeys(one.transport for one in ([generator] if generator else test.generators))
            self._identity["transport"] = "+".join(filter(None, transports)) or None
            self._identity["generator"] = generator.name if generator else TOTAL

    def of(self, table: str) -> Iterator[Row]:
        rows: Iterator[Row] = getattr(self, table)()
        return rows

    def points(self) -> Iterator[Row]:
        return (row for _, row in self._points_of_steps())

    def _points_of_steps(self) -> Iterator[tuple[Step, Row]]:
        """Yield each step's point, and after it those of its jobs if it has several."""
        test = self._test
        at_first = test.reused.unwritten_share if test.reused else 1.0
        unwritten, written = Unwritten(self._steps.values(), test.layout.capacity, at_first), 0.0
        for step in self._steps.values():
            point, labels = self._points[step.step], step.labels
            remarks, found = [*point.notes, *filter(None, [labels.note])], list[Caution]()
            row = {**self._base(step), **of_span(point), "time": moment(step), "capacity_bytes": test.layout.capacity}
            row.update(engine=test.engine, data=test.data, in_result=self._counts(step) and point.status == "ok")
            if self._total is None:
                row["start_spread_ms"] = step.lateness_ms
                found += caveats.of_start(step.lateness_ms)
            elif point.status == "ok" and self._total.get(step.step, _unfinished(step)).status != "ok":
                row["in_result"] = False
                remarks.append("another generator did not finish this step, so the load was less than asked")
            if point.figures:
                written += self._capacities(point)
                row.update(cpu_pct=point.cpu_pct, drive_writes=round(written, 6))
                unwritten.take(step, point)
            rows = [row, *_of_jobs(step, point, row)]
            own = [self._assess(step, point, one, unwritten) if point.figures else [] for one in rows]
            # What is wrong with one job is also wrong with the total.
            for one, its in zip(rows[1:], own[1:], strict=True):
                own[0] += [replace(new, text=f"{one['job']}: {new.text}") for new in its if new not in own[0]]
            for one, its in zip(rows, own, strict=True):
                yield step, {**one, **cautions.columns(remarks, [*found, *its])}

    def _assess(self, step: Step, point: Point, row: Row, unwritten: Unwritten) -> list[Caution]:
        """Add to the row of a measured point how well its load was sustained, and return the cautions on it."""
        labels, took_s = _labels_of(step, row), point.duration_s or 0.0
        # Little's law: the I/Os in flight are their rate times the time that each takes.
        depth = number(row, "iops") * number(row, "lat_mean_us") / 1e6
        start = step.time + (step.ramp_s or 0)
        beside = self._overlap.devices(start, start + took_s)
        row.update(depth_achieved=round(depth, 2), together=", ".join(beside) or None)
        row["host_cpu_pct"] = self._host_cpu_pct(step.time, step.time + took_s)
        found = [*self._overlap.cautions(beside), *label_checks.disagreements(row), *caveats.of_syncs(row)]
        row["unwritten_pct"] = None if self._is_read_only else unwritten.percent(labels)
        is_total = row["job"] == TOTAL
        if not is_total:
            found += caveats.of_rate(row)
        if not is_total and row.get("trim_iops"):
            found += caveats.of_trims(number(row, "unwritten_pct"))
        if labels.settled_in and row["steady"] is False:
            found.append(Caution(Code.NOT_STEADY, "its load had not become steady when the time for that ran out"))
        if labels.access == "trace":
            found += caveats.of_replay(labels.recorded_span_s, took_s)
        is_paced = is_total or labels.arrival or labels.recorded_span_s or shaping.limits_in(labels.load_options)
        found += caveats.of_point(
            depth_asked=0 if is_paced else labels.threads * (labels.queue_depth or 0),
            depth=depth,
            cpu_pct=number(row, "cpu_pct"),
            host_cpu_pct=number(row, "host_cpu_pct"),
            unwritten_pct=number(row, "unwritten_pct") if labels.read_pct and not is_total else 0,
            # While a generator waits, the others keep the device loaded. A step at a rate has pauses by design.
            waited_ms=(point.waited_ms or 0) if self._total is None and not labels.rate else 0,
        )
        return found

    def intervals(self) -> Iterator[Row]:
        written, total = {}, 0.0
        for point in self._points.values():
            written[point.step] = total
            total += self._capacities(point)
        for event in journals.read(self._folder):
            if isinstance(event, Interval) and (step := self._steps.get(event.step)):
                written[event.step] += self._capacities(event)
                row = {**self._base(step), **of_span(event), "time": moment(event)}
                row["together"] = ", ".join(self._overlap.devices(event.time - event.duration_s, event.time)) or None
                counts = self._counts(step, event) and row["status"] == "ok"
                row.update(drive_writes=round(written[event.step], 6), in_result=counts)
                yield from (row, *_of_jobs(step, event, row))

    def averages(self) -> Iterator[Row]:
        """Yield a row for each measured load, with its figures over the measurement window."""
        loads: dict[tuple[str, int, Value], list[Row]] = {}
        for step, row in self._points_of_steps():
            if self._counts(step):
                loads.setdefault((step.phase, step.slot, row["job"]), []).append(row)
        for (phase, _, job), rows in loads.items():
            done = [row for row in rows if row["in_result"]]
            parts, window = done, (done[0]["round"], done[-1]["round"]) if done else (None, None)
            if done and (judged := self._interval_window(phase)):
                own = (row for row in self.intervals() if (row["phase"], row["job"]) == (phase, job))
                parts, window = [row for row in own if row["in_result"]], judged
            row = {**(done[-1] if done else rows[0]), **averages.combine(parts)}
            if done and self._test.together:
                # The round with the fewest others beside it stands for the window.
                row["together"] = min((one["together"] for one in parts), key=lambda names: len(str(names or "")))
            yield {**row, "window_start": window[0], "window_end": window[1]}

    def telemetry(self) -> Iterator[Row]:
        """`elapsed_s` counts from the test's first step. The drives' samples are the test's own, and no generator's."""
        run = [step for step in self._steps.values() if not step.skipped]
        starts = [step.time for step in run]
        # Tables of format 1 have negative times before the first step, and a rebuild keeps them.
        counts_back = all(step.ramp_s is None for step in run)
        for sample in self._samples:
            if self._total is not None and sample.drive:
                continue
            begun = bisect.bisect(starts, sample.time)
            elapsed_s = round(sample.time - starts[0], 3) if begun or (run and counts_back) else None
            place: Row = {"time": moment(sample), "elapsed_s": elapsed_s}
            yield {**self._identity, **vars(sample), **place, "phase": run[begun - 1].phase if begun else None}

    def histograms(self) -> Iterator[Row]:
        for step in self._steps.values():
            if step.phase.startswith(histograms.PHASE) and self._points[step.step].status == "ok":
                for one in histograms.bins(self._folder, step.step):
                    yield {**self._base(step), "time": moment(step), **one}

    def _host_cpu_pct(self, start: float, end: float) -> float | None:
        """Return the host's use of its CPUs, from the samples that lie within this time."""
        first, last = (bisect.bisect(self._samples, time, key=lambda one: one.time) for time in (start, end))
        inside = (one for one in self._samples[first:last] if one.time - (one.duration_s or 0) >= start)
        shares = [one.host_cpu_pct for one in inside if one.host_cpu_pct is not None]
        return round(statistics.fmean(shares), 1) if shares else None

    def _is_surplus(self, step: Step) -> bool:
        """Tell whether the step's round only kept the device loaded while the one before was judged."""
        result = self._test.phase_results.get(step.phase)
        return result is not None and not result.by_interval and step.round > result.window[1]

    def _interval_window(self, phase: str) -> tuple[int, int] | None:
        result = self._test.phase_results.get(phase)
        if result and result.by_interval and result.variables and result.window[1]:
            return result.window
        return None

    def _counts(self, step: Step, interval: Interval | None = None) -> bool:
        """Tell whether a step, or an interval of it, is part of the result."""
        result = self._test.phase_results.get(step.phase)
        if not step.labels.measured or (step.phase in self._test.stop_rules and result is None):
            return False
        if interval and (window := self._interval_window(step.phase)):
            return (interval.value or 0) >= window[0]
        return result is None or result.by_interval or step.round >= result.window[0]

    def _capacities(self, event: Interval | Point) -> float:
        rate = event.figures["write_bytes_per_s"] if event.figures else None
        return rate * (event.duration_s or 0) / self._test.layout.capacity if rate else 0.0

    def _base(self, step: Step) -> Row:
        row = {**self._identity, **of_step(step), "status": self._points[step.step].status}
        if step.labels.precedes_preconditioning:
            row.update(steady=None, saturated=None)
        judged_in = step.labels.settled_in or step.phase
        if (result := self._test.phase_results.get(judged_in)) and self._test.stop_rules[judged_in].of_one_load:
            row["steady"] = all(variable.steady for variable in result.variables.values())
        return row


def _labels_of(step: Step, row: Row) -> Labels:
    return (step.jobs or {}).get(str(row["job"]), step.labels)


def _of_jobs(step: Step, event: Interval | Point, total: Row) -> Iterator[Row]:
    """Yield the row of each job, in the order of their names. It has the total's columns where it has none itself."""
    for name, labels in sorted((step.jobs or {}).items()):
        row = {**total, **_of_labels(labels), "seed": step.labels.seed, "job": name}
        if event.jobs:
            own = event.jobs[name]
            row.update(own.figures, cpu_pct=own.cpu_pct, duration_s=own.duration_s or event.duration_s)
        yield row


def _unfinished(step: Step) -> Point:
    return Point(step.time, step.step, "interrupted", ["the step's end was not recorded"])
