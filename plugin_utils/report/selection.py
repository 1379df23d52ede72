"""Which charts are worth their place: none that has one value, and none whose figures another one shows."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property

from ..results.result import Result
from .charts import Chart, Title


@dataclass(frozen=True)
class TitleOfResults(Title):
    """A title that knows which `steps` its chart shows. The figures of other steps are equal only by chance."""

    steps: frozenset[Hashable] = frozenset()


def steps_of(results: Iterable[Result]) -> frozenset[Hashable]:
    return frozenset((one.test.id, one.step, one.job) for one in results)


class _Shown:
    """What a chart shows, whatever its words and its form."""

    def __init__(self, chart: Chart) -> None:
        self.chart = chart
        self.steps = chart.title.steps if isinstance(chart.title, TitleOfResults) else frozenset()
        self.count = sum(len(row["y"]) - row["y"].count(None) for row in chart.rows)

    @cached_property
    def figures(self) -> set[Hashable]:
        """Return its points. A place that is a name tells nothing that the steps do not."""
        return {
            (row["series"], None if isinstance(x, str) else x, y)
            for row in self.chart.rows
            for x, y in zip(row["x"], row["y"], strict=True)
            if y is not None
        }

    def lies_within(self, other: _Shown) -> bool:
        # SNIA asks for its grid both as lines and as a surface, for which the heat map stands.
        is_comparable = (self.chart.kind == "heat map") == (other.chart.kind == "heat map")
        return (
            is_comparable and self.count <= other.count and self.steps <= other.steps and self.figures <= other.figures
        )


def has_one_value(chart: Chart) -> bool:
    """Tell whether a chart has a single figure. One with a range stands for several drives or repeats."""
    return _Shown(chart).count == 1 and all(row["low"] == row["high"] for row in chart.rows)


def find_repeats(first: list[Chart], drawn: list[Chart], published: Collection[int] = ()) -> dict[int, Chart]:
    """Return, by their `id`, those of the `drawn` charts that can go, each with the smallest that has all its figures.

    The `first` charts stay in any case. One that a method has `published` gives way only to a chart with no more
    figures than its own, since readers look for it beside the published one.
    """
    kept, found = list(map(_Shown, first)), {}
    for one in sorted(map(_Shown, drawn), key=lambda one: -one.count):
        rivals = (other for other in reversed(kept) if id(one.chart) not in published or other.count == one.count)
        if whole := next(filter(one.lies_within, rivals), None):
            found[id(one.chart)] = whole.chart
        else:
            kept.append(one)
    return found
