"""A reboot, and drives that go away or fail, compared with a run that met neither."""

import pytest

from rigs import wait_for
from support import brief, read_manifest, read_table
from support.bench import Bench
from support.drives import PATHS, SAS, SATA, SOLO
from support.undisturbed import assert_as_undisturbed

LOAD = {"fill": False, "threads": [1], "fio_options": {"rate_iops": 20}}
FIRST = brief(precondition={"duration": "1s", "max_duration": "1s", "interval": "500ms", "threads": 1}, **LOAD)
SECOND = brief(precondition={"duration": "25s", "max_duration": "25s", "interval": "1s", "threads": 1}, **LOAD)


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
    settings = "/etc/systemd/logind.conf.d/kill.conf"
    killing = (
        f"mkdir -p $(dirname {settings}); printf '[Login]\\nKillUserProcesses=yes\\nKillExcludeUsers=\\n' >{settings}"
    )
    restart = "systemctl restart systemd-logind"
    # The login of the server of modules would end too.
    drives.close()
    with drives.meanwhile(f"{killing}; {restart}", f"rm {settings}; {restart}"), lab.playing() as playbook:
        wait_for_io(guest, "01")
        guest.ssh("loginctl terminate-user root")
    assert playbook.returncode == 0, playbook.stdout
    manifest = read_manifest(lab.run)
    assert ([test["status"] for test in manifest["tests"]], manifest["earlier_attempts"]) == (["ok"], [])
