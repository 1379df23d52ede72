"""From a test's journal to its rows."""

from __future__ import annotations

import bisect
import itertools
import math
import os
import pickle
import re
import statistics
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import IO, NamedTuple

from ...module_utils.fio import groups, metrics, output
from ...module_utils.runner.workdir import JOURNAL
from ...module_utils.schema.errors import LabError
from ...module_utils.schema.events import DriveTraffic, Interval, Point, Sample, StepStart
from ...module_utils.schema.labels import Labels
from ...module_utils.schema.pcie import PciePath
from ...module_utils.unwritten import Unwritten
from .. import cautions
from ..cautions import Caution
from ..fio.workloads import TOTAL
from ..methods.base import IMPORTED
from ..run import attempts, journals, migrations
from ..run.folder import RunFolder
from ..run.journals import time_of_event
from ..run.manifest import Manifest
from ..run.test_record import Generator, TestRecord
from . import caution_rules, errors, evenness, host_limits
from .columns import CONSISTENCY, ERROR, FIGURES, OF_THE_DRIVE, RESPONSE, STALL, TABLES, Row, Value
from .evenness import StepEvenness
from .host_limits import CpuEvidence, Flow

_AVERAGED = (*FIGURES, *OF_THE_DRIVE, "depth_achieved", "cpu_pct", "host_cpu_pct", *host_limits.COLUMNS)
_MEANS_OF_PERCENTILES = {name: mean for name in FIGURES if (mean := re.sub(r"_p\d+_us$", "_mean_us", name)) != name}
_MOST_HELD_BYTES = 2**20
# Another test may miss this share of a step, or the second within which they start, and still count as beside it.
_MOST_MISSED_SHARE = 0.1
_START_S = 1.0

HISTOGRAM_PHASE = "histogram"

_BINS_A_DECADE = 20


@contextmanager
def open_tables(run: RunFolder, manifest: Manifest, test: TestRecord) -> Iterator[dict[str, Iterator[Row]]]:
    """Read each of a test's journals once, and give the rows of every table.

    The test's own rows come first, which are the total if it has generators, and then each generator's.
    """
    with ExitStack() as stack:

        def read(generator: Generator | None) -> _Journal:
            folder = run.raw(test, generator)
            # The system's folder for temporary files may be in memory.
            place = str(folder) if os.access(folder, os.W_OK) else None
            return _Journal(
                folder, test, stack.enter_context(tempfile.SpooledTemporaryFile(_MOST_HELD_BYTES, dir=place))
            )

        total, overlap = read(None), _Overlap(run, manifest, test)
        total.runners = [read(one) for one in test.generators] or [total]
        parts = [_Rows(run, manifest, test, total, overlap)]
        for generator, journal in zip(test.generators, total.runners, strict=False):
            parts.append(_Rows(run, manifest, test, journal, overlap, generator=generator, total=total))
        yield {table: itertools.chain(*(getattr(part, table)() for part in parts)) for table in TABLES}


def read_rows(run: RunFolder, manifest: Manifest, test: TestRecord, table: str) -> Iterator[Row]:
    """Yield a test's rows of one table."""
    with open_tables(run, manifest, test) as tables:
        yield from tables[table]


def step_columns(step: StepStart, job: str | None = None) -> Row:
    """Return the columns that say which step a row is of, and which of its jobs unless it is their total."""
    row = {**_label_columns(step.labels), "phase": step.phase, "round": step.round, "step": step.step}
    if job and step.jobs:
        return {**row, **_label_columns(step.jobs[job]), "seed": step.labels.seed, "job": job}
    return {**row, "job": TOTAL if step.jobs else None}


def _label_columns(labels: Labels) -> Row:
    """Where a step has no workload or engine of its own, that of its test stands."""
    row = {name: value for name, value in vars(labels).items() if value or name not in ("workload", "engine")}
    return {**row, "threads": labels.threads or None, "access": labels.access or None}


def span_columns(event: Interval | Point) -> Row:
    """Return the columns that an interval or a point has measured."""
    return {"elapsed_s": event.elapsed_s, "duration_s": event.duration_s, **(event.figures or {})}


