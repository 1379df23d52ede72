"""Reading fio's logs of bandwidth, IOPS and latency into the intervals of the steps that wrote them.

Logs without such a step make steps of their own.
"""

from __future__ import annotations

import itertools
import re
import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ...module_utils.fio.metrics import DIRECTIONS
from ...module_utils.schema.errors import LabError
from ...module_utils.schema.events import Figures, Interval, Point
from .. import cautions
from .files import LOG_NAME, Found
from .labels import UNLABELLED
from .steps import ImportedPoint, ImportedStep

_KINDS = ("iops", "bw", "lat")
_UNUSED = "it has only a part of the latency, and the log of total latency is the one that is read"
_UNKNOWN_UNIT = "its latencies are in microseconds before fio 3, and nothing tells the version; import its output too"
_FIRST_WITH_NANOSECONDS = (2, 99)
_SAMPLED_LINES = 200
_EPOCH_MS = 10**11
_MOST_INTERVALS = 10**6
# Old versions sample their rates twice a second, and give those lines a block size as they do a single I/O.
_SLOWEST_IO_MS = 400


class LogLine(NamedTuple):
    time_ms: int
    value: int
    direction: int
    size: int
    has_priority: bool


@dataclass(frozen=True)
class Log:
    """One file. With `window_ms`, each line is the mean of so long, and otherwise a single I/O."""

    path: Path
    kind: str
    thread: int | None
    window_ms: int | None
    first: LogLine

    @classmethod
    def open(cls, path: Path, kind: str, thread: int | None) -> Log:
        lines = list(itertools.islice(_lines(path), _SAMPLED_LINES))
        if not lines:
            raise LabError("it is empty")
        times = [line.time_ms for line in lines if line.direction == lines[0].direction]
        gaps = [after - before for before, after in itertools.pairwise(times) if after >= before]
        gap_ms = _usual_gap_ms(gaps or [times[0] if times[0] < _EPOCH_MS else 1000])
        is_of_ios = lines[0].size and (kind == "lat" or gap_ms < _SLOWEST_IO_MS or lines[0].value == 1)
        window_ms = max(1, round(gap_ms, -1) if gap_ms >= 50 else gap_ms)
        return cls(path, kind, thread, None if is_of_ios else window_ms, lines[0])


def attach(steps: list[ImportedStep], found: Found) -> list[ImportedStep]:
    """Give the steps their intervals, and return the steps that logs make alone."""
    writers: dict[tuple[Path | None, str], list[ImportedStep]] = defaultdict(list)
    for step in sorted(steps, key=lambda step: step.time or 0):
        for name in step.logs:
            writers[step.source.parent, name].append(step)
            writers[None, name].append(step)
    alone: dict[tuple[Path, str], ImportedStep] = {}
    owned: dict[int, tuple[ImportedStep, list[Log]]] = {}
    for path in found.logs:
        if not (parts := LOG_NAME.fullmatch(path.name)) or parts["kind"] not in _KINDS:
            found.left_out[path] = _UNUSED
            continue
        name, thread = parts["name"], int(parts["thread"]) if parts["thread"] else None
        try:
            log = Log.open(path, parts["kind"], thread)
        except (LabError, OSError) as error:
            found.leave_out(path, str(error))
            continue
        owner = _owner(writers, path.parent, name, thread)
        owner = owner or alone.setdefault((path.parent, name), ImportedStep(path, name, _average([])))
        owned.setdefault(id(owner), (owner, []))[1].append(log)
    for step, own in owned.values():
        step.intervals = _intervals(step, own, found)
        if not step.intervals:
            found.left_out |= {log.path: found.left_out.get(log.path, "it covers no time") for log in own}
    for step in alone.values():
        step.total = _average(step.intervals)
    return [step for step in alone.values() if step.intervals]


def _owner(
    writers: dict[tuple[Path | None, str], list[ImportedStep]], folder: Path, name: str, thread: int | None
) -> ImportedStep | None:
    """Return the step that wrote a log. A run replaces the logs of earlier ones, so it is the latest that can have."""
    anywhere = writers.get((None, name), [])
    is_of_one_file = bool(anywhere) and anywhere[0].source == anywhere[-1].source
    candidates = writers.get((folder, name)) or (anywhere if is_of_one_file else [])
    if len(candidates) == 1:
        return candidates[0]
    return next((step for step in reversed(candidates) if thread in (step.logs[name] or ())), None)


