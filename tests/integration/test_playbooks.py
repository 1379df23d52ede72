"""The playbooks and roles, run as users run them."""

import json
import os
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree as ET

import pytest

from rigs import program, wait_for
from support import MIB, brief, chart_sources, read_manifest, read_table
from support.playbooks import environment


def statuses(lab):
    return [test["status"] for test in read_manifest(lab.run)["tests"]]


def assert_untouched(lab):
    assert {path.name for path in lab.home.iterdir()} <= {"hosts.yml", "campaign.yml", "fio", "own.yml", "t.csv"}


@pytest.mark.parametrize("command", [["playbooks/plan.yml"], ["review.yml", "--check"]])
def test_the_plan_says_what_would_happen_and_touches_nothing(lab, command):
    lab.variables["lab_campaign"] = "storagereview"
    played = lab.play(*command)
    assert played.returncode == 0, played.stdout
    assert played.stdout.count(" enterprise ") == 8
    assert f"rig: scratch is {lab.scratch} (32 MiB), by truncate" in played.stdout
    # Eight times 6 to 12 hours, and a hundred steps of 65 s.
    assert "The tests take 49 h 48 min to 97 h 48 min, plus filling." in played.stdout
    assert "Fills write 241.6 MB." in played.stdout
    assert "hortened" not in played.stdout
    assert_untouched(lab)


def malformed_trace(lab):
    (lab.home / "t.csv").write_text("1,h,0,Read,0,512,1\n2,h,0,Raed,0,512,1\n")
    lab.campaign(brief(), {"method": "replay", "traces": "t.csv"})


def second_host(**device):
    return lambda lab: lab.hosts.update(other=lab.local_host({"name": "second", **device}))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (
            lambda lab: lab.campaign(brief(thread=4)),
            "campaign.yml: tests[0]: unknown key 'thread'; did you mean 'threads'?",
        ),
        (
            lambda lab: lab.campaign(brief(devices=["scrach"])),
            "tests[0].devices: unknown device 'scrach'; did you mean",
        ),
        (
            lambda lab: lab.campaign(brief(), workloads=[{"name": "w", "read_pct": 0, "block_size": {"4k": 99}}]),
            "campaign.yml: workloads[0].block_size: the shares of the size mix add up to 99%",
        ),
        (
            lambda lab: lab.campaign(brief(), formats=[{"name": "stock"}, {"name": "big", "capacity": "1GB"}]),
            "campaign.yml: host rig: device 'scratch': format 'big' needs 1 GB, but the device holds 32 MiB",
        ),
        (malformed_trace, "t.csv: line 2 is malformed: its kind is neither read nor write"),
        (second_host(path="/nonexistent/disk"), "host other: device 'second': /nonexistent/disk was not found"),
        (lambda lab: lab.variables.update(lab_fio="/nonexistent/fio"), "host rig: fio was not found"),
        (lambda lab: lab.variables.update(lab_fio=lab.script("fio", "echo fio-3.4")), "host rig: fio 3.4 at"),
        (lambda lab: lab.hosts["rig"]["lab_devices"][0].update(size="900TB"), "host rig: too little disk space"),
        (lambda lab: lab.hosts["rig"].pop("lab_devices"), "no host has lab_devices"),
        (lambda lab: lab.hosts["rig"].update(lab_run_id="../up"), "lab_run_id: '../up' must be"),
        (lambda lab: lab.hosts.update(other={"lab_campaign": "quick"}), "hosts rig and other differ in lab_campaign"),
        (lambda lab: lab.hosts.clear(), "is missing, invalid or has no hosts"),
    ],
)
def test_bad_input_gives_one_message_and_touches_nothing(lab, spoil, message):
    lab.campaign(brief())
    spoil(lab)
    played = lab.play()
    assert played.returncode == 2, played.stdout
    assert (played.stdout.count(message), played.stdout.count("\nfatal:")) == (1, 1), played.stdout
    assert ("Traceback" in played.stdout, "Origin:" in played.stdout) == (False, False)
    assert_untouched(lab)


@pytest.mark.parametrize(
    "playbook",
    [
        "review",
        pytest.param("stop", marks=pytest.mark.slow),
        *(pytest.param(name, marks=pytest.mark.long) for name in ("provision", "prepare", "collect")),
    ],
)
def test_a_tag_that_no_task_has_runs_nothing(lab, playbook):
    lab.campaign(brief())
    played = lab.play(f"playbooks/{playbook}.yml", "--tags", "mine")
    assert played.returncode == 0, played.stdout
    assert_untouched(lab)


