// Draws the report's charts, and gives each its controls. Users' text only ever becomes textContent.
"use strict";

const hiddenDevices = new Set();
const tip = document.getElementById("tip");
const figures = [...document.querySelectorAll("figure")].map((element) => ({
  element,
  // Parsed on first use, so that the first chart does not wait for the data of the others.
  get chart() {
    return (this.parsed ??= JSON.parse(element.querySelector("script").textContent));
  },
  hidden: new Set(),
  isLog: element.dataset.log === "true",
  isStale: true,
}));

function shownRows(figure) {
  return figure.chart.rows.filter((row) => !figure.hidden.has(row.series) && !hiddenDevices.has(row.device));
}

function specOf(figure) {
  const spec = structuredClone(figure.chart.spec);
  let rows = structuredClone(shownRows(figure));
  if (figure.chart.kind === "lines") {
    const { x, y } = spec.encoding;
    if (figure.isLog !== (y.scale.type === "log")) {
      y.scale = figure.isLog ? { type: "log", nice: false, padding: 10 } : { zero: true };
      y.axis = { tickCount: 6 };
    }
    if (figure.isLog) {
      rows = rows.map((row) => ({ ...row, y: row.y.map((value) => (value > 0 ? value : null)) }));
    }
    const encodings = x.type === "quantitative" ? ["x", "y"] : ["y"];
    const select = { type: "interval", encodings, zoom: "wheel![event.ctrlKey]" };
    spec.layer[0].params = [{ name: "zoom", select, bind: "scales" }];
    // Marks are cut off at the plot's edge only once it is zoomed.
    spec.layer.forEach((layer) => (layer.mark.clip = { expr: "length(data('zoom_store')) > 0" }));
  }
  if (figure.chart.kind === "bars") {
    const { scale } = spec.encoding.y;
    const isHeading = (name) => !name.includes("\n");
    scale.domain = scale.domain.filter((name) => isHeading(name) || rows.some((row) => row.name === name));
  }
  return { ...spec, data: { values: rows } };
}

function withClickableLegend(figure, compiled) {
  const devices = new Map(figure.chart.rows.map((row) => [row.series, row.device]));
  const off = [...devices].filter(([name, device]) => figure.hidden.has(name) || hiddenDevices.has(device));
  (compiled.signals ??= []).push({ name: "off", value: off.map(([name]) => name) });
  for (const legend of compiled.legends ?? []) {
    for (const part of ["labels", "symbols"]) {
      const encode = ((legend.encode ??= {})[part] ??= {});
      const opacity = { signal: "indexof(off, datum.value) < 0 ? 1 : 0.25" };
      Object.assign(encode, { interactive: true, update: { ...encode.update, opacity, cursor: { value: "pointer" } } });
    }
  }
  return compiled;
}

async function draw(figure) {
  figure.isStale = false;
  const options = { mode: "vega-lite", renderer: "svg", actions: false, tooltip: false, defaultStyle: false, ast: true };
  options.logLevel = 1; // Errors only: a chart whose series are all hidden is no news.
  const patch = (compiled) => withClickableLegend(figure, compiled);
  figure.element.view?.finalize();
  const { view } = await vegaEmbed(figure.element.querySelector(".plot"), specOf(figure), { ...options, patch });
  view.addEventListener("click", (_, item) => {
    if (item?.mark?.role?.startsWith("legend-") && item.datum.value !== undefined) {
      figure.hidden.delete(item.datum.value) || figure.hidden.add(item.datum.value);
      redraw([figure]);
    }
  });
  figure.element.view = view;
  figure.element.classList.add("drawn");
}

