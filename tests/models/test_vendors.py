"""A vendor's profile for an NVMe drive, against a stand-in for its tool. The guest has the other profiles."""

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from support.modules import entry

HDM = """#!/bin/sh -e
case "$*" in
"secure-erase --force --type user --path /dev/nvme"*) nvme format "$6" --namespace-id=1 --lbaf=0 --ses=1 --force ;;
"resize --force --size "[12]" --path /dev/nvme"*)
    nvme delete-ns "$6" --namespace-id=1
    nvme create-ns "$6" --nsze=$(($4 * 1953125)) --ncap=$(($4 * 1953125)) --flbas=0
    nvme attach-ns "$6" --namespace-id=1 --controllers=5
    nvme ns-rescan "$6"
    ;;
*) exit 1 ;;
esac
"""


@pytest.fixture
def host(host):
    (host.programs / "hdm").write_text(HDM)
    (host.programs / "hdm").chmod(0o755)
    return host


def test_hgst_erases_resizes_above_stock_and_restores(host, drives):
    drive = host.plug("datacentre", total=2 * 10**9, namespaces=[10**9], granularity=0)
    device = entry(drive, vendor="hgst", factory_capacity="1GB")
    assert drives.erase(device)["method"] == "vendor"
    found = drives.format(device, capacity="2GB")
    assert (found["mechanism"], drive.sizes()) == ("vendor", [2 * 10**9])
    drives.restore(device)
    assert drive.sizes() == [10**9]


def test_a_vendors_tool_is_not_let_loose_on_a_drive_with_a_detached_namespace(host, drives):
    drive = host.plug("shared", detached=[2])
    with pytest.raises(LabError, match="vendor is refused: it would also reach namespace 2"):
        drives.erase(entry(drive, vendor="hgst", factory_capacity="64MiB"), erase="vendor")
    assert drive.changes() == []
