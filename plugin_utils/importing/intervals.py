"""Summing the logs of a step's threads into its intervals."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ...module_utils.fio.metrics import DIRECTIONS
from ...module_utils.schema.errors import LabError
from ...module_utils.schema.events import Figures, Interval
from .log_checks import Placed

_MOST_INTERVALS = 10**6
_USUAL_MS = 1000
_RATES = {"iops": "iops", "bw": "bytes_per_s"}
_LONGEST = "longest"

# The amounts of one interval by their name, each by direction and thread. A mean latency is weighed by its own I/Os.
Sums = dict[str, dict[tuple[int, int], float]]


def sum_logs(logs: dict[str, list[Placed]]) -> list[Interval]:
    """Return the intervals, which get their time and their step when the journal is written.

    `logs` has for each kind the series of all threads, in the same order.
    """
    sources = _sources(logs)
    every = [one for own in sources.values() for one in own]
    length_ms = max(_USUAL_MS if one.reading.covers_gaps else one.reading.window_ms or 0 for one in every) or _USUAL_MS
    lengths = _known_lengths(every, [one for name in _RATES for one in sources.get(name, ())], length_ms)
    sums: dict[int, Sums] = {index: {name: defaultdict(float) for name in (*sources, _LONGEST)} for index in lengths}
    for name, own in sources.items():
        for thread, placed in enumerate(own):
            _spread(placed, name, thread, length_ms, lengths, sums)
    return [
        Interval(0, 0, (index * length_ms + known_ms) / 1000, known_ms / 1000, _figures(sums[index], known_ms / 1000))
        for index, known_ms in lengths.items()
    ]


def _sources(logs: dict[str, list[Placed]]) -> dict[str, list[Placed]]:
    """Return the logs that each amount is taken from. Logs with a line for each I/O have both rates, exactly."""
    of_ios = next((own for own in logs.values() if not any(one.reading.window_ms for one in own)), None)
    found = {name: own for name in _RATES if (own := of_ios or logs.get(name))}
    return found | ({"lat": logs["lat"], "lat weight": logs["lat"]} if "lat" in logs else {})


def _known_lengths(every: list[Placed], rates: list[Placed], length_ms: int) -> dict[int, int]:
    """Return how much of each interval, from its start, all threads have logged. One with under half is left out.

    A job's last window reaches some of its logs and not others, by chance, and a client can lose the end of a log.
    So the time after a thread's last line is unknown, and does not count as a time without I/O.
    """
    logged = {id(one): one.start_ms + max((span.end_ms for span in one.spans), default=0) for one in every}
    end_ms = max(logged[id(one)] if one.end_ms is None else one.start_ms + one.end_ms for one in every)
    if end_ms > _MOST_INTERVALS * length_ms:
        raise LabError(f"its times lie {end_ms / 1000:,.0f} s apart, which is over {_MOST_INTERVALS:,} intervals")
    found = {index: min(length_ms, end_ms - index * length_ms) for index in range(-(-end_ms // length_ms))}
    for one in rates:
        last_ms, own_end_ms = logged[id(one)], end_ms if one.end_ms is None else one.start_ms + one.end_ms
        # Single I/Os can be far apart, so only a whole interval without one is in doubt.
        if own_end_ms - last_ms > (length_ms / 50 if one.reading.window_ms else length_ms):
            for index in range(last_ms // length_ms, -(-(own_end_ms - length_ms // 50) // length_ms)):
                found[index] = min(found[index], last_ms - index * length_ms)
    return {index: known for index, known in found.items() if known >= min(length_ms, end_ms) / 2}


def _spread(
    placed: Placed, name: str, thread: int, length_ms: int, lengths: dict[int, int], sums: dict[int, Sums]
) -> None:
    """Add each span to the intervals that it overlaps, by its share in each."""
    for span in placed.spans:
        start_ms, end_ms, key = placed.start_ms + span.start_ms, placed.start_ms + span.end_ms, (span.direction, thread)
        for index in range(start_ms // length_ms, -(-end_ms // length_ms)):
            begin_ms = index * length_ms
            if (overlap_ms := min(end_ms, begin_ms + lengths.get(index, 0)) - max(start_ms, begin_ms)) <= 0:
                continue
            sums[index][name][key] += span.amounts.get(name, 0) * overlap_ms / (end_ms - start_ms)
            # A maximum cannot be divided, so it goes where most of its window lies.
            if name == "lat" and begin_ms <= (start_ms + end_ms) // 2 < begin_ms + length_ms:
                sums[index][_LONGEST][key] = max(sums[index][_LONGEST][key], span.longest_ns)


def _figures(sums: Sums, seconds: float) -> Figures:
    found: Figures = dict(_figures_of(sums, seconds))
    for direction, prefix in enumerate(DIRECTIONS):
        own = {
            name: {key: one for key, one in amounts.items() if key[0] == direction} for name, amounts in sums.items()
        }
        found |= {f"{prefix}_{name}": value for name, value in _figures_of(own, seconds)}
    return found


def _figures_of(sums: Sums, seconds: float) -> Iterator[tuple[str, float]]:
    for name, column in _RATES.items():
        if name in sums:
            yield column, round(sum(sums[name].values()) / seconds, 3)
    weights = sums.get("lat weight", {})
    means = {key: total / weights[key] for key, total in sums.get("lat", {}).items() if weights[key]}
    # Without the counts, the means of several threads or directions cannot be joined.
    counts = {key: sums.get("iops", {}).get(key, 0.0) if len(means) > 1 else 1.0 for key in means}
    if total := sum(counts.values()):
        yield "lat_mean_us", round(sum(means[key] * counts[key] for key in means) / total / 1000, 4)
    if longest := max(sums[_LONGEST].values(), default=0):
        yield "lat_max_us", longest / 1000
