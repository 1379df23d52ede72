"""The report in a browser, its exports, and reports of several runs."""

import csv
import os
import re
import shutil
import subprocess
from decimal import ROUND_HALF_UP, Context, Decimal
from xml.etree import ElementTree as ET

import pytest

from ansible_collections.ssd.lab.plugins.plugin_utils import cli
from rigs import influxdb, program
from support import SHORT_CBW, brief, read_table
from support.bench import Bench
from support.browser import DRAWN, clipped_tables, opened, serious_violations, wait_until_drawn, wait_until_zoomed

NAMES = ["=1+1", '<script>alert("{{ 7*7 }}")</script>', 'a,b c"']
GRID = {"step": "200ms", "max_rounds": 5, "threads": 1}
FIXED = {"duration": "600ms", "interval": "200ms", "threads": 1}
ALL_METHODS = {
    "enterprise": brief(queue_depths=[1, 2, 4]),
    "snia-iops": {**GRID, "read_pcts": [100, 0], "block_sizes": ["64k", "4k"]},
    "snia-throughput": {"step": "200ms", "block_sizes": "128k", "max_rounds": 5},
    "snia-latency": {"step": "200ms", "read_pcts": 0, "max_rounds": 5, "histogram": "300ms"},
    "snia-wsat": {"interval": "200ms", "round": "400ms", "max_duration": "20s"},
    "snia-hir": {"step": "200ms", "bursts": 2, "idles": ["200ms", "400ms"], "max_rounds": 5},
    "snia-xsr": {"sequential_duration": "1s"},
    "snia-cbw": SHORT_CBW,
    "snia-dirth": {**SHORT_CBW, "queue_depths": 1, "wipc": False},
    "burst": {"step": "200ms", "workloads": ["2m-sequential"], "queue_depths": [1, 2, 4]},
    "replay": {"traces": ["few.csv"], "queue_depths": [4]},
    "shared": {"volume": "jbod", "origins": ["local"], "generators": 1, "fixed": FIXED, "step": "300ms", "threads": 1},
}
WINDOW = [
    " by round",
    " in the measurement window",
    "Steady state",
    "Allowed range",
    "allowed 20.0%",
    "allowed 10.0%",
    "Fitted line",
]
HISTOGRAMS = ["latency histogram", *(f"{point} point" for point in ("Min", "Mid", "Max"))]
SWEPT = ["average latency", "maximum latency", "standard deviation", "Threads / queue depth", "latency against IOPS"]
SHOWN = {
    "enterprise": ["preconditioning", "Capacities written", *SWEPT],
    "snia-iops": ["throughput by mix", "IOPS: scratch", "IOPS at 0/100 4 KiB in the", *WINDOW],
    "snia-throughput": ["read throughput by round", "write throughput at 128 KiB by round", *WINDOW],
    "snia-latency": ["average latency by mix", "maximum latency by mix", "99.999%", "latency histogram", *WINDOW],
    "snia-wsat": ["Time (seconds)", "GB written", "Capacities written", "99.99% latency", *WINDOW],
    "snia-hir": ["IOPS with idle", "0.4 s", "Time (seconds)", *WINDOW],
    "snia-xsr": ["Recovery time", "Bandwidth", "Average latency", "Maximum latency"],
    "snia-cbw": ["demand variation", "demand intensity", "CPU used", *HISTOGRAMS, *WINDOW],
    "snia-dirth": ["demand variation", *HISTOGRAMS, *WINDOW],
    "burst": ["measured reads", "measured writes", "Maximum latency"],
    "replay": ["The trace", "sizes in the trace", "Bandwidth"],
    "shared": ["fixed load", "Each generator", "local-1", *SWEPT],
}
HEADER = ["started", "Erase", "Layout", "Saturation", "Kernel", "Firmware", "Highest host memory", os.uname().release]
LATENCIES = {"average": "mean", "maximum": "max", "latency standard": "stddev", "99% ": "p99", "99.99% ": "p9999"}
DERIVED = ("Fitted line", "Average", "Average ± 10%")


def expected_values(run, chart, method):
    """What the tables have of the figure that a chart names. Its title and its axis are all that this goes by."""
    rows = [row for table in ("points", "intervals", "averages") for row in read_table(run, table, method=method)]
    unit, title = chart["headings"][2], chart["title"].rpartition(": ")[2]
    if unit == "% of I/Os":
        bins = read_table(run, "histograms", method=method)
        totals = {row["step"]: sum(int(one["ios"]) for one in bins if one["step"] == row["step"]) for row in bins}
        return [100 * int(row["ios"]) / totals[row["step"]] for row in bins]
    if unit == "% of one core":
        return [float(row["cpu_pct"]) * int(row["threads"]) for row in rows if row.get("cpu_pct")]
    if unit in ("IOPS", "MB/s"):
        return [
            float(row["iops"]) if unit == "IOPS" else float(row["bytes_per_s"]) / 1e6 for row in rows if row["iops"]
        ]
    named = [name for words, name in LATENCIES.items() if title.startswith(words) or unit.lower().startswith(words)]
    columns = [f"lat_{name}_us" for name in named] or [key for key in rows[0] if key.startswith("lat_")]
    return [float(row[column]) / 1000 for row in rows for column in columns if row[column]]


