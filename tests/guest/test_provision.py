"""Readying a rig, and updating firmware through stand-ins."""

import hashlib
import re

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.lab_error import LabError
from support import brief
from support.drives import SOLO, TWIN1

pytestmark = pytest.mark.long

IMAGE = b"2.7\n"
CHECKSUM = f"sha256:{hashlib.sha256(IMAGE).hexdigest()}"
MODEL = "QEMU NVMe Ctrl"


@pytest.fixture
def update(drives):
    drives.stand_in("nvme", firmware="succeed")
    drives.guest.sh("cat >/run/image.bin", IMAGE)
    image = {"model": MODEL, "revision": "2.7", "checksum": CHECKSUM, "path": "/run/image.bin"}
    return lambda device, **changes: drives.call("firmware", device, image={**image, **changes})["changes"]


def test_a_bare_host_is_readied_once_and_erased_again_only_when_told(drives, lab):
    """Its fio is in a package that apt finds in a folder."""
    guest = drives.guest
    guest.sh(
        "mkdir -p /opt/bare/fio/DEBIAN /opt/bare/fio/usr/bin; cd /opt/bare; mv /usr/bin/fio fio/usr/bin;"
        "dpkg -s fio | grep -E '^(Package|Architecture|Maintainer):' >fio/DEBIAN/control;"
        "printf 'Version: 99\\nDescription: fio\\n' >>fio/DEBIAN/control; dpkg-deb -Znone -b fio fio.deb;"
        "{ cat fio/DEBIAN/control; echo Filename: ./fio.deb; echo Size: $(stat -c%s fio.deb); } >Packages;"
        "echo SHA256: $(sha256sum <fio.deb | cut -d' ' -f1) >>Packages;"
        "cp /etc/apt/sources.list .; echo 'deb [trusted=yes] file:/opt/bare ./' >/etc/apt/sources.list"
    )
    drives.stand_in("nvme", firmware="succeed")
    (lab.home / "image.bin").write_bytes(IMAGE)
    image = {"model": MODEL.lower(), "revision": "2.7", "source": {"file": "image.bin", "checksum": CHECKSUM}}
    lab.hosts["guest"].update(lab_devices=[SOLO], lab_firmware=image)
    lab.campaign(brief(), formats=[{"name": "4kn", "sector_size": 4096}, "stock"])
    drives.fill("solo")

    def provision(*options):
        played = lab.play("playbooks/provision.yml", *options)
        assert played.returncode == 0, played.stdout
        return played.stdout, int(re.search(r"guest .* changed=(\d+)", played.stdout)[1])

    try:
        assert "guest: install fio" in provision()[0]
        assert (drives.geometry("solo")[1], drives.has_old_data("solo")) == (4096, False)
        drives.fill("solo")
        assert (provision()[1], drives.has_old_data("solo")) == (0, True)
        assert not drives.calls("fw-")
        printed, _ = provision("-e", "lab_erase_again=true lab_update_firmware=true")
        assert "to 2.7" in printed
        assert not drives.has_old_data("solo")
    finally:
        guest.sh("cp /opt/bare/sources.list /etc/apt; [ -x /usr/bin/fio ] || cp /opt/bare/fio/usr/bin/fio /usr/bin")
        drives.restore(SOLO)


@pytest.mark.parametrize(
    ("device", "changes", "words"),
    [
        (
            SOLO,
            {"model": "QEMU NVMe Ctrl 2"},
            "the image is for the model 'QEMU NVMe Ctrl 2', and /dev/nvme.* is 'QEMU NVMe Ctrl'",
        ),
        (SOLO, {"checksum": "sha256:" + "0" * 64}, "the firmware image has the checksum"),
        ({**SOLO, "destroy_data": False}, {}, "destroy_data: true"),
        (TWIN1, {}, r"it would also reach /dev/nvme.* \(namespace 2\)"),
    ],
)
def test_firmware_is_refused_before_any_is_sent(drives, update, device, changes, words):
    with pytest.raises(LabError, match=words):
        update(device, **changes)
    assert not drives.calls("fw-")


def test_firmware_is_read_back_and_sent_only_once(drives, update):
    drives.set(firmware="pretend")
    with pytest.raises(LabError, match=r"it took the image, and its revision is .* not '2\.7'"):
        update(SOLO)
    drives.set(firmware="ask-for-reset")
    assert len(update(SOLO)) == 1
    assert update(SOLO) == []
    assert len(drives.calls("fw-commit")) == 2


def test_firmware_by_a_vendors_tool(drives, update):
    tool = 'case $1 in show) echo "rev $(cat /run/stand-in/rev)" ;; flash) cp "$3" /run/stand-in/rev ;; esac'
    drives.guest.sh("cat >/usr/local/sbin/card; chmod +x /usr/local/sbin/card", f"#!/bin/sh\n{tool}\n".encode())
    drives.set(rev="1.0")
    revision = {"command": ["card", "show", "{target}"], "pattern": r"^rev (\S+)"}
    profile = {"name": "card", "firmware": [["card", "flash", "{target}", "{image}"]], "revision": revision}
    assert update({**SOLO, "vendor": profile}) == ["update the firmware of solo from 1.0 to 2.7"]
    assert not drives.calls("fw-")
