"""Steps over time, with the telemetry on the same axis. Long steps have charts of their own, and short ones share."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

import polars as pl

from ....module_utils.schema import display
from ...analysis import words
from ...analysis.results import Table
from ...methods import precondition
from ...methods.matrix import ALONE
from ...results import frames
from ...results.columns import CONSISTENCY, STALL
from ...results.load import LARGE_BLOCK
from ...results.metrics import BANDWIDTH, IOPS, MAXIMUM, P99, Metric, charted
from ...results.result import Result
from ..charts import Chart
from ..series import Series
from . import telemetry
from .group import Block, Charts, Frames, Group

CAPTION = "Over time"
# A step with fewer intervals has no course to show.
_FEWEST_INTERVALS = 10
_LONG_S = 600
# More long steps than these share their charts too.
_MOST_LONG_STEPS = 3
_PREPARING = ("fill", precondition.GRADED_PHASE)
# The phases that a method's own section draws over time. None stands for all.
_DRAWN_BY_METHOD: dict[str, tuple[str, ...] | None] = {
    "enterprise": ("precondition",),
    "shared": ("fixed",),
    "replay": ("measure",),
    **dict.fromkeys(("imported", "snia-wsat", "snia-hir", "snia-xsr")),
}
_READINGS = (telemetry.TEMPERATURE, charted("power_w"), charted("write_amplification"))
_HOST_CPU = charted("host_cpu_pct")
_EVENNESS = (charted(CONSISTENCY), charted(STALL))

_Points = list[tuple[Series, Result]]


class _Place(NamedTuple):
    """What is equal for the same step of different tests. `turn` counts the steps with one phase and load."""

    phase: str
    load: str | None
    turn: int


@dataclass
class _Step:
    """`numbers` has its number in each test that ran it, by the test's place in the group's intervals."""

    numbers: dict[int, int]
    seconds: float = 0.0
    intervals: int = 0


def section(group: Group) -> list[Block]:
    if not (whole := group.intervals(whole=True)):
        return []
    own, sharing = _choose_steps(group, whole)
    # Without a result, these charts are all that a section has to show.
    latencies = (MAXIMUM,) if any(step.seconds >= _LONG_S for step in sharing) or not (own or group.measured) else ()
    return [
        *_describe_running(whole),
        *(block for place, step in own.items() for block in _draw_step(group, whole, place, step)),
        _draw_shared(group, whole, list(own.values()), latencies, is_wanted=bool(sharing or latencies)),
    ]


def chart_of_step(group: Group, metric: Metric, member: Series, number: int) -> Chart | None:
    """Return the chart of a metric that a step has to itself, if it has one."""
    whole = group.intervals(whole=True)
    for place, step in _choose_steps(group, whole)[0].items() if whole else ():
        if any(whole[part][0] is member and own == number for part, own in step.numbers.items()):
            data, points = _select(group, whole, step)
            return next(iter(group.over_time(metric, data, _name(place, points))), None)
    return None


def _choose_steps(group: Group, whole: Frames) -> tuple[dict[_Place, _Step], list[_Step]]:
    """Return the steps that get charts of their own, and those that need a shared one."""
    wanted = {
        place: step
        for place, step in _list_steps(whole).items()
        if step.intervals >= _FEWEST_INTERVALS and not _is_drawn_by_method(group, place.phase)
    }
    main = [place for place in wanted if place.phase == "measure"] or list(wanted)
    long = {place: step for place, step in wanted.items() if step.seconds >= _LONG_S or main == [place]}
    long = {place: step for place, step in long.items() if place.phase != ALONE}
    own = long if len(long) <= _MOST_LONG_STEPS else {}
    return own, [step for place, step in wanted.items() if place not in own]


def _list_steps(whole: Frames) -> dict[_Place, _Step]:
    stacked = frames.stack([frame.select("step", "phase", "load", "duration_s") for _, frame in whole])
    by_step = stacked.group_by(frames.PART, "step", "phase", "load", maintain_order=True)
    steps: dict[_Place, _Step] = defaultdict(lambda: _Step({}))
    turns: Counter[object] = Counter()
    for part, number, phase, load, seconds, count in by_step.agg(pl.col("duration_s").sum(), pl.len()).iter_rows():
        turns[part, phase, load] += 1
        step = steps[_Place(phase, load, turns[part, phase, load])]
        step.numbers[part] = number
        step.seconds, step.intervals = max(step.seconds, seconds), max(step.intervals, count)
    return steps


def _is_drawn_by_method(group: Group, phase: str) -> bool:
    """A matrix draws what comes before its measurements, once it has any. No method's fill needs more."""
    test = group.members[0].test
    if phase in _PREPARING:
        return bool(group.measured)
    if test.method == "matrix":
        return bool(group.measured) and phase in test.stop_rules
    phases = _DRAWN_BY_METHOD.get(test.method, ())
    return phases is None or phase in phases


def _describe_running(whole: Frames) -> list[Block]:
    running = [frame["time"][-1] for member, frame in whole if member.test.status == "running"]
    if not running:
        return []
    latest = pl.from_epoch(pl.Series([int(max(running))]))[0]
    return [f"Charts over time have the intervals of a running test up to {latest:%Y-%m-%d %H:%M:%S} UTC."]


