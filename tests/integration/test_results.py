"""The results folder and the report."""

import shutil

import polars as pl
import pytest

from ansible_collections.ssd.lab.plugins.plugin_utils import cli
from ansible_collections.ssd.lab.plugins.plugin_utils.report import series
from ansible_collections.ssd.lab.plugins.plugin_utils.results import recording, store
from ansible_collections.ssd.lab.plugins.plugin_utils.run.folder import RunFolder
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
    assert read_manifest(run)["format_version"] == 3


def test_the_summary_needs_only_the_tables(run, capsys):
    shutil.rmtree(run / "raw")
    assert cli.main(["report", run.name, "--results-dir", str(run.parent)]) == 0
    printed = capsys.readouterr().out
    for words in (NAME, "(shortened)", "not steady", f": {run}/report.html"):
        assert words in printed
    assert "(shortened)" in (run / "junit.xml").read_text()


def test_a_running_tests_intervals_are_in_a_file_of_its_own_until_it_ends(run):
    folder, before = RunFolder(run), read_table(run, "intervals")
    *_, ending, going = folder.manifest().tests
    with folder.editing() as manifest:
        for test in manifest.tests[-2:]:
            test.in_tables, test.left_on = False, ["rig"]
    recording.rebuild_tables(folder)
    for test in (going, ending, going):
        store.add_running(folder.raw(test), [{"test": test.id, "status": "running", "iops": 1.0}])
    recording.note_collected(folder, ending.id, "rig", None, rebooted=False)
    assert read_table(run, "intervals") == [row for row in before if row["test"] != going.id]
    assert [(row["test"], row["iops"]) for row in read_table(folder.raw(going), "running")] == [(going.id, "1.0")] * 2
    recording.note_collected(folder, going.id, "rig", None, rebooted=False)
    assert read_table(run, "intervals") == before
    assert not list(run.rglob("running.csv"))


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
    recording.conclude(folder, last)
    assert (run / "intervals.csv").read_bytes() == before
    with folder.editing() as manifest:
        manifest.test(last).in_tables = False
    (run / "intervals.csv").write_bytes(before[:-100])
    recording.conclude(folder, last)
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
    kept = series.thinned(pl.Series(range(43200)), pl.Series(values))
    assert len(kept) < 1300
    assert {(7, 9e6), (20001, 1.0), (30000, None)} <= set(kept)
