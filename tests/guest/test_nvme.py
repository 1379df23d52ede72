"""QEMU's NVMe drives under a real kernel, through the real nvme-cli."""

import pytest

from rigs.guest import MIB
from support.drives import PATHS, SOLO, TWIN1

CONTROLLER = "/dev/$(grep -l {} /sys/class/nvme/*/serial | cut -d/ -f5)"
OTHER_VERSIONS = {
    "1.12": "/opt/bullseye/lib/x86_64-linux-gnu/ld-2.31.so --library-path "
    "/opt/bullseye/lib/x86_64-linux-gnu:/opt/bullseye/usr/lib/x86_64-linux-gnu /opt/bullseye/usr/sbin/nvme",
    "2.13": "/opt/trixie/usr/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2 --library-path "
    "/opt/trixie/usr/lib/x86_64-linux-gnu /opt/trixie/usr/sbin/nvme",
}


def cache(drives):
    return drives.guest.sh(f"/usr/sbin/nvme get-feature {CONTROLLER.format('SOLO0001')} -f 6")[-1]


@pytest.mark.parametrize("version", ["2.3", *(pytest.param(one, marks=pytest.mark.long) for one in ("1.12", "2.13"))])
def test_each_nvme_cli_erases_formats_and_restores(drives, version):
    if version in OTHER_VERSIONS:
        script = f'#!/bin/sh\nexec {OTHER_VERSIONS[version]} "$@"\n'
        drives.guest.sh("cat >/usr/local/sbin/nvme; chmod +x /usr/local/sbin/nvme", script.encode())
    assert f"nvme version {version}" in drives.guest.sh("nvme version")
    drives.fill("solo")
    erased = drives.erase(SOLO)
    assert (erased["method"], erased["purge"], erased["markers"] >= 64) == ("nvme-format-user", True, True)
    assert not drives.has_old_data("solo")
    found = drives.format(SOLO, sector_size=4096, write_cache=False)
    assert (found["sector_size"], found["write_cache"], found["changed"]) == (4096, False, True)
    assert (drives.geometry("solo"), cache(drives)) == ((40 * MIB, 4096), "0")
    conditions = drives.call("tune", SOLO, governor="keep", scheduler="keep")["conditions"]["solo"]
    assert (conditions["power_state"], conditions["power_limit_w"]) == ("0", 25)
    assert drives.restore(SOLO) == ["restore solo to 40 MiB in sectors of 512, write cache on"]
    assert (drives.geometry("solo"), cache(drives)) == ((40 * MIB, 512), "1")


@pytest.mark.parametrize("size", [512, 4096])
@pytest.mark.long
def test_protection_information_outlasts_an_erase_and_goes_with_the_restore(drives, size):
    def protection():
        return drives.guest.sh(f"nvme id-ns {PATHS['solo']} | grep -E '^dps|in use'")

    found = drives.format(SOLO, sector_size=size, protection=True)
    assert drives.erase(SOLO)["purge"]
    assert "dps     : 0x1" in protection()
    assert "ms:8 " in protection()
    # QEMU takes the room for it out of the capacity.
    assert (found["capacity"], size) == drives.geometry("solo") < (40 * MIB, size)
    assert drives.format(SOLO, sector_size=size, protection=True) == {**found, "changed": False}
    drives.restore(SOLO)
    assert "ms:0 " in protection()
    assert drives.geometry("solo") == (40 * MIB, 512)


@pytest.mark.parametrize("method", ["nvme-format-user", "discard"])
def test_one_namespace_is_erased_and_its_sibling_is_not(drives, method):
    drives.fill("twin1", "twin2")
    sibling = drives.guest.checksum("twin2")
    assert drives.erase(TWIN1, erase=method)["purge"] == (method != "discard")
    assert not drives.has_old_data("twin1")
    assert drives.guest.checksum("twin2") == sibling
