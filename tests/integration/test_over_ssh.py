"""A host behind a real sshd."""

import time

import pytest

from rigs import account, influxdb, loop, sshd, stop
from support import MIB, brief, read_manifest, read_table
from support.playbooks import molecule, said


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


@pytest.fixture
def ordinary(lab, make_loop):
    """A lab that logs in to its host as an ordinary user, with ssdlab's own defaults for where files go."""
    pid, variables = sshd.start(lab.home / "sshd", with_sudo=True)
    device = {"name": "drive", "path": make_loop(8 * MIB), "destroy_data": True}
    lab.hosts["rig"] = {**variables, "ansible_python_interpreter": "/usr/bin/python3", "lab_devices": [device]}
    del lab.variables["lab_work_dir"]
    yield lab
    stop(pid, lab.home / "sshd")


@pytest.mark.long
def test_a_review_through_sudo_with_a_password(ordinary):
    ordinary.hosts["rig"].update(ansible_become=True, ansible_become_password=account.PASSWORD)
    ordinary.campaign(brief(step="5s"), {"method": "replay", "queue_depths": [8]})
    played = ordinary.play()
    assert played.returncode == 0, played.stdout
    assert [test["status"] for test in read_manifest(ordinary.run)["tests"]] == ["ok", "ok"]
    assert all(float(row["iops"]) > 0 for row in read_table(ordinary.run, "averages"))
    kept = [path for path in ordinary.run.rglob("*") if path.is_file()]
    assert [path for path in kept if account.PASSWORD.encode() in path.read_bytes()] == []
    home = ordinary.home / "sshd/account/home" / account.NAME
    assert [path for path in home.rglob("*") if path.lstat().st_uid == 0] == []


@pytest.mark.long
def test_an_ordinary_user_without_become_is_told_to_set_it(ordinary):
    ordinary.campaign(brief())
    played = ordinary.play()
    assert played.returncode == 2, played.stdout
    assert "ansible_become: true" in said(played)
