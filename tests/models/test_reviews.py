"""Whole reviews of the modelled drives, as users run them."""

import json

import pytest
import yaml

from support import REPO, brief, read_manifest
from support.modules import entry
from support.playbooks import said

GIB = 2**30
# What a user has to add to a drive's entry, as its refusal says, and the erase that it then gets.
ERASABLE = {
    "datacentre": ({}, "nvme-sanitize-block"),
    "p4510": ({}, "nvme-format-user"),
    "sn640": ({}, "nvme-sanitize-block"),
    "sn200": ({}, "nvme-format-user"),
    "shared": ({"namespace": 1}, "nvme-format-user"),
    "sanitize-fails": ({}, "nvme-format-user"),
    "client": ({"erase": "discard"}, "discard"),
    "frozen": ({}, "ata-sanitize-block"),
    "dual-path": ({}, "scsi-sanitize-block"),
    "raid-volume": ({"erase": "overwrite"}, "overwrite"),
}


def shortened_storagereview(lab, **settings):
    """Its own formats, with one of its workloads for a moment. A fill would write terabytes."""
    campaign = yaml.safe_load((REPO / "campaigns/storagereview.yml").read_text())
    lab.campaign({**campaign["tests"][0], **brief(fill=False)}, formats=campaign["formats"], **settings)


def commands(lab):
    lines = map(json.loads, (lab.run / "commands/rig.jsonl").read_text().splitlines())
    return [line for line in lines if line["event"] == "ended"]


def use_nvme_cli(host, version):
    if release := {"1.12": "bullseye", "2.13": "trixie"}.get(version):
        host.use(release, "nvme")
    assert f"nvme version {version}" in host.sh("nvme version")


@pytest.mark.parametrize("name", ERASABLE)
def test_each_model_is_prepared_for_a_test_and_keeps_its_size(host, drives, name):
    drive, (keys, method) = host.plug(name), ERASABLE[name]
    device, size = entry(drive, **keys), drive.medium.size
    drives.listed = [{**entry(drive, namespace=2), "name": "sibling"}] if name == "shared" else []
    assert drives.erase(device, whole=True)["method"] == method
    layout = drives.format(device, erased=True, capacity="80%")
    assert drives.call("tune", device, governor="keep")["conditions"].keys() == {device["name"]}
    assert (layout["capacity"], drive.medium.size) == (size * 8 // 10 // 4096 * 4096, size)
    if drive.path.startswith("/dev/nvme"):
        assert set(drive.changes()) <= {"format", "sanitize"}


@pytest.mark.long
@pytest.mark.parametrize("version", ["1.12", "2.3", "2.13"])
def test_storagereview_completes_on_every_model_and_no_namespace_is_deleted(host, lab, version):
    use_nvme_cli(host, version)
    drives = {name: host.plug(name) for name in ERASABLE}
    devices = [entry(drives[name], **keys) for name, (keys, _) in ERASABLE.items()]
    lab.hosts["rig"]["lab_devices"] = [*devices, {**entry(drives["shared"], namespace=2), "name": "shared-2"}]
    sizes = {name: drive.medium.size for name, drive in drives.items()}
    shortened_storagereview(lab)
    played = lab.play()
    assert played.returncode == 0, played.stdout
    tests = read_manifest(lab.run)["tests"]
    assert {test["status"] for test in tests} == {"ok"}
    for name, (_, method) in ERASABLE.items():
        assert [(test["erase"]["method"], test["layout"]["capacity"]) for test in tests if test["device"] == name] == [
            (method, sizes[name]),
            (method, sizes[name] * 8 // 10 // 4096 * 4096),
        ]
        assert drives[name].medium.size == sizes[name]
    sent = {name for drive in drives.values() if drive.path.startswith("/dev/nvme") for name in drive.changes()}
    assert sent == {"format", "sanitize"}
    assert len([line for line in commands(lab) if "--opcode=0x80" in line["command"]]) == sum(
        len(drives[name].sent("format")) for name in ("p4510", "sn200", "shared", "sanitize-fails")
    )


@pytest.mark.parametrize("version", ["1.12", "2.3", "2.13"])
def test_each_nvme_cli_erases_formats_resizes_and_restores(host, drives, version):
    use_nvme_cli(host, version)
    drive, intel = host.plug("datacentre"), host.plug("p4510")
    assert drives.erase(entry(drive))["method"] == "nvme-sanitize-block"
    found = drives.format(entry(drive), sector_size=4096, write_cache=False)
    assert (found["sector_size"], drive.spaces[1].format, drive.cache) == (4096, 1, 0)
    drives.restore(entry(drive))
    assert (drive.spaces[1].format, drive.cache) == (0, 1)
    found = drives.format(entry(intel, resize="namespace"), capacity="80%")
    assert intel.sizes() == [found["capacity"]]
    drives.restore(entry(intel, resize="namespace"))
    assert intel.sizes() == [1863 * GIB]


@pytest.mark.slow
def test_a_resize_that_costs_capacity_is_announced_recorded_and_accounted_for(host, lab):
    drive = host.plug("p4510")
    lab.hosts["rig"]["lab_devices"] = [entry(drive, resize="namespace")]
    lab.campaign(brief(fill=False), formats=[{"name": "small", "capacity": "80%"}, "stock"])
    played = lab.play()
    print(played.stdout)
    assert played.returncode == 0, played.stdout
    assert "do not get their exact factory size back" in said(played)
    assert "17,915,904 bytes" in said(played)
    assert drive.sizes() == [1863 * GIB] == [read_manifest(lab.run)["tests"][1]["layout"]["capacity"]]
    assert "17,915,904 bytes" in (lab.run / "report.html").read_text()
    creations = [line for line in commands(lab) if "--opcode=0x0d" in line["command"] and "--write" in line["command"]]
    assert len(creations) == len(drive.sent("create-ns"))
    (rejected,) = [line for line in creations if line["status"]]
    assert "0x4115" in rejected["errors"]


@pytest.mark.long
def test_a_temperature_limit_is_watched_on_each_kind_of_drive(host, lab):
    temperatures = {"datacentre": 35, "frozen": 31, "dual-path": 33}
    lab.hosts["rig"]["lab_devices"] = [entry(host.plug(name)) for name in temperatures]
    lab.campaign(brief(step="20s", fill=False), max_temperature=30)
    played = lab.play()
    assert played.returncode != 0
    for test, degrees in zip(read_manifest(lab.run)["tests"], temperatures.values(), strict=True):
        assert (test["status"], f"{degrees} °C" in test["reason"]) == ("interrupted", True), test


def test_a_temperature_limit_without_a_sensor_is_refused_while_planning(host, lab):
    drive = host.plug("frozen", temperature=None)
    lab.hosts["rig"]["lab_devices"] = [entry(drive)]
    lab.campaign(brief(fill=False), max_temperature=70)
    played = lab.play()
    assert (played.returncode, drive.changes) == (2, [])
    assert "max_temperature" in said(played)


@pytest.mark.slow
def test_the_record_of_commands_has_no_password(host, lab):
    lab.hosts["rig"]["lab_devices"] = [entry(host.plug("frozen", features=["security"]))]
    lab.campaign(brief(fill=False))
    played = lab.play()
    assert played.returncode == 0, played.stdout
    erasing = [line for line in commands(lab) if "--security-erase" in line["command"]]
    assert "--security-erase ***" in " ".join(erasing[-1]["command"])
    assert (erasing[-1]["status"], erasing[-1]["device"]) == (0, "frozen")
    assert '"ssdlab"' not in json.dumps(erasing).replace("\\", "")
