"""Firmware updates of modelled NVMe drives, through the real nvme-cli."""

import hashlib

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from support import brief
from support.modules import entry

# Two and a half of the pieces in which the models take an image.
IMAGE = b"2.7".rjust(20480)
CHECKSUM = f"sha256:{hashlib.sha256(IMAGE).hexdigest()}"


@pytest.fixture
def update(drives, tmp_path):
    (tmp_path / "image.bin").write_bytes(IMAGE)

    def update(drive, keys=(), **changes):
        image = {"model": drive.model, "revision": "2.7", "checksum": CHECKSUM, "path": str(tmp_path / "image.bin")}
        return drives.call("firmware", {**entry(drive), **dict(keys)}, image={**image, **changes})["changes"]

    return update


@pytest.mark.parametrize(
    ("name", "keys", "changes", "words"),
    [
        ("datacentre", {}, {"model": "Other"}, "the image is for the model 'Other', and /dev/nvme.* is 'Model Datac"),
        ("datacentre", {}, {"checksum": "sha256:" + "0" * 64}, "the firmware image has the checksum"),
        ("datacentre", {"destroy_data": False}, {}, "destroy_data: true"),
        ("shared", {"namespace": 1}, {}, r"it would also reach /dev/nvme.* \(namespace 2\)"),
        ("client", {}, {}, "it does not take firmware by NVMe's commands"),
    ],
)
def test_firmware_is_refused_before_any_is_sent(host, update, name, keys, changes, words):
    drive = host.plug(name)
    with pytest.raises(LabError, match=words):
        update(drive, keys, **changes)
    assert drive.changes() == []


def test_firmware_is_read_back_and_sent_only_once(host, update):
    drive = host.plug("datacentre", activation="pretend")
    with pytest.raises(LabError, match=r"it took the image, and its revision is .* not '2\.7'"):
        update(drive)
    drive.activation = "ask-for-reset"
    assert update(drive) == ["update the firmware of datacentre from 1.0 to 2.7"]
    assert update(drive) == []
    assert drive.changes() == [*["fw-download"] * 3, "fw-commit"] * 2


def test_firmware_by_a_vendors_tool(host, update):
    drive = host.plug("datacentre")
    tool = host.programs / "card"
    tool.write_text('#!/bin/sh\ncase $1 in show) echo rev $(cat "$0.rev") ;; flash) cp "$3" "$0.rev" ;; esac\n')
    tool.chmod(0o755)
    tool.with_suffix(".rev").write_text("1.0")
    revision = {"command": ["card", "show", "{target}"], "pattern": r"^rev (\S+)"}
    profile = {"name": "card", "firmware": [["card", "flash", "{target}", "{image}"]], "revision": revision}
    assert update(drive, {"vendor": profile}) == ["update the firmware of datacentre from 1.0 to 2.7"]
    assert drive.changes() == []


@pytest.mark.long
def test_provisioning_updates_firmware_only_when_told(host, lab):
    drive = host.plug("datacentre")
    (lab.home / "image.bin").write_bytes(IMAGE)
    image = {"model": drive.model.lower(), "revision": "2.7", "source": {"file": "image.bin", "checksum": CHECKSUM}}
    lab.hosts["rig"].update(lab_devices=[entry(drive)], lab_firmware=image)
    lab.campaign(brief(fill=False))
    for options, revision in (([], "1.0"), (["-e", "lab_update_firmware=true"], "2.7")):
        played = lab.play("playbooks/provision.yml", *options)
        assert (played.returncode, drive.firmware) == (0, revision), played.stdout
