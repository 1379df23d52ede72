"""A chart as a file, without a browser."""

from __future__ import annotations

import csv
import io
import itertools
from collections.abc import Callable

import vl_convert

from ...tables import csv_files
from .model import Chart

_PNG_SCALE = 2


def _csv(chart: Chart) -> bytes:
    """Return the points that are drawn as CSV. A long series is thinned as in the chart."""
    text = io.StringIO()
    lists = list(chart.columns)[1:]
    points = (
        (row["series"], *point) for row in chart.rows for point in itertools.zip_longest(*(row[name] for name in lists))
    )
    lines = (chart.columns.values(), *points)
    csv.writer(text, lineterminator="\n").writerows(map(csv_files.cell, line) for line in lines)
    return text.getvalue().encode()


FORMATS: dict[str, Callable[[Chart], bytes]] = {
    "svg": lambda chart: vl_convert.vegalite_to_svg(chart.whole_spec()).encode(),
    "png": lambda chart: vl_convert.vegalite_to_png(chart.whole_spec(), scale=_PNG_SCALE),
    "csv": _csv,
}
