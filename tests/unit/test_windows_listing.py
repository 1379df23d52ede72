"""The ways in which Windows reports a drive's serial."""

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.platform.windows import storage
from rigs.windows.listing import NVME, SAS, SATA, disk


@pytest.mark.parametrize(
    ("bus", "serial", "adapter", "label"),
    [
        (NVME, "0025_3841_0000_0001.", "S4EWNX0R123456      _0001", "S4EWNX0R123456"),
        ("NVMe", "0025_3841_0000_0001.", "ABCDEFGHIJ0123456789_0001", "ABCDEFGHIJ0123456789"),
        (NVME, "0025_3841_0000_0001.", "LABEL_0001", "LABEL_0001"),
        (NVME, "LABEL1              _00000001.", None, "LABEL1"),
        (NVME, "0025_3841_0000_0001.", None, None),
        (SATA, "      LABEL1", "HBA0001", "LABEL1"),
        (SAS, "LABEL1\0\0", "HBA0001", "LABEL1"),
    ],
)
def test_the_serial_is_the_labels_or_none(bus, serial, adapter, label):
    item = disk(1, "unused", 2**30, BusType=bus, SerialNumber=serial, AdapterSerialNumber=adapter)
    rest = {key: [] for key in ("physical", "drives", "partitions", "pools", "page_files", "volumes")}
    (found,) = storage.disks({**rest, "disks": [item], "adapters": {}})
    assert (found.device.serial, found.refusal) == (label, None)
