"""Each vendor profile, against a stand-in for its tools."""

import threading

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from rigs.guest import MIB
from support.drives import CLONE1, CLONE2, SAS, SOLO, given

pytestmark = pytest.mark.long

TOOLS = (
    *("fio-status", "fio-detach", "fio-attach", "fio-sure-erase", "fio-format"),
    *("rssdm", "msecli", "ddcli", "vgc-secure-erase", "vgc-config"),
)
CARDS = {"fioa": 4768, "fiob": 100, "rssda": 100, "vgca0": 1000}
FUSION = given("duo", path="/dev/fioa", vendor="fusion-io", factory_capacity="5GB", raw_capacity="6.25GB")


@pytest.fixture
def drives(drives):
    drives.stand_in("vendors", *TOOLS)
    made = "; ".join(f"card_make {name} {size} 512; card_power {name} 1" for name, size in CARDS.items())
    marked = "; ".join(f"echo precious | dd of=/dev/{name} seek=9 conv=sync oflag=direct status=none" for name in CARDS)
    with drives.meanwhile(
        f"modprobe null_blk nr_devices=0; . /opt/stand-ins/common.sh; {made}; udevadm settle; {marked}",
        "rmdir /sys/kernel/config/nullb/*/",
    ):
        yield drives


def marked_cards(drives):
    read = "dd if=/dev/$name skip=9 count=1 iflag=direct status=none"
    return drives.guest.sh(
        f"for name in {' '.join(CARDS)}; do if {read} | grep -qa precious; then echo $name; fi; done"
    ).split()


@pytest.mark.parametrize(("card", "vendor"), [("fioa", "fusion-io"), ("rssda", "micron-rssdm"), ("vgca0", "virident")])
def test_a_card_is_erased_and_the_others_are_not(drives, card, vendor):
    erased = drives.erase(given("card", path=f"/dev/{card}", vendor=vendor))
    assert (erased["method"], erased["purge"]) == ("vendor", True)
    assert marked_cards(drives) == [name for name in CARDS if name != card]


def test_discovery_names_the_profiles(drives):
    found = {drive["device"]["path"]: drive for drive in drives.discover() if drive["vendor"]}
    assert {path: drive["vendor"] for path, drive in found.items()} == {
        **dict.fromkeys(("/dev/fioa", "/dev/fiob"), "fusion-io"),
        "/dev/rssda": "micron-rssdm",
        "/dev/vgca0": "virident",
    }
    assert found["/dev/fioa"]["survey"]["resize"] == "vendor"


def test_fusion_io_formats_below_and_above_stock(drives):
    with pytest.raises(LabError, match="give it `factory_capacity`"):
        drives.format({**FUSION, "factory_capacity": None}, capacity="80%")
    found = drives.format(FUSION, overprovisioning="36%", sector_size=4096)
    assert (found["capacity"], 4096) == drives.geometry("/dev/fioa") == (3814 * MIB, 4096)
    assert (found["mechanism"], round(found["overprovisioning_of_raw_pct"])) == ("vendor", 36)
    assert drives.calls("fio-detach", "fio-sure-erase", "fio-attach")[:3] == [
        "fio-detach /dev/fct3",
        "fio-sure-erase /dev/fct3 -y",
        "fio-attach /dev/fct3",
    ]
    assert drives.format(FUSION, overprovisioning="36%", sector_size=4096) == {**found, "changed": False}
    assert drives.format(FUSION, capacity="120%")["capacity"] == 5722 * MIB
    assert drives.calls("fio-format")[-1] == "fio-format -y -b 512 -o 6G /dev/fct3"
    drives.restore(FUSION)
    assert drives.geometry("/dev/fioa") == (4768 * MIB, 512)


