// Printing. Charts are drawn again at the paper's width, since shrinking them would shrink their letters too.

// In pixels: A4 within the page's margins, and the gap between two charts. Letter is a little wider.
const PAPER = 687;
const GUTTER = 12;
let isPrinting = false;
let openedForPaper = [];

function widthOnPaper({ element }) {
  return element.matches(".charts:not(:has(.broad)) > figure") ? (PAPER - GUTTER) / 2 : PAPER;
}

function prepareForPaper() {
  if (isPrinting) return;
  isPrinting = true;
  openedForPaper = all("details.more:not([open])");
  openedForPaper.forEach((list) => (list.open = true));
  for (const box of all(".scroll")) if (!box.closest("details:not([open])")) copyForPaper(box, PAPER);
  figures.forEach(draw);
}

function returnToScreen() {
  isPrinting = false;
  openedForPaper.forEach((list) => (list.open = false));
  all(".on-paper").forEach((copy) => copy.remove());
  redraw(figures);
}
