"""What a user must be told is said, and a secret is not."""

import json
import os
import signal
import socket
import subprocess
import time
from datetime import datetime

import pytest

import rigs
from rigs import influxdb as influxdb_rig
from support import brief, read_manifest
from support.constructed import Drive, construct
from support.playbooks import TOOLS, environment, finish, said

SECRET = "hunter2hunter2"
TEST = {"method": "enterprise", "workloads": ["4k"], "precondition": {"duration": "10min", "min_drive_writes": 0.01}}


def ssdlab(*words, before=(), **variables):
    return finish([*before, TOOLS / "ssdlab", *words], env={**environment(), **variables})


def address(database):
    return ["--url", database["url"], "--bucket", database["bucket"]]


def test_warnings_and_a_users_own_debug_task_are_shown(lab):
    lab.hosts["other"] = lab.local_host({"name": "scratch", "file": str(lab.home / "other.img"), "size": "32MiB"})
    lab.variables["lab_influxdb"] = {"url": f"http://127.0.0.1:{rigs.free_port()}", "bucket": "b", "required": False}
    lab.campaign(brief())
    played = lab.play_own(
        "--forks=1", roles=[{"role": "ssd.lab.plan", "plan_start": False}], tasks=[{"debug": {"msg": "my own words"}}]
    )
    assert played.returncode == 0, played.stdout
    assert [words for words in ("forks", "cannot be reached", "my own words") if words not in said(played)] == []
    assert played.stdout.count("TASK [") == 1, played.stdout


def test_the_plan_of_a_playbook_that_does_not_erase_says_what_is_overwritten(lab, loop_device):
    lab.hosts["rig"]["lab_devices"] = [loop_device]
    lab.campaign(brief(fill=True), formats=[{"name": "half", "capacity": "50%"}])
    played = lab.play_own("--check", roles=["ssd.lab.workload"])
    assert "Will be overwritten by the tests as it is" in played.stdout
    assert "half: a fill overwrites its first 32 MiB." in played.stdout
    assert ("erased" in played.stdout, "discard" in played.stdout) == (False, False)


@pytest.mark.parametrize(
    ("gate", "words"),
    [
        ({"metric": "iops", "min": 1, "device": "scrach"}, "unknown device 'scrach'; did you mean 'scratch'?"),
        ({"outlier": "5%"}, "it takes 3 drives of one model"),
        ({"regression": "5%", "against": "scrach"}, "unknown device 'scrach'; did you mean 'scratch'?"),
    ],
)
def test_the_plan_refuses_a_gate_that_these_drives_can_never_match(lab, gate, words):
    lab.campaign(brief(), gates=[gate])
    played = lab.play()
    assert (played.returncode, words in said(played), lab.run.exists()) == (2, True, False), played.stdout


def test_a_second_run_with_one_id_is_refused_and_can_be_published_under_another(tmp_path, database):
    runs = []
    for name, level in (("first", 1000), ("second", 2000)):
        (tmp_path / name).mkdir()
        runs.append(construct(tmp_path / name, Drive(level=lambda _, at=level: at), test=TEST, run_id="night").path)
    token = {"INFLUX_TOKEN": database["token"]}
    assert ssdlab("publish", runs[0], *address(database), **token).returncode == 0
    before = influxdb_rig.query(database, "SELECT * FROM /ssdlab/")
    refused = ssdlab("publish", runs[1], *address(database), **token)
    assert (refused.returncode, "--run-id ID" in refused.stdout) == (1, True)
    assert influxdb_rig.query(database, "SELECT * FROM /ssdlab/") == before
    assert ssdlab("publish", runs[1], *address(database), "--run-id", "night-2", **token).returncode == 0
    assert ssdlab("publish", runs[1], **token).returncode == 0
    for run_id, iops in (("night", "1,000"), ("night-2", "2,000")):
        printed = ssdlab("report", run_id, *address(database), "--output", tmp_path / "page.html", **token).stdout
        assert (printed.count(f" {iops} "), printed.count("16T/16Q")) == (2, 2), printed


def test_a_run_does_not_start_under_an_id_that_the_database_has(lab, database, monkeypatch):
    (lab.home / "earlier").mkdir()
    earlier = construct(lab.home / "earlier", Drive(), test=TEST, run_id="run").path
    monkeypatch.setenv("INFLUX_TOKEN", database["token"])
    assert ssdlab("publish", earlier, *address(database)).returncode == 0
    lab.variables["lab_influxdb"] = {key: database[key] for key in ("url", "bucket")}
    lab.campaign(brief())
    played = lab.play()
    assert (played.returncode, "has another run with the id run" in said(played)) == (2, True), played.stdout


