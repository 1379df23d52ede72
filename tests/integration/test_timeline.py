"""Stalls under real fio on a drive whose own are known, and the charts over time of finished and unfinished tests."""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from ansible_collections.ssd.lab.plugins.plugin_utils import cli
from ansible_collections.ssd.lab.plugins.plugin_utils.execution.follow import RunningTest
from ansible_collections.ssd.lab.plugins.plugin_utils.report import verdict
from ansible_collections.ssd.lab.plugins.plugin_utils.results import recording, store
from ansible_collections.ssd.lab.plugins.plugin_utils.run.folder import RunFolder
from benchmarks import soak
from rigs import program, wait_for
from rigs.stalling import StallingDrive
from support import read_table
from support.constructed import Drive, construct, contents, list_events, plan
from support.responses import run_on

READS = {"read_pcts": [100], "threads": [1], "queue_depths": [8], "ramp": 0}
MATRIX = {"method": "matrix", "read_pcts": [100], "precondition": False}
long = pytest.mark.long


def over_time(run):
    """Return the report's charts against time, by their figure and their subtitle."""
    found = [chart for chart in contents(run).charts if chart.title.text.endswith("against time")]
    charts = {
        (chart.title.text.split(": ")[-1].removesuffix(" against time"), chart.title.subtitle): chart for chart in found
    }
    assert len(charts) == len(found)
    return charts


def figures(row):
    return tuple(float(row[name]) if row[name] else None for name in ("consistency_pct", "longest_stall_s"))


@pytest.mark.throttled
@pytest.mark.parametrize(
    ("stall_s", "changes"),
    [
        (1.2, {"interval": "500ms"}),
        pytest.param(0.6, {"interval": "2s"}, marks=long),
        pytest.param(0.6, {"threads": [4], "queue_depths": [32]}, marks=long),
        pytest.param(1.2, {"interval": "500ms", "threads": [2], "rates": [200], "arrival": "poisson"}, marks=long),
    ],
)
def test_the_longest_stall_is_the_drives_own(tmp_path, stall_s, changes):
    """The step has at least one whole stall."""
    bench = run_on(tmp_path, StallingDrive(0.001, stall_s, period_s=2), {**READS, "step": "4s", **changes})
    consistency, found_s = figures(*bench.rows("averages"))
    assert found_s == pytest.approx(stall_s, abs=0.15)
    if "rates" in changes:
        assert consistency is None
    elif stall_s > 1:
        assert consistency < 25


@long
@pytest.mark.throttled
def test_a_slow_io_is_no_stall(tmp_path):
    """The drive answers its 3,000th I/O late, and the step ends before the 6,000th."""
    drive = StallingDrive(0.001, slow_every=3000, slow_by_s=1.5)
    (row,) = run_on(tmp_path, drive, {**READS, "step": "5500ms"}).rows("averages")
    assert float(row["lat_max_us"]) > 1.5e6
    assert figures(row)[1] < 0.5


@long
@pytest.mark.throttled
@pytest.mark.parametrize(("ramp_s", "step_s"), [(8, 4), (0, 8)])
def test_a_stall_over_the_start_or_the_end_of_a_step(tmp_path, ramp_s, step_s):
    """Its only stall begins within 8 s of the start of fio, and lasts for another 8 s."""
    begins = time.time() + 7.5
    bench = run_on(tmp_path, StallingDrive(0.001, 8, begins), {**READS, "step": step_s, "ramp": ramp_s})
    (row,) = bench.rows("averages")
    measured_from = datetime.fromisoformat(row["time"]).timestamp() + ramp_s
    assert measured_from - ramp_s < begins
    consistency, found_s = figures(row)
    assert max(float(one["iops"]) for one in bench.rows("intervals")) < 1100
    assert consistency == 0
    assert -0.15 < found_s - (begins + 8 - max(begins, measured_from)) < 1.1


@long
@pytest.mark.throttled
def test_the_logs_of_an_import_show_a_stall(tmp_path):
    with StallingDrive(0.001, 1.2, period_s=2).attached(tmp_path / "mount") as path:
        load = f"--name=a --filename={path} --rw=randread --direct=1 --ioengine=libaio --iodepth=8 --runtime=4"
        logs = "--write_iops_log=a --log_avg_msec=200 --output-format=json --output=a.json"
        (tmp_path / "fio").mkdir()
        subprocess.run([program("fio"), *load.split(), *logs.split()], cwd=tmp_path / "fio", check=True)
    assert cli.main(["import", str(tmp_path / "fio"), "--results-dir", str(tmp_path / "results")]) == 0
    (run,) = (tmp_path / "results").glob("*/manifest.json")
    assert figures(*read_table(run.parent, "averages")) == (0, pytest.approx(1.2, abs=0.25))


