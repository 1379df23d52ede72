"""A page under a finger, a mouse and the keys, on a phone and on paper. Its few charts are made here, to be awkward."""

import csv
import io
import itertools
import math
import re
from xml.etree import ElementTree as ET

import pytest
from marionette_driver.keys import Keys

from ansible_collections.ssd.lab.plugins.plugin_utils.analysis.results import Table
from ansible_collections.ssd.lab.plugins.plugin_utils.analysis.trust import Explanation
from ansible_collections.ssd.lab.plugins.plugin_utils.cautions import Code
from ansible_collections.ssd.lab.plugins.plugin_utils.report import charts, page
from ansible_collections.ssd.lab.plugins.plugin_utils.report.charts import Axis, Curve, Ranking, Style, Theme, Title
from ansible_collections.ssd.lab.plugins.plugin_utils.report.contents import Contents, Section
from ansible_collections.ssd.lab.plugins.plugin_utils.report.sections.group import Charts
from rigs import wait_for
from support import marks
from support.browser import opened, printed_texts, wait_until_drawn
from support.firefox import opened_in_firefox

NAMES = [f"{drive}, {form}" for drive in ("Alpha", "Beta", "Gamma 7450 PRO") for form in ("stock", "high-performance")]
LEVELS = [100_000, 140_000, 60_000, 100_500, 100_200, 141_000]
BAND = "8 x M"
HEADINGS = [f"Measurement{letter}" for letter in "ABCDEFGHIJKLMN"]
PATH = "/dev/disk/by-id/nvme-" + "0123456789" * 12
TIME, BARS, DOTS, DEPTHS, FLEET, HEAT = (
    f"figure[id*={name}]" for name in ("time", "bars", "dots", "depths", "fleet", "heat")
)

SEEN = f"(selector) => ({marks.VISIBLE})(document.querySelector(`${{selector}} .plot svg`))"
BOX = "(selector) => document.querySelector(selector).getBoundingClientRect().toJSON()"
# The words of tables that lie on two lines, unless they are too long for any column.
BROKEN_WORDS = """() => [...document.querySelectorAll("th, td")].flatMap((cell) => {
  const texts = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT), broken = [], range = new Range();
  for (let text; (text = texts.nextNode()); ) {
    for (const word of text.data.matchAll(/\\w+/g)) {
      range.setStart(text, word.index);
      range.setEnd(text, word.index + word[0].length);
      if (range.getClientRects().length > 1) broken.push(word[0]);
    }
  }
  return broken;
})"""


def make_charts():
    theme = Theme({look: Style(6, band=BAND) for look in range(6, 14)})
    x, y, loads = (
        Axis("Minute"),
        Axis("IOPS"),
        [f"{threads}T/{depth}Q" for threads in (2, 8, 16) for depth in (2, 8, 16)],
    )

    def title(text, **more):
        return Title(text, "Made up", theme=theme, **more)

    def each(places):
        levels = enumerate(zip(NAMES, LEVELS, strict=True))
        return [Curve(name, look, [(place, float(level)) for place in places]) for look, (name, level) in levels]

    workloads = [f"Workload {number}" for number in range(4)]
    depths = [math.prod(map(int, re.findall(r"\d+", load))) for load in loads]
    sweeps = [
        Curve(NAMES[look], look, [(1000.0 * depth**0.5 * share, depth / 100) for depth in depths], loads=loads)
        for look, share in enumerate((1, 1.03))
    ]
    fleet = [Curve(f"d{look}", look, [(at, 70.0 if look == 13 else 100.0) for at in (1, 2)]) for look in range(6, 14)]
    cells = [(f"{2**power} KiB", 1e5 * (power + 1)) for power in range(8)]
    events = {f"2024-01-{day:02}T00:00:00Z": f"firmware {day}" for day in (1, 2, 20)}
    nights = [Curve(NAMES[0], 0, [(place, 5.0 + at) for at, place in enumerate([*events, "2024-03-30T00:00:00Z"])])]
    return theme, [
        *charts.lines(title("Time", codes=(Code.HOST_CPU,)), x, y, each(range(21))),
        *charts.bars(title("Bars"), Axis("", "names"), y, each(["write"])),
        *charts.leaders(title("Dots"), each(workloads), dict.fromkeys(workloads, Ranking("IOPS", is_close=True))),
        *charts.lines(title("Depths"), y, Axis("ms"), sweeps),
        *charts.lines(title("Fleet"), x, y, fleet),
        *charts.lines(title("Nights"), Axis("Start", "time"), y, nights, events=events),
        *charts.heat_map(title("Heat"), Axis("Size", "names"), Axis("Mix"), "IOPS", [Curve("0", 0, cells, [None] * 8)]),
    ]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    theme, drawn = make_charts()
    rows = [(f"rig{number}", "a`b`c", *range(1000 * number, 1000 * number + 14)) for number in (1, 2)]
    blocks = [
        "Set `rate: <b>5</b>` to hold it.",
        Charts(drawn[:2], "Speed"),
        Charts([], "Nothing"),
        Charts(drawn[2:], "More"),
        Table(("Host", "Device", *HEADINGS), rows, tuple(HEADINGS), "A wide table"),
        Table(("Host", "Path"), [("rig1", PATH)]),
    ]
    section = Section("Everything", "all", blocks, Table(("Step", "Note"), [("folded away", "")]))
    contents = Contents(theme, dict(enumerate([*NAMES, BAND])), sections=[section])
    caution = Explanation(Code.HOST_CPU, "a", "Host CPU", "use more `threads`.", "1 of 2 results")
    path = tmp_path_factory.mktemp("controls") / "page.html"
    path.write_text(page.render("page.html.j2", "Controls", contents, [caution]))
    return path, drawn


