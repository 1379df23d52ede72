"""The journal of a test with generators, made from theirs. Histograms are merged, and the total is judged."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from ...module_utils.fio import metrics
from ...module_utils.fio.metrics import Traffic
from ...module_utils.runner import journal
from ...module_utils.runner.journal import Record
from ...module_utils.runner.phase_tracker import PhaseTracker
from ...module_utils.schema.spec import Phase
from ...module_utils.system import atomic
from ..runs.folder import RunFolder
from ..runs.test_record import TestRecord

_NEVER = {"status": "failed", "notes": ["it has no result for this step"]}


class _Part:
    """One generator's journal, by step."""

    def __init__(self, name: str, records: Iterator[Record]) -> None:
        self.name = name
        self.steps: dict[int, Record] = {}
        self.points: dict[int, Record] = {}
        self.intervals: dict[int, list[Record]] = {}
        self.telemetry: list[Record] = []
        self.transport: str | None = None
        self.last: Record = {}
        for self.last in records:
            record = self.last
            self.transport = record.get("transport") or self.transport
            if record["kind"] == "interval":
                self.intervals.setdefault(record["step"], []).append({**record, "figures": None})
            elif record["kind"] == "telemetry" and record["drive"]:
                self.telemetry.append(record)
            elif record["kind"] in ("step", "point"):
                (self.steps if record["kind"] == "step" else self.points)[record["step"]] = record


def write_journal(run: RunFolder, test: TestRecord) -> None:
    """Write the journal of the generators' total.

    Its times are by the first generator's clock. Each generator's `transport` is noted too.
    """
    parts = [_Part(one.name, journal.read(run.raw(test, one))) for one in test.generators]
    for generator, part in zip(test.generators, parts, strict=True):
        generator.transport = part.transport
    run.raw(test).mkdir(parents=True, exist_ok=True)
    with atomic.replacing(run.raw(test) / journal.NAME) as stream:
        stream.writelines(json.dumps(record) + "\n" for record in parts[0].telemetry)
        for number in sorted({number for part in parts for number in part.steps}):
            stream.writelines(json.dumps(record) + "\n" for record in _step(test, parts, number))
        if end := _end(test, parts):
            stream.write(json.dumps(end) + "\n")


def _step(test: TestRecord, parts: list[_Part], number: int) -> Iterator[Record]:
    steps = [part.steps[number] for part in parts if number in part.steps]
    first, phase = steps[0], steps[0]["phase"]
    labels = {key: first["labels"][key] * len(parts) for key in ("threads", "range_bytes")}
    lateness = [step["lateness_ms"] for step in steps if step.get("lateness_ms") is not None]
    spread = max(lateness) if len(lateness) == len(parts) else None
    yield {**first, "labels": {**first["labels"], **labels, "seed": None}, "lateness_ms": spread}
    judging = test.judging.get(phase)
    tracker = PhaseTracker(Phase(phase, []), judging, test.layout.capacity) if judging else None
    for interval in _intervals([part.intervals.get(number, []) for part in parts]):
        judged = {"value": tracker.take_interval(interval["figures"], interval["duration_s"], 0)} if tracker else {}
        yield {**interval, **judged}
    point = _point({part.name: part.points.get(number, _NEVER) for part in parts}, first["labels"]["covers_range"])
    yield {"kind": "point", "time": first["time"], "step": number, **point}
    if tracker and point["status"] == "ok":
        yield {"kind": "verdict", "time": first["time"], "phase": phase, **tracker.record()}


def _intervals(each: list[list[Record]]) -> Iterator[Record]:
    """Yield the total's intervals.

    A stall can give one generator a longer row, so the total has rows only where all of them end one.
    """
    queues = [list(reversed(records)) for records in each]
    for boundary in sorted(set.intersection(*({record["boundary"] for record in records} for records in each))):
        spans: list[list[Record]] = [[] for _ in queues]
        for queue, span in zip(queues, spans, strict=True):
            while queue and queue[-1]["boundary"] <= boundary:
                span.append(queue.pop())
        lengths = [sum(record["duration_s"] for record in span) for span in spans]
        shares = [
            (one, one["duration_s"] / length) for span, length in zip(spans, lengths, strict=True) for one in span
        ]
        place = {key: spans[0][-1][key] for key in ("kind", "time", "step", "elapsed_s")}
        yield {**place, "duration_s": round(lengths[0], 6), "figures": _sum(shares)}


def _point(points: dict[str, Record], ends_by_size: bool) -> dict[str, Any]:
    notes = [f"{name}: {note}" for name, point in points.items() for note in point["notes"]]
    statuses = {point["status"] for point in points.values()}
    if statuses != {"ok"}:
        has_run = any(point is not _NEVER and point["status"] != "skipped" for point in points.values())
        return {
            "status": ("failed" if "failed" in statuses else "interrupted") if has_run else "skipped",
            "notes": notes,
        }
    longest = max(points.values(), key=lambda point: point["duration_s"])
    # Generators that end by size do not all run for the whole time.
    shares = [
        (point, point["duration_s"] / longest["duration_s"] if ends_by_size else 1.0) for point in points.values()
    ]
    return {
        **{key: longest[key] for key in ("status", "elapsed_s", "duration_s")},
        "notes": notes,
        "figures": _sum(shares),
        "cpu_pct": max(point["cpu_pct"] or 0 for point in points.values()),
        "waited_ms": min(point["waited_ms"] or 0 for point in points.values()),
    }


def _sum(shares: list[tuple[Record, float]]) -> metrics.Figures:
    """Return the figures of the records together, each weighted by its share.

    A journal of format 1 has the reads and the writes, and no syncs.
    """
    sides = [Traffic(), Traffic(), Traffic()]
    for record, share in shares:
        for index, packed in enumerate(record["traffic"]):
            sides[index] += Traffic.unpacked(packed).scaled(share)
    return metrics.of_all(*sides)


def _end(test: TestRecord, parts: list[_Part]) -> Record | None:
    """Return the total's last record, or None if no generator has ended, as when their host went down."""
    ends = {part.name: part.last for part in parts if part.last.get("kind") == "end"}
    if not ends:
        return None
    vanished = [f"{part.name} did not {'finish' if part.last else 'start'}" for part in parts if part.name not in ends]
    failures = [f"{name}: {end['reason']}" for name, end in ends.items() if end["status"] == "failed"]
    worst = max(ends.values(), key=lambda end: end["status"] != "ok")  # Of equals the first, which watches the drives.
    outcome = {"status": "failed", "reason": "; ".join([*vanished, *failures])} if vanished or failures else {}
    if outcome and test.reason and not all(part.last for part in parts):
        outcome["reason"] = test.reason
    return {**worst, "time": next(iter(ends.values()))["time"], **outcome}
