// Reading a chart's values, with the pointer or the arrow keys.

const REACH = 30;
const MARGIN = 8;
const tip = document.getElementById("tip");

// For each row that is shown, its points with their places in the window.
function pointsOf(figure) {
  const { view } = figure.element;
  const svg = figure.element.querySelector(".plot svg");
  if (!view || !svg) return [];
  const box = svg.getBoundingClientRect();
  const zoom = box.width / svg.viewBox.baseVal.width;
  const [left, top] = view.origin();
  const padding = view.padding();
  const along = (axis, value) => view.scale(axis)(value) + (view.scale(axis).bandwidth?.() ?? 0) / 2;
  const isTime = figure.chart.spec.encoding.x?.type === "temporal";
  const place = {
    lines: (row, at) => [along("x", isTime ? new Date(row.x[at]) : row.x[at]), along("y", row.y[at])],
    bars: (row, at) => [along("x", row.y[at]), along("y", row.name)],
    leaders: (row) => [along("x", row.share), along("y", row.name)],
    "heat map": (row, at) => [along("x", row.x[at]), along("y", row.series)],
  }[figure.chart.kind];
  const each = shownRows(figure).map((row) =>
    row.y.flatMap((value, at) => {
      if (value === null) return [];
      const [x, y] = place(row, at);
      return [{ row, at, x: box.left + (x + left + padding.left) * zoom, y: box.top + (y + top + padding.top) * zoom }];
    }),
  );
  return each.filter((points) => points.length);
}

function showTip(figure, point, x, y) {
  tip.hidden = !point;
  if (!point) return;
  const { row, at } = point;
  const text = (value) => (typeof value === "number" ? value.toLocaleString("en", { maximumSignificantDigits: 6 }) : value);
  const [, across, up] = figure.chart.headings;
  const range = row.low.length ? `From ${text(row.low[at])} to ${text(row.high[at])}` : null;
  const error = row.error[at] ? ` ± ${row.error[at].toPrecision(2) * 1}%` : "";
  const figures = [`${across}: ${text(row.x[at])}`, `${row.unit ?? up}: ${text(row.y[at])}${error}`];
  tip.textContent = [row.series, row.load[at], ...figures, range, row.note[at]].filter(Boolean).join("\n");
  const { clientWidth, clientHeight } = document.documentElement;
  const within = (at, size, room) => Math.max(MARGIN, Math.min(at + 14 + size < room ? at + 14 : at - 14 - size, room - size - MARGIN));
  tip.style.left = `${within(x, tip.offsetWidth, clientWidth)}px`;
  tip.style.top = `${within(y, tip.offsetHeight, clientHeight)}px`;
}

function showNearest(figure, { clientX, clientY }) {
  // All of a bar stands for its value, and not only its end.
  const isBar = figure.chart.spec.layer[0].mark.type === "bar";
  const away = (point) => Math.hypot(isBar ? Math.max(0, clientX - point.x) : clientX - point.x, clientY - point.y);
  const near = pointsOf(figure).flat().filter((point) => away(point) < REACH);
  showTip(figure, near.sort((one, other) => away(one) - away(other))[0], clientX, clientY);
}

// Left and right go along a series, and up and down from one series to the next.
function step(figure, event) {
  const move = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0], Home: [0, -Infinity], End: [0, Infinity] }[event.key];
  const rows = move ? pointsOf(figure) : [];
  if (!rows.length) return;
  event.preventDefault();
  const [down, right] = rows.every((points) => points.length === 1) ? [move[0] + move[1], 0] : move;
  const clamp = (at, list) => Math.max(0, Math.min(at, list.length - 1));
  const row = figure.cursor ? clamp(figure.cursor[0] + down, rows) : 0;
  figure.cursor = [row, figure.cursor ? clamp(figure.cursor[1] + right, rows[row]) : 0];
  const point = rows[row][figure.cursor[1]];
  showTip(figure, point, point.x, point.y);
}

function offerValues(figure) {
  const plot = figure.element.querySelector(".plot");
  plot.addEventListener("pointermove", (event) => showNearest(figure, event));
  plot.addEventListener("keydown", (event) => step(figure, event));
  for (const name of ["pointerleave", "blur"]) {
    plot.addEventListener(name, () => ([tip.hidden, figure.cursor] = [true, undefined]));
  }
}
