"""Every chart of every kind of page shows its rows: on screen, as the page saves it, and as `export` writes it."""

import ast
import base64
import inspect
import random
import re
import subprocess
from collections import Counter
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from ansible_collections.ssd.lab.plugins.plugin_utils import cli, report
from ansible_collections.ssd.lab.plugins.plugin_utils.cautions import Code, Note
from ansible_collections.ssd.lab.plugins.plugin_utils.report import charts, page
from ansible_collections.ssd.lab.plugins.plugin_utils.report.build import FORMATS
from ansible_collections.ssd.lab.plugins.plugin_utils.report.charts import Axis, Chart, Curve, Theme, Title
from ansible_collections.ssd.lab.plugins.plugin_utils.report.contents import Contents, Section
from ansible_collections.ssd.lab.plugins.plugin_utils.report.decision import Decision
from ansible_collections.ssd.lab.plugins.plugin_utils.report.sections import SECTIONS
from ansible_collections.ssd.lab.plugins.plugin_utils.report.sections.group import Charts
from rigs import program
from support import marks, read_manifest
from support.bench import Bench
from support.browser import opened, wait_until_drawn, wait_until_zoomed
from support.constructed import NIGHTLY, Drive, construct, night

pytestmark = pytest.mark.slow

SOURCE = Path(report.__file__).parent
DEMAND = {"threads": [2, 1], "queue_depths": [4, 1], "max_rounds": 5}
SNIA = [
    {"method": "snia-iops", "read_pcts": [100, 65, 0], "block_sizes": ["1m", "64k", "4k"]},
    {"method": "snia-throughput", "block_sizes": "128k"},
    {"method": "snia-latency"},
    {"method": "snia-wsat", "max_duration": "3h"},
    {"method": "snia-hir", "bursts": 2, "idles": ["5s"]},
    {"method": "snia-xsr", "sequential_duration": "1h"},
    {"method": "snia-cbw", **DEMAND},
    {"method": "snia-dirth", **DEMAND},
]
HOUR = {"precondition": {"duration": "1h", "max_duration": "1h"}}
MATRIX = {"method": "matrix", "threads": 1, "queue_depths": 32, "step": "3min", **HOUR}
READER = {"name": "reader", "read_pct": 100, "block_size": "4k", "rate": "1k"}
PAIR = {"name": "pair", "jobs": [READER, {"name": "writer", "read_pct": 0, "block_size": "64k"}]}


def _sample(minute):
    written = {
        "host_bytes_written": minute * 10**9,
        "flash_bytes_written": minute * 3 * 10**9,
        "write_amplification": 3.0,
    }
    return {"temperature_c": 50 + minute % 25, "throttled": minute > 40, "power_w": 10.0 + minute % 3, **written}


def _snia(home):
    construct(home, Drive(), test=SNIA, run_id="run")


def _grid(home):
    construct(home, Drive("a"), Drive("b", level=lambda _: 70_000), test=SNIA[:1], run_id="run")


def _reviews(home):
    """Drives with findings, telemetry and claims."""
    troubled = Drive("a", course=lambda minute: 3 if minute < 9 else 1, sample=_sample, claimed={"write_iops": "90k"})
    troubled.peak_us, troubled.depth_share = lambda minute: 9e6 * (minute == 20), 0.5
    tests = [
        {"method": "enterprise", "workloads": ["4k-write", "8k-70-30"], **HOUR},
        {"method": "burst", "workloads": ["2m-sequential"]},
    ]
    rivals = [{"name": "rival", "claimed": {"write_iops": "150k"}}]
    other = Drive("b", level=lambda _: 70_000, scaling=lambda depth: min(1, depth / 32))
    construct(home, troubled, other, test=tests, rivals=rivals, run_id="run")


