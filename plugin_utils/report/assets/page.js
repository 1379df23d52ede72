// The page's controls: legends, the choice of series, the theme and printing.

const FOLDED_FROM = 40;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const deviceOf = (button) => ("device" in button.dataset ? Number(button.dataset.device) : null);

// Legends, checkboxes and captions all follow from what is hidden.
function showChoices() {
  all("#devices input").forEach((box) => (box.checked = !hiddenDevices.has(Number(box.value))));
  all("#hidden-count").forEach((count) => (count.textContent = hiddenDevices.size ? ` (${hiddenDevices.size} hidden)` : ""));
  for (const figure of figures) {
    const buttons = all(".legend button", figure.element);
    buttons.forEach((button) => (button.ariaPressed = isShown(figure, button.value, deviceOf(button))));
    const hidden = buttons.filter((button) => button.ariaPressed === "false").map((button) => button.value);
    figure.element.querySelector(".hiding").textContent = hidden.length ? `Hidden: ${hidden.join("; ")}.` : "";
  }
}

function toggleDevice(device) {
  hiddenDevices.delete(device) || hiddenDevices.add(device);
  showChoices();
  redraw(figures.filter((figure) => figure.element.querySelector(`[data-device="${device}"]`)));
}

// A device is hidden in all charts at once. Any other series, or one of a device's several, is hidden in its own.
function toggleSeries(figure, button) {
  const device = deviceOf(button);
  const isOnly = "whole" in button.dataset && all(`[data-device="${device}"][data-whole]`, figure.element).length === 1;
  if (isOnly || hiddenDevices.has(device)) return toggleDevice(device);
  figure.hidden.delete(button.value) || figure.hidden.add(button.value);
  showChoices();
  redraw([figure]);
}

function toggleLog(figure, button) {
  button.ariaPressed = figure.isLog = !figure.isLog;
  rememberZoom(figure);
  // A logarithmic scale cannot keep a range that reaches 0.
  if (figure.zoom && figure.zoom.y[0] <= 0) {
    const lowest = Math.min(...figure.chart.rows.flatMap((row) => row.y.filter((value) => value > 0)));
    figure.zoom.y[0] = Math.min(lowest, figure.zoom.y[1] / 10);
  }
  figure.keepsZoom = false;
  redraw([figure]);
}

function adopt(element) {
  const figure = {
    element,
    // Parsed on first use, so that the first chart does not wait for the data of the others.
    get chart() {
      return (this.parsed ??= JSON.parse(element.querySelector("script").textContent));
    },
    hidden: new Set(),
    isLog: element.dataset.log === "true",
  };
  offerValues(figure);
  all(".legend button", element).forEach((button) => button.addEventListener("click", () => toggleSeries(figure, button)));
  for (const button of all(".controls button", element)) {
    button.addEventListener("click", () => (button.name === "log" ? toggleLog(figure, button) : save(figure, button.name)));
  }
  figures.push(figure);
  return figure;
}

function adoptNew() {
  redraw(all("figure").slice(figures.length).map(adopt));
}

function setTheme(isDark) {
  document.documentElement.classList.toggle("dark", isDark);
  document.getElementById("theme").ariaPressed = isDark;
}

// Text in a table breaks within words only where the table would not fit otherwise.
const fitting = new ResizeObserver((changes) => {
  const boxes = changes.map(({ target }) => target.closest(".scroll"));
  const tooWide = boxes.filter((box) => box.scrollWidth > box.clientWidth);
  requestAnimationFrame(() => tooWide.forEach((box) => box.classList.add("is-too-wide")));
});

// A long table shows its first rows until the reader asks for all. On paper it is whole.
function fold(box) {
  const count = box.querySelector("tbody").rows.length;
  if (count <= FOLDED_FROM || box.closest("details")) return;
  const text = "excerpt" in box.dataset ? `Show ${count} rows` : `Show all ${count} rows`;
  const button = Object.assign(document.createElement("button"), { className: "screen", textContent: text });
  button.addEventListener("click", () => {
    box.classList.remove("folded");
    box.focus({ preventScroll: true });
    button.remove();
  });
  box.classList.add("folded");
  box.after(button);
}

all("#devices input").forEach((box) => box.addEventListener("change", () => toggleDevice(Number(box.value))));
const darkness = matchMedia("(prefers-color-scheme: dark)");
setTheme(darkness.matches);
darkness.addEventListener("change", () => setTheme(darkness.matches));
document.getElementById("theme").addEventListener("click", () => setTheme(!document.documentElement.classList.contains("dark")));
addEventListener("click", ({ target }) => {
  all(".menu[open]").forEach((menu) => (menu.open = menu.contains(target) && !target.closest("a")));
});
addEventListener("keydown", ({ key }) => {
  if (key !== "Escape") return;
  all(".menu[open]").forEach((menu) => (menu.open = false));
  tip.hidden = true;
});
addEventListener("resize", () => {
  if (matchMedia("print").matches) return;
  redraw(figures.filter((figure) => figure.width && figure.width !== figure.element.querySelector(".plot").clientWidth));
});
addEventListener("beforeprint", () => {
  all("details.more").forEach((list) => (list.open = true));
  figures.filter((figure) => figure.isStale).forEach(draw);
});
addEventListener("DOMContentLoaded", () => {
  adoptNew();
  showChoices();
  all(".scroll").forEach(fold);
  all(".scroll, .scroll table").forEach((element) => fitting.observe(element));
});
adoptNew();