@pytest.mark.long
def test_a_run_of_all_methods_draws_every_chart_with_the_values_of_the_tables(bench):
    (bench.home / "few.csv").write_text("".join(f"{n},host,0,Write,{n * 8192},4096,1\n" for n in range(300)))
    tests = bench.run(*({"method": method, **keys} for method, keys in ALL_METHODS.items()))
    assert [(test.method, test.status) for test in sorted(tests, key=lambda test: test.item)] == [
        (name, "ok") for name in SHOWN
    ]
    assert {row["status"] for row in bench.rows("points") + bench.rows("averages")} == {"ok"}
    assert [test.method for test in tests if test.steady is None] == ["snia-xsr", "burst", "replay"]
    assert all(test.saturated is not None for test in tests), "every test here writes"
    shutil.rmtree(bench.path / "raw")
    assert cli.main(["report", str(bench.path)]) == 0
    with opened(bench.path / "report.html") as page:
        charts = page.evaluate(DRAWN)
        assert (serious_violations(page), clipped_tables(page)) == ([], [])
        page.evaluate("document.querySelectorAll('script').forEach((script) => script.remove())")
        texts = page.locator("section").all_text_contents()
        whole = page.locator("body").inner_text()
        links = page.locator("a").evaluate_all(
            "(links) => links.map((link) => !!document.getElementById(link.hash.slice(1)))"
        )
    assert all(links)
    assert [words for words in HEADER if words not in whole] == []
    assert {chart["kind"] for chart in charts} == {"leaders", "lines", "bars", "heat map"}
    assert len({chart["id"] for chart in charts}) == len(charts)
    for test, text in zip(tests, texts, strict=True):
        assert [words for words in (*SHOWN[test.method], "tail latency", *test.departures) if words not in text] == []
        for chart in (chart for chart in charts if chart["section"] == test.case and "sizes" not in chart["title"]):
            drawn = [value for series, _, value in chart["points"] if series not in DERIVED]
            known = expected_values(bench.path, chart, test.method)
            assert drawn, chart["id"]
            assert chart["placed"], chart["id"]
            assert [value for value in drawn if not any(abs(value - one) <= abs(one) * 1e-9 for one in known)] == [], (
                chart["id"]
            )
            assert "file target" in chart["subtitle"]
    rows = bench.rows("intervals", method="enterprise", phase="precondition")
    assert [point[1:] for point in charts[1]["points"]] == [
        [float(row["elapsed_s"]), float(row["iops"])] for row in rows
    ]


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    """Two runs. The first has devices with awkward names, and the second a longer step."""
    runs = []
    for names, step in ((NAMES, "300ms"), (["later"], "400ms")):
        bench = Bench(tmp_path_factory.mktemp("measured"))
        devices = [{"name": name, "file": str(bench.home / f"{n}.img"), "size": "8MiB"} for n, name in enumerate(names)]
        bench.device, *bench.more_devices = devices
        latency = {"method": "snia-latency", **ALL_METHODS["snia-latency"], "block_sizes": "4k", "devices": names[:1]}
        bench.run(brief(queue_depths=[1, 2, 4], step=step), latency, telemetry_interval="500ms")
        runs.append(bench.path)
    return runs


@pytest.fixture
def run(measured, tmp_path):
    return shutil.copytree(measured[0], tmp_path / "run[1]")


def test_hover_zoom_hiding_log_scale_and_saving(run, tmp_path):
    assert cli.main(["report", str(run)]) == 0
    assert cli.main(["export", str(run), "--output", str(tmp_path / "all")]) == 0
    with opened(run / "report.html") as page:
        figure = page.locator("figure[id*=throughput-8k-70-30-measured-steps]").first
        anchor = figure.get_attribute("id")

        def series():
            wait_until_drawn(page)
            return {
                point[0].partition(", stock")[0]
                for chart in page.evaluate(DRAWN)
                if chart["id"] == anchor
                for point in chart["points"]
            }

        def scale(question):
            return figure.evaluate(f"(figure) => figure.view.scale('y').{question}")

        assert series() == set(NAMES)
        for name in ("svg", "png", "csv"):
            with page.expect_download() as saving:
                figure.locator(f"button[name={name}]").click()
            saving.value.save_as(tmp_path / saving.value.suggested_filename)

        figure.locator(".legend button").first.click()
        assert series() == set(NAMES[1:])
        page.locator("nav").get_by_text("Series", exact=True).click()
        page.locator("#devices input").last.uncheck()
        assert series() == {NAMES[1]}
        page.keyboard.press("Escape")

        # The devices' points can lie on each other, so the tip is read while one device is shown.
        figure.locator(".role-mark.mark-symbol path").first.hover(force=True)
        first = read_table(run, "averages", method="enterprise", device=NAMES[1])[0]
        shown = re.search(r"IOPS: ([\d,.]+)", page.locator("#tip").inner_text())[1]
        assert Decimal(shown.replace(",", "")) == Context(6, ROUND_HALF_UP).create_decimal(first["iops"])
        before = scale("domain()")
        # A point can lie on the plot's edge, beyond which the wheel does not zoom.
        figure.locator(".plot").hover()
        page.keyboard.down("Control")
        page.mouse.wheel(0, -300)
        page.keyboard.up("Control")
        wait_until_zoomed(figure)
        assert scale("domain()")[1] - scale("domain()")[0] < before[1] - before[0]
        figure.locator("button[name=log]").click()
        wait_until_drawn(page)
        assert scale("type") == "log"
    assert page_and_command_agree(tmp_path, anchor)
    count = (run / "report.html").read_text().count("<figure ")
    assert [len(list((tmp_path / "all").glob(f"*.{name}"))) for name in ("svg", "png", "csv")] == [count] * 3


