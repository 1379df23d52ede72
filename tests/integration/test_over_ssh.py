"""A host behind a real sshd."""

import time

import pytest

from rigs import influxdb, loop, sshd
from support import brief, read_manifest, read_table
from support.playbooks import molecule


@pytest.mark.long
def test_the_molecule_scenario(tmp_path):
    for rig in (loop, sshd, influxdb):
        rig.check()
    assert " 6 passed" in molecule("default", tmp_path)


@pytest.mark.long
def test_a_host_that_stays_away_gets_a_report_and_is_collected_later(lab, server):
    lab.campaign(brief(workloads=["8k-70-30", "4k"], step="5s"))
    lab.variables["lab_reconnect_s"] = "1s"
    with lab.playing() as played:
        lab.wait_for_io("01")
        time.sleep(1)
        server.cut()
    assert played.returncode == 2, played.stdout
    assert "Some results are still on rig" in played.stdout
    assert [test["status"] for test in read_manifest(lab.run)["tests"]] == ["interrupted", "pending"]
    assert "cannot be reached" in (lab.run / "report.html").read_text()
    server.restore()
    lab.play("playbooks/collect.yml")
    assert [test["status"] for test in read_manifest(lab.run)["tests"]] == ["ok", "pending"]
    assert [row["status"] for row in read_table(lab.run, "points")] == ["ok"] * 3
