// Draws the charts. A page's scripts are joined into one, and users' text only ever becomes textContent.
"use strict";

const EMBEDDING = { mode: "vega-lite", renderer: "svg", actions: false, tooltip: false, defaultStyle: false, ast: true };
EMBEDDING.logLevel = 1; // Errors only: a chart whose series are all hidden is no news.
const hiddenDevices = new Set();
const figures = [];
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const clamp = (value, lowest, highest) => Math.max(lowest, Math.min(value, highest));

// What the reader chose in a chart's own legend goes before what was chosen for all charts.
function isShown(figure, series, device) {
  return figure.choices.get(series) ?? !hiddenDevices.has(device);
}

function shownRows(figure) {
  return figure.chart.rows.filter((row) => isShown(figure, row.series, row.device));
}

const channelsOf = (spec) => [spec, ...spec.layer].flatMap(({ encoding }) => Object.values(encoding ?? {}));

// The chart as the reader has set it, with the title and the legend that it needs alone.
function specOf(figure, zoom) {
  const spec = structuredClone(figure.chart.spec);
  let rows = structuredClone(shownRows(figure));
  if (figure.chart.kind === "lines") {
    const { y } = spec.encoding;
    if (figure.isLog !== (y.scale.type === "log")) {
      y.scale = figure.isLog ? { type: "log", nice: false, padding: 10 } : { zero: true };
      y.axis = { tickCount: 6 };
    }
    if (figure.isLog) {
      const positive = (values) => values.map((value) => (value > 0 ? value : null));
      rows = rows.map((row) => ({ ...row, y: positive(row.y), low: positive(row.low) }));
    }
    addZoom(spec, axesOf(figure), zoom);
  } else if (figure.chart.kind !== "heat map") {
    const { scale } = spec.encoding.y;
    const step = spec.height / scale.domain.length;
    scale.domain = scale.domain.filter((name) => rows.some((row) => row.name === name || row.name.startsWith(`${name}\n`)));
    spec.height = step * scale.domain.length;
  }
  const shown = new Set(rows.map((row) => row.series));
  for (const { field, scale } of channelsOf(spec)) {
    if (field !== "series" || !scale) continue;
    scale.range = scale.range.filter((_, at) => shown.has(scale.domain[at]));
    scale.domain = scale.domain.filter((series) => shown.has(series));
  }
  return { ...spec, data: { values: rows } };
}

// Nothing in here waits for a timer or a frame, so a chart that is begun when printing starts is on the paper.
async function render(spec) {
  const easel = document.createElement("div");
  const { view } = await vegaEmbed(easel, spec, EMBEDDING);
  // The values are read out through the tip.
  return { view, svg: Object.assign(easel.querySelector("svg"), { ariaHidden: true }) };
}

// The old picture stays until the new one is whole, so that nothing on the page moves meanwhile.
async function draw(figure) {
  const plot = figure.element.querySelector(".plot");
  figure.isStale = false;
  figure.width = plot.clientWidth;
  const { view, svg } = await render(fitted(figure, specOf(figure), figure.width || figure.chart.spec.width));
  figure.element.view?.finalize();
  figure.element.view = view;
  figure.wholeScales = Object.fromEntries(axesOf(figure).map((axis) => [axis, view.scale(axis).copy()]));
  if (figure.zoom) await setZoom(figure, figure.zoom);
  plot.replaceChildren(svg);
  figure.element.classList.add("drawn");
}

// A window can have no width yet when the first chart is drawn.
function needsDrawing(figure) {
  const width = figure.element.querySelector(".plot").clientWidth;
  return figure.isStale || (width > 0 && width !== figure.width);
}

// One at a time, the nearest to the screen first, so that the page stays usable.
let isDrawing = false;
async function redraw(changed) {
  changed.forEach((figure) => (figure.isStale = true));
  changed.forEach(discardProof);
  if (isDrawing) return;
  isDrawing = true;
  document.body.classList.remove("drawn");
  const distance = (figure) => Math.abs(figure.element.getBoundingClientRect().top - innerHeight / 3);
  for (let stale; (stale = figures.filter(needsDrawing)).length; ) {
    const distances = stale.map(distance);
    await draw(stale[distances.indexOf(Math.min(...distances))]).catch(console.error);
    await new Promise((resume) => setTimeout(resume));
  }
  isDrawing = false;
  document.body.classList.toggle("drawn", document.readyState !== "loading");
}