def _matrix(home):
    grid = {**MATRIX, "block_sizes": ["4k", "16k", "64k"], "read_pcts": [100, 0], "queue_depths": [1, 32]}
    grid.update(step="10min", settle=False)
    paced = {**MATRIX, "workloads": ["pair", "8k-70-30", "database"], "rates": ["25%", "50%", "90%"]}
    construct(home, Drive(step_noise=0.05), test=[grid, paced], workloads=[PAIR], run_id="run")


def _formats(home):
    levels = {"f90": 100_000, "f80": 140_000, "f70": 160_000}
    formats = [{"name": name, "capacity": f"{name[1:]}%"} for name in levels]
    test = {**MATRIX, "workloads": ["4k-write"]}
    construct(home, Drive(sample=_sample, level=levels.get), test=test, formats=formats, run_id="run")


def _fleet_of(count, slow=70_000):
    levels = [100_000 + 100 * number for number in range(count - 1)] + [slow]
    return [Drive(f"d{number}", model="M", level=lambda _, iops=iops: iops) for number, iops in enumerate(levels)]


def _fleet(home):
    """So many series that the first chart has dots."""
    others = (Drive(f"another model, number {at}", level=lambda _, at=at: 101_000 + 9000 * at) for at in range(7))
    others = (replace(one, step_noise=0.02) for one in others)
    test = {**NIGHTLY, "workloads": ["4k", "8k-70-30"], "step": "8min", "threads": [16], "queue_depths": [4, 8, 16]}
    construct(home, *_fleet_of(8), *others, test=test, run_id="run")


def _measured(home):
    """A volume, a trace and an integrity test cannot be constructed."""
    (home / "few.csv").write_text("".join(f"{n},host,0,Write,{n * 8192},{4096 << n % 2},1\n" for n in range(300)))
    fixed = {"duration": "400ms", "interval": "200ms", "threads": 1}
    shared = {"volume": "jbod", "origins": ["local"], "generators": 1, "fixed": fixed, "step": "200ms", "threads": 1}
    bench = Bench(home, program("fio"))
    replay = {"method": "replay", "traces": ["few.csv"], "queue_depths": [4]}
    tests = bench.run(replay, {"method": "shared", **shared, "queue_depths": [1, 4]}, {"method": "integrity"})
    assert [test.status for test in tests] == ["ok"] * 3
    bench.path.rename(home / "results/run")


def _imported(home):
    (home / "fio").mkdir()
    job = "--name=job --ioengine=null --size=8m --rw=randread --rate_iops=1000 --time_based --runtime=500ms"
    logs = "--log_avg_msec=100 --write_iops_log=job --write_bw_log=job --output-format=json+ --output=job.json"
    subprocess.run([program("fio"), *job.split(), *logs.split()], cwd=home / "fio", check=True)
    assert cli.main(["import", "fio", "--run-id", "run"]) == 0


def _nights(home, count):
    """A drive with repeats, whose firmware changes half-way."""
    draw = random.Random(1)
    for day in range(count):
        level, firmware = (91_000, "2.0") if day >= count / 2 else (100_000, "1.0")
        drive = Drive(level=lambda _, level=level: level * draw.gauss(1, 0.005), firmware=firmware)
        night(home, day, drive, repeats=2)


def _trend(home):
    _nights(home, 6)
    return ["trend"]


def _first_trend(home):
    _nights(home, 1)
    return ["trend"]


def _trend_of_a_fleet(home):
    for day in range(3):
        night(home, day, *_fleet_of(8, slow=70_000 - 5000 * day))
    return ["trend", "--metric", "iops"]


def _comparison(home):
    _nights(home, 2)
    return ["compare", "night-0", "night-1"]


def _two_runs(home):
    _nights(home, 2)
    return ["report", "night-0", "night-1", "--output", "both.html"]


