"""Modelled SATA and SCSI drives, through the real hdparm and sg3_utils."""

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from support.modules import entry


@pytest.mark.parametrize("sanitize", ["sanitize-block", "sanitize-crypto"])
def test_a_frozen_drive_is_sanitized(host, drives, sanitize):
    drive = host.plug("frozen", features=["security", "frozen", sanitize])
    drive.medium.fill()
    erased = drives.erase(entry(drive))
    assert (erased["method"], erased["purge"], drive.changes) == (f"ata-{sanitize}", True, [sanitize])
    assert not drive.medium.has_old_data()


def test_a_frozen_drive_without_sanitize_is_refused_with_the_remedy(host, drives):
    drive = host.plug("frozen", features=["security", "frozen", "discard"])
    with pytest.raises(LabError, match=r"its security is frozen.*suspending the host.*`erase: discard`"):
        drives.erase(entry(drive))


def test_a_secure_erase_leaves_no_password(host, drives):
    drive = host.plug("frozen", features=["security"])
    drive.medium.fill()
    assert drives.erase(entry(drive))["method"] == "ata-secure-erase"
    assert (drive.changes, drive.password, drive.medium.has_old_data()) == (["security-erase"], None, False)


@pytest.mark.parametrize(("behaviour", "message"), [("fail", "the sanitize failed"), ("pretend", "markers")])
def test_an_ata_sanitize_that_does_not_succeed(host, drives, behaviour, message):
    drive = host.plug("frozen", sanitize=behaviour)
    with pytest.raises(LabError, match=message):
        drives.erase(entry(drive), erase="ata-sanitize-block")


def test_a_sata_drive_has_its_whole_model_and_firmware(host, drives):
    host.plug("frozen")
    (found,) = drives.discover()
    assert (found["device"]["model"], found["device"]["firmware"]) == ("Model SATA SSD 860 PRO 512GB", "RVM02B6Q")


def test_a_volume_without_purge_or_discard_is_overwritten_when_asked_and_never_formatted(host, drives):
    drive = host.plug("raid-volume")
    drive.medium.fill()
    with pytest.raises(LabError, match=r"neither a purge nor discard.*`erase: overwrite`"):
        drives.erase(entry(drive))
    assert drive.medium.has_old_data()
    with pytest.raises(LabError, match="a purge is required"):
        drives.erase(entry(drive, erase="overwrite"), require_purge=True)
    erased = drives.erase(entry(drive, erase="overwrite"))
    assert (erased["method"], erased["purge"], drive.changes) == ("overwrite", False, [])
    assert not any(drive.medium.file.read_bytes())


def test_a_sas_drive_with_only_a_cryptographic_sanitize(host, drives):
    drive = host.plug("dual-path", paths=1, features=["lists-commands", "format", "sanitize-crypto"])
    drive.medium.fill()
    assert (drives.erase(entry(drive))["method"], drive.changes) == ("scsi-sanitize-crypto", ["sanitize"])
    assert not drive.medium.has_old_data()


def test_a_drive_with_two_paths_is_one_drive_and_both_must_be_idle(host, drives):
    drive = host.plug("dual-path")
    drive.medium.fill()
    assert len(drives.discover()) == 1
    for node in drive.nodes:
        with host.kernel.outside(node).open("r+b"), pytest.raises(LabError, match=r"is in use|open for writing"):
            drives.erase(entry(drive))
    assert drive.medium.has_old_data()
    assert (drives.erase(entry(drive))["method"], drive.changes) == ("scsi-sanitize-block", ["sanitize"])
    assert not drive.medium.has_old_data()
