"""A host behind a real sshd."""

import os
import signal
import subprocess
import threading
import time

import pytest

import rigs
from rigs import influxdb, loop, sshd
from support import brief, read_manifest, read_table
from support.playbooks import molecule


def test_the_molecule_scenario(tmp_path):
    for rig in (loop, sshd, influxdb):
        rig.check()
    assert " 6 passed" in molecule("default", tmp_path)


class Server:
    def __init__(self, folder):
        self.folder = folder
        self.pid, self.variables = sshd.start(folder)

    def cut(self):
        """End the server and the connections that it has accepted."""
        children = subprocess.run(["ps", "-o", "pid=", "--ppid", str(self.pid)], capture_output=True, check=False)
        rigs.stop(self.pid, self.folder)
        for pid in children.stdout.split():
            os.kill(int(pid), signal.SIGKILL)

    def restore(self):
        self.pid = sshd.launch(self.folder, self.variables["ansible_port"])


@pytest.fixture
def server(lab):
    rigs.need_root("an sshd whose connections can be cut")
    server = Server(lab.home / "sshd")
    lab.hosts["rig"].update(server.variables, ansible_connection="ssh")
    yield server
    server.cut()


def play_with_outage(lab, outage):
    def later():
        rigs.wait_for(lambda: [path for path in lab.run.glob("raw/*/*/*.jsonl") if path.stat().st_size], "the runner")
        time.sleep(1)
        outage()

    thread = threading.Thread(target=later)
    thread.start()
    played = lab.play()
    thread.join()
    return played


def test_a_dropped_connection_costs_nothing(lab, server):
    lab.campaign(brief(step="5s"))
    played = play_with_outage(lab, lambda: (server.cut(), time.sleep(7), server.restore()))
    assert played.returncode == 0, played.stdout
    assert [row["status"] for row in read_table(lab.run, "points")] == ["ok"] * 3


def test_a_host_that_stays_away_gets_a_report_and_is_collected_later(lab, server):
    lab.campaign(brief(workloads=["8k-70-30", "4k"], step="5s"))
    lab.variables["lab_reconnect_s"] = 0
    played = play_with_outage(lab, server.cut)
    assert played.returncode == 2, played.stdout
    assert "Some results are still on rig" in played.stdout
    assert [test["status"] for test in read_manifest(lab.run)["tests"]] == ["interrupted", "failed"]
    assert "cannot be reached" in (lab.run / "report.html").read_text()
    server.restore()
    lab.play("playbooks/collect.yml")
    assert [test["status"] for test in read_manifest(lab.run)["tests"]] == ["ok", "failed"]
    assert [row["status"] for row in read_table(lab.run, "points")] == ["ok"] * 3
