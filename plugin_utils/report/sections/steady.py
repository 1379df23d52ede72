"""What every SNIA section shows: convergence, the measurement window, and the departures."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ....module_utils.schema.spec import Tracked
from ....module_utils.schema.verdicts import SteadyStateResult
from ....module_utils.steady_state import RULES
from ...analysis import words
from ...analysis.results import Table
from ...tables.metrics import IOPS, METRICS, Metric
from ...tables.result import Result
from .. import charts
from ..charts import GREY, Axis, Chart, Curve
from ..series import Series
from .group import Block, Group, Listing, figures

_ROUNDS = Axis("Round", "whole")
_NUMERIC = ("Average", "Range", "Allowed range", "Slope", "Allowed slope")


@dataclass(frozen=True)
class Variable:
    """A tracked figure of one test, with a value for each round."""

    member: Series
    name: str
    metric: Metric
    values: list[float]
    verdict: SteadyStateResult | None

    @property
    def window(self) -> dict[int, float]:
        if not self.verdict or self.verdict.range_excursion is None:
            return {}
        return dict(list(enumerate(self.values, 1))[(self.verdict.window_start or 1) - 1 : self.verdict.window_end])

    def fit(self) -> statistics.LinearRegression:
        return statistics.linear_regression(list(self.window), list(self.window.values()))


def blocks(group: Group) -> list[Block]:
    variables = [variable for member in group.members for variable in _variables(group, member) if variable.values]
    drawn = []
    for name in dict.fromkeys(variable.name for variable in variables):
        alike = [variable for variable in variables if variable.name == name]
        curves = [Curve(one.member.label, one.member.look, list(enumerate(one.values, 1))) for one in alike]
        drawn.append(
            charts.lines(group.title(f"{name} by round", "convergence"), _ROUNDS, Axis(alike[0].metric.unit), curves)
        )
        drawn += [_window_chart(group, variable) for variable in alike if variable.window]
    headings = ("Series", "Variable", "Rounds", *_NUMERIC, "Fitted line", "Steady")
    table = Table(headings, list(map(_row, variables)), _NUMERIC, "Steady state")
    return [table, figures(*drawn), *departures(group)]


def departures(group: Group) -> Iterator[Block]:
    """Members that depart in the same way share a list."""
    names: dict[tuple[str, ...], list[str]] = {}
    for member in group.members:
        names.setdefault(tuple(member.test.departures), []).append(member.subject)
    for items, subjects in names.items():
        caption = f"Departures from SNIA's settings: {'; '.join(dict.fromkeys(subjects))}"
        yield Listing(caption, list(items) or ["None that ssdlab can see. That is no certification."])


def _variables(group: Group, member: Series) -> Iterator[Variable]:
    for phase, stop_rule in member.test.stop_rules.items():
        result = member.test.phase_results.get(phase)
        if not stop_rule.rule:
            continue
        for tracked in stop_rule.tracked:
            metric = METRICS[tracked.metric]
            values = _values(group, member, phase, tracked, stop_rule.every)[: result.window[1] if result else None]
            verdict = result.variables[tracked.name] if result else None
            yield Variable(member, tracked.name, metric, [value / metric.divisor for value in values], verdict)


def _values(group: Group, member: Series, phase: str, tracked: Tracked, every: int | None) -> list[float]:
    if every:
        frames = (frame for one, frame in group.intervals(phase) if one is member)
        return [value for frame in frames for value in frame[tracked.metric].gather_every(every, every - 1)]
    rounds: dict[object, list[Result]] = {}
    for row in group.results.points[member.test.id]:
        if row.phase == phase:
            rounds.setdefault(row.round, []).append(row)
    found = (rows[tracked.slot].figures.get(tracked.metric) for rows in rounds.values() if len(rows) > tracked.slot)
    return [value for value in found if value is not None]


def _window_chart(group: Group, variable: Variable) -> list[Chart]:
    window, (slope, intercept) = variable.window, variable.fit()
    mean, ends = statistics.fmean(window.values()), (min(window), max(window))

    def level(label: str, look: int, share: float) -> Curve:
        return Curve(label, look, [(end, mean * share) for end in ends], is_guide=True, is_level=look != GREY)

    curves = [
        Curve("Measured", variable.member.look, list(window.items())),
        Curve("Fitted line", 0, [(end, intercept + slope * end) for end in ends], is_guide=True, is_level=True),
        level("Average", 1, 1),
        *(level("Average ± 10%", GREY, share) for share in (0.9, 1.1)),
    ]
    title = group.title(f"{variable.name} in the measurement window", variable.member.name)
    if variable.verdict:
        measured = "Range {}, allowed {}. Slope {}, allowed {}.".format(*map(_percent, _excursions(variable.verdict)))
        title = replace(title, remarks=(measured, *title.remarks))
    return charts.lines(title, _ROUNDS, Axis(variable.metric.unit, "close"), curves)


def _excursions(verdict: SteadyStateResult) -> tuple[float, float, float, float]:
    """Return the range and the slope, each as measured and as allowed."""
    rule = RULES[verdict.rule]
    return verdict.range_excursion or 0, rule.max_range, verdict.slope_excursion or 0, rule.max_slope


def _percent(share: float) -> str:
    return f"{share:.1%}" if share < math.inf else "any"


def _row(variable: Variable) -> tuple[object, ...]:
    verdict, window, member = variable.verdict, variable.window, variable.member
    unit = "" if variable.metric is IOPS else f" ({variable.metric.unit})"
    names = (member.subject + member.test.which_repeat, variable.name + unit)
    if not verdict or not window:
        return (*names, f"only {len(variable.values)}", *[""] * 6, "not steady" if verdict else "not judged")
    mean, (slope, intercept) = statistics.fmean(window.values()), variable.fit()
    excursions = (
        f"{words.number(share * mean)} ({share:.1%})" if share < math.inf else "any" for share in _excursions(verdict)
    )
    line = f"{words.number(intercept)} {'-' if slope < 0 else '+'} {words.number(abs(slope))} R"
    steady = words.yes_or_not(verdict.steady, "steady")
    return (*names, f"{min(window)} to {max(window)}", words.number(mean), *excursions, line, steady)
