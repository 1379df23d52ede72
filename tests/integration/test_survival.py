"""Whatever befalls a run's second test, no finished test is lost, repeated or counted twice."""

import os
import signal
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest

import rigs
from rigs import influxdb as influxdb_rig
from support import brief, read_manifest, read_table
from support.bench import Bench
from support.playbooks import said
from support.undisturbed import assert_as_undisturbed

pytestmark = pytest.mark.slow

GENTLE = {"fill": False, "fio_options": {"rate_iops": 500}}
COMMANDS = {"erase": "*python*AnsiballZ_linux_call.py*", "collect": "*' fetch '*02-*"}
TESTS = (brief(**GENTLE), brief(workloads=["4k"], step="2s", **GENTLE))


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("undisturbed"))
    bench.run(*TESTS)
    return bench.path


@pytest.fixture
def lab(lab, loop_device, database):
    """Its fio notes each job that it is given."""
    lab.campaign(*TESTS)
    lab.hosts["rig"] = lab.local_host(loop_device)
    note = f'case "$*" in *json+*) echo "$PWD $*" >>{lab.home}/jobs ;; esac\nexec {rigs.program("fio")} "$@"'
    lab.variables.update(lab_influxdb=database, lab_fio=lab.script("fio", note))
    return lab


@pytest.fixture
def check(lab, undisturbed):
    def check(attempts=(1, 1)):
        assert_as_undisturbed(lab.run, undisturbed, list(attempts), lab.variables["lab_influxdb"])
        assert not (lab.run / "state").exists()
        jobs = (lab.home / "jobs").read_text().splitlines()
        assert len(jobs) == len(set(jobs))
        assert len({job.split()[0] for job in jobs}) == sum(attempts)

    return check


def resume(lab):
    played = lab.play()
    assert played.returncode == 0, played.stdout
    assert "Resuming the run run" in played.stdout
    return played


def pause_at(lab, pattern):
    """The second test's first command that matches is held for a moment. Return a wait for that."""
    held = lab.home / "held"
    hold = f"if ls {lab.run}/raw/rig/01-*/*.fio >/dev/null 2>&1 && mkdir {held} 2>/dev/null; then sleep 2; fi"
    shell = lab.script("shell", f'case "$*" in {pattern}) {hold} ;; esac\nexec /bin/sh "$@"')
    lab.hosts["rig"].update(ansible_shell_executable=shell, ansible_pipelining=False)
    return lambda: rigs.wait_for(held.exists, pattern, 120)


