"""Finding a drive in a constructed sysfs, and what formats mean on it."""

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.devices import block, layout, sysfs
from ansible_collections.ssd.lab.plugins.module_utils.devices.layout import Format
from ansible_collections.ssd.lab.plugins.module_utils.devices.model import Device, Entry
from ansible_collections.ssd.lab.plugins.module_utils.lab_error import LabError

GB = 10**9


@pytest.fixture
def disks(tmp_path):
    nvme = {"device/serial": "ABC123      ", "device/model": "Model X ", "device/firmware_rev": "1.0", "size": "2048"}
    tree = {
        "nvme7n1": {**nvme, "nsid": "1", "wwid": "eui.0011"},
        "nvme7n2": {**nvme, "nsid": "5", "wwid": "eui.0022", "queue/discard_max_bytes": "4096"},
        "nvme7c7n1": {**nvme, "nsid": "1", "hidden": "1"},
        "sdzz": {"device/vpd_pg80": "\0\x00\0\x08  SAS987", "device/wwid": "naa.5000C500A1", "size": "8"},
    }
    for disk, files in tree.items():
        for name, content in files.items():
            path = tmp_path / "block" / disk / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content)
    return sysfs.disks(tmp_path)


def test_a_drive_is_found_by_its_identity(disks):
    found = block.resolve(Entry("a", serial="abc123", namespace=5), disks)
    assert found == Device("block", "/dev/nvme7n2", 2**20, 512, "discard", "Model X", "ABC123", "1.0")
    assert block.resolve(Entry("a", serial="ABC123", namespace=1), disks).erase_method is None
    assert block.resolve(Entry("a", serial="SAS987"), disks).path == "/dev/sdzz"
    assert block.resolve(Entry("a", wwn="0x5000c500a1"), disks).path == "/dev/sdzz"


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (Entry("a", serial="ABC123"), "matches /dev/nvme7n1, /dev/nvme7n2"),
        (Entry("a", serial="ABC12"), "no drive has serial ABC12"),
        (Entry("a", serial="ABC123", namespace=2), "no drive has serial ABC123 and namespace 2"),
        (Entry("a", wwn="0x"), "no drive has WWN"),
    ],
)
def test_anything_but_one_match_is_refused(disks, entry, message):
    with pytest.raises(LabError, match=message):
        block.resolve(entry, disks)


def iodrive(wanted, raw=400 * GB):
    return layout.resolve(wanted, Entry("duo", raw_capacity=raw), Device("block", "/dev/x", 320 * GB, 512, "discard"))


@pytest.mark.parametrize("way", [{"capacity_pct": 80}, {"capacity_bytes": 256 * GB}, {"overprovisioning_pct": 36}])
def test_the_published_high_performance_format(way):
    assert iodrive(Format("hp", **way)) == layout.Layout("hp", 256 * GB, 512, "restricted range", 36, 56.25)


def test_stock_and_an_unknown_raw_capacity():
    assert iodrive(Format("stock")) == layout.Layout("stock", 320 * GB, 512, "none", 20, 25)
    assert iodrive(Format("stock"), raw=None).overprovisioning_of_raw_pct is None


@pytest.mark.parametrize(
    ("wanted", "raw", "message"),
    [
        (Format("f", capacity_bytes=321 * GB), None, "needs 321 GB, but the device holds 320 GB"),
        (Format("f", overprovisioning_pct=7), 400 * GB, "needs 372 GB"),
        (Format("f", overprovisioning_pct=36), None, "needs `raw_capacity`"),
        (Format("f"), 300 * GB, "raw_capacity, 300 GB, is less"),
        (Format("f", sector_size=4096), None, "cannot change them"),
    ],
)
def test_formats_that_do_not_fit(wanted, raw, message):
    with pytest.raises(LabError, match=message):
        iodrive(wanted, raw)
