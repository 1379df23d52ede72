"""Charts as Vega-Lite specifications, which the page draws in the browser and `export` without one."""

from .bar import bars
from .heat import heat_map
from .leaders import Race, leaders
from .line import lines
from .model import GREY, Axis, Chart, Curve, Point, Style, Theme, Title

__all__ = [
    "GREY",
    "Axis",
    "Chart",
    "Curve",
    "Point",
    "Race",
    "Style",
    "Theme",
    "Title",
    "bars",
    "heat_map",
    "leaders",
    "lines",
]