@contextmanager
def holding_proxy(url, reached, is_over):
    """It passes writes on to InfluxDB, and sits on the reply to the first that stored rows of the second test."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            request = Request(url + self.path, body, {"Authorization": self.headers["Authorization"]})
            try:
                status = build_opener(ProxyHandler({})).open(request, timeout=30).status
            except HTTPError as error:
                status = error.code
            if status == 204 and b"rig/02-" in body and not reached.is_set():
                reached.set()
                is_over.wait(120)
            with suppress(OSError):
                self.send_response(status)
                self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@contextmanager
def small_disk(folder, size):
    """Yields a way to fill it up, which returns the file that did."""
    rigs.need_root("a file system that can be filled")
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "ssdlab-test", folder], check=True)

    def fill():
        with suppress(OSError), (folder / "filler").open("wb", buffering=0) as stream:
            while stream.write(bytes(4096)):
                pass
        return folder / "filler"

    try:
        yield fill
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.parametrize("stage", COMMANDS)
def test_the_controller_is_killed_at_a_command(lab, check, stage):
    reached = pause_at(lab, COMMANDS[stage])
    with lab.playing() as playbook:
        reached()
        playbook.kill()
    assert [test["status"] for test in read_manifest(lab.run)["tests"]] == [
        "ok",
        "pending" if stage == "erase" else "running",
    ]
    resume(lab)
    check()


def test_the_controller_is_killed_during_a_workload_and_the_run_is_named_to_whoever_starts_another(lab, check):
    with lab.playing() as playbook:
        lab.wait_for_io("02")
        playbook.kill()
    del lab.variables["lab_run_id"]
    refused = lab.play()
    assert refused.returncode == 2
    assert "The run run is unfinished on loop on rig" in said(refused)
    assert [path.name for path in lab.run.parent.iterdir()] == ["run"]
    options = said(refused).partition("resume it: ansible-playbook ssd.lab.review ")[2].partition(" or end it")[0]
    resumed = lab.play("review.yml", *options.split())
    assert resumed.returncode == 0, resumed.stdout
    check()


def test_the_controller_is_killed_while_it_publishes(lab, check, database):
    reached, is_over = threading.Event(), threading.Event()
    with holding_proxy(database["url"], reached, is_over) as url:
        lab.variables["lab_influxdb"] = {**database, "url": url}
        with lab.playing() as playbook:
            assert reached.wait(120)
            playbook.kill()
        assert [test["published"] for test in read_manifest(lab.run)["tests"]] == [True, False]
        is_over.set()
        resume(lab)
    lab.variables["lab_influxdb"] = database
    check()


@pytest.mark.parametrize(
    ("victim", "status"), [pytest.param("runner", "interrupted", marks=pytest.mark.long), ("fio", "failed")]
)
def test_a_process_on_the_host_is_killed(lab, check, victim, status):
    # The kill must come within the preconditioning, of which nothing is kept.
    precondition = {**TESTS[1]["precondition"], "duration": "4s", "max_duration": "4s"}
    lab.campaign(TESTS[0], {**TESTS[1], "precondition": precondition})
    with lab.playing() as playbook:
        runner = lab.wait_for_io("02")
        oldest_fio = Path(f"/proc/{runner}/task/{runner}/children").read_text().split()[0]
        os.kill(runner if victim == "runner" else int(oldest_fio), signal.SIGKILL)
    assert playbook.returncode == 2
    assert [test["status"] for test in read_manifest(lab.run)["tests"]] == ["ok", status]
    partial = [row["iops"] for row in read_table(lab.run, "intervals", workload="4k")]
    assert partial
    assert f"Attempt 1, which is not counted, of loop on rig, stock, 4k: {status}" in resume(lab).stdout
    check([1, 2])
    kept = read_table(lab.run, "intervals", workload="4k", attempt=1)
    assert [row["iops"] for row in kept] == partial
    assert not [row for row in kept if row["status"] == "ok" or row["in_result"] == "true"]


@pytest.mark.long
def test_the_runner_dies_while_no_playbook_is_there(lab, check):
    with lab.playing() as playbook:
        runner = lab.wait_for_io("02")
        playbook.kill()
        os.kill(runner, signal.SIGKILL)
    resume(lab)
    check([1, 2])


def test_ssh_drops_for_a_while(lab, check, server):
    with lab.playing() as playbook:
        lab.wait_for_io("02")
        server.cut()
        time.sleep(7)
        server.restore()
    assert playbook.returncode == 0, playbook.stdout
    check()


def test_the_hosts_disk_fills_up(lab, check):
    with small_disk(lab.home / "work", "70m") as fill:
        with lab.playing() as playbook:
            lab.wait_for_io("02")
            filler = fill()
        assert playbook.returncode == 2
        first, second = read_manifest(lab.run)["tests"]
        assert (first["status"], second["status"]) == ("ok", "failed")
        assert "No space left on device" in second["reason"]
        filler.unlink()
        resume(lab)
    check([1, 2])


def test_the_controllers_disk_fills_up(lab, check):
    with small_disk(lab.run.parent, "20m") as fill:
        with lab.playing() as playbook:
            lab.wait_for_io("02")
            filler = fill()
        assert playbook.returncode == 2
        assert "the controller's disk is full" in said(playbook)
        filler.unlink()
        resume(lab)
        check()


def test_influxdb_is_down_for_the_whole_run(lab, check):
    folder = lab.home / "influxdb"
    pid, settings = influxdb_rig.start(folder)
    rigs.stop(pid, folder)
    lab.variables["lab_influxdb"] = {**settings, "required": False}
    played = lab.play()
    assert played.returncode == 0, played.stdout
    assert "InfluxDB lacks 2 of 2 tests" in played.stdout
    pid = influxdb_rig.launch(folder, settings)
    try:
        resume(lab)
        check()
    finally:
        rigs.stop(pid, folder)
