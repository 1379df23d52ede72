"""Discovering, erasing and formatting disks, and the power plan."""

from dataclasses import asdict, fields

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.operations import inspection
from ansible_collections.ssd.lab.plugins.module_utils.schema.codec import decode
from ansible_collections.ssd.lab.plugins.module_utils.schema.devices import Caller, Device
from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.module_utils.schema.inspection import Discovered
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible import drive_list
from rigs.windows import BALANCED
from rigs.windows.listing import OLD_DATA, SATA
from support import MIB, brief
from support.modules import given

DRIVE = given("drive", serial="label1")
HIGH_PERFORMANCE = "8c5e7fda-e8bf-4a96-9a85-a6e23a8c635c"
TRIM = ["ioctl", 1, "0x2d9404", "1c000000" + "01000000" + "01000080" + "00" * 16]
PROFILE = {
    "name": "card",
    "erase": [["linuxtool", "{controller}"]],
    "windows": {
        "target": {"command": ["cardtool", "list"], "pattern": r"^Karte (\d+): PhysicalDrive{disk_number}\s*$"},
        "erase": [["cardtool", "erase", "{target}"]],
        "resize": [["cardtool", "size", "{target}", "{capacity_bytes}"]],
    },
}


def reinitialize(method=None):
    options = "" if method is None else f"10000000100000002c010000{method:02x}000000"
    return ["ioctl", 1, "0x2d9640", options]


def test_discovery_gives_label_serials_in_the_shape_that_linux_gives(wine, windows, loop_device):
    wine.add_disk("LABEL1", partitions=[{"GptType": "{0fc63daf-8483-4772-8e79-3d69d8477de4}"}])
    wine.add_disk("OLD2016", AdapterSerialNumber=None)
    wine.add_disk("  SATA1", bus=SATA, IsBoot=True)
    drives = windows.discover()
    assert [drive["identity"] for drive in drives] == [{"serial": serial} for serial in ("LABEL1", "OLD2016", "SATA1")]
    on_linux = next(
        asdict(one) for one in inspection.list_drives([], Caller()) if one.device.path == loop_device["path"]
    )
    assert (drives[0].keys(), drives[0]["survey"].keys()) == (on_linux.keys(), on_linux["survey"].keys())
    assert list(drives[0]["device"]) == [field.name for field in fields(Device)]
    text = drive_list.describe("win", decode(list[Discovered], drives))
    print(text)
    for line in (
        "win: 3 drives, 2 free to test",
        r"\\.\PhysicalDrive1  Prüfling 3000",
        "serial LABEL1, namespace 1, wwn eui.0025384100000001, firmware 1.0",
        "driver stornvme 10.0.20348.1, PCIe 8.0 GT/s x4 (of 16.0 GT/s x4)",
        "reinitialize-block, reinitialize-crypto, discard",
        r"Off limits \\.\PhysicalDrive3 is the boot disk",
    ):
        assert line in text
    assert wine.calls() == []


@pytest.mark.parametrize(
    ("build", "properties", "method", "call"),
    [
        (20348, {}, "reinitialize-block", reinitialize(1)),
        (26100, {"identify": {"sanicap": 1}}, "reinitialize-crypto", reinitialize(2)),
        (14393, {}, "reinitialize-crypto", reinitialize()),
        (14393, {"bus": SATA}, "discard", TRIM),
    ],
)
def test_the_strongest_erase_that_this_windows_has_reaches_only_its_disk(
    wine, windows, build, properties, method, call
):
    disk, bystander = wine.add_disk("LABEL1", **properties), wine.add_disk("OTHER")
    wine.set(build=build)
    erased = windows.erase(DRIVE, erase_timeout="5min")
    assert (erased["method"], erased["purge"]) == (method, method != "discard")
    assert erased["markers"] >= 60
    assert wine.calls() == [call]
    assert not disk.read_bytes().strip(b"\0")
    assert not bystander.read_bytes().replace(OLD_DATA, b"")