def test_a_test_has_its_charts_while_it_runs_and_after_it_was_stopped(bench):
    def look_and_stop():
        try:
            wait_for(lambda: bench.path and bench.raw("running-telemetry.csv") and bench.raw("running.csv"), "rows")
            wait_for(lambda: len(bench.raw("running.csv")[0].read_text().splitlines()) > 20, "twenty intervals")
            return over_time(RunFolder(bench.path))
        finally:
            (bench.path / ".stop").touch()

    test = {**MATRIX, "fill": False, "step": "5min", "ramp": 0, "interval": "100ms", "threads": [1], "rates": [500]}
    with ThreadPoolExecutor() as pool:
        running = pool.submit(look_and_stop)
        (record,) = bench.run(test, telemetry_interval="500ms")
    stopped = over_time(RunFolder(bench.path))
    for charts in (running.result(), stopped):
        drawn = {figure: chart.rows[0] for (figure, _), chart in charts.items()}
        assert {"throughput", "CPU of the host"} < drawn.keys()
        assert len(drawn["throughput"]["y"]) >= 20
        # A chart of speed leaves out a last interval of under 50 ms.
        assert 0 <= drawn["CPU of the host"]["x"][-1] - drawn["throughput"]["x"][-1] < 0.051
    (point,) = bench.rows("points")
    assert (record.status, point["iops"]) == ("interrupted", "")
    assert figures(point)[1] > 0
    assert not bench.raw("running*")


@pytest.mark.parametrize(
    "test",
    [
        {"method": "enterprise", "workloads": ["4k"]},
        pytest.param({"method": "snia-wsat"}, marks=long),
        pytest.param({"method": "snia-xsr"}, marks=long),
        pytest.param({"method": "snia-hir"}, marks=long),
        pytest.param({"method": "snia-iops"}, marks=long),
        {"method": "matrix", "read_pcts": [0]},
    ],
)
def test_the_report_of_any_method_shows_a_running_test(tmp_path, test):
    whole, loaded = plan(tmp_path, Drive(), test=[test])
    whole.create(loaded, "elsewhere 1 1")
    run, planned = whole.run, whole.tests[0]
    recording.begin(run, planned.record.id, recording.Preparation())
    (folder := run.raw(planned.record)).mkdir(parents=True)
    live = RunningTest(whole.manifest, planned.record, None)
    events = list_events(Drive(), planned.record, planned.definition.compiled(), 1.7e9, folder)
    for _, event in zip(range(60), events, strict=False):
        if row := live.take(event):
            store.add_running(folder, [row], "intervals" if "iops" in row else "telemetry")
    with (folder / "running.csv").open("a") as growing:
        growing.write("constructed,half of a li")
    drawn = {figure for figure, _ in over_time(run)}
    assert "temperature" in drawn
    assert drawn & {"throughput", "bandwidth"}
    assert cli.main(["report", str(run.path)]) == 0


def test_a_soak_shows_its_outage_and_fails_its_gate(tmp_path):
    run = soak.construct(tmp_path, 2400)
    verdict.judge(run)
    assert [gate.status for gate in run.manifest().gates] == ["failed"] * 3
    own = {figure: chart.rows[0] for (figure, where), chart in over_time(run).items() if "8T/16Q" in where}
    assert own.keys() == {"throughput", "99% latency", "maximum latency", "temperature", "power"}
    speed = own["throughput"]
    assert len(speed["y"]) < 1200
    assert speed["x"][speed["y"].index(0)] == pytest.approx(1600 / 60, abs=0.1)
    assert own["power"]["x"][-1] == pytest.approx(speed["x"][-1], abs=0.1)
    assert [chart.rows[0] for chart in contents(run).headline] == [speed]


def test_a_consistency_of_0_has_its_column(tmp_path):
    blocks = contents(soak.construct(tmp_path, 30)).sections[0].blocks
    (table,) = (one for one in blocks if "Consistency %" in getattr(one, "headings", ()))
    assert float(table.rows[0][table.headings.index("Consistency %")]) == 0


@pytest.mark.parametrize(
    ("step", "depths", "with_own"), [("20s", range(1, 13), 0), ("10min", (1, 2), 2), ("10min", range(1, 5), 0)]
)
def test_only_a_few_long_steps_have_charts_of_their_own(tmp_path, step, depths, with_own):
    drives = (Drive(name, interval_s=2 if step == "20s" else 30) for name in "ab")
    run = construct(tmp_path, *drives, test={**MATRIX, "step": step, "queue_depths": list(depths)})
    speeds = {where: chart for (figure, where), chart in over_time(run).items() if figure == "throughput"}
    assert len(speeds) == (with_own or 1)
    assert {len(chart.rows) for chart in speeds.values()} == {2}
    assert all(where.endswith("Q" if with_own else "whole test") for where in speeds)
