"""What can be seen of a chart, judged by its SVG alone as a browser lays it out, and held against the chart's rows."""

import itertools
import math
from datetime import datetime

# The marks of an SVG that are painted and lie within its plot, by their type. Each is a list of places in the plot.
VISIBLE = r"""(svg) => {
  const frame = svg.querySelector(".role-frame.root > g > path.background");
  const {width, height} = frame.getBBox(), toPlot = frame.getScreenCTM().inverse();
  const picture = svg.getBoundingClientRect();
  const inPlot = ([x, y]) => x >= -1 && x <= width + 1 && y >= -1 && y <= height + 1;
  const alpha = (one) => (one ? getComputedStyle(one).opacity * alpha(one.parentElement) : 1);
  const paint = (mark, part) => {
    const style = getComputedStyle(mark), isThere = part === "fill" || parseFloat(style.strokeWidth) >= 0.5;
    const isClear = style[part] === "none" || /^rgba.*, 0\)$/.test(style[part]);
    const isShown = mark.checkVisibility({visibilityProperty: true}) && style[`${part}Opacity`] * alpha(mark) >= 0.15;
    return isThere && isShown && !isClear ? style[part] : null;
  };
  const isInk = (mark, part) => ![null, "rgb(255, 255, 255)"].includes(paint(mark, part));
  const place = (mark, x, y) => {
    const point = new DOMPoint(x, y).matrixTransform(toPlot.multiply(mark.getScreenCTM()));
    return [point.x, point.y];
  };
  // A piece of a path that has only one place draws nothing.
  const corners = (mark) => (mark.getAttribute("d") ?? "").split("M")
    .map((piece) => piece.replace("Z", "").split("L").map((pair) => place(mark, ...pair.split(",").map(Number))))
    .filter((piece) => new Set(piece.map(String)).size > 1).flat();
  const of = (type) => [...svg.querySelectorAll(`.role-mark.mark-${type} > *`)];
  const symbols = (isWanted) => of("symbol").filter((mark) => isWanted(mark) && mark.getBBox().width >= 2)
    .map((mark) => place(mark, 0, 0)).filter(inPlot);
  // A box of text is higher than its letters. The boxes of slanted labels overlap though their letters do not.
  const words = [...svg.querySelectorAll("text")]
    .filter((text) => text.textContent && isInk(text, "fill") && !/rotate\(315/.test(text.getAttribute("transform")))
    .map((text) => [text.textContent, text.getBoundingClientRect()]);
  const overlap = (one, other) => Math.min(one.right, other.right) - Math.max(one.left, other.left) > 2
    && Math.min(one.bottom, other.bottom) - Math.max(one.top, other.top) > 3;
  const isWide = (mark) => new Set(corners(mark).map(([x]) => x)).size > 1;
  return {
    line: of("line").filter((mark) => isInk(mark, "stroke")).flatMap(corners).filter(inPlot),
    area: of("area").filter((mark) => isInk(mark, "fill") && isWide(mark)).flatMap(corners).filter(inPlot),
    symbol: symbols((mark) => isInk(mark, "fill")),
    hollow: symbols((mark) => paint(mark, "fill") === "rgb(255, 255, 255)"),
    rect: of("rect").filter((mark) => isInk(mark, "fill")).flatMap((mark) => {
      const box = mark.getBBox();
      const ends = [place(mark, box.x, box.y), place(mark, box.x + box.width, box.y + box.height)];
      return box.width > 0 && box.height >= 2 && ends.every(inPlot) ? [ends[1]] : [];
    }),
    rule: of("rule").filter((mark) => isInk(mark, "stroke") && mark.getTotalLength() > 0).flatMap((mark) => {
      const ends = [place(mark, 0, 0), place(mark, mark.x2.baseVal.value, mark.y2.baseVal.value)];
      return ends.every(inPlot) ? [ends[1]] : [];
    }),
    // Words may stand beside the plot, but not beyond the picture.
    text: of("text").filter((mark) => {
      const box = mark.getBoundingClientRect();
      const fits = box.left >= picture.left - 1 && box.right <= picture.right + 1;
      const isWithin = fits && box.top >= picture.top - 2 && box.bottom <= picture.bottom + 2;
      return isInk(mark, "fill") && box.width > 0 && box.height > 0 && isWithin;
    }).map((mark) => mark.textContent),
    overprinted: words.flatMap(([text, box], at) => words.slice(0, at)
      .filter(([, other]) => overlap(box, other)).map(([other]) => `${other} and ${text}`)),
    corner: (({x, y}) => [x - picture.left, y - picture.top])(new DOMPoint().matrixTransform(frame.getScreenCTM())),
  };
}"""


def faults(chart, seen):
    """Return what is wrong with the marks that were `seen` of a chart, which is as its page has it."""
    return [*_KINDS[chart["kind"]](chart, seen), *(f"{pair} are overprinted" for pair in seen["overprinted"])]


