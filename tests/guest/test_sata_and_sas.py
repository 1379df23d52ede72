"""SATA and SAS drives: the real tools on QEMU's, which only pretend to erase and resize, and stand-ins that do."""

import threading
from dataclasses import asdict

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.disks import seal
from ansible_collections.ssd.lab.plugins.module_utils.disks.guard import Claim
from ansible_collections.ssd.lab.plugins.module_utils.schema.devices import Device
from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign.model import FormatItem
from rigs.guest import MIB
from support.drives import PATHS, SAS, SATA, STATE

pytestmark = pytest.mark.long

SG3 = ("sg3", "sg_format", "sg_sanitize", "sg_opcodes", "sg_turs", "sg_requests")


@pytest.mark.parametrize(("device", "method"), [(SATA, "ata-secure-erase"), (SAS, "scsi-format")])
def test_the_markers_catch_a_real_tool_that_exits_0_and_erases_nothing(drives, device, method):
    drives.fill(device["name"])
    with pytest.raises(
        LabError, match=rf"{method}: it reported success, but (6\d) of the \1 markers .* it is not erased"
    ):
        drives.erase(device, erase=method)
    assert drives.has_old_data(device["name"])
    erased = drives.erase({**device, "erase": "discard"}, erase=method)
    assert (erased["method"], erased["purge"]) == ("discard", False)
    assert not drives.has_old_data(device["name"])


def test_discard_stands_in_where_there_is_no_purge_unless_one_is_required(drives):
    drives.fill("sata")
    with pytest.raises(LabError, match="a purge is required, and discard is none"):
        drives.erase(SATA, require_purge=True)
    assert drives.has_old_data("sata")
    assert drives.erase(SATA)["method"] == "discard"


@pytest.mark.parametrize(
    ("method", "option"), [("auto", "--security-erase"), ("ata-enhanced-erase", "--security-erase-enhanced")]
)
def test_ata_secure_erase(drives, method, option):
    drives.fill("sata")
    drives.stand_in("hdparm")
    assert drives.erase(SATA, erase=method)["purge"]
    assert [call.split()[3:5] for call in drives.calls("--security")] == [
        ["--security-set-pass", "ssdlab"],
        [option, "ssdlab"],
    ]
    assert not drives.has_old_data("sata")


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({"frozen": ""}, "its security is frozen, .* cut the drive's power .* give it `erase: discard`"),
        ({"password": "x", "locked": ""}, "it has a password; .*--security-unlock ssdlab .*--security-disable ssdlab"),
    ],
)
def test_an_ata_drive_that_cannot_start_its_erase_is_left_alone(drives, state, message):
    drives.fill("sata")
    drives.stand_in("hdparm", **state)
    before = drives.guest.checksum("sata")
    with pytest.raises(LabError, match=message):
        drives.erase(SATA)
    assert (drives.guest.checksum("sata"), drives.calls("--security")) == (before, [])


def test_a_failed_ata_erase_leaves_no_password_and_a_killed_one_says_how_to_remove_it(drives):
    drives.stand_in("hdparm", erase="fail")
    with pytest.raises(LabError, match="SECURITY_ERASE: Input/output error"):
        drives.erase(SATA)
    assert "password" not in drives.guest.sh(f"ls {STATE}")
    drives.set(erase="succeed", pause="erase")
    threading.Thread(target=drives.kill_where_paused).start()
    with pytest.raises(LabError, match="cut short"):  # noqa: PT012
        while drives.erase(SATA, job="job"):
            pass
    with pytest.raises(LabError, match="it has a password") as refusal:
        drives.erase(SATA)
    drives.guest.sh(str(refusal.value).split("`")[1])
    assert drives.erase(SATA)["purge"]


@pytest.mark.parametrize(
    ("method", "call"),
    [
        ("auto", "sg_sanitize --block"),
        ("scsi-sanitize-crypto", "sg_sanitize --crypto"),
        ("scsi-format", "sg_format --format"),
    ],
)
def test_scsi_erases(drives, method, call):
    drives.fill("sas")
    drives.stand_in(*SG3)
    assert drives.erase(SAS, erase=method)["purge"]
    assert [line[: len(call)] for line in drives.calls("--quick")] == [call]
    assert not drives.has_old_data("sas")