class _Journal:
    """The events of one journal that belong in the tables, with its steps in the order of their numbers.

    The row of an interval says how its step ended, which may be known only days of intervals later. So the intervals
    wait in the `spool`, and only the other events are held in memory. `runners` are the journals of those who made the
    load, which for a total are its generators'.
    """

    def __init__(self, folder: Path, test: TestRecord, spool: IO[bytes]) -> None:
        self.folder = folder
        self.runners = [self]
        self.samples: list[Sample] = []
        self.errors = errors.StepErrors(test)
        # By step, and by whether only the intervals from the start of its measurement window on are taken.
        self._evenness: dict[tuple[int, bool], StepEvenness] = {}
        self._points: dict[tuple[int, str | None], Point] = {}
        self._spool, self._spooled = spool, 0
        steps: dict[int, StepStart] = {}
        for event in journals.read(folder):
            if isinstance(event, Interval):
                pickle.dump(event, spool)
                self._spooled += 1
                self.errors.add(event)
                if event.step in steps:
                    self._add_to_evenness(
                        steps[event.step], event, _find_interval_window(test, steps[event.step].phase)
                    )
            elif isinstance(event, Sample):
                self.samples.append(event)
            elif isinstance(event, StepStart) and not _is_surplus(test, event):
                steps[event.step] = event
                self.errors.begin(event)
            elif isinstance(event, Point):
                self._points[event.step, event.job] = event
        self.steps = dict(sorted(steps.items()))

    def _add_to_evenness(self, step: StepStart, interval: Interval, window: tuple[int, int] | None) -> None:
        is_in_window = (step.step, True) in self._evenness or (window and (interval.value or 0) >= window[0])
        for key in ((step.step, False), (step.step, True))[: 2 if is_in_window else 1]:
            if key not in self._evenness:
                self._evenness[key] = StepEvenness(step)
            self._evenness[key].add(interval)

    def measure_evenness(self, step: StepStart, job: str | None, *, in_window: bool = False) -> Row:
        """Return the consistency and the longest stall of a step, or of one of its jobs.

        A step that failed, or whose end was not recorded, has neither: it may have ended in a stall of any length.
        """
        key, point = (step.step, in_window), self.point(step)
        if key not in self._evenness or point.status == "failed" or not point.duration_s:
            return {CONSISTENCY: None, STALL: None}
        # A generator knows nothing of the window, and the total of several has only their longest latency.
        runners = [self] if in_window else [one for one in self.runners if key in one._evenness]
        stalls = [stall for one in runners for stall in one._evenness[key].find_stalls(job)]
        return {
            CONSISTENCY: self._evenness[key].find_consistency(point, job),
            STALL: evenness.combine_stalls(stalls),
        }

    def point(self, step: StepStart, job: str | None = None) -> Point:
        """Return how a step ended, or one of its jobs."""
        if point := self._points.get((step.step, job)):
            return point
        if job is None:
            return Point(step.time, step.step, "interrupted", ["the step's end was not recorded"])
        total = self.point(step)
        if not total.jobs:
            return replace(total, figures=None)
        own = total.jobs[job]
        return replace(total, figures=own.figures, cpu_pct=own.cpu_pct, duration_s=own.duration_s or total.duration_s)

    def count_bytes(self, step: StepStart, *, buffered: bool) -> DriveTraffic:
        """Return what a step's buffered jobs read and wrote, or its direct ones."""
        names = (name for name, labels in (step.jobs or {"": step.labels}).items() if labels.is_buffered == buffered)
        points = [self.point(step, name or None) for name in names]
        read, written = (
            round(sum(((one.figures or {}).get(column) or 0) * (one.duration_s or 0) for one in points))
            for column in ("read_bytes_per_s", "write_bytes_per_s")
        )
        return DriveTraffic(read, written)

    def intervals(self) -> Iterator[tuple[StepStart, Interval]]:
        offset = 0
        for _ in range(self._spooled):
            # Two tables may be reading at the same time.
            self._spool.seek(offset)
            interval = pickle.load(self._spool)
            offset = self._spool.tell()
            if step := self.steps.get(interval.step):
                yield step, interval

    def cpu_evidence(self, step: StepStart, job: str | None) -> Iterator[CpuEvidence]:
        """Yield what each runner that watched its CPUs saw of a job, or of each job."""
        for runner in (one for one in self.runners if step.step in one.steps):
            own = runner.steps[step.step]
            if host := runner.point(own).host:
                for name, labels in (own.jobs or {"": own.labels}).items():
                    if job in (None, name):
                        fio_pct = runner.point(own, name or None).cpu_pct
                        yield CpuEvidence(host.jobs[name], labels.threads, fio_pct, host.host_cpu_pct)

    def pcie_paths(self, step: StepStart) -> dict[str, PciePath]:
        hosts = (runner.point(step).host for runner in self.runners)
        return {drive: path for host in hosts if host for drive, path in host.paths.items()}

    def host_cpu_pct(self, start: float, end: float) -> float | None:
        """Return the host's use of its CPUs, from the samples that lie within this time."""
        first, last = (bisect.bisect(self.samples, time, key=lambda one: one.time) for time in (start, end))
        inside = (one for one in self.samples[first:last] if one.time - (one.duration_s or 0) >= start)
        shares = [one.host_cpu_pct for one in inside if one.host_cpu_pct is not None]
        return round(statistics.fmean(shares), 1) if shares else None


