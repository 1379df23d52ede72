"""What `ssdlab status` and `watch` make of a playbook's notes, and the lease on a host."""

import json
import os
import time

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.module_utils.system import lease
from ansible_collections.ssd.lab.plugins.plugin_utils.results import recording
from ansible_collections.ssd.lab.plugins.plugin_utils.results.recording import Preparation
from ansible_collections.ssd.lab.plugins.plugin_utils.run import activity, playbook_process
from ansible_collections.ssd.lab.plugins.plugin_utils.run.activity import HostNote, PlaybookNote, RunnerNote
from ansible_collections.ssd.lab.plugins.plugin_utils.run.test_record import PhaseCost
from support.constructed import NIGHTLY, Drive, plan

ALIVE, ELSEWHERE = playbook_process.token(os.getpid()), "other/boot/1 7 1"


def begun(home, process, hosts=5):
    """A run whose first three hosts are in their test."""
    whole, loaded = plan(home, *[Drive()] * hosts, test=NIGHTLY, run_id="run")
    whole.create(loaded, process)
    for test in whole.manifest.tests[:3]:
        recording.begin(whole.run, test.id, Preparation())
        recording.note_on_host(whole.run, test.id, test.host)
    since = time.time() - 1000
    activity.begin(whole.run, PlaybookNote(process=process, time=since, inventories=["/my lab.yml"], hosts=whole.hosts))
    return whole.run


def note(run, host, process, *, task="workload", written=0, heard=0, measured=0):
    """Each of the times is that many seconds ago."""
    now, test = time.time(), f"{host}/01-drive-stock-4k"
    left = [PhaseCost(shortest_s=60, longest_s=60)]
    runner = RunnerNote(
        test=test, phase="measure", figures={"iops": 4321}, interval_s=1, time=now - measured, time_left=left
    )
    own = HostNote(process=process, task=task, began=0, time=now - written, heard=now - heard, runners={"": runner})
    (run.path / f".activity/hosts/{host}.json").write_text(own.model_dump_json())


def test_each_host_is_told_from_one_that_works_and_only_current_figures_are_shown(tmp_path, ssdlab):
    run = begun(tmp_path, ALIVE)
    note(run, "rig1", ALIVE)
    note(run, "rig2", ALIVE, measured=300)
    note(run, "rig3", ALIVE, heard=200, measured=200)
    note(run, "rig4", ALIVE, task="erase")
    (found,) = json.loads(ssdlab("status", "--json")[1])["runs"]
    drives = [host["drives"][0] for host in found["hosts"]]
    assert [host["state"] for host in found["hosts"]] == ["working", "working", "no answer", "working", "idle"]
    assert [one["figures"] for one in drives] == [{"iops": 4321}, None, None, None, None]
    assert [one["phase"] for one in drives] == ["measure", "measure", "measure", "erasing", "waiting"]
    assert (drives[0]["least_left_s"], found["hosts"][2]["last_heard_s"]) == (60, pytest.approx(200, abs=20))
    more_forks, ping = (one["command"] for one in found["remedies"])
    assert more_forks.startswith(f"ssdlab stop {run.path}; ssdlab start -i '/my lab.yml' -e lab_run_id=run")
    assert ping.startswith("ansible -i '/my lab.yml' rig3")
    assert "The playbook is not working on rig5" in ssdlab("status")[1]
    screen = ssdlab("watch", "run")[1]
    assert (screen.count("4,321"), "measure (as of 5 min" in screen) == (1, True)


@pytest.mark.parametrize(("written", "state"), [(5, "working"), (60, "no playbook")])
def test_a_playbook_of_another_controller_is_alive_while_it_writes_notes(tmp_path, ssdlab, written, state):
    note(begun(tmp_path, ELSEWHERE, 1), "rig1", ELSEWHERE, written=written)
    (found,) = json.loads(ssdlab("status", "--json")[1])["runs"]
    assert found["state"] == state
    assert ("4,321" in ssdlab("watch", "run")[1]) == (state == "working")


def test_a_run_that_has_ended_incomplete_is_listed_with_a_resume_for_all_its_hosts_and_no_others(tmp_path, ssdlab):
    whole, loaded = plan(tmp_path, Drive(), Drive(), test=NIGHTLY, run_id="run")
    whole.create(loaded, ELSEWHERE)
    activity.begin(whole.run, PlaybookNote(process=ELSEWHERE, time=0, inventories=[], hosts=["rig1"], limit="rig1"))
    for test in whole.manifest.tests:
        recording.fail(whole.run, test.id, "for a reason")
    assert "may not have been restored, and it has no report" in ssdlab("status")[1]
    activity.end(whole.run, is_complete=False)
    said = ssdlab("status")[1]
    assert "Run run has ended, and is incomplete: 0 of 2 tests done." in said
    assert "ssdlab start --limit rig1,rig2 -e lab_run_id=run" in said


def test_a_run_that_cannot_be_read_is_named(tmp_path, ssdlab):
    next(begun(tmp_path, ALIVE, 1).path.glob("state/tests/*/*.json")).unlink()
    assert "Run run cannot be read" in ssdlab("status")[1]


def test_a_lease_has_one_holder_until_it_is_released(tmp_path):
    path = tmp_path / "runs/run/rig" / lease.NAME
    lease.keep(path, "first")
    lease.release(path, "second")
    with pytest.raises(LabError) as refusal:
        lease.keep(path, "second")
    assert refusal.value.details == {"taken_by": "first"}
    lease.release(path, "first")
    assert not os.listdir(tmp_path / "runs")
    lease.keep(path, "second")


@pytest.mark.parametrize("words", ["-K", "--ask-vault-pass"])
def test_start_refuses_what_would_ask_at_a_terminal(ssdlab, words):
    status, said = ssdlab("start", "-i", "lab.yml", words)
    assert (status, f"{words} asks at a terminal" in said) == (1, True)
