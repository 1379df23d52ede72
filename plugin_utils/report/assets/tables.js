// Fitting tables to the screen and to paper without breaking a word, and folding long ones.

const FOLDED_FROM = 40;
// The classes that make a table narrower, in the order in which they are tried. A table that is still too wide scrolls.
const NARROWINGS = ["tight", "wrapped", "stacked"];

function fitTables(boxes) {
  boxes.forEach((box) => box.classList.remove(...NARROWINGS, "scrolls"));
  for (const name of [...NARROWINGS, "scrolls"]) {
    boxes = boxes.filter((box) => box.scrollWidth > box.clientWidth);
    boxes.forEach((box) => box.classList.add(name));
  }
}

const fittedWidths = new WeakMap();
const fitting = new ResizeObserver((changes) => {
  const boxes = changes.map(({ target }) => target).filter((box) => box.clientWidth && box.clientWidth !== fittedWidths.get(box));
  boxes.forEach((box) => fittedWidths.set(box, box.clientWidth));
  requestAnimationFrame(() => fitTables(boxes));
});

// Paper cannot scroll. So a table gets a copy for it, and one that is too wide goes on in further ones, with its names.
function copyForPaper(box, width) {
  const copy = Object.assign(document.createElement("div"), { className: "on-paper wrapped" });
  copy.style.width = `${width}px`;
  copy.append(box.querySelector("table").cloneNode(true));
  box.after(copy);
  const table = copy.firstChild;
  if (table.offsetWidth > width) copy.classList.add("stacked");
  if (table.offsetWidth > width) {
    const [names, ...widths] = [...table.rows[0].cells].map((cell) => cell.getBoundingClientRect().width);
    let [part, used] = [0, names];
    const parts = widths.map((own) => {
      if (used + own > width && used > names) [part, used] = [part + 1, names];
      used += own;
      return part;
    });
    copy.replaceChildren(...[...new Set(parts)].map((own) => withColumns(table, (at) => !at || parts[at - 1] === own)));
  }
  copy.style.width = "";
}

function withColumns(table, isKept) {
  const part = table.cloneNode(true);
  for (const row of part.rows) row.replaceChildren(...[...row.cells].filter((_, at) => isKept(at)));
  return part;
}

// A long table shows its first rows until the reader asks for all. On paper it is whole.
function fold(box) {
  const count = box.querySelector("tbody").rows.length;
  if (count <= FOLDED_FROM || box.closest("details")) return;
  const text = "excerpt" in box.dataset ? `Show ${count} rows` : `Show all ${count} rows`;
  const button = Object.assign(document.createElement("button"), { className: "screen", textContent: text });
  button.addEventListener("click", () => {
    box.classList.remove("folded");
    fitTables([box]);
    box.focus({ preventScroll: true });
    button.remove();
  });
  box.classList.add("folded");
  box.after(button);
}
