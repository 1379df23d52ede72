// Reading a chart's values, with the pointer, a tap or the arrow keys.

const REACH = 30;
const MARGIN = 8;
const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
const tip = document.getElementById("tip");
const marker = document.getElementById("marker");
// The row and the index of the point that the tip is about.
let marked;

// For each row that is shown, its points that are in view, with their places in the window.
function pointsOf(figure) {
  const { view } = figure.element;
  if (!view) return [];
  const frame = frameOf(figure);
  const along = (axis, value) => view.scale(axis)(value) + (view.scale(axis).bandwidth?.() ?? 0) / 2;
  const place = {
    lines: (row, at) => [along("x", placeOnX(figure, row, at)), along("y", row.y[at])],
    bars: (row, at) => [along("x", row.y[at]), along("y", row.name)],
    leaders: (row) => [along("x", row.share), along("y", row.name) + (row.lane ?? 0)],
    "heat map": (row, at) => [along("x", row.x[at]), along("y", row.series)],
  }[figure.chart.kind];
  const each = shownRows(figure).map((row) =>
    row.y.flatMap((value, at) => {
      if (value === null || (figure.isLog && value <= 0) || !isInView(figure, row, at)) return [];
      const [x, y] = place(row, at);
      return [{ row, at, x: frame.x + x * frame.size, y: frame.y + y * frame.size }];
    }),
  );
  return each.filter((points) => points.length);
}

const isMarked = (point) => point.row === marked?.row && point.at === marked.at;
const markedPoint = (figure) => pointsOf(figure).flat().find(isMarked);

function nearestPoint(figure, { x, y }, reach = Infinity) {
  // All of a bar stands for its value, and not only its end.
  const isBar = figure.chart.spec.layer[0].mark.type === "bar";
  let nearest;
  for (const point of pointsOf(figure).flat()) {
    const away = Math.hypot(isBar ? Math.max(0, x - point.x) : x - point.x, y - point.y);
    if (away < reach) [nearest, reach] = [point, away];
  }
  return nearest;
}

function hideTip() {
  [tip.hidden, marker.hidden, marked] = [true, true, undefined];
}

function describe(figure, { row, at }) {
  const text = (value) => (typeof value === "number" ? value.toLocaleString("en", { maximumSignificantDigits: 6 }) : value);
  const [, across, up] = figure.chart.headings;
  const range = row.low.length ? `From ${text(row.low[at])} to ${text(row.high[at])}` : null;
  const error = row.error[at] ? ` ± ${row.error[at].toPrecision(2) * 1}%` : "";
  const figures = [`${across}: ${text(row.x[at])}`, `${row.unit ?? up}: ${text(row.y[at])}${error}`];
  return [row.series, row.load[at], ...figures, range, row.note[at]?.replace(/`(.*?)`/g, "“$1”")].filter(Boolean).join("\n");
}

// Rings a point, and shows its values beside the place `near`. Both then scroll with the page.
function showTip(figure, point, near = point) {
  if (!point) return hideTip();
  [tip.hidden, marker.hidden, marked] = [false, false, point];
  tip.textContent = describe(figure, point);
  const put = (element, x, y) => Object.assign(element.style, { left: `${x + scrollX}px`, top: `${y + scrollY}px` });
  const { clientWidth, clientHeight } = document.documentElement;
  const beside = (at, size, room) => clamp(at + 14 + size < room ? at + 14 : at - 14 - size, MARGIN, room - size - MARGIN);
  put(marker, Math.min(point.x, clientWidth - MARGIN), point.y);
  put(tip, beside(near.x, tip.offsetWidth, clientWidth), beside(near.y, tip.offsetHeight, clientHeight));
}

// Left and right go along a series, and up and down to the nearest point of the next.
function nextPoint(figure, [down, right]) {
  const series = pointsOf(figure);
  const rows = series.every((points) => points.length === 1) ? [series.flat()] : series;
  const now = rows.findIndex((points) => points.some(isMarked));
  if (now < 0) return rows[0]?.at(right === Infinity ? -1 : 0);
  const at = rows[now].findIndex(isMarked);
  if (right || rows !== series) return rows[now][clamp(at + right + down, 0, rows[now].length - 1)];
  const away = (point) => Math.abs(point.x - rows[now][at].x);
  return rows[clamp(now + down, 0, rows.length - 1)].reduce((best, point) => (away(point) < away(best) ? point : best));
}

async function takeKey(figure, event) {
  if (event.ctrlKey || event.metaKey || event.altKey || !figure.element.view) return;
  const zoom = zoomForKey(figure, event);
  const move = { ...ARROWS, Home: [0, -Infinity], End: [0, Infinity] }[event.key];
  if (zoom === undefined && !move) return;
  event.preventDefault();
  if (zoom !== undefined) await setZoom(figure, zoom);
  else if ((marked = nextPoint(figure, move))) {
    // A chart can be taller than the window, and a heat map wider.
    const plot = figure.element.querySelector(".plot");
    const { left, right } = plot.getBoundingClientRect();
    plot.scrollBy(marked.x - clamp(marked.x, left + REACH, right - REACH), 0);
    scrollBy(0, marked.y - clamp(marked.y, document.querySelector("nav").offsetHeight + REACH, innerHeight - REACH));
  }
  showTip(figure, markedPoint(figure));
}

function offerValues(figure, plot) {
  function point({ clientX: x, clientY: y, pointerType }) {
    showTip(figure, nearestPoint(figure, { x, y }, pointerType === "touch" ? 2 * REACH : REACH), { x, y });
  }
  plot.addEventListener("pointermove", point);
  plot.addEventListener("click", point);
  plot.addEventListener("keydown", (event) => takeKey(figure, event));
  // A finger leaves as soon as it is lifted, and its value stays until the next touch.
  plot.addEventListener("pointerleave", ({ pointerType }) => pointerType !== "touch" && hideTip());
  ["pointercancel", "blur"].forEach((name) => plot.addEventListener(name, hideTip));
}
