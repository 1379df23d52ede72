"""Finding the reading of a job's logs that fits the totals in its output."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ...module_utils.fio import groups
from ...module_utils.fio.groups import MIXED, Job
from ...module_utils.fio.metrics import DIRECTIONS, Tally
from ...module_utils.schema.errors import LabError
from .log_files import Reading, Series, Span
from .stated import LogLines

# fio rounds each rate down, and times its windows a moment apart from counting their I/O.
_SLACK = 0.05
# Text and terse output round their figures.
_ROUNDING = 0.01
# A thread's last line can come this long after the job's time has ended.
_LATE_MS = 600
_OF = {"read": "read", "write": "written", "trim": "trimmed", MIXED: "in all"}
_NOUNS = {"iops": "I/Os", "bw": "bytes"}


@dataclass(eq=False)
class Writer:
    """An entry of fio's output, as far as it bears on logs.

    - `options` are None where the output does not list them, and `numbers` are those of its threads.
    - `start_ms` counts from the start of its step, and each of its logs counts from its own.
    - `is_staggered` says that it stands for threads that began at different times.
    """

    jobs: list[Job]
    options: dict[str, str] | None
    server: str | None
    threads: int | None
    numbers: range | None
    start_ms: int
    runtime_ms: int
    in_flight: int
    is_without_reads: bool = False
    is_staggered: bool = False

    @property
    def sides(self) -> dict[str, list[groups.Side]]:
        found: dict[str, list[groups.Side]] = {}
        for name, side in (item for job in self.jobs for item in groups.active_sides(job).items()):
            found.setdefault(name, []).append(side)
        return found

    def may_have(self, series: Series) -> bool:
        """Tell whether a series has the server, the number and the directions of one of its threads."""
        directions = {DIRECTIONS[one] for one in series.directions} - ({"read"} if self.is_without_reads else set())
        return (
            (self.server is None or series.server in (None, self.server))
            and (series.thread is None or self.numbers is None or series.thread in self.numbers)
            and (MIXED in self.sides or directions <= set(self.sides))
        )


class Placed(NamedTuple):
    """A series with its reading. Its spans, and the `end_ms` of its job, count from `start_ms` in its step."""

    series: Series
    reading: Reading
    spans: list[Span]
    start_ms: int = 0
    end_ms: int | None = None


def fit(writer: Writer, own: list[Series], lines: LogLines | None, *, covers_gaps: bool = False) -> list[Placed]:
    """Read the series of all of a job's threads in the way that gives its totals, or say why none does."""
    if writer.is_staggered:
        raise LabError("fio reports jobs that began at different times as one, so its lines have no known time")
    fitting, misfits = [], []
    for reading in _readings(writer, own, covers_gaps):
        placed = [_place(writer, series, reading) for series in own]
        if misfit := next(_misfits(writer, placed), None):
            misfits.append(misfit)
        elif not reading.window_ms:
            return placed
        else:
            fitting.append(placed)
    if not fitting:
        raise LabError(misfits[0] if misfits else "the logs of its job's threads are of different kinds")
    if own[0].kind != "lat":
        return min(fitting, key=lambda placed: _distance(writer, placed))
    # Where each window has a single I/O, its mean is its maximum.
    has_single_ios = sum(len(one.spans) for one in fitting[0]) >= sum(
        groups.ios(side) for sides in writer.sides.values() for side in sides
    )
    if len({placed[0].reading.is_max for placed in fitting}) > 1 and not has_single_ios:
        if lines not in (LogLines.MEAN, LogLines.MAX):
            raise LabError("its latencies fit its job as means and as maxima; say which with --log-lines mean or max")
        return next(placed for placed in fitting if placed[0].reading.is_max == (lines is LogLines.MAX))
    return fitting[0]


def _readings(writer: Writer, own: list[Series], covers_gaps: bool) -> Iterator[Reading]:
    """Yield the ways to read a job's logs, the likeliest first. Latencies were in microseconds before fio 3."""
    options, is_latency = writer.options or {}, own[0].kind == "lat"
    units = (1, 1000) if is_latency else (1,)
    if all(series.ios is not None for series in own):
        yield from (Reading(None, unit_ns=unit) for unit in units)
    if any(series.windows is None for series in own):
        return
    asked = str(options.get("log_avg_msec", ""))
    is_asked = asked.isdecimal() and 0 < int(asked) < 2**32 and not {"bwavgtime", "iopsavgtime"} & set(options)
    shown_ms = min(max(own, key=lambda series: len(series.windows or ())).window_ms, writer.runtime_ms or 1)
    value = options.get("log_window_value", options.get("log_max_value", "0"))
    are_maxima = (value not in ("0", "avg", "both"),) if writer.options else (False, True)
    for window_ms in dict.fromkeys((int(asked) if is_asked else shown_ms, shown_ms)):
        if is_latency:
            yield from (Reading(window_ms, False, is_max, unit) for unit in units for is_max in are_maxima)
        else:
            # A long gap is a pause in the I/O, or a window that fio was late to close.
            always = covers_gaps or bool(own[0].first.size)
            yield from (Reading(window_ms, covers) for covers in dict.fromkeys((always, True)))


