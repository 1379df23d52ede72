"""What a pipeline needs: gates on a real drive's speed, limits, reuse, and a check of the data."""

import os
import re
import subprocess

import pytest

import rigs
from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign.datasheet import Datasheet
from ansible_collections.ssd.lab.plugins.plugin_utils.plan import text
from rigs import influxdb, loop
from support import MIB, OF_A_SHORT_RUN, REPO, brief, read_manifest
from support.playbooks import TOOLS, finish, said

LONG = {"duration": "60s", "interval": "200ms", "threads": 1}


@pytest.mark.throttled
@pytest.mark.long
def test_a_drive_that_is_20_percent_slower_fails_the_gate_and_an_unchanged_one_passes(lab, make_loop):
    device = {"name": "loop", "path": make_loop(in_memory=True), "destroy_data": True}
    lab.hosts["rig"] = lab.local_host(device)
    gate = {"metric": ["iops", "bandwidth"], "regression": "8%", "accept": OF_A_SHORT_RUN}
    lab.campaign(brief(workloads=["4k-write"], step="3s"), gates=gate)
    with loop.throttled(device["path"]) as throttle:
        lab.variables["lab_fio"] = throttle.wrap(rigs.program("fio"), lab.home / "fio")
        assert "a gate needs a baseline" in said(lab.play())
        played = {}
        for run_id, baseline, limit in (("base", "none", 2000), ("same", "base", 2000), ("slow", "base", 1600)):
            throttle.limit("write_iops", limit)
            lab.variables.update(lab_run_id=run_id, lab_baseline=baseline)
            played[run_id] = lab.play()
    checked = {run_id: finish([TOOLS / "ssdlab", "check", run_id], cwd=lab.home) for run_id in played}
    assert [(one.returncode, checked[name].returncode) for name, one in played.items()] == [(0, 0), (0, 0), (2, 1)]
    assert "the tests succeeded, and 1 of 1 gates failed" in said(played["slow"])
    assert "the tolerance alone decides" in played["slow"].stdout
    assert [gate["status"] for gate in read_manifest(lab.run.with_name("slow"))["gates"]] == ["failed"]
    assert "Gates: 1 of 1 failed" in (lab.run.with_name("slow") / "report.html").read_text()


@pytest.mark.slow
def test_a_job_without_a_folder_has_its_history_in_influxdb_and_only_the_host_to_blame_fails(lab, database):
    """Each night has a results folder of its own."""
    lab.hosts = {
        name: lab.local_host({"name": "scratch", "file": str(lab.home / f"{name}.img"), "size": "8MiB"})
        for name in ("sound", "slow")
    }
    gates = [{"regression": "80%", "accept": OF_A_SHORT_RUN}, {"min": 1, "host": "slow"}]
    test = {"method": "matrix", "read_pcts": 0, "threads": 1, "queue_depths": 1, "step": "1s", "ramp": 0}
    lab.campaign({**test, "precondition": False, "fill": False}, gates=gates, fio_options={"rate_iops": 200})
    lab.variables.update(lab_influxdb=database, lab_baseline="last-5")
    for night in ("first", "second"):
        lab.variables.update(lab_run_id=night, lab_results_dir=str(lab.home / night))
        played = lab.play()
        assert "gates[1] will not pass: scratch on slow, stock, matrix will have the caution not_saturated" in said(
            played
        )
        assert (played.returncode, re.findall(r"(\w+) +: ok=.* failed=1", played.stdout)) == (2, ["slow"])
        assert "fatal:" not in played.stdout
    assert "the tests succeeded, and 1 of 2 gates are inconclusive" in said(played)
    assert "Gate passed: iops within 80% of the baseline, on 2 results" in said(played)
    assert "The baseline is first." in said(played)
    stored = influxdb.query(database, "SELECT status, run_verdict FROM ssdlab_gate WHERE run = 'second'")
    assert sorted((row["status"], row["run_verdict"]) for row in stored) == [
        ("inconclusive", "inconclusive"),
        ("passed", "inconclusive"),
    ]


@pytest.mark.parametrize("form", ["json", "normal"])
def test_an_import_and_a_run_of_one_job_file_compare(bench, ssdlab, form):
    sections = "[reads]\nrw=randread\nbs=8k\nrate_iops=300\n[writes]\nstonewall\nrw=randwrite\nbs=4k\nrate_iops=100\n"
    common = "[global]\nioengine=libaio\ndirect=1\niodepth=4\nsize=4m\nruntime=1\ntime_based\nfilename=own.img\n"
    (bench.home / "mine.fio").write_text(common + sections)
    ran = finish([rigs.program("fio"), f"--output-format={form}", "--output=by-hand.out", "mine.fio"], cwd=bench.home)
    assert ran.returncode == 0, ran.stdout
    assert ssdlab("import", bench.home / "by-hand.out", "--run-id", "by-hand")[0] == 0
    test = {"method": "matrix", "workloads": "mine", "precondition": False}
    bench.run(test, workloads=[{"name": "mine", "job_file": "mine.fio"}])
    for runs in (("by-hand", bench.path), (bench.path, "by-hand")):
        status, printed = ssdlab("compare", *runs, "--all")
        assert (status, printed.count(" p99 ms "), "Not comparable" in printed) == (0, 2, False), printed
        assert "rate limit" not in printed or form == "normal"
        assert "or how the drive was prepared, so those are not compared" in printed