def test_a_scsi_sanitize_that_fails_and_one_that_stalls(drives):
    drives.stand_in(*SG3, sanitize="fail")
    with pytest.raises(LabError, match="the drive reports that the sanitize failed"):
        drives.erase(SAS, erase="scsi-sanitize-block")
    assert len(drives.calls("sg_sanitize --fail")) == 1
    drives.set(sanitize="stall")
    with pytest.raises(LabError, match="the sanitize has stood at 7% for 1 s"):
        drives.erase(SAS, erase_stall="1s")


@pytest.mark.parametrize(("device", "stand_in", "mechanism"), [(SATA, ["hdparm"], "hpa"), (SAS, SG3, "scsi")])
def test_a_resize_follows_an_erase_and_counts_from_the_factory_capacity(drives, device, stand_in, mechanism):
    name = device["name"]
    drives.stand_in(*stand_in)
    assert drives.format(device, capacity="80%")["mechanism"] == "restricted range"
    assert drives.calls("-N6", "--resize") == []
    drives.guest.sh(f": >{STATE}/calls")
    device = {**device, "resize": mechanism}
    drives.guest.sh("dmesg --clear")
    found = drives.format(device, capacity="80%")
    assert (found["capacity"], found["mechanism"], drives.geometry(name)) == (32 * MIB, mechanism, (32 * MIB, 512))
    erase, resize = drives.calls("--security-erase", "sg_sanitize", "-N65536", "--count=65536")
    assert "65536" in resize
    assert "65536" not in erase
    assert drives.format(device, capacity="80%") == {**found, "changed": False}
    # As if it had arrived like this.
    drives.guest.sh("rm -r /var/lib/ssdlab")
    assert drives.format(device, capacity="50%")["capacity"] == 20 * MIB
    drives.restore(device)
    assert drives.geometry(name) == (32 * MIB, 512)
    assert drives.format(device, name="stock")["capacity"] == drives.geometry(name)[0] == 40 * MIB
    assert "n_sectors mismatch" not in drives.guest.sh("dmesg")


def test_a_drive_prepared_for_windows_keeps_its_size_and_says_how_it_was_erased(drives):
    drives.stand_in("hdparm")
    device = {**SATA, "resize": "hpa"}
    erased = drives.erase(device, whole=True)
    wanted = asdict(FormatItem(name="fast", capacity="80%").wanted())
    formatted = drives.call("format", device, format=wanted, erased=True, settings={})["devices"]
    drives.call("seal", device, host="linux1", erased=[erased], formatted=formatted)
    assert [call.split()[1] for call in drives.calls("-Np")] == ["-Np65536"]
    with drives.guest.disk("sata").open("rb") as stream:
        found = seal.read(Claim(Device("block", "moved", 32 * MIB, 512, serial="SATA0001"), stream.fileno()))
    assert (found.is_intact, found.host, found.erasure.method) == (True, "linux1", "ata-secure-erase")
    assert (found.format.resized_by, found.format.factory_capacity) == ("hpa", 40 * MIB)

    with pytest.raises(LabError, match="a drive takes one lasting resize for each power cycle"):
        drives.restore(device)
    drives.guest.sh(f"rm {STATE}/lasting")
    assert drives.restore(device)
    assert drives.guest.sh(f"cat {STATE}/lasting") == "81920"
    assert drives.geometry("sata") == (40 * MIB, 512)


@pytest.mark.parametrize(("device", "mechanism"), [(SATA, "hpa"), ({**SAS, "erase": "discard"}, "scsi")])
def test_a_real_tool_that_exits_0_and_resizes_nothing_is_caught(drives, device, mechanism):
    drives.stand_in("hdparm", resize="real")
    with pytest.raises(
        LabError, match="the resize to 33,554,432 bytes reported success, but the drive holds 41,943,040"
    ):
        drives.format({**device, "resize": mechanism}, capacity="80%")
    assert drives.geometry(device["name"]) == (40 * MIB, 512)


def test_the_real_tools_set_sectors_and_caches(drives):
    def caches():
        return drives.guest.sh(
            f"hdparm -W {PATHS['sata']}; sg_modes -p 8 -r {PATHS['sas']} | od -An -tx1 -j18 -N1"
        ).split()[-2:]

    assert caches() == ["(on)", "04"]
    drives.format([SATA, SAS], write_cache=False)
    assert caches() == ["(off)", "00"]
    assert drives.format(SAS, sector_size=4096)["write_cache"]
    assert drives.geometry("sas") == (40 * MIB, 4096)
    assert len(drives.restore([SATA, SAS])) == 2
    assert (caches(), drives.geometry("sas")) == (["(on)", "04"], (40 * MIB, 512))
