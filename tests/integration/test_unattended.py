"""A run that `ssdlab start` has left, kills across a matrix, and two controllers that want one host."""

import json
import os
import random
import shlex
import shutil
import signal
import subprocess
import time
from functools import partial

import psutil
import pytest

from rigs import need_root, wait_for
from support import brief, read_manifest
from support.cuts import assert_each_load_once, has_begun, kill, list_events
from support.playbooks import TOOLS, environment, finish, said

pytestmark = pytest.mark.slow

GENTLE = {"fio_options": {"rate_iops": 300}}
ENDLESS = {"duration": "10min", "max_duration": "10min", "interval": "500ms", "threads": 1}
MATRIX = {
    "method": "matrix",
    "block_sizes": ["4k", "16k"],
    "threads": [1],
    "queue_depths": [1, 2],
    "step": "1s",
    "settle": {"interval": "100ms", "max_duration": "1s"},
    "precondition": {"max_duration": "1s", "interval": "100ms", "threads": 1},
}
LOADS = [f"{size}-random-{way}, 1T/{depth}Q" for size in ("4k", "16k") for way in ("read", "write") for depth in (1, 2)]


def ssdlab(lab, *words):
    return finish([TOOLS / "ssdlab", *words], cwd=lab.home)


def status(lab):
    (run,) = json.loads(ssdlab(lab, "status", "--json").stdout)["runs"]
    return run


def playbook_pid(lab):
    return int(read_manifest(lab.run)["playbooks"][-1].split()[-2])


def test_a_started_run_outlives_its_terminal_and_its_jobs_clean_up(lab):
    lab.campaign(brief(**GENTLE), brief(workloads=["4k"], **GENTLE), gates=[{"metric": "iops", "min": "1M"}])
    lab.command("review.yml")
    script = f"{TOOLS}/ssdlab start -i hosts.yml >started; echo $? >status; sleep 600"
    mark = {"RUNNER_TRACKING_ID": str(lab.home)}
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    terminal = subprocess.Popen(
        ["sh", "-c", script], cwd=lab.home, env=environment() | mark, start_new_session=True, **streams
    )
    try:
        wait_for((lab.home / "status").exists, "ssdlab start", 120)
        playbook = psutil.Process(playbook_pid(lab))
        # GitHub's runner ends whatever still has the mark of its job.
        assert not any("RUNNER_TRACKING_ID" in one.environ() for one in (playbook, playbook.parent()))
        descendants = psutil.Process(terminal.pid).children(recursive=True)
        for process in descendants:
            process.kill()
    finally:
        os.killpg(terminal.pid, signal.SIGKILL)
        terminal.wait()
    started = (lab.home / "started").read_text()
    assert (lab.home / "status").read_text() == "0\n"
    assert "Will be erased before each test" in started
    assert f"ssdlab wait {lab.run}" in started
    left = ssdlab(lab, "wait", "run", "--timeout", "100ms")
    assert (left.returncode, "wait for it again" in left.stdout) == (3, True)
    waited = ssdlab(lab, "wait", "run")
    assert waited.returncode == 1, waited.stdout
    assert "Run run: inconclusive." in waited.stdout
    assert [test["status"] for test in read_manifest(lab.run)["tests"]] == ["ok", "ok"]
    assert "[2/2] scratch on rig" in (lab.run / "playbook.log").read_text()
    assert "has no unfinished run" in ssdlab(lab, "status").stdout
    assert not os.listdir(lab.home / "work/runs")


def test_status_tells_a_run_without_a_playbook_and_its_command_mends_it(lab):
    lab.campaign(brief(precondition=ENDLESS, **GENTLE), brief())
    lab.command("review.yml")
    refused = ssdlab(lab, "start", "-i", "hosts.yml", "-e", "lab_campaign=nowhere")
    assert (refused.returncode, "lab_campaign" in refused.stdout) == (2, True)
    assert ssdlab(lab, "start", "-i", "hosts.yml").returncode == 0
    try:
        (host,) = wait_for(lambda: (one := status(lab)["hosts"])[0]["drives"][0]["figures_age_s"] and one, "news", 120)
        assert (host["state"], host["drives"][0]["test"]) == ("working", "rig/01-scratch-stock-8k-70-30")
        os.kill(playbook_pid(lab), signal.SIGKILL)
        orphan = status(lab)
        assert (orphan["state"], orphan["hosts"][0]["state"]) == ("no playbook", "unattended")
        assert orphan["hosts"][0]["drives"][0]["figures"] is None
        waited = ssdlab(lab, "wait", "run")
        assert (waited.returncode, orphan["remedies"][0]["command"] in waited.stdout) == (2, True)
        mended = finish(shlex.split(orphan["remedies"][0]["command"]), cwd=lab.home)
        assert mended.returncode == 0, mended.stdout
        assert status(lab)["state"] == "working"
    finally:
        stopped = ssdlab(lab, "stop")
    assert stopped.returncode == 0, stopped.stdout
    manifest = read_manifest(lab.run)
    assert (manifest["status"], manifest["tests"][0]["attempt"]) == ("stopped", 1)