@pytest.fixture(scope="module")
def window(made):
    """One browser for all tests, with a mouse and a touch screen."""
    with opened(made[0], has_touch=True) as tab:
        yield tab


@pytest.fixture
def tab(window):
    yield window
    window.evaluate(
        """() => {
          for (const one of document.querySelectorAll("#devices input:not(:checked)")) one.click();
          for (const one of document.querySelectorAll(".legend [aria-pressed=false]")) one.click();
          for (const one of document.querySelectorAll(".zoomed [name=whole]")) one.click();
          dispatchEvent(new KeyboardEvent("keydown", {key: "Escape"}));
        }"""
    )


def resize(tab, width):
    tab.set_viewport_size({"width": width, "height": 800})
    wait_until_drawn(tab)


def seen(tab, figure):
    return tab.evaluate(SEEN, figure)


def faults_on(tab, drawn):
    each = tab.evaluate(f"() => [...document.querySelectorAll('.plot svg')].map({marks.VISIBLE})")
    pairs = zip(drawn, each, strict=True)
    return [f"{chart.title.text}: {fault}" for chart, own in pairs for fault in marks.faults(vars(chart), own)]


def centre(tab, selector):
    box = tab.evaluate(BOX, selector)
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def marker_of(figure, number):
    return f"{figure} .plot .role-mark.mark-symbol path:nth-child({number})"


def touch(tab, *fingers):
    """Move each finger from its first place to its second. The browser decides what that means, as on a phone."""
    session = tab.context.new_cdp_session(tab)
    for step in range(9):
        points = [
            {"id": number, "x": x + (to_x - x) * step / 8, "y": y + (to_y - y) * step / 8}
            for number, ((x, y), (to_x, to_y)) in enumerate(fingers)
        ]
        session.send("Input.dispatchTouchEvent", {"type": "touchMove" if step else "touchStart", "touchPoints": points})
    # Fingers that rest before they are lifted fling nothing.
    tab.wait_for_timeout(150)
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    wait_until_drawn(tab)


def test_a_swipe_scrolls_the_page_a_tap_shows_a_value_and_two_fingers_zoom(tab):
    resize(tab, 390)
    assert "Tap a chart" in tab.locator(".help").inner_text()
    whole = seen(tab, TIME)["symbol"]
    tab.evaluate("scrollTo(0, 0)")
    x, y = centre(tab, marker_of(TIME, 11))
    tab.touchscreen.tap(x + 3, y)
    assert tab.locator("#tip").inner_text().splitlines()[1] == "Minute: 10"
    assert tab.locator("#tip").is_visible()
    touch(tab, [(x, y), (x - 120, y)])
    assert seen(tab, TIME)["symbol"] == whole, "there is nothing beside the whole chart to pan to"

    touch(tab, [(x - 20, y), (x - 45, y)], [(x + 20, y), (x + 45, y)])
    zoomed = seen(tab, TIME)["symbol"]
    assert 0 < len(zoomed) < len(whole) / 2
    touch(tab, [(x, y), (x + 10, y - 100)])
    assert tab.evaluate("scrollY") > 50
    assert [pytest.approx(place, abs=0.01) for place in zoomed] == seen(tab, TIME)["symbol"]
    assert not tab.locator("#tip").is_visible()

    x, y = centre(tab, f"{TIME} .plot")
    for _ in range(3):
        touch(tab, [(x - 100, y), (x + 150, y)])
    assert min(x for x, _ in seen(tab, TIME)["symbol"]) == pytest.approx(0, abs=0.01), "panning ends at minute 0"
    tab.locator(TIME).get_by_role("button", name="Show all").tap()
    assert len(seen(tab, TIME)["symbol"]) == len(whole)


