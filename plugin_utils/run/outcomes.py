"""What a test's journals say of the test as a whole, and the journal of its generators' total."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ...module_utils.fio import metrics
from ...module_utils.fio.metrics import Traffic
from ...module_utils.runner import journal
from ...module_utils.runner.phase_tracker import PhaseTracker
from ...module_utils.runner.workdir import JOURNAL
from ...module_utils.schema.cpus import CpuSetup
from ...module_utils.schema.events import (
    Damaged,
    End,
    Event,
    Figures,
    Health,
    Interval,
    JobFigures,
    PassEnd,
    Point,
    Progress,
    Sample,
    Start,
    Status,
    SteadyStateResult,
    StepStart,
    Verdict,
)
from ...module_utils.schema.integrity import WrongData
from ...module_utils.schema.labels import Cell, Labels
from ...module_utils.schema.spec import Phase
from ...module_utils.steady_state import SATURATED
from ...module_utils.swings import find_largest
from ...module_utils.system import atomic
from . import journals
from .folder import RunFolder
from .host_record import HostReader
from .soundness import SoundnessReader
from .test_record import TestRecord


def read(run: RunFolder, test: TestRecord) -> None:
    """Put a test's status, verdicts and writes in its record, however far its journal got."""
    last, has_measured_writes, written = None, False, 0.0
    measured: dict[int, bool] = {}
    ramps_s: dict[int, float] = {}
    cells: dict[int, Cell] = {}
    soundness, host = SoundnessReader(test.earlier.unclosed if test.earlier else None), HostReader()
    for last in journals.read(run.raw(test)):
        soundness.take(last)
        host.take(last)
        if isinstance(last, Point) and last.ending:
            test.swings_of_steps = find_largest([test.swings_of_steps, last.ending.swings])
        if isinstance(last, Verdict):
            test.phase_results[last.phase] = last.result
        elif isinstance(last, Interval):
            written += (last.figures["write_bytes_per_s"] or 0) * (last.duration_s + ramps_s.pop(last.step, 0))
        elif isinstance(last, Sample) and last.throttled:
            test.throttled = True
        elif isinstance(last, StepStart):
            ramps_s[last.step], measured[last.step] = last.ramp_s or 0, last.labels.measured
            cells |= _unusual_cell(last)
        elif isinstance(last, Point) and measured.get(last.step) and last.figures and last.figures["write_iops"]:
            has_measured_writes = True
    test.written_bytes, test.cells = round(written) + soundness.written_bytes, cells
    test.integrity, test.health = soundness.integrity, soundness.list_health()
    test.media_errors = soundness.count_media_errors()
    host.describe_in(test)
    _set_verdicts(test, has_measured_writes=has_measured_writes)
    _set_status(test, last)
    test.final_state = last.final_state if isinstance(last, End) else test.final_state


def _unusual_cell(step: StepStart) -> dict[int, Cell]:
    """Return a matrix's cell by the number of its step, unless its labels imply it."""
    labels = step.labels
    implied = Cell.implied_by(step.phase, labels.workload, labels.threads, labels.queue_depth)
    return {step.step: labels.cell} if labels.cell and (step.jobs or labels.cell != implied) else {}


def _set_verdicts(test: TestRecord, *, has_measured_writes: bool) -> None:
    results = [result for phase, result in test.phase_results.items() if not test.stop_rules[phase].of_one_load]
    test.verdict = headline([verdict for one in results for verdict in reversed(one.variables.values())])
    unjudged = SteadyStateResult(False, SATURATED) if has_measured_writes else None
    if test.reused and test.steady:
        unjudged = test.reused.saturation
    regained = (result for phase, result in test.phase_results.items() if test.stop_rules[phase].regains)
    if test.as_left and all(verdict.steady for result in regained for verdict in result.variables.values()):
        unjudged = test.as_left.saturation or unjudged
    test.saturation = headline([one.saturation for one in results if one.saturation]) or unjudged


def headline(verdicts: list[SteadyStateResult]) -> SteadyStateResult | None:
    """Return the first verdict that failed, or else the last."""
    return next((verdict for verdict in verdicts if not verdict.steady), verdicts[-1]) if verdicts else None


def _set_status(test: TestRecord, last: Event | None) -> None:
    if test.faults:
        test.status, test.reason = "failed", "; ".join(f"{one.drive} {one.text}" for one in test.faults)
    elif isinstance(last, End) and test.rebooted and last.status != "ok" and not test.is_inconclusive:
        test.status = "interrupted"
    elif isinstance(last, End):
        test.status, test.reason, test.limit = last.status, last.reason, last.limit
    elif last or not test.is_over:
        test.status, test.reason = "interrupted", test.reason or "the runner ended without finishing the test"
    if last:
        test.ended = journals.time_of_event(last)


