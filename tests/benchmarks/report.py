"""The report of 12 series of the `storagereview` campaign, on constructed journals."""

from playwright.sync_api import sync_playwright

from benchmarks import Figure, alternately, fresh, processes, ratio
from rigs import program
from support.constructed import Drive, construct
from support.playbooks import TOOLS

FORMATS = [{"name": "stock"}, {"name": "high-performance", "capacity": "80%"}]
# The milliseconds from the page's request to the first frame that has a chart.
FIRST_CHART = """() => new Promise(function look(done) {
  requestAnimationFrame(() => document.querySelector(".plot svg") ? done(performance.now()) : look(done));
})"""


def constructed(home, minutes):
    """Every preconditioning takes that long."""
    drives = [Drive(f"drive{number}", level=lambda _, number=number: 30_000 * number) for number in range(1, 7)]
    phase = {"duration": 60 * minutes, "max_duration": 60 * minutes}
    test = {"method": "enterprise", "workloads": ["4k", "8k-70-30", "fileserver", "webserver"], "precondition": phase}
    return construct(fresh(home), *drives, test=test, formats=FORMATS).path


def first_chart_s(page_file):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
        page.goto(page_file.as_uri(), wait_until="commit")
        return page.evaluate(FIRST_CHART) / 1000


def build(run):
    cost = processes.cost_of([TOOLS / "ssdlab", "report", run])
    page = run / "report.html"
    return cost.seconds, cost.peak_mb, page.stat().st_size / processes.MB, first_chart_s(page)


def measure(home, repeats):
    whole, tenth = constructed(home, 720), constructed(home, 72)
    runs = alternately(repeats, lambda: build(whole), lambda: build(tenth))
    limits = [("time", "s", 20), ("memory", "MB", 1000), ("file", "MB", 15), ("first chart", "s", 1)]
    for index, (name, unit, limit) in enumerate(limits):
        values, baseline = ([one[index] for one in each] for each in runs)
        holds = max(values) < limit and ratio(values, baseline) <= 10
        yield Figure(f"Report of 12 series: {name}", unit, values, "A tenth", baseline, f"{limit:,} {unit}", holds)
