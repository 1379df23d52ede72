"""What a review prints before its plan, and how it ends."""

import re

import pytest

from support import OF_A_SHORT_RUN, read_manifest
from support.playbooks import TOOLS, environment, finish

READS = {"method": "matrix", "read_pcts": 100, "threads": 1, "queue_depths": 1, "step": "300ms", "ramp": 0}
TEST = {**READS, "precondition": False, "fio_options": {"rate_iops": 200}}
TOO_FAST = {"metric": "iops", "max": 1, "accept": OF_A_SHORT_RUN}
VERDICT = "Verdict of run run: failed (the tests succeeded, and 1 of 1 gates failed)."


def failed_hosts(printed):
    return re.findall(r"^(\w+) +: ok=.* failed=1", printed, re.MULTILINE)


def add_host(lab, name):
    lab.hosts[name] = lab.local_host({"name": "scratch", "file": str(lab.home / f"{name}.img"), "size": "8MiB"})


def test_a_review_begins_with_its_plan_and_ends_with_the_verdict_of_a_failed_gate(lab):
    lab.campaign(TEST, gates=[TOO_FAST])
    played = lab.play()
    lines = played.stdout.splitlines()
    assert (played.returncode, lines[0], lines[-1]) == (2, "Campaign campaign (shortened): 1 test", VERDICT), lines
    assert re.findall(r"fatal|TASK|ERROR|WARNING|NO MORE HOSTS|Verdict of", played.stdout) == ["Verdict of"]


@pytest.mark.long
def test_only_the_host_of_the_drive_that_failed_counts_as_failed_and_ansibles_own_output_has_the_verdict(lab):
    add_host(lab, "other")
    lab.campaign(TEST, gates=[{**TOO_FAST, "host": "other"}])
    played = lab.play()
    assert (played.returncode, failed_hosts(played.stdout), "fatal" in played.stdout) == (2, ["other"], False)
    assert played.stdout.splitlines()[-1] == VERDICT
    verbose = lab.play("review.yml", "-v")
    assert (verbose.returncode, re.findall(r"fatal: \[(\w+)", verbose.stdout)) == (2, ["other"])
    assert VERDICT in " ".join(verbose.stdout.split())

    own = lab.play_own(tasks=[{"ssd.lab.verdict": {"run_id": "run"}, "run_once": True}])
    assert (own.returncode, own.stdout.splitlines()[-1]) == (2, VERDICT)
    assert re.findall(r"fatal|TASK|NO MORE HOSTS", own.stdout) == [], own.stdout


@pytest.mark.long
def test_a_host_whose_test_breaks_is_said_to_have_failed(lab):
    add_host(lab, "other")
    breaks = 'case "$*" in *measure*) echo "fio: broken on purpose" >&2; exit 1;; esac\nexec fio "$@"'
    lab.hosts["other"]["lab_fio"] = lab.script("fio", breaks)
    lab.campaign(TEST, gates=[TOO_FAST])
    played = lab.play()
    assert (played.returncode, failed_hosts(played.stdout)) == (2, ["other"]), played.stdout
    assert "fatal: [other]: scratch on other, stock, matrix: " in played.stdout
    assert "fatal: [other]: 1 of 2 tests did not succeed" in played.stdout
    assert "Verdict of" not in played.stdout


@pytest.mark.long
def test_start_in_a_new_folder_begins_with_the_plan_and_its_log_ends_with_the_verdict(lab):
    plain = {name: value for name, value in environment().items() if name != "ANSIBLE_CONFIG"}
    assert finish([TOOLS / "ssdlab", "init"], cwd=lab.home).returncode == 0
    lab.campaign(TEST, gates=[TOO_FAST])
    _, *inventory, _ = lab.command("review.yml")
    started = finish([TOOLS / "ssdlab", "start", *inventory], cwd=lab.home, env=plain)
    waited = finish([TOOLS / "ssdlab", "wait", "run"], cwd=lab.home, env=plain)
    assert (started.returncode, started.stdout.splitlines()[0]) == (0, "Campaign campaign (shortened): 1 test")
    assert (waited.returncode, [gate["status"] for gate in read_manifest(lab.run)["gates"]]) == (1, ["failed"])
    log = (lab.run / "playbook.log").read_text()
    assert (log.splitlines()[-1], "fatal" in log) == (VERDICT, False)