# The journal of a test with generators, made from theirs. Histograms are merged, and the total is judged.


class _Part:
    """One generator's journal, by step."""

    def __init__(self, name: str, events: Iterable[Event]) -> None:
        self.name = name
        self.steps: dict[int, StepStart] = {}
        self.points: dict[int, Point] = {}
        self.intervals: dict[int, list[Interval]] = {}
        self.readings: list[Sample | Health] = []
        self.soundness = SoundnessReader()
        self.transport: str | None = None
        self.cpu_setup: CpuSetup | None = None
        self.last: Event | None = None
        for event in events:
            self.last = event
            self.soundness.take(event)
            if isinstance(event, Start):
                self.cpu_setup = event.cpu_setup
            if isinstance(event, Start | End):
                self.transport = event.transport or self.transport
            elif isinstance(event, Interval):
                # The total is made from the traffic, so the figures need not take up memory.
                self.intervals.setdefault(event.step, []).append(replace(event, figures={}))
            elif isinstance(event, Sample | Health) and event.drive:
                self.readings.append(event)
            elif isinstance(event, StepStart):
                self.steps[event.step] = event
            elif isinstance(event, Point):
                self.points[event.step] = event


def write_journal(run: RunFolder, test: TestRecord) -> None:
    """Write the journal of the generators' total.

    Its times are by the first generator's clock. Each generator's `transport` is noted too. The first one's
    CPUs stand for all, and it alone reads the drives' PCIe paths.
    """
    parts = [_Part(one.name, journals.read(run.raw(test, one))) for one in test.generators]
    for generator, part in zip(test.generators, parts, strict=True):
        generator.transport = part.transport
    test.cpu_setup = parts[0].cpu_setup
    run.raw(test).mkdir(parents=True, exist_ok=True)
    with atomic.replacing(run.raw(test) / JOURNAL) as stream:
        stream.writelines(map(journal.line_of, parts[0].readings))
        for number in sorted({number for part in parts for number in part.steps}):
            stream.writelines(map(journal.line_of, _step(test, parts, number)))
        stream.writelines(map(journal.line_of, _integrity(parts)))
        if end := _end(test, parts):
            stream.write(journal.line_of(end))


def _integrity(parts: list[_Part]) -> Iterator[Event]:
    """Yield what all generators found in their own targets."""
    records = [part.soundness.integrity for part in parts if part.soundness.integrity]
    if not records:
        return
    time = max(part.last.time for part in parts if part.last)
    yield Progress(time, "all", "done", sum(part.soundness.written_bytes for part in parts))
    yield from (PassEnd(time, result) for record in records for result in record.passes)
    if found := [record.wrong_data for record in records if record.wrong_data]:
        counts = sum((Counter(one.counts) for one in found), Counter[str]())
        blocks = [block for one in found for block in one.blocks]
        yield Damaged(time, WrongData(found[0].during, dict(counts), blocks, all(one.is_complete for one in found)))


def _step(test: TestRecord, parts: list[_Part], number: int) -> Iterator[Event]:
    steps = [part.steps[number] for part in parts if number in part.steps]
    first = steps[0]
    jobs = {name: _multiply_labels(labels, len(parts)) for name, labels in first.jobs.items()} if first.jobs else None
    lateness = [step.lateness_ms for step in steps if step.lateness_ms is not None]
    spread = max(lateness) if len(lateness) == len(parts) else None
    skipped = all(step.skipped for step in steps)
    yield replace(
        first, labels=_multiply_labels(first.labels, len(parts)), jobs=jobs, lateness_ms=spread, skipped=skipped
    )
    stop_rule = test.stop_rules.get(first.phase)
    tracker = PhaseTracker(Phase(first.phase, []), stop_rule, test.layout.capacity) if stop_rule else None
    for interval in _intervals([part.intervals.get(number, []) for part in parts]):
        value = tracker.take_interval(interval.figures, interval.duration_s, 0) if tracker else None
        yield replace(interval, value=value)
    point = _point(first, parts)
    yield point
    if tracker and point.status == "ok":
        yield Verdict(first.time, first.phase, tracker.result())


def _multiply_labels(each: Labels, generators: int) -> Labels:
    return replace(each, threads=each.threads * generators, range_bytes=each.range_bytes * generators, seed=None)