@pytest.mark.long
def test_a_hung_database_holds_up_no_test_and_is_named_once(lab, database):
    """The listener never accepts, so each request is taken by the kernel and never answered."""
    with socket.create_server(("127.0.0.1", 0), backlog=100) as hung:
        url = f"http://127.0.0.1:{hung.getsockname()[1]}"
        lab.variables["lab_influxdb"] = {"url": url, "bucket": "b", "required": False}
        lab.campaign(brief(fill=False, repeats=2))
        played = lab.play()
    assert (played.returncode, said(played).count("cannot be reached")) == (0, 1), played.stdout
    first, second = read_manifest(lab.run)["tests"]
    assert (datetime.fromisoformat(second["started"]) - datetime.fromisoformat(first["ended"])).total_seconds() < 20
    assert (lab.run / "junit.xml").read_text().count("Not published") == 2
    assert "InfluxDB lacks 2 of 2 tests" in (lab.run / "summary.md").read_text()
    checked = ssdlab("check", lab.run)
    assert (checked.returncode, "InfluxDB lacks 2 of 2 tests" in checked.stdout) == (0, True)

    manifest = read_manifest(lab.run)
    manifest["influxdb"].update(url=database["url"], bucket=database["bucket"])
    (lab.run / "manifest.json").write_text(json.dumps(manifest))
    assert ssdlab("publish", lab.run, INFLUX_TOKEN=database["token"]).returncode == 0
    assert "Not published" not in (lab.run / "junit.xml").read_text()


def test_ctrl_c_says_how_to_resume_and_how_to_stop(lab):
    lab.campaign(brief(fill=False, step="5min", interval="200ms"), fio_options={"rate_iops": 100})
    with lab.playing() as playbook:
        runner = lab.wait_for_io("01")
        playbook.send_signal(signal.SIGINT)
    try:
        assert "A test goes on running on rig" in playbook.stdout
        assert "resume it:  ansible-playbook ssd.lab.review -e lab_run_id=run" in playbook.stdout
        assert "or stop it: ansible-playbook ssd.lab.stop -e lab_run_id=run" in playbook.stdout
    finally:
        os.kill(runner, signal.SIGTERM)
        time.sleep(1)


def test_check_and_publish_work_on_a_read_only_folder(tmp_path, database):
    rigs.need_root("a read-only mount")
    run = construct(tmp_path, Drive(), test=TEST, gates=[{"min": 1, "read_pct": 0}]).path
    read_only = ["unshare", "--mount", "sh", "-c", 'mount --bind -o ro "$0" "$0" && exec "$@"', run]
    checked = ssdlab("check", run, before=read_only)
    assert (checked.returncode, "Gate passed" in checked.stdout) == (0, True), checked.stdout
    published = ssdlab("publish", run, *address(database), before=read_only, INFLUX_TOKEN=database["token"])
    assert (published.returncode, "Published 1 of 1" in published.stdout) == (0, True), published.stdout


@pytest.mark.parametrize(("command", "status"), [("check", 1), ("schema", 0), ("--help", 0)])
def test_a_closed_pipe_is_no_error(tmp_path, command, status):
    run = construct(tmp_path, Drive(), test=TEST, gates=[{"metric": "iops", "max": 1}]).path
    reading, writing = os.pipe()
    os.close(reading)
    words = [TOOLS / "ssdlab", command, *([run] if command == "check" else [])]
    done = subprocess.run(words, stdout=writing, stderr=subprocess.PIPE, text=True, check=False)
    os.close(writing)
    assert (done.returncode, done.stderr) == (status, "")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (f'lab_influxdb: {{url: "{{{{ nowhere }}}}", bucket: b, token: {SECRET}}}', "'nowhere' is undefined"),
        (f'lab_influxdb: {{url: "http://127.0.0.1:1", bucket: b, token: "a{{{{b {SECRET}"}}', "mark plain text"),
        (f'lab_influxdb: {{url: "http://127.0.0.1:1", bucket: b, token:{SECRET}}}', "it has an unknown key"),
        (f'lab_share: {{address: "{{{{ nowhere }}}}", clients: [a], user: u, password: {SECRET}}}', "is undefined"),
    ],
)
def test_no_error_shows_a_token_or_a_password(lab, line, words):
    (lab.home / "group_vars").mkdir()
    (lab.home / "group_vars/all.yml").write_text(line + "\n")
    lab.campaign({"method": "shared"} if "lab_share" in line else brief())
    played = lab.play("playbooks/plan.yml", "-vvv")
    assert (played.returncode, words in said(played), SECRET in played.stdout) == (2, True, False), played.stdout[
        -3000:
    ]


def test_validate_quotes_no_line_of_an_inventory_and_takes_a_password_from_the_environment(tmp_path):
    path = tmp_path / "hosts.yml"
    path.write_text(f"all:\n  vars:\n    lab_influxdb: {{token: {SECRET}, url: [}}\n")
    refused = ssdlab("validate", "-i", path)
    assert (refused.returncode, "hosts.yml:3" in refused.stdout, SECRET in refused.stdout) == (1, True, False)
    share = {"address": "a", "clients": ["b"], "user": "u"}
    host = {"lab_devices": [{"name": "d", "file": "/tmp/d", "size": "1GiB"}], "lab_share": share}
    path.write_text(json.dumps({"all": {"hosts": {"rig": host}}}))
    assert "SSDLAB_SHARE_PASSWORD" in ssdlab("validate", "-i", path).stdout
    assert ssdlab("validate", "-i", path, SSDLAB_SHARE_PASSWORD=SECRET).returncode == 0
