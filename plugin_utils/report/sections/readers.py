"""Readers among other jobs: their tails alone, and beside those jobs."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace

from ... import cautions
from ...analysis import neighbours, summary, words
from ...analysis.neighbours import Reader
from ...results.result import Result
from .. import charts
from ..charts import Axis, Chart, Title
from ..series import Series
from . import latency
from .group import Group, curve_of_results

CAPTION = "Beside other jobs"

# One reader of one load, on each series.
Readers = list[tuple[Series, Reader]]


def find_all(group: Group) -> list[Readers]:
    """Return each reader of the main results. Of a workload with several depths, that is the deepest."""
    found: dict[Hashable, Readers] = {}
    for member in group.members:
        totals = summary.headlines(group.results, member.test)
        own = (reader for total in totals for reader in neighbours.find_readers(group.results, total))
        deepest = {_key(one.beside): one for one in sorted(own, key=_outstanding)}
        for key, reader in deepest.items():
            found.setdefault(key, []).append((member, reader))
    return list(found.values())


def _key(job: Result) -> Hashable:
    return job.phase, job.position.cell.pattern if job.position.cell else job.position.workload, job.job


def _outstanding(reader: Reader) -> int:
    return sum(one.load.outstanding for one in (reader.beside, *reader.neighbours))


def name_neighbours(reader: Reader) -> str:
    first, *more = reader.neighbours
    return f"{len(reader.neighbours)} other jobs" if more else f"“{first.job}”"


def _title(group: Group, readers: Readers, figure: str, shown: list[Result]) -> Title:
    first = readers[0][1]
    company = f"{'alone and ' * any(not one.job for one in shown)}beside {name_neighbours(first)}"
    title = group.title(f"{figure} {company}", words.step(first.beside), shown)
    more = {code: None for _, own in readers for code in own.cautions_from_writes if code not in title.codes}
    return replace(title, cautions=(*title.cautions, *map(cautions.explain, more)), codes=(*title.codes, *more))


def chart_figure(group: Group, readers: Readers) -> list[Chart]:
    """Chart the figure that stands for a reader's tail, alone and beside the other jobs."""
    metric, beside = neighbours.choose_tail(own for _, own in readers), f"Beside {name_neighbours(readers[0][1])}"
    curves = [
        curve_of_results(member.label, member.look, own.results, metric, lambda one: beside if one.job else "Alone")
        for member, own in readers
    ]
    title = _title(group, readers, metric.title, [one for _, own in readers for one in own.results])
    return charts.bars(title, Axis("", "names"), Axis(metric.unit), curves)


def chart_tail(group: Group, readers: Readers) -> list[Chart]:
    """Chart a reader's whole tail, with dashes for that without the other jobs. The drives of a band have none."""
    curves, shown = [], []
    for member, reader in readers:
        curves.append(latency.curve_of_tail(member, reader.beside))
        shown.append(reader.beside)
        if reader.alone and not group.theme.style(member.look).band:
            alone = latency.curve_of_tail(member, reader.alone)
            curves.append(replace(alone, label=f"{member.label}, alone", is_guide=True))
            shown.append(reader.alone)
    return latency.draw_tails(_title(group, readers, "Tail latency", shown), shown, curves)


def chart_tails(group: Group) -> list[Chart]:
    return [chart for own in find_all(group) for chart in chart_tail(group, own)]
