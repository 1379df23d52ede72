"""Latency histograms, from fio's own output in raw/."""

from __future__ import annotations

import math
from collections import Counter

from ....module_utils.fio import groups, metrics, output
from ....module_utils.lab_error import LabError
from .. import charts, words
from ..charts import Axis, Curve
from ..series import Series
from .group import Group

_BINS_A_DECADE = 20


def chart(group: Group, phase: str, what: str) -> list[str]:
    curves = []
    for member in group.members:
        for row in group.averages(member, phase=phase):
            if points := _shares(group, member, int(str(row["step"]))):
                curves.append(Curve(f"{member.label}, {words.depth(row)}", member.look, points))
    title = group.title(f"Latency histogram: {what}")
    return charts.lines(title, Axis("Latency (ms)", "log"), Axis("% of I/Os", "log"), curves)


def _shares(group: Group, member: Series, step: int) -> list[charts.Point]:
    """Nothing, if fio's output is no longer there."""
    paths = group.results.run.raw(member.test).glob(f"*{step}-histogram*.json")
    counts: Counter[int] = Counter()
    for path in (path for path in paths if path.name.partition("-")[0].lstrip("0") == str(step)):
        try:
            job = output.parse(path.read_text(encoding="utf-8")).document["jobs"][0]
        except LabError as error:
            raise LabError(f"{path} is damaged: {error}") from None
        for direction in metrics.DIRECTIONS:
            for nanoseconds, count in groups.tally(job[direction]).bins.items():
                counts[round(math.log10(max(1, nanoseconds)) * _BINS_A_DECADE)] += count
    return [(10 ** (place / _BINS_A_DECADE - 6), 100 * counts[place] / counts.total()) for place in sorted(counts)]
