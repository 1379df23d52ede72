"""A run writes only to the disks that it was planned for. In each test, the other disk's checksum stays the same."""

import hashlib
import os
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from rigs import is_alive, loop, program, wait_for
from support import MIB, brief, read_manifest
from support.playbooks import said

PRECIOUS = b"precious" * (8 * MIB)


def checksum(path):
    with open(path, "rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def make_file_system(path, label="photos"):
    subprocess.run([program("mkfs.ext4"), "-qF", "-L", label, path], check=True)


@contextmanager
def mounted_read_only(device, folder):
    folder.mkdir()
    subprocess.run([program("mount"), "-o", "ro", device, folder], check=True)
    try:
        yield
    finally:
        subprocess.run([program("umount"), folder], check=True)


@pytest.mark.slow
def test_a_loop_device_that_is_given_another_image_between_two_tests(lab, loop_device):
    lab.hosts["rig"]["lab_devices"] = [loop_device]
    lab.campaign(brief(workloads=["8k-70-30", "fileserver"], step="2s"))
    other = lab.home / "other.img"
    with lab.playing() as playbook:
        lab.wait_for_io("01")
        playbook.send_signal(signal.SIGSTOP)
        with loop.swapped(loop_device["path"], other, PRECIOUS):
            playbook.send_signal(signal.SIGCONT)
            assert playbook.wait(300) != 0
    assert checksum(other) == hashlib.sha256(PRECIOUS).hexdigest()
    first, second = read_manifest(lab.run)["tests"]
    assert (first["status"], second["status"]) == ("ok", "failed")
    assert "is not the device that this run was planned for: its image was" in second["reason"]


def test_one_image_behind_two_loop_devices_of_which_one_is_mounted(lab, loop_device):
    image = lab.home / "loop-0.img"
    make_file_system(loop_device["path"])
    lab.hosts["rig"]["lab_devices"] = [loop_device]
    lab.campaign(brief())
    twin = loop.attach_existing(image)
    try:
        with mounted_read_only(twin, lab.home / "mounted"):
            before = checksum(image)
            played = lab.play()
            assert checksum(image) == before
    finally:
        loop.detach(twin, image)
    assert played.returncode != 0
    assert f"is in use as {twin}, which reaches the same blocks" in said(played)


@pytest.mark.slow
def test_a_scratch_file_that_was_put_to_other_use_after_a_kill(lab):
    lab.campaign(brief(step="60s"))
    with lab.playing() as playbook:
        runner = lab.wait_for_io("01")
        playbook.kill()
        # It starts no other fio once it is stopped, and the kernel kills those that it has.
        os.kill(runner, signal.SIGSTOP)
        killed = [runner, *map(int, Path(f"/proc/{runner}/task/{runner}/children").read_text().split())]
        os.kill(runner, signal.SIGKILL)
    wait_for(lambda: not any(map(is_alive, killed)), "the runner to end")
    make_file_system(lab.scratch)
    before = checksum(lab.scratch)
    for run_id in ("run", "another"):
        played = lab.play("review.yml", "-e", f"lab_run_id={run_id}")
        assert played.returncode != 0
        assert "destroy_data: true" in said(played)
    assert checksum(lab.scratch) == before


def test_two_hosts_that_are_one_machine_and_list_one_drive(lab, loop_device):
    Path(loop_device["path"]).write_bytes(PRECIOUS)
    lab.hosts = {name: lab.local_host(loop_device) for name in ("rig", "alias")}
    lab.campaign(brief())
    played = lab.play()
    assert played.returncode != 0
    assert "one machine" in said(played)
    assert checksum(loop_device["path"]) == hashlib.sha256(PRECIOUS).hexdigest()


def test_the_plan_names_what_a_device_holds_and_each_host_that_is_left_out(lab, make_loop):
    paths = {name: make_loop() for name in ("files", "swap", "blank")}
    make_file_system(paths["files"])
    subprocess.run([program("mkswap"), "--quiet", paths["swap"]], check=True)
    devices = ({"name": name, "path": path, "destroy_data": True} for name, path in paths.items())
    lab.hosts = {"rig": lab.local_host(*devices), "idle": {"ansible_connection": "local"}}
    lab.campaign(brief())
    played = lab.play("playbooks/plan.yml")
    print(played.stdout)
    assert played.returncode == 0
    assert "ext4" in said(played)
    assert "photos" in said(played)
    assert "Left out, for having no lab_devices: idle" in said(played)
