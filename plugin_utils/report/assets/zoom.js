// Zooming and panning a line chart, with the mouse, two fingers or keys. A zoom has the range of each axis, or is null.

const MOST_MAGNIFIED = 1e6;
const KEY_ZOOM = 2;
const KEY_PAN = 0.25;

function axesOf({ chart }) {
  return chart.kind !== "lines" ? [] : chart.spec.encoding.x.type === "nominal" ? ["y"] : ["x", "y"];
}

function addZoom(spec, axes, zoom = null) {
  spec.params = [{ name: "zoom", value: zoom }];
  axes.forEach((axis) => (spec.encoding[axis].scale.domainRaw = { expr: `zoom && zoom.${axis}` }));
  // Marks are cut off at the plot's edge only once it is zoomed.
  spec.layer.forEach((layer) => (layer.mark.clip = { expr: "isValid(zoom)" }));
}

function setZoom(figure, zoom) {
  figure.zoom = zoom;
  discardProof(figure);
  figure.element.classList.toggle("zoomed", Boolean(zoom));
  return figure.element.view.signal("zoom", zoom).runAsync();
}

function placeOnX({ chart }, row, at) {
  return chart.spec.encoding.x?.type === "temporal" ? Date.parse(row.x[at]) : row.x[at];
}

// A gap in a line counts as in view wherever its place on the x axis is.
function isInView(figure, row, at) {
  const { x, y } = figure.zoom ?? {};
  const slack = ([low, high]) => (high - low) * 1e-9;
  const within = (value, range) => !range || value === null || (value >= range[0] - slack(range) && value <= range[1] + slack(range));
  return within(placeOnX(figure, row, at), x) && within(row.y[at], y);
}

// The plot's own corner in the window, and the window's pixels for one of the plot's.
function frameOf(figure) {
  const { view } = figure.element;
  const svg = figure.element.querySelector(".plot svg");
  const box = svg.getBoundingClientRect();
  const size = box.width / svg.viewBox.baseVal.width;
  const [left, top] = view.origin();
  return { x: box.left + (left + view.padding().left) * size, y: box.top + (top + view.padding().top) * size, size };
}

// Returns the zoom that is `times` as close as `zoom`, and has at the place `to` what that has at `from`.
// Both are places in the window. The view never leaves the whole chart, so its data cannot be lost from sight.
function moved(figure, zoom, from, to, times) {
  const frame = frameOf(figure);
  let isWhole = true;
  const ranges = Object.entries(figure.wholeScales).map(([axis, scale]) => {
    const [start, end] = scale.range();
    const share = (pixel) => (pixel - start) / (end - start);
    const [low, high] = zoom ? zoom[axis].map((value) => share(scale(value))) : [0, 1];
    const [held, brought] = [from, to].map((place) => share((place[axis] - frame[axis]) / frame.size));
    const span = clamp((high - low) / times, 1 / MOST_MAGNIFIED, 1);
    const first = clamp(low + held * (high - low) - brought * span, 0, 1 - span);
    isWhole &&= span > 1 - 1e-6;
    return [axis, [first, first + span].map((at) => Number(scale.invert(start + at * (end - start))))];
  });
  // A chart of one value has an axis without length.
  return isWhole || ranges.some(([, range]) => range.some(Number.isNaN)) ? null : Object.fromEntries(ranges);
}

// + and - zoom at the marked point, 0 shows all, and Shift with an arrow pans. Returns nothing for any other key.
function zoomForKey(figure, { key, shiftKey }) {
  if (!axesOf(figure).length) return;
  const { view } = figure.element;
  const frame = frameOf(figure);
  const [width, height] = [view.width() * frame.size, view.height() * frame.size];
  const centre = { x: frame.x + width / 2, y: frame.y + height / 2 };
  const times = { "+": KEY_ZOOM, "=": KEY_ZOOM, "-": 1 / KEY_ZOOM }[key];
  if (times) return moved(figure, figure.zoom, markedPoint(figure) ?? nearestPoint(figure, centre) ?? centre, centre, times);
  if (key === "0") return null;
  if (!shiftKey || !ARROWS[key]) return;
  const [down, right] = ARROWS[key];
  return moved(figure, figure.zoom, { x: centre.x + right * KEY_PAN * width, y: centre.y + down * KEY_PAN * height }, centre, 1);
}

// The page's style leaves an upright swipe to the browser, which then cancels the pointer and scrolls.
function offerZoom(figure, plot) {
  const pointers = new Map();
  const placeOf = (event) => ({ x: event.clientX, y: event.clientY });
  let start;
  function grip() {
    const [one, other = one] = pointers.values();
    return one && { x: (one.x + other.x) / 2, y: (one.y + other.y) / 2, apart: Math.hypot(one.x - other.x, one.y - other.y), zoom: figure.zoom };
  }
  plot.addEventListener("pointerdown", (event) => {
    if (event.button || !figure.element.view) return;
    pointers.set(event.pointerId, placeOf(event));
    plot.setPointerCapture(event.pointerId);
    start = grip();
  });
  plot.addEventListener("pointermove", (event) => {
    if (!pointers.has(event.pointerId)) return;
    pointers.set(event.pointerId, placeOf(event));
    const now = grip();
    if (!start.zoom && !start.apart) return;
    setZoom(figure, moved(figure, start.zoom, start, now, start.apart ? now.apart / start.apart : 1));
    hideTip();
  });
  for (const name of ["pointerup", "pointercancel"]) {
    plot.addEventListener(name, (event) => {
      if (!pointers.delete(event.pointerId)) return;
      if (name === "pointercancel") setZoom(figure, start.zoom);
      start = grip();
    });
  }
  plot.addEventListener("dblclick", () => setZoom(figure, null).then(hideTip));
  const turn = (event) => {
    if (!event.ctrlKey || !figure.element.view) return;
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 16 : 1);
    setZoom(figure, moved(figure, figure.zoom, placeOf(event), placeOf(event), 1.002 ** -pixels));
    hideTip();
  };
  plot.addEventListener("wheel", turn, { passive: false });
}