def _awkward(home):
    """Points that no line joins, which the other pages have only by chance."""
    title, x, y = Title("Awkward", "", theme=Theme()), Axis("Time"), Axis("IOPS")
    long = Curve("long", 0, [(at, None if at in (1, 20, 22) else 100.0 + at) for at in range(50)])
    lone = Curve("lone", 1, [(10, 50.0)], ranges=[(40.0, 70.0)])
    gaps = Curve(
        "gaps", 2, [(1, 5.0), (2, 0.0), (3, 7.0), (4, 8.0)], [None, None, Note("A note.", [Code.HOST_CPU]), None]
    )
    drawn = [
        *charts.lines(title, x, y, [long, lone]),
        *charts.lines(title, x, Axis("IOPS", "log"), [gaps]),
        *charts.lines(title, Axis("Latency", "log"), Axis("% of I/Os", "log"), [lone], markers=False),
        *charts.bars(title, Axis("", "names"), y, [Curve("bars", 0, [("none", 0.0), ("some", 5.0)])]),
    ]
    contents = Contents(title.theme, {}, sections=[Section("Awkward", "awkward", [Charts(drawn)])])
    opening = {"lead": "", "remarks": [], "decision": Decision("", "Awkward", [], [], 0, "awkward")}
    (home / "awkward.html").write_text(page.render("plain.html.j2", "Awkward", contents, [], **opening))
    return []


# Each makes runs, and returns the command that writes their page, unless that is `report run`.
PAGES = {
    make.__name__[1:]: make
    for make in (
        *(_snia, _grid, _reviews, _matrix, _formats, _fleet, _measured, _imported, _two_runs),
        *(_trend, _first_trend, _trend_of_a_fleet, _comparison, _awkward),
    )
}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Writes a page when it is first asked for, and notes which functions had a part in it."""
    pages, reached = {}, set()

    def noting(function):
        def call(*arguments, **more):
            frame = inspect.currentframe()
            while frame := frame.f_back:
                reached.add((frame.f_code.co_filename, frame.f_code.co_name))
            return function(*arguments, **more)

        return call

    def make(name):
        if name not in pages:
            home, shown = tmp_path_factory.mktemp(name), []
            render = noting(lambda *given, real=page.render, **more: shown.append(given[2]) or real(*given, **more))
            with pytest.MonkeyPatch.context() as patch, chdir(home):
                patch.setattr(Chart, "__init__", noting(Chart.__init__))
                patch.setattr(page, "render", render)
                command = PAGES[name](home)
                command = ["report", "run"] if command is None else command
                assert not command or cli.main(command) == 0
            (path,) = home.rglob("*.html")
            pages[name] = SimpleNamespace(home=home, path=path, command=command, contents=shown[-1])
        return pages[name]

    make.reached = reached
    return make


# Presses a chart's own button, and takes the file that the page then hands to the browser.
SAVE = """(figure, format) => new Promise((done) => {
  HTMLAnchorElement.prototype.click = () => {};
  URL.createObjectURL = (blob) => (done(blob), "");
  figure.querySelector(`button[name=${format}]`).click();
})"""
ON_SCREEN = f"(figures) => figures.map((figure) => ({marks.VISIBLE})(figure.querySelector('.plot svg')))"
SAVED = f"""async (figures) => {{
  const files = [];
  for (const figure of figures) files.push(await (await ({SAVE})(figure, "svg")).text());
  return files;
}}"""
IN_FILES = f"""(files) => files.map((file) => {{
  document.body.innerHTML = file;
  return ({marks.VISIBLE})(document.querySelector("svg"));
}})"""

# How many of some places in a PNG have a colour, which no grid line or word has. Without `file`, the page saves it.
COLOURED = f"""async (figure, [places, file]) => {{
  const bytes = file && Uint8Array.from(atob(file), (one) => one.charCodeAt());
  const blob = file ? new Blob([bytes]) : await ({SAVE})(figure, "png");
  const picture = await createImageBitmap(blob);
  const canvas = new OffscreenCanvas(picture.width, picture.height).getContext("2d", {{willReadFrequently: true}});
  canvas.drawImage(picture, 0, 0);
  return places.map(([x, y]) => canvas.getImageData(2 * x, 2 * y, 1, 1).data).filter(([r, , b]) => r !== b).length;
}}"""


def exported(made_page):
    """Only a report has the command. Other pages' charts go the same way through vl-convert."""
    if made_page.command[:1] != ["report"]:
        return [FORMATS["svg"](chart).decode() for chart in made_page.contents.charts]
    runs = [word for word in made_page.command[1:] if (made_page.home / "results" / word).is_dir()]
    with chdir(made_page.home):
        assert cli.main(["export", *runs, "--format", "svg", "--output", "charts"]) == 0
    return [path.read_text() for path in sorted(made_page.home.glob("charts/*.svg"))]


