"""The results folder and the report."""

import os
import shutil

import polars as pl
import pytest
from playwright.sync_api import sync_playwright

from ansible_collections.ssd.lab.plugins.plugin_utils import cli
from ansible_collections.ssd.lab.plugins.plugin_utils.report import series
from ansible_collections.ssd.lab.plugins.plugin_utils.results import recording
from ansible_collections.ssd.lab.plugins.plugin_utils.results.folder import RunFolder
from rigs import program
from support import brief, read_manifest, read_table
from support.bench import Bench

NAME = '=1+1 <script>alert("{{ 7*7 }}")</script>, [red]'
PUBLIC_COLUMNS = (
    "host os device serial firmware format method workload phase round threads queue_depth block_size read_pct "
    "status iops bytes_per_s lat_mean_us lat_max_us lat_stddev_us lat_p99_us lat_p9999_us"
)


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("measured"), program("fio"))
    bench.device["name"] = NAME
    # Two intervals cannot be steady.
    precondition = {"duration": "600ms", "max_duration": "600ms", "interval": "300ms"}
    test = brief(workloads=["4k", "8k-70-30"], precondition=precondition, queue_depths=[1, 2, 4])
    bench.run(test, formats=[{"name": "stock"}, {"name": "<b>hp", "capacity": "80%"}])
    return bench.path


@pytest.fixture
def run(measured, tmp_path):
    return shutil.copytree(measured, tmp_path / "run[1]")


def test_the_public_columns_and_names_that_stay_text(run):
    for table in ("points", "intervals"):
        (row, *_) = read_table(run, table)
        assert {*PUBLIC_COLUMNS.split(), "elapsed_s"} <= set(row)
        assert (row["device"], row["serial"], row["shortened"]) == ("'" + NAME, "", "true")
    assert read_manifest(run)["format_version"] == 1


def test_the_report_in_a_browser_without_a_network(run, capsys):
    shutil.rmtree(run / "raw")
    assert cli.main(["report", run.name, "--results-dir", str(run.parent)]) == 0
    printed = capsys.readouterr().out
    for words in (NAME, "(shortened)", "not steady", f"Report: {run}/report.html"):
        assert words in printed
    assert "(shortened)" in (run / "junit.xml").read_text()
    events = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page = browser.new_context(offline=True).new_page()
        page.on("request", lambda request: events.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda happening: events.append(repr(happening)))
        page.goto((run / "report.html").as_uri())
        charts = [section.locator("figure svg") for section in page.locator("section").all()]
        texts = [found.all_text_contents() for found in charts]
        lines = page.locator("section").last.locator("svg .mark-line path").count()
        scripts, platform = page.locator("script, b").count(), page.locator("body").inner_text()
        browser.close()
    assert events == [(run / "report.html").as_uri()]
    assert [len(found) for found in texts] == [8, 8]
    assert lines == 8 * 2
    for text in texts[0] + texts[1]:
        assert f"{NAME}, <b>hp (not steady)" in text
        assert "(shortened method)" in text
    for point in read_table(run, "points", workload="4k", phase="measure"):
        assert f"{float(point['iops']):,.0f}" in texts[0][1]
    assert scripts == 0
    assert os.uname().release in platform
    assert "33,554,432" in platform


def test_tables_come_back_whole_from_the_journals(run, capsys):
    tables = {name: (run / name).read_bytes() for name in ("points.csv", "intervals.csv")}
    (run / "points.csv").write_bytes(tables["points.csv"].replace(b",ok,", b",ok,,", 1))
    assert cli.main(["report", str(run)]) == 1
    assert "points.csv: line 2 is damaged" in capsys.readouterr().err
    assert cli.main(["tables", str(run)]) == 0
    assert {name: (run / name).read_bytes() for name in tables} == tables


def test_collecting_again_or_after_a_torn_append_counts_nothing_twice(run):
    folder, before = RunFolder(run), (run / "intervals.csv").read_bytes()
    last = folder.manifest().tests[-1].id
    recording.conclude(folder, last, on_host=False)
    assert (run / "intervals.csv").read_bytes() == before
    with folder.editing() as manifest:
        manifest.test(last).in_tables = False
    (run / "intervals.csv").write_bytes(before[:-100])
    recording.conclude(folder, last, on_host=False)
    assert (run / "intervals.csv").read_bytes() == before


def test_tables_are_not_emptied_for_want_of_journals(run, capsys):
    before = (run / "points.csv").read_bytes()
    shutil.rmtree(run / "raw")
    assert cli.main(["tables", str(run)]) == 1
    assert "is missing" in capsys.readouterr().err
    assert (run / "points.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("manifest", "message"),
    [(None, "has no manifest.json"), ("{", "is damaged"), ('{"format_version": 99}', "has format_version 99")],
)
def test_a_folder_that_is_not_a_run_of_this_version(tmp_path, capsys, manifest, message):
    if manifest:
        (tmp_path / "manifest.json").write_text(manifest)
    assert cli.main(["report", str(tmp_path)]) == 1
    assert message in capsys.readouterr().err


def test_thinning_keeps_spikes_and_gaps():
    values = [100.0] * 43200
    values[7], values[20001], values[30000] = 9e6, 1.0, None
    kept = series.thinned(pl.DataFrame({"elapsed_s": range(43200), "iops": values}), "iops", "elapsed_s")
    assert len(kept) < 1300
    assert {(7, 9e6), (20001, 1.0), (30000, None)} <= set(kept)