def test_a_second_controller_is_kept_off_a_host_until_the_first_is_gone(lab):
    need_root("a controller with process ids of its own")
    lab.campaign(brief(precondition=ENDLESS, **GENTLE))
    # It has a copy of the run, and cannot see the first controller's processes.
    elsewhere = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
    with lab.playing() as first:
        try:
            lab.wait_for_io("01")
            shutil.copytree(lab.run, lab.home / "copy/run", ignore=shutil.ignore_patterns(".activity", "*.tmp"))
            before = (lab.home / "copy/run/manifest.json").read_bytes()
            second = finish([*elsewhere, *lab.command("review.yml", "-e", "lab_results_dir=copy")], cwd=lab.home)
            assert second.returncode == 2
            assert f"the process id {first.pid} on " in said(second)
            assert "is working on the run run there" in said(second)
            assert (lab.home / "copy/run/manifest.json").read_bytes() == before

            first.send_signal(signal.SIGSTOP)
            for worker in (workers := psutil.Process(first.pid).children()):
                worker.suspend()
            (lease,) = lab.home.glob("work/runs/*/rig/playbook")
            os.utime(lease, (time.time() - 60,) * 2)
            stop = lab.command("playbooks/stop.yml", "-e", "lab_results_dir=copy")
            stopped = finish([*elsewhere, *stop], cwd=lab.home)
            assert stopped.returncode == 0, stopped.stdout
            assert read_manifest(lab.home / "copy/run")["tests"][0]["status"] == "interrupted"
            for worker in workers:
                worker.kill()
        finally:
            first.kill()


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(1, 6))])
def test_a_matrix_that_is_killed_again_and_again_measures_each_load_once(lab, loop_device, seed):
    draw = random.Random(seed)
    lab.hosts["rig"] = lab.local_host(loop_device)
    lab.campaign(MATRIX, **GENTLE)
    test = "rig/01-loop-stock-matrix"

    def find_runner(loads):
        journals = (path / "journal.jsonl" for path in (lab.home / "work/runs").glob("*/rig/01-*"))
        running = (events for events in map(list_events, journals) if events and events[-1]["kind"] != "end")
        return next(
            (
                one[0]["pid"]
                for one in running
                if has_begun(one, loads) and psutil.pid_exists(one[0]["pid"]) and one[0]["pid"] not in killed
            ),
            None,
        )

    killed = []
    # A playbook that is killed alone leaves its test to run on, so that comes last.
    for victims in [*draw.sample([("fio",), ("runner",), ("runner", "playbook")], 2 + bool(seed)), ("playbook",)]:
        with lab.playing(quiet=True) as playbook:
            runner = wait_for(partial(find_runner, draw.randint(0, 1) + (not killed)), "a load", 180)
            time.sleep(draw.uniform(0, 0.7))
            killed.append(runner)
            if "playbook" in victims:
                playbook.kill()
            if victims[0] != "playbook":
                kill(runner, victims[0])
        assert playbook.returncode != 0, playbook.stdout
    resumed = lab.play()
    assert resumed.returncode == 0, resumed.stdout
    assert read_manifest(lab.run)["tests"][0]["attempt"] == len(killed)
    assert_each_load_once(lab.run, [(test, load) for load in LOADS])


def test_a_finished_run_takes_a_further_drive(lab):
    lab.campaign(brief(**GENTLE))
    assert lab.play().returncode == 0
    before = (lab.run / "averages.csv").read_text()
    other = {"name": "other", "file": str(lab.home / "other.img"), "size": "16MiB"}
    lab.hosts["rig"]["lab_devices"] = [other, *lab.hosts["rig"]["lab_devices"]]
    grown = lab.play()
    assert grown.returncode == 0, grown.stdout
    assert "2 tests, of which 1 is done" in grown.stdout
    assert "rig: scratch is" not in grown.stdout
    assert (lab.run / "averages.csv").read_text().startswith(before)
    tests = read_manifest(lab.run)["tests"]
    assert [(test["id"], test["status"], test["attempt"]) for test in tests] == [
        ("rig/01-scratch-stock-8k-70-30", "ok", 1),
        ("rig/02-other-stock-8k-70-30", "ok", 1),
    ]
