"""A report in Chromium, with no network, and on paper."""

import subprocess
from contextlib import contextmanager
from xml.etree import ElementTree as ET

from playwright.sync_api import sync_playwright

from rigs import CACHE, UnavailableError, program

# What each chart has drawn. A value is `placed` if its mark is where the axis has that value.
DRAWN = """() => [...document.querySelectorAll("figure")].map((figure) => {
  const {view} = figure, chart = JSON.parse(figure.querySelector("script").textContent);
  const marks = (group) => group.items.flatMap((one) => one.marktype === "group" ? one.items.flatMap(marks) : [one]);
  const items = marks(view.scenegraph().root.items[0])
    .filter((mark) => mark.role === "mark" && ["line", "rect"].includes(mark.marktype))
    .flatMap((mark) => mark.items).filter((item) => item.datum.y !== null);
  const place = {
    lines: (item) => item.y - view.scale("y")(item.datum.y),
    bars: (item) => item.width - view.scale("x")(item.datum.y),
  };
  return {
    id: figure.id, section: figure.closest("section")?.querySelector("h2").textContent, kind: chart.kind,
    title: chart.spec.title.text.join(" "),
    subtitle: chart.spec.title.subtitle.join(" "), headings: chart.headings,
    text: [...figure.querySelectorAll("svg text")].map((text) => text.textContent).join("\\n"),
    points: items.map(({datum}) => [datum.series, datum.x, datum.y]),
    placed: items.every((item) => Math.abs(place[chart.kind]?.(item) ?? 0) < 0.01),
  };
})"""


FRAMES = "() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(done))))"


def wait_until_drawn(page):
    """A page answers a change of its size only in the next frames."""
    page.evaluate(FRAMES)
    page.locator("body.drawn").wait_for(timeout=240_000)


def wait_until_zoomed(figure):
    figure.get_by_role("button", name="Show all").wait_for()


def printed_texts(pdf):
    """Each run of text in a PDF file, with its size in points and whether it lies within the paper's margins."""
    command = [program("pdftohtml"), "-xml", "-i", "-q", "-stdout", "-zoom", "3", "-noroundcoord", pdf]
    pages = ET.fromstring(subprocess.run(command, check=True, capture_output=True).stdout)
    sizes = {font.get("id"): float(font.get("size")) / 3 for font in pages.iter("fontspec")}
    return [
        (
            "".join(text.itertext()),
            sizes[text.get("font")],
            float(text.get("left")) + float(text.get("width")) <= 0.95 * float(page.get("width")),
        )
        for page in pages.iter("page")
        for text in page.iter("text")
    ]


def serious_violations(page):
    """What axe-core finds against the page's accessibility."""
    axe = CACHE / "node_modules/axe-core/axe.min.js"
    if not axe.exists():
        raise UnavailableError("axe-core is not installed; `make test` does that with npm")
    page.evaluate(axe.read_text() + "; null")
    found = page.evaluate("axe.run({exclude: ['.plot svg'], resultTypes: ['violations']})")["violations"]
    return [(one["id"], one["nodes"][0]["html"]) for one in found if one["impact"] in ("serious", "critical")]


def clipped_tables(page):
    """The captions or first headings of the tables that do not fit, once all are unfolded."""
    page.evaluate("document.querySelectorAll('details.steps').forEach((one) => (one.open = true))")
    page.evaluate(FRAMES)
    return page.locator(".scroll").evaluate_all(
        "(boxes) => boxes.filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.innerText.slice(0, 80))"
    )


@contextmanager
def opened(report, width=1280, height=800, **context):
    """The page must ask for nothing, log nothing and open no dialog."""
    events = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page = browser.new_context(offline=True, viewport={"width": width, "height": height}, **context).new_page()
        page.on("request", lambda request: events.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda happening: events.append(repr(happening)))
        page.goto(report.as_uri())
        wait_until_drawn(page)
        yield page
        browser.close()
    assert events == [report.as_uri()]
