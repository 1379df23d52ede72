"""The report as a reader meets it, in Chromium. The runs are constructed."""

import csv
import re
from dataclasses import replace

import pytest
from playwright.sync_api import sync_playwright

from ansible_collections.ssd.lab.plugins.plugin_utils.report import build, verdict
from benchmarks import fleet
from rigs import program
from support import brief
from support.bench import Bench
from support.browser import DRAWN, clipped_tables, opened, serious_violations, wait_until_drawn, wait_until_zoomed
from support.constructed import NIGHTLY, TEST, Drive, construct, contents, night

FORMATS = [{"name": "stock"}, {"name": "high-performance", "capacity": "80%"}]
SWEEP = {**TEST, "workloads": ["4k", "8k-70-30"], "precondition": {"duration": "1h", "max_duration": "1h"}}
IN_WINDOW = "(one) => (({top, bottom, left, right}) => top >= 0 && left >= 0 && bottom <= innerHeight && right <= innerWidth)(one.getBoundingClientRect())"  # noqa: E501


def page_of(run):
    verdict.judge(run)
    build.build([run])
    return run.path / "report.html"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    def drive(name, iops, **more):
        level = {"stock": iops, "high-performance": iops * 1.5}.get
        return Drive(name, level=level, course=lambda minute: 3 if minute < 10 else 1, purge=False, **more)

    drives = drive("slow", 40_000, scaling=lambda depth: min(depth / 32, 1.1 - depth / 320)), drive("quick", 100_000)
    gates = [{"metric": "iops", "min": "50k", "workload": "4k"}, {"steady": True}]
    return construct(tmp_path_factory.mktemp("page"), *drives, test=SWEEP, formats=FORMATS, gates=gates)


@pytest.fixture(scope="module")
def report(run):
    return page_of(run)


def test_the_first_screen_the_findings_and_the_cautions(report):
    with opened(report) as page:
        for part in ("#decision", ".lead", "#trust"):
            assert page.locator(part).first.evaluate(IN_WINDOW), part
        assert "slow of 320 GB and quick of 320 GB on rig1 and rig2" in page.locator(".lead").inner_text()
        assert page.locator("#decision h2").inner_text() == "Failed: both drives"
        assert page.locator("#gates h3").inner_text() == "Gates: 2 of 2 failed"
        charts = {chart["id"]: chart for chart in page.evaluate(DRAWN)}
        assert next(iter(charts.values()))["text"].count("150,000 IOPS, fastest") == 3
        summary = page.locator("table").first
        assert [words for words in ("Peak IOPS", "Status") if words in summary.inner_text()] == ["Peak IOPS"]
        assert re.search(r"slow\s+stock\s+8k-70-30\s+16T/16Q\s+12,000\s.*\s40,000\s+2T/16Q", summary.inner_text())

        assert page.locator("#findings li:visible").count() == 3
        findings = page.locator("#findings li").evaluate_all(
            "(all) => all.map((one) => [one.textContent, one.lastElementChild.hash])"
        )
        assert len({text.partition(".")[0] for text, _ in findings}) == 5
        for text, link in findings:
            points, names = charts[link[1:]]["points"], re.findall("“(.*?)”", text)
            drawn = [
                one
                for series, *values in points
                if series.startswith(tuple(names))
                for one in values
                if not isinstance(one, str)
            ]
            figures = [float(one.replace(",", "")) for one in re.findall(r"\d+,\d{3}", text)]
            assert figures, text
            assert all(any(abs(one / figure - 1) < 0.011 for one in drawn) for figure in figures), text
            title = charts[link[1:]]["title"]
            assert all(word in title or "I/O" in title for word in re.findall(r"random (reads|writes)", text)), text

        for media in ("screen", "print"):
            page.emulate_media(media=media)
            assert page.locator("body").inner_text().lower().count("no purge:") == 1
        assert all("no purge (the erase may have left flash written)" in chart["subtitle"] for chart in charts.values())
        assert "4 KiB random I/O: throughput" in {chart["title"] for chart in charts.values()}
        under_load = [chart for chart in charts.values() if chart["title"].endswith("latency against IOPS")]
        assert [("99%" in chart["title"], "16T/16Q" in chart["text"]) for chart in under_load] == [
            (False, True),
            (True, True),
        ]