@pytest.mark.long
def test_a_failed_step_fails_its_test_and_the_run_and_spares_the_others(lab):
    fails_once = 'case "$PWD $*" in *01-scratch*004-measure*) echo "fio: broken on purpose" >&2; exit 1;; esac'
    lab.variables["lab_fio"] = lab.script("fio", f'{fails_once}\nexec {program("fio")} "$@"')
    lab.campaign(brief(workloads=["8k-70-30", "4k"], queue_depths=[1, 2, 4]))
    played = lab.play()
    assert played.returncode == 2
    assert "1 of 2 tests did not succeed" in played.stdout
    assert statuses(lab) == ["failed", "ok"]
    points = read_table(lab.run, "points", workload="8k-70-30")
    assert [row["status"] for row in points] == ["ok", "ok", "ok", "failed", "skipped"]
    assert [bool(row["iops"]) for row in points] == [True, True, True, False, False]
    assert "broken on purpose" in points[3]["notes"]
    assert "broken on purpose" in (lab.run / "report.html").read_text()
    assert ET.parse(lab.run / "junit.xml").find("testsuite").get("failures") == "1"

    spared = read_table(lab.run, "points", workload="4k")
    lab.script("fio", f'exec {program("fio")} "$@"')
    assert lab.play().returncode == 0
    assert [(test["attempt"], test["status"]) for test in read_manifest(lab.run)["tests"]] == [(2, "ok"), (1, "ok")]
    assert read_table(lab.run, "points", workload="4k") == spared


@pytest.mark.long
def test_a_refused_erase_fails_its_test_and_the_next_device_runs(lab):
    late = lab.home / "late.img"
    scratch = lab.hosts["rig"]["lab_devices"][0]
    lab.hosts["rig"] = lab.local_host(
        scratch, {**scratch, "name": "late", "file": str(late)}, {**scratch, "name": "last", "file": f"{late}2"}
    )
    appears = f'case "$*" in *measure*) echo precious > {late};; esac'
    lab.variables["lab_fio"] = lab.script("fio", f'{appears}\nexec {program("fio")} "$@"')
    lab.campaign(brief())
    assert lab.play().returncode == 2
    assert statuses(lab) == ["ok", "failed", "ok"]
    assert "did not create it" in read_manifest(lab.run)["tests"][1]["reason"]
    assert late.read_text() == "precious\n"


def test_a_review_erases_only_as_planned_and_a_refusal_spares_the_tests_beside_it(lab):
    late, bystander = lab.home / "late.img", lab.home / "bystander.img"
    scratch = lab.hosts["rig"]["lab_devices"][0]
    lab.hosts["rig"] = lab.local_host({**scratch, "name": "late", "file": str(late)}, scratch)
    appears = f'case "$*" in *measure*) echo precious > {late};; esac'
    lab.variables["lab_fio"] = lab.script("fio", f'{appears}\nexec {program("fio")} "$@"')
    lab.campaign(brief(devices=["scratch"], fill=False), brief(workloads=["4k"], together=True, fill=False))
    bystander.write_text("precious")
    other = [{**scratch, "file": str(bystander), "destroy_data": True}]
    half, lab.variables["workload_prepared"] = {"name": "stock", "capacity": "50%"}, []
    variables = {"erase_devices": other, "erase_method": "bogus", "format_devices": other, "format_wanted": half}
    played = lab.play("review.yml", "-e", json.dumps(variables))
    assert (played.returncode, statuses(lab)) == (2, ["ok", "failed", "ok"]), played.stdout
    first, refused, beside = read_manifest(lab.run)["tests"]
    assert ("did not create it" in refused["reason"], refused["erase"]) == (True, None)
    assert first["erase"]["time"] < beside["erase"]["time"]
    for test in (first, beside):
        assert (test["erase"]["method"], test["layout"]["capacity"]) == ("truncate", 32 * MIB)
    assert (late.read_text(), bystander.read_text()) == ("precious\n", "precious")


@pytest.mark.long
def test_hosts_share_one_run_and_limit_still_reports(lab):
    for name in ("two", "left-out"):
        lab.hosts[name] = lab.local_host({"name": "scratch", "file": str(lab.home / f"{name}.img"), "size": "16MiB"})
    lab.hosts = {"idle": {"ansible_connection": "local"}, **lab.hosts}
    lab.campaign(brief(workloads=["4k", "8k-70-30"]))
    played = lab.play("review.yml", "--limit", "idle,rig,two")
    assert played.returncode == 0, played.stdout
    assert statuses(lab) == ["ok"] * 4
    assert [len(read_table(lab.run, "points", host=host)) for host in ("rig", "two", "left-out")] == [7, 7, 0]
    assert "scratch on two, stock" in (lab.run / "report.html").read_text()
    assert not (lab.home / "left-out.img").exists()