def _is_surplus(test: TestRecord, step: StepStart) -> bool:
    """Tell whether the step's round only kept the device loaded while the one before was judged."""
    result = test.phase_results.get(step.phase)
    return result is not None and not result.by_interval and step.round > result.window[1]


def _find_interval_window(test: TestRecord, phase: str) -> tuple[int, int] | None:
    result = test.phase_results.get(phase)
    if result and result.by_interval and result.variables and result.window[1]:
        return result.window
    return None


class _Overlap:
    """The times at which the tests beside one test ran. They share a host, and so their journals share a clock."""

    def __init__(self, run: RunFolder, manifest: Manifest, test: TestRecord) -> None:
        others = (one for test_id in test.together for one in manifest.attempts if one.id == test_id)
        self._loads = [(one.device, load) for one in others if (load := _find_activity(run.raw(one)))]

    def flows(self, start: float, end: float) -> Iterator[Flow]:
        """Yield the other tests' flows that reach into this time. Those of one test follow each other."""
        for _, load in self._loads:
            first = bisect.bisect(load.flows, start, key=lambda flow: flow.end)
            yield from load.flows[first : bisect.bisect(load.flows, end, key=lambda flow: flow.start)]

    def devices(self, start: float, end: float) -> list[str]:
        """Return the other devices that were under load for the whole of this time."""
        length = end - start
        needed = length - max(length * _MOST_MISSED_SHARE, min(_START_S, length / 2))
        return [device for device, load in self._loads if min(end, load.last) - max(start, load.first) >= needed]


class _Activity(NamedTuple):
    """A test had its device under load from its `first` step to its `last` interval, with these `flows` on PCIe."""

    first: float
    last: float
    flows: list[Flow]


