// Fits a chart to its place on the page, whether that is half a screen, a phone or paper. Sizes are in pixels.

const NARROW = 480;
const HEIGHT_ON_PAPER = 180;
const LETTER = 6;
const LINE = 12;
const BAR_BELOW_ITS_NAME = 11;
// What the y axis and the padding take of a chart's width.
const BESIDE_THE_PLOT = 95;
// The shares of a chart's width that its names may take, alone and with the words at the other side.
const MOST_FOR_NAMES = 0.4;
const MOST_FOR_WORDS = 0.62;

const widthOf = (texts) => LETTER * texts.reduce((most, text) => Math.max(most, text.length), 0);
const marksOf = (spec, type) => spec.layer.filter(({ mark }) => mark.type === type);

// On the page, the title and the legend are text, and the plot is as wide as its place.
function fitted(figure, { title, ...spec }, room, { isOnPaper = false } = {}) {
  const { kind, rows } = figure.chart;
  channelsOf(spec).forEach((channel) => channel.legend && (channel.legend = null));
  const width = kind === "heat map" ? Math.max(room, widthForCells(figure)) : room;
  const { x } = spec.encoding;
  if (x?.type === "nominal") {
    const each = (width - BESIDE_THE_PLOT) / x.scale.domain.length;
    x.axis.labelAngle = widthOf(x.scale.domain) + LETTER <= each ? 0 : each >= 2 * LINE ? -45 : -90;
  }
  if (rows[0].name) fitBars(spec, figure.chart, width, isOnPaper);
  if (kind === "lines" && width < NARROW) marksOf(spec, "point").forEach(({ mark }) => (mark.size *= 0.65));
  // The names of points were placed for the chart's own height.
  if (kind === "lines" && isOnPaper && !rows.some((row) => row.room)) spec.height = Math.min(spec.height, HEIGHT_ON_PAPER);
  return { ...spec, width, background: null };
}

// A heat map whose figures would not fit their cells is scrolled sideways.
function widthForCells({ chart }) {
  return BESIDE_THE_PLOT + chart.spec.encoding.x.scale.domain.length * (widthOf(chart.rows.flatMap((row) => row.text)) + LETTER);
}

function fitBars(spec, { rows, spec: whole }, width, isOnPaper) {
  const { domain } = whole.encoding.y.scale;
  const names = widthOf(domain.map((name) => name.split("\n").at(-1)));
  const words = widthOf(rows.flatMap((row) => row.text));
  const isStacked = names > MOST_FOR_NAMES * width || names + words > MOST_FOR_WORDS * width;
  spec.encoding.y.axis.labelLimit = width;
  const step = isStacked ? stackNames(spec, rows) : whole.height / domain.length;
  marksOf(spec, "bar").forEach(({ mark }) => (mark.height = isStacked ? BAR_BELOW_ITS_NAME : 0.8 * step));
  // On a screen, hiding a series leaves the height as it is, so that the legend stays under the pointer.
  spec.height = step * (isOnPaper ? spec.encoding.y.scale.domain : domain).length;
}

// Sets each name above its bar or its dots, which then have the whole width. Returns the height that each needs.
function stackNames(spec, rows) {
  const hasDots = "lane" in rows[0];
  const half = BAR_BELOW_ITS_NAME / 2 + Math.max(...rows.map((row) => Math.abs(row.lane ?? 0)));
  const lines = hasDots ? Math.max(...rows.map((row) => row.text.length)) : 0;
  const above = half + lines * LINE + LINE / 2 + 1;
  // A heading has no bar, and stands close to the names below it.
  const labelOffset = { expr: `indexof(datum.value, '\\n') < 0 ? 1 : ${-above}` };
  const { axis } = spec.encoding.y;
  Object.assign(axis, { labelAlign: "left", labelPadding: 0, labelOffset, domain: false });
  spec.padding.right = 8;
  for (const { mark, encoding } of hasDots ? marksOf(spec, "text") : []) {
    Object.assign(mark, { dx: 0, dy: LINE - above, fontWeight: "normal" });
    encoding.x = { value: 0 };
  }
  // Upright lines would run through the names, so dots get a level one instead.
  channelsOf(spec).forEach((channel) => channel.axis && (channel.axis.grid = false));
  if (hasDots) Object.assign(axis, { grid: true, labelFontWeight: "bold" });
  return above + LINE / 2 + half + (hasDots ? 10 : 5);
}
