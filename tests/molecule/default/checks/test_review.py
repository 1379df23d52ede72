"""What the review left on the host, seen over SSH, and on the controller."""

import hashlib
import json
import os
from pathlib import Path

import pytest

from rigs.lab import OLD_DATA, SIZE
from support import read_manifest, read_table
from support.published import assert_database_equals_tables

LAB = Path(os.environ["MOLECULE_EPHEMERAL_DIRECTORY"], "lab")
RUN = LAB / "results/molecule"
LOOPS = json.loads((LAB / "state.json").read_text())["loops"]
VARIABLES = json.loads((LAB / "variables.json").read_text())


def digest(host, command):
    return host.check_output(f"{command} | sha256sum").split()[0]


def test_the_host_was_reached_over_ssh(host):
    assert host.environment()["SSH_CONNECTION"].endswith(f"127.0.0.1 {VARIABLES['ansible_port']}")
    assert "Accepted publickey" in (LAB / "sshd/log").read_text()


def test_every_test_was_erased_run_and_judged():
    tests = read_manifest(RUN)["tests"]
    assert [(test["status"], test["erase"]["method"]) for test in tests] == [("ok", "discard")] * 4
    assert [test["layout"]["overprovisioning_of_raw_pct"] for test in tests] == pytest.approx(
        [20, 20, 36, 36], abs=0.01
    )
    assert all(test["verdict"]["window_end"] >= 5 for test in tests)
    assert len(read_table(RUN, "points", phase="measure", status="ok")) == 12
    assert len(list(RUN.glob("raw/rig/*/*.fio"))) == len(list(RUN.glob("raw/rig/*/*.json"))) == 20
    assert (RUN / "report.html").read_text().count("<figure ") >= 16


def test_the_last_fifth_is_erased_and_unwritten(host):
    fifth = SIZE // 5
    assert digest(host, f"tail -c {fifth} {LOOPS['given']}") == hashlib.sha256(bytes(fifth)).hexdigest()
    assert digest(host, f"head -c {fifth} {LOOPS['given']}") != hashlib.sha256(bytes(fifth)).hexdigest()


def test_the_device_that_was_not_given_is_intact(host):
    assert digest(host, f"cat {LOOPS['bystander']}") == hashlib.sha256(OLD_DATA * (SIZE // 8)).hexdigest()


def test_nothing_is_left_on_the_host(host):
    assert host.file(f"{LAB}/work/runs").listdir() == []
    assert not [process for process in host.process.filter() if f"{LAB}/work" in process.args]


def test_influxdb_holds_the_tables():
    assert_database_equals_tables(VARIABLES["lab_influxdb"], RUN)