def _find_activity(folder: Path) -> _Activity | None:
    path = folder / JOURNAL
    return _read_activity(folder, path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else None


@lru_cache(maxsize=1024)
def _read_activity(folder: Path, *_version: int) -> _Activity | None:
    first = last = None
    starts, flows = dict[int, float](), list[Flow]()
    for event in journals.read(folder):
        if isinstance(event, StepStart) and not event.skipped:
            first, starts[event.step] = event.time if first is None else first, event.time + (event.ramp_s or 0)
        elif isinstance(event, Point) and event.step in starts:
            flows += host_limits.list_flows(event, starts[event.step])
        elif isinstance(event, Interval):
            last = event.time
    return None if first is None or last is None else _Activity(first, last, flows)


class _Rows:
    """The rows of one journal, with a method for each table. A `generator` comes with the journal of the `total`."""

    def __init__(
        self,
        run: RunFolder,
        manifest: Manifest,
        test: TestRecord,
        journal: _Journal,
        overlap: _Overlap,
        generator: Generator | None = None,
        total: _Journal | None = None,
    ) -> None:
        self._test, self._journal, self._overlap, self._total = test, journal, overlap, total
        self._capacity = (test.generator_layout if generator else test.layout).capacity
        self._is_read_only = manifest.device_of(test).entry.read_only
        self._wants_responses = manifest.method_of(test).latency == RESPONSE
        self._conditions = test.all_conditions
        earlier = attempts.list_kept(manifest, test)
        self._other_devices = max(len(one.together) for one in (*earlier, test))
        self._earlier_rows = (row for one in earlier for row in read_rows(run, manifest, one, "averages"))
        # A generator has only its own part of a link's traffic.
        self._reaches_drives = generator is None and test.engine != "null"
        self._identity: Row = {**manifest.identity_of(test)}
        # The record of an import only has stand-ins for these.
        if test.method != IMPORTED:
            self._identity.update(shortened=test.shortened, data=test.data, capacity_bytes=self._capacity)
            self._identity["engine"] = generator.engine if generator else test.engine
        if test.generators:
            transports = dict.fromkeys(one.transport for one in ([generator] if generator else test.generators))
            self._identity["transport"] = "+".join(filter(None, transports)) or None
            self._identity["generator"] = generator.name if generator else TOTAL

    def points(self) -> Iterator[Row]:
        for _, row in self._point_rows:
            yield row

    def intervals(self) -> Iterator[Row]:
        written, total = {}, 0.0
        for step in self._journal.steps.values():
            written[step.step] = total
            total += self._drive_writes(self._journal.point(step))
        for step, interval in self._journal.intervals():
            written[step.step] += self._drive_writes(interval)
            row = {**self._base(step), **span_columns(interval), "time": time_of_event(interval)}
            row["together"] = (
                ", ".join(self._overlap.devices(interval.time - interval.duration_s, interval.time)) or None
            )
            row["in_result"] = self._counts(step, interval) and row["status"] == "ok"
            row["drive_writes"] = round(written[step.step], 6) if self._capacity else None
            yield row
            for job, own in sorted((interval.jobs or {}).items()):
                of_job = {**step_columns(step, job), "timing": self._timing(step, job)}
                yield {**row, **dict.fromkeys(interval.figures), **of_job, **own.figures}

    def averages(self) -> Iterator[Row]:
        """Yield a row for each measured load, with its figures over the measurement window."""
        # An import measured each load once, and has no windows.
        if self._test.method == IMPORTED:
            yield from self.points()
            return
        loads: dict[tuple[str, int, Value], list[Row]] = {}
        for step, row in self._point_rows:
            if self._counts(step):
                loads.setdefault((step.phase, step.slot, row["job"]), []).append(row)
        for (phase, _, job), rows in loads.items():
            done = [row for row in rows if row["in_result"]]
            parts, window = done, (done[0]["round"], done[-1]["round"]) if done else (None, None)
            error, worst = errors.combine_rounds(done), evenness.combine_rounds(done)
            if done and (judged := _find_interval_window(self._test, phase)):
                own = (row for row in self.intervals() if (row["phase"], row["job"]) == (phase, job))
                parts, window = [row for row in own if row["in_result"]], judged
                error = None  # A window has too few intervals to tell it.
                step = next(step for step, row in self._point_rows if row is done[-1])
                worst = self._journal.measure_evenness(
                    step, str(job) if job not in (None, TOTAL) else None, in_window=True
                )
            row = {**(done[-1] if done else rows[0]), **_combine(parts), **worst, ERROR: error}
            if done and self._test.together:
                # The round with the fewest others beside it stands for the window.
                row["together"] = min((one["together"] for one in parts), key=lambda names: len(str(names or "")))
            yield {**row, "window_start": window[0], "window_end": window[1]}

    def telemetry(self) -> Iterator[Row]:
        """`elapsed_s` counts from the test's first step. The drives' samples are the test's own, and no generator's."""
        run = [step for step in self._journal.steps.values() if not step.skipped]
        starts, times_earlier = [step.time for step in run], migrations.times_earlier_samples(run)
        for sample in self._journal.samples:
            if self._total and sample.drive:
                continue
            begun = bisect.bisect(starts, sample.time)
            elapsed_s = round(sample.time - starts[0], 3) if begun or times_earlier else None
            place: Row = {"time": time_of_event(sample), "elapsed_s": elapsed_s}
            yield {**self._identity, **vars(sample), **place, "phase": run[begun - 1].phase if begun else None}

    def histograms(self) -> Iterator[Row]:
        for step in self._journal.steps.values():
            if step.phase.startswith(HISTOGRAM_PHASE) and self._journal.point(step).status == "ok":
                for one in read_bins(self._journal.folder, step.step):
                    yield {**self._base(step), "time": time_of_event(step), **one}

    @cached_property
    def _point_rows(self) -> list[tuple[StepStart, Row]]:
        """Return the row of each step, and after it those of its jobs in the order of their names."""
        steps = self._journal.steps.values()
        unwritten, written = Unwritten(steps, self._capacity, self._test.unwritten_at_first), 0.0
        preparations = attempts.describe_preparations(self._test, steps) if self._test.method != IMPORTED else {}
        found = []
        for step in steps:
            total = self._journal.point(step)
            rows = {job: self._point_row(step, job) for job in (None, *sorted(step.jobs or {}))}
            if total.cautions is None:
                if total.figures:
                    written += self._drive_writes(total)
                    unwritten.take(step, total)
                self._assess_step(step, rows, unwritten, written)
            found += [(step, {**row, "preparation": preparations.get(step.step)}) for row in rows.values()]
        return found

    @cached_property
    def _cautions_of_peaks(self) -> dict[tuple[Value, Value], list[str]]:
        """Return their codes by load and job. It begins with the loads of earlier attempts."""
        rows = (row for row in self._earlier_rows if row["status"] == "ok")
        return {(row["load"], row["job"]): str(row["cautions"] or "").split() for row in rows}

    def _point_row(self, step: StepStart, job: str | None) -> Row:
        """Return what the journal itself says of a step, or of one of its jobs."""
        point = self._journal.point(step, job)
        row = {**self._base(step, job), **span_columns(point), "time": time_of_event(step), "together": step.together}
        row.update(_note_columns(cautions.Note("; ".join(point.notes), point.cautions or [])))
        row["in_result"] = self._counts(step) and point.status == "ok"
        row.update(self._journal.measure_evenness(step, job))
        if point.figures:
            row.update(cpu_pct=point.cpu_pct, depth_achieved=round(caution_rules.depth_achieved(point), 2) or None)
            row[ERROR] = self._journal.errors.find(step, self._journal.point(step), job)
        if job is None and point.drive_traffic and point.duration_s:
            reached = (point.drive_traffic.read_bytes, point.drive_traffic.written_bytes)
            row.update({name: round(size / point.duration_s) for name, size in zip(OF_THE_DRIVE, reached, strict=True)})
        return row

    def _assess_step(self, step: StepStart, rows: dict[str | None, Row], unwritten: Unwritten, written: float) -> None:
        """Add to a step's rows what follows from the rest of its test, and the cautions on them."""
        point, shared = self._journal.point(step), Row()
        remarks, on_all = [*point.notes, *filter(None, [step.labels.note])], list[Caution]()
        if self._total is None:
            shared["start_spread_ms"] = step.lateness_ms
            on_all += caution_rules.check_start(step.lateness_ms)
        elif point.status == "ok" and self._total.point(step).status != "ok":
            shared["in_result"] = False
            remarks.append("another generator did not finish this step, so the load was less than asked")
        on_all += host_limits.check_errors(self._journal.pcie_paths(step))
        found: dict[str | None, list[Caution]] = {}
        if point.figures:
            shared["drive_writes"] = round(written, 6)
            on_all += caution_rules.check_attempt(self._test, step.labels)
            found = {job: self._assess_load(step, job, row, unwritten) for job, row in rows.items()}
            found[None] = caution_rules.add_jobs(found[None], {job: own for job, own in found.items() if job})
        for job, row in rows.items():
            row.update(shared, **_note_columns(cautions.note(remarks, [*on_all, *found.get(job, [])])))

    def _assess_load(self, step: StepStart, job: str | None, row: Row, unwritten: Unwritten) -> list[Caution]:
        """Add to the row of a measured point how well its load was sustained, and return the cautions on it."""
        labels = step.jobs[job] if job and step.jobs else step.labels
        point, step_s = self._journal.point(step, job), self._journal.point(step).duration_s or 0.0
        start = step.time + (step.ramp_s or 0)
        beside = self._overlap.devices(start, start + step_s)
        moved, paths = self._journal.point(step).figures or {}, self._journal.pcie_paths(step)
        others = host_limits.sum_flows(self._overlap.flows(start, start + step_s), start, start + step_s)
        around = caution_rules.Circumstances(
            is_total=bool(step.jobs) and job is None,
            step_s=step_s,
            wants_responses=self._wants_responses,
            steady=self._verdicts(step)["steady"],
            other_devices=self._other_devices,
            loaded_devices=len(beside),
            sampled_cpu_pct=self._journal.host_cpu_pct(step.time, step.time + step_s),
            cpus=list(self._journal.cpu_evidence(step, job)),
            links=host_limits.measure_links(moved, paths, self._conditions, others) if self._reaches_drives else [],
            unwritten_pct=None if self._is_read_only else unwritten.percent(labels),
            # While a generator waits, the others keep the device loaded.
            waited_ms=None if self._total else point.waited_ms,
            has_an_error=row[ERROR] is not None,
            has_missed_swings=self._journal.errors.has_missed_swings(step, self._journal.point(step)),
            drive_traffic=self._journal.point(step).drive_traffic,
            buffered=self._journal.count_bytes(step, buffered=True),
            direct=self._journal.count_bytes(step, buffered=False),
        )
        row.update(depth_achieved=round(caution_rules.depth_achieved(point), 2), together=", ".join(beside) or None)
        row.update(
            host_limits.columns(around.cpus, around.sampled_cpu_pct, around.links), unwritten_pct=around.unwritten_pct
        )
        found, cell = caution_rules.assess_load(labels, point, around), step.labels.cell
        if cell and not step.labels.rate:
            self._cautions_of_peaks[cell.describe(), row["job"]] = [one.code for one in found]
        elif cell and str(step.labels.rate).endswith("%"):
            found += host_limits.check_peak(self._cautions_of_peaks.get((cell.describe(), row["job"]), []))
        return found

    def _base(self, step: StepStart, job: str | None = None) -> Row:
        own = {"status": self._journal.point(step, job).status, "timing": self._timing(step, job)}
        return {**self._identity, **step_columns(step, job), **self._verdicts(step), **own}

    def _timing(self, step: StepStart, job: str | None) -> str | None:
        is_measured = caution_rules.has_response_times(self._journal.point(step, job))
        return RESPONSE if is_measured and self._wants_responses else None

    def _verdicts(self, step: StepStart) -> dict[str, bool | None]:
        """Return the columns `steady` and `saturated`. They are the test's, unless the step's load was judged apart."""
        test, labels = self._test, step.labels
        is_apart = labels.precedes_preconditioning or labels.is_unsettled or labels.follows_trims
        # That a drive was not saturated stays true, whatever is done to it next.
        has_lapsed = labels.precedes_preconditioning or (is_apart and test.saturated)
        steady, saturated = None if is_apart else test.steady, None if has_lapsed else test.saturated
        judged_in = labels.settled_in or step.phase
        if (result := test.phase_results.get(judged_in)) and test.stop_rules[judged_in].of_one_load:
            steady = all(variable.steady for variable in result.variables.values())
        return {"steady": steady, "saturated": saturated}

    def _counts(self, step: StepStart, interval: Interval | None = None) -> bool:
        """Tell whether a step, or an interval of it, is part of the result."""
        result = self._test.phase_results.get(step.phase)
        if not step.labels.measured or (step.phase in self._test.stop_rules and result is None):
            return False
        if interval and (window := _find_interval_window(self._test, step.phase)):
            return (interval.value or 0) >= window[0]
        return result is None or result.by_interval or step.round >= result.window[0]

    def _drive_writes(self, event: Interval | Point) -> float:
        rate = (event.figures or {}).get("write_bytes_per_s")
        return rate * (event.duration_s or 0) / self._capacity if rate and self._capacity else 0.0


def _note_columns(note: cautions.Note) -> Row:
    return {"notes": note.text or None, "cautions": " ".join(note.codes) or None}


def _combine(rows: list[Row]) -> Row:
    """Return the figures of a measurement window. Maxima are the highest of the rows', and others their plain mean.

    A percentile that one of the rows had too few I/Os for is empty, since that row would have been among the worst.
    """
    combined: Row = {}
    for column in _AVERAGED:
        if values := [value for row in rows if isinstance(value := row.get(column), int | float)]:
            combined[column] = max(values) if column.endswith("_max_us") else round(statistics.fmean(values), 4)
    for column, mean in _MEANS_OF_PERCENTILES.items():
        if any(row.get(column) is None and row.get(mean) is not None for row in rows):
            combined[column] = None
    durations = [value for row in rows if isinstance(value := row["duration_s"], int | float)]
    return {**combined, "duration_s": round(sum(durations), 6) if durations else None}


def read_bins(folder: Path, step: int) -> Iterator[Row]:
    """Yield the rows of a step's histogram, or nothing if fio's output has not come home whole."""
    counts: Counter[int] = Counter()
    for path in folder.glob(f"*{step}-{HISTOGRAM_PHASE}*.json"):
        if path.name.partition("-")[0].lstrip("0") == str(step):
            try:
                job = output.parse(path.read_text(encoding="utf-8")).document["jobs"][0]
            except LabError:
                return
            for direction in metrics.DIRECTIONS:
                for nanoseconds, count in groups.tally(job[direction]).bins.items():
                    counts[round(math.log10(max(1, nanoseconds)) * _BINS_A_DECADE)] += count
    for place in sorted(counts):
        yield {"bin": place, "latency_us": float(f"{10 ** (place / _BINS_A_DECADE - 3):.5g}"), "ios": counts[place]}