def test_max_written_stops_a_test_at_the_limit(bench, memory_device):
    bench.device = memory_device
    before = loop.counters(memory_device["path"])["writes"]
    unfilled = brief(workloads=["4k"], precondition=LONG, fill=False)
    (test,) = bench.run(unfilled, max_written="8MiB", fio_options={"rate_iops": 500})
    assert (test.status, test.reason) == ("interrupted", "stopped, because max_written was reached")
    assert (loop.counters(memory_device["path"])["writes"] - before) * 4096 == pytest.approx(8 * MIB, rel=0.25)


@pytest.mark.slow
def test_max_time_stops_the_running_test_and_starts_no_other(lab):
    swinging = {"duration": "1s", "max_duration": "10min", "interval": "200ms", "min_drive_writes": 1000}
    lab.campaign(
        brief(workloads=["4k", "fileserver"], precondition=swinging), max_time="12s", fio_options={"rate_iops": 50}
    )
    assert lab.play().returncode == 2
    manifest = read_manifest(lab.run)
    assert manifest["tests"][1]["reason"] == "not run, because max_time was reached"
    assert (manifest["status"], "max_time was reached" in manifest["tests"][0]["reason"]) == ("failed", True)


@pytest.mark.parametrize(
    ("limit", "words"),
    [({"max_time": "1s"}, "take 1.15 s or more"), ({"max_written": "16MiB"}, "alone write 33.55 MB")],
)
def test_a_campaign_that_cannot_fit_its_limit_is_refused(bench, limit, words):
    with pytest.raises(LabError, match=words):
        bench.plan(brief(), **limit)


def test_the_plan_shows_the_share_of_the_rated_endurance(bench):
    plan = bench.plan({"method": "enterprise", "workloads": "4k-write", "threads": 1, "queue_depths": 1, "fill": False})
    plan.manifest.claims = {"rig": {"scratch": Datasheet(endurance="1PB", write_iops="100k")}}
    # 6 h and a minute at 409.6 MB/s are 8.87 TB.
    assert "Endurance of scratch on rig: 0.89% of 1 PB or more, at its claimed speed" in text.describe(plan)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["loop", pytest.param("file", marks=pytest.mark.long)])
def test_a_drive_is_reused_while_it_is_as_a_saturating_test_left_it(bench, make_loop, kind):
    bench.device = (
        {"name": "d", "path": make_loop(2 * MIB, in_memory=True), "destroy_data": True}
        if kind == "loop"
        else {**bench.device, "size": "2MiB", "destroy_data": True}
    )
    target = bench.device.get("path") or bench.device["file"]
    precondition = {"until": "saturated", "max_duration": "40s", "interval": "200ms", "threads": 1, "queue_depth": 1}

    def night():
        (test,) = bench.run(
            brief(workloads=["4k"], precondition=precondition, erase="none"), fio_options={"rate_iops": 500}
        )
        assert (test.status, test.saturated) == ("ok", True)
        return test, float(bench.rows("points", phase="precondition")[0]["duration_s"])

    first, at_first_s = night()
    assert first.reused is None
    second, then_s = night()
    assert (second.erase.method, second.reused.workload) == ("none", "4k")
    assert then_s < at_first_s - 1
    assert not bench.rows("points", phase="fill")
    assert (first.is_filled, second.is_filled) == (True, True)
    assert any(warning.startswith("Reused") for warning in second.warnings)
    if kind == "loop":
        subprocess.run([rigs.program("blkdiscard"), "-f", target], check=True, capture_output=True)
        assert night()[0].erase.not_reused == "its content has changed since it was saturated"
    with open(target, "r+b", buffering=0) as stream:
        os.pwrite(stream.fileno(), b"x" * 512, 4096)
        os.fsync(stream.fileno())
    assert night()[0].erase.not_reused == "its counters have changed since it was saturated"


def test_the_example_for_github_passes_actionlint():
    checked = finish([rigs.program("actionlint", rigs.CACHE / "newest/bin"), REPO / "examples/github-actions.yml"])
    assert (checked.returncode, checked.stdout) == (0, "")
