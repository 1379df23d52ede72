"""Each guide is followed in an empty folder: its files are written, and its commands are run as they stand.

Two things differ from a reader's lab. The host rig1 is a local one with a modelled or simulated drive, and a
campaign is cut to seconds while it is reviewed.
"""

import json
import os
import re
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml

from rigs import faulty, flash
from support import OF_A_SHORT_RUN, REPO, brief, read_manifest
from support.playbooks import Lab, environment, finish
from support.simulated import BRISK

pytestmark = pytest.mark.slow

BLOCK = re.compile(r"```(\w+)\n(.*?)```", re.DOTALL)
SECONDS = {"duration": "1s", "max_duration": "1s", "interval": "200ms", "threads": 1}
MATRIX = {"step": "500ms", "ramp": 0, "settle": False, "precondition": SECONDS}


def blocks(guide):
    return BLOCK.findall((REPO / f"docs/guides/{guide}.md").read_text())


def outline(text):
    """Return the words of an output, without the figures, paths, lines and verdicts that differ from run to run."""
    figures = r"\S*[\d/─]\S*(?: (?:[kMGT]i?B|m?s|min|h)\b\S*)?|True|False|yes|not steady"
    return " ".join(re.sub(figures, "", text).split())


@contextmanager
def shortened(campaign, changes):
    text = campaign.read_text()
    data = yaml.safe_load(text)
    data["gates"] = [{**gate, "accept": OF_A_SHORT_RUN} for gate in data.get("gates", [])]
    cut = changes(data) if callable(changes) else {"tests": [{**test, **changes} for test in data["tests"]]}
    campaign.write_text(json.dumps({**data, **cut}))
    yield
    campaign.write_text(text)


def type_in(command, folder):
    """Run a command with the folder's own ansible.cfg, and return what it printed."""
    plain = {name: value for name, value in environment().items() if name != "ANSIBLE_CONFIG"}
    done = finish(["sh", "-c", command], cwd=folder, env=plain)
    print(f"$ {command}\n{done.stdout}")
    assert done.returncode == 0
    return done.stdout


def follow(guide, folder, changes=None):
    """Each line of an output that the guide shows must have been printed by the commands before it."""
    printed = ""
    for language, text in blocks(guide):
        if language == "sh":
            printed = ""
            for command in text.splitlines():
                if "ssd.lab.review" in command:
                    with shortened(folder / "campaign.yml", changes):
                        printed += type_in(command, folder)
                else:
                    printed += type_in(command, folder)
        elif language == "text":
            assert [line for line in text.splitlines() if outline(line) not in outline(printed)] == []
        else:
            (folder / text.splitlines()[0].removeprefix("# ")).write_text(text)


@pytest.fixture
def folder(tmp_path, host):
    (tmp_path / "lab/host_vars").mkdir(parents=True)
    reach(tmp_path / "lab", ansible_python_interpreter=str(host.python))
    return tmp_path / "lab"


def reach(folder, **variables):
    local = {"ansible_connection": "local", "ansible_become": False, "lab_work_dir": str(folder / "work")}
    (folder / "host_vars/rig1.yml").write_text(json.dumps({**local, **variables}))


@pytest.fixture
def started(folder, host):
    """The folder as the first guide leaves it, with a drive that is small enough to fill."""
    host.plug("datacentre", serial="ABC123", total=2**27, namespaces=[2**27])
    type_in("ssdlab init", folder)
    inventories = [text for _, text in blocks("first-drive") if text.startswith("# inventory.yml")]
    (folder / "inventory.yml").write_text(inventories[-1])
    return folder


def test_your_first_drive(folder, host):
    """The guide shows a run that is not steady, which three intervals never are."""
    host.plug("datacentre", serial="ABC123")
    precondition = {"duration": "600ms", "max_duration": "600ms", "interval": "200ms"}
    follow("first-drive", folder, brief(fill=False, precondition=precondition, queue_depths=[2, 16]))
    assert list(folder.glob("results/first/charts/*.png"))


def test_your_own_test_plan(started):
    follow("test-plan", started, MATRIX)


@pytest.mark.long
def test_an_overprovisioning_sweep(started, tmp_path):
    with flash.served(flash.Flash(0.07, pages=16384), tmp_path / "flash") as drive:
        device = {
            "name": "my-drive",
            "path": drive.path,
            "destroy_data": True,
            "raw_capacity": drive.flash.raw_capacity,
        }
        reach(started, **Lab.local_host(device))
        follow("overprovisioning", started, {"precondition": BRISK, "step": "2s", "ramp": "200ms"})
    assert len(list(started.glob("results/sweep/charts/*.svg"))) == 1


@pytest.fixture
def memory_folder():
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield Path(folder)


@pytest.fixture
def in_memory(memory_folder, host):
    """The drives that are plugged in after this do not wait for the machine's disk. Their folder outlives the host."""
    host.kernel.folder = memory_folder


@pytest.mark.long
def test_a_nightly_gate(in_memory, started):
    """A limit on the rate makes the two nights alike."""
    follow("nightly", started, {**MATRIX, "step": "3s", "threads": 1, "fio_options": {"rate_iops": 500}})
    assert [gate["status"] for gate in read_manifest(started / "results/night-2")["gates"]] == ["passed", "passed"]


@pytest.mark.long
def test_qualifying_a_drive(in_memory, started, host):
    """Only the gate on health is kept, since these drives have the machine's speed. test_qualification.py has all."""

    def cut(data):
        integrity, performance = data["tests"]
        short = {**MATRIX, "precondition": {**SECONDS, "workload": "rated-write"}}
        return {"tests": [integrity, {**performance, **short}], "gates": data["gates"][-1:]}

    host.plug("datacentre", serial="XYZ789", total=2**27, namespaces=[2**27])
    follow("qualify", started, cut)
    (verdict,) = read_manifest(started / "results/candidate")["drive_verdicts"]
    assert (verdict["device"], verdict["status"]) == ("candidate", "passed")


def test_your_own_playbook(tmp_path):
    follow("own-playbook", tmp_path)


@pytest.mark.long
def test_proving_that_a_drive_keeps_its_data(started, tmp_path, monkeypatch):
    with faulty.drive(tmp_path / "drive", 2**26, cached_pages=200) as drive:
        (slot := tmp_path / "slot").write_text(
            f"#!/bin/sh\n[ $2 = off ] && word=cut || word=restore\necho $word >>{drive.folder}/control\n"
        )
        slot.chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
        switch = {"cut": ["slot", "3", "off"], "restore": ["slot", "3", "on"], "off_time": 0}
        reach(started, **Lab.local_host(drive.entry("my-drive", power_switch=switch)))
        follow("integrity", started, {"load_time": "200ms"})
        drive.tell("deaf")
        with shortened(started / "campaign.yml", {"load_time": "200ms"}):
            printed = type_in("! ansible-playbook ssd.lab.review -e lab_run_id=deaf && ! ssdlab check deaf", started)
    (shown,) = (text for language, text in blocks("integrity") if language == "console")
    assert [line for line in shown.splitlines()[1:] if outline(line) not in outline(printed)] == []