def faults_in(made_page, place, seen):
    return [
        f"{chart.name}, {place}: {fault}"
        for chart, own in zip(made_page.contents.charts, seen, strict=True)
        for fault in marks.faults(vars(chart), own)
    ]


@pytest.mark.parametrize("name", PAGES)
def test_every_chart_shows_its_rows(made, name):
    one = made(name)
    assert one.contents.charts
    with opened(one.path) as tab:
        figures, blank = tab.locator("figure"), tab.context.new_page()
        seen = {
            "on screen": figures.evaluate_all(ON_SCREEN),
            "saved": blank.evaluate(IN_FILES, figures.evaluate_all(SAVED)),
            "exported": blank.evaluate(IN_FILES, exported(one)),
        }
    faults = [fault for place, own in seen.items() for fault in faults_in(one, place, own)]
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("name", ["trend", "grid"])
def test_a_png_has_colour_wherever_its_svg_has_a_mark(made, name):
    """Both come from one drawing, so one chart of each kind stands for the others."""
    one = made(name)
    with opened(one.path) as tab:
        blank = tab.context.new_page()
        numbered = list(enumerate(one.contents.charts))
        for at, chart in {chart.kind: (at, chart) for at, chart in reversed(numbered)}.values():
            figure = tab.locator("figure").nth(at)
            files = {None: figure.evaluate(f"(figure) => ({SAVED})([figure])")[0]}
            files[base64.b64encode(FORMATS["png"](chart)).decode()] = FORMATS["svg"](chart).decode()
            for png, svg in files.items():
                (seen,) = blank.evaluate(IN_FILES, [svg])
                # A grey rule may cross a marker's centre.
                inside = [(x - 1.5, y) for x, y in seen["symbol"] if [x, y] not in seen["hollow"]]
                inside += [(x - 3, y - 3) for x, y in seen["rect"]]
                places = [(x + seen["corner"][0], y + seen["corner"][1]) for x, y in inside]
                assert figure.evaluate(COLOURED, [places, png]) == len(places) > 0, chart.name


def test_a_trend_keeps_its_runs_on_a_phone_on_paper_on_a_log_scale_and_zoomed(made):
    one = made("trend")
    with opened(one.path, width=390, timezone_id="Asia/Tokyo") as tab:
        figures = tab.locator("figure")
        assert faults_in(one, "on a phone", figures.evaluate_all(ON_SCREEN)) == []
        tab.emulate_media(media="print")
        assert faults_in(one, "on paper", figures.evaluate_all(ON_SCREEN)) == []
        tab.emulate_media(media="screen")
        first = figures.first
        assert "2023-11-15" in first.locator(".role-axis-label").first.text_content()

        def runs():
            wait_until_drawn(tab)
            return [x for x, _ in figures.evaluate_all(ON_SCREEN)[0]["symbol"]]

        first.locator("button[name=log]").click()
        assert len(runs()) == 6
        first.locator(".role-mark.mark-symbol path").nth(1).hover(force=True)
        assert "2023-11-15T22:13:20" in tab.locator("#tip").inner_text()
        tab.keyboard.down("Control")
        tab.mouse.wheel(0, -300)
        tab.keyboard.up("Control")
        wait_until_zoomed(first)
        span = "(one) => one.view.scale('x').domain().map(Number)"
        count, zoomed = len(runs()), first.evaluate(span)
        assert 0 < count < 6
        first.get_by_role("button", name="Level").click()
        assert (len(runs()), first.evaluate(span)) == (count, zoomed)


