"""The parts of long tables, lists and charts that the page of a large run shows, and the files that have the whole."""

from __future__ import annotations

import csv
import io
import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from ...module_utils.system import atomic
from ..analysis.results import Table
from ..analysis.summary import FaultLine
from ..analysis.trust import Marks
from ..results import store
from ..run.manifest import DriveVerdict
from .charts import Chart
from .contents import Contents, slug
from .findings import Finding

T = TypeVar("T")

_MOST_ROWS = 100
_MOST_LINES = 50
_MOST_SERIES = 40
_MOST_CLAUSES = 10
# What is about no single drive, such as a sum or a band, comes before the worst drive.
_FIRST = -1


@dataclass(frozen=True)
class Omission:
    """That a page has only so many of some things, and the `file` that has all, as a path from the page."""

    shown: int
    total: int
    noun: str
    file: str
    is_ranked: bool = False


class Excerpts:
    """Cut what is too long for a page, and keep the whole of it for the `folder` beside that page.

    Without a folder nothing is cut, and nor is anything of a small run.
    """

    def __init__(self, contents: Contents, folder: Path | None = None) -> None:
        self._folder, self.cuts = folder, bool(folder and contents.standing)
        self._files: dict[str, str] = {}
        self._drives = contents.standing.ranks if contents.standing else {}
        self._hosts = {host: rank for (host, _), rank in reversed(self._drives.items())}
        self._series = {
            name: self._drives[one.test.host, one.test.device]
            for one in (contents.members if self.cuts else ())
            for name in (one.name, one.label, one.context, one.context + one.test.which_repeat)
        }

    def sort_table(self, table: Table, name: str) -> tuple[Table, Omission | None]:
        """Return a table with the worst drives first, and how much of it is to be shown if it is long."""
        if not self.cuts:
            return table, None
        rank = self._ranking_for(table.headings)
        rows = sorted(table.rows, key=rank) if rank else table.rows
        if len(rows) <= _MOST_ROWS:
            return replace(table, rows=rows), None
        file = self._keep(table.caption or name, "csv", _as_csv([table.headings, *rows]))
        return replace(table, rows=rows), Omission(_MOST_ROWS, len(rows), "rows", file, bool(rank))

    def cut_list(self, lines: Sequence[T], name: str, most: int = _MOST_LINES) -> tuple[Sequence[T], Omission | None]:
        if not self.cuts or len(lines) <= most:
            return lines, None
        file = self._keep(name, "txt", "".join(f"{_describe(line)}\n" for line in lines))
        return lines[:most], Omission(most, len(lines), "entries", file)

    def cut_text(self, text: str, name: str) -> tuple[str, Omission | None]:
        """Cut a sentence that lists many things with semicolons between them."""
        clauses, omission = self.cut_list(text.split("; "), name, _MOST_CLAUSES)
        return "; ".join(clauses), omission

    def cut_chart(self, chart: Chart, name: str) -> tuple[Chart, Omission | None]:
        """Keep the bands, the leaders and the worst drives of a chart that has too many series to read."""
        leaders = {row["series"] for row in chart.rows if row.get("leads")}
        labels = list(dict.fromkeys(row["series"] for row in chart.rows))
        if not self.cuts or len(labels) <= _MOST_SERIES:
            return chart, None
        labels.sort(key=lambda label: _FIRST if label in leaders else self._series.get(label, _FIRST))
        kept = set(labels[:_MOST_SERIES])
        rows, key = ([one for one in own if one["series"] in kept] for own in (chart.rows, chart.key))
        omission = Omission(len(kept), len(labels), "series", self._keep(name, "csv", chart_as_csv(chart)), True)
        return replace(chart, spec=_with_series(chart.spec, kept), rows=rows, key=key), omission

    def write(self) -> None:
        """Write the files, and remove those that an earlier page had and this one has not."""
        if self._folder is None or not self._files:
            return
        self._folder.mkdir(exist_ok=True)
        for old in self._folder.glob("[0-9][0-9][0-9]-*"):
            if old.name not in self._files and old.suffix in (".csv", ".txt"):
                old.unlink()
        for name, text in self._files.items():
            atomic.write_text(self._folder / name, text)

    def _keep(self, name: str, ending: str, text: str) -> str:
        file = f"{len(self._files) + 1:03}-{slug(name)}.{ending}"
        self._files[file] = text
        return f"{self._folder and self._folder.name}/{file}"

    def _ranking_for(self, headings: tuple[str, ...]) -> Callable[[tuple[Any, ...]], int] | None:
        """Return what gives a row the rank of its drive, if the rows name one. A host has that of its worst."""
        if "Series" in headings:
            at = headings.index("Series")
            return lambda row: self._series.get(row[at], _FIRST)
        if headings[0] == "Host":
            return lambda row: self._drives.get(row[:2], self._hosts.get(row[0], _FIRST))
        return None


def _describe(line: object) -> str:
    if isinstance(line, Finding):
        return f"{line.kind}. {line.text}" + (f" ({line.marks})" if line.marks else "")
    if isinstance(line, DriveVerdict):
        return "\n  ".join([f"{line.title}: {line.status}", *line.reasons])
    return f"{line.text}. {line.example}".strip() if isinstance(line, FaultLine) else str(line)


def _with_series(spec: Any, kept: set[str]) -> Any:
    """Return a specification whose scales have only these series, so that a saved chart's legend has no others."""
    if isinstance(spec, list):
        return [_with_series(one, kept) for one in spec]
    if not isinstance(spec, dict):
        return spec
    if spec.get("field") == "series" and (scale := spec.get("scale")):
        looks = {name: look for name, look in zip(scale["domain"], scale["range"], strict=True) if name in kept}
        return {**spec, "scale": {"domain": list(looks), "range": list(looks.values())}}
    return {name: _with_series(one, kept) for name, one in spec.items()}


def chart_as_csv(chart: Chart) -> str:
    """Return the points that are drawn as CSV. A long series is thinned as in the chart."""
    lists = list(chart.columns)[1:]
    points = (
        (row["series"], *point) for row in chart.rows for point in itertools.zip_longest(*(row[name] for name in lists))
    )
    return _as_csv([chart.columns.values(), *points])


def _as_csv(lines: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    cells = ([store.cell(str(one) if isinstance(one, Marks) else one) for one in line] for line in lines)
    csv.writer(text, lineterminator="\n").writerows(cells)
    return text.getvalue()
