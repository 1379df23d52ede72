"""Whole playbooks on a lab whose folder has moved, and on an inventory whose values have no quotes."""

import json
import sys

import pytest

from support import OF_A_SHORT_RUN, REPO, brief, read_manifest, read_table
from support.playbooks import TOOLS, finish, said

pytestmark = pytest.mark.slow

ONLY_BEGIN = {"roles": [{"role": "ssd.lab.plan", "plan_start": True}]}


def test_a_run_goes_on_to_its_end_after_its_files_and_results_have_moved(lab, bench):
    quick = {"fill": False, "queue_depths": 1}
    tests = [{"method": "replay", "traces": "mine.csv", **quick}]
    tests.append({"method": "matrix", "workloads": "w", "precondition": False, **quick})
    campaign = {"workloads": [{"name": "w", "job_file": "mine.fio"}]}
    campaign["gates"] = [{"metric": "iops", "regression": "1000%", "workload": "mine", "accept": OF_A_SHORT_RUN}]
    (lab.home / "mine.csv").write_text("".join(f"{time},host,0,Write,{time * 4096},4096,1\n" for time in range(99)))
    (lab.home / "mine.fio").write_text("[job]\nrw=write\nsize=1m\n")
    bench.run(*tests, **campaign)
    plan = bench.plan(*tests, **campaign)
    plan.manifest.baseline = str(bench.path)
    plan.create(bench.loaded, "elsewhere 1 1")

    moved = lab.home / "moved"
    moved.mkdir()
    for name in ("campaign.yml", "mine.csv", "mine.fio", "results"):
        (lab.home / name).rename(moved / name)
    lab.variables.update(lab_campaign="moved/campaign.yml", lab_results_dir="moved/results")
    played = lab.play("review.yml", "-e", f"lab_run_id={plan.run.path.name}")
    assert played.returncode == 0, played.stdout
    run = moved / "results" / plan.run.path.name
    assert [(row["workload"], row["status"]) for row in read_table(run, "points")] == [("mine", "ok"), ("w", "ok")]
    assert read_manifest(run)["baseline"] == str(moved / "results" / bench.path.name)


YAML = """\
all:
  vars:
    number: 0x1F
    lab_run_id: 0123
    lab_tags: {build: 01042, slot: 12:30, region: NO, kernel_line: 5.10, batch: 1_000, plain: 1042, on: off,
               day: 2026-1-5 1:02:03, mask: "{{ number }}", debug: true}
  hosts:
    rig:
      ansible_connection: local
      ansible_python_interpreter: PYTHON
      lab_devices:
        - name: 010
          file: HOME/scratch.img
          size: 033554432
          read_only: no
"""
TAGS = {"build": "01042", "slot": "12:30", "region": "NO", "kernel_line": "5.10", "batch": "1_000", "plain": "1042"}
TAGS |= {"on": "off", "day": "2026-1-5 1:02:03", "mask": "0x1F", "debug": "true"}
INI = """\
rig ansible_connection=local ansible_python_interpreter=PYTHON lab_run_id=1.10 lab_tags="{'build': 1_000, 'v': 1e3}"
[all:vars]
lab_devices=[{'name': 0x10, 'file': 'HOME/scratch.img', 'size': 33554432}]
"""


def play(lab, name, text, playbook, *arguments):
    (lab.home / name).write_text(text.replace("PYTHON", sys.executable).replace("HOME", str(lab.home)))
    lab.campaign(brief())
    variables = json.dumps({"lab_campaign": "campaign.yml", "lab_work_dir": str(lab.home / "work")})
    return finish([TOOLS / "ansible-playbook", "-i", name, playbook, "-e", variables, *arguments], cwd=lab.home)


def as_stored(lab, played):
    assert played.returncode == 0, played.stdout
    (run,) = (lab.home / "results").iterdir()
    manifest = read_manifest(run)
    (entry,) = (device["entry"] for device in manifest["devices"])
    return run.name, entry["name"], entry["size"], manifest["tags"]


def test_a_review_keeps_a_yaml_inventorys_text_as_it_was_typed(lab):
    assert as_stored(lab, play(lab, "hosts.yml", YAML, REPO / "review.yml")) == ("0123", "010", 2**25, TAGS)
    assert {row["device"] for row in read_table(lab.home / "results/0123", "points")} == {"010"}


def test_an_ini_inventorys_text_is_kept_as_it_was_typed(lab):
    played = play(lab, "hosts.ini", INI, lab.own_playbook(**ONLY_BEGIN))
    assert as_stored(lab, played) == ("1.10", "0x10", 2**25, {"build": "1_000", "v": "1e3"})


def test_extra_variables_and_a_vaults_are_kept_as_they_were_typed(lab):
    (lab.home / "secret").write_text("password")
    (lab.home / "vault.yml").write_text("lab_run_id: 007\n")
    vault = ["--vault-password-file", "secret"]
    assert finish([TOOLS / "ansible-vault", "encrypt", *vault, "vault.yml"], cwd=lab.home).returncode == 0
    extra = ["-e", "{lab_tags: {build: 010, region: no}}", "-e", "@vault.yml", *vault]
    played = play(lab, "hosts.yml", YAML, lab.own_playbook(**ONLY_BEGIN), *extra)
    assert as_stored(lab, played) == ("007", "010", 2**25, {"build": "010", "region": "no"})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("lab_run_id: no", "run_id: False is not text; put it in quotes"),
        ("lab_reconnect_s: 1:30", "lab_reconnect_s: '1:30' is not a duration"),
        ("lab_reboot_timeout_s: 0600", "lab_reboot_timeout_s: Ansible reads 0600 as 384"),
    ],
)
def test_what_cannot_be_told_is_refused_before_a_run_begins(lab, text, words):
    played = play(lab, "hosts.yml", YAML.replace("lab_run_id: 0123", text), lab.own_playbook(**ONLY_BEGIN))
    assert words in said(played)
    assert not (lab.home / "results").exists()
