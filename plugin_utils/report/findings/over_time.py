"""Findings in the intervals: the way to the steady level, stalls, and throttling."""

from __future__ import annotations

import itertools
import statistics
from collections.abc import Callable, Iterator
from dataclasses import replace

import polars as pl

from ....module_utils.schema import display
from ...analysis import noise, trust, words
from ...results.metrics import IOPS, MAXIMUM, Metric
from .. import series
from ..charts import Chart
from ..sections import telemetry, timeline
from ..sections.group import Group
from ..series import Series
from .model import Finding, is_a_drive, quoted, weight

_FEWEST_INTERVALS = 10
# A level rests on at least so many intervals.
_FEWEST_OF_A_LEVEL = 3
_SMOOTHED = 5
_LEAST_CHANGE, _BAND = 0.2, 0.1
_STALL_US, _LONG_STALL_US, _TIMES_THE_MEAN = 500_000, 2_000_000, 50
_RECURRING = 3
_MOST_OWN_CHARTS = 3
_TIMES_THE_NOISE = 4
_STALL_WEIGHT, _THROTTLING_WEIGHT = 6, 10


def settling(group: Group) -> Iterator[Finding]:
    drawn = _Charts(group, lambda own: own.over_time(IOPS, *own.settling()))
    told: set[str | None] = set()
    for member, intervals in group.settling()[0]:
        frame = series.without_slivers(intervals)
        rates, ends = frame["iops"].to_list(), frame["elapsed_s"].to_list()
        # One drive of a band stands for the others.
        band = group.theme.style(member.look).band
        if len(rates) < _FEWEST_INTERVALS or not is_a_drive(group.results, member.test) or (band and band in told):
            continue
        burst, last = (
            statistics.median(rates[: max(_FEWEST_OF_A_LEVEL, len(rates) // 100)]),
            rates[-max(_FEWEST_OF_A_LEVEL, len(rates) // 5) :],
        )
        swings = member.test.saturation and member.test.saturation.swings
        level, step = swings.mean if swings else statistics.fmean(last), noise.typical_step(last)
        low, high = (swings.low, swings.high) if swings else (level, level)
        if not burst or not level or abs(burst - level) <= max(_LEAST_CHANGE * level, _TIMES_THE_NOISE * step):
            continue
        if low <= burst <= high:
            continue
        told.add(band)
        smooth = frame["iops"].rolling_median(_SMOOTHED, min_samples=1, center=True).to_list()
        strays = (at + 1 for at, rate in enumerate(smooth) if not low * (1 - _BAND) <= rate <= high * (1 + _BAND))
        settled = max(strays, default=1)
        held = next((at for at, rate in enumerate(smooth) if abs(rate - burst) > _BAND * burst), 0)
        start = f"{words.number(burst)} IOPS"
        if held >= _SMOOTHED:
            start += f", holds that for {display.duration(ends[held - 1])}"
        change = f"{'falls' if level < burst else 'climbs'} to {words.number(level)} ({level / burst:.0%} of that)"
        is_settled = member.test.steady is not False and settled <= len(rates) - _SMOOTHED
        end = f"settles after {display.duration(ends[settled - 1])}" if is_settled else "had not settled by the end"
        load = words.context(group.steps_in([(member, frame)])) or group.name
        text = f"In {load}, {quoted(member.name)} starts at {start}, and {change}. It {end}."
        yield Finding(
            "Burst and steady level", text, weight(2, burst, level), drawn.draw(member), trust.marks(member.test, [])
        )


def swinging(group: Group) -> Iterator[Finding]:
    drawn = _Charts(group, lambda own: own.over_time(IOPS, own.intervals(whole=True), telemetry.WHOLE))
    for member, _ in group.intervals(whole=True):
        swings = member.test.swings
        if swings and swings.size >= _LEAST_CHANGE and is_a_drive(group.results, member.test):
            text = f"In {group.name}, {quoted(member.name)} swings under lasting writes {words.swings(swings)}."
            importance = weight(2, swings.high, swings.mean)
            yield Finding("Swings", text, importance, drawn.draw(member), trust.marks(member.test, []))


class _Charts:
    """The chart of a rule's findings, which is made only if there is one. A drive in a band gets a chart of its own.

    In a large run, only the first few and the worst drives do, and the others have the chart of all.
    """

    def __init__(self, group: Group, draw: Callable[[Group], list[Chart]]) -> None:
        self._group, self._draw = group, draw
        self._of_all: list[Chart] = []
        self._count = 0

    def draw(self, member: Series) -> Chart:
        group = self._group
        has_room = group.standing is None or self._count < _MOST_OWN_CHARTS
        if group.theme.style(member.look).band and (has_room or any(one is member for one in group.singled_out)):
            self._count += 1
            return self._draw(replace(group, name=f"{group.name}, {member.name}", members=[member]))[0]
        self._of_all = self._of_all or self._draw(group)
        return self._of_all[0]

    def draw_steps(self, member: Series, metric: Metric, steps: pl.Series) -> Chart:
        """Return the chart of a long step, if all that was found lies in that one."""
        is_in_one = steps.n_unique() == 1 and not self._group.theme.style(member.look).band
        return (is_in_one and timeline.chart_of_step(self._group, metric, member, steps[0])) or self.draw(member)


def stalls(group: Group) -> Iterator[Finding]:
    drawn = _Charts(group, lambda own: own.over_time(MAXIMUM, own.intervals(whole=True), telemetry.WHOLE))
    usual = pl.col("lat_mean_us").median().over("step")
    is_stall = (pl.col("lat_max_us") >= _STALL_US) & (pl.col("lat_max_us") >= _TIMES_THE_MEAN * usual)
    for member, frame in group.intervals(whole=True):
        if not (frame["lat_max_us"] >= _STALL_US).any():
            continue
        hit = frame.filter(is_stall)
        lengths, times = hit["lat_max_us"].to_list(), hit["elapsed_s"].to_list()
        longest = display.duration(max(lengths, default=0) / 1e6)
        if len(lengths) >= _RECURRING:
            period = statistics.median(after - before for before, after in itertools.pairwise(times))
            text = (
                f"stalls in {len(lengths)} of {frame.height:,} intervals, typically for "
                f"{display.duration(statistics.median(lengths) / 1e6)} and {display.duration(period)} apart. "
                f"The longest lasts {longest}."
            )
        elif lengths and max(lengths) >= _LONG_STALL_US:
            worst = hit.row(lengths.index(max(lengths)), named=True)
            step = frame.filter(step=worst["step"])
            ended_s = worst["elapsed_s"] - step["elapsed_s"][0] + step["duration_s"][0]
            name = worst["load"] or worst["phase"]
            text = f"stalls for {longest}, until about {display.duration(ended_s)} into the step {quoted(name)}."
        else:
            continue
        yield Finding(
            "Stalls",
            f"In {group.name}, {quoted(member.name)} {text}",
            _STALL_WEIGHT,
            drawn.draw_steps(member, MAXIMUM, hit["step"]),
            trust.marks(member.test, []),
        )


def throttling(group: Group) -> Iterator[Finding]:
    drawn = _Charts(group, lambda own: own.over_time(IOPS, own.intervals(whole=True), telemetry.WHOLE))
    for member, frame in group.intervals(whole=True):
        if (samples := group.results.telemetry.get(member.test.id)) is None or not samples["throttled"].any():
            continue
        for (drive,), own in samples.filter("throttled").partition_by("drive", as_dict=True).items():
            who = f"{member.name}: {drive}" if member.test.volume else member.name
            since = own["time"][0] - (own["duration_s"][0] or 0)
            began = frame["time"][0] - frame["elapsed_s"][0]
            degrees = own["temperature_c"].drop_nulls().to_list()
            heat = f", at up to {max(degrees):.0f} °C" if degrees else ""
            text = (
                f"In {group.name}, {quoted(who)} throttles for about "
                f"{display.duration(sum(own['duration_s'].drop_nulls()))}, "
                f"first {display.duration(max(0, since - began))} into the test{heat}.{_cost(frame, own, since)}"
            )
            chart = drawn.draw_steps(member, IOPS, frame.filter(pl.col("time") > since)["step"])
            yield Finding("Thermal throttling", text, _THROTTLING_WEIGHT, chart, trust.marks(member.test, []))


def _cost(intervals: pl.DataFrame, hot: pl.DataFrame, since: float) -> str:
    """Only intervals of one step can be compared."""
    step = intervals.filter(pl.col("time") > since).head(1)["step"].to_list()
    own = series.without_slivers(intervals.filter(pl.col("step").is_in(step)))
    before = own.filter(pl.col("time") <= since)["iops"].tail(_SMOOTHED).to_list()
    during = own.filter(pl.col("time") > since, pl.col("time") <= hot["time"][-1])["iops"].to_list()
    if min(len(before), len(during)) < _FEWEST_OF_A_LEVEL:
        return ""
    return " It has {} IOPS just before, and {} then.".format(
        *(words.number(statistics.fmean(one)) for one in (before, during))
    )