def _intervals(step: ImportedStep, own: list[Log], found: Found) -> list[Interval]:
    version = re.match(r"(\d+)\.(\d+)", step.version)
    is_old = bool(version) and tuple(map(int, version.groups() if version else ())) < _FIRST_WITH_NANOSECONDS
    sums = _LogSums(own, ns_in_unit=1000 if is_old else 1)
    for log in own:
        try:
            if log.kind == "lat" and not version and not log.first.has_priority:
                raise LabError(_UNKNOWN_UNIT)
            sums.add(log)
        except (LabError, OSError) as error:
            found.leave_out(log.path, str(error))
    threads = {
        kind: {log.thread for log in own if log.kind == kind and log.path not in found.left_out} for kind in _KINDS
    }
    expected = max(step.total.labels.threads, *map(len, threads.values()))
    if any(0 < len(numbers) < expected and None not in numbers for numbers in threads.values()):
        found.left_out |= {
            log.path: "the logs of some of its job's threads are missing or damaged"
            for log in own
            if log.path not in found.left_out
        }
        return []
    return list(sums.intervals())


def _average(intervals: list[Interval]) -> ImportedPoint:
    """Return the outcome of a step that has only its logs."""
    seconds = sum(one.duration_s for one in intervals)
    rates = [name for name in (intervals[0].figures if intervals else ()) if name.endswith(("iops", "bytes_per_s"))]
    figures: Figures = {
        name: round(sum((one.figures[name] or 0) * one.duration_s for one in intervals) / seconds, 3) for name in rates
    }
    note = cautions.note(["it has only logs, so its rates are the mean of its intervals"], [])
    point = Point(0, 0, "ok", [note.text], duration_s=round(seconds, 3), figures=figures, cautions=note.codes)
    return ImportedPoint(UNLABELLED, point)


def _usual_gap_ms(gaps: list[int]) -> int:
    """fio's times stray by a few milliseconds, which cancel out in the mean of the gaps that are near the median."""
    median = statistics.median_low(gaps)
    return round(statistics.fmean(gap for gap in gaps if abs(gap - median) <= median / 50))


def _lines(path: Path) -> Iterator[LogLine]:
    with path.open(encoding="utf-8-sig", errors="replace") as stream:
        for number, text in enumerate(stream, 1):
            cells = text.split(",")
            try:
                line = LogLine(int(cells[0]), int(cells[1]), int(cells[2]), int(cells[3]), len(cells) > 4)
            except (ValueError, IndexError):
                if text.strip():
                    raise LabError(f"line {number} is not a time, a value, a direction and a size") from None
                continue
            if not 0 <= line.direction < len(DIRECTIONS) or not 0 <= min(line[:4]) <= max(line[:4]) < 2**64:
                raise LabError(f"line {number} has no direction in its third column, or a figure that is out of range")
            yield line


