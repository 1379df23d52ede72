// The page's controls: legends, the choice of series, the menu and the theme.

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

// The menu is for all charts, so it undoes what their own legends said of the device.
function toggleDevice(device) {
  hiddenDevices.delete(device) || hiddenDevices.add(device);
  const entries = (figure) => all(`.legend [data-device="${device}"]`, figure.element);
  figures.forEach((figure) => entries(figure).forEach((button) => figure.choices.delete(button.value)));
  showChoices();
  redraw(figures.filter((figure) => entries(figure).length));
}

function toggleSeries(figure, button) {
  figure.choices.set(button.value, !isShown(figure, button.value, deviceOf(button)));
  showChoices();
  redraw([figure]);
}

function toggleLog(figure, button) {
  button.ariaPressed = figure.isLog = !figure.isLog;
  // A logarithmic scale cannot keep a range that reaches 0.
  if (figure.zoom && figure.zoom.y[0] <= 0) {
    const lowest = Math.min(...figure.chart.rows.flatMap((row) => row.y.filter((value) => value > 0)));
    figure.zoom.y[0] = Math.min(lowest, figure.zoom.y[1] / 10);
  }
  redraw([figure]);
}

const resizing = new ResizeObserver(() => requestAnimationFrame(() => figures.some(needsDrawing) && redraw([])));

function adopt(element) {
  const figure = {
    element,
    // Parsed on first use, so that the first chart does not wait for the data of the others.
    get chart() {
      return (this.parsed ??= JSON.parse(element.querySelector("script").textContent));
    },
    choices: new Map(),
    zoom: null,
    isLog: element.dataset.log === "true",
  };
  const plot = element.querySelector(".plot");
  resizing.observe(plot);
  offerValues(figure, plot);
  if (element.dataset.kind === "lines") offerZoom(figure, plot);
  all(".legend button", element).forEach((button) => button.addEventListener("click", () => toggleSeries(figure, button)));
  for (const button of all(".controls button", element)) {
    const actions = { log: () => toggleLog(figure, button), whole: () => setZoom(figure, null).then(() => plot.focus()) };
    button.addEventListener("click", actions[button.name] ?? (() => save(figure, button.name)));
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
  hideTip();
});
addEventListener("pointerdown", ({ target }) => target.closest(".plot") || hideTip());
addEventListener("beforeprint", prepareForPaper);
addEventListener("afterprint", returnToScreen);
addEventListener("DOMContentLoaded", () => {
  adoptNew();
  showChoices();
  all(".scroll").forEach(fold);
  all(".scroll").forEach((box) => fitting.observe(box));
});
adoptNew();