def _select(group: Group, whole: Frames, step: _Step) -> tuple[Frames, _Points]:
    """Return a step's intervals in each test, and its points. A running test has no points yet."""
    data = [(whole[part][0], _from_zero(whole[part][1].filter(step=number))) for part, number in step.numbers.items()]
    return data, [
        (member, point)
        for member, frame in data
        for point in group.results.points[member.test.id]
        if point.step == frame["step"][0]
    ]


def _draw_step(group: Group, whole: Frames, place: _Place, step: _Step) -> list[Block]:
    data, points = _select(group, whole, step)
    name = _name(place, points)
    readings = _draw_readings(group, data, _READINGS, name) or _draw_readings(group, data, (_HOST_CPU,), name)
    metrics = (_find_speed([point for _, point in points], data), P99, MAXIMUM)
    drawn = [chart for metric in metrics for chart in group.over_time(metric, data, name)]
    return [Charts([*drawn, *readings], f"{CAPTION}: {name}"), *_tabulate_stopped(points)]


def _name(place: _Place, points: _Points) -> str:
    load = words.step(points[0][1]) if points else place.load
    parts = (None if place.phase == "measure" and load else place.phase, load, place.turn > 1 and f"step {place.turn}")
    return ", ".join(part for part in parts if part)


def _tabulate_stopped(points: _Points) -> list[Block]:
    """A step that was stopped is in no table of results, and its intervals still say how evenly it went."""
    rows: list[tuple[object, ...]] = [
        (member.name, display.duration(point.figures["duration_s"]), *map(words.number, map(point.figure, _EVENNESS)))
        for member, point in points
        if not point.is_ok and STALL in point.figures
    ]
    figures = tuple(f"{metric.title} ({metric.unit})" for metric in _EVENNESS)
    return [Table(("Series", "Ran for", *figures), rows, figures, "Until the step was stopped")] if rows else []


def _draw_shared(
    group: Group, whole: Frames, apart: list[_Step], latencies: tuple[Metric, ...], *, is_wanted: bool
) -> Charts:
    """Draw all but the steps that stand `apart`, if that is wanted for itself or there are readings to go with it."""
    data, name = (_without(whole, apart), "the other steps") if apart else (whole, telemetry.WHOLE)
    is_brief = apart and not is_wanted and all(frame["elapsed_s"][-1] < _LONG_S for _, frame in data)
    if is_brief or all(frame.height < 2 for _, frame in data):
        return Charts([])
    readings = _draw_readings(group, data, _READINGS, name)
    metrics = (_find_speed(group.measured, data), *latencies) if is_wanted or readings else ()
    drawn = [chart for metric in metrics for chart in group.over_time(metric, data, name)]
    return Charts([*drawn, *readings], f"{CAPTION}: {name}")


def _without(whole: Frames, steps: list[_Step]) -> Frames:
    """Cut these steps from the start and the end of each test, and leave a gap for any in between."""
    found = []
    for part, (member, frame) in enumerate(whole):
        is_kept = ~pl.col("step").is_in([step.numbers[part] for step in steps if part in step.numbers])
        inner = frame.filter(is_kept.cum_max() & is_kept.cum_max(reverse=True))
        gaps = (pl.when(is_kept).then(metric.column).alias(metric.column) for metric in (IOPS, BANDWIDTH, MAXIMUM))
        found += [(member, _from_zero(inner.with_columns(gaps)))] if inner.height else []
    return found


def _from_zero(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(elapsed_s=pl.col("time") - (pl.col("time") - pl.col("duration_s")).min())


def _find_speed(results: list[Result], data: Frames) -> Metric:
    """Return the figure that most of these loads go by. Those of a running test are known only by their intervals."""
    if results:
        return Counter(one.load.speed for one in results).most_common(1)[0][0]
    last = data[0][1].filter(pl.col("iops") > 0).tail(1)
    return BANDWIDTH if last.height and last["bytes_per_s"][0] / last["iops"][0] >= LARGE_BLOCK * 0.99 else IOPS


def _draw_readings(group: Group, spans: Frames, metrics: tuple[Metric, ...], name: str) -> list[Chart]:
    return [chart for metric in metrics for chart in _draw_reading(group, spans, metric, name)]


def _draw_reading(group: Group, spans: Frames, metric: Metric, name: str) -> list[Chart]:
    """Return a chart of a reading during these intervals. Each curve ends where they do, so that the axes are equal."""
    data: Frames = []
    for member, intervals in spans:
        samples = group.results.telemetry.get(member.test.id)
        if samples is None or samples[metric.column].count() < 2:
            continue
        began, length = intervals["time"][0] - intervals["elapsed_s"][0], intervals["elapsed_s"][-1]
        # The samples just before and after are taken at once, and so belong to its two ends.
        during = samples.filter(samples["time"].is_between(began - 1, began + length + 1))
        for drive, own in telemetry.split_by_drive(during).items() if during.height else ():
            if own[metric.column].count() > 1:
                times = [*(min(length, max(0.0, time - began)) for time in own["time"].to_list()), length]
                curve = pl.DataFrame({"elapsed_s": times, metric.column: [*own[metric.column].to_list(), None]})
                # Its steps give the chart their cautions.
                at = intervals["elapsed_s"].search_sorted(curve["elapsed_s"]).clip(0, intervals.height - 1)
                curve = curve.with_columns(intervals["step"].gather(at))
                is_member = member.test.volume and drive and metric is not _HOST_CPU
                data.append((replace(member, context=f"{member.context}: {drive}") if is_member else member, curve))
                if metric is _HOST_CPU:
                    break
    return group.over_time(metric, data, name, scaled_as=spans) if data else []
