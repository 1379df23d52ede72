"""The charts, as SVG."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import altair as alt
import polars as pl
import vl_convert

from ..results.columns import Row
from . import series, summary
from .series import Metric, Series

# Okabe and Ito's palette for colour-blind readers, without its yellow, which is faint on white.
_DISTINCT = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
# Further colours are harder to tell apart, so their lines are dashed too.
_COLOURS = (*_DISTINCT, "#882255", "#999933", "#4B3AA8", "#999999", "#7A4B1E")
_DASHES = ([1, 0], [7, 3], [2, 2], [9, 3, 2, 3])
_FONT = "Liberation Sans, Arial, Helvetica, sans-serif"
_MOST_MARKED_POINTS = 40


@dataclass(frozen=True)
class Heading:
    workload: str
    shortened: bool

    def of(self, metric: Metric, phase: str) -> alt.TitleParams:
        subtitle = f"{self.workload}, {phase}" + (" (shortened method)" if self.shortened else "")
        return alt.TitleParams(metric.title, subtitle=subtitle, anchor="start", subtitleColor="#555", offset=10)


def over_time(heading: Heading, metric: Metric, data: list[tuple[Series, pl.DataFrame]]) -> str:
    curves = [(one, series.thinned(intervals, metric.column)) for one, intervals in data]
    longest = max(curve[-1][0] for _, curve in curves)
    unit, seconds = ("hours", 3600) if longest > 7200 else ("minutes", 60) if longest > 300 else ("seconds", 1)
    values = [
        {"series": one.label, "x": time / seconds, "y": None if value is None else value / metric.divisor}
        for one, curve in curves
        for time, value in curve
    ]
    x = alt.X("x:Q", title=f"Preconditioning time ({unit})", scale=alt.Scale(zero=True), axis=alt.Axis(tickCount=8))
    marked = all(len(curve) <= _MOST_MARKED_POINTS for _, curve in curves)
    chart = _lines([one for one, _ in data], metric, marked=marked).encode(x=x)
    return _svg(chart.properties(title=heading.of(metric, "preconditioning")), values)


def over_loads(heading: Heading, metric: Metric, data: list[tuple[Series, list[Row]]]) -> str:
    """A line across a sweep of threads and depths, or bars where there are only one or two loads."""
    shown = [one for one, _ in data]
    values = [
        {
            "series": one.label,
            "x": summary.load_label(row),
            "y": value / metric.divisor,
            "text": summary.number(value, metric.divisor),
        }
        for one, rows in data
        for row in rows
        if isinstance(value := row[metric.column], float)
    ]
    loads = list(dict.fromkeys(str(value["x"]) for value in values))
    is_sweep = len(loads) > 2
    # A sweep has one read share, so its labels need not repeat it.
    axis = alt.Axis(labelAngle=-45, labelExpr="split(datum.value, ' ')[0]") if is_sweep else alt.Axis(labelAngle=0)
    x = alt.X("x:N", title="Threads / queue depth", sort=loads, axis=axis)
    chart = _lines(shown, metric, marked=True).encode(x=x) if is_sweep else _bars(shown, metric, x)
    return _svg(chart.properties(title=heading.of(metric, "measured steps")), values)


def _base(shown: list[Series], metric: Metric) -> alt.Chart:
    scale = alt.Scale(domain=[one.label for one in shown], range=[_COLOURS[one.look % len(_COLOURS)] for one in shown])
    y = alt.Y("y:Q", title=metric.unit, scale=alt.Scale(zero=True), axis=alt.Axis(tickCount=6))
    chart: alt.Chart = alt.Chart(alt.NamedData("rows")).encode(
        y=y, color=alt.Color("series:N", scale=scale, title=None)
    )
    return chart


def _lines(shown: list[Series], metric: Metric, *, marked: bool) -> Any:
    base = _base(shown, metric)
    dashes = [_DASHES[one.look // len(_DISTINCT) % len(_DASHES)] for one in shown]
    scale = alt.Scale(domain=[one.label for one in shown], range=dashes)
    dots = alt.OverlayMarkDef(size=24, aria=False) if marked else False
    lines = base.mark_line(point=dots, strokeWidth=1.8, invalid="break-paths-show-domains", aria=False)
    is_dashed = any(one.look >= len(_DISTINCT) for one in shown)
    return lines.encode(strokeDash=alt.StrokeDash("series:N", scale=scale, title=None)) if is_dashed else lines


def _bars(shown: list[Series], metric: Metric, x: alt.X) -> Any:
    base = _base(shown, metric).encode(x=x, xOffset=alt.XOffset("series:N", sort=[one.label for one in shown]))
    upright = {"angle": 270, "align": "left", "dx": 4} if len(shown) > 4 else {"dy": -7}
    labels = base.mark_text(fontSize=10, **upright).encode(text="text:N", color=alt.value("#222"))
    return alt.layer(base.mark_bar(), labels)


def _svg(chart: Any, values: list[dict[str, Any]]) -> str:
    styled = (
        chart.properties(width=460, height=250)
        .configure(font=_FONT)
        .configure_view(stroke=None)
        .configure_axis(
            gridColor="#e6e6e6", labelFontSize=11, titleFontWeight="normal", titleFontSize=12, titlePadding=10
        )
        .configure_legend(orient="bottom", direction="vertical", labelFontSize=11, labelLimit=440, symbolLimit=0)
    )
    # The rows are added afterwards, because validating each one is what makes Altair slow.
    return vl_convert.vegalite_to_svg({**styled.to_dict(validate=False), "datasets": {"rows": values}})