# The pages of runs. A trend or a comparison has no results of steps.
REPORTS = ["snia", "grid", "reviews", "matrix", "formats", "fleet", "measured", "imported", "two_runs"]


def figures_of(chart):
    """A place that is a name can be worded differently in another chart."""
    points = ((row["series"], *point) for row in chart.rows for point in zip(row["x"], row["y"], strict=True))
    return sorted((series, 0 if isinstance(x, str) else x, y) for series, x, y in points if y is not None)


@pytest.mark.parametrize("name", REPORTS)
def test_no_chart_has_one_value_or_repeats_another_and_each_part_has_a_name(made, name):
    contents = made(name).contents
    drawn = [chart for chart in contents.charts if chart.kind != "heat map"]
    assert [one.name for one in drawn if len(figures_of(one)) == 1 and not one.rows[0]["low"]] == []
    # Constructed steps can have equal figures.
    shown = Counter((getattr(one.title, "steps", None), *figures_of(one)) for one in drawn)
    assert max(shown.values()) == 1
    assert max(Counter(one.name for one in drawn).values()) == 1
    assert {id(one.chart) for one in contents.findings} <= set(map(id, contents.charts))
    for section in (one for one in contents.sections if one.points):
        captions = [block.caption for block in section.blocks if isinstance(block, Charts) and block.charts]
        assert all(captions)
        assert len(set(captions)) == len(captions)


@pytest.mark.parametrize("name", REPORTS)
def test_each_caution_marks_its_charts_and_no_table_has_only_names(made, name):
    one = made(name)
    for chart in one.contents.charts:
        has_notes = any(note for row in chart.rows for note in row["note"])
        assert chart.title.codes or not (has_notes or chart.title.cautions), chart.name
    html = one.path.read_text()
    marking = " ".join(re.findall(r"<figcaption>.*?</figcaption>", html, re.DOTALL))
    lettered = re.findall(r'<li id="caution-(\w+)">(?:(?!</li>).)*Marked', html, re.DOTALL)
    assert [code for code in lettered if f'href="#caution-{code}"' not in marking] == []
    headings = [set(re.findall(r">([^<>]+)</th>", row)) for row in re.findall(r"<thead>.*?</thead>", html, re.DOTALL)]
    assert headings
    assert [own for own in headings if own <= {"Host", "Device", "Format", "Workload", "Series", "Load"}] == []


def _drawing_functions():
    """Yield each function of the package that makes a chart or a page, or returns charts that others have made."""
    makers = [name for name in charts.__all__ if inspect.isfunction(getattr(charts, name))]
    draws = re.compile(rf"\bcharts\.({'|'.join(makers)})\b|\bChart\(|\bpage\.render\(")
    for path in SOURCE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.FunctionDef):
                returns = ast.unparse(node.returns) if node.returns else ""
                if draws.search(ast.unparse(node)) or re.search(r"\bCharts?\b", returns):
                    yield str(path), node.name


def test_the_pages_have_every_section_and_every_chart_that_can_be_drawn(made):
    """If this fails, add a run to `PAGES` that has what is missing."""
    pages = list(map(made, PAGES))
    runs = (read_manifest(run) for one in pages for run in one.home.glob("results/run"))
    assert {test["method"] for run in runs for test in run["tests"]} == set(SECTIONS)
    missing = {f"{Path(path).relative_to(SOURCE)}: {name}" for path, name in set(_drawing_functions()) - made.reached}
    passing_on = {"contents.py: charts", "sections/group.py: figures", "excerpts.py: cut_chart"}
    passing_on |= {"selection.py: find_repeats", "sections/timeline.py: chart_of_step"}
    passing_on |= {"contents.py: _without_single_values"}
    assert missing == passing_on, "these only gather or shorten charts that others have made"