def test_zoom_legends_tips_and_the_keyboard(report):
    with opened(report) as page:
        figure, tip = page.locator("figure[id*=average-latency-against-iops]"), page.locator("#tip")
        plot, bars = figure.locator(".plot"), page.locator("figure[id*=throughput-4k-measured]")

        def domain():
            wait_until_drawn(page)
            return figure.evaluate("(figure) => figure.view.scale('x').domain()")

        whole = domain()
        plot.hover()
        page.keyboard.down("Control")
        page.mouse.wheel(0, -300)
        page.keyboard.up("Control")
        wait_until_zoomed(figure)
        zoomed = domain()
        assert zoomed != whole
        figure.get_by_role("button", name="slow, stock").press("Enter")
        assert domain() == pytest.approx(zoomed)
        figure.get_by_role("button", name=re.compile("Log scale for .* average latency against IOPS")).click()
        assert domain() == pytest.approx(zoomed)
        plot.dblclick()
        assert domain()[0] == 0

        assert page.locator("nav").evaluate(IN_WINDOW)
        page.locator("nav").get_by_text("Series").click()
        page.locator("#devices input").first.uncheck()
        assert bars.get_by_role("button", name="slow, stock").get_attribute("aria-pressed") == "false"
        page.locator("#devices input").first.check()
        assert figure.get_by_role("button", name="slow, stock").get_attribute("aria-pressed") == "true"
        bars.get_by_role("button", name="quick, stock").click()
        wait_until_drawn(page)
        assert bars.locator(".mark-rect.role-mark path").count() == 6

        plot.focus()
        for key in ("ArrowRight", "End", "ArrowDown"):
            page.keyboard.press(key)
        assert tip.inner_text().splitlines()[:3] == ["slow, high-performance", "4T/2Q", "IOPS: 15,000"]
        last = bars.locator(".mark-rect.role-mark path").last
        last.evaluate("(bar) => bar.scrollIntoView({block: 'end'})")
        last.hover(force=True)
        assert ("IOPS: 150,000" in tip.inner_text(), tip.evaluate(IN_WINDOW)) == (True, True)


def test_tables_fit_and_nothing_is_out_of_reach_in_the_dark_or_on_a_phone(report):
    with opened(report, color_scheme="dark") as page:
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 24, 31)"
        assert serious_violations(page) == []
        page.get_by_role("button", name="Dark").click()
        assert serious_violations(page) == []
        assert clipped_tables(page) == []
    with opened(report, width=390) as page:
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        page.locator(".scroll").first.evaluate("(box) => { box.scrollIntoView(); box.scrollLeft = 1000; }")
        name = page.locator("tbody th").first
        assert (name.evaluate(IN_WINDOW), name.get_attribute("data-names")) == (True, "slow, stock, 4k, 16T/16Q write")


