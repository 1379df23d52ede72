"""A test that was cut short, or that has grown, measures only the loads that it lacks. All of it with real fio."""

import pytest

from ansible_collections.ssd.lab.plugins.plugin_utils.analysis.results import Results
from ansible_collections.ssd.lab.plugins.plugin_utils.run.folder import RunFolder
from support import OF_A_SHORT_RUN
from support.cuts import assert_each_load_once, cut_once, results
from support.published import assert_database_equals_tables

pytestmark = pytest.mark.slow

GENTLE = {"fio_options": {"rate_iops": 1000}}
MATRIX = {
    "method": "matrix",
    "threads": [1],
    "queue_depths": [1, 2],
    "step": "700ms",
    "precondition": {"max_duration": "1500ms", "interval": "100ms", "threads": 1, "min_drive_writes": 0.02},
}
TEST = "rig/01-scratch-stock-matrix"
LOADS = [(TEST, f"4k-random-{way}, 1T/{depth}Q") for way in ("read", "write") for depth in (1, 2)]


def phases(bench, attempt):
    rows = bench.rows("points", attempt=attempt, status="ok")
    return [row["phase"] for row in rows]


@pytest.mark.parametrize("victim", [pytest.param("fio", marks=pytest.mark.long), "runner"])
def test_a_matrix_goes_on_with_its_drive_as_it_was_left(bench, ssdlab, database, monkeypatch, victim):
    monkeypatch.setenv("INFLUX_TOKEN", database["token"])
    cut_once(bench, 2, victim)
    gates = [{"metric": "iops", "min": 10, "accept": [*OF_A_SHORT_RUN, "rate_limit"]}]
    (first,) = bench.run(MATRIX, gates=gates, **GENTLE)
    assert not first.has_succeeded
    before = results(bench.path)
    assert len(before) == 2
    where = ("--url", database["url"], "--bucket", database["bucket"])
    assert ssdlab("publish", bench.path, *where)[0] == 0

    (second,) = bench.resume()
    assert second.status == "ok"
    assert_each_load_once(bench.path, LOADS)
    assert results(bench.path)[:2] == before
    assert phases(bench, 2) == ["recondition", "measure", "measure"]
    assert [row["preparation"] for row in results(bench.path)] == [
        *["erased by truncate, fill, precondition"] * 2,
        *["as the attempt before left it, recondition"] * 2,
    ]
    assert ["resumed" in row["cautions"] for row in results(bench.path)] == [False, False, True, True]
    assert {row["unwritten_pct"] for row in results(bench.path)} == {"0.0"}

    status, said = ssdlab("check", bench.path)
    assert (status, "on 4 results" in said) == (0, True), said
    assert "Attempt 1, whose 2 loads are kept, of scratch on rig" in ssdlab("report", bench.path)[1]
    assert ssdlab("publish", bench.path, *where)[0] == 0
    assert_database_equals_tables(database, bench.path)
    assert "on 4 results" in ssdlab("check", bench.path.name, "--results-dir", "none", *where)[1]
    assert ssdlab("tables", bench.path)[0] == 0
    assert results(bench.path)[:2] == before


def test_a_drive_that_was_written_meanwhile_is_prepared_anew_and_a_share_keeps_its_measured_peak(bench, loop_device):
    bench.device = loop_device
    cut_once(bench, 1)
    bench.run({**MATRIX, "read_pcts": [100], "queue_depths": [1], "rates": ["10%", "20%"], "fio_options": {}})
    with open(loop_device["path"], "r+b") as scratch:
        scratch.seek(2**20)
        scratch.write(b"someone else")
    (test,) = bench.resume()
    assert "counters have changed since the last attempt" in test.erase.not_reused
    assert phases(bench, 2) == ["fill", "precondition", "measure", "measure"]
    peak, tenth, fifth = results(bench.path)
    assert (peak["attempt"], tenth["preparation"]) == ("1", "erased by discard, fill, precondition")
    assert float(tenth["offered_iops"]) == pytest.approx(float(peak["iops"]) / 10, rel=0.001)
    assert float(fifth["offered_iops"]) == pytest.approx(float(peak["iops"]) / 5, rel=0.001)
    read = Results.read([RunFolder(bench.path)])
    assert read.intervals[test.id].filter(phase="precondition")["step"].unique().len() == 1


def test_a_burst_writes_again_what_its_next_load_comes_after(bench):
    cut_once(bench, 3)
    burst = {"method": "burst", "workloads": ["4k"], "threads": [1], "queue_depths": [1, 2], "step": "600ms"}
    bench.run(burst, **GENTLE)
    bench.resume()
    assert phases(bench, 2) == ["fill", "rewrite", "measure"]
    found = [(row["read_pct"], row["queue_depth"], row["attempt"]) for row in results(bench.path)]
    assert found == [("100", "1", "1"), ("100", "2", "1"), ("0", "1", "1"), ("0", "2", "2")]


def test_a_finished_run_takes_further_loads_tests_and_formats_and_measures_only_those(bench, ssdlab):
    writes = {**MATRIX, "read_pcts": [0], "queue_depths": [1], "step": "300ms"}
    reads = {"method": "matrix", "name": "reads", "read_pcts": [100], "threads": [1], "queue_depths": [1]}
    reads.update(step="300ms", precondition=False, formats=["half"])
    bench.run(writes, **GENTLE)
    (before,) = results(bench.path)
    formats = ["stock", {"name": "half", "capacity": "50%"}]
    grown = {**writes, "queue_depths": [1, 2], "formats": ["stock"]}
    tests = bench.resume(reads, grown, formats=formats, **GENTLE)
    assert [(test.id, test.item, test.status) for test in tests] == [
        (TEST, 1, "ok"),
        ("rig/02-scratch-half-matrix-reads", 0, "ok"),
    ]
    assert_each_load_once(bench.path, [*LOADS[2:], (tests[1].id, LOADS[0][1])])
    assert results(bench.path)[0] == before
    assert phases(bench, 2) == ["recondition", "measure"]
    assert ssdlab("report", bench.path)[0] == 0
    assert len(Results.read([RunFolder(bench.path)]).averages[TEST]) == 2
    assert [test.attempt for test in bench.resume(reads, grown, formats=formats, **GENTLE)] == [2, 1]