// One at a time, the nearest to the screen first, so that the page stays usable. All are drawn in the end, for printing.
let isDrawing = false;
async function redraw(changed) {
  changed.forEach((figure) => (figure.isStale = true));
  if (isDrawing) return;
  isDrawing = true;
  document.body.classList.remove("drawn");
  const distance = (figure) => Math.abs(figure.element.getBoundingClientRect().top - innerHeight / 3);
  for (let stale; (stale = figures.filter((figure) => figure.isStale)).length; ) {
    await draw(stale.reduce((best, figure) => (distance(figure) < distance(best) ? figure : best))).catch(console.error);
    await new Promise((resume) => setTimeout(resume));
  }
  isDrawing = false;
  document.body.classList.add("drawn");
}

function nearest(view, svg, event) {
  const box = svg.getBoundingClientRect();
  const [left, top] = view.origin();
  const { left: padLeft, top: padTop } = view.padding();
  const scale = svg.viewBox.baseVal.width / box.width;
  const x = (event.clientX - box.left) * scale - left - padLeft;
  const y = (event.clientY - box.top) * scale - top - padTop;
  let best = null;
  let least = 30;
  for (const item of view.scenegraph().root.items[0].items.filter((mark) => mark.role === "mark").flatMap(itemsOf)) {
    const outside = (at, start, length) => Math.max(start - at, at - start - (length ?? 0), 0);
    const away = Math.hypot(outside(x, item.x, item.width), outside(y, item.y, item.height));
    if (item.datum.y !== null && away < least) [best, least] = [item.datum, away];
  }
  return best;
}

function itemsOf(mark) {
  return mark.items;
}

function showTip(figure, event) {
  const { view } = figure.element;
  const svg = figure.element.querySelector("svg");
  const point = view && svg && nearest(view, svg, event);
  tip.hidden = !point;
  if (!point) return;
  const text = (value) => (typeof value === "number" ? value.toLocaleString("en", { maximumSignificantDigits: 6 }) : value);
  const [, across, up] = figure.chart.headings;
  const lines = [point.series, `${across}: ${text(point.x)}`, `${up}: ${text(point.y)}`, point.note];
  tip.textContent = lines.filter(Boolean).join("\n");
  tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)}px`;
  tip.style.top = `${event.clientY + 14}px`;
}

function csvOf(figure) {
  const cell = (value) => {
    if (typeof value !== "string") return value ?? "";
    const text = /^[=+\-@']/.test(value) ? `'${value}` : value;
    return /[",\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  };
  const points = shownRows(figure).flatMap((row) => row.x.map((x, at) => [row.series, x, row.y[at], row.note[at]]));
  return [figure.chart.headings, ...points].map((line) => `${line.map(cell).join(",")}\n`).join("");
}

async function save(figure, format) {
  const { view, id } = figure.element;
  const blobs = {
    svg: async () => new Blob([await view.toSVG()], { type: "image/svg+xml" }),
    png: async () => view.toCanvas(2).then((canvas) => new Promise((resolve) => canvas.toBlob(resolve))),
    csv: async () => new Blob([csvOf(figure)], { type: "text/csv" }),
  };
  const link = document.createElement("a");
  Object.assign(link, { href: URL.createObjectURL(await blobs[format]()), download: `${id}.${format}` }).click();
}

for (const figure of figures) {
  const plot = figure.element.querySelector(".plot");
  plot.addEventListener("pointermove", (event) => showTip(figure, event));
  plot.addEventListener("pointerleave", () => (tip.hidden = true));
  for (const button of figure.element.querySelectorAll("button")) {
    button.addEventListener("click", () => {
      if (button.name === "log") {
        figure.isLog = !figure.isLog;
        button.ariaPressed = figure.isLog;
        redraw([figure]);
      } else {
        save(figure, button.name);
      }
    });
  }
}
for (const box of document.querySelectorAll("#devices input")) {
  box.addEventListener("change", () => {
    hiddenDevices[box.checked ? "delete" : "add"](Number(box.value));
    redraw(figures);
  });
}
addEventListener("beforeprint", () => document.querySelectorAll("details.findings").forEach((list) => (list.open = true)));
redraw(figures);