def test_a_legend_is_for_its_own_chart_and_stays_in_its_place_and_the_menu_is_for_all(tab):
    resize(tab, 1280)

    def counts():
        wait_until_drawn(tab)
        return len(seen(tab, BARS)["rect"]), len(seen(tab, TIME)["symbol"]) // 21

    entry = tab.locator(BARS).get_by_role("button", name=NAMES[0])
    entry.scroll_into_view_if_needed()
    place = entry.bounding_box()
    entry.click()
    assert (counts(), entry.bounding_box()) == ((5, 6), place)
    tab.locator("nav").get_by_text("Series").click()
    tab.get_by_role("checkbox", name=NAMES[1]).uncheck()
    assert counts() == (4, 5)
    tab.get_by_role("checkbox", name=BAND).uncheck()
    tab.keyboard.press("Escape")
    tab.locator(TIME).get_by_role("button", name=NAMES[1]).click()
    assert counts() == (4, 6)
    fleet = seen(tab, FLEET)
    assert (len(fleet["symbol"]), fleet["area"]) == (2, []), "the outlier stays without its band"


def saved(tab, figure, kind):
    with tab.expect_download() as saving:
        tab.locator(f"{figure} button[name={kind}]").click()
    return saving.value.path().read_bytes()


def test_the_keys_zoom_pan_and_mark_points_in_view_and_files_have_what_is_shown(tab):
    resize(tab, 1280)
    plot = tab.locator(f"{TIME} .plot")

    def minute(*keys):
        for key in keys:
            plot.press(key)
        ring = centre(tab, "#marker")
        places = tab.locator(f"{TIME} .role-mark.mark-symbol path").evaluate_all(
            "(all) => all.map((one) => one.getScreenCTM()).map(({e, f}) => [e, f])"
        )
        assert min(math.dist(ring, place) for place in places) < 1
        return int(re.search(r"Minute: (\d+)", tab.locator("#tip").inner_text())[1])

    assert minute("End", "ArrowLeft", "ArrowDown") == 19
    assert tab.locator("#tip").inner_text().startswith(NAMES[1])
    assert [minute("+", "+"), minute("Home"), minute("ArrowLeft"), minute("End")] == [19, 15, 15, 20]
    assert minute("Shift+ArrowLeft", "Shift+ArrowLeft", "Home") == 13
    tab.locator(TIME).get_by_role("button", name=NAMES[5]).click()
    wait_until_drawn(tab)
    assert len(seen(tab, TIME)["symbol"]) == 5
    rows = list(csv.reader(io.StringIO(saved(tab, TIME, "csv").decode())))[1:]
    assert rows == [[NAMES[1], str(at), "140000", ""] for at in range(13, 18)]
    picture = ET.fromstring(saved(tab, TIME, "svg"))
    legend = ["".join(group.itertext()) for group in picture.iter() if "role-legend-label" in group.get("class", "")]
    assert legend == NAMES[:5]
    assert f"Hidden: {NAMES[5]}. Zoomed in" in "".join(picture.itertext())
    plot.press("0")
    assert len(seen(tab, TIME)["symbol"]) == 5 * 21


@pytest.mark.parametrize("width", [1920, 1000, 390, 320])
def test_nothing_is_cut_covered_shrunk_or_broken_at_any_width(tab, made, width):
    resize(tab, width)
    assert faults_on(tab, made[1]) == []
    assert tab.evaluate("document.documentElement.scrollWidth") == width
    assert "…" not in "".join(tab.locator(".plot").all_text_contents())
    sizes = tab.locator(".plot svg").evaluate_all("(all) => all.map((svg) => svg.getScreenCTM().a)")
    assert min(sizes) > 0.97
    assert max(x for x, _ in seen(tab, BARS)["rect"]) > min(width / 2, 200)
    dots = seen(tab, DOTS)
    assert all(text.startswith(NAMES[5]) for text in dots["text"])
    assert min(itertools.starmap(math.dist, itertools.combinations(dots["symbol"], 2))) >= 8.9
    shapes = tab.locator(f"{DOTS} .role-mark.mark-symbol path").evaluate_all(
        "(all) => all.map((one) => one.getAttribute('d'))"
    )
    assert len(set(shapes)) == 6
    assert {"16T/16Q", "2T/2Q"} <= set(seen(tab, DEPTHS)["text"])
    assert tab.evaluate(BROKEN_WORDS) == []


