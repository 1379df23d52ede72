"""Hosts that advance on their own, and runs that are resumed, stopped and repeated."""

import os
import signal
from datetime import datetime
from xml.etree import ElementTree as ET

import pytest

from rigs import free_port, is_alive, loop, program
from support import MIB, brief, read_manifest, read_table
from support.playbooks import environment, finish, said

GENTLE = {"fio_options": {"rate_iops": 300}}
LONG = brief(workloads=["4k"], step="10min", **GENTLE)


def scratch(lab, name):
    return {"name": name, "file": str(lab.home / f"{name}.img"), "size": "16MiB"}


def outcomes(lab):
    return [(test["host"], test["status"]) for test in read_manifest(lab.run)["tests"]]


@pytest.mark.long
def test_a_slow_a_failed_and_an_unreachable_host_delay_no_other_and_the_report_names_them(lab):
    gate = f'case "$*" in *json+*) until [ -e {lab.home}/go ]; do sleep 0.1; done ;; esac'
    broken = 'case "$*" in *json+*) echo "fio: broken on purpose" >&2; exit 1 ;; esac'
    lab.hosts = {name: lab.local_host(scratch(lab, name)) for name in ("slow", "broken", "away", "rig")}
    for name, line in (("slow", gate), ("broken", broken)):
        lab.hosts[name]["lab_fio"] = lab.script(name, f'{line}\nexec {program("fio")} "$@"')
    lab.hosts["away"].update(ansible_connection="ssh", ansible_host="127.0.0.1", ansible_port=free_port())
    lab.campaign(brief(**GENTLE), brief(devices=["rig"], **GENTLE))
    with lab.playing() as playbook:
        try:
            lab.wait_for(lambda tests: [test["status"] for test in tests if test["host"] == "rig"] == ["ok", "ok"])
            assert ("slow", "running") in outcomes(lab)
        finally:
            (lab.home / "go").touch()
    assert playbook.returncode == 2
    assert outcomes(lab) == [("slow", "ok"), ("broken", "failed"), ("rig", "ok"), ("rig", "ok")]
    report = (lab.run / "report.html").read_text()
    assert "Missing: host away cannot be reached" in report
    assert "broken on purpose" in report
    suite = ET.parse(lab.run / "junit.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["5", "1", "1"]

    lab.hosts["away"] = lab.local_host(scratch(lab, "away"))
    limited = lab.play("review.yml", "--limit", "away")
    assert limited.returncode == 0, limited.stdout
    assert outcomes(lab)[1:] == [("broken", "failed"), ("rig", "ok"), ("rig", "ok"), ("away", "ok")]
    assert (lab.run / "report.html").read_text().count("Missing: host") == 0


@pytest.mark.long
def test_too_few_forks_and_busy_polling_are_named_with_their_remedies(lab):
    lab.hosts["other"] = lab.local_host(scratch(lab, "other"))
    lab.campaign(brief())
    (lab.home / "plain.cfg").write_text("[defaults]\nforks = 1\n")
    plain = {**environment(), "ANSIBLE_CONFIG": str(lab.home / "plain.cfg")}
    printed = said(finish(lab.command("playbooks/plan.yml"), cwd=lab.home, env=plain))
    assert "Only 1 of the 2 hosts can run at once" in printed
    assert "Add --forks 2" in printed
    assert "Set `internal_poll_interval = 0.05`" in printed
    assert "WARNING" not in lab.play("playbooks/plan.yml").stdout


@pytest.mark.long
def test_devices_run_in_turn_or_together_and_the_results_say_which(lab):
    lab.hosts["rig"] = lab.local_host(scratch(lab, "a"), scratch(lab, "b"))
    lab.campaign(brief(**GENTLE), brief(workloads=["4k"], step="2s", together=True, **GENTLE))
    played = lab.play()
    assert played.returncode == 0, played.stdout
    tests = read_manifest(lab.run)["tests"]
    began, ended = ([datetime.fromisoformat(test[key]) for test in tests] for key in ("started", "ended"))
    assert ended[0] < began[1] < ended[1] < began[2]
    assert began[3] < ended[2]
    rows = {(row["workload"], row["device"], row["together"]) for row in read_table(lab.run, "points")}
    assert rows == {("8k-70-30", "a", ""), ("8k-70-30", "b", ""), ("4k", "a", "b"), ("4k", "b", "a")}
    assert all(test["erase"] for test in tests)
    assert "Together with" in (lab.run / "report.html").read_text()


@pytest.mark.slow
def test_a_changed_campaign_or_a_swapped_drive_is_refused_with_the_difference(lab, loop_device):
    lab.hosts["rig"] = lab.local_host(loop_device)
    lab.campaign(brief())
    assert lab.play().returncode == 0
    before = {path: path.read_bytes() for path in (lab.run / "points.csv", lab.run / "manifest.json")}
    lab.campaign(brief(step="700ms"))
    assert "the campaign's tests[0].step was 0.5 and is 0.7" in said(lab.play())

    lab.campaign(brief())
    other = lab.home / "other.img"
    with loop.swapped(loop_device["path"], other, b"someone's data".ljust(64 * MIB, b".")):
        refused = lab.play()
        assert refused.returncode == 2
        assert "cannot be resumed" in said(refused)
        assert "loop on rig: identity was" in said(refused)
    assert other.read_bytes() == b"someone's data".ljust(64 * MIB, b".")
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.parametrize(
    "is_alive_at_the_stop", [pytest.param(True, marks=pytest.mark.long), False], ids=["live", "orphaned"]
)
@pytest.mark.slow
def test_stop_ends_a_run_and_keeps_its_data(lab, loop_device, is_alive_at_the_stop):
    lab.hosts["rig"] = lab.local_host(loop_device)
    lab.campaign(brief(**GENTLE), LONG, brief(workloads=["fileserver"]))
    with lab.playing() as playbook:
        runner = lab.wait_for_io("02")
        if is_alive_at_the_stop:
            assert f"under way in the ansible-playbook with the process id {playbook.pid}" in said(lab.play())
        else:
            playbook.send_signal(signal.SIGKILL)
        del lab.variables["lab_run_id"]
        stopped = lab.play("playbooks/stop.yml")
    assert stopped.returncode == 0, stopped.stdout
    assert not is_alive(runner)
    assert read_manifest(lab.run)["status"] == "stopped"
    assert [status for _, status in outcomes(lab)] == ["ok", "interrupted", "pending"]
    assert read_table(lab.run, "intervals", workload="4k")
    assert "Not run: 1 of the tests on rig." in (lab.run / "report.html").read_text()
    assert not os.listdir(lab.home / "work/runs")
    planned = lab.play("playbooks/plan.yml")
    assert planned.returncode == 0, planned.stdout
    assert "unfinished" not in planned.stdout


@pytest.mark.long
def test_a_run_is_repeated_from_its_folder_with_the_same_jobs_and_each_difference(lab):
    trace = lab.home / "few.csv"
    trace.write_text("".join(f"{index},host,0,Write,{index * 8192},4096,1\n" for index in range(200)))
    lab.campaign(brief(), {"method": "replay", "traces": [str(trace)], "queue_depths": [4]})
    assert lab.play().returncode == 0
    for path in (trace, lab.home / "campaign.yml"):
        path.unlink()
    version = 'case "$*" in --version) echo fio-3.99; exit ;; esac'
    lab.variables.update(lab_campaign=str(lab.run), lab_run_id="again")
    lab.variables["lab_fio"] = lab.script("fio", f'{version}\nexec {program("fio")} "$@"')
    played = lab.play()
    assert played.returncode == 0, played.stdout
    again = lab.run.with_name("again")
    first, second = (
        {job.relative_to(run): job.read_text() for job in run.glob("raw/**/*.fio")} for run in (lab.run, again)
    )
    assert first == second
    assert all("randseed=" in job for job in first.values())
    (difference,) = read_manifest(again)["repeat_of"]["differences"]
    assert difference.startswith("rig: fio was")
    assert "3.99" in difference
    assert "This repeats the run run" in (again / "report.html").read_text()
