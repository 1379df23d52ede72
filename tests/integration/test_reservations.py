"""Two playbooks and one loop device."""

import subprocess

from rigs import wait_for
from support import brief, read_manifest
from support.playbooks import environment


def test_a_drive_is_held_between_tests_until_its_playbook_has_ended(lab, loop_device):
    lab.hosts["rig"] = lab.local_host(loop_device)
    lab.campaign(brief())
    tasks = [
        {"ssd.lab.reserve": {"devices": "{{ lab_devices }}", "run_id": "first"}},
        {"ansible.builtin.raw": f"touch {lab.home}/held; until [ -e {lab.home}/over ]; do sleep 0.1; done"},
    ]
    command = lab.command(lab.own_playbook(tasks=tasks))
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen(command, cwd=lab.home, env=environment(), **quiet):
        try:
            wait_for((lab.home / "held").exists, "the reservation")
            refused = lab.play()
        finally:
            (lab.home / "over").touch()
    assert refused.returncode == 2
    assert f"{loop_device['path']} is locked by the run first" in refused.stdout
    assert not lab.run.exists()
    played = lab.play()
    assert played.returncode == 0, played.stdout
    assert read_manifest(lab.run)["tests"][0]["erase"]["markers"] >= 64