def page_and_command_agree(folder, anchor):
    tables = []
    for place in (folder, folder / "all"):
        assert (place / f"{anchor}.png").read_bytes().startswith(b"\x89PNG")
        assert NAMES[1] in "".join(ET.parse(place / f"{anchor}.svg").getroot().itertext())
        with (place / f"{anchor}.csv").open(newline="") as stream:
            tables.append([(*cells[:2], float(cells[2]), cells[3]) for cells in list(csv.reader(stream))[1:]])
    return len(tables[0]) == 9 and tables[0] == tables[1]


def test_names_stay_text_in_a_spreadsheet_and_in_jobs(run, tmp_path):
    assert cli.main(["export", str(run), "--format", "csv"]) == 0
    (tmp_path / "unguarded.csv").write_text("device,iops\n=1+1,5\n")

    def cells(table):
        converted = tmp_path / "sheet.txt"
        command = [
            program("ssconvert"),
            "--recalc",
            "-I",
            "Gnumeric_stf:stf_csvtab",
            "-T",
            "Gnumeric_stf:stf_csv",
            table,
            converted,
        ]
        subprocess.run(command, check=True, capture_output=True)
        with converted.open(newline="") as stream:
            return {cell for row in csv.reader(stream) for cell in row}

    assert "2" in cells(tmp_path / "unguarded.csv"), "the spreadsheet does run formulas"
    for table in ("points", "intervals", "averages", "telemetry"):
        assert set(NAMES) <= {cell.removeprefix("'") for cell in cells(run / f"{table}.csv")}
    assert any("=1+1, stock" in cell for cell in cells(next(run.glob("charts/002-*.csv"))))
    assert not [job for job in run.glob("raw/*/*/*.fio") for name in NAMES if name in job.read_text()]


def test_a_later_run_joins_the_old_charts_and_its_other_settings_are_named(measured, tmp_path, capsys):
    report = tmp_path / "both.html"
    assert cli.main(["report", *map(str, measured), "--output", str(report)]) == 0
    assert "8k-70-30: step was 0.3 and is 0.4." in capsys.readouterr().out
    with opened(report) as page:
        charts = page.evaluate(DRAWN)
        assert page.locator("section h2").all_text_contents() == ["8k-70-30", "snia-latency random-1t1q"]
        assert "step was 0.3 and is 0.4" in page.locator("#differences").text_content()
        assert serious_violations(page) == []
    swept = next(chart for chart in charts if "throughput-8k-70-30-measured-steps" in chart["id"])
    rows = [row for run in measured for row in read_table(run, "averages", method="enterprise")]
    assert [(name.partition(", stock")[0], value) for name, _, value in swept["points"]] == [
        (row["device"].removeprefix("'"), float(row["iops"])) for row in rows
    ]
    assert ["settings differ" in chart["subtitle"] for chart in charts] == [
        chart["section"] == "8k-70-30" for chart in charts
    ]
    assert cli.main(["report", str(measured[0]), str(measured[0])]) == 1
    assert "named twice" in capsys.readouterr().err


def test_a_report_from_influxdb_is_the_one_from_the_folder(measured, run, database, tmp_path, monkeypatch, capsys):
    options = ["--url", database["url"], "--bucket", database["bucket"]]
    monkeypatch.setenv("INFLUX_TOKEN", database["token"])
    monkeypatch.chdir(tmp_path)
    assert cli.main(["publish", str(run), *options]) == 0
    assert cli.main(["report", str(run)]) == 0
    assert cli.main(["report", measured[0].name, *options]) == 0
    assert (tmp_path / "report.html").read_text().splitlines() == (run / "report.html").read_text().splitlines()
    stored = {row["value"] for row in influxdb.query(database, "SHOW TAG VALUES FROM ssdlab_point WITH KEY = device")}
    assert stored == set(NAMES)

    assert cli.main(["report", "unknown", *options]) == 1
    assert "has no run unknown" in capsys.readouterr().err
    monkeypatch.setenv("INFLUX_TOKEN", "lab:wrong")
    assert cli.main(["report", measured[0].name, *options]) == 1
    assert "refused the token" in capsys.readouterr().err
