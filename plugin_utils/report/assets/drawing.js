// Draws the charts. A page's scripts are joined into one, and users' text only ever becomes textContent.
"use strict";

const NARROW = 480;
const EMBEDDING = { mode: "vega-lite", renderer: "svg", actions: false, tooltip: false, defaultStyle: false, ast: true };
EMBEDDING.logLevel = 1; // Errors only: a chart whose series are all hidden is no news.
const hiddenDevices = new Set();
const figures = [];

function isShown(figure, series, device) {
  return !figure.hidden.has(series) && !hiddenDevices.has(device);
}

function shownRows(figure) {
  return figure.chart.rows.filter((row) => isShown(figure, row.series, row.device));
}

// The chart as the reader has set it, with the title and the legend that it needs alone.
function specOf(figure) {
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
    addZoom(spec, figure.zoom);
  } else if (figure.chart.kind !== "heat map") {
    const { scale } = spec.encoding.y;
    const step = spec.height / scale.domain.length;
    scale.domain = scale.domain.filter((name) => rows.some((row) => row.name === name || row.name.startsWith(`${name}\n`)));
    spec.height = step * scale.domain.length;
  }
  return { ...spec, data: { values: rows } };
}

function addZoom(spec, value) {
  const encodings = spec.encoding.x.type === "nominal" ? ["y"] : ["x", "y"];
  const select = { type: "interval", encodings, zoom: "wheel![event.ctrlKey]" };
  spec.layer.find((layer) => layer.mark.type === "line").params = [{ name: "zoom", select, bind: "scales", value }];
  // Marks are cut off at the plot's edge only once it is zoomed.
  spec.layer.forEach((layer) => (layer.mark.clip = { expr: "length(data('zoom_store')) > 0" }));
}

function rememberZoom(figure) {
  const { view } = figure.element;
  if (!view || figure.chart.kind !== "lines") return;
  const axes = figure.chart.spec.encoding.x.type === "nominal" ? ["y"] : ["x", "y"];
  const domains = axes.map((axis) => [axis, view.scale(axis).domain().map(Number)]);
  figure.zoom = view.data("zoom_store").length ? Object.fromEntries(domains) : undefined;
}

// On the page, the title and the legend are text, and the plot is as wide as its place.
function specOnPage(figure, width) {
  const { title, ...spec } = specOf(figure);
  for (const { encoding } of [spec, ...spec.layer]) {
    Object.values(encoding ?? {}).forEach((channel) => channel.legend && (channel.legend = null));
  }
  if (spec.encoding.y.axis?.labelLimit) spec.encoding.y.axis.labelLimit = Math.min(320, width * 0.42);
  if (width < NARROW) {
    spec.config.axis.labelFontSize = 10;
    if (spec.encoding.x?.type === "nominal") spec.encoding.x.axis.labelAngle = -90;
    spec.layer.forEach((layer) => layer.mark.type === "text" && (layer.mark.fontSize = 9));
  }
  return { ...spec, width, background: null };
}

// Nothing in here waits for a timer or a frame, so a chart that is begun when printing starts is on the paper.
async function draw(figure) {
  const plot = figure.element.querySelector(".plot");
  figure.isStale = false;
  figure.width = plot.clientWidth;
  if (figure.keepsZoom) rememberZoom(figure);
  figure.keepsZoom = true;
  figure.element.view?.finalize();
  const label = plot.ariaLabel;
  const { view } = await vegaEmbed(plot, specOnPage(figure, figure.width || figure.chart.spec.width), EMBEDDING);
  // Vega names its container for itself, and the values are read out through the tip.
  Object.assign(plot, { role: "application", ariaLabel: label, ariaRoleDescription: "chart" });
  plot.querySelector("svg").ariaHidden = true;
  figure.element.view = view;
  figure.element.classList.add("drawn");
}

// One at a time, the nearest to the screen first, so that the page stays usable.
let isDrawing = false;
async function redraw(changed) {
  changed.forEach((figure) => (figure.isStale = true));
  if (isDrawing) return;
  isDrawing = true;
  document.body.classList.remove("drawn");
  const distance = (figure) => Math.abs(figure.element.getBoundingClientRect().top - innerHeight / 3);
  for (let stale; (stale = figures.filter((figure) => figure.isStale)).length; ) {
    const distances = stale.map(distance);
    await draw(stale[distances.indexOf(Math.min(...distances))]).catch(console.error);
    await new Promise((resume) => setTimeout(resume));
  }
  isDrawing = false;
  document.body.classList.toggle("drawn", document.readyState !== "loading");
}
