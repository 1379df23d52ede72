"""Hosts that are older or odder than the controller."""

import shutil
import sys

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.preparation import toolset
from ansible_collections.ssd.lab.plugins.module_utils.system import packages
from rigs.models import debian_programs
from support import brief, read_manifest, read_table
from support.playbooks import said


@pytest.mark.parametrize(
    ("version", "message"),
    [
        ("3.6", "is Python 3.6. Install a later one (apt install python3"),
        ("3.12", "Fatal Python error: a stand-in has crashed"),
    ],
)
def test_an_interpreter_that_cannot_run_a_module(lab, version, message):
    """The stand-in tells its version and runs nothing else."""
    crash = "echo 'Fatal Python error: a stand-in has crashed' >&2; exit 1"
    script = f'case "$*" in *ssdlab-python*) echo ssdlab-python {version} ;; *) {crash} ;; esac'
    lab.hosts["rig"]["ansible_python_interpreter"] = lab.script("python", script)
    lab.campaign(brief())
    played = lab.play()
    assert played.returncode != 0
    assert message in said(played)


def test_a_fio_that_is_too_old_names_the_way_to_bring_another(lab):
    lab.variables["lab_fio"] = lab.script("fio", "echo fio-3.19")
    lab.campaign(brief())
    assert "needs 3.25 or later. Set lab_fio to the path of a later one, or bring one" in said(lab.play())


@pytest.mark.parametrize(
    ("os_release", "needed"),
    [('ID="rocky"\nID_LIKE="rhel centos fedora"', ["fio-engine-xnvme"]), ("ID=debian", [])],
    ids=["rocky", "debian"],
)
def test_an_engine_that_fio_cannot_load_is_a_package_on_the_red_hat_family(monkeypatch, os_release, needed):
    """Debian's fio lacks xnvme, and says so as Red Hat's does of libaio."""
    monkeypatch.setattr(packages, "read", lambda _path: os_release)
    assert toolset.missing_engines(["libaio", "xnvme"]) == needed


@pytest.mark.slow
def test_the_oldest_fio_is_brought_from_the_controller_and_runs_a_review_burst_and_replay(lab):
    shutil.copy(debian_programs("bullseye") / "fio", lab.home / "old-fio")
    lab.variables["lab_fio"] = {"file": "old-fio"}
    (lab.home / "t.csv").write_text(
        "".join(f"{n},h,0,{('Read', 'Write')[n % 2]},{n * 4096},4096,1\n" for n in range(999))
    )
    burst = {"method": "burst", "workloads": ["4k"], "threads": [1], "queue_depths": [2], "step": "300ms", "ramp": 0}
    lab.campaign(brief(), burst, {"method": "replay", "traces": "t.csv", "queue_depths": [2]})
    played = lab.play()
    assert played.returncode == 0, played.stdout
    manifest = read_manifest(lab.run)
    assert [test["status"] for test in manifest["tests"]] == ["ok"] * 3
    fio = manifest["hosts"]["rig"]["fio"]
    assert (fio["version"], fio["path"].startswith(str(lab.home / "work"))) == ("3.25", True)
    for method in ("enterprise", "burst", "replay"):
        assert min(float(row["iops"]) for row in read_table(lab.run, "points", method=method)) > 0


@pytest.mark.parametrize(
    ("playbook", "slip", "meant"),
    [
        ("review.yml", "lab_campain", "lab_campaign"),
        pytest.param("playbooks/provision.yml", "lab_device", "lab_devices", marks=pytest.mark.long),
    ],
)
def test_a_slip_in_a_variables_name_stops_the_playbook(lab, playbook, slip, meant):
    lab.hosts["other"] = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable, slip: "x"}
    lab.campaign(brief())
    played = lab.play(playbook)
    assert played.returncode != 0
    assert f"host other: ssdlab has no variable {slip}; did you mean {meant}?" in said(played)
    assert playbook != "review.yml" or not lab.scratch.exists()