@pytest.mark.parametrize(
    ("erases", "message"),
    [(False, r"reported success, but (\d+) of the \1 markers"), (None, r"the driver refused .*\(Windows error 1\)")],
)
def test_an_erase_that_did_not_happen_fails(wine, windows, erases, message):
    wine.add_disk("LABEL1", erases=erases)
    with pytest.raises(LabError, match=message):
        windows.erase(DRIVE)


def test_a_drive_whose_erase_timed_out_gets_nothing_until_it_can_be_read(wine, windows):
    disk = wine.add_disk("LABEL1", times_out=True)
    size = disk.stat().st_size
    with pytest.raises(LabError, match=r"Windows error 121"):
        windows.erase(DRIVE)
    with pytest.raises(LabError, match="an earlier sanitize may still be running"):
        windows.erase(DRIVE, erase="discard")
    assert (len(wine.calls()), disk.stat().st_size) == (1, 0)
    disk.write_bytes(bytes(size))
    assert windows.erase(DRIVE, erase="discard")["method"] == "discard"


def test_the_buffers_of_an_ioctl_begin_at_a_page(wine, windows):
    wine.add_disk("LABEL1", needs_pages=True)
    assert windows.erase(DRIVE)["method"] == "reinitialize-block"


@pytest.mark.long
def test_a_makers_tool_erases_after_the_connection_has_ended_and_resizes_and_restores(wine, windows):
    disk = wine.add_disk("LABEL1", bus=SATA)
    card = {**DRIVE, "vendor": PROFILE, "factory_capacity": "32MiB"}
    (wine.rig / "pause").touch()
    try:
        assert windows.erase(card, job="one") == {"running": True, "progress": "drive: erasing by vendor"}
    finally:
        (wine.rig / "pause").unlink()
    while (erased := windows.erase(card, job="one")).get("running"):
        pass
    assert (erased["method"], erased["purge"]) == ("vendor", True)
    assert OLD_DATA not in disk.read_bytes()
    layout = windows.format(card, erased=True, capacity="75%")
    assert (layout["mechanism"], layout["capacity"]) == ("vendor", 24 * MIB)
    assert windows.restore(card) == ["restore drive to 32 MiB in sectors of 512"]
    assert [call[1:] for call in wine.calls()] == [
        ["erase", "41"],
        *(["size", "41", str(size * MIB)] for size in (24, 32)),
    ]


@pytest.mark.parametrize(
    ("campaign", "message"),
    [
        (
            {"formats": [{"name": "4kn", "sector_size": 4096, "capacity": "50%"}]},
            "needs sectors of 4096.*prepare the drive under Linux",
        ),
        (
            {"formats": [{"name": "safe", "write_cache": False, "capacity": "50%"}]},
            "sets `write_cache`, and Windows has no command",
        ),
        ({}, "needs 40 MiB, but the device holds 32 MiB .*prepare the drive under Linux"),
        ({"erase": "nvme-format-user"}, "cannot be erased by nvme-format-user: it offers reinitialize-block, "),
    ],
)
@pytest.mark.long
def test_what_windows_cannot_do_is_said_while_planning(wine, bench, campaign, message):
    wine.add_disk("LABEL1", identify={"tnvmcap": 40 * MIB, "unvmcap": 8 * MIB})
    bench.device = DRIVE
    with pytest.raises(LabError, match=message):
        bench.plan(brief(), **campaign)
    assert wine.calls() == []


def test_the_power_plan_is_set_recorded_and_put_back(wine, windows):
    wine.add_disk("LABEL1")
    assert windows.tune(DRIVE, power_plan="keep")["conditions"]["drive"]["cpu_governor"] == "Balanced"
    tuned = windows.tune(DRIVE)
    assert tuned["changes"] == ["power plan: Balanced to High performance"]
    assert tuned["conditions"]["drive"]["cpu_governor"] == "High performance"
    assert not windows.tune(DRIVE)["changed"]
    assert windows.restore(DRIVE) == ["power plan: High performance to Balanced"]
    assert wine.calls() == [["powercfg", HIGH_PERFORMANCE], ["powercfg", BALANCED]]
    wine.set(lacks_plan=HIGH_PERFORMANCE)
    with pytest.raises(
        LabError, match="cannot be set to High performance: Ungueltige Parameter; `lab_power_plan: keep`"
    ):
        windows.tune(DRIVE)
