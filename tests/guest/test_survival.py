"""A reboot, and drives that go away or fail, compared with a run that met neither."""

import json
import random
import shlex
import subprocess
import time
from contextlib import contextmanager

import pytest

from ansible_collections.ssd.lab.plugins.plugin_utils.cli.unattended import in_own_scope
from rigs import wait_for
from support import brief, read_manifest, read_table
from support.bench import Bench
from support.cuts import assert_each_load_once, has_begun
from support.drives import PATHS, SAS, SATA, SOLO
from support.undisturbed import assert_as_undisturbed

LOAD = {"fill": False, "threads": [1], "fio_options": {"rate_iops": 20}}
FIRST = brief(precondition={"duration": "1s", "max_duration": "1s", "interval": "500ms", "threads": 1}, **LOAD)
SECOND = brief(precondition={"duration": "25s", "max_duration": "25s", "interval": "1s", "threads": 1}, **LOAD)


@contextmanager
def killing_logins(drives):
    """The guest's sshd does without PAM, and only through that does logind know of a login."""
    guest, settings = drives.guest, "/etc/systemd/logind.conf.d/kill.conf"
    killing = (
        f"mkdir -p $(dirname {settings}); printf '[Login]\\nKillUserProcesses=yes\\nKillExcludeUsers=\\n' >{settings}"
    )
    pam = "sed -i 's/^UsePAM .*/UsePAM {}/' /etc/ssh/sshd_config; systemctl restart systemd-logind ssh"
    # The login of the server of modules would end too.
    drives.close()
    with drives.meanwhile(f"{killing}; {pam.format('yes')}", f"rm {settings}; {pam.format('no')}"):
        *client, host = guest.client()
        subprocess.run([*client, "-O", "exit", host], cwd=guest.folder, check=True)
        assert "/session-" in guest.sh("cat /proc/self/cgroup")
        yield


def undisturbed(home, *tests):
    home.mkdir()
    bench = Bench(home)
    bench.run(*({**test, "precondition": FIRST["precondition"]} for test in tests))
    return bench.path


def wait_for_io(guest, number):
    search = f"grep -l '\"interval\"' /root/.ssdlab/runs/*/guest/{number}-*/journal.jsonl"
    wait_for(lambda: guest.ssh(f"sleep 1; {search}").stdout, "the test's I/O", 600)


def test_after_a_crash_of_the_host_the_test_starts_again_from_its_erase(drives, lab, database):
    guest, tests = drives.guest, (FIRST, {**SECOND, "workloads": ["4k"]})
    lab.hosts["guest"]["lab_devices"] = [SOLO]
    lab.variables["lab_influxdb"] = database
    lab.campaign(*tests)
    with lab.playing() as playbook:
        wait_for_io(guest, "02")
        guest.sh("sync")
        guest.reset()
    guest.wait()
    assert playbook.returncode == 0, playbook.stdout
    assert_as_undisturbed(lab.run, undisturbed(lab.home / "calm", *tests), [1, 2], database)
    (earlier,) = read_manifest(lab.run)["earlier_attempts"]
    assert (earlier["status"], earlier["reason"]) == ("interrupted", "the host rebooted during the test")
    assert {row["status"] for row in read_table(lab.run, "intervals", workload="4k", attempt=1)} == {"interrupted"}