@pytest.mark.long
def test_the_test_outlives_the_controller_and_is_collected_later(lab):
    lab.campaign(brief(step="5s"))
    with subprocess.Popen(
        lab.command("review.yml"), cwd=lab.home, env=environment(), stdout=subprocess.DEVNULL, start_new_session=True
    ) as controller:
        wait_for(lambda: list(lab.run.glob("raw/*/*/journal.jsonl")), "the runner")
        workers = subprocess.check_output(["ps", "-o", "pid=", "--ppid", str(controller.pid)], text=True).split()
        for pid in (controller.pid, *map(int, workers)):
            os.kill(pid, signal.SIGKILL)
    assert statuses(lab) == ["running"]
    for _ in range(2):
        played = lab.play("playbooks/collect.yml")
        assert played.returncode == 0, played.stdout
        assert [row["status"] for row in read_table(lab.run, "points")] == ["ok"] * 3
    assert (lab.run / "report.html").exists()


@pytest.mark.long
def test_a_host_that_lost_its_copy_still_leaves_the_intervals_and_a_report(lab):
    lab.campaign(brief(fill=False, precondition={"duration": "60s", "interval": "200ms", "threads": 1}))

    def wipe():
        (copy,) = wait_for(lambda: list(lab.run.glob("raw/*/*/journal.jsonl")), "the runner")
        wait_for(lambda: b'"interval"' in copy.read_bytes(), "intervals to reach the controller")
        shutil.rmtree(lab.home / "work")
        os.kill(json.loads(copy.read_text().splitlines()[0])["pid"], signal.SIGKILL)

    with ThreadPoolExecutor() as pool:
        wiping = pool.submit(wipe)
        played = lab.play()
        wiping.result()
    assert played.returncode == 2
    assert statuses(lab) == ["interrupted"]
    assert read_table(lab.run, "intervals", status="interrupted")
    assert "still on" not in played.stdout
    assert any("preconditioning" in chart for chart in chart_sources(lab.run))


@pytest.mark.slow
def test_erase_and_format_alone(lab):
    lab.scratch.write_bytes(b"old")
    lab.hosts["rig"]["lab_devices"][0]["destroy_data"] = True
    assert "changed=1" in lab.play_own("--check", roles=["ssd.lab.erase"]).stdout
    formatting = {
        "roles": [{"role": "ssd.lab.format", "format_wanted": {"name": "half", "capacity": "50%"}}],
        "tasks": [{"assert": {"that": f"format_result.devices[0].layout.capacity == {16 * MIB}"}}],
    }
    assert "changed=1" in lab.play_own("--check", **formatting).stdout
    assert lab.scratch.read_bytes() == b"old"
    for changed in (1, 0):
        played = lab.play_own(**formatting)
        assert (played.returncode, f"changed={changed}" in played.stdout) == (0, True), played.stdout
    assert lab.scratch.read_bytes().startswith(b"old")
    assert lab.play_own(roles=["ssd.lab.erase"]).returncode == 0
    assert lab.scratch.read_bytes() == bytes(32 * MIB)


@pytest.mark.long
def test_the_other_roles_alone(lab, influxdb):
    lab.campaign(brief())
    found = {"assert": {"that": "rig_result.devices.scratch.found.kind == 'file'"}}
    assert lab.play_own(roles=["ssd.lab.rig"], tasks=[found]).returncode == 0
    assert_untouched(lab)
    for role in ("workload", "collect", "influxdb", "report"):
        lab.variables.update({"lab_influxdb": influxdb} if role == "influxdb" else {})
        played = lab.play_own(roles=[f"ssd.lab.{role}"])
        assert played.returncode == 0, played.stdout
    (test,) = read_manifest(lab.run)["tests"]
    assert (test["status"], test["erase"], test["published"]) == ("ok", None, True)
    assert "Not erased" in (lab.run / "report.html").read_text()


@pytest.mark.parametrize("prefix", ["ssd.lab.", ""])
def test_the_module_and_the_filter_in_a_playbook(lab, prefix):
    fio = "fio --name=a --ioengine=null --size=1G --output-format=json+"
    cliff = {"values": [900] * 6 + [100] * 30, "drive_writes": [count / 4 for count in range(1, 37)]}
    tasks = [
        {f"{prefix}steady_state": {"values": [900, 100, 101, "99", 100.0, 100]}, "register": "verdict"},
        {f"{prefix}steady_state": {"rule": "saturated", **cliff}, "register": "floor"},
        {"command": fio, "register": "fio"},
        {
            "copy": {
                "dest": str(lab.home / "out"),
                "content": f"{{{{ [verdict, floor, fio.stdout | {prefix}fio_metrics] | to_json }}}}",
            }
        },
        {f"{prefix}steady_state": {"values": [1, "x"]}},
    ]
    played = lab.play_own(tasks=tasks)
    verdict, floor, (group,) = json.loads((lab.home / "out").read_text())
    assert (verdict["steady"], verdict["window_start"], verdict["window_end"], verdict["average"]) == (True, 2, 6, 100)
    assert (floor["steady"], floor["window_start"], floor["window_end"], floor["average"]) == (True, 9, 16, 100)
    assert (group["status"], group["iops"] > 0) == ("ok", True)
    assert "value 2 is 'x'" in played.stdout
