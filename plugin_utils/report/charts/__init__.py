"""Charts as Vega-Lite specifications, which the page draws in the browser and `export` without one."""

from .bar import Ranking, bars, leaders
from .heat import heat_map
from .line import lines
from .model import GREY, Axis, Chart, Curve, Point, Style, Theme, Title

__all__ = [
    "GREY",
    "Axis",
    "Chart",
    "Curve",
    "Point",
    "Ranking",
    "Style",
    "Theme",
    "Title",
    "bars",
    "heat_map",
    "leaders",
    "lines",
]