def _intervals(each: list[list[Interval]]) -> Iterator[Interval]:
    """Yield the total's intervals.

    A stall can give one generator a longer row, so the total has rows only where all of them end one.
    """
    queues = [list(reversed(intervals)) for intervals in each]
    for boundary in sorted(set.intersection(*({one.boundary or 0 for one in intervals} for intervals in each))):
        spans: list[list[Interval]] = [[] for _ in queues]
        for queue, span in zip(queues, spans, strict=True):
            while queue and (queue[-1].boundary or 0) <= boundary:
                span.append(queue.pop())
        lengths = [sum(one.duration_s for one in span) for span in spans]
        shares = [(one, one.duration_s / length) for span, length in zip(spans, lengths, strict=True) for one in span]
        last = spans[0][-1]
        yield Interval(
            last.time, last.step, last.elapsed_s, round(lengths[0], 6), _sum(shares), jobs=_sum_by_job(shares)
        )


def _point(step: StepStart, parts: list[_Part]) -> Point:
    never = Point(step.time, step.step, "failed", ["it has no result for this step"])
    points = [part.points.get(step.step, never) for part in parts]
    notes = [f"{part.name}: {note}" for part, point in zip(parts, points, strict=True) for note in point.notes]
    statuses = {point.status for point in points}
    if statuses != {"ok"}:
        status: Status = "failed" if "failed" in statuses else "interrupted"
        has_run = any(point is not never and point.status != "skipped" for point in points)
        return Point(step.time, step.step, status if has_run else "skipped", notes)
    longest = max(points, key=lambda point: point.duration_s or 0)
    shares = [(point, 1.0) for point in points]
    if step.labels.covers_range and longest.duration_s:
        # Generators that end by size do not all run for the whole time.
        shares = [(point, (point.duration_s or 0) / longest.duration_s) for point in points]
    return replace(
        longest,
        time=step.time,
        notes=notes,
        figures=_sum(shares),
        cpu_pct=max(point.cpu_pct or 0 for point in points),
        waited_ms=min(point.waited_ms or 0 for point in points),
        traffic=None,
        responses=None,
        clock_set_s=next((point.clock_set_s for point in points if point.clock_set_s), None),
        host=points[0].host,
        jobs=_sum_by_job(shares),
    )


def _sum_by_job(shares: Sequence[tuple[Interval | Point, float]]) -> dict[str, JobFigures] | None:
    by_name: dict[str, list[tuple[JobFigures, float]]] = {}
    for event, share in shares:
        for name, job in (event.jobs or {}).items():
            by_name.setdefault(name, []).append((job, share))
    return {
        name: JobFigures(_sum(own), cpu_pct=max((job.cpu_pct for job, _ in own if job.cpu_pct), default=None))
        for name, own in by_name.items()
    } or None


def _sum(shares: Sequence[tuple[Interval | Point | JobFigures, float]]) -> Figures:
    """Return the figures of the events together, each weighted by its share."""
    figures = metrics.compute_figures(*_sum_packed((event.traffic, share) for event, share in shares))
    if all(event.responses for event, _ in shares):
        figures |= metrics.response_figures(_sum_packed((event.responses, share) for event, share in shares))
    return figures


def _sum_packed(shares: Iterable[tuple[list[str] | None, float]]) -> metrics.Sides:
    sides = [Traffic()] * len(metrics.Sides._fields)
    for each, share in shares:
        for index, packed in enumerate(each or ()):
            sides[index] += Traffic.unpacked(packed).scaled(share)
    return metrics.Sides(*sides)


def _end(test: TestRecord, parts: list[_Part]) -> End | None:
    """Return the total's last event, or None if no generator has ended, as when their host went down."""
    ends = {part.name: part.last for part in parts if isinstance(part.last, End)}
    if not ends:
        return None
    vanished = [f"{part.name} did not {'finish' if part.last else 'start'}" for part in parts if part.name not in ends]
    failures = [f"{name}: {end.reason}" for name, end in ends.items() if end.status == "failed"]
    worst = max(ends.values(), key=lambda end: end.status != "ok")  # Of equals the first, which watches the drives.
    limit = next((end.limit for end in ends.values() if end.limit), None)
    total = replace(worst, time=next(iter(ends.values())).time, limit=limit)
    if not vanished and not failures:
        return total
    is_explained = test.reason and not all(part.last for part in parts)
    return replace(total, status="failed", reason=test.reason if is_explained else "; ".join([*vanished, *failures]))
