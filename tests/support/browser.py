"""A report in Chromium, with no network."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from rigs import program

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
    id: figure.id, section: figure.closest("section").querySelector("h2").textContent, kind: chart.kind,
    title: chart.spec.title.text, subtitle: chart.spec.title.subtitle.join(" "), headings: chart.headings,
    text: [...figure.querySelectorAll("svg text")].map((text) => text.textContent).join("\\n"),
    points: items.map(({datum}) => [datum.series, datum.x, datum.y]),
    placed: items.every((item) => Math.abs(place[chart.kind]?.(item) ?? 0) < 0.01),
  };
})"""


def wait_until_drawn(page):
    page.locator("body.drawn").wait_for(timeout=240_000)


@contextmanager
def opened(report):
    """The page must ask for nothing, log nothing and open no dialog."""
    events = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page = browser.new_context(offline=True, viewport={"width": 1280, "height": 900}).new_page()
        page.on("request", lambda request: events.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda happening: events.append(repr(happening)))
        page.goto(report.as_uri())
        wait_until_drawn(page)
        yield page
        browser.close()
    assert events == [report.as_uri()]
