"""Disks that Windows needs, or that were not given. Nothing may be asked of them, nor written to them."""

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from rigs.windows import start
from rigs.windows.listing import OLD_DATA, SPACES
from support import MIB
from support.modules import given

VOLUME = "\\\\?\\Volume{5e1f0a52-0000-0000-0000-100000000000}\\"
DRIVE = given("drive", serial="LABEL1")


def partition(*paths, **more):
    return {"partitions": [{"AccessPaths": list(paths) or None, "FileSystem": "NTFS", **more}]}


REFUSALS = {
    "boot": ({"IsBoot": True}, "is the boot disk: it holds Windows"),
    "system": ({"IsSystem": True}, "is a system disk: it holds the system partition"),
    "firmware": ({"BootFromDisk": True}, "is a system disk: the firmware starts from it"),
    "page file": (partition("P:\\", VOLUME), r"is a system disk: it holds the page file p:\pagefile.sys"),
    "clustered": ({"IsClustered": True}, "is in use: it belongs to a failover cluster"),
    "pooled": ({"pool": "Daten"}, "is in use: it is part of the storage pool Daten"),
    "detached pool": (
        partition(GptType="{e75caf8f-f680-4cee-afa3-b001e56efc2d}"),
        "is in use: it is part of a storage pool",
    ),
    "space": ({"bus": SPACES}, "is in use: it is a virtual disk of a storage pool"),
    "dynamic": ({"is_basic": False}, "may be in use: Get-Disk does not describe it"),
    "letter": (partition("E:\\", VOLUME), "is in use: it is mounted on E:\\;"),
    "folder": (partition("C:\\Einhängepunkt 試験\\", VOLUME), "is in use: it is mounted on C:\\Einhängepunkt 試験\\;"),
    "no letter": (partition(VOLUME), f"is in use: it is mounted on {VOLUME};"),
    "offline": (
        {"IsOffline": True},
        "is offline; unless a virtual machine or another host uses it, run `Set-Disk -Number 1 -IsOffline $false`",
    ),
    "host-managed": ({"zoned": 1}, "is a zoned drive (host-managed)"),
    "host-aware": ({"zoned": 2}, "is a zoned drive (host-aware)"),
    "read-only": ({"IsReadOnly": True}, "is read-only; to change that, run `Set-Disk -Number 1 -IsReadOnly $false`"),
}


def refusal(windows, entry, **settings):
    with pytest.raises(LabError) as raised:
        windows.erase(entry, **settings)
    assert windows.wine.calls() == []
    assert all(not file.read_bytes().replace(OLD_DATA, b"") for file in windows.wine.rig.glob("disks/*"))
    return str(raised.value)


@pytest.mark.parametrize(("properties", "message"), REFUSALS.values(), ids=REFUSALS)
def test_a_disk_that_windows_uses(wine, windows, properties, message):
    wine.add_disk("LABEL1", size=2 * MIB, **properties)
    wine.set(page_files=[r"p:\pagefile.sys"])
    assert refusal(windows, DRIVE).startswith(f"device 'drive': \\\\.\\PhysicalDrive1 {message}")


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"name": "drive", "serial": "LABEL1"}, "set `destroy_data: true` on it"),
        (given("drive", serial="HBA0001"), "no drive has serial HBA0001"),
        (
            given("drive", serial="CLONE"),
            r"serial CLONE is ambiguous: it matches \\.\PhysicalDrive2, \\.\PhysicalDrive3",
        ),
        (
            given("drive", path=r"\\.\PhysicalDrive1"),
            'may be another drive after a reset; name this one with `serial: "LABEL1"`',
        ),
        (given("drive", path=r"\\.\C:"), r"is not a disk such as \\.\PhysicalDrive1"),
        ([DRIVE, given("again", wwn="eui.0025384100000001")], "devices 'drive' and 'again' are both"),
        ([DRIVE, given("other", serial="BOOT")], "is the boot disk"),
    ],
)
def test_an_entry_that_does_not_give_one_free_disk(wine, windows, entry, message):
    wine.add_disk("LABEL1", size=2 * MIB)
    for adapter in ("A", "B"):
        wine.add_disk("CLONE", size=2 * MIB, bus=10, adapter=adapter)
    wine.add_disk("BOOT", size=2 * MIB, IsBoot=True)
    assert message in refusal(windows, entry)


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ({"identify": {"tnvmcap": 4 * MIB}}, "it would also reach a namespace that is not attached here"),
        ({"identify": None}, "it would also reach any namespaces that are not attached here"),
        ({"identify": {"sn": "ANOTHER"}}, "is no longer the drive that the inventory names"),
    ],
)
def test_a_purge_that_could_reach_something_else(wine, windows, properties, message):
    wine.add_disk("LABEL1", size=2 * MIB, **properties)
    assert message in refusal(windows, DRIVE, erase="reinitialize-crypto")


def test_a_purge_of_a_drive_whose_other_namespace_was_not_given(wine, windows):
    for number in (1, 2):
        wine.add_disk("LABEL1", size=2 * MIB, namespace=number, identify={"tnvmcap": 4 * MIB})
    said = refusal(windows, {**DRIVE, "namespace": 1})
    assert r"it would also reach \\.\PhysicalDrive2 (namespace 2), which is not in lab_devices" in said


def test_any_disk_while_windows_cannot_list_them(wine, windows):
    wine.add_disk("LABEL1", size=2 * MIB)
    wine.set(fails="Ungültige Klasse")
    assert refusal(windows, DRIVE) == "device 'drive': PowerShell could not list the disks: Ungültige Klasse"


def test_a_disk_that_another_run_has_reserved(wine, windows):
    wine.add_disk("LABEL1", size=2 * MIB)
    windows.call("reserve", DRIVE, run_id="first")
    windows.process = "elsewhere 2 2"
    assert "is locked by the run first" in refusal(windows, DRIVE)


def test_a_disk_that_a_program_has_open_for_writing(wine, windows):
    wine.add_disk("LABEL1", size=2 * MIB)
    hold = r"held = open(r'\\.\PhysicalDrive1', 'r+b'); print(flush=True); input()"
    with start(wine.prefix, "-c", hold) as holder:
        holder.stdout.readline()
        assert "is in use: a program has it open for writing" in refusal(windows, DRIVE)