def _count(what, found, wanted):
    if len(found) != wanted:
        yield f"{len(found)} {what} are visible, and not {wanted}"


def _to_scale(what, places, values, *, rising):
    """The places must lie as the values do, to within a pixel, and apart if those are."""
    if not values or len(places) != len(values):
        return
    places, values = sorted(places, reverse=not rising), sorted(values)
    span, length = values[-1] - values[0], places[-1] - places[0]
    if span <= 1e-9 * abs(values[-1]):
        return
    off = max(
        abs(places[0] + length * (value - values[0]) / span - at) for value, at in zip(values, places, strict=True)
    )
    if off > 1 or not length:
        yield f"the {what} span {length:.0f} px, and are up to {off:.0f} px from their places"


def _on_axis(axis):
    if axis["type"] == "temporal":
        return lambda value: datetime.fromisoformat(value).timestamp()
    if axis["type"] == "nominal":
        return axis["scale"]["domain"].index
    return math.log if axis["scale"].get("type") == "log" else float


def _stretches(row, name):
    """Yield the indexes of each unbroken stretch of a list of a row."""
    for is_there, own in itertools.groupby(range(len(row[name])), lambda at: row[name][at] is not None):
        if is_there:
            yield list(own)


def _error_bars(rows):
    return sum(bool(error and value) for row in rows for error, value in zip(row["error"], row["y"], strict=False))


def _lines(chart, seen):
    rows, spec = chart["rows"], chart["spec"]
    joined, alone = [], []
    for row in rows:
        for own in _stretches(row, "y"):
            is_a_line = len({(row["x"][at], row["y"][at]) for at in own}) > 1
            (joined if is_a_line else alone).extend((row, at) for at in own)
    is_marked = any(entry["shape"] for entry in chart["key"])
    marked = [*alone, *(one for one in joined if is_marked and not one[0]["guide"])]
    across, up = (_on_axis(spec["encoding"][name]) for name in "xy")
    for what, places, points in (("points of lines", seen["line"], joined), ("markers", seen["symbol"], marked)):
        yield from _count(what, places, len(points))
        yield from _to_scale(what, [x for x, _ in places], [across(row["x"][at]) for row, at in points], rising=True)
        yield from _to_scale(what, [y for _, y in places], [up(row["y"][at]) for row, at in points], rising=False)
    noted = [at for row, at in marked if is_marked and row["note"] and row["note"][at]]
    yield from _count("hollow points", seen["hollow"], len(noted))
    ranges = [(row, own) for row in rows for own in _stretches(row, "low")]
    yield from _count("corners of shades", seen["area"], sum(2 * len(own) for _, own in ranges if len(own) > 1))
    whiskers = sum(len(own) == 1 and row["low"][own[0]] < row["high"][own[0]] for row, own in ranges)
    events = next((layer["data"]["values"] for layer in spec["layer"] if "data" in layer), [])
    yield from _count("rules", seen["rule"], whiskers + _error_bars(rows) + len(events))
    loads = {load for row in rows for load in row["load"]}
    said = next((layer["data"]["values"] for layer in reversed(spec["layer"]) if "data" in layer), [])
    yield from _count("labels of events", [text for text in seen["text"] if text not in loads], len(said))
    # Where names would cover each other, some are left out.
    if loads and not loads & set(seen["text"]):
        yield "no point has its name"


def _bars(chart, seen):
    rows = chart["rows"]
    values = [row["y"][0] for row in rows if row["y"][0]]
    yield from _count("bars", seen["rect"], len(values))
    yield from _to_scale("bars", [0, *(x for x, _ in seen["rect"])], [0, *values], rising=True)
    yield from _count("whiskers", seen["rule"], sum(row["low"] < row["high"] for row in rows) + _error_bars(rows))
    yield from _count("figures", seen["text"], len(rows))


def _leaders(chart, seen):
    rows, places = chart["rows"], seen["rect"] + seen["symbol"]
    yield from _count("bars or dots", places, len(rows))
    yield from _to_scale(
        "bars or dots", [0, *(x for x, _ in places)], [0, *(row["share"] for row in rows)], rising=True
    )
    yield from _count("whiskers", seen["rule"], sum(row["low"] < row["high"] for row in rows) + _error_bars(rows))
    yield from _count("figures", seen["text"], sum(bool(row["text"]) for row in rows))


def _heat_map(chart, seen):
    count = sum(value is not None for row in chart["rows"] for value in row["y"])
    yield from _count("cells", {tuple(place) for place in seen["rect"]}, count)
    yield from _count("figures", seen["text"], count)


_KINDS = {"lines": _lines, "bars": _bars, "leaders": _leaders, "heat map": _heat_map}