def test_fusion_io_is_attached_again_after_a_failure_and_after_a_kill(drives):
    drives.set(broken="fio-sure-erase")
    with pytest.raises(LabError, match=r"`fio-sure-erase /dev/fct3 -y` failed with status 1: .*does not answer"):
        drives.erase(FUSION)
    assert drives.geometry("/dev/fioa") == (4768 * MIB, 512)
    drives.set(broken="", pause="fio-sure-erase")
    threading.Thread(target=drives.kill_where_paused).start()
    with pytest.raises(LabError, match="cut short"):  # noqa: PT012
        while drives.erase(FUSION, job="job"):
            pass
    assert "fioa" not in drives.guest.sh("ls /sys/block")
    attached = drives.calls("fio-attach")
    for step in (drives.erase, drives.restore):
        with pytest.raises(LabError, match=r"may still be running.* once it has ended, run the playbook"):
            step(FUSION)
    assert drives.calls("fio-attach") == attached
    assert drives.restore(FUSION, take_over=True) == ["restore duo to 4768 MiB in sectors of 512"]
    assert drives.geometry("/dev/fioa") == (4768 * MIB, 512)


def test_a_tool_that_does_not_know_the_drive_is_never_run_on_another(drives):
    with pytest.raises(LabError, match="`rssdm -L` gives 0 names for /dev/fiob, and one is needed"):
        drives.erase(given("card", path="/dev/fiob", vendor="micron-rssdm"))
    assert marked_cards(drives) == list(CARDS)


def test_micron_storage_executive(drives):
    drives.fill("solo")
    assert drives.erase({**SOLO, "vendor": "micron-msecli"})["method"] == "vendor"
    assert not drives.has_old_data("solo")


@pytest.mark.parametrize(
    ("device", "path", "sizes"),
    [
        ({**SAS, "vendor": "lsi", "factory_capacity": "40MiB"}, "sas", (32, 40)),
        (given("max", path="/dev/vgca0", vendor="virident", factory_capacity="1000MiB"), "/dev/vgca0", (840, 1000)),
    ],
    ids=["lsi", "virident"],
)
def test_presets(drives, device, path, sizes):
    found = drives.format(device, preset="high-performance")
    assert (found["mechanism"], found["preset"]) == ("vendor", "high-performance")
    assert found["capacity"] == drives.geometry(path)[0] == sizes[0] * MIB
    assert drives.format(device, preset="high-performance") == {**found, "changed": False}
    found = drives.format(device, capacity="90%")
    assert (found["capacity"], found["mechanism"]) == (sizes[1] * MIB * 9 // 10, "restricted range")
    drives.format(device, preset="high-performance", erased=True)
    drives.restore(device)
    assert drives.geometry(path)[0] == sizes[1] * MIB


def test_an_lsi_card_is_erased_only_if_all_its_disks_are_given(drives):
    drives.fill("clone1", "clone2")
    device = {**CLONE1, "vendor": "lsi", "erase": "vendor"}
    before = [drives.guest.checksum(name) for name in ("clone1", "clone2")]
    with pytest.raises(LabError, match=r"vendor is refused: it would also reach /dev/sd., which is not in lab_devices"):
        drives.erase(device)
    assert [drives.guest.checksum(name) for name in ("clone1", "clone2")] == before
    drives.listed = [CLONE2]
    assert drives.erase(device)["purge"]
    assert not drives.has_old_data("clone2")


def test_a_users_own_profile_passes_its_arguments_as_they_are(drives, tmp_path, monkeypatch):
    (tmp_path / "vendors").mkdir()
    (tmp_path / "vendors/own.yml").write_text("erase:\n  - [/opt/my tools/wipe, '{target}', '$(touch /run/ran); x']\n")
    monkeypatch.chdir(tmp_path)
    script = b'#!/bin/sh\nblkdiscard -f "$1"; echo "$2" >/run/argument\n'
    drives.guest.sh("mkdir -p '/opt/my tools'; cd '/opt/my tools'; cat >wipe; chmod +x wipe", script)
    assert drives.erase({**SOLO, "vendor": "own"})["method"] == "vendor"
    assert drives.guest.sh("cat /run/argument; [ ! -e /run/ran ]") == "$(touch /run/ran); x"
