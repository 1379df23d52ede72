"""Charts as Vega-Lite specifications, which the page draws in the browser and `export` without one."""

from .bar import bars
from .heat import heat_map
from .line import lines
from .model import GREY, Axis, Chart, Curve, Point, Title

__all__ = ["GREY", "Axis", "Chart", "Curve", "Point", "Title", "bars", "heat_map", "lines"]
