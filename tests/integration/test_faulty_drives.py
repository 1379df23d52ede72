"""Whole playbooks on drives that return wrong data, and on switches whose playbook is killed."""

import signal
import subprocess
import sys
from xml.etree import ElementTree as ET

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.disks import reservation
from ansible_collections.ssd.lab.plugins.module_utils.schema.devices import Caller
from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from rigs import faulty, need_root, wait_for
from support import MIB, OF_A_SHORT_RUN, brief, chart_sources, read_manifest
from support.playbooks import said

pytestmark = pytest.mark.slow

CUTS = {"method": "integrity", "interruptions": ["power"], "cycles": 2, "load_time": "200ms", "ready_timeout": "30s"}


def has_power(drive):
    return (
        subprocess.run(
            ["dd", f"if={drive.folder}/drive", "of=/dev/null", "count=1", "status=none"], check=False
        ).returncode
        == 0
    )


def test_wrong_data_leads_every_output_and_no_resume_or_later_test_lifts_it(lab, ssdlab, database):
    """The drive passes its first test, and `verify` finds it out in its second."""
    with faulty.drive(lab.home / "bad", 16 * MIB) as bad, faulty.drive(lab.home / "good", 16 * MIB) as good:
        lab.hosts["rig"]["lab_devices"] = [bad.entry("bad"), good.entry("good")]
        lab.variables["lab_influxdb"] = database
        only_bad = {"devices": ["bad"]}
        lab.campaign(
            brief(),
            brief(verify=True, **only_bad),
            {"method": "integrity", **only_bad},
            gates=[{"min": 1, "accept": OF_A_SHORT_RUN}],
        )
        bad.tell("lose 1000")
        first = lab.play()
        evidence = {path: path.read_bytes() for path in lab.run.glob("raw/*/*/block-*")}
        again = lab.play()
        (block,) = read_manifest(lab.run)["tests"][1]["integrity"]["wrong_data"]["blocks"]
        with (bad.folder / "drive").open("rb", buffering=0) as stream:
            stream.seek(block["offset"])
            assert stream.read(4096) == next(lab.run.glob("raw/*/*/block-*.found")).read_bytes()
    for played in (first, again):
        assert played.returncode == 2
        assert "FAILED: bad on rig returned wrong data in pass 2 (random), in 1 block (1 lost)." in said(played)
        assert "To run what is missing" not in said(played)
        assert played.stdout.splitlines()[-1].startswith("Verdict of run run: failed (bad on rig returned wrong data")
        assert "fatal:" not in played.stdout
    assert "FAILED: [rig]: bad on rig, stock, 8k-70-30: it returned wrong data" in first.stdout
    manifest = read_manifest(lab.run)
    assert [(test["device"], test["status"]) for test in manifest["tests"]] == [
        ("bad", "ok"),
        ("bad", "failed"),
        ("bad", "skipped"),
        ("good", "ok"),
    ]
    assert manifest["earlier_attempts"] == []
    assert len(evidence) == 2
    assert evidence == {path: path.read_bytes() for path in evidence}
    assert {one["device"]: one["status"] for one in manifest["drive_verdicts"]}["bad"] == "failed"
    assert ssdlab("check", lab.run)[0] == 1
    assert "cannot be a level" in ssdlab("accept", lab.run)[1]
    failure = ET.parse(lab.run / "junit.xml").find("testsuite/testcase/failure")
    assert (failure.get("type"), f"byte {block['offset']:,} is lost" in failure.text) == ("wrong data", True)
    page = (lab.run / "report.html").read_text().partition("</nav>")[2]
    assert page.index('id="decision"') < page.index("returned wrong data") < page.index('id="trust"')
    assert "The run is incomplete" not in page
    assert not any('"leaders"' in one for one in chart_sources(lab.run)), "the good drive has none to be ranked with"
    lab.run.rename(lab.home / "gone")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("INFLUX_TOKEN", database["token"])
        status, words = ssdlab(
            "check", "run", "--url", database["url"], "--org", database["org"], "--bucket", database["bucket"]
        )
    assert (status, "FAILED: bad on rig" in words) == (1, True)


@pytest.mark.parametrize(
    "playbook", ["stop", *(pytest.param(one, marks=pytest.mark.long) for one in ("restore", None))]
)
def test_the_power_that_a_killed_playbook_left_off_is_restored(lab, playbook):
    """Without a playbook to follow, the review gets Ctrl-C and restores the power itself."""
    with faulty.drive(lab.home / "drive", 16 * MIB) as drive:
        lab.hosts["rig"]["lab_devices"] = [drive.entry(power_switch=drive.switch(off_time="10min"))]
        lab.campaign(CUTS)
        with lab.playing() as review:
            log = lab.run / "commands/rig.jsonl"
            wait_for(
                lambda: (
                    log.exists()
                    and '"status": 0, "output": "", "errors": ""' in log.read_text().partition("power switch")[2]
                ),
                "the cut",
                120,
            )
            wait_for(lambda: list((lab.home / "work").glob("runs/*/*/*/request.json")), "the runner to let go")
            review.send_signal(signal.SIGKILL if playbook else signal.SIGINT)
        if not playbook:
            wait_for(lambda: has_power(drive), "the power", 30)
            assert lab.play("playbooks/stop.yml").returncode == 0
            return
        assert not has_power(drive)
        played = lab.play(f"playbooks/{playbook}.yml")
        assert has_power(drive)
        assert "rig: restore the power of drive" in said(played)
        stopped = played if playbook == "stop" else lab.play("playbooks/stop.yml")
        assert (stopped.returncode, played.returncode) == (0, 0), played.stdout + stopped.stdout
    (test,) = read_manifest(lab.run)["tests"]
    assert (test["status"], test["integrity"]["wrong_data"]) == ("interrupted", None)


def test_the_controller_is_never_cut(lab, loop_device):
    marker = lab.home / "switched"
    lab.hosts["rig"].update(
        lab_devices=[loop_device], lab_power_switch={"cut": ["touch", str(marker)], "restore": ["true"]}
    )
    lab.campaign(CUTS)
    played = lab.play()
    assert played.returncode == 2
    assert "loop on rig is on the controller, whose own power is never cut" in said(played)
    assert not marker.exists()
    assert not lab.run.exists()


def test_a_host_on_which_another_test_runs_is_not_cut_and_none_begins_before_a_cut(tmp_path, monkeypatch):
    need_root("the host's records")
    monkeypatch.setattr(reservation, "_POWER_LOCK", tmp_path / "lock")
    monkeypatch.setattr(reservation, "other_holders", lambda _: {"process": "nightly"})
    with pytest.raises(LabError, match="the run nightly has drives on it"), reservation.alone_on_host(Caller()):
        pass
    monkeypatch.setattr(reservation, "other_holders", lambda _: {})
    command = [sys.executable, "-c", "print(flush=True); input()", "/any/runner.pyz", "run", "folder"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        with pytest.raises(LabError, match="another test runs on it"), reservation.alone_on_host(Caller()):
            pass
        other.communicate(b"\n")
    monkeypatch.setattr(reservation, "_other_runners", list)
    with reservation.alone_on_host(Caller()), pytest.raises(LabError, match="about to cut the power"):
        reservation.refuse_before_power_cut()
    reservation.refuse_before_power_cut()
