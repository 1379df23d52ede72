"""Stripes, file systems and shares, through stand-ins for their cmdlets, and generators with the real fio.exe."""

from dataclasses import asdict

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.schema.volumes import Design, Share
from rigs.windows.listing import OLD_DATA, SPACES
from support import MIB, brief
from support.modules import given
from support.windows import HOME

pytestmark = pytest.mark.long

MEMBERS = [given(name, serial=name.upper()) for name in ("one", "two")]
FOREIGN = {"Guid": "{11111111-2222-3333-4444-555555555555}", "partitions": [{"AccessPaths": ["E:\\"]}]}


@pytest.fixture
def disks(wine):
    """Two members, the stripe to be, and a pool with a space and a share that are someone else's."""
    for member in MEMBERS:
        wine.add_disk(member["serial"])
    stripe = wine.add_disk("", bus=SPACES, size=48 * MIB, unmade=True)
    wine.add_disk("POOLED", pool="Theirs")
    wine.add_disk("THEIRS", bus=SPACES, space="Theirs", **FOREIGN)
    wine.set(shares=["theirs"])
    return stripe


def test_a_shared_stripe_is_built_on_its_members_and_only_it_is_taken_down(windows, wine, disks):
    before = wine.machine
    design = Design("stripe", 2, 32 * MIB, 65536, "ntfs", 2, 4 * MIB)
    share = asdict(Share("rig", "LAB\\o.brien"))
    order = {"token": "abc", "name": "stripe", "design": asdict(design), "share": share, "generators": 2}
    built = windows.call("volume", MEMBERS, order=order, password="unused")
    assert built["design"]["member_bytes"] == 24 * MIB, "the pool took its part"
    folder = wine.path(r"C:\Program Files\ssdlab\state\volumes\abc")
    assert [path.stat().st_size for path in folder.glob("0/*")] == [4 * MIB] * 2
    assert "take down the volume stripe" in windows.restore(MEMBERS)
    assert wine.calls("New-StoragePool", "New-VirtualDisk", "Format-Volume", "New-SmbShare", "Clear-Disk") == [
        ["New-StoragePool", "1", "2"],
        ["New-VirtualDisk", "Simple", 2, 65536, 0],
        ["Format-Volume", 3, "NTFS"],
        ["New-SmbShare", "LAB\\o.brien", "None"],
        ["Clear-Disk", 3],
    ]
    assert wine.machine == before
    assert not folder.exists()


@pytest.mark.long
def test_a_raw_stripe_is_tested_as_one_disk(bench, wine, disks):
    bench.device, *bench.more_devices = MEMBERS
    bench.fio = r"C:\rig\fio-for-disks.exe"
    (test,) = bench.run(brief(volume="stripe"), fio_options={"rate_iops": 300})
    assert (test.status, test.reason, test.layout.capacity) == ("ok", None, 48 * MIB)
    assert "filename=\\\\.\\PhysicalDrive3\n" in bench.raw("*.fio")[0].read_text()
    assert disks.read_bytes().replace(OLD_DATA, b"")
    assert not (wine.rig / "disks/5.img").read_bytes().replace(OLD_DATA, b"")


@pytest.mark.alone
def test_generators_keep_in_step(bench):
    bench.more_devices = [{"name": "second", "file": rf"{HOME}\second.img", "size": "32MiB"}]
    fixed = {"duration": "2s", "interval": "1s", "threads": 1}
    loads = {"fixed": fixed, "threads": [1], "queue_depths": [1, 2], "step": "2s", "fill": False}
    (test,) = bench.run(
        {"method": "shared", "volume": "jbod", "origins": ["local"], **loads}, fio_options={"rate_iops": 200}
    )
    assert (test.status, test.reason) == ("ok", None)
    totals = bench.rows("points", generator="total")
    assert len(totals) == 3
    assert all(float(row["start_spread_ms"]) < 250 for row in totals)