def test_a_print_at_once_has_every_chart(report):
    """Timers are held, so that the page has drawn only its first chart when the printing begins."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
        page.add_init_script("window.setTimeout = () => 0")
        page.goto(report.as_uri())
        count = page.locator("figure").count()
        assert page.locator("figure.drawn").count() == 1 < count
        note = "window.onPaper ??= document.querySelectorAll('.proof svg').length"
        page.evaluate(f"matchMedia('print').addEventListener('change', () => ({note}))")
        page.pdf()
        assert page.evaluate("window.onPaper") == count
        page.emulate_media(media="print")
        assert set(
            page.locator("section h2, section h3").evaluate_all(
                "(all) => all.map((one) => getComputedStyle(one).breakAfter)"
            )
        ) == {"avoid"}


def test_a_style_gives_the_title_names_colours_size_and_charts(run, ssdlab, tmp_path):
    style = 'title: Our <review>\nwidth: 900\nseries: {"slow, stock": {name: Budget, colour: "#123456"}}\n'
    (tmp_path / "style.yml").write_text(style + "charts: ['writes: throughput, 4k, 16T', fastest]\n")
    assert ssdlab("report", run.path, "--style", "style.yml", "--output", "page.html")[0] == 0
    page = (tmp_path / "page.html").read_text()
    assert all(words in page for words in ("<h1>Our &lt;review&gt;</h1>", "“Budget”", 'value="Budget"'))
    assert not any(words in page for words in ("“slow, stock”", 'value="slow, stock"'))
    assert "Wrote 2 charts" in ssdlab("export", run.path, "--style", "style.yml", "--output", "charts")[1]
    picture = next(tmp_path.glob("charts/*writes-throughput*.svg")).read_text()
    assert all(words in picture for words in ('width="900"', 'fill="#123456"', ">Budget<", "Caution: ", "no purge"))
    with next(tmp_path.glob("charts/*writes-throughput*.csv")).open(newline="") as stream:
        assert list(csv.reader(stream))[:2] == [
            ["Series", "Figure", "IOPS", "Note"],
            ["Budget", "16T/16Q write", "12000.0", ""],
        ]
    for text, words in [
        ("series: {'slow, stok': {name: a}}", "did you mean 'slow, stock'?"),
        ("series:\n  slow, stock:\n    colour: #123456", "in quotes"),
        ("series: {'slow, stock': {name: 'quick, stock'}}", "the same name"),
        ("charts: [absent]", "no chart's title or file name has 'absent'"),
    ]:
        (tmp_path / "style.yml").write_text(text)
        assert words in ssdlab("export", run.path, "--style", "style.yml", "--output", "none")[1]
    assert not (tmp_path / "none").exists()


def test_many_drives_of_one_model_are_a_band_with_its_outliers(tmp_path):
    levels = [100_000 + 100 * number for number in range(23)] + [70_000]
    drives = (Drive(f"d{number}", model="M", level=lambda _, iops=iops: iops) for number, iops in enumerate(levels))
    run = construct(tmp_path, *drives, test=NIGHTLY)
    with opened(page_of(run)) as page:
        assert (
            page.locator("#findings li")
            .first.inner_text()
            .startswith("Drive against drive. In 4 KiB random writes at 16T/16Q, “d23 on rig24, stock”")
        )
        for figure in page.locator("figure[id*=throughput], figure[id*=speed]").all():
            assert figure.locator(".legend button").all_inner_texts() == ["24 x M, stock", "d23 on rig24, stock"]
        assert page.locator(".mark-area path").count() > 0
    (band, _) = contents(run).headline[0].rows[:2]
    assert (band["low"], band["y"], band["high"]) == ([100_000], [101_100], [102_200])


@pytest.mark.slow
def test_a_large_run_shows_its_worst_drives_first_and_names_the_files_with_the_rest(tmp_path, monkeypatch):
    """Four drives of a band are slow. The last 40 are each of another model, and so in no band."""
    less = {"TEST": NIGHTLY, "FORMATS": FORMATS[:1], "MODELS": {"M": 100_000}, "SLOW_HOSTS": (5, 17, 29, 41)}
    for name, value in less.items():
        monkeypatch.setattr(fleet, name, value)
    run = fleet.constructed(tmp_path, 90)
    with run.editing() as manifest:
        for device in manifest.devices[-40:]:
            device.found = replace(device.found, model=device.host)
    slow = ["host0041", "host0017", "host0029", "host0005"]

    def whole(part):
        return (run.path / part.locator(".omitted a").first.get_attribute("href")).read_text().splitlines()

    with opened(page_of(run)) as page:
        assert re.findall(r"host\d+", " ".join(page.locator("#decision h3").all_inner_texts())) == slow
        outliers, _, summary = page.locator("table").all()[:3]
        assert outliers.locator("tbody th").all_text_contents() == slow
        hosts = summary.locator("tbody th").all_text_contents()
        assert (len(hosts), hosts[:8:2]) == (100, slow)
        note = page.locator("main > .omitted").first
        assert "100 of 180 rows" in note.inner_text()
        rows = list(csv.DictReader((run.path / note.locator("a").inner_text()).read_text().splitlines()))
        assert ([row["Host"] for row in rows[:100]], len(rows)) == (hosts, 180)
        assert sum(line.startswith("ssd on") for line in whole(page.locator("#drives ~ .more").first)) == 90

        figure = page.locator("figure[id*=throughput-against-time]").first
        chart = next(one for one in page.evaluate(DRAWN) if one["id"] == figure.get_attribute("id"))
        drawn = {series for series, _, _ in chart["points"]}
        assert (len(drawn), chart["placed"]) == (40, True)
        assert drawn > {"50 x M, stock", *(f"ssd on {host}, stock" for host in slow[:3])}
        assert all(words in figure.inner_text() for words in ("1 lesser outlier, in intervals.csv", "40 of 44 series"))
        assert len({series for series, *_ in csv.reader(whole(figure)[1:])}) == 44


@pytest.mark.long
def test_a_failed_run_a_trend_and_a_comparison_are_pages_too(tmp_path, ssdlab):
    for day in range(6):
        run = night(
            tmp_path, day, Drive(level=lambda _, day=day: 100_000 - 9000 * (day > 2) + day, firmware=str(day > 2))
        )
    assert (ssdlab("trend")[0], ssdlab("compare", "night-0", "night-5")[0]) == (0, 0)
    with run.editing() as manifest:
        manifest.tests[0].status, manifest.tests[0].reason = "failed", "the drive went away"
    expected = {
        page_of(run): ("The run is incomplete", "failed: the drive went away"),
        tmp_path / "trend.html": ("4 changes", "firmware True", "-9.0%"),
        run.path / "comparison.html": ("Worse: 4", "-9.0%", "drive, run night-0"),
    }
    for path, words in expected.items():
        with opened(path) as page:
            assert [one for one in words if one not in page.locator("main").inner_text()] == []
            assert serious_violations(page) == []


@pytest.mark.long
def test_ten_runs_on_a_file_find_nothing_about_overprovisioning(tmp_path):
    for _ in range(10):
        bench = Bench(tmp_path)
        bench.run(brief(workloads=["4k"], step="300ms"), formats=FORMATS)
        assert [
            one.text for one in contents(build.RunFolder(bench.path)).findings if one.kind == "Over-provisioning"
        ] == []