@pytest.mark.long
@pytest.mark.parametrize("seed", range(2))
def test_a_matrix_whose_host_crashes_twice_measures_each_load_once(drives, lab, seed):
    guest, draw = drives.guest, random.Random(seed)
    lab.hosts["guest"]["lab_devices"] = [SOLO]
    lab.variables["lab_restarts"] = 2
    precondition = {"max_duration": "3s", "interval": "300ms", "threads": 1}
    matrix = {"method": "matrix", "threads": [1], "queue_depths": [1, 2, 4], "step": "6s", "precondition": precondition}
    lab.campaign({**matrix, "fill": False}, fio_options={"rate_iops": 20})
    test = "guest/01-solo-stock-matrix"

    def read(folder):
        text = guest.ssh(f"cat /root/.ssdlab/runs/*/{folder}/journal.jsonl").stdout.decode()
        return [json.loads(line) for line in text.splitlines() if line.endswith("}")]

    seen = set()
    with lab.playing() as playbook:
        for folder in (test, f"{test}-attempt-2"):
            loads = draw.randint(1, 2)
            wait_for(lambda folder=folder, loads=loads: has_begun(read(folder), loads), "a load", 600)
            time.sleep(draw.uniform(0, 2))
            seen |= {one["step"] for one in read(folder) if one["kind"] == "point"}
            guest.reset()
            guest.wait()
    assert playbook.returncode == 0, playbook.stdout
    loads = [(test, f"4k-random-{way}, 1T/{depth}Q") for way in ("read", "write") for depth in (1, 2, 4)]
    assert_each_load_once(lab.run, loads)
    assert seen <= {int(row["step"]) for row in read_table(lab.run, "points", status="ok")}
    assert read_manifest(lab.run)["tests"][0]["erase"]["is_as_left"]


@pytest.mark.long
def test_the_scope_that_start_asks_of_systemd_outlives_a_login_whose_processes_logind_kills(drives):
    guest = drives.guest
    scope = shlex.join(in_own_scope(is_root=True))
    with killing_logins(drives):
        guest.ssh(f"setsid sleep 601 >/dev/null 2>&1 & setsid {scope} sleep 602 >/dev/null 2>&1 & sleep 5")
        guest.ssh("loginctl terminate-user root")
        wait_for(lambda: guest.ssh("pgrep -fx 'sleep 601' || echo gone").stdout == b"gone\n", "logind", 120)
        pid = int(guest.sh("pgrep -fx '(/usr/bin/)?sleep 602'"))
        guest.sh(f"kill {pid}")


@pytest.mark.long
def test_a_drive_that_is_unplugged_and_one_that_returns_errors_cost_only_their_own_tests(drives, lab, database):
    guest = drives.guest
    lab.hosts["guest"]["lab_devices"] = [{**SAS, "erase": "discard"}, {**SATA, "erase": "discard"}, SOLO]
    lab.variables["lab_influxdb"] = database
    lab.campaign({**SECOND, "together": True})
    sas, sata = (
        guest.sh(f"echo /sys/block/$(basename $(readlink -f {PATHS[name]}))/device") for name in ("sas", "sata")
    )
    mend = f"echo running >{sata}/state; echo '- - -' | tee /sys/class/scsi_host/*/scan; udevadm settle"
    with lab.playing() as playbook:
        # Under emulation one test can be over before the next has started.
        wait_for_io(guest, "01")
        with drives.meanwhile(f"echo 1 >{sas}/delete", mend):
            wait_for_io(guest, "02")
            guest.sh(f"echo offline >{sata}/state")
            playbook.wait(600)
    assert playbook.returncode == 2
    *hit, solo = read_manifest(lab.run)["tests"]
    assert [test["status"] for test in (solo, *hit)] == ["ok", "failed", "failed"]
    assert ["the drive vanished" in test["reason"] for test in hit] == [True, False]
    assert "Input/output error" in hit[1]["reason"]
    resumed = lab.play()
    assert resumed.returncode == 0, resumed.stdout
    assert_as_undisturbed(lab.run, undisturbed(lab.home / "calm", SECOND), [2, 2, 1], database, devices=3)


@pytest.mark.long
def test_a_test_outlives_a_login_whose_processes_logind_kills(drives, lab):
    guest = drives.guest
    lab.hosts["guest"]["lab_devices"] = [SOLO]
    lab.campaign(SECOND)
    with killing_logins(drives), lab.playing() as playbook:
        wait_for_io(guest, "01")
        guest.ssh("loginctl terminate-user root")
    assert playbook.returncode == 0, playbook.stdout
    manifest = read_manifest(lab.run)
    assert ([test["status"] for test in manifest["tests"]], manifest["earlier_attempts"]) == (["ok"], [])
