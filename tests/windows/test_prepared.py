"""Drives that arrive from Linux with a seal. The guest's tests have Linux resize and seal a real block device."""

import os

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.disks import seal
from ansible_collections.ssd.lab.plugins.module_utils.disks.guard import Claim
from ansible_collections.ssd.lab.plugins.module_utils.schema.devices import Device
from ansible_collections.ssd.lab.plugins.module_utils.schema.erasure import Erasure
from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.module_utils.schema.layout import Layout
from rigs.windows.listing import SATA
from support import MIB, brief
from support.modules import given

DRIVE = given("drive", serial="LABEL1")
ERASURE = {"name": "sata", "path": "/dev/sdb", "method": "ata-secure-erase", "purge": True, "time": 1.0, "markers": 66}
FORMATS = [{"name": "fast", "capacity": "80%"}]


def arrive(wine, sealed_as="LABEL1"):
    """A SATA drive of 40 MiB, of which a host protected area leaves 32."""
    file = wine.add_disk("LABEL1", bus=SATA)
    descriptor = os.open(file, os.O_RDWR)
    claim = Claim(Device("block", str(file), 32 * MIB, 512, serial=sealed_as), descriptor)
    seal.write(claim, "linux1", Erasure(**ERASURE), Layout("fast", 32 * MIB, 512, "hpa", factory_capacity=40 * MIB))
    os.close(descriptor)
    return file


@pytest.mark.long
def test_the_erase_counts_for_one_test_and_the_format_for_all(wine, windows, bench):
    arrive(wine)
    bench.device = DRIVE
    tests = bench.plan(brief(repeats=2), formats=FORMATS).manifest.tests
    assert [(test.planned_erase.name, test.planned_erase.done_on) for test in tests] == [
        ("ata-secure-erase", "linux1"),
        ("discard", None),
    ]
    with pytest.raises(LabError, match="its preparation counts for one test, and for the next a purge is required"):
        bench.plan(brief(repeats=2), formats=FORMATS, require_purge=True)

    first = windows.erase(DRIVE)
    assert first.items() >= {**ERASURE, "name": "drive", "path": r"\\.\PhysicalDrive1", "done_on": "linux1"}.items()
    assert wine.calls() == []
    second = windows.erase(DRIVE)
    assert (second["method"], second["purge"], second["done_on"], len(wine.calls())) == ("discard", False, None, 1)
    layout = windows.format(DRIVE, erased=True, capacity="80%")
    assert (layout["mechanism"], layout["capacity"], layout["factory_capacity"]) == ("hpa", 32 * MIB, 40 * MIB)
    with pytest.raises(LabError, match="needs 40 MiB, but the device holds 32 MiB"):
        windows.format(DRIVE, erased=True)


def test_an_erase_does_not_count_after_other_writes(wine, windows):
    with arrive(wine).open("r+b") as stream:
        stream.seek(8 * MIB)
        stream.write(os.urandom(MIB))
    assert windows.erase(DRIVE, check=True)["method"] == "discard"
    assert windows.format(DRIVE, check=True, erased=True, capacity="80%")["mechanism"] == "hpa"


def test_a_copy_of_another_drives_seal_counts_for_nothing(wine, windows):
    arrive(wine, sealed_as="ANOTHER")
    assert windows.erase(DRIVE, check=True)["method"] == "discard"
