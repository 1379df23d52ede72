"""Each refusal, on files and loop devices made for it: its message, and that nothing changed."""

import os
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.disks import block, guard
from ansible_collections.ssd.lab.plugins.module_utils.preparation.formatting import format_all
from ansible_collections.ssd.lab.plugins.module_utils.schema.devices import Caller, Entry
from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.module_utils.schema.layout import Format
from rigs import program
from support import MIB, brief
from support.bench import erase_all

DATA = b"precious" * 512


def assert_refused(entries, message, witness):
    before = Path(witness).read_bytes()
    assert DATA in before
    for attempt in (
        lambda: erase_all(entries),
        lambda: format_all(entries, Caller(), Format("f"), None, dry_run=False),
    ):
        with pytest.raises(LabError, match=message):
            attempt()
    assert Path(witness).read_bytes() == before


@pytest.fixture
def disk(make_loop):
    path = make_loop(16 * MIB)
    with open(path, "wb") as device:
        device.write(DATA)
    return Entry("disk", path=path, destroy_data=True)


@pytest.fixture
def scratch(tmp_path):
    return Entry("scratch", file=str(tmp_path / "scratch.img"), size=4 * MIB)


def test_a_block_device_needs_destroy_data(disk):
    assert_refused([replace(disk, destroy_data=False)], "set `destroy_data: true`", disk.path)
    with pytest.raises(LabError, match="destroy_data"), guard.claimed(replace(disk, destroy_data=False), Caller()):
        pass
    erase_all([disk], dry_run=True)
    assert Path(disk.path).read_bytes().startswith(DATA)
    erase_all([disk])
    assert Path(disk.path).read_bytes() == bytes(16 * MIB)


def test_a_mounted_device(disk, tmp_path):
    (tmp_path / "files").mkdir()
    (tmp_path / "files/data").write_bytes(DATA)
    subprocess.run([program("mkfs.ext4"), "-qF", "-b4096", "-d", tmp_path / "files", disk.path], check=True)
    subprocess.run(["mount", "-o", "ro", disk.path, tmp_path / "files"], check=True)
    try:
        assert_refused([disk], "is in use", disk.path)
    finally:
        subprocess.run(["umount", tmp_path / "files"], check=True)


def test_a_read_only_device(disk):
    subprocess.run([program("blockdev"), "--setro", disk.path], check=True)
    try:
        assert_refused([disk], "is read-only", disk.path)
    finally:
        subprocess.run([program("blockdev"), "--setrw", disk.path], check=True)


def test_one_refusal_spares_all_devices(disk, tmp_path):
    absent = Entry("absent", path=str(tmp_path / "absent"), destroy_data=True)
    assert_refused([disk, absent], "device 'absent': .* was not found", disk.path)
    assert not (tmp_path / "absent").exists()


def test_one_device_under_two_names(disk, tmp_path):
    (tmp_path / "alias").symlink_to(disk.path)
    assert_refused([disk, replace(disk, name="again", path=str(tmp_path / "alias"))], "are both", disk.path)


def test_a_name_that_passed_to_another_drive_since_the_look_up(disk, make_loop):
    other = block.resolve(replace(disk, path=make_loop(16 * MIB)))
    with pytest.raises(LabError, match="no longer the drive"), block.held(disk, other, write=True):
        pass


def test_a_device_named_as_a_file_or_the_file_behind_it(disk, scratch, tmp_path):
    lent = replace(scratch, destroy_data=True)
    assert_refused([replace(lent, file=disk.path)], "not a regular file", disk.path)
    assert_refused([replace(lent, file=str(tmp_path / "loop-0.img"))], f"in use as {disk.path}", disk.path)


def test_a_file_named_as_a_device(scratch):
    Path(scratch.file).write_bytes(DATA)
    assert_refused([Entry("x", path=scratch.file, destroy_data=True)], "not a block device", scratch.file)


def test_an_existing_file_needs_destroy_data_every_time(scratch):
    path = Path(scratch.file)
    path.write_bytes(DATA)
    assert_refused([scratch], "did not create it", path)
    erase_all([replace(scratch, destroy_data=True)])
    assert path.read_bytes() == bytes(4 * MIB)
    with pytest.raises(LabError, match="did not create it"):
        guard.check(scratch, Caller())


@pytest.mark.parametrize("replaced", [True, False])
def test_our_own_file_is_reused_until_someone_else_writes_it(scratch, replaced):
    path = Path(scratch.file)
    for _ in range(2):
        erase_all([scratch])
    if replaced:
        path.unlink()
    path.write_bytes(DATA.ljust(4 * MIB))
    # The clock of a file system ticks only every few milliseconds.
    os.utime(path, ns=(0, path.stat().st_mtime_ns + 10**7))
    assert_refused([scratch], "did not create it", path)


def test_a_link_is_not_followed(scratch, tmp_path):
    (tmp_path / "real").write_bytes(DATA)
    Path(scratch.file).symlink_to(tmp_path / "real")
    assert_refused([replace(scratch, destroy_data=True)], "is a link to", tmp_path / "real")


@pytest.mark.parametrize("suffix", ["#1", ";1", "${X}", "\\", " "])
def test_a_path_that_fio_would_read_as_another(scratch, suffix):
    Path(scratch.file).write_bytes(DATA)
    assert_refused([replace(scratch, file=scratch.file + suffix)], "fio cannot be given the path", scratch.file)


def test_a_missing_folder_is_not_created(scratch, tmp_path):
    with pytest.raises(LabError, match="does not exist"):
        erase_all([replace(scratch, file=str(tmp_path / "unmounted/x.img"))])
    assert not (tmp_path / "unmounted").exists()


def test_the_runner_applies_the_guard_itself(bench, disk):
    """The device is taken after the erase, and before the runner starts."""
    bench.device = {"name": "disk", "path": disk.path, "destroy_data": True}
    held = []
    bench.before_start = lambda: held.append(os.open(disk.path, os.O_RDONLY | os.O_EXCL))
    try:
        (test,) = bench.run(brief())
    finally:
        os.close(held[0])
    assert test.status == "failed"
    assert "is in use" in test.reason
    assert Path(disk.path).read_bytes() == bytes(16 * MIB)