def _distance(writer: Writer, placed: list[Placed]) -> float:
    """Return how far a rate's logs are from their job's total, if each thread went on as before after its last line."""
    kind, estimate = placed[0].series.kind, 0.0
    for one in placed:
        last_ms = max((span.end_ms for span in one.spans), default=1)
        end_ms = min(writer.runtime_ms, last_ms + 1.5 * (one.reading.window_ms or 0))
        estimate += sum(span.amounts[kind] for span in one.spans) * max(1, end_ms / max(1, last_ms))
    count = groups.ios if kind == "iops" else groups.bytes_moved
    return abs(estimate - sum(count(side) for sides in writer.sides.values() for side in sides))


def _place(writer: Writer, series: Series, reading: Reading) -> Placed:
    """Times that lie past the job's end count from another epoch, such as 1970 or the host's start."""
    is_of_another_epoch = series.first.time_ms > writer.runtime_ms + _LATE_MS
    spans = series.spans(reading, series.begin_ms(reading) if is_of_another_epoch else 0)
    kept = [span for span in spans if span.direction or not writer.is_without_reads]
    return Placed(series, reading, kept, writer.start_ms, writer.runtime_ms)


def _misfits(writer: Writer, placed: list[Placed]) -> Iterator[str]:
    last_ms = max((span.end_ms for one in placed for span in one.spans), default=0)
    if last_ms > writer.runtime_ms * (1 + _ROUNDING) + _LATE_MS:
        yield f"it covers {last_ms / 1000:g} s, and its job ran for {writer.runtime_ms / 1000:g} s"
    kind, reading = placed[0].series.kind, placed[0].reading
    for name, sides in writer.sides.items():
        own = [[span for span in one.spans if name in (MIXED, DIRECTIONS[span.direction])] for one in placed]
        spans = [span for some in own for span in some]
        totals = {"iops": sum(map(groups.ios, sides)), "bw": sum(map(groups.bytes_moved, sides))}
        size = {"iops": 1.0, "bw": totals["bw"] / totals["iops"]}
        for quantity in totals if not reading.window_ms else {kind} & set(totals):
            logged, total = sum(span.amounts[quantity] for span in spans), totals[quantity]
            # The I/Os in flight at the end of a ramp are in one count and not in the other.
            in_flight = min(writer.in_flight, 1 + totals["iops"] * _SLACK)
            slack = in_flight * size[quantity] + total * (_SLACK if reading.window_ms else _ROUNDING)
            unlogged = sum(_most_unlogged(writer, some, reading, quantity, size[quantity]) for some in own)
            if not logged - slack <= total <= logged + slack + unlogged:
                yield f"it sums to {logged:,.0f} {_NOUNS[quantity]} {_OF[name]}, and its job has {total:,}"
        if kind == "lat":
            yield from _misfits_of_latency(sum(map(groups.tally, sides), Tally()), spans, reading)


def _most_unlogged(writer: Writer, spans: list[Span], reading: Reading, quantity: str, size: float) -> float:
    """Return how much a thread can have done beyond its log: its last window, and what the rates are rounded by."""
    if not reading.window_ms:
        return 0
    peak = max((span.amounts[quantity] / (span.end_ms - span.start_ms) for span in spans), default=0)
    tail_ms = min(1.5 * reading.window_ms, max(0, writer.runtime_ms - max((span.end_ms for span in spans), default=0)))
    rounded = sum(span.end_ms - span.start_ms for span in spans) / 1000 * (1024 if quantity == "bw" else 1)
    return 1.5 * peak * tail_ms + rounded + size


def _misfits_of_latency(tally: Tally, spans: list[Span], reading: Reading) -> Iterator[str]:
    if not tally.count or not spans:
        yield "it has latencies for other directions than its job has"
        return
    longest = max(span.longest_ns for span in spans)
    means = [span.amounts["lat"] / span.amounts["lat weight"] for span in spans if span.amounts["lat weight"]]
    if not reading.window_ms:
        means = [sum(span.amounts["lat"] for span in spans) / sum(span.amounts["lat weight"] for span in spans)]
    # Terse output and the logs of fio 2 have whole microseconds.
    ceiling = tally.longest * (1 + _ROUNDING) + 1000
    if reading.is_max:
        if not tally.longest * 0.999 <= longest <= ceiling:
            yield f"its longest latency is {longest / 1000:,.1f} us, and its job's is {tally.longest / 1000:,.1f} us"
    elif not min(means) * (1 - _SLACK) <= tally.mean <= max(means) * (1 + _SLACK) or max(means) > ceiling:
        yield f"its latencies do not fit its job's mean of {tally.mean / 1000:,.1f} us"
