// Saving a chart as it is shown, with the title, the legend and the cautions that it needs alone.

function csvOf(figure) {
  const cell = (value) => {
    if (typeof value !== "string") return value ?? "";
    const text = /^[=+\-@']/.test(value) ? `'${value}` : value;
    return /[",\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  };
  const { columns } = figure.chart;
  const line = (row, at) => columns.map(([name]) => (name === "series" ? row.series : row[name][at]));
  const points = shownRows(figure).flatMap((row) => row.x.flatMap((_, at) => (isInView(figure, row, at) ? [line(row, at)] : [])));
  return [columns.map(([, heading]) => heading), ...points].map((cells) => `${cells.map(cell).join(",")}\n`).join("");
}

async function pictureOf(figure, format) {
  const spec = specOf(figure, figure.zoom);
  const notes = all(figure.zoom ? ".hiding, .zooming" : ".hiding", figure.element).map((note) => note.textContent);
  spec.title.subtitle.push(...(notes.join(" ").match(/\S.{0,99}(?=\s|$)/g) ?? []));
  const { view } = await vegaEmbed(document.createElement("div"), spec, EMBEDDING);
  const picture = await (format === "svg" ? view.toSVG() : view.toCanvas(2));
  view.finalize();
  return format === "svg" ? new Blob([picture], { type: "image/svg+xml" }) : new Promise((done) => picture.toBlob(done));
}

async function save(figure, format) {
  const blob = format === "csv" ? new Blob([csvOf(figure)], { type: "text/csv" }) : await pictureOf(figure, format);
  const download = `${figure.element.id}.${format}`;
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download }).click();
}