class _LogSums:
    """The sums of a step's logs, by interval.

    Each amount is kept by thread and direction, since a mean latency is weighed by its own I/Os.
    """

    def __init__(self, logs: list[Log], ns_in_unit: int) -> None:
        self._length_ms = max((log.window_ms for log in logs if log.window_ms), default=1000)
        begins = min(log.first.time_ms - (log.window_ms or 0) for log in logs)
        self._origin_ms = begins if begins > _EPOCH_MS else 0
        self._us_in_unit = ns_in_unit / 1000
        self._end_ms = 0
        self._ends_of_windows: list[int] = []
        self._sums: dict[str, dict[tuple[int, int], dict[int | None, float]]] = defaultdict(dict)

    def add(self, log: Log) -> None:
        """Add a log, all or nothing. Of logs with a line for each I/O, any one has all the counts."""
        sums: dict[str, dict[tuple[int, int], float]] = defaultdict(lambda: defaultdict(float))
        last: dict[int, int] = {}
        end_ms = 0
        for line in _lines(log.path):
            time_ms = line.time_ms - self._origin_ms
            if not 0 <= time_ms < _MOST_INTERVALS * self._length_ms:
                raise LabError(f"its time {line.time_ms} is far from the others")
            if log.window_ms:
                time_ms = self._add_window(sums, log, line, time_ms, last.get(line.direction, 0))
            else:
                self._add_io(sums, log, line, time_ms)
            last[line.direction], end_ms = time_ms, max(end_ms, time_ms)
        self._end_ms = max(self._end_ms, end_ms)
        if log.window_ms:
            self._ends_of_windows += last.values()
        for name, own in sums.items():
            for place, amount in own.items():
                self._sums[name].setdefault(place, {})[log.thread] = amount

    def _add_io(self, sums: dict[str, dict[tuple[int, int], float]], log: Log, line: LogLine, time_ms: int) -> None:
        place = (max(0, time_ms - 1) // self._length_ms, line.direction)
        sums["iops"][place] += 1
        sums["bw"][place] += line.size
        if log.kind == "lat":
            sums["lat"][place] += line.value
            sums["lat weight"][place] += 1
            sums["lat max"][place] = max(sums["lat max"][place], line.value)

    def _add_window(
        self, sums: dict[str, dict[tuple[int, int], float]], log: Log, line: LogLine, end_ms: int, last_ms: int
    ) -> int:
        """Spread a line over the intervals that its window overlaps, and return the window's end.

        fio writes no line for a window without I/O, and its times stray by a few milliseconds.
        """
        length_ms, window_ms = self._length_ms, log.window_ms or 0
        if abs((nearest_ms := round(end_ms / window_ms) * window_ms) - end_ms) <= window_ms / 50:
            end_ms = nearest_ms
        start_ms = last_ms if 0 <= end_ms - last_ms <= 1.5 * window_ms else max(0, end_ms - window_ms)
        value = line.value * 1024 if log.kind == "bw" else line.value
        for index in range(start_ms // length_ms, -(-end_ms // length_ms)):
            seconds = (min(end_ms, (index + 1) * length_ms) - max(start_ms, index * length_ms)) / 1000
            sums[log.kind][index, line.direction] += value * seconds
            if log.kind == "lat":
                sums["lat weight"][index, line.direction] += seconds
        return end_ms

    def intervals(self) -> Iterator[Interval]:
        """Yield the intervals, which get their time and their step when the journal is written."""
        # A job's last window reaches some of its logs and not others, by chance. It would count as no I/O in those.
        nearly_ms = self._end_ms - 1.5 * self._length_ms
        whole_ms = min((end for end in self._ends_of_windows if end >= nearly_ms), default=self._end_ms)
        for index in range(-(-whole_ms // self._length_ms)):
            end_ms = min(whole_ms, (index + 1) * self._length_ms)
            seconds = (end_ms - index * self._length_ms) / 1000
            # A sliver at the end has too few I/Os for a rate.
            if index and seconds < self._length_ms / 2000:
                return
            figures: Figures = {}
            places = {f"{name}_": [(index, number)] for number, name in enumerate(DIRECTIONS)}
            for prefix, own in {"": [one for some in places.values() for one in some], **places}.items():
                figures |= {prefix + name: value for name, value in self._figures(own, seconds).items()}
            yield Interval(0, 0, end_ms / 1000, seconds, figures)

    def _figures(self, places: list[tuple[int, int]], seconds: float) -> dict[str, float]:
        def amounts(name: str) -> dict[object, float]:
            own = self._sums.get(name, {})
            return {(place, thread): amount for place in places for thread, amount in own.get(place, {}).items()}

        rates = (("iops", "iops"), ("bytes_per_s", "bw"))
        found = {
            column: round(sum(amounts(name).values()) / seconds, 3) for column, name in rates if name in self._sums
        }
        spans, counts = amounts("lat weight"), amounts("iops")
        means = {key: total / spans[key] for key, total in amounts("lat").items() if spans[key]}
        # Without the counts, the means of several threads or directions cannot be joined.
        weights = {key: counts.get(key, 0.0) if len(means) > 1 else 1.0 for key in means}
        if total := sum(weights.values()):
            found["lat_mean_us"] = round(sum(means[key] * weights[key] for key in means) / total * self._us_in_unit, 4)
        if longest := max(amounts("lat max").values(), default=0):
            found["lat_max_us"] = longest * self._us_in_unit
        return found
