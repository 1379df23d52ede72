// Printing. A chart has a second picture at the paper's width, its proof, since shrinking it would shrink its letters.

// In pixels: A4 within the page's margins, and the gap between two charts. Letter is a little wider.
const PAPER = 687;
const GUTTER = 12;
// Firefox copies the page for printing before any promise is kept, so there the proofs are drawn ahead of time.
const DRAWS_AHEAD = navigator.userAgent.includes("Gecko/");
const QUIET_MS = 300;
let nextProof;
let openedForPaper = [];

const proofOf = (figure) => figure.element.querySelector(".proof");
const lacksProof = (figure) => !proofOf(figure).firstChild;

async function drawProof(figure) {
  const width = figure.element.matches(".charts:not(:has(.broad)) > figure") ? (PAPER - GUTTER) / 2 : PAPER;
  const { view, svg } = await render(fitted(figure, specOf(figure, figure.zoom), width, { isOnPaper: true }));
  view.finalize();
  proofOf(figure).replaceChildren(svg);
}

// Called whenever what a chart shows has changed.
function discardProof(figure) {
  proofOf(figure).replaceChildren();
  if (DRAWS_AHEAD) drawAhead(QUIET_MS);
}

function drawAhead(delay) {
  clearTimeout(nextProof);
  nextProof = setTimeout(() => {
    const figure = figures.find(lacksProof);
    if (figure) drawProof(figure).then(() => drawAhead(0));
  }, delay);
}

function prepareForPaper() {
  returnToScreen();
  openedForPaper = all("details.more:not([open])");
  openedForPaper.forEach((list) => (list.open = true));
  for (const box of all(".scroll")) if (!box.closest("details:not([open])")) copyForPaper(box, PAPER);
  figures.filter(lacksProof).forEach(drawProof);
}

function returnToScreen() {
  openedForPaper.splice(0).forEach((list) => (list.open = false));
  all(".on-paper").forEach((copy) => copy.remove());
}