def test_the_menu_leads_to_each_part_and_words_are_set_as_they_are_meant(tab):
    resize(tab, 390)
    tab.locator("nav").get_by_text("Contents").click()
    assert tab.locator("nav a:visible").all_inner_texts() == ["Overview", "Everything", "Speed", "More", "A wide table"]
    tab.get_by_role("link", name="More").click()
    assert 40 < tab.get_by_role("heading", name="More").bounding_box()["y"] < 100
    assert tab.locator(".intro code").inner_text() == "rate: <b>5</b>"
    assert "Device: a`b`c" in tab.locator(".shared").inner_text()
    assert tab.get_by_role("cell", name="/dev/disk").text_content() == PATH
    letters = tab.locator("figcaption .mark").evaluate_all("(all) => all.map((one) => [one.innerText, one.hash])")
    assert letters == [["a", "#caution-host_cpu"]]


def check_paper(pdf):
    texts = printed_texts(pdf)
    whole = " ".join(text for text, _, _ in texts)
    assert [(text, size) for text, size, is_within in texts if text.strip() and (size < 6.9 or not is_within)] == []
    wanted = [*HEADINGS, "1013", "2013", "141,000", "16T/16Q", "800,000", "not printed"]
    assert [word for word in wanted if word not in whole] == []
    assert "folded away" not in whole
    return whole


def test_paper_has_every_column_in_whole_words_and_legible_letters_and_says_what_it_lacks(tab, made, tmp_path):
    resize(tab, 1920)
    tab.locator(BARS).get_by_role("button", name=NAMES[0]).click()
    tab.pdf(path=tmp_path / "page.pdf", format="A4")
    assert f"Hidden: {NAMES[0]}." in check_paper(tmp_path / "page.pdf")
    tab.locator(BARS).get_by_role("button", name=NAMES[0]).click()
    wait_until_drawn(tab)
    assert (tab.locator("table:visible").count(), tab.locator("figure svg.marks:visible").count()) == (2, len(made[1]))


def test_firefox_draws_zooms_hides_saves_and_prints(made, tmp_path):
    path, drawn = made
    with opened_in_firefox(path, tmp_path) as tab:
        actions = tab.client.actions
        assert faults_on(tab, drawn) == []
        tab.pdf(tmp_path / "page.pdf")
        check_paper(tmp_path / "page.pdf")

        plot = tab.find(f"{TIME} .plot")
        x, y = map(round, centre(tab, marker_of(TIME, 53)))
        actions.sequence("pointer", "finger", {"pointerType": "touch"}).pointer_move(x, y).click().perform()
        assert tab.client.find_element("id", "tip").text.splitlines()[:2] == [NAMES[2], "Minute: 10"]
        actions.sequence("key", "keys").key_down(Keys.CONTROL).perform()
        actions.sequence("wheel", "wheel").scroll(x, y, 0, -300).perform()
        actions.release()
        wait_for(lambda: len(seen(tab, TIME)["symbol"]) < 6 * 21, "the zoom")
        plot.send_keys("0", Keys.END, "+", "+")
        assert len(seen(tab, TIME)["symbol"]) == 3 * 6
        tab.find(f"{TIME} .legend button").click()
        tab.wait_until_drawn()
        assert len(seen(tab, TIME)["symbol"]) == 2 * 6

        def file(kind):
            tab.find(f"{TIME} button[name={kind}]").click()
            return wait_for(
                lambda: b"".join(one.read_bytes() for one in tmp_path.glob(f"*.{kind}")), f"the {kind} file"
            )

        assert (len(file("csv").splitlines()), file("png")[:4]) == (1 + 2 * 6, b"\x89PNG")
        tab.find(f"{TIME} .legend button").click()
        tab.find(f"{TIME} button[name=whole]").click()
        tab.client.set_window_rect(width=500, height=900)
        tab.wait_until_drawn()
        assert (faults_on(tab, drawn), tab.evaluate(BROKEN_WORDS)) == ([], [])
